"""The vehicle's dimensions. Its pose is that of base_footprint.

That is on the ground under the axle that does not steer, or under the middle of a skid-steered vehicle.
"""

import math
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from acres_ros.core.compiled import compiled
from acres_ros.core.settings import NonNegative, Positive, Section, Share
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import to_body

if TYPE_CHECKING:
    from acres_ros.vehicle.outline import Outline

STEP_S = 0.1  # The control period. The task's rewards and the lockstep contract are defined on it.
J_PER_WH = 3600.0


def _is_no_wall(slope_rad: float) -> float:
    if slope_rad >= math.pi / 2:
        raise ValueError(f"it takes radians, and {slope_rad:g} degrees are {math.radians(slope_rad):.4f}")
    return slope_rad


_SlopeLimit = Annotated[float, Field(gt=0), AfterValidator(_is_no_wall)]


class Vehicle(Section):
    name: str
    wheelbase_m: Positive
    length_m: Positive
    width_m: Positive
    track_m: Positive
    front_m: Positive
    min_turn_radius_m: Positive
    rear_steered: bool
    header_m: NonNegative
    header_overhang_m: NonNegative
    skid_steered: bool
    height_m: Positive
    max_speed_mps: Positive
    spin_radps: NonNegative
    cg_height_m: Positive
    max_grade_rad: _SlopeLimit
    max_side_slope_rad: _SlopeLimit

    @model_validator(mode="after")
    def _axles_lie_within_the_body(self) -> Self:
        front_m, tail_m = self.front_m - self.header_m, self.length_m - self.front_m
        room_m = 2 * min(front_m, tail_m) if self.skid_steered else tail_m if self.rear_steered else front_m
        is_long = min(front_m, tail_m) >= 0 and self.wheelbase_m <= room_m + 1e-9
        if not is_long or self.track_m > self.width_m - 2 * self.header_overhang_m:
            raise ValueError(
                "the wheels must lie within the body: wheelbase_m within front_m and length_m, and track_m"
                " within width_m less a header's overhang"
            )
        return self


@compiled
def plan_box(vehicle: "Vehicle | Outline", x_m: float, y_m: float, yaw_rad: float) -> Box:
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    centre_m = vehicle.front_m - vehicle.length_m / 2.0
    x_m, y_m = x_m + centre_m * cos_yaw, y_m + centre_m * sin_yaw
    return Box(x_m, y_m, cos_yaw, sin_yaw, vehicle.length_m / 2.0, vehicle.width_m / 2.0)


@compiled
def body_box(vehicle: Vehicle, x_m: float, y_m: float, yaw_rad: float) -> Box:
    """What crushes crop: all but a header."""
    box, back_m = plan_box(vehicle, x_m, y_m, yaw_rad), vehicle.header_m / 2.0
    x_m, y_m = box.x_m - back_m * box.cos_yaw, box.y_m - back_m * box.sin_yaw
    half_width_m = box.half_width_m - vehicle.header_overhang_m
    return Box(x_m, y_m, box.cos_yaw, box.sin_yaw, box.half_length_m - back_m, half_width_m)


@compiled
def is_on_body(vehicle: Vehicle, ahead_m: Any, left_m: Any) -> Any:
    """For one point, or arrays of them."""
    behind_m = vehicle.front_m - ahead_m
    return (behind_m > 0.0) & (behind_m < vehicle.length_m) & (abs(left_m) < vehicle.width_m / 2.0)


@compiled
def wheel_position(
    vehicle: Vehicle, wheel: int, x_m: float, y_m: float, cos_yaw: float, sin_yaw: float
) -> tuple[float, float]:
    """Where wheel 0 to 3 stands: left and right on the fixed axle, then on the steered one."""
    ahead_m = (-vehicle.wheelbase_m if vehicle.rear_steered else vehicle.wheelbase_m) * (wheel // 2)
    if vehicle.skid_steered:
        ahead_m -= vehicle.wheelbase_m / 2.0
    left_m = vehicle.track_m * (0.5 - wheel % 2)
    return x_m + ahead_m * cos_yaw - left_m * sin_yaw, y_m + ahead_m * sin_yaw + left_m * cos_yaw


@compiled
def curvature_at(vehicle: Vehicle, wheel_deg: float, wheel_deg_per_rad: float) -> float:
    """Of the arc that a steering wheel's angle gives at walking pace."""
    return math.tan(wheel_deg / wheel_deg_per_rad) / vehicle.wheelbase_m


@compiled
def leaned(mount: tuple[float, float, float], roll_rad: float, pitch_rad: float) -> tuple[float, float]:
    """Where a point mounted so far ahead, left and up lies when the body tilts: ahead and left, on the level."""
    ahead_m, left_m, up_m = mount
    left_m, up_m = to_body(left_m, up_m, math.cos(roll_rad), -math.sin(roll_rad))
    return ahead_m * math.cos(pitch_rad) + up_m * math.sin(pitch_rad), left_m


class Chassis(Section):
    mass_kg: Positive
    tyre_diameter_m: Positive
    tyre_width_m: Positive
    tyre_deflection: Share
    drag_area_m2: NonNegative
    understeer_rad_per_g: NonNegative
    side_slip_rad_per_g: NonNegative
    max_slip: float = Field(gt=0, lt=1)
    power_w: Positive
    driveline_efficiency: float = Field(gt=0, le=1)
    engine_efficiency: float = Field(gt=0, le=1)
    idle_fuel_w: NonNegative
    churn_fuel_j_per_m: NonNegative
    fuel_j_per_l: Positive
    lean_rad_per_g: NonNegative
    skid_yaw_share: float = Field(gt=0, le=1)
    battery_wh: NonNegative
    tank_l: NonNegative
    reserve_share: float = Field(ge=0, lt=1)

    @property
    def capacity_j(self) -> float:
        """Of the battery or the tank. What an electric vehicle draws is booked as its fuel."""
        return self.battery_wh * J_PER_WH or self.tank_l * self.fuel_j_per_l

    @property
    def range_j(self) -> float:
        """What one trip may be planned to use."""
        return self.capacity_j * (1 - self.reserve_share)

    def in_words(self, energy_j: float) -> str:
        return f"{energy_j / J_PER_WH:.0f} Wh" if self.battery_wh else f"{energy_j / self.fuel_j_per_l:.3g} L"


@compiled
def wheel_deg_per_road_rad(vehicle: Vehicle, full_lock_deg: float) -> float:
    """The steering's ratio."""
    return full_lock_deg / math.atan(vehicle.wheelbase_m / vehicle.min_turn_radius_m)
