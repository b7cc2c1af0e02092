"""rate:=1. Times are judged in the simulator's steps where they can be, since the machine may be busy."""

import json
from collections import Counter
from statistics import median

import pytest
from graph_support import decoded, launched, process_of, simulator
from support import ROOT, acres, needs_ros

from acres_ros.runtime import topics
from acres_ros.vehicle.signals import Gear

pytestmark = [needs_ros, pytest.mark.real_time]


def last(heard, name):
    return getattr(heard[-1][1], name) if heard else 0


def test_the_vehicle_coasts_when_released_and_parks_when_its_driver_dies(batch_run, small_file, tmp_path, probe):
    from std_msgs.msg import Empty

    truths, commands = probe.collect(topics.TRUTH), probe.collect(topics.COMMANDS.ulc)
    reports = probe.collect(topics.ULC_REPORT)
    with launched(farm=small_file, out=tmp_path, composed=False, rate=1) as launcher:
        enable, disable = (probe.publisher(Empty, name) for name in ("vehicle/enable", "vehicle/disable"))
        manager = process_of(launcher, "gear_manager")
        for release, take_hold in (
            (lambda: disable.publish(Empty()), lambda: enable.publish(Empty())),
            (manager.suspend, manager.resume),
        ):
            probe.until(lambda: last(truths, "speed_mps") > 1.5 and last(reports, "enabled"))
            release()
            probe.until(lambda: not last(reports, "enabled"), 5)
            first = len(truths)
            probe.until(lambda first=first: len(truths) > first + 10)
            slowed_mps = truths[first + 4][1].speed_mps - truths[first + 9][1].speed_mps
            take_hold()
            assert 0 < slowed_mps < 0.5  # In half a second. The brakes would take 1.25 m/s.
        probe.until(lambda: last(truths, "speed_mps") > 1.5 and last(reports, "enabled"))
        process_of(launcher, "reference_driver").kill()
        assert launcher.wait(20) == 1
    per_stamp = Counter((m.header.stamp.sec, m.header.stamp.nanosec) for _, m in commands)
    assert median(per_stamp.values()) == 5  # 50 Hz

    stamp = decoded(tmp_path, "/driver/ulc/cmd")[-1].header.stamp  # The driver died after it answered this.
    step, logged = stamp.sec * 10 + stamp.nanosec // 10**8, decoded(tmp_path, "/sim/truth")
    assert logged[step + 1].speed_mps > 0.9
    assert logged[step + 3].commanded_speed_mps == 0
    reports = decoded(tmp_path, "/vehicle/ulc/report")
    assert reports[step + 3].vel_ref < reports[step + 2].vel_ref - 0.5
    assert (logged[-1].speed_mps, logged[-1].gear) == (0, Gear.PARK)
    assert json.loads((tmp_path / "result.json").read_bytes())["reason"].startswith("reference_driver was killed")
    assert acres("replay", tmp_path, "--verify").returncode == 0


def test_bad_odometry_stops_a_vehicle_while_it_lasts_and_faults_until_the_operator_enables(
    batch_run, small_file, tmp_path, probe
):
    from std_msgs.msg import Empty, String

    commands, diagnostics = probe.collect(topics.COMMANDS.ulc), probe.collect(topics.DIAGNOSTICS)
    with (
        simulator(script=ROOT / "test" / "faulty_simulator.py"),
        launched(farm=small_file, out=tmp_path, sim="external", rate=1),
    ):
        faults, enable = probe.publisher(String, "fault"), probe.publisher(Empty, "vehicle/enable")
        for fault, word in {
            "nan": "not a number",
            "stale": "odom is stale",
            "fault": "fault",
            "override": "person",
        }.items():
            probe.until(lambda: last(commands, "cmd") > 0, 10)
            diagnostics.clear()
            faults.publish(String(data=fault))
            probe.until(lambda word=word: any(word in m.status[0].message for _, m in diagnostics[-2:]), 10)
            probe.spin(0.1)  # The commands come on a topic of their own.
            assert (last(commands, "cmd"), last(commands, "enable")) == (0, fault != "override")
            faults.publish(String())
            if fault in ("fault", "override"):
                probe.spin(0.7)
                assert last(commands, "cmd") == 0
                enable.publish(Empty())
        probe.until(lambda: last(commands, "cmd") > 0, 10)
