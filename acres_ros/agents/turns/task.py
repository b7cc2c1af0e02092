"""A body's episodes under a budget, and their scores."""

import inspect
from collections.abc import Sequence
from importlib.metadata import entry_points
from itertools import product
from typing import NamedTuple

from acres_ros.agents.turns.body import ARRIVED, Body, Budget
from acres_ros.agents.turns.rollout import Rollout, unbounded
from acres_ros.agents.turns.settings import turn_settings
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import is_plugin, load_class

GROUP, ECONOMY = "acres_ros.bodies", "economy"
_pars: dict[tuple[type, str, str, int], tuple[float, int]] = {}


class Scores(NamedTuple):
    rewards: dict[str, float]
    recorded: dict[str, float]  # Never rewarded


class WaypointTask(NamedTuple):
    name: str
    body: type[Body]
    budget: Budget
    farm: str = ""  # For a body that takes one

    def episodes(self, scenarios: Sequence[str] = (), seeds: Sequence[int] = ()) -> list[tuple[str, int]]:
        for name in scenarios:
            if name not in self.body.scenarios:
                raise unknown("scenario", name, self.body.scenarios)
        return list(product(scenarios or self.body.scenarios, seeds or self.body.seeds))

    def start(self, scenario: str, seed: int) -> Rollout:
        return Rollout(self.body(scenario, seed, **({"farm": self.farm} if self.farm else {})), self.budget)

    def par(self, scenario: str, seed: int) -> tuple[float, int]:
        """The return and the steps of the scripted controller that acts at every step."""
        key = (self.body, self.farm, scenario, seed)
        if key not in _pars:
            rollout = unbounded(self.start(scenario, seed).body, 1)
            if rollout.ending != ARRIVED or not rollout.earned > 0:
                raise BadInput(
                    f"The scripted controller of {self.name} must arrive with a return above 0, since it sets the "
                    f"scale. In {scenario} with seed {seed} it ends {rollout.ending} with {rollout.earned:.3f}."
                )
            _pars[key] = rollout.earned, rollout.steps
        return _pars[key]

    def score(self, scenario: str, seed: int, rollout: Rollout, replay_ok: bool) -> Scores:
        par_earned, par_steps = self.par(scenario, seed)
        share, arrived = turn_settings().harness.par_share, rollout.ending == ARRIVED
        is_intact = rollout.ending in (ARRIVED, "", "out_of_turns", "out_of_time")
        quality = min(max(rollout.earned / (share * par_earned), 0.0), 1.0)
        step_ratio = rollout.steps / par_steps
        pace = min(1 / (share * step_ratio), 1.0) if arrived else 0.0
        return Scores(
            {self.body.reward_name: is_intact * quality, ECONOMY: quality * arrived * pace},
            {"gate": float(arrived), "quality": quality, "step_ratio": step_ratio, "replay_ok": float(replay_ok)},
        )


def load_task(name: str, farm: str = "", turns: int | None = None, max_hold: int | None = None) -> WaypointTask:
    """`name` is an entry point's, or `module:Class`."""
    named = {point.name: point.value for point in entry_points(group=GROUP)}
    if name not in named and not is_plugin(name):
        raise unknown("body", name, [*named, "module:Class"])
    body = load_class(named.get(name, name), "body", "step")
    if not issubclass(body, Body):
        raise BadInput(f"The body {name!r} must be a subclass of acres_ros.agents.turns.Body.")
    if missing := [
        key for key in ("briefing", "controls", "scenarios", "budget", "max_steps") if not hasattr(body, key)
    ]:
        raise BadInput(f"The body {name!r} does not set {', '.join(missing)}.")
    if farm and "farm" not in inspect.signature(body).parameters:
        raise BadInput(f"The body {name!r} takes no farm.")
    own, most = Budget(*body.budget), turn_settings().harness.most_turns
    turns, max_hold = own.turns if turns is None else turns, own.max_hold if max_hold is None else max_hold
    if not (1 <= turns <= most and 1 <= max_hold <= body.max_steps):
        raise BadInput(f"The turns must be from 1 to {most}, and the longest hold from 1 to {body.max_steps}.")
    return WaypointTask(name, body, Budget(turns, max_hold, min(own.default_hold, max_hold)), farm)
