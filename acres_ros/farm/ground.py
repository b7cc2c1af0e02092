"""The ground as compiled code sees it: the class, soil zone and height of every place, and obstacles' outlines."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Bytes, Floats, Ints, Record, Rows, rows
from acres_ros.farm.shapes import rings_of
from acres_ros.farm.source import Obstacle
from acres_ros.farm.terrain import FLAT, Terrain
from acres_ros.geometry.boxes import Box, covers, distance_to_segment, half_extents, squared_distance_to_segment

CELL_M = 0.5
SOIL_CELL_M = 2.0
BUCKET_M = 8.0
MAX_EDGE_M = 4.0


class GroundClass(IntEnum):
    LANE = 0
    VERGE = 1
    EDGE_BAND = 2
    CROP = 3
    OBSTACLE = 4
    HARVEST = 5  # A field of a harvest job, whose crop is kept apart and more finely


CLASSES = len(GroundClass)


class Edge(Record):
    """A short piece of an obstacle's outline."""

    x0_m: float
    y0_m: float
    x1_m: float
    y1_m: float
    stands_up: bool


class Ground(NamedTuple):
    west_m: float
    south_m: float
    classes: Bytes
    soil_zones: Bytes  # 0 is the farm's own soil, and n its zone n - 1
    edges: Rows[Edge]  # In the order of the square buckets that hold their middles
    bucket_starts: Ints  # For each row of buckets, the first edge of each and the end of the last
    terrain: Terrain


def make_ground(
    frame: Polygon, classes: Bytes, soil_zones: Bytes, obstacles: list[Obstacle], terrain: Terrain = FLAT
) -> Ground:
    west_m, south_m, _, _ = frame.bounds
    bare = Ground(west_m, south_m, classes, soil_zones, rows(Edge, 0), np.empty(0, np.int64), terrain)
    return with_outlines(bare, obstacles)


def with_outlines(ground: Ground, obstacles: list[Obstacle]) -> Ground:
    """The same ground with the outlines of more obstacles. Its classes stay."""
    west_m, south_m, classes, _, edges, *_ = ground
    pieces = [
        np.column_stack([ring[:-1], ring[1:], np.full(len(ring) - 1, kind.stands_up)])
        for kind, shape, _ in obstacles
        for ring in rings_of(shapely.segmentize(shape, MAX_EDGE_M))
    ]
    table = np.vstack([np.column_stack([edges[name] for name in Edge.__annotations__]), *pieces])
    height, width = (int(cells * CELL_M / BUCKET_M) + 1 for cells in classes.shape)
    column, row = (((table[:, :2] + table[:, 2:4]) / 2 - (west_m, south_m)) // BUCKET_M).astype(np.int64).T
    buckets = np.clip(row, 0, height - 1) * width + np.clip(column, 0, width - 1)
    order = np.argsort(buckets, kind="stable")
    x0_m, y0_m, x1_m, y1_m, stands_up = table[order].T
    edges = rows(Edge, len(table), x0_m=x0_m, y0_m=y0_m, x1_m=x1_m, y1_m=y1_m, stands_up=stands_up)
    starts = np.searchsorted(buckets[order], np.arange(height)[:, None] * width + np.arange(width + 1))
    return ground._replace(edges=edges, bucket_starts=starts)


@compiled
def _cell(offset_m: float, cell_m: float, count: int) -> int:
    """The cell at an offset from the map's corner. Beyond the map it is the nearest one."""
    return min(max(int(offset_m / cell_m), 0), count - 1)


@compiled
def class_at(ground: Ground, x_m: float, y_m: float) -> int:
    height, width = ground.classes.shape
    return ground.classes[_cell(y_m - ground.south_m, CELL_M, height), _cell(x_m - ground.west_m, CELL_M, width)]


@compiled_allocating
def classes_at(ground: Ground, points: Floats) -> Bytes:
    classes = np.empty(len(points), np.uint8)
    for index in range(len(points)):
        classes[index] = class_at(ground, points[index, 0], points[index, 1])
    return classes


@compiled
def soil_zone_at(ground: Ground, x_m: float, y_m: float) -> int:
    height, width = ground.soil_zones.shape
    row, column = _cell(y_m - ground.south_m, SOIL_CELL_M, height), _cell(x_m - ground.west_m, SOIL_CELL_M, width)
    return ground.soil_zones[row, column]


@compiled
def surface_index(ground: Ground, x_m: float, y_m: float) -> int:
    """Into a table with a row for each class in each soil zone."""
    return soil_zone_at(ground, x_m, y_m) * CLASSES + class_at(ground, x_m, y_m)


@compiled
def inside_map_m(ground: Ground, x_m: float, y_m: float) -> float:
    """The distance to the map's edge, negative beyond it."""
    height, width = ground.classes.shape
    east_m, north_m = x_m - ground.west_m, y_m - ground.south_m
    return min(east_m, north_m, width * CELL_M - east_m, height * CELL_M - north_m)


@compiled
def cells_around(ground: Ground, x_m: float, y_m: float, half_x_m: float, half_y_m: float) -> tuple[int, int, int, int]:
    """The first and end row, and the first and end column, of the class cells under a rectangle."""
    height, width = ground.classes.shape
    east_m, north_m = x_m - ground.west_m, y_m - ground.south_m
    return (
        _cell(north_m - half_y_m, CELL_M, height),
        _cell(north_m + half_y_m, CELL_M, height) + 1,
        _cell(east_m - half_x_m, CELL_M, width),
        _cell(east_m + half_x_m, CELL_M, width) + 1,
    )


@compiled
def cell_centre(ground: Ground, row: int, column: int) -> tuple[float, float]:
    return ground.west_m + (column + 0.5) * CELL_M, ground.south_m + (row + 0.5) * CELL_M


@compiled
def deep_in_crop(ground: Ground, x_m: float, y_m: float, depth_m: float) -> bool:
    """Whether there is nothing but crop within `depth_m` of the point."""
    if class_at(ground, x_m, y_m) != GroundClass.CROP:
        return False
    first_row, end_row, first_column, end_column = cells_around(ground, x_m, y_m, depth_m, depth_m)
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            if ground.classes[row, column] != GroundClass.CROP:
                cell_x_m, cell_y_m = cell_centre(ground, row, column)
                if (cell_x_m - x_m) ** 2 + (cell_y_m - y_m) ** 2 <= depth_m * depth_m:
                    return False
    return True


@compiled
def touches_crop(ground: Ground, box: Box, margin_m: float) -> bool:
    """Whether the box, grown by the margin, covers any crop."""
    half_x_m, half_y_m = half_extents(box)
    reach_m = 2.0 * max(margin_m, 0.0)
    first_row, end_row, first_column, end_column = cells_around(
        ground, box.x_m, box.y_m, half_x_m + reach_m, half_y_m + reach_m
    )
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            if ground.classes[row, column] == GroundClass.CROP:
                x_m, y_m = cell_centre(ground, row, column)
                if covers(box, x_m, y_m, margin_m):
                    return True
    return False


@compiled
def buckets_around(ground: Ground, x_m: float, y_m: float, reach_m: float) -> tuple[int, int, int, int]:
    """The first and end row, and the first and end column, of the buckets with every edge in reach of a point."""
    height, ends = ground.bucket_starts.shape
    east_m, north_m, reach_m = x_m - ground.west_m, y_m - ground.south_m, reach_m + MAX_EDGE_M / 2.0
    return (
        _cell(north_m - reach_m, BUCKET_M, height),
        _cell(north_m + reach_m, BUCKET_M, height) + 1,
        _cell(east_m - reach_m, BUCKET_M, ends - 1),
        _cell(east_m + reach_m, BUCKET_M, ends - 1) + 1,
    )


@compiled
def obstacle_distance_m(ground: Ground, box: Box, reach_m: float) -> float:
    """The exact distance from the box to the nearest obstacle, up to `reach_m`. 0 where they touch."""
    radius_m = math.sqrt(box.half_length_m**2 + box.half_width_m**2)
    nearest_m = reach_m
    first_row, end_row, first_column, end_column = buckets_around(ground, box.x_m, box.y_m, reach_m + radius_m)
    for row in range(first_row, end_row):
        for index in range(ground.bucket_starts[row, first_column], ground.bucket_starts[row, end_column]):
            edge = ground.edges[index]
            centre_m2 = squared_distance_to_segment(box.x_m, box.y_m, edge.x0_m, edge.y0_m, edge.x1_m, edge.y1_m)
            if centre_m2 < (nearest_m + radius_m) ** 2:
                nearest_m = min(nearest_m, distance_to_segment(box, edge.x0_m, edge.y0_m, edge.x1_m, edge.y1_m))
    return 0.0 if class_at(ground, box.x_m, box.y_m) == GroundClass.OBSTACLE else nearest_m
