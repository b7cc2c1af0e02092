"""A node of the user's that hears of each arrival at a sample point, and releases the vehicle."""

import math
import os
import subprocess
import sys

import pytest
from graph_support import launched, pairs, running
from points_support import PLACES, degrees, driven, mission_of, write_points
from support import ROOT, acres, in_release, needs_ros, result_in

from acres_ros.logs.resuming import with_earlier_arguments
from acres_ros.ros.environment import loopback_environment
from acres_ros.runtime import topics
from acres_ros.runtime.task import arguments_for


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize("more", [{}, {"recovery_mode": "classical"}])
def test_a_node_that_samples_holds_the_vehicle_until_it_releases_it(small_file, tmp_path, probe, more):
    from std_msgs.msg import String

    points = write_points(tmp_path / "a.csv", {"near": (20, -10)}, dwell_s=0)
    arrivals, clock = probe.collect(topics.ARRIVAL), probe.collect(topics.CLOCK)
    with launched(farm=small_file, points=points, out=tmp_path / "out", wait_for_release=True, **more) as launcher:
        release = probe.publisher(String, topics.RELEASE.name)
        ((_, arrival),) = probe.until(lambda: arrivals)
        release.publish(String(data="another"))
        probe.until(lambda: clock and clock[-1][1].clock.sec > arrival.header.stamp.sec + 400)
        release.publish(String(data=arrival.name))
        assert launcher.wait(60) == 0
    result = result_in(tmp_path / "out")
    assert (arrival.longitude_deg, arrival.latitude_deg) == pytest.approx(degrees(20, -10), abs=1e-8)
    assert result["time_s"] > result["points"][0]["arrival_s"] + 400
    assert more or result["time_s"] > result["time_limit_s"]
    resumed = arguments_for("scouting", {"resume": str(tmp_path / "out"), "sim": "external"})
    assert with_earlier_arguments(resumed).wait_for_release


@needs_ros
@pytest.mark.parametrize("composed", [True, in_release(False)])
def test_a_node_that_starts_late_hears_of_the_arrival_and_of_the_hold(small_file, tmp_path, probe, composed):
    points = write_points(tmp_path / "a.csv", {"near": (20, -10)}, dwell_s=0)
    given = {"farm": small_file, "points": points, "out": tmp_path / "out", "composed": composed}
    clock = probe.collect(topics.CLOCK)
    with launched(**given, wait_for_release=True, rate=100):
        probe.until(lambda: clock and clock[-1][1].clock.sec > 100)
        arrivals, directives = probe.collect(topics.ARRIVAL), probe.collect(topics.DIRECTIVE)
        ((_, arrival),) = probe.until(lambda: arrivals, 10)
        probe.until(lambda: directives and directives[-1][1].header.stamp.sec > 100)
    assert arrival.name == "near" and arrival.header.stamp.sec < 90
    held = [directive.header.stamp.sec for _, directive in directives if directive.hold]
    assert held and (held[0] == arrival.header.stamp.sec or not composed)


@pytest.mark.release
def test_a_vehicle_that_is_never_released_stays(small_file, tmp_path):
    points = write_points(tmp_path / "points.csv", PLACES)
    (config := tmp_path / "c.yaml").write_text("sampling: {release_within_s: 20}")
    result, track = driven(mission_of(small_file, points=points, wait_for_release=True, config=config))
    first = next(point for point in result["points"] if point["visit"] == 1)
    assert (result["status"], result["reason"]) == ("blocked", f"no release came for the point {first['name']!r}")
    assert result["time_s"] == pytest.approx(first["arrival_s"] + 23, abs=0.2)
    assert math.dist(track[-1, :2], (first["x_m"], first["y_m"])) < 0.5


@needs_ros
@pytest.mark.release
def test_the_example_samples_every_point(small_file, tmp_path, ros_environment):
    points = write_points(tmp_path / "points.csv", PLACES)
    with running(
        sys.executable,
        ROOT / "examples" / "sampler_node.py",
        stdout=subprocess.PIPE,
        env=os.environ | loopback_environment(),
    ) as sampler:
        given = pairs(farm=small_file, points=points, out=tmp_path, wait_for_release=True)
        assert acres("launch", "scouting", *given).returncode == 0
        samples = dict(sampler.stdout.readline().split(": ") for _ in PLACES)
    for name, place in PLACES.items():
        assert [*map(float, samples[name].split(","))] == pytest.approx(degrees(*place)[::-1], abs=1e-5)
