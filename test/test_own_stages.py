"""A user's subclass is obeyed in the batch loop as in the graph, and its mistakes get one line."""

import pytest
from graph_support import messages_in, pairs
from support import ROOT, acres, needs_ros, result_in


@pytest.fixture
def run(tiny_file, tmp_path, plugins):
    def run(task, *flags, out="batch"):
        done = acres("run", task, *flags, f"--farm={tiny_file}", f"--out={tmp_path / out}", cwd=tmp_path)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def test_the_manuals_driver_and_a_subclass_of_ours_both_slow_the_mission(run, tmp_path):
    manual = (ROOT / "docs" / "extending.md").read_text("utf-8")
    (tmp_path / "cautious.py").write_text(
        manual.partition("## A driver")[2].partition("```python\n")[2].partition("```")[0]
    )
    times_s = []
    for driver in ("reference", "cautious:Cautious", "own_stages:Slower"):
        assert run("scouting", f"--driver={driver}").returncode == 0
        times_s.append(result_in(tmp_path / "batch")["time_s"])
    assert times_s[1] == times_s[2] > 1.3 * times_s[0]


def test_a_driver_that_raises_is_braked_to_a_stop(run, tmp_path):
    assert run("scouting", "--driver=own_stages:Raises").returncode == 1
    result = result_in(tmp_path / "batch")
    assert (result["status"], "own_stages.py, line" in result["reason"]) == ("driver_failed", True)
    assert 20.2 < result["time_s"] < 25


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("own_stages:NoMission", "no method `mission_type`"),
        ("own_stages:NoJudge", "no method `make_judge`"),
        ("own_stages:PlansNothing", "must return a Plan"),
        ("own_stages:PlanRaises", "raised ZeroDivisionError: division by zero (own_stages.py, line"),
        ("own_stages:JudgeWithoutState", "keeps a record in `state`"),
        ("harvest --level=L0 --driver=own_stages:Stateless", "must keep a WorkState record"),
    ],
)
def test_a_mistake_is_named(run, words, message):
    done = run(*words.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_mission_that_its_judge_never_ends_times_out(run, tmp_path, settings):
    assert run("own_stages:NeverEnds", "--deck-m=4").returncode == 1
    result = result_in(tmp_path / "batch")
    assert result["status"] == "timeout"
    assert result["time_s"] == pytest.approx(settings.task.time_limit_factor * result["planned_time_s"], abs=0.11)


@needs_ros
@pytest.mark.release
def test_a_judge_that_raises_leaves_a_result_with_the_reason(run, tiny_file, tmp_path):
    run("own_stages:JudgeRaises")
    assert (
        "Traceback"
        not in acres("launch", "own_stages:JudgeRaises", *pairs(farm=tiny_file, out=tmp_path / "graph")).stderr
    )
    for out, status in (("batch", "error"), ("graph", "node_failed")):
        result = result_in(tmp_path / out)
        assert (result["status"], "a fault of the user's" in result["reason"]) == (status, True)


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize(
    ("task", "given", "status"),
    [
        ("scouting", {"driver": "own_stages:Slower"}, "complete"),
        ("scouting", {"driver": "own_stages:Raises"}, "driver_failed"),
        ("harvest", {"driver": "own_stages:Delegating", "level": "L1"}, "complete"),
    ],
)
def test_the_graph_agrees_with_the_batch_loop(run, tiny_file, tmp_path, task, given, status):
    run(task, *(f"--{name}={value}" for name, value in given.items()))
    acres("launch", task, *pairs(**given, farm=tiny_file, out=tmp_path / "graph"))
    assert result_in(tmp_path / "batch")["status"] == status
    assert result_in(tmp_path / "graph") == result_in(tmp_path / "batch")
    assert messages_in(tmp_path / "graph") == messages_in(tmp_path / "batch")
