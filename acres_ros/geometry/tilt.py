"""How a body leans. By REP 103, a positive roll lifts its left side, and a positive pitch drops its nose."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import compiled

Quaternion = tuple[float, float, float, float]  # x, y, z and w


class Tilt(NamedTuple):
    """The vertical in the body's axes. These are also the shares of its weight that pull back, right and down."""

    ahead: float
    left: float
    up: float


LEVEL = Tilt(0.0, 0.0, 1.0)


@compiled
def tilt_on(ahead: float, left: float) -> Tilt:
    """Of a body on a plane that rises so much for each level metre ahead, and to the left."""
    cos_pitch, up = 1.0 / math.sqrt(1.0 + ahead * ahead), 1.0 / math.sqrt(1.0 + ahead * ahead + left * left)
    return Tilt(ahead * cos_pitch, left * cos_pitch * up, up)


@compiled
def tilt_by(roll_rad: float, pitch_rad: float) -> Tilt:
    cos_pitch = math.cos(pitch_rad)
    return Tilt(-math.sin(pitch_rad), cos_pitch * math.sin(roll_rad), cos_pitch * math.cos(roll_rad))


@compiled
def angles_of(tilt: Tilt) -> tuple[float, float]:
    """The roll and the pitch."""
    return math.atan2(tilt.left, tilt.up), 0.0 - math.asin(min(max(tilt.ahead, -1.0), 1.0))


@compiled
def quaternion_of(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Quaternion:
    cos_roll, sin_roll = math.cos(roll_rad / 2.0), math.sin(roll_rad / 2.0)
    cos_pitch, sin_pitch = math.cos(pitch_rad / 2.0), math.sin(pitch_rad / 2.0)
    cos_yaw, sin_yaw = math.cos(yaw_rad / 2.0), math.sin(yaw_rad / 2.0)
    return (
        sin_roll * cos_pitch * cos_yaw - cos_roll * sin_pitch * sin_yaw,
        cos_roll * sin_pitch * cos_yaw + sin_roll * cos_pitch * sin_yaw,
        cos_roll * cos_pitch * sin_yaw - sin_roll * sin_pitch * cos_yaw,
        cos_roll * cos_pitch * cos_yaw + sin_roll * sin_pitch * sin_yaw,
    )


@compiled
def levelled(tilt: Tilt, ahead: float, left: float, up: float) -> tuple[float, float, float]:
    """An offset in the body's axes, as ahead and left on the level, and straight up."""
    cos_pitch = math.sqrt(tilt.left**2 + tilt.up**2)
    return (
        ahead * cos_pitch - (left * tilt.left + up * tilt.up) * tilt.ahead / cos_pitch,
        (left * tilt.up - up * tilt.left) / cos_pitch,
        ahead * tilt.ahead + left * tilt.left + up * tilt.up,
    )
