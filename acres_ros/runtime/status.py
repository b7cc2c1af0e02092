"""How a mission stands, and the ways in which it ends."""

from enum import IntEnum
from typing import NamedTuple

from acres_ros.core.records import Record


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
    EMPTY = 11
    TIPPED = 12
    FAILED = 13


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


INTERRUPTED, CANCELLED, NODE_FAILED, NO_ROUTE = "interrupted", "cancelled", "node_failed", "no_route"
ERROR, DRIVER_FAILED, STOPPED, SHIFT_REJECTED = "error", "driver_failed", "stopped", "shift_rejected"


class Ending(NamedTuple):
    """Why a mission stopped, if the tracker has not ended it."""

    status: str = INTERRUPTED
    reason: str = ""
