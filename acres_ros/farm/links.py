"""Links: the cheapest way over open ground from something cut off to the nearest lane."""

import copy
import heapq
import math

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Bools, Bytes, Floats, Ints
from acres_ros.farm.raster import Raster
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import coordinates
from acres_ros.farm.source import Source
from acres_ros.farm.unmapped import split_obstacles
from acres_ros.geometry.lines import length_of, resample

_CELL_M = 1.5
_OPEN, _NEAR_OBSTACLE, _BAND, _CROP, _CLOSED, _UNMAPPED = range(6)


@compiled_allocating
def _search(cells: Bytes, prices: Floats, starts: Ints, is_goal: Bools, came_from: Ints, offered: Floats) -> Ints:
    width = cells.shape[1]
    heap = [(0.0, start) for start in starts]
    heapq.heapify(heap)
    for start in starts:
        came_from[start] = -1
    while heap:
        cost, cell = heapq.heappop(heap)
        if cost > offered[cell]:
            continue
        if is_goal[cell]:
            way = [cell]
            while came_from[way[-1]] >= 0:
                way.append(came_from[way[-1]])
            return np.array(way)
        row, column = divmod(cell, width)
        for north in range(-1, 2):
            for east in range(-1, 2):
                price, neighbour = prices[cells[row + north, column + east]], cell + north * width + east
                there = cost + price * math.sqrt(east * east + north * north)
                if price < math.inf and (not came_from[neighbour] or there < offered[neighbour]):
                    offered[neighbour], came_from[neighbour] = there, cell
                    heapq.heappush(heap, (there, neighbour))
                elif there == offered[neighbour] and neighbour != cell:  # Of equal ways it takes the lowest cell's.
                    came_from[neighbour] = min(came_from[neighbour], cell)
    return np.empty(0, np.int64)


def cheapest_way(cells: Bytes, prices: Floats, starts: Ints, is_goal: Bools) -> Ints:
    """Dijkstra's search over flat cell numbers. The way runs from its goal back to a start, or is empty.

    `prices` has one for each kind of cell. A cell with an infinite price is closed, as the outermost ones must be.
    """
    # NumPy's zeros, unlike Numba's, take no memory where the search does not come.
    return _search(cells, prices, starts, is_goal, np.zeros(cells.size, np.int64), np.zeros(cells.size))


class LinkFinder:
    def __init__(self, source: Source, frame: Polygon, drivable_frame: Polygon, settings: FarmSettings) -> None:
        lanes = settings.lanes
        band = lanes.link_band_cost
        self._prices = np.array([1.0, band, band, lanes.link_crop_cost, math.inf, math.inf])
        obstacles, closed = split_obstacles(source)
        self._raster = raster = Raster(frame, _CELL_M, _OPEN)
        for shape in obstacles:
            raster.paint(shape.buffer(2 * lanes.clearance_m), _NEAR_OBSTACLE)
        for shape in closed:
            raster.paint(shape.buffer(lanes.clearance_m), _UNMAPPED)
        crop_m = settings.edge_band_m
        for depth_m, kind in ((0.0, _BAND), (crop_m, _CROP), (crop_m + lanes.link_crop_depth_m, _CLOSED)):
            for shape in source.crops:
                raster.paint(shape.buffer(-depth_m), kind)
        for shape in obstacles:
            raster.paint(shape.buffer(lanes.clearance_m), _CLOSED)
        raster.paint(frame.buffer(_CELL_M) - drivable_frame, _CLOSED)  # Last: it keeps the search on the raster.

    def over_unmapped(self, price: float) -> "LinkFinder":
        """One whose links may also cross closed unmapped ground. A metre of usable ground costs 1."""
        finder = copy.copy(self)
        finder._prices = np.append(self._prices[:_UNMAPPED], price)
        return finder

    def _cells_under(self, points: Floats) -> Ints:
        column, row = ((points - self._raster.corner) // _CELL_M).astype(np.int64).T
        return row * self._raster.cells.shape[1] + column

    def _cells_along(self, shapes: list[Geometry]) -> Ints:
        return np.unique(self._cells_under(coordinates(shapely.segmentize(shapes, _CELL_M / 2))))

    def _price(self, line: Floats) -> float:
        kinds = self._raster.cells.flat[self._cells_under(resample(line, _CELL_M / 4))]
        return float(self._prices[kinds].mean()) * length_of(line)

    def _straightened(self, way: Floats) -> Floats:
        """Leaves out every corner of the grid's way whose chord costs no more."""
        corners, at = [way[0]], 0
        while at < len(way) - 1:
            reach = at + 1
            while reach + 1 < len(way) and self._price(way[[at, reach + 1]]) <= self._price(way[at : reach + 2]) + 1e-6:
                reach += 1
            corners.append(way[reach])
            at = reach
        return np.array(corners)

    def link(self, starts: list[Geometry], goals: list[Geometry]) -> Floats | None:
        """A line from a point on one of the starts to a point on one of the goals."""
        is_goal = np.zeros(self._raster.cells.size, bool)
        is_goal[self._cells_along(goals)] = True
        cells = cheapest_way(self._raster.cells, self._prices, self._cells_along(starts), is_goal)[::-1]
        if len(cells) == 0:
            return None
        row, column = np.divmod(cells, self._raster.cells.shape[1])
        way = self._straightened(self._raster.corner + (np.column_stack([column, row]) + 0.5) * _CELL_M)
        first, last = (
            coordinates(shapely.shortest_line(shapely.GeometryCollection(shapes), shapely.Point(end)))[0]
            for shapes, end in ((starts, way[0]), (goals, way[-1]))
        )
        return coordinates(LineString([first, *way[1:-1], last]).simplify(_CELL_M / 3))
