"""The poses at which the header follows each row, and the parts of a row on which crop still stands."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.ground import cells_around
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import extended, resample
from acres_ros.geometry.paths import SPACING_M, Stretch, poses_of
from acres_ros.routing.route import LegKind, Route
from acres_ros.tasks.harvest.fields.crop import CELL_M2, Crop, Stand, cut, flatten, stand_in
from acres_ros.tasks.harvest.fields.planting import Row, RowKind
from acres_ros.tasks.harvest.planning.settings import PassSettings
from acres_ros.tasks.harvest.planning.slope_table import Gait
from acres_ros.tasks.harvest.planning.space import Space, climb_mask, fit_mask, is_open
from acres_ros.tasks.harvest.signals import cutter_bar
from acres_ros.vehicle.body import Vehicle, body_box

End = tuple[int, int, int]  # Of a pass, wherever it began
CART_SWATHS = 2  # A cart under the spout needs so many swaths of stubble.
_ACROSS = 18  # Samples of the cutter bar
_SHARES = np.arange(4) / 4  # Of the way from one pose to the next, at which the edge of the crop is sought
_INSET_M = 0.13  # Of the outermost


@dataclass(frozen=True, eq=False)
class Opening:
    """What the machine drives and cuts to get onto a pass."""

    start: Floats  # As an end of a way: the pose, no cost, and the first direction
    legs: list[tuple[LegKind, Stretch]]
    cuts: list[Floats]  # The poses at which the header is down
    poses: Floats  # All
    cost: float


class RowPass(NamedTuple):
    """Crop stands from pose `first` to pose `last` of a row's course. The header is down for one more at each end."""

    row: int
    sense: int
    first: int
    last: int
    area_m2: float  # With what its opening cuts
    opening: Opening | None = None

    def between(self, first: int, last: int) -> "RowPass":
        """Its part from one pose to another, with that share of its area."""
        first, last = min(max(first, self.first), self.last), min(last, self.last)
        area_m2 = self.area_m2 * (last - first + 1) / (self.last - self.first + 1)
        return RowPass(self.row, self.sense, first, last, area_m2, self.opening if first == self.first else None)

    def goes_on_from(self, other: "RowPass") -> bool:
        return self[:2] == other[:2] and other.first < self.first <= other.last + 2 < self.last + 2

    @property
    def end(self) -> End:
        return self.row, self.sense, self.last


class RowCourse(NamedTuple):
    """A row in one direction, with a straight run before and after it. The poses are half a metre apart."""

    poses: Floats
    may_cut: Bools  # On the row, where the machine would fit if all the job's crop were cut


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
def in_headland(space: Space, poses: Floats) -> Bools:
    """Where the header may cut across rows."""
    is_in = np.empty(len(poses), np.bool_)
    for index in range(len(poses)):
        bar = cutter_bar(space.vehicle, poses[index, 0], poses[index, 1], poses[index, 2])
        row, _, column, _ = cells_around(space.ground, bar.x_m, bar.y_m, 0.0, 0.0)
        is_in[index] = space.headland[row, column]
    return is_in


@compiled_allocating
def standing_widths(crop: Crop, field: int, vehicle: Vehicle, poses: Floats, may_cut: Bools) -> Floats:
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


def cut_along(route: Route, at_m: float, *kinds: LegKind) -> list[Floats]:
    """The poses of each leg of these kinds, as far as the machine has come."""
    poses, spans_m = poses_of(route.path), route.spans_of(*kinds)
    return [
        poses[route.index_at(from_m) : route.index_at(min(to_m, at_m)) + 1] for from_m, to_m in spans_m if from_m < at_m
    ]


@compiled
def brush(crop: Crop, vehicle: Vehicle, poses: Floats) -> None:
    for index in range(len(poses)):
        flatten(crop, body_box(vehicle, poses[index, 0], poses[index, 1], poses[index, 2]))


def spans_of(hits: Ints, gap: int) -> list[tuple[int, int]]:
    """The first and last of each run of indices that lie no further apart than the gap."""
    parts = np.split(hits, np.flatnonzero(np.diff(hits) > gap) + 1)
    return [(int(part[0]), int(part[-1])) for part in parts if len(part)]


def forget_specks(crop: Crop, points: Floats, reach_m: float, most_m2: float) -> None:
    """Near these points, in a planner's own copy."""
    for field in range(len(crop.windows)):
        cells = crop.around(field, points, reach_m)
        if cells.size:
            patches, _ = scipy.ndimage.label(cells == Stand.STANDING.value, np.ones((3, 3)))
            is_speck = np.bincount(patches.ravel()) * CELL_M2 <= most_m2
            is_speck[[0, *patches[0], *patches[-1], *patches[:, 0], *patches[:, -1]]] = False
            if is_speck.any():
                cells[is_speck[patches]] = Stand.CUT


class RowCourses:
    """Of the job's rows, and of the lines that are added to cut scraps in the headland."""

    def __init__(self, rows: list[Row], space: Space, settings: PassSettings) -> None:
        self.rows, self._space, self._settings, self._planted = [*rows], space, settings, len(rows)
        self.course = cache(self._course)

    def add(self, row: Row) -> int:
        self.rows.append(row)
        return len(self.rows) - 1

    def _course(self, row: int, sense: int) -> RowCourse:
        settings, space = self._settings, self._space
        header = resample(extended(self.rows[row].line[::sense], settings.run_m, settings.run_m), SPACING_M)
        poses, run = _towed(header, space.vehicle.front_m), int(settings.run_m / SPACING_M)
        fits = fit_mask(space, poses, -space.search.snug_m, True) & climb_mask(space, poses, Gait.CUTTING.value)
        may_cut = _spares_others(space, poses) & fits & np.roll(fits, 1) & np.roll(fits, -1)
        may_cut[:run] = may_cut[-run:] = False
        if row >= self._planted:
            may_cut &= in_headland(space, poses)
        return RowCourse(poses, may_cut)

    def is_outer_round(self, row: int) -> bool:
        return row < self._planted and (self.rows[row].kind, self.rows[row].rank) == (RowKind.HEADLAND, 0)

    def of_kind(self, field: int, kind: RowKind) -> list[int]:
        return [
            number for number, row in enumerate(self.rows[: self._planted]) if (row.field, row.kind) == (field, kind)
        ]

    def standing(self, crop: Crop, row: int, sense: int) -> list[RowPass]:
        """The passes that are worth driving, in order."""
        course, settings = self.course(row, sense), self._settings
        widths_m = standing_widths(crop, self.rows[row].field, self._space.vehicle, course.poses, course.may_cut)
        hits, barred = np.flatnonzero(widths_m), np.cumsum(~course.may_cut)
        breaks = np.flatnonzero((np.diff(hits) * SPACING_M > settings.gap_m) | (np.diff(barred[hits]) > 0)) + 1
        passes = [
            RowPass(row, sense, int(part[0]), int(part[-1]), float(widths_m[part].sum() * SPACING_M))
            for part in np.split(hits, breaks)
            if len(part)
        ]
        return [
            each
            for each in passes
            if each.area_m2 >= max(settings.min_area_m2, settings.min_width_m * (each.last - each.first) * SPACING_M)
        ]

    def widths_m(self, crop: Crop, each: RowPass) -> Floats:
        """Of the crop that stands at each of its poses."""
        (poses, may_cut), own = self.course(each.row, each.sense), slice(each.first, each.last + 1)
        return standing_widths(crop, self.rows[each.row].field, self._space.vehicle, poses[own], may_cut[own])

    def twice_m2(self, each: RowPass) -> float:
        return (each.last - each.first + 2) * SPACING_M * self._space.vehicle.width_m - each.area_m2

    def trimmed(self, crop: Crop, each: RowPass, fill: float) -> RowPass | None:
        """Without the long points at its ends that fill less than this share of the header."""
        widths_m, width_m = self.widths_m(crop, each), self._space.vehicle.width_m
        if not len(full := np.flatnonzero(widths_m >= fill * width_m)):
            return None
        short = width_m / SPACING_M / 2
        first, last = full[0] * (full[0] > short), full[-1] if len(widths_m) - full[-1] > short else len(widths_m) - 1
        area_m2 = SPACING_M * float(widths_m[first : last + 1].sum())
        return RowPass(each.row, each.sense, each.first + int(first), each.first + int(last), area_m2)

    def poses_of(self, each: RowPass) -> Floats:
        """With the header down."""
        return self.course(each.row, each.sense).poses[each.first - 1 : each.last + 2]

    def lowered(self, crop: Crop, each: RowPass) -> Floats:
        """Its poses, with the first and the last moved up to the crop, so that less stubble is cut again."""
        poses, field = self.poses_of(each).copy(), self.rows[each.row].field
        for end, inner in ((0, 1), (-1, -2)):
            between = poses[end] + np.outer(_SHARES, [*(poses[inner] - poses[end])[:2], 0.0])
            is_bare = standing_widths(crop, field, self._space.vehicle, between, np.ones(len(between), bool)) == 0
            poses[end] = between[max(int(np.cumprod(is_bare).sum()) - 1, 0)]
        return poses

    def index_near(self, each: RowPass, x_m: float, y_m: float) -> int:
        """On the course, of the pass's pose that is nearest."""
        return each.first - 1 + int(np.argmin(np.hypot(*(self.poses_of(each)[:, :2] - (x_m, y_m)).T)))

    def reversed(self, each: RowPass) -> RowPass:
        end = len(self.course(each.row, each.sense).poses) - 1
        return RowPass(each.row, -each.sense, end - each.last, end - each.first, each.area_m2)
