"""The height of the ground, and how a vehicle stands on it."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart, generic
from acres_ros.core.records import Floats
from acres_ros.geometry.tilt import LEVEL, Tilt, angles_of, tilt_on
from acres_ros.vehicle.body import Vehicle, wheel_position

MM_PER_M = 1000.0  # Heights are kept to the millimetre.
_RIM = 1  # Nodes beyond the map on each side


class Terrain(NamedTuple):
    """A quadratic B-spline over square cells, so its slope has no steps. With no nodes the farm is flat."""

    west_m: float  # Of the first node
    south_m: float
    cell_m: float
    base_m: float  # The elevation at which the map's z is 0
    heights_m: Floats  # In rows from south to north


FLAT = Terrain(0.0, 0.0, 1.0, 0.0, np.zeros((0, 0)))


def nodes_over(frame: Geometry, cell_m: float) -> tuple[Floats, Floats]:
    """The x and the y of each node of a terrain that covers this map."""
    west, south, east, north = frame.bounds
    x_m, y_m = (
        low + cell_m * np.arange(-_RIM, math.ceil((high - low) / cell_m) + _RIM + 1)
        for low, high in ((west, east), (south, north))
    )
    return tuple(np.meshgrid(x_m, y_m))


def terrain_over(frame: Geometry, cell_m: float, elevations_m: Floats) -> Terrain:
    """From the elevation at each of `nodes_over`. The map's z is 0 at the whole metre nearest to their median."""
    base_m, (west, south, _, _) = float(round(np.median(elevations_m))), frame.bounds
    heights_m = np.rint((elevations_m - base_m) * MM_PER_M) / MM_PER_M + 0.0
    return Terrain(west - _RIM * cell_m, south - _RIM * cell_m, float(cell_m), base_m, heights_m)


@generic
def is_hilly(terrain: Terrain) -> bool:
    return terrain.heights_m.shape[0] > 0


@compiled
def _node_near(offset_m: float, cell_m: float, count: int) -> tuple[int, float]:
    """With the way from it, in cells. Beyond the map the ground stays as high as at its edge."""
    at = offset_m / cell_m
    at = min(at, count - 1.5) if at > 0.5 else 0.5
    node = min(int(at + 0.5), count - 2)
    return node, at - node


@compiled
def _blend(before: float, here: float, after: float, way: float) -> float:
    return here + (before - here) * 0.5 * (0.5 - way) ** 2 + (after - here) * 0.5 * (0.5 + way) ** 2


@compiled_apart
def height_at(terrain: Terrain, x_m: float, y_m: float) -> float:
    """The map's z."""
    if not is_hilly(terrain):
        return 0.0
    nodes = terrain.heights_m
    row, north = _node_near(y_m - terrain.south_m, terrain.cell_m, nodes.shape[0])
    column, east = _node_near(x_m - terrain.west_m, terrain.cell_m, nodes.shape[1])
    return _blend(
        _blend(nodes[row - 1, column - 1], nodes[row - 1, column], nodes[row - 1, column + 1], east),
        _blend(nodes[row, column - 1], nodes[row, column], nodes[row, column + 1], east),
        _blend(nodes[row + 1, column - 1], nodes[row + 1, column], nodes[row + 1, column + 1], east),
        north,
    )


@compiled_apart
def _tilt_on_wheels(terrain: Terrain, vehicle: Vehicle, x_m: float, y_m: float, cos_yaw: float, sin_yaw: float) -> Tilt:
    steered_m = left_m = 0.0  # Twice the height of the steered axle over the other, and of the left side over the right
    for wheel in range(4):
        at_x_m, at_y_m = wheel_position(vehicle, wheel, x_m, y_m, cos_yaw, sin_yaw)
        z_m = height_at(terrain, at_x_m, at_y_m)
        steered_m += z_m if wheel >= 2 else -z_m
        left_m += -z_m if wheel % 2 else z_m
    ahead_m = -steered_m if vehicle.rear_steered else steered_m
    return tilt_on(ahead_m / (2.0 * vehicle.wheelbase_m), left_m / (2.0 * vehicle.track_m))


@compiled
def tilt_at(terrain: Terrain, vehicle: Vehicle, x_m: float, y_m: float, cos_yaw: float, sin_yaw: float) -> Tilt:
    """Of the plane that fits the ground under the four wheels."""
    return _tilt_on_wheels(terrain, vehicle, x_m, y_m, cos_yaw, sin_yaw) if is_hilly(terrain) else LEVEL


@compiled_apart
def steepness(vehicle: Vehicle, tilt: Tilt) -> float:
    """By how many radians it passes the vehicle's largest grade or side slope; negative within both."""
    roll_rad, pitch_rad = angles_of(tilt)
    return max(abs(roll_rad) - vehicle.max_side_slope_rad, abs(pitch_rad) - vehicle.max_grade_rad)


@compiled_allocating
def heights_at(terrain: Terrain, points: Floats) -> Floats:
    heights_m = np.empty(len(points))
    for index in range(len(points)):
        heights_m[index] = height_at(terrain, points[index, 0], points[index, 1])
    return heights_m


@compiled_allocating
def tilts_at(terrain: Terrain, vehicle: Vehicle, poses: Floats) -> Floats:
    """For rows of x, y and yaw, rows of the fields of `Tilt`."""
    tilts = np.empty((len(poses), 3))
    for index in range(len(poses)):
        cos_yaw, sin_yaw = math.cos(poses[index, 2]), math.sin(poses[index, 2])
        tilts[index, 0], tilts[index, 1], tilts[index, 2] = tilt_at(
            terrain, vehicle, poses[index, 0], poses[index, 1], cos_yaw, sin_yaw
        )
    return tilts


@compiled_allocating
def steepnesses(terrain: Terrain, vehicle: Vehicle, poses: Floats) -> Floats:
    tilts, excesses_rad = tilts_at(terrain, vehicle, poses), np.empty(len(poses))
    for index in range(len(poses)):
        excesses_rad[index] = steepness(vehicle, Tilt(tilts[index, 0], tilts[index, 1], tilts[index, 2]))
    return excesses_rad


def attitudes_at(terrain: Terrain, vehicle: Vehicle, poses: Floats) -> tuple[Floats, Floats]:
    """The roll and the pitch at each of these poses. The vehicle is packed."""
    ahead, left, up = tilts_at(terrain, vehicle, np.ascontiguousarray(poses)).T
    return np.arctan2(left, up), -np.arcsin(ahead)


def gradients_at(terrain: Terrain, points: Floats) -> Floats:
    """The rise for each metre east and north, over a metre either way."""
    rises = [heights_at(terrain, points + way) - heights_at(terrain, points - way) for way in np.eye(2)]
    return np.column_stack(rises) / 2


def slopes_at(terrain: Terrain, points: Floats) -> Floats:
    """In radians, in the steepest direction."""
    return np.arctan(np.hypot(*gradients_at(terrain, points).T))


def samples_in(shape: Geometry, spacing_m: float) -> Floats:
    """The points of a square grid that lie in it, after one that is sure to."""
    west, south, east, north = shape.bounds
    x_m, y_m = np.meshgrid(np.arange(west, east, spacing_m), np.arange(south, north, spacing_m))
    inside = shapely.contains_xy(shape, x_m, y_m)
    return np.vstack([shape.point_on_surface().coords, np.column_stack([x_m[inside], y_m[inside]])])
