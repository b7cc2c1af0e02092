"""The ground as compiled code sees it: the class, soil zone and height of every place, and obstacles' outlines."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.intrinsics import eight_bytes
from acres_ros.core.records import Bytes, Floats, Ints, Record, Rows, rows
from acres_ros.farm.shapes import rings_of
from acres_ros.farm.source import Obstacle
from acres_ros.farm.terrain import FLAT, Terrain
from acres_ros.geometry.boxes import Box, covers, distance_to_segment, half_extents, is_beyond

CELL_M = 0.5
_PER_SOIL_CELL = 4
SOIL_CELL_M = _PER_SOIL_CELL * CELL_M
BUCKET_M = 8.0
MAX_EDGE_M = 4.0
_EACH_BYTE = 0x0101010101010101


class GroundClass(IntEnum):
    """Stored farms hold these numbers, and `_bits_in` relies on their bits."""

    LANE = 0
    VERGE = 1
    EDGE_BAND = 2
    CROP = 3
    OBSTACLE = 4
    HARVEST = 5  # A field of a harvest job, whose crop is kept apart and more finely


CLASSES = len(GroundClass)
Cells = tuple[int, int, int, int]  # The first and end row, and the first and end column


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
    bare = Ground(
        west_m, south_m, np.ascontiguousarray(classes), soil_zones, rows(Edge, 0), np.empty(0, np.int64), terrain
    )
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
    """The cell at an offset from the map's corner. Beyond the map it is the nearest one.

    Most processors can convert several numbers at once only into 32 bits.
    """
    cells = offset_m / cell_m
    return int(np.int32(min(cells if cells > 0.0 else 0.0, count - 1.0)))


@compiled
def _cell_at(ground: Ground, x_m: float, y_m: float) -> tuple[int, int]:
    height, width = ground.classes.shape
    return _cell(y_m - ground.south_m, CELL_M, height), _cell(x_m - ground.west_m, CELL_M, width)


@compiled
def class_at(ground: Ground, x_m: float, y_m: float) -> int:
    row, column = _cell_at(ground, x_m, y_m)
    return ground.classes.flat[_flat(row, column, ground.classes.shape[1])]


@compiled_allocating
def classes_at(ground: Ground, points: Floats) -> Bytes:
    classes = np.empty(len(points), np.uint8)
    for index in range(len(points)):
        classes[index] = class_at(ground, points[index, 0], points[index, 1])
    return classes


@compiled
def _flat(row: int, column: int, width: int) -> Any:
    """Unsigned numbers of this size multiply quickly, and need no test for a negative index."""
    return np.uint32(row) * np.uint32(width) + np.uint32(column)


@compiled
def _soil_cell(cell: int, count: int) -> Any:
    return min(np.int32(cell // _PER_SOIL_CELL), np.int32(count - 1))


@compiled
def flat_cells(ground: Ground, x_m: float, y_m: float) -> tuple[int, int]:
    """The numbers of a place's cells, counted through the whole raster: that of its class, and that of its soil."""
    (row, column), (height, width) = _cell_at(ground, x_m, y_m), ground.soil_zones.shape
    zone = _flat(_soil_cell(row, height), _soil_cell(column, width), width)
    return _flat(row, column, ground.classes.shape[1]), zone


@compiled
def surface_in(ground: Ground, cell: int, zone: int) -> int:
    return int(ground.soil_zones.flat[zone] * CLASSES + ground.classes.flat[cell])


@compiled
def surface_index(ground: Ground, x_m: float, y_m: float) -> int:
    """Into a table with a row for each class in each soil zone."""
    return surface_in(ground, *flat_cells(ground, x_m, y_m))


@compiled
def inside_map_m(ground: Ground, x_m: float, y_m: float) -> float:
    """The distance to the map's edge, negative beyond it."""
    height, width = ground.classes.shape
    east_m, north_m = x_m - ground.west_m, y_m - ground.south_m
    return min(east_m, north_m, width * CELL_M - east_m, height * CELL_M - north_m)


@compiled
def cells_around(ground: Ground, x_m: float, y_m: float, half_x_m: float, half_y_m: float) -> Cells:
    """The class cells under a rectangle."""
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
def _bits_in(ground: Ground, cells: Cells) -> tuple[int, bool]:
    """The bits of all their classes together, and whether one may be crop. It looks at eight cells at a time."""
    (first_row, end_row, first_column, end_column), bits, crop = cells, 0, 0
    if end_column < 8:
        return 7, True
    while first_column < end_column:
        for row in range(first_row, end_row):
            eight = eight_bytes(ground.classes, row, min(first_column, end_column - 8))
            bits, crop = bits | eight, crop | (eight & eight >> 1)
        first_column += 8
    bits |= bits >> 32
    bits |= bits >> 16
    return (bits | bits >> 8) & 7, crop & _EACH_BYTE != 0


@compiled
def may_hold_plants(ground: Ground, cells: Cells) -> bool:
    """A quick test that is false only if they have no crop and no edge band."""
    return _bits_in(ground, cells)[0] & GroundClass.EDGE_BAND.value != 0


@compiled
def is_all_bare(ground: Ground, box: Box) -> bool:
    """A quick test that is true only if the box lies on lanes and verges alone."""
    half_x_m, half_y_m = half_extents(box)
    cells = cells_around(ground, box.x_m, box.y_m, half_x_m + 0.01, half_y_m + 0.01)
    return _bits_in(ground, cells)[0] <= GroundClass.VERGE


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
    cells = cells_around(ground, box.x_m, box.y_m, half_x_m + reach_m, half_y_m + reach_m)
    if not _bits_in(ground, cells)[1]:
        return False
    first_row, end_row, first_column, end_column = cells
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
            if not is_beyond(box, edge.x0_m, edge.y0_m, edge.x1_m, edge.y1_m, nearest_m):
                nearest_m = min(nearest_m, distance_to_segment(box, edge.x0_m, edge.y0_m, edge.x1_m, edge.y1_m))
    return 0.0 if class_at(ground, box.x_m, box.y_m) == GroundClass.OBSTACLE else nearest_m
