"""Users' drivers in `acres run`, `acres eval` and the graph."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from plugin_drivers import write_policy
from support import ROOT, acres, needs_ros, result_in

from acres_ros.agents import FixedMissions, ScoutingMission, ScoutingVecEnv, VectorResidual
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import _entry_points
from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.recovery.plugins import LOCAL_PLANNERS, local_planner
from acres_ros.ros.environment import loopback_environment, ros_environment
from acres_ros.runtime.resolving import resolve
from acres_ros.tasks.scouting.arguments import ScoutingArguments

ENV = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])}


def driven(small_file, driver, **more):
    mission = resolve(ScoutingArguments(**{"farm": str(small_file), "fields": "3", "driver": driver} | more))
    return drive_job(mission, mission.plan().route)


def scores(result):
    return result | {"driver": "", "wall_s": 0, "machines": [each | {"driver": ""} for each in result["machines"]]}


def test_a_class_scouts_a_field_from_the_observations_alone(small_file):
    result = driven(small_file, "plugin_drivers:Follower").result
    assert result["success"] and result["cross_track_rms_m"] < 0.3


def test_a_zero_residual_is_the_reference_driver_through_a_recovery_too(small_file):
    plain, corrected = (
        driven(small_file, name, scenario="parked_truck") for name in ("reference", "plugin_drivers:Nothing")
    )
    assert plain.result["recoveries"] > 0 and scores(corrected.result) == scores(plain.result)


def test_an_entry_point_names_a_driver(small_file, tmp_path, monkeypatch):
    (folder := tmp_path / "lab-1.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text("[acres_ros.drivers]\nlab = plugin_drivers:Slower\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("acres_ros.core.plugins._entry_points", _entry_points.__wrapped__)  # Without the cache
    assert scores(driven(small_file, "lab").result) == scores(driven(small_file, "plugin_drivers:Slower").result)


def test_an_onnx_policy_gets_the_observations_that_it_had_in_training(small_file, tmp_path):
    from onnxruntime import InferenceSession

    write_policy(path := tmp_path / "policy.onnx")
    groups, session = ("proprioception", "path", "lidar"), InferenceSession(path)
    env = ScoutingVecEnv(1, FixedMissions(ScoutingMission("3", seed=2)), farm=small_file, observations=groups)
    (observation, _), info = (env := VectorResidual(env, (0.02, 0.2))).reset(), {}
    while "final_info" not in info:
        observation, *_, info = env.step(session.run(None, observation)[0])
    t_ref_s = driven(small_file, "reference").result["time_s"]
    result = driven(small_file, str(path), seed=2, t_ref_s=t_ref_s).result
    assert result["success"] and result["time_s"] != t_ref_s
    assert all(result[name] == info["final_info"][name][0] for name in ("time_s", "objective_j", "cross_track_rms_m"))


@needs_ros
@pytest.mark.parametrize(
    ("driver", "status"), [("policy.onnx", "complete"), ("plugin_drivers:Raises", "driver_failed")]
)
@pytest.mark.release
def test_the_graph_gives_a_plugins_result_of_the_batch_loop(small_file, tmp_path, driver, status):
    write_policy(tmp_path / "policy.onnx")
    done = acres(
        "launch",
        "scouting",
        f"farm:={small_file}",
        "fields:=3",
        f"driver:={driver}",
        "out:=graph",
        cwd=tmp_path,
        env=ENV,
    )
    assert done.returncode == (status != "complete") and "Traceback" not in done.stderr, done.stderr
    expected = driven(small_file, str(tmp_path / driver) if driver.endswith(".onnx") else driver).result
    assert expected["status"] == status and scores(result_in(tmp_path / "graph")) == scores(expected)


def test_a_driver_that_raises_is_braked_to_a_stop(small_file):
    result, _, track, playback = driven(small_file, "plugin_drivers:Raises")
    assert (result["status"], result["success"]) == ("driver_failed", False)
    assert "ZeroDivisionError" in result["reason"] and "plugin_drivers.py, line" in result["reason"]
    speeds_mps = np.hypot(*np.diff(track, axis=0).T) * 10
    assert speeds_mps[198] > 1 and speeds_mps[-1] < 0.2 and not playback.requests["ulc"]["cmd"][199:].any()


@pytest.mark.parametrize(("name", "words"), [("NotANumber", "NaN"), ("ThreeNumbers", "shape (2,), not (3,)")])
def test_a_bad_action_fails_the_run_with_its_cause(small_file, name, words):
    result = driven(small_file, f"plugin_drivers:{name}").result
    assert result["status"] == "driver_failed" and words in result["reason"]


@pytest.mark.release
def test_in_an_evaluation_a_driver_that_raises_fails_that_run_alone(small_file, tmp_path):
    flags = ("--missions=3,1.0", "--workers=1", "--log-episodes", "--driver=plugin_drivers:RaisesOnce")
    acres("eval", "single-field", f"--farm={small_file}", f"--out={tmp_path}", *flags, env=ENV)
    runs = json.loads((tmp_path / "results.json").read_bytes())["runs"]
    assert sorted(run["status"] for run in runs) == ["complete", "driver_failed"]
    assert all((tmp_path / run["log"]).exists() and run["distance_m"] > 50 for run in runs)


def test_learned_skills_drive_their_own_legs(small_file, tmp_path, monkeypatch):
    write_policy(tmp_path / "my_scout.onnx")
    monkeypatch.setitem(LOCAL_PLANNERS, "mine", None)
    del LOCAL_PLANNERS["mine"]
    local_planner("mine", skills_dir=tmp_path, drive_as={"scout": "my_scout", "return_home": "plugin_drivers:Slower"})
    (scenario := tmp_path / "scenario.yaml").write_text("local_planner: mine\n")
    own, plain = driven(small_file, "reference", scenario=str(scenario)), driven(small_file, "reference")
    first = np.flatnonzero(own.playback.requests[:1000] != plain.playback.requests[:1000])[0]
    route = resolve(ScoutingArguments(farm=str(small_file), fields="3")).plan().route
    assert np.hypot(*(own.track[first] - route.pose_at(route.legs[0].end_m)[:2])) < 1.5  # Where the Scout starts
    assert own.result["success"] and own.playback.requests["ulc"]["cmd"][-150:].max() <= 0.7 * 2


@pytest.mark.parametrize(
    ("driver", "words"),
    [
        ("refrence", "Nearest valid names: reference"),
        ("plugin_drivers:WantsACamera", "asks for 'camera'"),
        ("external", "needs the graph"),
        ("absent.onnx", "Cannot read the driver"),
        ("text.onnx", "no ONNX model"),
        ("short.onnx", r"must be float32 of the shape \[1, 117\]"),
        ("strong.onnx", "share of the speed under 1"),
    ],
)
def test_a_driver_that_cannot_run_is_refused_before_anything_moves(tmp_path, monkeypatch, driver, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    write_policy(tmp_path / "short.onnx", [("path", 100)])
    write_policy(tmp_path / "strong.onnx", residual="0.1,2")
    with pytest.raises(BadInput, match=words):
        resolve(ScoutingArguments(driver=driver))


@needs_ros
@pytest.mark.release
def test_a_users_own_node_replaces_the_drivers(small_file, tmp_path):
    with subprocess.Popen(
        [sys.executable, ROOT / "examples" / "own_driver_node.py"],
        env=os.environ | ros_environment() | loopback_environment(),
    ) as node:
        try:
            done = acres(
                "launch", "scouting", f"farm:={small_file}", "fields:=3", "driver:=external", f"out:={tmp_path}"
            )
        finally:
            node.kill()
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path)["time_s"] > result_in(tmp_path)["distance_m"] / 2.6  # Its pace, not the reference's
