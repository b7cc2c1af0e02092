"""Whole missions in Gazebo, judged on its true pose."""

import pytest
from graph_support import decoded, pairs
from support import acres, needs_ros, result_in

pytestmark = [needs_ros, pytest.mark.release, pytest.mark.usefixtures("gazebo")]


@pytest.mark.parametrize("vehicle", ["ranger", "skid_robot"])
def test_the_precise_driver_holds_its_path_on_raw_sensors(vehicle, tiny_file, tmp_path):
    done = acres(
        "launch", "scouting", *pairs(farm=tiny_file, sim="gazebo", vehicle=vehicle, driver="precise", out=tmp_path)
    )
    assert done.returncode == 0, done.stderr
    result = result_in(tmp_path)
    assert (result["sim"], result["judged_on"], result["coverage"]) == ("gazebo", "truth", 1)
    assert 0 < result["cross_track_rms_m"] < 0.1
    truths, estimates = decoded(tmp_path, "/sim/truth"), decoded(tmp_path, "/vehicle/odom")
    errors_m = [abs(truth.x_m - seen.pose.pose.position.x) for truth, seen in zip(truths, estimates, strict=True)]
    assert 0.005 < max(errors_m) < 0.5


def test_the_shield_and_recovery_run_there_too(tiny_file, tmp_path):
    done = acres("launch", "scouting", *pairs(farm=tiny_file, sim="gazebo", recovery_mode="classical", out=tmp_path))
    assert (done.returncode, result_in(tmp_path)["recoveries"]) == (0, 0), done.stderr


def test_the_combine_harvests(tiny_file, tmp_path):
    done = acres("launch", "harvest", *pairs(farm=tiny_file, sim="gazebo", level="L0", out=tmp_path))
    assert (done.returncode, result_in(tmp_path)["coverage"] > 0.95) == (0, True), done.stdout + done.stderr
