"""The rows' segments in blocks with bounding boxes, so that a search passes over those that are far away."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.boxes import squared_distance_to_segment
from acres_ros.geometry.lines import extended
from acres_ros.tasks.harvest.fields.planting import Row

_BLOCK_SEGMENTS = 64


class RowTable(NamedTuple):
    segments: Floats  # x0, y0, x1, y1
    bounds: Floats  # West, south, east and north of each block
    block_starts: Ints  # The first segment of each block, and the end of the last
    row_starts: Ints  # The first block of each row, and the end of the last


def row_table(rows: list[Row], beyond_m: float) -> RowTable:
    lines = [extended(row.line, beyond_m, beyond_m) for row in rows]
    segments = np.vstack([np.empty((0, 4)), *(np.hstack([line[:-1], line[1:]]) for line in lines)])
    ends = np.cumsum([0, *(len(line) - 1 for line in lines)])
    firsts = np.array([first for span in pairwise(ends) for first in range(span[0], span[1], _BLOCK_SEGMENTS)], int)
    lows = np.minimum.reduceat(np.minimum(segments[:, :2], segments[:, 2:]), firsts)
    highs = np.maximum.reduceat(np.maximum(segments[:, :2], segments[:, 2:]), firsts)
    return RowTable(segments, np.hstack([lows, highs]), np.append(firsts, ends[-1]), np.searchsorted(firsts, ends))


@compiled
def squared_distance_to_block(bounds: Floats, block: int, x_m: float, y_m: float) -> float:
    """No segment of the block is nearer."""
    east_m = max(bounds[block, 0] - x_m, x_m - bounds[block, 2], 0.0)
    north_m = max(bounds[block, 1] - y_m, y_m - bounds[block, 3], 0.0)
    return east_m * east_m + north_m * north_m


@compiled
def may_be_within(table: RowTable, row: int, x_m: float, y_m: float, reach_m: float) -> bool:
    """False only if all of the row is further away."""
    for block in range(table.row_starts[row], table.row_starts[row + 1]):
        if squared_distance_to_block(table.bounds, block, x_m, y_m) <= reach_m * reach_m:
            return True
    return False


@compiled_apart
def nearest_segment(table: RowTable, row: int, x_m: float, y_m: float) -> tuple[int, float]:
    """With its distance."""
    best, best_m2, segments = 0, math.inf, table.segments
    for block in range(table.row_starts[row], table.row_starts[row + 1]):
        if squared_distance_to_block(table.bounds, block, x_m, y_m) > best_m2:
            continue
        for index in range(table.block_starts[block], table.block_starts[block + 1]):
            distance_m2 = squared_distance_to_segment(
                x_m, y_m, segments[index, 0], segments[index, 1], segments[index, 2], segments[index, 3]
            )
            if distance_m2 < best_m2:
                best, best_m2 = index, distance_m2
    return best, math.sqrt(best_m2)
