"""Across a slope the combine crabs, facing uphill of its way, and up one it slips. Its driver learns how much."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Record
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.poses import Pose, to_body, wrap
from acres_ros.tasks.harvest.settings import CombineDriverSettings
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Odometry, put_pose, tilt_of, yaw_of

_LEAST_SIDE, _MOST_RAD_PER_G = 0.05, 1.0  # Less side force than the first teaches little.
_MOST_SLIP = 0.5
_LONGEST_STEP_M = 2.0  # A longer one is a jump of the pose.


class Crab(Record):
    more_rad_per_g: float  # Than the first guess
    slip: float  # The share of the measured speed that is lost
    x_m: float  # At the last step
    y_m: float
    yaw_rad: float
    course: Odometry  # The pose that is held on the path


@compiled
def _learn(settings: CombineDriverSettings, crab: Crab, odometry: Odometry, yaw_rad: float, side: float) -> None:
    """The noise of a pose enters one step and leaves the next, so it does not add up."""
    between_rad = crab.yaw_rad + wrap(yaw_rad - crab.yaw_rad) / 2.0
    east_m, north_m = odometry.x_m - crab.x_m, odometry.y_m - crab.y_m
    ahead_m, left_m = to_body(east_m, north_m, math.cos(between_rad), math.sin(between_rad))
    side += odometry.speed_mps * odometry.yaw_rate_radps / GRAVITY_MPS2
    if odometry.speed_mps != 0.0 and math.hypot(ahead_m, left_m) < _LONGEST_STEP_M:
        rad_per_g = settings.crab_rad_per_g + crab.more_rad_per_g
        error_m = -left_m - rad_per_g * side * math.copysign(1.0, odometry.speed_mps) * ahead_m
        rad_per_g += side * error_m / (settings.crab_learning_m * (side**2 + _LEAST_SIDE**2))
        crab.more_rad_per_g = min(max(rad_per_g, 0.0), _MOST_RAD_PER_G) - settings.crab_rad_per_g
        lost_m = abs(odometry.speed_mps) * STEP_S * (1.0 - crab.slip) - math.copysign(1.0, odometry.speed_mps) * ahead_m
        crab.slip = min(max(crab.slip + lost_m / settings.slip_learning_m, 0.0), _MOST_SLIP)
    crab.x_m, crab.y_m, crab.yaw_rad = odometry.x_m, odometry.y_m, yaw_rad


@compiled_apart
def take_crab(settings: CombineDriverSettings, crab: Crab, odometry: Odometry, direction: int, held_m: float) -> float:
    """Sets `course` to a machine that would not crab, and has the same point so far ahead. Returns the crab angle."""
    yaw_rad, side = yaw_of(odometry), tilt_of(odometry).left
    _learn(settings, crab, odometry, yaw_rad, side)
    crab_rad = direction * (settings.crab_rad_per_g + crab.more_rad_per_g) * side
    x_m = odometry.x_m + held_m * (math.cos(yaw_rad) - math.cos(yaw_rad - crab_rad))
    y_m = odometry.y_m + held_m * (math.sin(yaw_rad) - math.sin(yaw_rad - crab_rad))
    crab.course = odometry
    put_pose(crab.course, Pose(x_m, y_m, yaw_rad - crab_rad))
    return crab_rad
