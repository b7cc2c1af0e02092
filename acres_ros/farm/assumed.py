"""Assumed ground: what no source maps, more than 4 m from a field, track or yard."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.shapes import edges_of, polygons_of
from acres_ros.geometry.lines import is_inside
from acres_ros.vehicle.body import Vehicle, wheel_position

BEYOND_M = 4.0  # Part of the definition of `assumed_ground_m`, so no setting changes it
_STRIP_M = 1.0


class Assumed(NamedTuple):
    """Its outline, sorted into strips that run from west to east."""

    south_m: float
    edges: Floats  # Rows of x0, y0, x1, y1. An edge is in each strip that it meets.
    strip_starts: Ints  # The first edge of each strip, and the end of the last


class Stretches(NamedTuple):
    """The part of a way that has a wheel on assumed ground."""

    length_m: float
    lines: list[Floats]


def assumed_ground(frame: Polygon, mapped: list[Geometry], open_ground: list[Geometry]) -> Assumed:
    """`mapped` are the fields, tracks and yards."""
    ground = frame - shapely.union_all(open_ground) if open_ground else frame
    if not ground.is_empty:
        ground -= shapely.union_all(shapely.buffer(mapped, BEYOND_M, quad_segs=8))
    edges = edges_of(ground) if polygons_of(ground) else np.empty((0, 4))
    _, south_m, _, north_m = frame.bounds
    first, last = ((np.sort(edges[:, 1::2], axis=1) - south_m) / _STRIP_M).astype(np.int64).T
    counts = last - first + 1
    strips = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    order = np.argsort(strips, kind="stable")
    starts = np.searchsorted(strips[order], np.arange(math.ceil((north_m - south_m) / _STRIP_M) + 1))
    return Assumed(south_m, np.repeat(edges, counts, axis=0)[order], starts)


@compiled
def has_wheel_on(assumed: Assumed, vehicle: Vehicle, x_m: float, y_m: float, yaw_rad: float) -> bool:
    if len(assumed.edges) == 0:
        return False
    cos_yaw, sin_yaw, starts = math.cos(yaw_rad), math.sin(yaw_rad), assumed.strip_starts
    for wheel in range(4):
        wheel_x_m, wheel_y_m = wheel_position(vehicle, wheel, x_m, y_m, cos_yaw, sin_yaw)
        strip = min(max(int((wheel_y_m - assumed.south_m) / _STRIP_M), 0), len(starts) - 2)
        if is_inside(assumed.edges[starts[strip] : starts[strip + 1]], wheel_x_m, wheel_y_m):
            return True
    return False


@compiled_allocating
def _are_on(assumed: Assumed, vehicle: Vehicle, poses: Floats) -> Bools:
    are_on = np.zeros(len(poses), np.bool_)
    for index in range(len(poses)):
        are_on[index] = has_wheel_on(assumed, vehicle, poses[index, 0], poses[index, 1], poses[index, 2])
    return are_on


def stretches_on(
    assumed: Assumed, vehicle: Vehicle, poses: Floats, along_m: Floats | None = None, before_m: float = 0.0
) -> Stretches:
    """Of a route or a track, given as rows of x, y and yaw. A step counts if it ends with a wheel on assumed ground.

    `along_m` is the odometer at each pose, if there is one. The sum is then that of a judge, to the bit. It goes on
    from `before_m`.
    """
    poses = np.ascontiguousarray(poses, float)
    steps_m = np.hypot(*np.diff(poses[:, :2], axis=0).T) if along_m is None else np.diff(along_m)
    counted = _are_on(assumed, vehicle.packed(), poses[1:])
    runs = np.flatnonzero(np.diff(counted, prepend=False, append=False)).reshape(-1, 2)
    length_m = float(np.cumsum(np.append(before_m, steps_m[counted]))[-1])
    return Stretches(length_m, [poses[first : end + 1, :2] for first, end in runs])
