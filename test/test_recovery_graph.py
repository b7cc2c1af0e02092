"""The shield and the harness as nodes."""

import json
import subprocess
import sys
import time

import pytest
from graph_support import decoded, launched, messages_in, pairs, process_of
from recovery_support import call, model_server, on, scenario_file
from report_support import data_of
from support import ROOT, acres, in_release, needs_ros, result_in

from acres_ros.runtime import topics

pytestmark = needs_ros


@pytest.mark.parametrize(
    ("scenario", "composed"),
    [("parked_truck", True), in_release("fallen_tree", False), in_release("crossing_worker", True)],
)
def test_a_named_scenario_agrees_with_the_batch_to_the_bit(small_file, tmp_path, scenario, composed):
    mission = {"farm": small_file, "fields": "3", "scenario": scenario}
    batch = acres("run", "scouting", *(f"--{name}={value}" for name, value in mission.items()), "--out", tmp_path / "a")
    graph = acres("launch", "scouting", *pairs(**mission, composed=composed, out=tmp_path / "b"))
    assert (batch.returncode, graph.returncode) == (0, 0), batch.stderr + graph.stderr
    assert result_in(tmp_path / "a") == result_in(tmp_path / "b")
    assert result_in(tmp_path / "b")["recoveries"] > 0
    assert messages_in(tmp_path / "a") == messages_in(tmp_path / "b")
    assert data_of(tmp_path / "a") == data_of(tmp_path / "b")


@pytest.mark.parametrize("node", ["shield", "recovery_harness"])
@pytest.mark.release
def test_a_killed_node_is_named(small_file, tmp_path, node):
    with launched(farm=small_file, out=tmp_path, composed=False, rate=10, scenario="fallen_tree") as launcher:
        time.sleep(1)
        process_of(launcher, node).kill()
        assert launcher.wait(10) == 1
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert (result["status"], result["reason"].split()[0]) == ("node_failed", node)


@pytest.mark.release
def test_a_goal_that_the_scenario_does_not_fit_is_refused_and_the_graph_serves_on(small_file, tmp_path, probe):
    scenario = scenario_file(tmp_path, on("goto", 0.5, field="3"))
    with launched(until="serving", farm=small_file, out=tmp_path, serve=True, scenario=scenario) as launcher:
        example = [sys.executable, ROOT / "examples" / "run_mission.py", "1.0"]
        done = subprocess.run(example, timeout=120, capture_output=True, text=True)
        assert (done.returncode > 0, "field '3'" in done.stdout + done.stderr, launcher.poll()) == (True, True, None)


@pytest.mark.real_time
def test_in_real_time_the_vehicle_is_held_while_a_model_thinks(small_file, tmp_path, probe):
    reports, directives = probe.collect(topics.REPORT), probe.collect(topics.DIRECTIVE)
    odometry, scenario = probe.collect(topics.ODOMETRY), scenario_file(tmp_path, on("goto", 0.25))
    with (
        model_server((4.0, call("recover", {"option": "slow_pass"}))) as (endpoint, _),
        launched(
            farm=small_file,
            fields=3,
            out=tmp_path,
            rate=1,
            scenario=scenario,
            recovery_mode="menu:no_pictures",
            **endpoint,
        ) as launcher,
    ):
        decided_s, decided = probe.until(lambda: next((each for each in directives if each[1].decision), None))
        probe.until(lambda: odometry[-1][1].twist.twist.linear.x > 0.6)
        launcher.terminate()
        launcher.wait(20)
    meanwhile = [abs(message.twist.twist.linear.x) for at_s, message in odometry if reports[0][0] < at_s < decided_s]
    assert (len(meanwhile) > 30, max(meanwhile) < 0.1) == (True, True)
    assert json.loads(decided.decision)["fallback"] is None
    assert sum(bool(message.decision) for message in decoded(tmp_path, "/recovery/directive")) == 1
