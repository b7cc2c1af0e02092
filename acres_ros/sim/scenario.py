"""Scenario files: what stands or moves on the farm that its map does not show."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import CONFIG
from acres_ros.core.settings import NonNegative, Positive, Section, Share, checked, read_yaml
from acres_ros.sim.things import MAX_WAYPOINTS

RANDOM, NAMED = "random", CONFIG / "scenarios"
_MAX_BYTES = 2**20
_Size = Annotated[float, Field(gt=0, le=200)]
_Offset = Annotated[float, Field(ge=-1e6, le=1e6)]


def _as_name(value: object) -> object:
    if isinstance(value, float):  # 22E5 and 1.10 would lose their spelling.
        raise ValueError("put this field's name in quotes")
    return str(value) if type(value) is int else value


_Name = Annotated[str, BeforeValidator(_as_name, json_schema_input_type=str | int)]


class ScenarioPlace(Section):
    """On the route, on the map or on the globe. In a path, a place with none of these starts from its thing's."""

    leg: Literal["goto", "scout", "return"] | None = Field(None, description="The first leg of this kind")
    field: _Name | None = Field(None, description="With leg: of this field")
    share: Share = Field(0.5, description="With leg: how far along it")
    x_m: _Offset | None = None
    y_m: _Offset | None = None
    lon_deg: float | None = Field(None, ge=-180, le=180)
    lat_deg: float | None = Field(None, ge=-90, le=90)
    ahead_m: _Offset = Field(0.0, description="Further along the route, or east")
    left_m: _Offset = Field(0.0, description="To the left of the route, or north")

    @model_validator(mode="after")
    def _is_given_once(self) -> Self:
        pairs = [[value is not None for value in pair] for pair in ((self.x_m, self.y_m), (self.lon_deg, self.lat_deg))]
        if any(one != other for one, other in pairs) or (self.leg is not None) + pairs[0][0] + pairs[1][0] > 1:
            raise ValueError("give either leg, or x_m and y_m, or lon_deg and lat_deg")
        if self.leg is None and (self.field is not None or self.share != 0.5):
            raise ValueError("field and share need a leg")
        return self

    @property
    def is_anchored(self) -> bool:
        return (self.leg, self.x_m, self.lon_deg) != (None, None, None)


class Waypoint(ScenarioPlace):
    wait_s: NonNegative = 0.0


class ThingSpec(Section):
    kind: Literal["parked_vehicle", "bale", "fallen_tree", "closed_gate", "worker", "tractor"]
    at: ScenarioPlace
    yaw_rad: float = Field(0.0, ge=-math.tau, le=math.tau, description="From the route's heading, or from east")
    length_m: _Size | None = Field(None, description="Along its yaw; by default its kind's")
    width_m: _Size | None = None
    speed_mps: float | None = Field(None, gt=0, le=10)
    path: list[Waypoint] = Field([], max_length=MAX_WAYPOINTS)
    start_within_m: Positive | None = Field(None, description="It sets off when the vehicle is this near,")
    start_after_s: NonNegative = Field(0.0, description="and the mission this old")
    gives_way_s: Positive | None = Field(None, description="Halted so long by the vehicle, it turns back to its start")
    leaves: bool = Field(False, description="It is gone at the end of its path")

    @model_validator(mode="after")
    def _stands_somewhere(self) -> Self:
        if not self.at.is_anchored:
            raise ValueError("`at` needs leg, or x_m and y_m, or lon_deg and lat_deg")
        if self.leaves and not self.path:
            raise ValueError("a thing that leaves needs a path")
        return self


class RecoveryChoice(Section):
    mode: str = ""
    options: dict[str, Any] = Field({}, description="The mode's Params")


class ScenarioLimits(Section):
    stall_s: Positive | None = Field(None, description="The run ends if it drives under 50 m in this time")


class Breakdown(Section):
    machine: str = Field(description="The name of one of a fleet, such as scout_2")
    at_s: float = Field(ge=0, le=1e7, description="It brakes then, and stands for good")


class Scenario(Section):
    format: Literal["acres-scenario-1"] = "acres-scenario-1"
    things: list[ThingSpec] = Field([], max_length=200)
    breakdowns: list[Breakdown] = Field([], max_length=20)
    random_seed: int | None = Field(None, ge=0, lt=2**63, description="Adds the generator's things along the route")
    recovery: RecoveryChoice = RecoveryChoice()
    local_planner: str = "lattice"
    limits: ScenarioLimits = ScenarioLimits()


def load_scenario(name: str, seed: int) -> Scenario:
    """From a shipped name, a file, `random` with the mission's seed, or `random:SEED`. No name gives an empty one."""
    named = {path.stem: path for path in NAMED.glob("*.yaml")}
    if not name:
        return Scenario()
    if found := re.fullmatch(rf"{RANDOM}(?::([0-9]{{1,18}}))?", name):
        return Scenario(random_seed=int(found[1] or seed))
    path = named.get(name) or Path(name).expanduser()
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise BadInput(f"The scenario {name} is larger than {_MAX_BYTES // 2**20} MB.")
    except OSError as error:
        raise BadInput(f"{error.strerror}. {unknown('scenario', name, [*named, RANDOM])}") from error
    if not (content := read_yaml(path, "scenario")):
        raise BadInput(f"The scenario {name} is empty.")
    return checked(Scenario, content, f"value in the scenario {name}:")
