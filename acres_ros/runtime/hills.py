"""What a drive has met on the farm's hills, from its true poses."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Record
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import Terrain, height_at, is_hilly, tilt_at
from acres_ros.geometry.poses import wrap
from acres_ros.geometry.tilt import angles_of
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S, Vehicle
from acres_ros.vehicle.stability import Balance, is_tipped

HILL_FIGURES = ("climb_m", "max_roll_rad", "max_pitch_rad")


class Hills(Record):
    """The roll and the pitch are those of the ground under the wheels."""

    climb_m: float
    max_roll_rad: float
    max_pitch_rad: float
    is_begun: bool
    z_m: float  # At the last step
    yaw_rad: float


@compiled_apart
def _note(hills: Hills, terrain: Terrain, vehicle: Vehicle, balance: Balance, truth: Truth) -> bool:
    tilt = tilt_at(terrain, vehicle, truth.x_m, truth.y_m, math.cos(truth.yaw_rad), math.sin(truth.yaw_rad))
    (roll_rad, pitch_rad), z_m, turning_g = angles_of(tilt), height_at(terrain, truth.x_m, truth.y_m), 0.0
    if hills.is_begun:
        hills.climb_m += max(z_m - hills.z_m, 0.0)
        turning_g = truth.speed_mps * wrap(truth.yaw_rad - hills.yaw_rad) * tilt.up / (STEP_S * GRAVITY_MPS2)
    hills.max_roll_rad = max(hills.max_roll_rad, abs(roll_rad))
    hills.max_pitch_rad = max(hills.max_pitch_rad, abs(pitch_rad))
    hills.is_begun, hills.z_m, hills.yaw_rad = True, z_m, truth.yaw_rad
    return is_tipped(vehicle, balance, tilt, turning_g)


@compiled
def note_hills(hills: Hills, terrain: Terrain, vehicle: Vehicle, balance: Balance, truth: Truth) -> bool:
    """Takes the next step, and returns whether the vehicle tips. On a flat farm it never does."""
    return is_hilly(terrain) and _note(hills, terrain, vehicle, balance, truth)
