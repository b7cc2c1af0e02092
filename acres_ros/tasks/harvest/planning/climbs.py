"""What the combine can do on a slope with a given load: the pull that it needs, and the steepest way up."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Floats, Ints
from acres_ros.farm.soil import FLEX_RESISTANCE, GRAVITY_MPS2, Footing, grip_along, traction
from acres_ros.geometry.tilt import Tilt
from acres_ros.tasks.harvest.planning.settings import HillSettings
from acres_ros.tasks.harvest.planning.slope_table import SIDE_STEP, SIDES, Gait
from acres_ros.tasks.harvest.wheels import CombineWheels, combine_footing
from acres_ros.vehicle.body import Vehicle

_ROUNDS = 30  # Slip adds resistance, which adds slip. This many rounds settle them.
_HALVINGS, _STEEPEST = 12, 0.7


class Laden(NamedTuple):
    """The machine with so much grain, at one level of soil water."""

    wheels: CombineWheels
    vehicle: Vehicle
    tank_kg: float
    level: int


@compiled
def _footing(laden: Laden, surface: int, tilt: Tilt, is_locked: bool) -> tuple[Footing, float]:
    """With the grip that is left for driving."""
    surfaces = (surface, surface, surface, surface)
    footing, side_grip = combine_footing(
        laden.wheels, laden.vehicle, laden.tank_kg, laden.level, surfaces, tilt, is_locked
    )
    return footing, grip_along(footing.grip, side_grip, tilt)


@compiled_apart
def _steady_pull(laden: Laden, surface: int, tilt: Tilt, direction: float, is_locked: bool) -> tuple[float, float]:
    """Over the weight, and the slip that it takes."""
    footing, grip = _footing(laden, surface, tilt, is_locked)
    rolling, pull, slip = FLEX_RESISTANCE + footing.soil_resistance + direction * tilt.ahead / tilt.up, 0.0, 0.0
    for _ in range(_ROUNDS):
        pull, slip = traction(grip, rolling + footing.slip_resistance * slip, laden.wheels.chassis.max_slip)
    return max(pull, 0.0) * tilt.up, slip


@compiled_allocating
def steady_pulls(laden: Laden, surfaces: Ints, tilts: Floats, directions: Floats) -> Floats:
    """A row of the pull and the slip for each place."""
    pulls = np.empty((len(surfaces), 2))
    for index in range(len(surfaces)):
        tilt = Tilt(tilts[index, 0], tilts[index, 1], tilts[index, 2])
        pulls[index, 0], pulls[index, 1] = _steady_pull(laden, surfaces[index], tilt, directions[index], False)
    return pulls


@compiled
def _can_climb(
    laden: Laden, settings: HillSettings, drive_n: float, surface: int, gait: int, uphill: float, side: float
) -> bool:
    """It must be able to set off with spinning wheels, and its engine must keep it going with this pull at 1 m/s."""
    direction, chassis = -1.0 if gait == Gait.BACKING else 1.0, laden.wheels.chassis
    tilt = Tilt(direction * uphill, side, math.sqrt(1.0 - uphill**2 - side**2))
    footing, grip = _footing(laden, surface, tilt, False)
    spare = traction(grip, math.inf, chassis.max_slip)[0] - FLEX_RESISTANCE - uphill / tilt.up
    if spare - footing.soil_resistance - footing.slip_resistance * chassis.max_slip < settings.spare_grip:
        return False
    pull, slip = _steady_pull(laden, surface, tilt, direction, False)
    wheel_mps = max(settings.slowest_mps / (1.0 - slip), 1.0)
    return pull * (chassis.mass_kg + laden.tank_kg) * GRAVITY_MPS2 * wheel_mps <= drive_n


@compiled_allocating
def climb_table(laden: Laden, settings: HillSettings, drives_n: Floats) -> Floats:
    """See `slope_table`. `drives_n` has the engine's pull at 1 m/s for each gait."""
    table = np.zeros((len(laden.wheels.covers), len(drives_n), SIDES))
    for surface in range(table.shape[0]):
        for gait in range(table.shape[1]):
            for column in range(SIDES):
                uphill, step, side = 0.0, _STEEPEST / 2.0, column * SIDE_STEP
                for _ in range(_HALVINGS):
                    uphill += step * _can_climb(laden, settings, drives_n[gait], surface, gait, uphill + step, side)
                    step /= 2.0
                table[surface, gait, column] = uphill
    return table
