"""Rows beside a line, cut down to the crop that they are to cover."""

import math

import numpy as np
import shapely
from shapely import Geometry, LineString

from acres_ros.core.records import Floats
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.geometry.lines import beside_line, curvatures, extended, part_of, resample
from acres_ros.geometry.paths import SPACING_M

Ranked = list[tuple[int, Floats]]  # Lines, each with its round or its place across the field
KEPT_M = 0.004  # A row is stored to this tolerance.
_LEAST_M = 2.0  # Of a row
_GRID_M = 1e-7


def inset(shape: Geometry, depth_m: float) -> Geometry:
    return shape.buffer(-depth_m, join_style="mitre", mitre_limit=2.0)


def without_narrows(shape: Geometry, width_m: float) -> Geometry:
    """On a grid, since the two outlines all but coincide, and an overlay in floating point can then lose both."""
    wide = inset(inset(shape, width_m / 2), -width_m / 2)
    return shapely.union_all(polygons_of(shapely.intersection(wide, shape, grid_size=_GRID_M)))


def swath(line: Floats, width_m: float) -> Geometry:
    return LineString(line).simplify(KEPT_M).buffer(width_m / 2, cap_style="flat", quad_segs=2)


def parallels(line: Floats, left_m: float, radius_m: float, overrun_m: float) -> list[Floats]:
    """The line moved sideways. Where it would bend tighter than the radius it is split, and each part runs on."""
    if len(line) == 2:
        return [beside_line(line, left_m)]
    bends = curvatures(line)
    is_gentle = np.abs(bends) * radius_m <= 1 - bends * left_m
    moved, parts = beside_line(line, left_m), list[Floats]()
    if is_gentle.all():
        return [moved]
    # Inside a tight bend the two arms cross. Each ends there.
    is_gentle &= shapely.distance(shapely.points(moved), LineString(line).simplify(KEPT_M)) > abs(left_m) - 0.05
    for first, end in np.flatnonzero(np.diff(is_gentle, prepend=False, append=False)).reshape(-1, 2):
        if (end - first) * SPACING_M > _LEAST_M:
            parts.append(extended(moved[first:end], overrun_m * (first > 0), overrun_m * (end < len(line))))
    return parts


def covering(line: Floats, crop: Geometry, width_m: float, sliver_m: float, gap_m: float) -> list[Floats]:
    """The parts of the line on which the header meets this crop."""
    path, spans = LineString(line).simplify(KEPT_M), list[list[float]]()
    patches = polygons_of(swath(line, width_m - sliver_m / 2) & crop)
    along_m = [shapely.line_locate_point(path, shapely.points(coordinates(patch))) for patch in patches]
    for first_m, last_m in sorted((each.min(), each.max()) for each in along_m):
        if spans and first_m < spans[-1][1] + gap_m:
            spans[-1][1] = max(spans[-1][1], last_m)
        else:
            spans.append([first_m, last_m])
    return [part_of(coordinates(path), *span) for span in spans if span[1] - span[0] > _LEAST_M]


def rows_along(guide: Floats, crop: Geometry, width_m: float, radius_m: float, sliver_m: float) -> Ranked:
    """Side by side over the crop, so that one of them would lie on the guide."""
    corners = coordinates(crop)
    far_m = float(np.hypot(*(corners - guide[0]).T).max()) + width_m
    guide = extended(guide, far_m, far_m)[[0, -1]] if len(guide) == 2 else extended(guide, far_m, far_m)
    path = LineString(guide).simplify(KEPT_M)
    most = (
        math.ceil(shapely.distance(shapely.points(coordinates(crop.segmentize(4 * width_m))), path).max() / width_m) + 2
    )
    shapely.prepare(crop)
    return [
        (rank, part)
        for rank in range(-most, most + 1)
        for line in parallels(guide, rank * width_m, radius_m, width_m)
        if crop.dwithin(LineString(line), width_m / 2)
        for part in covering(line, crop, width_m, sliver_m, 0.0)
    ]


def uncovered(crop: Geometry, rows: Ranked, width_m: float, sliver_m: float) -> Geometry:
    """What the rows leave of it, slivers apart."""
    return without_narrows(crop - shapely.union_all([swath(line, width_m) for _, line in rows]), sliver_m)


def as_followed(line: LineString) -> Floats:
    """Two points if it is straight, and else evenly spaced."""
    points = coordinates(line.simplify(10 * KEPT_M))
    return points if len(points) == 2 else resample(coordinates(line), SPACING_M)
