"""What hills mean for a route: where a line is too steep, what its climbs cost, and how fast it may be driven."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Bools, Floats
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import Terrain, gradients_at, heights_at, is_hilly, steepnesses
from acres_ros.geometry.lines import even_steps, headings_at, length_of, points_at
from acres_ros.geometry.paths import Path, points_of
from acres_ros.routing.settings import RoutingSettings
from acres_ros.vehicle.body import Chassis, Vehicle

_SAMPLE_M = 1.0
_ROLLING = 0.06  # Of the weight, on grass. A steeper way down saves no more, since the brakes take the rest.


class Span(NamedTuple):
    """A part of a loop, anticlockwise."""

    from_m: float
    length_m: float


def are_steep(terrain: Terrain, vehicle: Vehicle, margin_rad: float, poses: Floats) -> Bools:
    """At each pose, whether a packed vehicle comes within this margin of a slope limit."""
    return steepnesses(terrain, vehicle, np.ascontiguousarray(poses)) > -margin_rad


def _steep_along(terrain: Terrain, vehicle: Vehicle, margin_rad: float, line: Floats, at_m: Floats) -> Bools:
    """At each distance along a line, facing either way."""
    poses = np.column_stack([points_at(line, at_m), headings_at(line, at_m, 2 * _SAMPLE_M)])
    return are_steep(terrain, vehicle, margin_rad, poses) | are_steep(
        terrain, vehicle, margin_rad, poses + np.array([0, 0, math.pi])
    )


def is_too_steep(terrain: Terrain, vehicle: Vehicle, margin_rad: float, line: Floats) -> bool:
    if not is_hilly(terrain):
        return False
    return bool(_steep_along(terrain, vehicle, margin_rad, line, even_steps(length_of(line), _SAMPLE_M)).any())


def gentle_spans(terrain: Terrain, vehicle: Vehicle, margin_rad: float, loop: Floats) -> list[Span]:
    """Of a loop that is too steep somewhere."""
    at_m = even_steps(length_of(loop), _SAMPLE_M)[:-1]
    is_steep = _steep_along(terrain, vehicle, margin_rad, loop, at_m)
    shift, step_m = int(np.argmax(is_steep)), at_m[1]
    runs = np.flatnonzero(np.diff(~np.roll(is_steep, -shift), prepend=False, append=False)).reshape(-1, 2)
    return [Span(at_m[(first + shift) % len(at_m)], (end - first - 1) * step_m) for first, end in runs]


def climb_j_per_m(chassis: Chassis) -> float:
    """The fuel that lifts the vehicle by a metre."""
    return chassis.mass_kg * GRAVITY_MPS2 / (chassis.driveline_efficiency * chassis.engine_efficiency)


def effort_m(terrain: Terrain, line: Floats, climb_weight: float) -> float:
    """The level way that costs as much as this one, if a metre's climb costs so many level ones."""
    length_m = length_of(line)
    if not (is_hilly(terrain) and length_m):
        return length_m
    at_m = even_steps(length_m, 2 * _SAMPLE_M)
    rises_m = np.maximum(np.diff(heights_at(terrain, points_at(line, at_m))), -_ROLLING * np.diff(at_m))
    return max(length_m + climb_weight * float(rises_m.sum()), _ROLLING * length_m)


def slope_speeds_mps(terrain: Terrain, path: Path, settings: RoutingSettings) -> Floats:
    """At each point, the most that a way down and a turn across the slope allow."""
    (east, north), steep = gradients_at(terrain, points_of(path)).T, math.tan(settings.steep_rad)
    cos_yaw, sin_yaw = np.cos(path["yaw_rad"]), np.sin(path["yaw_rad"])
    descent = np.maximum(-path["direction"] * (east * cos_yaw + north * sin_yaw), 0.0)
    across = np.abs((north * cos_yaw - east * sin_yaw) * path["curvature"])
    with np.errstate(divide="ignore"):
        return np.sqrt(
            steep * np.minimum(settings.downhill_mps**2 / np.abs(descent), settings.slope_turn_mps2 / across)
        )
