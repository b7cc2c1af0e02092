"""External simulators, in lockstep."""

import ast
import json

import pytest
from graph_support import TOY, launched, pairs, simulator
from support import ROOT, acres, needs_ros, result_in

from acres_ros.core.errors import BadInput
from acres_ros.ros.bridge.contract import read_contract
from acres_ros.runtime import topics
from acres_ros.vehicle.signals import Gear

pytestmark = needs_ros
FAULTY = ROOT / "test" / "faulty_simulator.py"


@pytest.mark.release
def test_the_example_simulator_completes_a_mission_under_other_names_and_parks(batch_run, small_file, tmp_path, probe):
    from acres_msgs.srv import StepSimulation

    imported = {getattr(node, "module", None) or "" for node in ast.walk(ast.parse(TOY.read_text()))}
    assert not any(name.startswith("acres_ros") for name in imported)
    (bridge := tmp_path / "b.yaml").write_text("steps: 5\nnames: {vehicle/odom: /odom, step_simulation: /gz/step}")
    with simulator("--substeps=1", "--ros-args", "-r", "vehicle/odom:=/odom", "-r", "step_simulation:=/gz/step"):
        checked = acres("bridge", "check", "--farm", small_file, "--bridge", bridge)
        done = acres("launch", "scouting", *pairs(farm=small_file, sim="external", bridge=bridge, out=tmp_path))
        gears = probe.collect(topics.GEAR_REPORT)
        probe.until(lambda: probe.call(StepSimulation, "/gz/step", steps=5) and gears)
    assert gears[-1][1].gear.value == Gear.PARK
    assert (checked.returncode, done.returncode) == (0, 0), checked.stdout + done.stderr
    result = result_in(tmp_path)
    assert (result["sim"], result["fuel_l"], result["objective_j"]) == ("external", None, None)
    assert result["reward_terms"]["energy"] is None
    assert result["coverage"] >= 0.95
    assert acres("replay", tmp_path, "--rescore", "--out", tmp_path / "again").returncode == 0
    assert result_in(tmp_path / "again") == result
    assert "external simulator" in acres("replay", tmp_path, "--verify").stderr


@pytest.mark.release
def test_our_simulator_as_an_external_one_gives_the_batch_s_scores(small_file, tmp_path):
    with launched("sim", until="starting", farm=small_file):
        done = acres("eval", "crosscheck", "--sim=external", "--farm", small_file, "--fields=1.0", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    batch, external = json.loads((tmp_path / "results.json").read_bytes())["runs"]
    assert external | {"sim": "embedded", "way": "batch", "wall_s": batch["wall_s"]} == batch


@pytest.mark.parametrize(
    ("fault", "flags", "message"),
    [
        ("", ["--ros-args", "-r", "vehicle/odom:=odom"], "Nothing publishes /vehicle/odom"),
        ("", ["--substeps=2"], "moved the odometry on by 0.04 s"),
        ("elsewhere", [], "It must start at home: x 40.0 m, y 24.0 m"),
        ("mirrored", [], "The driven curvature is -0.05"),
    ],
)
@pytest.mark.release
def test_the_check_tells_what_is_wrong(small_file, tmp_path, monkeypatch, fault, flags, message):
    monkeypatch.setenv("FAULT", fault)
    silence_s = 2 if "Nothing" in message else 15  # Only that case waits it out. A busy machine is slow to connect.
    (tmp_path / "c.yaml").write_text(f"graph: {{bridge: {{silence_s: {silence_s}, settle_s: 0.2}}}}")
    with simulator(*flags, script=FAULTY):
        done = acres("bridge", "check", "--farm", small_file, "--config", tmp_path / "c.yaml")
    assert done.returncode == 1
    assert message in done.stdout


@pytest.mark.release
def test_a_simulator_that_dies_ends_the_mission_with_the_reason(batch_run, small_file, tmp_path):
    with simulator() as toy, launched(farm=small_file, sim="external", out=tmp_path) as launcher:
        toy.kill()
        assert launcher.wait(20) == 1
    result = result_in(tmp_path)
    assert result["status"] == "node_failed"
    assert result["reason"].startswith("sim_bridge: The simulator")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("names: {vehicle/odometry: /odom}", "Nearest valid names: names.vehicle/odom"),
        ("names: {scan: 'a b'}", "names.scan"),
        ("packages: {simulation: nowhere_msgs}", "nowhere_msgs, which is not installed"),
        ("steps: 0", "steps"),
    ],
)
def test_a_bad_bridge_file_is_named(tmp_path, text, message):
    (tmp_path / "b.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_contract(str(tmp_path / "b.yaml"))
