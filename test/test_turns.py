"""The turn-budget harness, its two bodies and their tasksets."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from acres_crow.flight import Crow
from hypothesis import given
from hypothesis import strategies as st
from recovery_support import model_server
from support import ROOT
from typer.testing import CliRunner

from acres_ros.agents.turns import ARRIVED, Body, Budget, Control
from acres_ros.agents.turns.budget import measure_budget
from acres_ros.agents.turns.playing import BASELINES, play, replay
from acres_ros.agents.turns.replies import read_reply
from acres_ros.agents.turns.rollout import unbounded
from acres_ros.agents.turns.task import load_task
from acres_ros.cli.main import app
from acres_ros.core.errors import BadInput
from acres_ros.llm.client import Fault, Model

LAST, BUDGET = {"turn": 0.25, "glide": False}, Budget(16, 12, 6)
BODIES = ["crow-nav", "ranger-nav"]


class Slider(Body):
    """A metre a step at most, to a goal 20 m away. A metre pays 0.1, a step costs 0.01, and arriving pays 3."""

    briefing, controls, scenarios = "Slide.", {"push": Control("forwards")}, ("flat",)
    budget, max_steps, position, goal = Budget(4, 10, 5), 100, (0.0, 0.0), (20.0, 0.0)

    def __init__(self, scenario, seed):
        pass

    def observe(self):
        return {"x_m": self.position[0]}

    def step(self, controls):
        self.position = (self.position[0] + controls["push"], 0.0)
        ending = ARRIVED if self.position[0] >= 20 else "fell" if self.position[0] < -5 else ""
        return 0.1 * controls["push"] - 0.01 + 3 * (ending == ARRIVED), ending

    panel = staticmethod(str)
    scripted = staticmethod(lambda _: {"push": 1.0})


def played(name, player, **options):
    play(task := load_task(name, **options), task.episodes(), BASELINES[player], episodes := [])
    return [result for _, result in episodes]


def agent(*words):
    return CliRunner().invoke(app, ["agent", *map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("text", "turn", "glide", "hold"),
    [
        ('```json\n{"turn": -0.5, "hold": 3}\n```', -0.5, False, 3),
        ('I think {"turn": 1} is too much, so:\n```\n{"glide": true}\n```\n{"note": 1}', 0.25, True, 6),
        ('{"turn": 1e999, "hold": -4}', 1.0, False, 1),
        ('{"turn": -' + "9" * 5000 + ', "hold": 1e300}', -1.0, False, 12),
        ('{"a": ' * 1200 + '{"turn": 0}', 0.0, False, 6),
        ("{}", 0.25, False, 6),
        ('{"Turn": 0.5, "hold": 3}', 0.5, False, 3),
    ],
    ids=range(7),
)
def test_the_last_object_counts_omitted_controls_stay_and_numbers_are_clipped(text, turn, glide, hold):
    assert read_reply(text, LAST, BUDGET) == ({"turn": turn, "glide": glide}, hold, "")


@pytest.mark.parametrize(
    "text", ["", "left", "[1]", '{"turn": NaN}', '{"turn": "1"}', '{"turn": true}', '{"glide": 1}', '{"hold": null}']
)
def test_an_unreadable_reply_holds_the_last_controls(text):
    controls, hold, problem = read_reply(text, LAST, BUDGET)
    assert (controls, hold) == (LAST, 6) and problem


def test_controls_in_an_inner_object_are_not_dropped_silently():
    assert "inner object" in read_reply('{"action": {"turn": 0.1}, "hold": 4}', LAST, BUDGET).problem


def test_a_reply_that_the_cap_cuts_off_while_empty_names_the_cap(settings):
    cut = json.dumps({"choices": [{"finish_reason": "length", "message": {"role": "assistant", "content": ""}}]})
    with model_server(cut.encode()) as (given, _), pytest.raises(Fault, match="max_tokens"):
        Model(given["model_url"], given["model"], settings.model, print).reply([], [])


@given(st.dictionaries(st.sampled_from(["turn", "glide", "hold"]), st.floats() | st.booleans() | st.text()), st.text())
def test_any_reply_gives_controls_and_a_hold_within_their_ranges(values, prose):
    controls, hold, _ = read_reply(prose + json.dumps(values) + prose, LAST, BUDGET)
    assert -1 <= controls["turn"] <= 1 and controls["glide"] in (True, False) and hold in range(1, 13)


@pytest.mark.parametrize(
    ("push", "hold", "journey", "economy"),
    [
        (0.5, 10, 1.0, 20 / (0.9 * 40)),  # A return of 4.6 is over nine tenths of 4.8, in twice the steps.
        (0.5, 5, 0.8 / (0.9 * 4.8), 0.0),
        (-1, 10, 0.0, 0.0),
    ],
)
def test_the_rewards_are_products_against_nine_tenths_of_the_scripted_controller(push, hold, journey, economy):
    task = load_task("test_turns:Slider")
    rollout = task.start("flat", 0).replayed([json.dumps({"push": push, "hold": hold})] * 9)
    assert task.score("flat", 0, rollout, True).rewards == pytest.approx({"journey": journey, "economy": economy})


@pytest.mark.release
@pytest.mark.parametrize("name", BODIES)
def test_inaction_scores_nothing_the_scripted_controller_all_and_each_transcript_replays(name):
    for player, reward in (("idle", 0.0), ("scripted", 1.0)):
        results = played(name, player)
        assert len(results) == 16 and all(result["replay_ok"] for result in results)
        assert {value for result in results for value in result["rewards"].values()} == {reward}


@pytest.mark.parametrize("name", BODIES)
def test_one_decision_fails_and_half_the_turns_lower_arrival_at_the_longest_hold_too(name):
    task = load_task(name)
    assert all(unbounded(task.start(*each).body, task.body.max_steps).ending != ARRIVED for each in task.episodes())
    halved = load_task(name, turns=task.budget.turns // 2)
    assert sum(halved.start(*each).scripted(task.budget.max_hold).ending == ARRIVED for each in task.episodes()) < 15


def test_the_budgets_tables_show_where_a_body_stops_arriving():
    check = measure_budget(load_task("test_turns:Slider"))
    assert {row["turns"]: row["arrival"] for row in check.figures["by_turns"]} == {1: 0, 2: 1, 3: 1, 4: 1, 5: 1}
    assert not check.passed  # Open loop is enough for it.


def test_the_crow_flies_within_its_specified_limits():
    def settled(forward, climb=0.0, glide=False):
        crow = Crow(0, 0, 20, 0, 10, 1)
        for _ in range(200):
            crow.energy = 1.0
            crow.fly([], forward, 0.0, 0.0, climb, glide)
        return crow.speed_mps, crow.vertical_mps

    assert [*settled(-1), *settled(1, 1)] == pytest.approx([4, 0, 16, 5], abs=0.01)
    assert settled(1, 1, glide=True)[0] == pytest.approx(7.5, abs=0.01) and settled(1, 1, glide=True)[1] < 0


def test_the_rangers_fan_ends_at_the_bale_which_it_can_hit():
    rollout = load_task("ranger-nav").start("bale", 0)
    while not rollout.ending:
        bearing_rad = rollout.body._to_goal(before := rollout.observation)[1]
        rollout.take(json.dumps({"steer": 2 * bearing_rad, "speed": 0.6, "hold": 4}))
    assert rollout.ending == "collision" and 3 <= before["free_m"][9] <= 5  # Its nose is 3.4 m ahead.
    assert math.dist(rollout.body.position, rollout.body.goal) > 13


def test_whatever_a_model_writes_is_scored_stays_text_and_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-logs")
    texts = ["<script>alert(1)</script>", "{" * 3_000_000, '\ud800 {"turn": NaN}', None, '{"turn": 1, "hold": 2}']
    with model_server(500, *({"content": text} for text in texts)) as (given, requests):
        flags = ("--model=<b>m</b>", "--model-url", given["model_url"], "--scenario=meadow", "--seed=0")
        assert agent("crow-nav", *flags, "--out", tmp_path).exit_code == 0
    page, stored = (tmp_path / "report.html").read_text(), json.loads((tmp_path / "results.json").read_bytes())
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;" in page and "sk-not" not in page
    (run,) = stored["runs"]
    assert [bool(turn["decision"]["problem"]) for turn in run["turns"]] == [True] * 4 + [False] * 12
    assert len(requests) == 17 and len(json.dumps(requests[-1])) < 30_000
    assert replay(tmp_path) == (1, [])
    run["turns"][6]["reply"] = '{"turn": 0.999, "hold": 2}'
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert replay(tmp_path) == (1, ["meadow with seed 0 differs at turn 7."])


def test_a_server_that_fails_ends_the_run_with_no_score(tmp_path):
    with model_server(500) as (given, requests):
        assert agent("crow-nav", "--model=m", "--model-url", given["model_url"], "--out", tmp_path).exit_code == 1
    (run,) = json.loads((tmp_path / "results.json").read_bytes())["runs"]
    assert (run["status"], run["rewards"], len(requests)) == ("model_failed", None, 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["crow-nav"], "needs both"),
        (["crow-nav", "--model=gpt"], "needs --model-url"),
        (["crow-nav", "--model=idle", "--scenario=medow"], "Nearest valid names: meadow"),
        (["crow-nav", "--model=idle", "--turns=100000"], "from 1 to 300"),
        (["crow-nav", "--model=idle", "--farm=x"], "takes no farm"),
        (["body", "crow", "--model=idle"], "crow-nav"),
        (["replay", ROOT / "config" / "demo_splits.json"], "its format is"),
    ],
)
def test_bad_input_is_named(words, message):
    with pytest.raises(BadInput, match=message):
        agent(*words)


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.release
def test_a_taskset_scores_a_rollout_under_verifiers(name, tmp_path):
    task = load_task(name)
    turns = task.start(*task.episodes()[0]).scripted(task.budget.default_hold).turns
    with model_server(*({"content": turn.reply} for turn in turns)) as (given, requests):
        flags = ["--model", "m", "--client.base-url", given["model_url"], "--client.api-key-var", "OPENAI_API_KEY"]
        command = [Path(sys.executable).with_name("vf-eval"), f"acres-{name}", "-n", "1", "-r", "1", "--no-push"]
        done = subprocess.run(
            [*command, *flags, "--no-rich"], cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stdout + done.stderr
    (trace,) = json.loads(next(tmp_path.rglob("traces.jsonl")).read_bytes())["traces"]
    assert {key: each["score"] for key, each in trace["rewards"].items()} == {task.body.reward_name: 1, "economy": 1}
    assert trace["metrics"].keys() == {"gate", "quality", "step_ratio", "replay_ok"} and trace["metrics"]["replay_ok"]
    assert len(requests) == len(turns) and requests[-1]["messages"][-1]["content"] == turns[-1].panel
