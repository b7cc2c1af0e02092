"""The rectangle that a vehicle covers, seen from above."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats
from acres_ros.geometry.poses import to_body

_SPARE_M = 1e-6  # Far more than any rounding


class Box(NamedTuple):
    x_m: float  # The centre
    y_m: float
    cos_yaw: float
    sin_yaw: float
    half_length_m: float
    half_width_m: float


@compiled
def half_extents(box: Box) -> tuple[float, float]:
    """How far the box reaches from its centre along the map's axes."""
    cos_yaw, sin_yaw = abs(box.cos_yaw), abs(box.sin_yaw)
    return (
        box.half_length_m * cos_yaw + box.half_width_m * sin_yaw,
        box.half_length_m * sin_yaw + box.half_width_m * cos_yaw,
    )


@compiled
def covers(box: Box, x_m: float, y_m: float, margin_m: float) -> bool:
    """Whether the box, grown by the margin, holds the point."""
    ahead_m, left_m = to_body(x_m - box.x_m, y_m - box.y_m, box.cos_yaw, box.sin_yaw)
    return abs(left_m) <= box.half_width_m + margin_m and abs(ahead_m) <= box.half_length_m + margin_m


@compiled
def squared_distance_to_segment(x: float, y: float, ax: float, ay: float, bx: float, by: float) -> float:
    dx, dy = bx - ax, by - ay
    share = min(max(((x - ax) * dx + (y - ay) * dy) / max(dx * dx + dy * dy, 1e-18), 0.0), 1.0)
    return (ax + share * dx - x) ** 2 + (ay + share * dy - y) ** 2


@compiled
def distance_to_segment(box: Box, x0_m: float, y0_m: float, x1_m: float, y1_m: float) -> float:
    """The exact distance from the filled box to a segment: 0 where they touch."""
    ax, ay = to_body(x0_m - box.x_m, y0_m - box.y_m, box.cos_yaw, box.sin_yaw)
    bx, by = to_body(x1_m - box.x_m, y1_m - box.y_m, box.cos_yaw, box.sin_yaw)
    length, width = box.half_length_m, box.half_width_m
    separated = (
        min(ax, bx) > length
        or max(ax, bx) < -length
        or min(ay, by) > width
        or max(ay, by) < -width
        or abs(ax * by - ay * bx) > length * abs(by - ay) + width * abs(bx - ax)
    )
    if not separated:
        return 0.0
    nearest_m2 = math.inf
    for x, y in ((ax, ay), (bx, by)):
        nearest_m2 = min(nearest_m2, max(abs(x) - length, 0.0) ** 2 + max(abs(y) - width, 0.0) ** 2)
    for x, y in ((length, width), (length, -width), (-length, width), (-length, -width)):
        nearest_m2 = min(nearest_m2, squared_distance_to_segment(x, y, ax, ay, bx, by))
    return math.sqrt(nearest_m2)


@compiled
def is_beyond(box: Box, x0_m: float, y0_m: float, x1_m: float, y1_m: float, distance_m: float) -> bool:
    """A quick test that is true only of a segment that lies further than this from the box."""
    ax, ay = to_body(x0_m - box.x_m, y0_m - box.y_m, box.cos_yaw, box.sin_yaw)
    bx, by = to_body(x1_m - box.x_m, y1_m - box.y_m, box.cos_yaw, box.sin_yaw)
    ahead_m = max(max(min(ax, bx), -max(ax, bx)) - box.half_length_m, 0.0)
    aside_m = max(max(min(ay, by), -max(ay, by)) - box.half_width_m, 0.0)
    return ahead_m**2 + aside_m**2 > (distance_m + _SPARE_M) ** 2


@compiled
def corner_of(box: Box, corner: int) -> tuple[float, float]:
    """Corners 0 to 3 go anticlockwise from the front left, and 4 is 0 again."""
    ahead_m = box.half_length_m * (1.0 if (corner + 1) % 4 < 2 else -1.0)
    left_m = box.half_width_m * (1.0 if corner % 4 < 2 else -1.0)
    return (
        box.x_m + ahead_m * box.cos_yaw - left_m * box.sin_yaw,
        box.y_m + ahead_m * box.sin_yaw + left_m * box.cos_yaw,
    )


def corners_of(box: Box) -> Floats:
    return np.array([corner_of(box, corner) for corner in range(4)])


@compiled
def distance_to_point(box: Box, x_m: float, y_m: float) -> float:
    ahead_m, left_m = to_body(x_m - box.x_m, y_m - box.y_m, box.cos_yaw, box.sin_yaw)
    return math.sqrt(max(abs(ahead_m) - box.half_length_m, 0.0) ** 2 + max(abs(left_m) - box.half_width_m, 0.0) ** 2)


@compiled
def distance_between(box: Box, other: Box) -> float:
    nearest_m = distance_to_point(other, box.x_m, box.y_m)
    for corner in range(4):
        (x0_m, y0_m), (x1_m, y1_m) = corner_of(other, corner), corner_of(other, corner + 1)
        nearest_m = min(nearest_m, distance_to_segment(box, x0_m, y0_m, x1_m, y1_m))
    return nearest_m
