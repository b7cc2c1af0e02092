"""The stuck report and the menu. Their JSON Schemas in config/schemas come from these classes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["wait", "slow_pass", "reverse_then_pass", "reroute", "skip_field"]
JUDGED = {"predicted_room_m", "predicted_time_s", "risk", "judged_by"}


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, allow_inf_nan=False, defer_build=True)


class Where(_Document):
    x_m: float
    y_m: float
    yaw_rad: float
    skill: Literal["goto", "scout", "return_home", "cut", "unload"]
    field: str = Field(description="That the leg leads to or works; empty on the way to a yard")
    leg: int = Field(description="Of the present route")


class Motion(_Document):
    moving: bool
    speed_mps: float
    last_moved_s: float | None = Field(description="How long ago; null if it was not seen to move")


class Blocker(_Document):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    kind: Literal["person", "object", "vehicle", "barrier", "mapped"] = Field(alias="class", description="By its size")
    distance_m: float = Field(description="From the vehicle's box")
    along_m: float = Field(description="Its size along the path, as far as it is seen")
    across_m: float
    free_left_m: float = Field(description="Beside it, up to an obstacle or the permitted depth of crop")
    free_right_m: float
    motion: Motion


class Refusal(_Document):
    option: str
    reason: str


class Attempt(_Document):
    option: str
    result: Literal["cleared", "still blocked", "blocked again"]


class Tried(_Document):
    ways: list[str] = Field(description="The options taken at this thing so far")
    refusals: list[Refusal] = Field(description="The options that are not on the menu, and why")
    last_recovery: Attempt | None


class StuckReport(_Document):
    format: Literal["acres-stuck-report-1"] = "acres-stuck-report-1"
    time_s: float
    place: Where
    thing: Blocker
    tried: Tried
    verdict: Literal["may_clear", "passable", "way_closed", "no_way"]
    notes: dict[str, str | float | bool] = Field({}, description="From a plugin's source")


class Option(_Document):
    id: str
    option: Kind
    wait_s: float | None = None
    side: Literal["left", "right"] | None = None
    reverse_m: float | None = None
    planned_time_s: float | None = Field(None, description="Of a new route, to the mission's end")
    skips: list[str] | None = Field(None, description="The fields that it leaves out")
    predicted_room_m: float | None = Field(None, description="The least between the box and anything")
    predicted_time_s: float | None = Field(None, description="To the mission's end")
    risk: float | None = Field(None, ge=0, le=1, description="Of being blocked again here")
    judged_by: str | None = None


class Menu(_Document):
    format: Literal["acres-recovery-menu-1"] = "acres-recovery-menu-1"
    time_left_s: float
    options: list[Option]
