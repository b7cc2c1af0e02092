"""A harvest from the command line: the batch loop, the graph, the log and the evaluation."""

import csv
import json
import subprocess
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import shapely
from graph_support import launched, messages_in, pairs, process_of, running
from harvest_support import plot_file
from report_support import Report
from support import ACRES, acres, needs_ros, result_in, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.runtime import topics
from acres_ros.tasks.harvest.settings import harvest_settings_with


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two loads from one small field, in rain and traffic."""
    folder = tmp_path_factory.mktemp("harvest")
    (folder / "config.yaml").write_text(
        "harvest: {combine: {tank_kg: 600}}\nscenarios: {generator: {stays_s: [5, 10]}}"
    )
    return {"farm": plot_file(folder, "<b>7"), "level": "L3", "config": folder / "config.yaml"}


@pytest.fixture(scope="module")
def run(job, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = acres("run", "harvest", *(f"--{name}={value}" for name, value in job.items()), "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_the_result_has_its_keys_and_the_page_keeps_a_name_as_text(run):
    result, page = result_in(run), (run / "report.html").read_text("utf-8")
    assert [name for name, each in result["constraints"].items() if each["ok"] and each["value"] >= 0] == [
        f"C{n}" for n in range(1, 11)
    ]
    assert (result["unloads"], result["fields"], 0.5 < result["score"] < 1) == (2, ["<b>7"], True)
    assert (0 < result["idle_m"] < result["distance_m"], result["headland_turns"] > 0) == (True, True)
    assert f"field efficiency {result['field_efficiency']:.0%}" in page
    assert "&lt;b&gt;7" in page
    assert "<b>7" not in page


def test_the_log_rescores_verifies_and_exports(run, tmp_path):
    assert acres("replay", run, "--rescore", "--verify", "--out", tmp_path).returncode == 0
    assert result_in(tmp_path) == result_in(run)
    assert acres("export", run, "--out", tmp_path).returncode == 0
    with (tmp_path / "steps.csv").open(encoding="utf-8") as file:
        *_, last = csv.DictReader(file)
    assert float(last["unloaded_kg"]) == result_in(run)["grain_kg"]["unloaded"]


@pytest.mark.parametrize("section", ["rows", "passes", "search", "limits"])
def test_a_retired_key_of_the_planner_is_dropped_from_a_log_and_refused_in_a_config(run, monkeypatch, section):
    setup, settings = (logged := LoggedMission(run)).setup, logged.mission.settings
    stored = json.loads(setup.settings)
    stored["harvest"][section]["retired_m"] = 1.0
    monkeypatch.setattr("acres_ros.logs.mission_log.decode", lambda *_: replace(setup, settings=json.dumps(stored)))
    refusal = partial(pytest.raises, BadInput, match=f"harvest.{section}.retired_m")
    with refusal() if section == "limits" else nullcontext():
        assert LoggedMission(run).mission.settings == settings
    with refusal():
        harvest_settings_with(stored)


@needs_ros
@pytest.mark.release
def test_the_graph_agrees_with_the_batch_to_the_bit(job, run, tmp_path):
    done = acres("launch", "harvest", *pairs(**job, composed=False, out=tmp_path))
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path) == result_in(run)
    assert messages_in(tmp_path) == messages_in(run)


def test_a_job_that_is_complete_with_a_hard_constraint_broken_is_no_success(job, tmp_path):
    (config := tmp_path / "c.yaml").write_text("harvest: {limits: {yard_mps: 0.5}}")
    done = acres("run", "harvest", "--farm", job["farm"], "--level=L0", "--config", config, "--out", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Mission failed: it broke C6 (speed limits)")
    assert (result_in(tmp_path)["status"], result_in(tmp_path)["success"]) == ("complete", False)
    report = Report(tmp_path)
    assert "failed: it broke C6" in report.source and "but the combine broke C6 (speed limits) " in report.verdict
    speeds_kmph = report.chart("Speed")["values"]  # It is broken after 2 s above the limit.
    assert report.moment[0] == pytest.approx((abs(speeds_kmph) > 0.5 * 3.6).argmax() + 20, abs=1)


@needs_ros
@pytest.mark.release
def test_a_node_that_is_started_alone_takes_its_task_from_its_parameter(job, run, tmp_path, probe):
    setups, planner = probe.collect(topics.SETUP), Path(ACRES).with_name("route_planner")
    given = [word for pair in pairs(**job, out=tmp_path) for word in ("-p", pair)]
    with running(planner, "--ros-args", "-p", "task:=harvest", *given):
        assert probe.until(lambda: setups)[0][1].job
    done = subprocess.run([planner, "--ros-args", "-p", "task:=Harvest"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "Unknown task 'Harvest'" in done.stderr) == (2, True)


@needs_ros
@pytest.mark.release
def test_a_killed_recorder_still_leaves_a_result(job, run, tmp_path):
    with launched("harvest", "harvest:", **job, composed=False, out=tmp_path) as launcher:
        time.sleep(3)
        process_of(launcher, "evaluation_recorder").kill()
        assert launcher.wait(20) == 1
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert (result["status"], result["time_s"] > 0, "C1" in result["constraints"]) == ("node_failed", True, True)
    assert (result["idle_m"], result["headland_turns"]) == (None, None)


@pytest.mark.release
def test_the_evaluation_repeats_a_run_and_sets_it_beside_the_baseline(job, run, tmp_path):
    done = acres(
        "eval", "harvest", *(f"--{name}={value}" for name, value in job.items()), "--seeds=2", "--out", tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    runs = json.loads((tmp_path / "results.json").read_bytes())["runs"]
    assert result_in(run).items() <= runs[0].items()
    assert "Fuel (L)" in acres("eval", "compare", tmp_path, tmp_path).stdout
    saved = [100 * (1 - ours["fuel_l"] / naive["fuel_l"]) for ours, naive in zip(runs[:2], runs[2:], strict=True)]
    assert json.loads((tmp_path / "report.json").read_bytes())["fuel_saved_pct"]["L3"]["mean"] == pytest.approx(
        sum(saved) / 2
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("run harvest --level=L9", "Unknown level 'L9'. Nearest valid names: L0, L1, L2, L3, held_out."),
        (
            "run harvest --planner=nearest_first",
            "Unknown planner 'nearest_first'. Nearest valid names: baseline, optimal.",
        ),
        ("run harvest --fields=F99", "Unknown field 'F99'. Nearest valid names: F09, F19, F29, F39, F49."),
        (
            "run harvest --fields=all",
            "A harvest takes at most 20 fields and 400 ha, and this one has 59 and 157.8 ha. Split the job.",
        ),
        (
            "run harvest --farm=strip.geojson",
            "Field 'strip' cannot be harvested: 84.14% of it would stay where the machine finds no room, "
            "the most round (18, 1) m, and a plan may leave 1.80%.",
        ),
        ("run harvest --driver=precise", "The driver precise works no header, so it is for scouting alone."),
        (
            "run harvest --driver=external",
            "The driver external is a ROS node of your own, so it needs the graph: acres launch.",
        ),
        (
            "launch harvest sim:=external level:=L3",
            "The traffic of L3 is in our simulator, so it cannot be sim:=external.",
        ),
        (
            "launch harvest sim:=external scenario:=parked_truck",
            "A scenario's things stand in our simulator, so they cannot be used with sim:=external.",
        ),
        (
            "launch harvest recovery_mode:=menu",
            "The recovery mode menu needs a language model, so it is for scouting alone.",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_moves(demo, tmp_path, words, reason):
    write_geojson(tmp_path / "strip.geojson", [(shapely.box(0, 0, 150, 2.5), {"name": "strip"})])
    done = acres(*words.split(), cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert f"error: {reason}" in done.stderr.splitlines()
    assert not list(tmp_path.rglob("episode.mcap"))
