"""Pictures of a harvest job from above: the map, the rows, the yards, and what the machine knows that it has cut."""

import math
from enum import IntEnum
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import LineString, Point

from acres_ros.core.compiled import compiled, compiled_apart, pinned
from acres_ros.core.records import Bytes, Ints
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, class_at, inside_map_m
from acres_ros.farm.raster import Raster
from acres_ros.geometry.boxes import Box, covers
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.tasks.harvest.fields.crop import Crop, crop_cell_at, stand_of
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.vehicle.body import Vehicle, body_box, plan_box

_MARGIN_M, _ROW_M, _ROWS_UP_TO_M, _NEAR_M = 20.0, 0.6, 0.7, 48.0


class Ink(IntEnum):
    NONE = 0
    LANE = 1
    VERGE = 2
    OTHER_CROP = 3
    OBSTACLE = 4
    STANDING = 5
    CUT = 6
    CRUSHED = 7
    ROW = 8
    YARD = 9
    LOT = 10
    PIT = 11
    BODY = 12
    HEADER = 13


COLOURS = {
    Ink.NONE: (0, 0, 0),
    Ink.LANE: (205, 205, 195),
    Ink.VERGE: (150, 190, 130),
    Ink.OTHER_CROP: (40, 100, 50),
    Ink.OBSTACLE: (35, 35, 45),
    Ink.STANDING: (245, 200, 40),
    Ink.CUT: (140, 105, 75),
    Ink.CRUSHED: (240, 110, 20),
    Ink.ROW: (255, 255, 255),
    Ink.YARD: (165, 170, 185),
    Ink.LOT: (70, 130, 240),
    Ink.PIT: (220, 50, 220),
    Ink.BODY: (220, 20, 20),
    Ink.HEADER: (0, 235, 235),
}
_PALETTE = np.array([COLOURS[ink] for ink in Ink], np.uint8)
_OF_STANDS = np.array([Ink.NONE, Ink.STANDING, Ink.CUT, Ink.CUT, Ink.CRUSHED])
_FIRST_CELL = len(Ink)  # A pixel that shows a cell of the crop has this plus the cell's index in place of an ink.


class _Layers(NamedTuple):
    ground: Ground
    marks: Bytes  # Of `Ink`, in cells of the ground's size
    west_m: float
    south_m: float
    vehicle: Vehicle


@compiled
def _ink_at(layers: _Layers, crop: Crop, x_m: float, y_m: float, shows_rows: bool) -> int:
    kind, mark = class_at(layers.ground, x_m, y_m), Ink.NONE.value
    if kind == GroundClass.OBSTACLE or inside_map_m(layers.ground, x_m, y_m) < 0.0:
        return Ink.OBSTACLE.value
    if kind == GroundClass.EDGE_BAND or kind == GroundClass.CROP:
        return Ink.OTHER_CROP.value
    row, column = (y_m - layers.south_m) / CELL_M, (x_m - layers.west_m) / CELL_M
    if 0.0 <= row < layers.marks.shape[0] and 0.0 <= column < layers.marks.shape[1]:
        mark = int(layers.marks[np.uint64(row), np.uint64(column)])
    if mark == Ink.PIT or (mark == Ink.ROW and shows_rows):
        return mark
    cell = crop_cell_at(crop, x_m, y_m) if kind == GroundClass.HARVEST else -1
    if cell >= 0:
        return _FIRST_CELL + cell
    if mark > Ink.ROW:
        return mark
    return Ink.LANE.value if kind == GroundClass.LANE else Ink.VERGE.value


@compiled
def _place_of(view: Box, pixels: int, row: int, column: int) -> tuple[float, float]:
    """The square view's heading is up."""
    pixel_m = 2.0 * view.half_width_m / pixels
    up_m, left_m = view.half_width_m - (row + 0.5) * pixel_m, view.half_width_m - (column + 0.5) * pixel_m
    return (
        view.x_m + up_m * view.cos_yaw - left_m * view.sin_yaw,
        view.y_m + up_m * view.sin_yaw + left_m * view.cos_yaw,
    )


@compiled_apart
def _look_up(layers: _Layers, crop: Crop, view: Box, inks: Ints) -> None:
    shows_rows = 2.0 * view.half_width_m / len(inks) <= _ROWS_UP_TO_M
    for row in range(len(inks)):
        for column in range(len(inks)):
            x_m, y_m = _place_of(view, len(inks), row, column)
            inks[row, column] = _ink_at(layers, crop, x_m, y_m, shows_rows)


@compiled
def _put(picture: Bytes, pixel: int, ink: int) -> None:
    for channel in range(3):
        picture.flat[3 * pixel + channel] = _PALETTE.flat[3 * ink + channel]


@compiled
def _paint_machine(vehicle: Vehicle, pose: Pose, view: Box, picture: Bytes) -> None:
    pixels, pixel_m = len(picture), 2.0 * view.half_width_m / len(picture)
    whole = plan_box(vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    body = body_box(vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    margin_m = max(0.75 * pixel_m - body.half_width_m, 0.0)  # The machine never falls between the pixels.
    up_m, left_m = to_body(whole.x_m - view.x_m, whole.y_m - view.y_m, view.cos_yaw, view.sin_yaw)
    reach = math.ceil(math.hypot(whole.half_length_m + margin_m, whole.half_width_m + margin_m) / pixel_m) + 1
    middle_row, middle_column = int((view.half_width_m - up_m) / pixel_m), int((view.half_width_m - left_m) / pixel_m)
    for row in range(max(middle_row - reach, 0), min(middle_row + reach + 1, pixels)):
        for column in range(max(middle_column - reach, 0), min(middle_column + reach + 1, pixels)):
            x_m, y_m = _place_of(view, pixels, row, column)
            ahead_m = (x_m - body.x_m) * body.cos_yaw + (y_m - body.y_m) * body.sin_yaw
            if covers(body, x_m, y_m, margin_m):
                _put(picture, row * pixels + column, Ink.BODY.value)
            elif ahead_m > 0.0 and covers(whole, x_m, y_m, margin_m):
                _put(picture, row * pixels + column, Ink.HEADER.value)


@compiled_apart
def _paint(vehicle: Vehicle, crop: Crop, pose: Pose, view: Box, inks: Ints, picture: Bytes) -> None:
    for pixel in range(inks.size):
        ink: Any = inks.flat[pixel]
        _put(picture, pixel, ink if ink < _FIRST_CELL else _OF_STANDS[stand_of(crop, ink - _FIRST_CELL)])
    _paint_machine(vehicle, pose, view, picture)


class JobMap:
    """Its pictures are RGB. Rows show where a pixel is fine enough for them."""

    def __init__(self, job: Job, vehicle: Vehicle, pit_m: float) -> None:
        site, layout = job.site, job.layout
        frame = shapely.union_all([*site.shapes, layout.lot, layout.pit_yard]).envelope.buffer(_MARGIN_M).envelope
        marks = Raster(frame, CELL_M, Ink.NONE)
        marks.paint(job.yards, Ink.YARD)
        marks.paint(layout.lot, Ink.LOT)
        for row in job.rows:
            marks.paint(LineString(row.line).buffer(_ROW_M / 2, quad_segs=1), Ink.ROW)
        marks.paint(Point(job.pit[:2]).buffer(pit_m), Ink.PIT)
        west_m, south_m, east_m, north_m = frame.bounds
        half_m = max(east_m - west_m, north_m - south_m) / 2
        self.frame = Box((west_m + east_m) / 2, (south_m + north_m) / 2, 0.0, 1.0, half_m, half_m)
        self._layers = _Layers(site.ground, marks.cells, west_m, south_m, vehicle)
        self._crop, self._look_up, self._paint = site.crop, pinned(_look_up), pinned(_paint)
        self._whole_inks = cache(partial(self._inks, self.frame))

    def _inks(self, view: Box, pixels: int) -> Ints:
        self._look_up(self._layers, self._crop, view, inks := np.empty((pixels, pixels), np.int64))
        return inks

    def _picture(self, crop: Crop, pose: Pose, view: Box, inks: Ints) -> Bytes:
        self._paint(self._layers.vehicle, crop, pose, view, inks, picture := np.empty((*inks.shape, 3), np.uint8))
        return picture

    def whole(self, crop: Crop, pose: Pose, pixels: int) -> Bytes:
        """The fields, the lot and the pit, with north up."""
        return self._picture(crop, pose, self.frame, self._whole_inks(pixels))

    def near(self, crop: Crop, pose: Pose, pixels: int) -> Bytes:
        """Round the machine, with its heading up and two thirds of the picture ahead of its front axle."""
        cos_yaw, sin_yaw = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
        x_m, y_m = pose.x_m + _NEAR_M / 6 * cos_yaw, pose.y_m + _NEAR_M / 6 * sin_yaw
        view = Box(x_m, y_m, cos_yaw, sin_yaw, _NEAR_M / 2, _NEAR_M / 2)
        return self._picture(crop, pose, view, self._inks(view, pixels))
