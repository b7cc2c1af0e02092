"""What a combine has beyond any vehicle, and what its controller may send and sense of it."""

import math

from pydantic import Field

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Record
from acres_ros.core.settings import NonNegative, Positive, Section, Share
from acres_ros.geometry.boxes import Box
from acres_ros.vehicle.body import Vehicle


class Combine(Section):
    tank_kg: float = Field(ge=500)
    unload_kg_per_s: Positive
    header_s: float = Field(ge=0.1, le=2)
    front_share: float = Field(gt=0, lt=1)
    rear_tyre_diameter_m: Positive
    rear_tyre_width_m: Positive
    thresher_w: NonNegative
    thresh_j_per_kg: NonNegative
    auger_w: NonNegative
    locked_turn_share: Share


class CombineCmd(Record):
    header_down: bool
    auger_on: bool
    differential_locked: bool


class CombineReport(Record):
    header_down: bool
    auger_on: bool
    differential_locked: bool
    tank_kg: float


class Weather(Record):
    """The fields of acres_msgs/Weather, which describes them."""

    farm_time_s: float
    rain_mm_per_h: float
    soil_water: float
    grain_moisture_pct: float
    visibility_m: float


@compiled
def cutter_bar(vehicle: Vehicle, x_m: float, y_m: float, yaw_rad: float) -> Box:
    """A box of no length, at the front of the header."""
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    x_m, y_m = x_m + vehicle.front_m * cos_yaw, y_m + vehicle.front_m * sin_yaw
    return Box(x_m, y_m, cos_yaw, sin_yaw, 0.0, vehicle.width_m / 2.0)
