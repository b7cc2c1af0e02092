"""Painting polygons onto a grid over the map."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from shapely import Geometry, Polygon

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Floats
from acres_ros.farm.shapes import edges_of, polygons_of


@compiled_allocating
def _fill(cells: NDArray[Any], edges: Floats, value: int) -> None:
    """Sets the cells whose centres lie inside, by the even-odd rule. Coordinates are in cells."""
    height, width = cells.shape
    first_rows, end_rows, crossings = np.empty(len(edges)), np.empty(len(edges)), np.empty(len(edges))
    first, end = math.inf, -math.inf
    for edge in range(len(edges)):
        first_rows[edge] = math.ceil(min(edges[edge, 1], edges[edge, 3]) - 0.5)
        end_rows[edge] = math.ceil(max(edges[edge, 1], edges[edge, 3]) - 0.5)
        first, end = min(first, first_rows[edge]), max(end, end_rows[edge])
    for row in range(int(min(max(first, 0), height)), int(max(min(end, height), 0))):
        count = 0
        for edge in range(len(edges)):
            if first_rows[edge] <= row < end_rows[edge]:
                x0, y0, x1, y1 = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
                x, slot = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0), count
                while slot > 0 and crossings[slot - 1] > x:
                    crossings[slot] = crossings[slot - 1]
                    slot -= 1
                crossings[slot] = x
                count += 1
        for pair in range(0, count - 1, 2):
            left, right = math.ceil(crossings[pair] - 0.5), math.ceil(crossings[pair + 1] - 0.5)
            for column in range(max(left, 0), min(right, width)):
                cells[row, column] = value


class Raster:
    """Bytes in rows from south to north."""

    def __init__(self, frame: Polygon, cell_m: float, value: int) -> None:
        west, south, east, north = frame.bounds
        self.corner, self.cell_m = np.array([west, south]), cell_m
        self.cells = np.full((math.ceil((north - south) / cell_m), math.ceil((east - west) / cell_m)), value, np.uint8)

    def paint(self, shape: Geometry, value: int) -> None:
        for polygon in polygons_of(shape):
            _fill(self.cells, (edges_of(polygon) - np.tile(self.corner, 2)) / self.cell_m, int(value))
