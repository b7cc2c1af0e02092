"""What `run` and `plan` return. docs/missions.md and docs/harvest.md explain each key."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from numpy.typing import NDArray

from acres_ros.core.errors import unknown

Steps = dict[str, NDArray[Any]]
Entries = list[dict[str, Any]]


class Machine(TypedDict):
    name: str
    vehicle: str
    driver: str
    status: str
    distance_m: float
    fuel_l: float
    waiting_s: float
    battery_used_wh: NotRequired[float]
    fields: NotRequired[list[str]]  # In a fleet
    unloads: NotRequired[int]  # These three with carts
    grain_kg: NotRequired[float]
    rut_m2: NotRequired[float]


class _Document(Mapping[str, Any]):
    """The keys of a JSON file, as items and as attributes. An attribute is None if this file lacks its key."""

    _SHOWN: tuple[str, ...] = ()

    format: str
    task: str
    farm: str
    farm_hash: str
    config_hash: str
    model: str
    fields: list[str]
    vehicle: str
    planner: str
    condition: str
    sim: str
    real_time: bool
    planned_time_s: float
    planned_objective_j: float
    climb_m: float
    max_roll_rad: float
    max_pitch_rad: float
    start: str | None
    resume: str | None
    scenario: str | None
    recovery_mode: str | None
    mismatch: dict[str, float] | None
    left_out: Entries | None

    def __init__(self, values: Mapping[str, Any], out: Path | None) -> None:
        self._values = dict(values)
        self.out = out  # The folder of its files, if it has any

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={self[key]!r}' for key in self._SHOWN if key in self)}, ...)"

    if not TYPE_CHECKING:  # A type checker would take any misspelt name for a key.

        def __getattr__(self, name: str) -> Any:
            values = vars(self).get("_values", {})  # Unpickling asks before there are any.
            is_declared = any(name in inspect.get_annotations(kind) for kind in type(self).__mro__)
            if name in values or is_declared:
                return values.get(name)
            raise AttributeError(str(unknown("key", name, values)))


class _HarvestFigures:
    """What a harvest's plan and its result share."""

    level: str
    lot: str
    pit: str
    area_ha: float
    ha_per_h: float | None
    field_efficiency: float | None
    headland_turns: int
    idle_m: float
    off_row_m2: float
    unloads: int
    carts: int | None
    rows: str | None


class PlanResult(_Document):
    """The keys of `plan.json`. A notebook shows its picture."""

    _SHOWN = ("task", "fields", "planned_time_s", "length_m", "distance_m")

    legs: Entries

    def __init__(self, values: Mapping[str, Any], out: Path | None, geojson: dict[str, Any], picture: bytes) -> None:
        super().__init__(values, out)
        self.geojson = geojson  # The content of plan.geojson
        self.picture = picture  # That of plan.png

    def _repr_png_(self) -> bytes | None:
        return self.picture or None


class ScoutingPlan(PlanResult):
    """A fleet's has `machines` in place of `order` and `legs`."""

    length_m: float
    method: str
    order: list[str]
    assumed_ground_m: float
    lower_bound_j: float | None
    gap: float | None
    driver: str | None
    rehearsals: Entries | None
    trips: int | None
    planned_crop_m2: float | None
    planned_edge_band_m2: float | None
    off_row_m: float | None
    fleet: int | None
    machines: Entries | None
    pattern: str | None
    points_file: str | None
    points: Entries | None


class HarvestPlan(PlanResult, _HarvestFigures):
    driver: str
    seed: int
    order: list[str]
    assumed_ground_m: float
    fuel_l: float
    distance_m: float
    reverse_m: float
    passes: int
    left_share: float
    twice_share: float


class RunResult(_Document):
    """The keys of `result.json` that every task has. A task's own are attributes too, and `result["key"]` is any."""

    _SHOWN = ("status", "reason", "fields", "time_s", "distance_m", "fuel_l", "coverage", "score")

    status: str
    success: bool
    reason: str | None
    driver: str
    seed: int
    judged_on: str
    time_s: float
    time_limit_s: float
    wall_s: float
    distance_m: float
    coverage: float
    collisions: int
    fuel_l: float
    fuel_j: float
    battery_used_wh: float | None
    ground_loss_j: float
    objective_j: float
    machines: list[Machine]

    def __init__(self, values: Mapping[str, Any], out: Path | None, command: str, steps: Callable[[], Steps]) -> None:
        super().__init__(values, out)
        self.command = command  # The shell command that repeats it
        self._read_steps = steps

    @cached_property
    def steps(self) -> Steps:
        """An array for each column of `steps.csv`. A team has a row for each machine at each step."""
        return self._read_steps()

    def steps_of(self, machine: str) -> Steps:
        """The rows of one machine, by its name in `machines`."""
        if machine not in (names := [each["name"] for each in self.machines]):
            raise unknown("machine", machine, names)
        if "machine" not in self.steps:
            return self.steps
        is_own = self.steps["machine"] == machine
        return {name: column[is_own] for name, column in self.steps.items()}


class _FieldResult(RunResult):
    """What scouting and harvest share."""

    assumed_ground_m: float
    crop_outside_m2: float
    closest_obstacle_m: float
    closest_worker_m: float | None
    cross_track_rms_m: float
    cross_track_max_m: float
    gear_changes: int
    reverse_m: float
    reward_terms: dict[str, float]
    recoveries: int | None
    fallbacks: int | None
    recovery_log: Entries | None
    language_model: str | None


class ScoutingResult(_FieldResult):
    order: list[str]
    trips: int
    fields_scouted: int
    planned_edge_band_m2: float
    crop_edge_band_m2: float
    curvature_change_rms: float
    speed_change_rms_mps: float
    skipped_fields: list[str] | None
    fleet: int | None
    pattern: str | None
    points_file: str | None
    points: Entries | None


class HarvestResult(_FieldResult, _HarvestFigures):
    score: float
    score_terms: dict[str, float]
    constraints: dict[str, dict[str, Any]]
    grain_kg: dict[str, float]
    fuel_l_per_ha: float
    cutting_fuel_l_per_ha: float
    reward_usd: float
    standing: Entries | None
