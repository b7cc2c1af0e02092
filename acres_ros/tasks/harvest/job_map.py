"""Pictures of a harvest job from above: the map, the rows, the yards, and what the machine knows that it has cut."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, Point

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Bytes
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, class_at, inside_map_m
from acres_ros.farm.raster import Raster
from acres_ros.geometry.boxes import Box, covers
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, stand_at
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


class _Layers(NamedTuple):
    ground: Ground
    marks: Bytes  # Of `Ink`, in cells of the ground's size
    west_m: float
    south_m: float
    vehicle: Vehicle


@compiled
def _ink_at(layers: _Layers, crop: Crop, x_m: float, y_m: float, shows_rows: bool) -> int:
    kind, mark = class_at(layers.ground, x_m, y_m), Ink.NONE.value
    row, column = (y_m - layers.south_m) / CELL_M, (x_m - layers.west_m) / CELL_M
    if 0.0 <= row < layers.marks.shape[0] and 0.0 <= column < layers.marks.shape[1]:
        mark = int(layers.marks[int(row), int(column)])
    if kind == GroundClass.OBSTACLE or inside_map_m(layers.ground, x_m, y_m) < 0.0:
        return Ink.OBSTACLE.value
    if kind == GroundClass.EDGE_BAND or kind == GroundClass.CROP:
        return Ink.OTHER_CROP.value
    if mark == Ink.PIT or (mark == Ink.ROW and shows_rows):
        return mark
    stand = stand_at(crop, x_m, y_m) if kind == GroundClass.HARVEST else Stand.NONE.value
    if stand == Stand.STANDING:
        return Ink.STANDING.value
    if stand != Stand.NONE:
        return Ink.CRUSHED.value if stand == Stand.CRUSHED else Ink.CUT.value
    if mark > Ink.ROW:
        return mark
    return Ink.LANE.value if kind == GroundClass.LANE else Ink.VERGE.value


@compiled_apart
def _paint(layers: _Layers, crop: Crop, pose: Pose, view: Box, inks: Bytes) -> None:
    """The square view's heading is up."""
    pixels, pixel_m = len(inks), 2.0 * view.half_width_m / len(inks)
    whole = plan_box(layers.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    body = body_box(layers.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    margin_m = max(0.75 * pixel_m - body.half_width_m, 0.0)  # The machine never falls between the pixels.
    for row in range(pixels):
        for column in range(pixels):
            up_m, left_m = view.half_width_m - (row + 0.5) * pixel_m, view.half_width_m - (column + 0.5) * pixel_m
            x_m = view.x_m + up_m * view.cos_yaw - left_m * view.sin_yaw
            y_m = view.y_m + up_m * view.sin_yaw + left_m * view.cos_yaw
            ahead_m = (x_m - body.x_m) * body.cos_yaw + (y_m - body.y_m) * body.sin_yaw
            if covers(body, x_m, y_m, margin_m):
                inks[row, column] = Ink.BODY.value
            elif ahead_m > 0.0 and covers(whole, x_m, y_m, margin_m):
                inks[row, column] = Ink.HEADER.value
            else:
                inks[row, column] = _ink_at(layers, crop, x_m, y_m, pixel_m <= _ROWS_UP_TO_M)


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

    def _picture(self, crop: Crop, pose: Pose, view: Box, pixels: int) -> Bytes:
        _paint(self._layers, crop, pose, view, inks := np.empty((pixels, pixels), np.uint8))
        return _PALETTE.take(inks, axis=0)

    def whole(self, crop: Crop, pose: Pose, pixels: int) -> Bytes:
        """The fields, the lot and the pit, with north up."""
        return self._picture(crop, pose, self.frame, pixels)

    def near(self, crop: Crop, pose: Pose, pixels: int) -> Bytes:
        """Round the machine, with its heading up and two thirds of the picture ahead of its front axle."""
        cos_yaw, sin_yaw = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
        x_m, y_m = pose.x_m + _NEAR_M / 6 * cos_yaw, pose.y_m + _NEAR_M / 6 * sin_yaw
        return self._picture(crop, pose, Box(x_m, y_m, cos_yaw, sin_yaw, _NEAR_M / 2, _NEAR_M / 2), pixels)
