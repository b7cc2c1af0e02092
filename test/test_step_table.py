"""The columns of `steps.csv`, and the same as arrays."""

import csv
import json
import math

import numpy as np
import pandas as pd
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from support import ROOT, acres

from acres_ros.logs.exporting import export
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.step_table import TEXT_COLUMNS, step_arrays

RELEASED = ROOT / "test" / "released" / "8be6162"


@pytest.fixture(scope="module")
def blocked_run(small_file, tmp_path_factory):
    """A truck stands in the way, and the receiver drops out."""
    out, truck = tmp_path_factory.mktemp("blocked"), ROOT / "config" / "scenarios" / "parked_truck.yaml"
    words = ["--fields=3", "--scenario", truck, "--condition=gnss_degraded", "--driver=precise", "--out", out]
    done = acres("run", "scouting", "--farm", small_file, *words)
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="module")
def steps(blocked_run):
    return step_arrays(LoggedMission(blocked_run))


def decoded(run, topic):
    """By a decoder that is not ours."""
    with (run / "episode.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        return [each.decoded_message for each in reader.iter_decoded_messages([topic])]


@pytest.mark.release
def test_the_measured_pose_is_the_odometry_and_lasts_through_a_gap_in_the_fixes(blocked_run, steps):
    poses = [message.pose.pose for message in decoded(blocked_run, "/vehicle/odom")]
    assert list(steps["measured_x_m"]) == [pose.position.x for pose in poses]
    yaws_rad = np.array([2 * math.atan2(pose.orientation.z, pose.orientation.w) for pose in poses])
    np.testing.assert_allclose(np.sin((steps["measured_yaw_rad"] - yaws_rad) / 2), 0, atol=1e-9)
    fixes, gaps = decoded(blocked_run, "/vehicle/gps/fix"), ~steps["has_fix"]
    assert list(steps["has_fix"][::10]) == [fix.status.status >= 0 for fix in fixes]
    np.testing.assert_array_equal(
        steps["fix_lat_deg"][::10], [fix.latitude if fix.status.status >= 0 else np.nan for fix in fixes]
    )
    assert gaps.sum() >= 50  # The condition's dropout lasts 5 s.
    assert np.isfinite(steps["measured_sigma_m"][gaps]).all()


@pytest.mark.release
def test_the_shield_slows_the_vehicle_and_then_blocks_it_until_each_recovery(blocked_run, steps):
    states, recoveries = steps["shield_state"], json.loads((blocked_run / "result.json").read_bytes())["recovery_log"]
    logged = decoded(blocked_run, "/shield/state")
    assert list(states[:-1] == "blocked") == [state.blocked for state in logged]
    assert (states[-1], set(steps["shield_cause"][states != "blocked"])) == ("", {""})
    changes = np.flatnonzero(np.diff(steps["route"]))
    assert len(changes) == len(recoveries) > 0
    assert "thing" in steps["shield_cause"][changes[0] - 50 : changes[0]]
    assert "limiting" in states[changes[0] - 200 : changes[0]]


def test_a_released_log_keeps_its_columns_and_gains_what_the_vehicle_measured(tmp_path):
    export(LoggedMission(RELEASED / "scouting"), tmp_path)
    with (tmp_path / "steps.csv").open(encoding="utf-8") as file:
        header = next(csv.reader(file))
    assert header[:5] == ["step", "time_s", "lon_deg", "lat_deg", "x_m"]
    assert header[21:30] == [
        *("route", "leg", "phase", "field", "progress_m", "cross_track_m", "coverage", "reward", "measured_x_m")
    ]
    table = pd.read_csv(tmp_path / "steps.csv")
    assert (table.measured_x_m - table.x_m).std() == pytest.approx(0.02, rel=0.1)  # The receiver's noise
    assert (table.measured_y_m - table.y_m).abs().max() < 0.1
    assert list(table.fix_lon_deg.dropna().index) == list(range(0, len(table), 10))
    assert (table.fix_lat_deg - table.lat_deg).abs().max() * 111_000 < 0.1
    assert (set(table.has_fix), set(table.shield_state)) == ({True}, {"off"})


def test_the_arrays_are_the_csv_as_pandas_reads_it(tmp_path):
    export(LoggedMission(RELEASED / "scouting"), tmp_path)
    texts = [name for name in TEXT_COLUMNS if name != "machine"]
    table = pd.read_csv(tmp_path / "steps.csv", dtype=dict.fromkeys(texts, str)).fillna(dict.fromkeys(texts, ""))
    arrays = step_arrays(LoggedMission(RELEASED / "scouting"))
    pd.testing.assert_frame_equal(pd.DataFrame(arrays), table, rtol=1e-12, atol=1e-15)
