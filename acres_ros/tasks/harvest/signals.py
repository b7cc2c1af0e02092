"""The records and topics that a harvest has beyond any mission's, and the place of the cutter bar."""

import math

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Record
from acres_ros.geometry.boxes import Box
from acres_ros.runtime.topics import MAP_FRAME, Topic, Wiring
from acres_ros.vehicle.body import Vehicle

CAMERA_SHAPE = (96, 128, 3)


@compiled
def cutter_bar(vehicle: Vehicle, x_m: float, y_m: float, yaw_rad: float) -> Box:
    """A box of no length, at the front of the header."""
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    x_m, y_m = x_m + vehicle.front_m * cos_yaw, y_m + vehicle.front_m * sin_yaw
    return Box(x_m, y_m, cos_yaw, sin_yaw, 0.0, vehicle.width_m / 2.0)


class HarvestTruth(Record):
    """The fields of acres_msgs/HarvestTruth, which describes them."""

    header_down: bool
    tank_kg: float
    cut_kg: float
    unloaded_kg: float
    lost_kg: float
    cut_m2: float
    twice_m2: float
    crushed_m2: float
    rut_m2: float
    worst_coverage: float
    grain_moisture_pct: float


class HarvestState(Record):
    """The fields of acres_msgs/HarvestState, which describes them."""

    status: int
    coverage: float
    unloads: int
    gear_changes: int
    reverse_m: float
    cutting_fuel_j: float
    row_error_m: float
    row_error_max_m: float
    row_error_rms_m: float
    heading_error_max_rad: float
    speeding_max_s: float
    closest_obstacle_m: float
    closest_worker_m: float
    cost_c1: float
    cost_c5: float
    cost_c6: float
    cost_c7: float
    cost_c8: float
    cost_c10: float
    reward: float
    grain_usd: float
    fuel_usd: float
    drying_usd: float
    crushed_usd: float
    ruts_usd: float
    time_usd: float


class WorkState(Record):
    """The fields of acres_msgs/WorkState, which describes them."""

    progress_m: float
    is_done: bool
    is_full: bool


COMBINE_REPORT = Topic("vehicle/combine/report", "acres_msgs/msg/CombineReport", "implement")
WEATHER = Topic("weather", "acres_msgs/msg/Weather", "weather")
WORK_STATE = Topic("driver/state", "acres_msgs/msg/WorkState", record=WorkState)
HARVEST_TRUTH = Topic("sim/harvest", "acres_msgs/msg/HarvestTruth", record=HarvestTruth)
HARVEST_STATE = Topic("harvest/state", "acres_msgs/msg/HarvestState", record=HarvestState, frame=MAP_FRAME)
WIRING = Wiring(HARVEST_STATE, (COMBINE_REPORT, WEATHER), "combine", HARVEST_TRUTH, WORK_STATE)
