"""What the judge of a scouting mission knows and keeps."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Record, Rows, rows
from acres_ros.farm.assumed import Assumed
from acres_ros.farm.ground import Ground
from acres_ros.farm.model import Farm
from acres_ros.farm.settings import Coverage
from acres_ros.geometry.lines import points_at
from acres_ros.geometry.paths import Path, Place
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.judge import Watchdog
from acres_ros.runtime.settings import RewardSettings, Settings, TaskSettings
from acres_ros.runtime.status import MissionState
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import Vehicle


class Tracker(Watchdog):
    state: MissionState
    place: Place
    previous: Truth
    probe_end_m: float  # Above 0 for a measuring drive, which is complete there and ignores what it runs into
    assumed_ground_m: float  # It is in no message: whoever writes a result from messages sums it again.
    cross_track_sum_m2: float
    curvature_change_sum: float  # Of squares, as the one above
    speed_change_sum: float
    next_look_m: float  # No checkpoint can come into reach before the odometer reads this
    stall_s: float  # Above 0 with recovery, where a mission may also come home with fields left out
    stall_m: float
    leaves_out: bool  # So it may if its plan does not reach every checkpoint.
    stall_from_m: float  # The odometer and the step at which the vehicle last had gone that far
    stall_from_step: int
    capacity_j: float  # Of the battery or the tank
    filled_at_j: float  # What the truth's fuel read when that was last full
    refill_s: float
    home_steps: int  # For which the vehicle has stood at home


class LegState(Record):
    kind: int
    end_m: float
    end_x_m: float
    end_y_m: float
    field: int
    refills: bool  # It ends at home, between two trips.


class FieldState(Record):
    first_checkpoint: int
    checkpoints: int
    covered: int
    scouted: bool


class Checkpoint(Record):
    x_m: float
    y_m: float
    covered: bool


class Outset(NamedTuple):
    """How a mission begins that does not leave from home with all still to do. It is the plan's details."""

    start: Pose
    scouted: tuple[str, ...] = ()  # By the missions that it resumes, as is the rest
    covered: tuple[tuple[str, list[int]], ...] = ()  # Each field with the numbers of its checkpoints
    used_j: float = 0.0  # Of the present charge


class ScoutingCourse(NamedTuple):
    """One mission's path and what has been scouted along it."""

    path: Path
    legs: Rows[LegState]
    fields: Rows[FieldState]  # In the order of the first route
    checkpoints: Rows[Checkpoint]


class ScoutingRules(NamedTuple):
    """What all missions on a farm share."""

    ground: Ground
    assumed: Assumed
    home: Pose
    bay: Pose  # Where it parks: at home, unless it is one of a fleet
    vehicle: Vehicle
    coverage: Coverage
    task: TaskSettings
    reward: RewardSettings


def legs_of(route: Route, names: list[str]) -> Rows[LegState]:
    ends_m = [leg.end_m for leg in route.legs]
    end_x_m, end_y_m = points_at(route.points, ends_m).T
    kinds = [leg.kind for leg in route.legs]
    fields = [names.index(leg.field) if leg.field in names else -1 for leg in route.legs]
    legs = rows(LegState, len(route.legs), kind=kinds, end_m=ends_m, end_x_m=end_x_m, end_y_m=end_y_m, field=fields)
    legs["refills"] = [leg.kind == LegKind.RETURN and leg.end_m in route.refills_m for leg in route.legs]
    return legs


def make_course(farm: Farm, route: Route, names: list[str] | None = None) -> ScoutingCourse:
    """`names` are the route's fields, and after them any that have been scouted already."""
    wanted = [farm.field(name).checkpoints for name in names or route.fields]
    counts = np.array([len(points) for points in wanted], int)
    fields = rows(FieldState, len(wanted), first_checkpoint=np.cumsum(counts) - counts, checkpoints=counts)
    x_m, y_m = np.vstack([np.empty((0, 2)), *wanted]).T
    return ScoutingCourse(
        route.path, legs_of(route, names or route.fields), fields, rows(Checkpoint, len(x_m), x_m=x_m, y_m=y_m)
    )


def scouting_rules(settings: Settings, farm: Farm, bay: Pose | None = None) -> ScoutingRules:
    """A scout with a bay is one of a fleet. If it is stuck, its planner gives it up, and the mission goes on."""
    task = settings.task.model_copy(update={"stuck_s": math.inf}) if bay else settings.task
    sections = settings.vehicle.packed(), settings.coverage.packed(), task.packed(), settings.reward.packed()
    return ScoutingRules(farm.ground, farm.assumed, farm.home, bay or farm.home, *sections)
