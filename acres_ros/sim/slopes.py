"""What a slope does to a vehicle, beyond the pull of its weight along the way."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Rows
from acres_ros.farm.ground import Ground
from acres_ros.farm.settings import Soil
from acres_ros.farm.soil import GRAVITY_MPS2, Footing, Surface, footing_at, slicked, surface_at
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.tilt import Tilt, angles_of, levelled
from acres_ros.sim.state import SUBSTEP_S, Plant
from acres_ros.vehicle.body import Chassis, Vehicle, wheel_position
from acres_ros.vehicle.signals import Gear, gear_direction
from acres_ros.vehicle.stability import load_share, usual_balance


class Stance(NamedTuple):
    """How a vehicle stands for one substep."""

    tilt: Tilt
    side_grip: float  # Of all wheels, whether they drive or not


@compiled_apart
def footing_on_slope(
    ground: Ground, surfaces: Rows[Surface], soil: Soil, vehicle: Vehicle, chassis: Chassis, at: Box, tilt: Tilt
) -> Footing:
    """Of four driven wheels, each by its own load; the rut is the deepest."""
    grip = soil_resistance = slip_resistance = softness = rut_m = 0.0
    for wheel in range(4):
        x_m, y_m = wheel_position(vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
        surface = surface_at(ground, surfaces, x_m, y_m)
        share = load_share(vehicle, usual_balance(vehicle), tilt, wheel)
        own = footing_at(soil, chassis.tyre_diameter_m, surface.numeric / (4.0 * share * tilt.up), surface.cover)
        own = slicked(own, surface.slickness, tilt)
        grip += share * own.grip
        soil_resistance += share * own.soil_resistance
        slip_resistance += share * own.slip_resistance
        softness += share * own.softness
        rut_m = max(rut_m, own.rut_m)
    return Footing(grip, soil_resistance, slip_resistance, softness, rut_m)


@compiled
def free_direction(plant: Plant) -> int:
    """The way that a vehicle rolls against its gear or in none, or else 0. It starts to when nothing brakes it."""
    direction = int(plant.truth.speed_mps > 0.0) - int(plant.truth.speed_mps < 0.0)
    if direction == 0 and plant.speed_loop.is_released and plant.gearbox.gear != Gear.PARK:
        direction = int(plant.ground_pitch_rad > 0.0) - int(plant.ground_pitch_rad < 0.0)
    return 0 if direction == gear_direction(plant.gearbox.gear) else direction


@compiled_apart
def over_slope(
    plant: Plant, stance: Stance, ahead_m: float, left_m: float, turn_rad: float
) -> tuple[float, float, float]:
    """A substep's move and turn in the body's axes, as the map sees them. It slides where its grip does not hold."""
    tilt, pitch_rad = stance.tilt, angles_of(stance.tilt)[1]
    sliding_mps = plant.slide_mps - GRAVITY_MPS2 * tilt.left * SUBSTEP_S
    held_mps = GRAVITY_MPS2 * stance.side_grip * tilt.up * SUBSTEP_S
    plant.slide_mps = math.copysign(max(abs(sliding_mps) - held_mps, 0.0), sliding_mps)
    ahead_m, left_m, _ = levelled(tilt, ahead_m, left_m + plant.slide_mps * SUBSTEP_S, 0.0)
    # A vehicle that pitches while it leans also turns about the vertical.
    turn_rad += (pitch_rad - plant.ground_pitch_rad) * tilt.left / math.hypot(tilt.left, tilt.up)
    plant.ground_pitch_rad = pitch_rad
    return ahead_m, left_m, turn_rad / tilt.up
