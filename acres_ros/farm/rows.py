"""The rows of a field, as a planter would lay them. They depend on the field and the header, and on no agent."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon
from shapely.affinity import rotate

from acres_ros.core.records import Floats
from acres_ros.farm.headlands import Side, beside_line, ramps_onto, round_island, sides_of
from acres_ros.farm.settings import RowSettings
from acres_ros.farm.shapes import coordinates, edges_of, outline_points, polygons_of, rings_of, without_holes
from acres_ros.geometry.lines import bearings, length_of, points_at

_KEPT_M = 0.004  # A row is stored to this tolerance.
_SHUT_SHARE = 0.15  # So much of a boundary may have less room than the rings allow for.
_LIKE_ENDS = 1.02
_ACROSS_ROWS = 3


class RowKind(IntEnum):
    STRAIGHT = 0
    HEADLAND = 1
    RAMP = 2  # Driven one way only, and only where no other row can be entered


class Row(NamedTuple):
    """The line of the header's centre over one pass."""

    field: int
    kind: RowKind
    ring: int  # From the boundary inwards; 0 for a straight row
    line: Floats


def _inset(shape: Geometry, depth_m: float) -> Geometry:
    return shape.buffer(-depth_m, join_style="mitre", mitre_limit=2.0)


def _swath(line: Floats, width_m: float) -> Geometry:
    return LineString(line).simplify(_KEPT_M).buffer(width_m / 2, cap_style="flat", quad_segs=2)


def planters_angle(shape: Geometry) -> float:
    """Along an edge, with the fewest row ends. Of edges that give about as few, the longest."""
    edges = np.vstack([np.diff(ring, axis=0) for ring in rings_of(shape)])
    lengths_m = np.hypot(*edges.T).round(3)
    angles_rad = (bearings(edges).round(6) % math.pi).round(5) % round(math.pi, 5)
    ends = np.abs(np.sin(angles_rad[:, None] - angles_rad)) @ lengths_m
    best = np.flatnonzero(ends <= ends.min() * _LIKE_ENDS)
    return float(angles_rad[min(best, key=lambda edge: (-lengths_m[edge], angles_rad[edge]))])


def _ring_count(shape: Geometry, shut: Geometry, width_m: float, settings: RowSettings) -> int:
    if shut.is_empty:
        return 1
    room_m = np.quantile(shapely.distance(shapely.points(outline_points(shape, 2 * width_m)), shut), _SHUT_SHARE)
    return int(np.clip(math.ceil((settings.turn_depth_m - room_m) / width_m), 1, settings.max_rings))


def _is_spare(
    side: Side, depth_m: float, angle_rad: float, shut: Geometry, width_m: float, settings: RowSettings
) -> bool:
    """Whether straight rows can stand in for it. The last of them then overhangs the boundary, and not stubble."""
    across = np.abs(np.sin(bearings(np.diff(side.core, axis=0)) - angle_rad)).mean()
    outside = beside_line(side.core, -depth_m - width_m / 2)
    return across < settings.parallel_rad and not _swath(outside, width_m).intersects(shut)


def _straight_rows(area: Geometry, angle_rad: float, width_m: float, sliver_m: float) -> list[Floats]:
    """They start flush with the side of the area that gives the least length."""
    turned = rotate(area, -angle_rad, origin=(0, 0), use_radians=True)
    west, south, east, north = turned.bounds
    count = max(math.ceil((north - south - sliver_m / 2) / width_m), 1)
    edges = edges_of(turned)
    flush = edges[np.argmax(np.abs(edges[:, 2] - edges[:, 0]) - 10 * np.abs(edges[:, 3] - edges[:, 1]))]
    layouts = []
    for start_m in (south, north - count * width_m, south - (south - flush[[1, 3]].mean()) % width_m):
        lows_m = start_m + width_m * np.arange(math.ceil((north - start_m - sliver_m / 2) / width_m))
        strips = shapely.box(west - 1, lows_m + sliver_m / 4, east + 1, lows_m + width_m - sliver_m / 4)
        lines = []
        for low_m, strip in zip(lows_m, shapely.intersection(turned, strips), strict=True):
            spans: list[list[float]] = []
            for first, last in sorted(part.bounds[::2] for part in polygons_of(strip)):
                if spans and first < spans[-1][1]:
                    spans[-1][1] = max(spans[-1][1], last)
                else:
                    spans.append([first, last])
            lines += [np.column_stack([span, [low_m + width_m / 2] * 2]) for span in spans]
        layouts.append(lines)
    best = min(layouts, key=lambda lines: round(sum(line[1, 0] - line[0, 0] + 2 * width_m for line in lines)))
    cos_yaw, sin_yaw = math.cos(angle_rad), math.sin(angle_rad)
    return [line @ np.array([[cos_yaw, sin_yaw], [-sin_yaw, cos_yaw]]) for line in best]


def _headlands(
    area: Geometry, angle_rad: float, shut: Geometry, width_m: float, settings: RowSettings
) -> Iterator[tuple[RowKind, int, Floats]]:
    islands = [
        hole
        for hole in polygons_of(without_holes(area) - area)
        if 2 * shapely.minimum_bounding_radius(hole) < settings.island_m
    ]
    for island in islands:
        yield from ((RowKind.HEADLAND, 0, line) for line in round_island(island, width_m))
    rings, area = _ring_count(without_holes(area), shut, width_m, settings), shapely.union_all([area, *islands])
    for ring in range(rings):
        depth_m = (ring + 0.5) * width_m
        # Holes get one ring. A part too narrow for a ring on both sides is left to the straight rows.
        inner = _inset(_inset(without_holes(area) if ring else area, depth_m + width_m / 2), -width_m / 2)
        for outline in shapely.get_rings(polygons_of(shapely.orient_polygons(shapely.normalize(inner))) or [Polygon()]):
            for side in sides_of(outline, depth_m, width_m, settings):
                ramps = ramps_onto(side.line, ring, width_m, settings) if rings > 1 else []
                yield from ((RowKind.RAMP, ring, line) for line in ramps)
                if not _is_spare(side, depth_m, angle_rad, shut, width_m, settings):
                    yield RowKind.HEADLAND, ring, side.line


def _ways_in(line: Floats, width_m: float, settings: RowSettings) -> list[Floats]:
    """To a row between two obstacles: ramps from its neighbours, or if it is too short for them, rows across it."""
    if ramps := [ramp for sense in (1, -1) for ramp in ramps_onto(line[::sense], 0, width_m, settings)]:
        return ramps
    middles = points_at(line, np.arange(width_m / 2, length_of(line) + width_m / 2, width_m))
    across = beside_line(line, _ACROSS_ROWS * width_m)[0] - line[0]
    return [np.array([middle - sense * across, middle + sense * across]) for middle in middles for sense in (1, -1)]


def lay_rows(
    number: int, shape: Geometry, obstacles: Geometry, shut: Geometry, header_m: float, settings: RowSettings
) -> list[Row]:
    """`shut` is the ground nearby that the machine may not use, the obstacles among it."""
    width_m, sliver_m = header_m - settings.overlap_m, settings.sliver_m
    clear = shapely.normalize(shape) - _inset(obstacles.simplify(settings.tolerance_m / 2), -settings.obstacle_m)
    area = shapely.normalize(shapely.normalize(clear).simplify(settings.tolerance_m / 2))
    if not polygons_of(area):
        return []
    angle_rad = (
        planters_angle(area.simplify(5 * settings.tolerance_m)) if settings.angle_rad is None else settings.angle_rad
    )
    found = [Row(number, *each) for each in _headlands(area, angle_rad, shut, width_m, settings)]
    swaths = shapely.union_all([_swath(row.line, header_m) for row in found if row.kind == RowKind.HEADLAND])
    rest = _inset(_inset(area - swaths, sliver_m / 2), -sliver_m / 2)
    for line in _straight_rows(rest, angle_rad, width_m, sliver_m) if polygons_of(rest) else ():
        found.append(Row(number, RowKind.STRAIGHT, 0, line))
        if shapely.dwithin(shapely.points(line), obstacles, 2 * width_m).all():
            found += [Row(number, RowKind.RAMP, 0, way) for way in _ways_in(line, width_m, settings)]
    return [row._replace(line=coordinates(LineString(row.line).simplify(_KEPT_M)).round(4)) for row in found]
