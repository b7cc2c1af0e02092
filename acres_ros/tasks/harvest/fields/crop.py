"""The crop of a harvest job, in cells of 0.25 m: standing, cut, cut twice or crushed.

Each field has a window of its own, a little askew to its sides. The edge of a swath then crosses many lines of cells,
and counting their centres measures a strip far narrower than a cell.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry
from shapely.affinity import rotate

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Bytes, Floats, Ints, Record, Rows, rows
from acres_ros.farm.raster import Raster
from acres_ros.geometry.boxes import Box, covers, half_extents
from acres_ros.geometry.poses import to_body

CELL_M = 0.25
CELL_M2 = CELL_M**2
_ASKEW_RAD = 0.043
_RUTTED = 8  # A flag beside the stand


class Stand(IntEnum):
    NONE = 0
    STANDING = 1
    CUT = 2
    TWICE = 3
    CRUSHED = 4


class Window(Record):
    cos_yaw: float
    sin_yaw: float
    west_m: float  # In its own frame
    south_m: float
    height: int
    width: int
    first: int  # Of its cells


class Crop(NamedTuple):
    windows: Rows[Window]
    cells: Bytes

    def copy(self) -> "Crop":
        return Crop(self.windows, self.cells.copy())

    def stands(self, field: int) -> Bytes:
        window = self.windows[field]
        cells = self.cells[window.first : window.first + window.height * window.width]
        return cells.reshape(window.height, window.width) % _RUTTED

    def around(self, field: int, points: Floats, reach_m: float) -> Bytes:
        """The cells of a rectangle that holds the points, with this to spare. Changing them changes the crop."""
        window = self.windows[field]
        turned = points @ np.array([[window.cos_yaw, -window.sin_yaw], [window.sin_yaw, window.cos_yaw]])
        corners = np.array([turned.min(axis=0) - reach_m, turned.max(axis=0) + reach_m]) - (
            window.west_m,
            window.south_m,
        )
        (west, south), (east, north) = np.maximum(corners / CELL_M, 0).astype(int)
        cells = self.cells[window.first : window.first + window.height * window.width]
        return cells.reshape(window.height, window.width)[south:north, west:east]

    def points_at(self, field: int, rows: Ints, columns: Ints) -> Floats:
        """The middles of these cells."""
        window = self.windows[field]
        turned = (np.column_stack([columns, rows]) + 0.5) * CELL_M + (window.west_m, window.south_m)
        return turned @ np.array([[window.cos_yaw, window.sin_yaw], [-window.sin_yaw, window.cos_yaw]])

    def area_m2(self, field: int, stand: Stand = Stand.STANDING) -> float:
        return np.count_nonzero(self.stands(field) == stand.value) * CELL_M2

    def standing_m2(self) -> float:
        return sum(map(self.area_m2, range(len(self.windows))))


def plant_crop(shapes: list[Geometry]) -> Crop:
    windows, parts = rows(Window, len(shapes)), list[Bytes]()
    for window, shape in zip(windows, shapes, strict=True):
        first, second = shapely.get_coordinates(shapely.normalize(shape.oriented_envelope))[:2]
        yaw_rad = round(math.atan2(*(second - first)[::-1]) % (math.pi / 2), 3) + _ASKEW_RAD
        turned = rotate(shape, -yaw_rad, origin=(0, 0), use_radians=True)
        raster = Raster(turned.envelope, CELL_M, Stand.NONE)
        raster.paint(turned, Stand.STANDING)
        window.cos_yaw, window.sin_yaw, window.first = math.cos(yaw_rad), math.sin(yaw_rad), sum(map(len, parts))
        (window.west_m, window.south_m), (window.height, window.width) = raster.corner, raster.cells.shape
        parts.append(raster.cells.ravel())
    return Crop(windows, np.concatenate(parts))


@compiled
def _cell_at(window: Window, x_m: float, y_m: float) -> int:
    """Its index, or -1."""
    east_m, north_m = to_body(x_m, y_m, window.cos_yaw, window.sin_yaw)
    column, row = (east_m - window.west_m) / CELL_M, (north_m - window.south_m) / CELL_M
    if 0.0 <= column < window.width and 0.0 <= row < window.height:
        return window.first + int(row) * window.width + int(column)
    return -1


@compiled
def stand_of(crop: Crop, cell: int) -> int:
    return crop.cells[cell] % _RUTTED if cell >= 0 else Stand.NONE.value


@compiled
def stand_in(crop: Crop, field: int, x_m: float, y_m: float) -> int:
    return stand_of(crop, _cell_at(crop.windows[field], x_m, y_m))


@compiled
def crop_cell_at(crop: Crop, x_m: float, y_m: float) -> int:
    """The index of the cell that `stand_at` reads, or -1 where there has never been crop."""
    for window in crop.windows:
        cell = _cell_at(window, x_m, y_m)
        if cell >= 0 and stand_of(crop, cell) != Stand.NONE:
            return cell
    return -1


@compiled
def stand_at(crop: Crop, x_m: float, y_m: float) -> int:
    return stand_of(crop, crop_cell_at(crop, x_m, y_m))


@compiled
def _within(window: Window, box: Box) -> Box:
    """The box in the window's frame, from its corner."""
    east_m, north_m = to_body(box.x_m, box.y_m, window.cos_yaw, window.sin_yaw)
    cos_yaw, sin_yaw = to_body(box.cos_yaw, box.sin_yaw, window.cos_yaw, window.sin_yaw)
    return Box(east_m - window.west_m, north_m - window.south_m, cos_yaw, sin_yaw, box.half_length_m, box.half_width_m)


@compiled
def _span(window: Window, box: Box, reach_m: float) -> tuple[int, int, int, int]:
    half_x_m, half_y_m = half_extents(box)
    return (
        max(int((box.y_m - half_y_m - reach_m) / CELL_M), 0),
        min(math.ceil((box.y_m + half_y_m + reach_m) / CELL_M), window.height),
        max(int((box.x_m - half_x_m - reach_m) / CELL_M), 0),
        min(math.ceil((box.x_m + half_x_m + reach_m) / CELL_M), window.width),
    )


@compiled_apart
def cut(crop: Crop, field: int, before: Box, after: Box) -> tuple[float, float]:
    """Moves a cutter bar forwards. Returns the areas that it has cut for the first time and for the second."""
    window, once_m2, twice_m2 = crop.windows[field], 0.0, 0.0
    was, bar = _within(window, before), _within(window, after)
    turned = abs(bar.cos_yaw - was.cos_yaw) + abs(bar.sin_yaw - was.sin_yaw)
    reach_m = math.hypot(bar.x_m - was.x_m, bar.y_m - was.y_m) + turned * bar.half_width_m
    first_row, end_row, first_column, end_column = _span(window, bar, reach_m)
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            x_m, y_m, cell = (column + 0.5) * CELL_M, (row + 0.5) * CELL_M, window.first + row * window.width + column
            ahead_m, left_m = to_body(x_m - bar.x_m, y_m - bar.y_m, bar.cos_yaw, bar.sin_yaw)
            was_ahead = (x_m - was.x_m) * was.cos_yaw + (y_m - was.y_m) * was.sin_yaw > 0.0
            if was_ahead and ahead_m <= 0.0 and abs(left_m) <= bar.half_width_m:
                stand = crop.cells[cell] % _RUTTED
                once_m2 += CELL_M2 * (stand == Stand.STANDING)
                twice_m2 += CELL_M2 * (stand == Stand.CUT)
                crop.cells[cell] += stand == Stand.STANDING or stand == Stand.CUT
    return once_m2, twice_m2


@compiled
def _press(crop: Crop, pressed: Box, ruts: bool) -> float:
    area_m2 = 0.0
    for window in crop.windows:
        box = _within(window, pressed)
        first_row, end_row, first_column, end_column = _span(window, box, 0.0)
        for row in range(first_row, end_row):
            for column in range(first_column, end_column):
                cell = window.first + row * window.width + column
                is_new = 0 < crop.cells[cell] < _RUTTED if ruts else crop.cells[cell] % _RUTTED == Stand.STANDING
                if is_new and covers(box, (column + 0.5) * CELL_M, (row + 0.5) * CELL_M, 0.0):
                    crop.cells[cell] += _RUTTED if ruts else Stand.CRUSHED.value - Stand.STANDING.value
                    area_m2 += CELL_M2
    return area_m2


@compiled_apart
def flatten(crop: Crop, body: Box) -> float:
    """Crushes what stands under the box, and returns its area."""
    return _press(crop, body, False)


@compiled_apart
def rut(crop: Crop, tread: Box) -> float:
    """Marks the fields' ground under the box, and returns the area that had no rut."""
    return _press(crop, tread, True)
