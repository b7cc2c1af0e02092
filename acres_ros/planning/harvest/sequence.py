"""The order of all passes of a job. Each can be reached over ground that is open or cut by then."""

import math
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Floats
from acres_ros.farm.rows import RowKind
from acres_ros.geometry.curves import DUBINS, LENGTH, curves_between
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import along_arc
from acres_ros.planning.harvest.passes import Pass, forget_specks
from acres_ros.planning.harvest.skills import Skills
from acres_ros.planning.scouting import NoRoute
from acres_ros.planning.solvers import OptionGraph, Solver
from acres_ros.routing.space import pose_of

_TRIED_AT_ONCE = 6
_CANNOT_M = 1e4


class _Round(IntEnum):
    FIRST = 0
    SCRAPS = 1
    LAST_RESORT = 2


@compiled_allocating
def _turn_lengths(exits: Floats, entries: Floats, depths_m: Floats, radius_m: float) -> Floats:
    """In the open. With no depth the machine has backed out, and needs no turn."""
    lengths_m = np.empty((len(exits), len(entries)))
    for i in range(len(exits)):
        start = along_arc(pose_of(exits, i), 0.0, depths_m[i])
        for j in range(len(entries)):
            least_m = math.inf
            for curve in curves_between(DUBINS, start, pose_of(entries, j), radius_m):
                least_m = min(least_m, curve[0, LENGTH] + curve[1, LENGTH] + curve[2, LENGTH])
            backed_m = math.hypot(exits[i, 0] - entries[j, 0], exits[i, 1] - entries[j, 1]) + radius_m
            lengths_m[i, j] = depths_m[i] + least_m if depths_m[i] else backed_m
    return lengths_m


class Sequencer:
    """Headlands first, each the cheapest to reach. Then the straight rows, in the order that `solver` gives.

    What cannot be reached yet is tried again when more has been cut. With no solver the rows go side by side.
    """

    def __init__(self, skills: Skills, solver: Callable[[], Solver] | None, progress: Callable[[str], None]) -> None:
        self._skills, self._courses, self._solver, self._progress = skills, skills.courses, solver, progress
        self.passes, self._round = list[Pass](), _Round.FIRST
        self._failed: dict[Pass, float] = {}  # With the area that had been cut near it by then

    def _standing(self, rows: list[int], senses: tuple[int, ...] = (1, -1)) -> list[Pass]:
        crop = self._skills.space.crop
        found = [each for row in rows for sense in senses for each in self._courses.standing(crop, row, sense)]
        return [*map(self._skills.with_scraps, found)] if self._round > _Round.FIRST else found

    def _away_m(self, each: Pass) -> float:
        return math.dist(self._skills.pose[:2], self._courses.poses_of(each)[0, :2])

    def _cut_near(self, each: Pass) -> float:
        """The count of passes that have come near its start. A search that failed is tried again only after another."""
        start, reach_m = self._courses.poses_of(each)[0, :2], 2 * self._skills.settings.run_m
        return sum(
            np.hypot(*(self._courses.poses_of(other)[::8, :2] - start).T).min() < reach_m for other in self.passes
        )

    def _take(self, each: Pass) -> bool:
        if each in self._failed and self._failed[each] == self._cut_near(each):
            return False
        settings, way = self._skills.settings, self._skills.way_to(each)
        is_scrap = self.passes and self._round < _Round.LAST_RESORT and each.area_m2 < settings.scrap_m2
        if not way or (is_scrap and way.cost > settings.scrap_way_m):
            self._failed[each] = self._cut_near(each)
            return False
        self._skills.note_cut(each)
        self.passes.append(each)
        self._progress(f"pass {len(self.passes)}")
        return True

    def _open_ones(self, rows: list[int], senses: tuple[int, ...] = (1, -1)) -> list[Pass]:
        """Those that the machine can line up with, the nearest first."""
        found = [each for each in self._standing(rows, senses) if self._skills.entries(each).indices]
        return sorted(
            found, key=lambda each: round(self._away_m(each) + self._ring_cost(each) + self._backing_cost(each), 3)
        )

    def _ring_cost(self, each: Pass) -> float:
        return self._skills.settings.ring_cost_m * self._courses.rows[each.row].ring

    def _headlands(self, field: int) -> bool:
        count, rows = len(self.passes), self._courses.of_kind(field, RowKind.HEADLAND)
        while choices := self._open_ones(rows):
            ways = {each: self._skills.way_to(each, searches=False) for each in choices[:_TRIED_AT_ONCE]}
            costs = {
                each: round(way.cost + self._ring_cost(each) + self._backing_cost(each), 3)
                for each, way in ways.items()
                if way
            }
            if not any(map(self._take, [*sorted(costs, key=costs.__getitem__), *choices])):
                break
        return len(self.passes) > count

    def _ramps(self, field: int) -> bool:
        """One onto the outer ring, and then from the same place one onto each further ring."""
        rows, count = self._courses.of_kind(field, RowKind.RAMP), len(self.passes)
        for first in self._open_ones([row for row in rows if self._courses.rows[row].ring == 0], (1,)):
            if self._take(first):
                start, width_m = self._courses.rows[first.row].line[0], self._skills.space.vehicle.width_m
                for row in rows:
                    if row != first.row and math.dist(self._courses.rows[row].line[0], start) < 1.5 * width_m:
                        for each in self._standing([row], (1,))[:1]:
                            self._take(each)
                break
        return len(self.passes) > count

    def _backing_cost(self, each: Pass) -> float:
        return (
            self._skills.is_dead_end(each)
            * (each.last - each.first)
            * SPACING_M
            * self._skills.space.rules.backward_weight
        )

    def _tour(self, rows: list[int]) -> list[Pass]:
        skills, forwards = self._skills, self._standing(rows, (1,))
        if not forwards:
            return []
        options = [option for each in forwards for option in (each, self._courses.reversed(each))]
        if self._solver is None:
            return self._side_by_side(options)
        settings, vehicle = skills.settings, skills.space.vehicle
        dead = np.array([False, *map(self._skills.is_dead_end, options)])
        starts, ends = (
            np.array([skills.pose, *(self._courses.poses_of(each)[end] for each in options)]) for end in (0, -1)
        )
        laps_m = np.array([0, *(_CANNOT_M * (not skills.entries(each).indices) for each in options)], float)
        laps_m[1:] += [*map(self._backing_cost, options)]
        entries = np.array([along_arc(pose_of(starts, index), 0.0, -settings.lead_m) for index in range(len(starts))])
        exits = np.where(dead[:, None], starts, ends)
        radius_m = skills.space.search.turn_radii * vehicle.min_turn_radius_m
        legs_m = _turn_lengths(exits, entries, settings.turn_depth_m * ~dead, radius_m).round(2)
        legs_m[:, 0] = 0.0
        graph = OptionGraph(legs_m, laps_m.round(2), np.arange(-1, len(options)) // 2)
        return [options[stop - 1] for stop in self._solver()(graph) or ()]

    def _side_by_side(self, options: list[Pass]) -> list[Pass]:
        pairs = list(zip(options[::2], options[1::2], strict=True))
        pairs = pairs if min(map(self._away_m, pairs[0])) <= min(map(self._away_m, pairs[-1])) else pairs[::-1]
        tour, here = [], np.array(self._skills.pose[:2])
        for pair in pairs:
            tour.append(min(pair, key=lambda each: math.dist(here, self._courses.poses_of(each)[0, :2])))
            here = self._courses.poses_of(tour[-1])[-1, :2]
        return tour

    def _straights(self, field: int) -> bool:
        """Stops early when a headland has come within reach, since that gives room to turn."""
        count, tour = len(self.passes), self._tour(self._courses.of_kind(field, RowKind.STRAIGHT))
        is_hemmed = sum(map(self._backing_cost, tour)) > self._skills.settings.ramp_cost_m
        if is_hemmed and self._standing(self._courses.of_kind(field, RowKind.HEADLAND)) and self._ramps(field):
            return True
        for planned in tour:
            for wanted in (planned, self._courses.reversed(planned)):
                now = [
                    each
                    for each in self._standing([wanted.row], (wanted.sense,))
                    if each.first <= wanted.last and wanted.first <= each.last
                ]
                if now and self._take(now[0]):
                    if self._skills.room_after(
                        now[0]
                    ) * SPACING_M < self._skills.space.vehicle.length_m and self._headlands(field):
                        return True
                    break
        return len(self.passes) > count

    def _left_m2(self, field: int) -> float:
        return self._skills.space.crop.area_m2(field)

    def _work(self, field: int, most_left: float) -> bool:
        count, allowed_m2 = len(self.passes), most_left * self._skills.job.site.shapes[field].area
        while self._headlands(field) | self._straights(field) or (
            self._left_m2(field) > allowed_m2 and self._ramps(field)
        ):
            pass
        return len(self.passes) > count

    def run(self, order: list[int], most_left: float) -> list[Pass]:
        """Raises `NoRoute` if too much is left.

        A second round clears the scraps that block a row. As a last resort it goes any way for a pass, however small,
        and the tail may swing over crop; a wheel never does.
        """
        skills, shapes = self._skills, self._skills.job.site.shapes
        for self._round in _Round:
            self._failed = {}
            if self._round > _Round.FIRST:
                forget_specks(skills.space.crop, skills.settings.speck_m2)
            if self._round == _Round.LAST_RESORT:
                skills.let_tail_swing()
            while [field for field in order if self._work(field, most_left)]:
                pass
            left = {field: self._left_m2(field) / shapes[field].area for field in order}
            is_enough = np.average(list(left.values()), weights=[shapes[field].area for field in order]) <= most_left
            if is_enough and self._round > _Round.FIRST:
                return self.passes
        worst = max(order, key=left.__getitem__)
        raise NoRoute(
            f"Field {skills.job.site.fields[worst].id!r} cannot be harvested: {self._reason(worst, left[worst])}."
        )

    def _reason(self, field: int, left: float) -> str:
        rows = [number for number, row in enumerate(self._courses.rows) if row.field == field]
        if any(each.row in rows for each in self.passes):
            return f"{left:.1%} of it would stay, where the machine has no room to line up with a row"
        if not self._standing(rows):
            return "it is too small or too narrow for the machine"
        if self._open_ones(rows):
            return "no way that is wide enough leads to it"
        return "there is no room beside it for the machine to line up with a row"
