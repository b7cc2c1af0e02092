"""Plays a task's episodes with a model or a baseline, and replays stored ones."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from acres_ros.agents.turns.replies import reply_of
from acres_ros.agents.turns.rollout import Rollout, idle_controls, instructions
from acres_ros.agents.turns.task import WaypointTask, load_task
from acres_ros.core.console import Progress, say
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import read_json
from acres_ros.core.plugins import is_plugin
from acres_ros.llm.client import Fault, Model, RequestFailed, check_endpoint
from acres_ros.llm.conversation import Reply
from acres_ros.llm.settings import ModelSettings

FORMAT, RESULTS, MODEL_FAILED = "acres-turns-1", "results.json", "model_failed"
Player = Callable[[Rollout], str]
BASELINES: dict[str, Player] = {
    "scripted": lambda rollout: reply_of(rollout.body.scripted(rollout.observation), rollout.budget.default_hold),
    "idle": lambda rollout: reply_of(idle_controls(type(rollout.body)), rollout.budget.max_hold),
}


class Played(NamedTuple):
    rollout: Rollout
    result: dict[str, Any]


def player_of(name: str, url: str, settings: ModelSettings) -> Player:
    """A name with no address is a baseline's."""
    if name and not url:
        if name not in BASELINES:
            raise BadInput(f"A language model needs --model-url. {unknown('baseline', name, BASELINES)}")
        return BASELINES[name]
    check_endpoint(url, name)
    model = Model(url, name, settings, say)
    reasoning: dict[int, dict[str, Any]] = {}  # Of the episode's replies, by turn

    def reply_to(messages: list[dict[str, Any]]) -> Reply:
        for _ in range(settings.max_faults):
            try:
                return model.reply(messages, [])
            except RequestFailed:
                raise
            except Fault as fault:
                say(f"asking again: {fault}")
        return model.reply(messages, [])

    def ask(rollout: Rollout) -> str:
        messages = [{"role": "system", "content": instructions(type(rollout.body), rollout.budget)}]
        for index, turn in enumerate(rollout.turns):
            messages.append({"role": "user", "content": turn.panel})
            messages.append({"role": "assistant", "content": turn.reply, **reasoning[index]})
        reply = reply_to([*messages, {"role": "user", "content": rollout.panel()}])
        reasoning[len(rollout.turns)] = reply.reasoning
        return reply.text

    return ask


def _first_difference(task: WaypointTask, scenario: str, seed: int, turns: Sequence[dict[str, Any]]) -> int | None:
    """The number of the first turn that a new body does not repeat."""
    again = task.start(scenario, seed).replayed(turn["reply"] for turn in turns).turns
    for index, turn in enumerate(turns):
        if index >= len(again) or (again[index].panel, again[index].outcome) != (turn["panel"], turn["outcome"]):
            return index + 1
    return None


def play(task: WaypointTask, episodes: list[tuple[str, int]], player: Player, played: list[Played]) -> None:
    """Fills `played`, so an interruption loses one episode at most. A server that fails ends the whole."""
    progress, reason = Progress(task.name), ""
    for episode in episodes:
        task.par(*episode)  # Refuses it before a model is paid.
    for scenario, seed in episodes:
        rollout = task.start(scenario, seed)
        while not (rollout.ending or reason):
            progress(f"episode {len(played) + 1} of {len(episodes)}, turn {len(rollout.turns) + 1}")
            try:
                rollout.take(player(rollout))
            except Fault as fault:
                reason = str(fault)
        turns = [turn._asdict() | {"decision": turn.decision._asdict()} for turn in rollout.turns]
        scores = task.score(scenario, seed, rollout, _first_difference(task, scenario, seed, turns) is None)
        result = {"scenario": scenario, "seed": seed, "status": rollout.ending or MODEL_FAILED, "reason": reason}
        result |= {"return": rollout.earned, "steps": rollout.steps, "rewards": None if reason else scores.rewards}
        played.append(Played(rollout, result | scores.recorded | {"turns": turns}))
        if reason:
            break
    progress.done()


def replay(path: Path, body: str = "") -> tuple[int, list[str]]:
    """The number of stored transcripts, and where any of them does not repeat."""
    stored = read_json(path / RESULTS if path.is_dir() else path, "transcripts", FORMAT)
    try:
        if is_plugin(stored["body"]) and stored["body"] != body:
            raise BadInput(f"A stored file cannot name a class to import. Give it: --body {stored['body']!r:.80}")
        task = load_task(body or stored["body"], stored["farm"], stored["turns"], stored["max_hold"])
        found = [
            f"{run['scenario']} with seed {run['seed']} differs at turn {turn}."
            for run in stored["runs"]
            if (turn := _first_difference(task, *task.episodes([run["scenario"]], [int(run["seed"])])[0], run["turns"]))
        ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadInput(f"The transcripts in {path} are damaged ({error!r:.80}).") from error
    return len(stored["runs"]), found
