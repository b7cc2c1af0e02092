"""Which missions the episodes of a scouting environment get."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from acres_ros.core.errors import BadInput, unknown
from acres_ros.evaluation.splits import Splits, splits_of
from acres_ros.farm.model import Farm
from acres_ros.routing.planners import OPTIMAL
from acres_ros.runtime.arguments import ALL, listed, names_in
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.runtime.status import Status
from acres_ros.sim.scenario import Scenario
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.tasks.scouting.planner import Plans, TableKey, table_key_for
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.tasks.scouting.training import Prepared, prepare
from acres_ros.vehicle.body import STEP_S

_KEPT_MISSIONS = 512
_DRIVER = "environment"  # In a log


class ScoutingMission(NamedTuple):
    """With no seed, each episode draws one."""

    fields: Sequence[str] | str
    condition: str = "dry"
    planner: str = OPTIMAL
    seed: int | None = None


def _names(given: Iterable[str] | str) -> tuple[str, ...]:
    return tuple(names_in(given) if isinstance(given, str) else map(str, given))


class SingleFieldMissions:
    """One field and one condition, drawn evenly. `fields` are names, or train, validation, test or all."""

    def __init__(self, fields: Iterable[str] | str = "train", conditions: Iterable[str] | str = "dry") -> None:
        self._fields, self._conditions = _names(fields), _names(conditions)

    def on(self, farm: Farm, settings: Settings) -> list[ScoutingMission]:
        sets = splits_of(farm, settings.evaluation)[0]._asdict() | {ALL: [field.id for field in scoutable_fields(farm)]}
        is_set = len(self._fields) == 1 and self._fields[0] in {*Splits._fields, ALL} - {*sets[ALL]}
        names = sets[self._fields[0]] if is_set else self._fields
        return [ScoutingMission((name,), condition) for name in names for condition in self._conditions]


class FixedMissions:
    """The given missions in turn. An environment starts at the one that its seed picks, modulo their number."""

    def __init__(self, missions: Iterable[ScoutingMission | Sequence[str] | str]) -> None:
        if isinstance(missions, str | ScoutingMission):
            missions = [missions]
        self._missions = [each if isinstance(each, ScoutingMission) else ScoutingMission(each) for each in missions]

    def on(self, farm: Farm, settings: Settings) -> list[ScoutingMission]:
        return self._missions


Missions = SingleFieldMissions | FixedMissions | Callable[[np.random.Generator], ScoutingMission]


class Draw(NamedTuple):
    mission: ScoutingMission
    prepared: Prepared
    seed: int


class MissionPool:
    """Plans each mission once, and measures its T_ref. `rules` are the settings with training's own."""

    def __init__(
        self, farm: Farm, settings: Settings, rules: Settings, missions: Missions, given: ScoutingArguments
    ) -> None:
        self._farm, self._settings, self._rules, self._missions, self._given = farm, settings, rules, missions, given
        self._plans = lru_cache(None)(lambda key: Plans(farm, settings, key.condition, probe_driver=key.probe_driver))
        if not (callable(missions) or isinstance(missions, SingleFieldMissions | FixedMissions)):
            raise BadInput(f"missions must be SingleFieldMissions, FixedMissions or a function, not {missions!r:.40}.")
        self._listed = [] if callable(missions) else missions.on(farm, settings)
        if not (callable(missions) or self._listed):
            raise BadInput(f"There is no mission to draw from on {farm.name}.")
        self._prepared = lru_cache(max(_KEPT_MISSIONS, len(self._listed)))(self._prepare)
        for mission in self._listed:
            self._ready(mission)

    def _prepare(self, fields: tuple[str, ...], condition: str, planner: str) -> Prepared:
        farm, settings = self._farm, self._settings
        if condition not in settings.conditions:
            raise unknown("condition", condition, settings.conditions)
        if not (names := [farm.field(name).id for name in names_in(listed(fields))]):
            raise BadInput("A mission needs a field.")
        best = self._plans(TableKey(condition)).plan(names, OPTIMAL).route
        (episode := episode_of(farm, settings, Start(best, condition, 0))).run()
        t_ref_s = round(episode.step * STEP_S, 6) if episode.judge.state.status == Status.COMPLETE else 0.0
        route = (
            best
            if planner == OPTIMAL
            else self._plans(table_key_for(condition, planner, _DRIVER)).plan(names, planner).route
        )
        return prepare(farm, self._rules, Start(with_times(route, settings, t_ref_s), condition, 0))

    def _ready(self, mission: Any) -> tuple[ScoutingMission, Prepared]:
        if not isinstance(mission, ScoutingMission):
            raise BadInput(f"The callable of missions must return a ScoutingMission, not {mission!r:.80}.")
        mission = mission._replace(fields=_names(mission.fields))
        return mission, self._prepared(*mission[:3])

    def draw(self, random: np.random.Generator, turn: int) -> Draw:
        """`turn` is the environment's seed plus the number of its episodes so far."""
        if callable(self._missions):
            chosen = self._missions(random)
        else:
            in_turn = isinstance(self._missions, FixedMissions)
            chosen = self._listed[turn % len(self._listed) if in_turn else random.integers(len(self._listed))]
        mission, prepared = self._ready(chosen)
        return Draw(mission, prepared, int(random.integers(2**31) if mission.seed is None else mission.seed))

    def mission_of(self, draw: Draw) -> Mission:
        """As a log describes it."""
        (fields, condition, planner, _), farm = draw.mission, self._farm
        own = {"fields": listed(fields), "condition": condition, "planner": planner, "seed": draw.seed}
        arguments = self._given.model_copy(update=own | {"driver": _DRIVER, "out": str(Path())})
        return ScoutMission(arguments, self._rules, farm, [farm.field(name) for name in fields], Scenario())
