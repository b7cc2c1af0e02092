"""The poses at which the header follows each row, and the parts of a row on which crop still stands."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Bools, Floats
from acres_ros.farm.crop import CELL_M2, Crop, Stand, cut, stand_in
from acres_ros.farm.rows import Row, RowKind
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import extended, resample
from acres_ros.geometry.paths import SPACING_M
from acres_ros.planning.harvest.settings import PassSettings
from acres_ros.routing.space import Space, fit_mask, is_open
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.combine import cutter_bar

_ACROSS = 18  # Samples of the cutter bar
_INSET_M = 0.13  # Of the outermost


class Pass(NamedTuple):
    """Crop stands from pose `first` to pose `last` of a row's course. The header is down for one more at each end."""

    row: int
    sense: int
    first: int
    last: int
    area_m2: float


class Course(NamedTuple):
    """A row in one direction, with a straight run before and after it. The poses are half a metre apart."""

    poses: Floats
    may_cut: Bools  # On the row, where the machine would fit if all the job's crop were cut
    may_clear: Bools  # The same, from a little before the row


@compiled_allocating
def _towed(header: Floats, ahead_m: float) -> Floats:
    """The axle trails the header as a trailer does its hitch."""
    poses = np.empty((len(header), 3))
    x_m = header[0, 0] - ahead_m * (header[1, 0] - header[0, 0])
    y_m = header[0, 1] - ahead_m * (header[1, 1] - header[0, 1])
    for index in range(len(header)):
        yaw_rad = math.atan2(header[index, 1] - y_m, header[index, 0] - x_m)
        x_m, y_m = header[index, 0] - ahead_m * math.cos(yaw_rad), header[index, 1] - ahead_m * math.sin(yaw_rad)
        poses[index, 0], poses[index, 1], poses[index, 2] = x_m, y_m, yaw_rad
    return poses


@compiled
def _on_bar(bar: Box, sample: int) -> tuple[float, float]:
    left_m = (bar.half_width_m - _INSET_M) * (2.0 * sample / (_ACROSS - 1) - 1.0)
    return bar.x_m - left_m * bar.sin_yaw, bar.y_m + left_m * bar.cos_yaw


@compiled_allocating
def _spares_others(space: Space, poses: Floats) -> Bools:
    """Where a lowered header touches nobody else's crop."""
    spares = np.ones(len(poses), np.bool_)
    for index in range(len(poses)):
        bar = cutter_bar(space.vehicle, poses[index, 0], poses[index, 1], poses[index, 2])
        for sample in (0, _ACROSS - 1):
            x_m, y_m = _on_bar(bar, sample)
            spares[index] &= is_open(space, x_m, y_m, True)
    return spares


@compiled_allocating
def _standing_widths(crop: Crop, field: int, vehicle: Vehicle, poses: Floats, may_cut: Bools) -> Floats:
    widths_m = np.zeros(len(poses))
    for index in range(len(poses)):
        bar = cutter_bar(vehicle, poses[index, 0], poses[index, 1], poses[index, 2])
        for sample in range(_ACROSS * may_cut[index]):
            x_m, y_m = _on_bar(bar, sample)
            widths_m[index] += (stand_in(crop, field, x_m, y_m) == Stand.STANDING) * vehicle.width_m / _ACROSS
    return widths_m


@compiled
def sweep(crop: Crop, vehicle: Vehicle, poses: Floats, wider_m: float) -> None:
    """Cuts along the poses."""
    bar = cutter_bar(vehicle, poses[0, 0], poses[0, 1], poses[0, 2])
    for index in range(1, len(poses)):
        before, at = bar, cutter_bar(vehicle, poses[index, 0], poses[index, 1], poses[index, 2])
        bar = Box(at.x_m, at.y_m, at.cos_yaw, at.sin_yaw, 0.0, at.half_width_m + wider_m)
        for field in range(len(crop.windows)):
            cut(crop, field, before, bar)


def forget_specks(crop: Crop, most_m2: float) -> None:
    """In a planner's own copy."""
    for field, window in enumerate(crop.windows):
        patches, _ = scipy.ndimage.label(crop.stands(field) == Stand.STANDING, np.ones((3, 3)))
        standing = np.flatnonzero(patches)
        numbers = patches.ravel()[standing]
        crop.cells[window.first + standing[np.bincount(numbers)[numbers] * CELL_M2 <= most_m2]] = Stand.CUT


class Courses:
    def __init__(self, rows: list[Row], space: Space, settings: PassSettings) -> None:
        self.rows, self._space, self._settings = rows, space, settings
        self.course = cache(self._course)

    def _course(self, row: int, sense: int) -> Course:
        settings, space = self._settings, self._space
        header = resample(extended(self.rows[row].line[::sense], settings.run_m, settings.run_m), SPACING_M)
        poses, run = _towed(header, space.vehicle.front_m), int(settings.run_m / SPACING_M)
        fits, may_cut = fit_mask(space, poses, -settings.snug_m, True), _spares_others(space, poses)
        is_free = may_cut & fits & np.roll(fits, 1) & np.roll(fits, -1)
        on_row = np.zeros_like(fits)
        overrun = np.zeros_like(fits)
        on_row[run:-run] = overrun[max(run - int(settings.reach_m / SPACING_M), 1) : -run] = True
        return Course(poses, is_free & on_row, is_free & overrun)

    def of_kind(self, field: int, kind: RowKind) -> list[int]:
        return [number for number, row in enumerate(self.rows) if (row.field, row.kind) == (field, kind)]

    def standing(self, crop: Crop, row: int, sense: int) -> list[Pass]:
        """The passes that are worth driving, in order."""
        course, settings = self.course(row, sense), self._settings
        widths_m = _standing_widths(crop, self.rows[row].field, self._space.vehicle, course.poses, course.may_cut)
        hits, barred = np.flatnonzero(widths_m), np.cumsum(~course.may_cut)
        breaks = np.flatnonzero((np.diff(hits) * SPACING_M > settings.gap_m) | (np.diff(barred[hits]) > 0)) + 1
        passes = [
            Pass(row, sense, int(part[0]), int(part[-1]), float(widths_m[part].sum() * SPACING_M))
            for part in np.split(hits, breaks)
            if len(part)
        ]
        return [
            each
            for each in passes
            if each.area_m2 >= max(settings.min_area_m2, settings.min_width_m * (each.last - each.first) * SPACING_M)
        ]

    def begun_earlier(self, crop: Crop, each: Pass) -> Pass:
        """With the scraps that stand just before it."""
        course, field = self.course(each.row, each.sense), self.rows[each.row].field
        widths_m = _standing_widths(crop, field, self._space.vehicle, course.poses[: each.first], course.may_clear)
        reach = min(
            int(self._settings.reach_m / SPACING_M), int(np.cumprod(course.may_clear[: each.first][::-1]).sum())
        )
        hits = np.flatnonzero(widths_m[each.first - reach :])
        return each._replace(first=each.first - reach + int(hits[0])) if len(hits) else each

    def poses_of(self, each: Pass) -> Floats:
        """With the header down."""
        return self.course(each.row, each.sense).poses[each.first - 1 : each.last + 2]

    def index_near(self, each: Pass, x_m: float, y_m: float) -> int:
        """On the course, of the pass's pose that is nearest."""
        return each.first - 1 + int(np.argmin(np.hypot(*(self.poses_of(each)[:, :2] - (x_m, y_m)).T)))

    def reversed(self, each: Pass) -> Pass:
        end = len(self.course(each.row, each.sense).poses) - 1
        return Pass(each.row, -each.sense, end - each.last, end - each.first, each.area_m2)
