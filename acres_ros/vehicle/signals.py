"""What a controller may send and sense. Fields keep the names, units and widths of their messages."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Float32, Record
from acres_ros.geometry.poses import Pose
from acres_ros.geometry.tilt import Tilt, angles_of, quaternion_of

RAYS = 360  # Of the planar scan, anticlockwise from straight behind
RAY_RAD = math.tau / RAYS
RAY_AHEAD, RAY_LEFT = (part(np.arange(RAYS) * RAY_RAD - math.pi) for part in (np.cos, np.sin))
Ranges = NDArray[np.float32]  # By REP 117: inf is nothing in range, -inf is too close, and NaN is no measurement.
NO_FIX_M2 = 1e6  # With this variance or more, the pose is only the last that was known.


class Gear(IntEnum):
    NONE = 0
    PARK = 1
    REVERSE = 2
    NEUTRAL = 3
    DRIVE = 4
    LOW = 5


class GearReject(IntEnum):
    NONE = 0
    FAULT = 1
    UNSUPPORTED = 2
    SHIFT_IN_PROGRESS = 3
    OVERRIDE = 4
    BRAKE_HOLD = 5
    VEHICLE_SPEED = 6
    VEHICLE = 7


class SteeringMode(IntEnum):
    NONE = 0
    ANGLE = 2
    CURVATURE = 3
    YAW_RATE = 4


class UlcMode(IntEnum):
    NONE = 0
    VELOCITY = 1


class Lidar(NamedTuple):
    """Its place from base_footprint, and the ranges that it measures."""

    ahead_m: float
    left_m: float
    min_range_m: float
    max_range_m: float
    height_m: float = 0.0


class SteeringCmd(Record):
    cmd: Float32
    cmd_rate: Float32
    cmd_accel: Float32
    cmd_type: int
    enable: bool
    clear: bool
    ignore: bool


class GearCmd(Record):
    cmd: int


class UlcCmd(Record):
    cmd: Float32
    limit_accel: Float32
    limit_decel: Float32
    cmd_type: int
    enable: bool
    clear: bool


class ImplementCmd(Record):
    """The fields of acres_msgs/CombineCmd."""

    header_down: bool
    auger_on: bool
    differential_locked: bool


class Commands(Record):
    steering: SteeringCmd
    gear: GearCmd
    ulc: UlcCmd
    implement: ImplementCmd


class SteeringReport(Record):
    steering_wheel_angle: Float32
    cmd: Float32
    cmd_type: int
    enabled: bool
    override_active: bool
    timeout: bool
    fault: bool


class GearReport(Record):
    gear: int
    cmd: int
    reject: int


class UlcReport(Record):
    vel_ref: Float32
    vel_meas: Float32
    enabled: bool
    override_active: bool
    timeout: bool


class Odometry(Record):
    """The attitude stays a quaternion, as on the wire: a round trip through angles would change its last bits.

    On a farm with no elevation it is level, at the height 0.
    """

    x_m: float
    y_m: float
    z_m: float
    quaternion_x: float
    quaternion_y: float
    quaternion_z: float
    quaternion_w: float
    speed_mps: float
    yaw_rate_radps: float
    side_speed_mps: float  # To the left; 0 unless the estimator has filtered the pose
    position_variance_m2: float  # On each axis


class Readings(Record):
    """The fields of acres_msgs/Readings, which describes them."""

    period_s: float
    rolled_m: float
    turned_rad: float
    speed_mps: float
    yaw_rate_radps: float
    has_gyro: bool
    is_still: bool
    x_m: float
    y_m: float
    z_m: float
    quaternion_x: float
    quaternion_y: float
    quaternion_z: float
    quaternion_w: float
    position_variance_m2: float
    fix_age_s: float
    antenna_ahead_m: float
    antenna_left_m: float
    roll_rad: float
    pitch_rad: float


class ImplementReport(Record):
    """The fields of acres_msgs/CombineReport."""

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


class Senses(Record):
    step: int
    odometry: Odometry
    steering: SteeringReport
    gear: GearReport
    ulc: UlcReport
    implement: ImplementReport  # These two stay zero on a vehicle that does not report them.
    weather: Weather


@compiled
def gear_direction(gear: int) -> int:
    """1 for a gear that drives forwards, -1 for reverse and 0 for one that does not drive."""
    if gear == Gear.REVERSE:
        return -1
    return 1 if gear >= Gear.DRIVE else 0


@compiled
def is_tilted(attitude: Odometry | Readings) -> bool:
    return attitude.quaternion_x != 0.0 or attitude.quaternion_y != 0.0


@compiled
def heading_of(attitude: Odometry | Readings) -> tuple[float, float]:
    """The cosine and sine of the yaw."""
    x, y, z, w = attitude.quaternion_x, attitude.quaternion_y, attitude.quaternion_z, attitude.quaternion_w
    if not is_tilted(attitude):
        return w * w - z * z, 2.0 * w * z
    east, north = w * w + x * x - y * y - z * z, 2.0 * (w * z + x * y)
    return east / math.hypot(east, north), north / math.hypot(east, north)


@compiled
def yaw_of(attitude: Odometry | Readings) -> float:
    """It may be a whole turn off."""
    if not is_tilted(attitude):
        return 2.0 * math.atan2(attitude.quaternion_z, attitude.quaternion_w)
    cos_yaw, sin_yaw = heading_of(attitude)
    return math.atan2(sin_yaw, cos_yaw)


@compiled
def tilt_of(attitude: Odometry | Readings) -> Tilt:
    x, y, z, w = attitude.quaternion_x, attitude.quaternion_y, attitude.quaternion_z, attitude.quaternion_w
    return Tilt(2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y))


def pose_in(odometry: Odometry) -> Pose:
    cos_yaw, sin_yaw = heading_of(odometry)
    return Pose(float(odometry.x_m), float(odometry.y_m), math.atan2(sin_yaw, cos_yaw))


@compiled
def put_pose(odometry: Odometry, pose: Pose) -> None:
    """It is level."""
    odometry.x_m, odometry.y_m, odometry.quaternion_x, odometry.quaternion_y = pose.x_m, pose.y_m, 0.0, 0.0
    odometry.quaternion_z, odometry.quaternion_w = math.sin(pose.yaw_rad / 2.0), math.cos(pose.yaw_rad / 2.0)


@compiled
def put_tilted_pose(odometry: Odometry, pose: Pose, z_m: float, roll_rad: float, pitch_rad: float) -> None:
    odometry.x_m, odometry.y_m, odometry.z_m = pose.x_m, pose.y_m, z_m
    x, y, z, w = quaternion_of(roll_rad, pitch_rad, pose.yaw_rad)
    odometry.quaternion_x, odometry.quaternion_y, odometry.quaternion_z, odometry.quaternion_w = x, y, z, w


@compiled
def copy_pose(source: Odometry | Readings, target: Odometry | Readings) -> None:
    target.x_m, target.y_m, target.z_m = source.x_m, source.y_m, source.z_m
    target.quaternion_x, target.quaternion_y = source.quaternion_x, source.quaternion_y
    target.quaternion_z, target.quaternion_w = source.quaternion_z, source.quaternion_w
    target.position_variance_m2 = source.position_variance_m2


@compiled
def is_usable(odometry: Odometry) -> bool:
    """Whether it holds numbers, and a heading."""
    tilted = odometry.quaternion_x**2 + odometry.quaternion_y**2
    is_unit = abs(tilted + odometry.quaternion_z**2 + odometry.quaternion_w**2 - 1.0) < 0.01
    return is_unit and math.isfinite(odometry.x_m + odometry.y_m + odometry.speed_mps)


@compiled
def has_fix(odometry: Odometry) -> bool:
    return not odometry.position_variance_m2 >= NO_FIX_M2


@compiled
def has_pose(odometry: Odometry) -> bool:
    return is_usable(odometry) and has_fix(odometry)


@compiled
def has_heading(readings: Readings) -> bool:
    """Whether they hold a whole pose, and not a fix of the antenna."""
    return readings.quaternion_z != 0.0 or readings.quaternion_w != 0.0


@compiled
def has_new_fix(readings: Readings) -> bool:
    return readings.fix_age_s >= 0.0 and not readings.position_variance_m2 >= NO_FIX_M2


@compiled
def take_motion(readings: Readings, period_s: float, speed_mps: float, yaw_rate_radps: float) -> None:
    """From the present rates, and those of the last step that the readings still hold."""
    readings.period_s, readings.rolled_m = period_s, period_s * (readings.speed_mps + speed_mps) / 2.0
    readings.turned_rad = period_s * (readings.yaw_rate_radps + yaw_rate_radps) / 2.0
    readings.speed_mps, readings.yaw_rate_radps = speed_mps, yaw_rate_radps


@compiled
def take_pose(readings: Readings, odometry: Odometry) -> None:
    copy_pose(odometry, readings)
    readings.fix_age_s = 0.0
    readings.roll_rad, readings.pitch_rad = (
        angles_of(tilt_of(odometry)) if is_tilted(odometry) else (math.nan, math.nan)
    )


@compiled
def is_spinning(steering: SteeringCmd) -> bool:
    """Whether it would turn a skid-steered vehicle that stands."""
    return steering.enable and steering.cmd_type == SteeringMode.YAW_RATE and steering.cmd != 0.0


@compiled
def stop_spinning(steering: SteeringCmd) -> None:
    if steering.cmd_type == SteeringMode.YAW_RATE:
        steering.cmd = 0.0


class ShieldState(Record):
    """The fields of acres_msgs/ShieldState, which describes them."""

    blocked: bool
    held_steps: int
    cause: int
    x_m: float
    y_m: float
    limit_mps: float
    progress_m: float
    index: int


def halt_implement(commands: Commands) -> None:
    """Raises the header, which stops the thresher, and turns the auger off."""
    commands.implement.header_down = commands.implement.auger_on = False
