"""Poses in the plane: x east, y north, yaw anticlockwise from east."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.intrinsics import seldom
from acres_ros.core.records import Floats


class Pose(NamedTuple):
    x_m: float
    y_m: float
    yaw_rad: float


@compiled
def wrap(angle_rad: float) -> float:
    """The same angle in [-pi, pi)."""
    if seldom(abs(angle_rad) > 3.0):
        return angle_rad - math.tau * math.floor(angle_rad / math.tau + 0.5)
    return angle_rad


def turn_between(from_rad: Floats | float, to_rad: Floats | float) -> Floats:
    """The size of the smaller turn from one heading to another."""
    return np.abs((np.subtract(to_rad, from_rad) + math.pi) % math.tau - math.pi)


@compiled
def along_arc(pose: Pose, curvature: float, length_m: float) -> Pose:
    """Where a vehicle ends after a signed length at constant curvature."""
    half_turn = 0.5 * curvature * length_m
    chord_m = length_m if half_turn == 0.0 else length_m * math.sin(half_turn) / half_turn
    bearing = pose.yaw_rad + half_turn
    return Pose(pose.x_m + chord_m * math.cos(bearing), pose.y_m + chord_m * math.sin(bearing), bearing + half_turn)


@compiled
def to_body(dx_m: float, dy_m: float, cos_yaw: float, sin_yaw: float) -> tuple[float, float]:
    """An offset in the map as (ahead, left) of a body with this heading."""
    return dx_m * cos_yaw + dy_m * sin_yaw, dy_m * cos_yaw - dx_m * sin_yaw


def beside(pose: Pose, left_m: float) -> Pose:
    return Pose(pose.x_m - left_m * math.sin(pose.yaw_rad), pose.y_m + left_m * math.cos(pose.yaw_rad), pose.yaw_rad)


def compose(frame: Pose, pose: Pose) -> Pose:
    """A pose that is given in a frame, in the one in which that frame is given."""
    east_m, north_m = to_body(float(pose.x_m), float(pose.y_m), math.cos(frame.yaw_rad), -math.sin(frame.yaw_rad))
    return Pose(frame.x_m + east_m, frame.y_m + north_m, wrap(frame.yaw_rad + pose.yaw_rad))


def relative(frame: Pose, pose: Pose) -> Pose:
    """The inverse of `compose`: the pose as seen from the frame."""
    ahead_m, left_m = to_body(
        pose.x_m - frame.x_m, pose.y_m - frame.y_m, math.cos(frame.yaw_rad), math.sin(frame.yaw_rad)
    )
    return Pose(ahead_m, left_m, wrap(pose.yaw_rad - frame.yaw_rad))
