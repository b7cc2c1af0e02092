"""What the judge of a scouting mission knows and keeps."""

from enum import IntEnum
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
from acres_ros.routing.route import Route
from acres_ros.sim.state import Truth
from acres_ros.tasks.settings import RewardSettings, TaskSettings
from acres_ros.vehicle.body import Vehicle


class Status(IntEnum):
    RUNNING = 0
    COMPLETE = 1
    COLLISION = 2
    OFF_MAP = 3
    STUCK = 4
    DEEP_IN_CROP = 5
    LOST = 6
    TIMEOUT = 7
    BLOCKED = 8
    LIMIT_STALLED = 9
    PARTIAL = 10


class MissionState(Record):
    """The fields of acres_msgs/MissionState, which describes them."""

    status: int
    leg: int
    fields_scouted: int
    last_scouted: int
    coverage: float
    progress_m: float
    cross_track_m: float
    cross_track_rms_m: float
    cross_track_max_m: float
    closest_obstacle_m: float
    closest_worker_m: float
    reverse_m: float
    gear_changes: int
    curvature_change_rms: float
    speed_change_rms_mps: float
    reward: float
    reward_progress: float
    reward_time: float
    reward_energy: float
    reward_crop: float
    reward_presence: float
    reward_milestones: float
    reward_failure: float


class Tracker(Record):
    state: MissionState
    place: Place
    previous: Truth
    steps: int  # Judged so far, the start included
    time_limit_s: float
    probe_end_m: float  # Above 0 for a measuring drive, which is complete there and ignores what it runs into
    assumed_ground_m: float  # It is in no message: whoever writes a result from messages sums it again.
    cross_track_sum_m2: float
    curvature_change_sum: float  # Of squares, as the one above
    speed_change_sum: float
    last_direction: int  # Of the last gear that drives
    next_look_m: float  # No checkpoint can come into reach before the odometer reads this
    still_x_m: float  # Where the vehicle was when it last counted as moving
    still_y_m: float
    still_steps: int
    stall_s: float  # Above 0 with recovery, where a mission may also come home with fields left out
    stall_m: float
    stall_from_m: float  # The odometer and the step at which the vehicle last had gone that far
    stall_from_step: int
    given_up: bool  # By the recovery harness


class LegState(Record):
    kind: int
    end_m: float
    end_x_m: float
    end_y_m: float
    field: int


class FieldState(Record):
    first_checkpoint: int
    checkpoints: int
    covered: int
    scouted: bool


class Checkpoint(Record):
    x_m: float
    y_m: float
    covered: bool


class Course(NamedTuple):
    """One mission's path and its score card."""

    path: Path
    legs: Rows[LegState]
    fields: Rows[FieldState]  # In the order of the first route
    checkpoints: Rows[Checkpoint]


class Rules(NamedTuple):
    """What all missions on a farm share."""

    ground: Ground
    assumed: Assumed
    home: Pose
    vehicle: Vehicle
    coverage: Coverage
    task: TaskSettings
    reward: RewardSettings


def legs_of(route: Route, names: list[str]) -> Rows[LegState]:
    ends_m = [leg.end_m for leg in route.legs]
    end_x_m, end_y_m = points_at(route.points, ends_m).T
    kinds = [leg.kind for leg in route.legs]
    fields = [names.index(leg.field) if leg.field in names else -1 for leg in route.legs]
    return rows(LegState, len(route.legs), kind=kinds, end_m=ends_m, end_x_m=end_x_m, end_y_m=end_y_m, field=fields)


def make_course(farm: Farm, route: Route) -> Course:
    wanted = [farm.field(name).checkpoints for name in route.fields]
    counts = np.array([len(points) for points in wanted], int)
    fields = rows(FieldState, len(wanted), first_checkpoint=np.cumsum(counts) - counts, checkpoints=counts)
    x_m, y_m = np.vstack([np.empty((0, 2)), *wanted]).T
    return Course(route.path, legs_of(route, route.fields), fields, rows(Checkpoint, len(x_m), x_m=x_m, y_m=y_m))
