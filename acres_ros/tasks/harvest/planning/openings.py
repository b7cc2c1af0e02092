"""Openings: the cuts across rows by which the machine gets onto a pass, at a gate or a corner."""

import math

import numpy as np

from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.curves import LENGTH
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose, along_arc, turn_between, wrap
from acres_ros.routing.route import LegKind
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.guide import blank_guide, estimate, fill_guide
from acres_ros.tasks.harvest.planning.opening_search import opening_way
from acres_ros.tasks.harvest.planning.passes import (
    Opening,
    RowCourses,
    RowPass,
    in_headland,
    spans_of,
    standing_widths,
    sweep,
)
from acres_ros.tasks.harvest.planning.settings import OpeningSettings, PassSettings
from acres_ros.tasks.harvest.planning.space import COST, DIRECTION, Space, fit_mask, pose_of

_GOAL_STRIDE = 4  # Poses of a course
_GRID_M, _GRID_REACH_M, _HEADINGS = 1.5, 18.0, 24  # Of the poses from which an opening may start
_ASKEW_M_PER_RAD = 5.0  # Such a pose costs so much more if it does not face away from where the machine comes


def _moved(poses: Floats, ahead_m: float, left_m: float = 0.0) -> Floats:
    cos, sin = np.cos(poses[:, 2]), np.sin(poses[:, 2])
    return poses + np.column_stack([ahead_m * cos - left_m * sin, ahead_m * sin + left_m * cos, np.zeros(len(poses))])


def _runs(start: Pose, curve: Floats) -> list[tuple[Floats, int]]:
    """The poses from each stop to the next, and the direction."""
    runs = list[tuple[list[Pose], int]]()
    for curvature, length_m in curve[curve[:, LENGTH] != 0.0]:
        if not runs or runs[-1][1] * length_m < 0:
            runs.append(([start], 1 if length_m > 0 else -1))
        steps_m = np.linspace(0.0, length_m, math.ceil(abs(length_m) / SPACING_M) + 1)[1:]
        runs[-1][0].extend(along_arc(start, curvature, step_m) for step_m in steps_m)
        start = runs[-1][0][-1]
    return [(np.array(poses), direction) for poses, direction in runs]


class Opener:
    """On the crop as it stands in this space."""

    def __init__(self, space: Space, courses: RowCourses, settings: OpeningSettings, passes: PassSettings) -> None:
        self._space, self._courses, self._settings, self._passes = space, courses, settings, passes

    def _goals(self, each: RowPass) -> tuple[Floats, list[int]]:
        poses, settings = self._courses.course(each.row, each.sense).poses, self._settings
        shares = self._courses.widths_m(self._space.crop, each) / self._space.vehicle.width_m
        left_m = SPACING_M * np.cumsum([0, *np.maximum(settings.left_weight * shares - 1, 0.1)])
        most = min(round(settings.join_within_m / SPACING_M), (each.last - each.first) * 2 // 3)
        indices = each.first - 1 + np.arange(-_GOAL_STRIDE, most + 1, _GOAL_STRIDE)
        if (row := self._courses.rows[each.row]).kind == RowKind.STRAIGHT:  # It must be on that before the crop.
            indices = each.first - 1 - round(self._passes.lead_m / SPACING_M) - _GOAL_STRIDE * np.arange(3)[::-1]
        beyond = indices - each.first + 1
        costs = np.where(beyond < 0, -beyond * SPACING_M, left_m[np.maximum(beyond, 0)])
        costs += settings.rank_m * row.rank * (row.kind == RowKind.HEADLAND)
        ends = np.minimum(indices + round(self._space.vehicle.length_m / SPACING_M), each.last)
        runs_m = (ends - indices) * SPACING_M
        bends = np.array([*map(wrap, poses[ends, 2] - poses[indices, 2])]) / runs_m
        return np.column_stack([poses[indices], costs, bends, runs_m]), indices.tolist()

    def _carried_out(self, start: Floats, curve: Floats, each: RowPass, joined: int, cost: float) -> RowPass:
        """The header is down where it meets crop."""
        space, crop, runs = self._space, self._space.crop.copy(), _runs(Pose(*start[:3]), curve)
        legs, cuts, area_m2 = list[tuple[LegKind, Stretch]](), list[Floats](), 0.0
        gap = round(self._passes.gap_m / SPACING_M)
        for number, (poses, direction) in enumerate(runs):
            is_last, done = number == len(runs) - 1, 0
            may_cut = in_headland(space, poses) & (direction > 0)
            may_cut[-1] &= is_last
            fields = range(len(crop.windows))
            widths_m = np.sum([standing_widths(crop, field, space.vehicle, poses, may_cut) for field in fields], axis=0)
            for first, last in spans_of(np.flatnonzero(widths_m), gap):
                end = len(poses) - 1 if is_last and last + gap >= len(poses) else min(last + 1, len(poses) - 1)
                first = max(first - 1, 0)
                legs += [
                    (LegKind.GOTO, Stretch(poses[done : first + 1, :2], 1)),
                    (LegKind.OPEN, Stretch(poses[first : end + 1, :2], 1)),
                ]
                cuts.append(poses[first : end + (is_last or end < len(poses) - 1)])
                sweep(crop, space.vehicle, cuts[-1], self._passes.hairline_m)
                done, area_m2 = end, area_m2 + SPACING_M * float(np.sum(widths_m[first : end + 1]))
            if done < len(poses) - 1:
                legs.append((LegKind.GOTO, Stretch(poses[done:, :2], direction)))
        rest = each._replace(first=joined + 1)
        widths_m = self._courses.widths_m(crop, rest)
        first = rest.first + int(np.argmax(widths_m > 0))
        course = self._courses.course(each.row, each.sense).poses
        legs.append(
            (
                LegKind.OPEN if legs and legs[-1][0] == LegKind.OPEN and first <= rest.first + gap else LegKind.GOTO,
                Stretch(course[joined:first, :2], 1),
            )
        )
        start = np.array([*start[:3], 0.0, runs[0][1] if runs else 1])
        opening = Opening(
            start,
            [leg for leg in legs if len(leg[1].points) > 1],
            cuts,
            np.vstack([start[:3], *(poses for poses, _ in runs)]),
            cost,
        )
        return RowPass(each.row, each.sense, first, each.last, area_m2 + SPACING_M * float(widths_m.sum()), opening)

    def onto(self, targets: list[RowPass], starts: Floats, most: float = math.inf) -> tuple[int, RowPass] | None:
        """The start that it takes, and one of the passes as it will then be cut, with its opening."""
        if not len(starts):
            return None
        tables, indices = zip(*map(self._goals, targets), strict=True)
        joins = [(each, index) for each, own in zip(targets, indices, strict=True) for index in own]
        is_long = max(each.last - each.first for each in targets) * SPACING_M > self._settings.near_m / 2
        is_vital = is_long and self._courses.is_outer_round(targets[0].row)
        tries = self._settings.tries if is_vital else self._settings.inner_tries
        tries = tries if math.isinf(most) else self._settings.patience
        goals = np.vstack(tables)
        goals[:, COST] -= tables[0][:, COST].min()
        if not (found := opening_way(self._space, self._settings.packed(), starts, goals, tries, most)):
            return None
        start = starts[found.start]
        return found.start, self._carried_out(start, found.curve, *joins[found.goal], found.cost - start[3])

    def _meets_crop(self, field: int, poses: Floats) -> Bools:
        return standing_widths(self._space.crop, field, self._space.vehicle, poses, np.ones(len(poses), bool)) > 0

    def _facing(self, field: int, poses: Floats) -> Floats:
        """Those that can drive straight up to standing crop, and into it."""
        space, front_m = self._space, self._space.vehicle.front_m
        poses = poses[self._meets_crop(field, _moved(poses, 2 * _GRID_M))]
        for ahead_m, all_cut in ((0.0, False), (-front_m, False), (front_m + 3 * _GRID_M, True)):
            poses = poses[fit_mask(space, _moved(poses, ahead_m), 0.0, all_cut)]
        return poses

    def _alongside(self, field: int, poses: Floats) -> Floats:
        """Those with standing crop just beside the header. A narrow lane has no room to face it."""
        left, right = (self._meets_crop(field, _moved(poses, 0.0, side * 2 * _GRID_M)) for side in (1, -1))
        poses = poses[left | right]
        return poses[fit_mask(self._space, poses, 0.0, False)]

    def starts_near(self, place: Floats, field: int, exits: Floats, most: float, faces: bool) -> Floats:
        """The poses there that face standing crop, or lie alongside it, and that a way from these exits may reach."""
        space, steps_m = self._space, np.arange(-_GRID_REACH_M, _GRID_REACH_M + _GRID_M, _GRID_M)
        grid = np.meshgrid(place[0] + steps_m, place[1] + steps_m, np.arange(_HEADINGS) * math.tau / _HEADINGS)
        poses = np.column_stack([part.ravel() for part in grid])
        poses = (self._facing if faces else self._alongside)(field, poses[~self._meets_crop(field, poses)])
        if not len(poses):
            return np.empty((0, DIRECTION + 1))
        offsets = poses[:, :2] - exits[0, :2]
        fill_guide(
            space, guide := blank_guide(space), exits, pose_of(poses, int(np.argmin(np.hypot(*offsets.T)))), most, -1.0
        )
        costs = np.array([estimate(space, guide, pose_of(poses, index)) for index in range(len(poses))])
        costs += _ASKEW_M_PER_RAD * turn_between(np.arctan2(offsets[:, 1], offsets[:, 0]), poses[:, 2])
        return np.column_stack([poses, costs, np.ones(len(poses))])[np.isfinite(costs)]
