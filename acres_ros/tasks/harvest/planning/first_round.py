"""The first round of a field, from its gate.

In that one swath the machine cannot turn, so it must not overfill the tank. A longer round is cut in stages.
Each goes out and comes back, which leaves a road by which the next one starts.
"""

import math

from acres_ros.core.records import Floats
from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.planning.approach import entrances, way_in
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.rounds import RoundCutter

_WAYS_OUT = 6  # The most swaths that are cut for one
_MOSTLY = 0.85  # Of a stage of the first round, after which it ends


class FirstRound:
    def __init__(self, draft: Draft, field: int) -> None:
        self._draft, self._field, self._skills, self._rounds = draft, field, draft.skills, RoundCutter(draft, field)
        self._courses, self._settings = draft.skills.courses, draft.skills.settings

    def _cut_since(self, count: int) -> float:
        return sum(each.area_m2 for each in self._draft.passes[count:])

    def _go_out(self, count: int, sense: int, length_m2: float, ends_there: bool) -> bool:
        """On into standing crop, until about so much has been cut since that pass."""
        while (rest_m2 := length_m2 - self._cut_since(count)) > (1 - _MOSTLY) * length_m2:
            self._draft.note_hemmed()
            if not self._rounds.cut_one(self._rounds.sides(sense), rest_m2 if ends_there else math.inf):
                return False
        return True

    def _widen(self, last: RowPass) -> bool:
        """Cuts a bay to turn in: one more round beside the end of this pass, up to abreast of it."""
        end, count = self._courses.poses_of(last)[-1], round(self._settings.bay_m / SPACING_M)
        for each in sorted(self._rounds.sides(last.sense), key=self._rounds.rank):
            abreast = self._courses.index_near(each, *end[:2])
            bay = each.between(abreast - count, abreast)
            away_m = math.dist(self._courses.poses_of(bay)[-1, :2], end[:2])
            is_beside = bay.last - bay.first > count // 2 and away_m < self._settings.bay_m
            if is_beside and self._draft.take(bay):
                self._draft.note_hemmed()
                return True
        return False

    def _come_back(self, origin: Floats, length_m2: float) -> None:
        """Turns about, and cuts beside the way out."""
        draft, count, last, next_m = self._draft, len(self._draft.passes), self._draft.passes[-1], self._settings.next_m
        draft.note_hemmed()
        while not (is_under_way := len(draft.passes) > count) or math.dist(self._skills.pose[:2], origin) > next_m:
            passes = [
                self._rounds.from_here(each)
                for each in self._rounds.sides(-last.sense)
                if is_under_way or abs(self._rounds.rank(each) - self._rounds.rank(last)) == 1
            ]
            near = [
                self._rounds.up_to(each, length_m2 - self._cut_since(count))
                for each in passes
                if draft.turning_m(each) < next_m and each.area_m2 > self._settings.scrap_m2
            ]
            if any(map(draft.take, sorted(near, key=lambda each: (self._rounds.rank(each), draft.turning_m(each))))):
                continue
            if is_under_way or not self._widen(last):
                return
            count = len(draft.passes)

    def _cut_way_out(self) -> None:
        """Short swaths near the machine, until there is room to leave for the pit."""
        for _ in range(_WAYS_OUT):
            if self._draft.can_go_home():
                return
            self._draft.note_hemmed()
            sides = [
                each.between(each.first, each.first + round(self._settings.bay_m / SPACING_M))
                for each in self._rounds.sides(1, -1)
            ]
            if not self._rounds.cut_one([each for each in sides if self._skills.away_m(each) < self._settings.next_m]):
                return

    def cut(self, stage_m2: float) -> None:
        """All else depends on its ways, so each gets the longest search."""
        with self._skills.searching_long():
            self._cut_in_stages(stage_m2)

    def _cut_in_stages(self, stage_m2: float) -> None:
        draft, whole = self._draft, entrances(self._skills, self._field)
        short = [*filter(None, map(draft.short_of_dead_ends, whole))]
        if not (targets := [each for each in short if each in whole] or short):
            return
        count = len(draft.passes)
        left_m2 = sum(each.area_m2 for each in self._rounds.sides(1) if self._rounds.rank(each) == 0)
        first_m2 = stage_m2 if left_m2 > 2 * stage_m2 else math.inf
        if not (first := way_in(self._skills, [self._rounds.up_to(each, first_m2) for each in targets])):
            return
        draft.cut(first)
        while left_m2 > 2 * stage_m2:
            if not self._go_out(count, first.sense, stage_m2, True):
                return
            if self._skills.is_dead_end(draft.passes[-1]):  # A corner has no room to turn about.
                draft.note_hemmed()
                self._rounds.cut_one(self._rounds.sides(first.sense), 0.0)
            out_m2, there = self._cut_since(count), self._skills.pose[:2]
            self._come_back(self._courses.poses_of(draft.passes[count])[0, :2], out_m2)
            self._cut_way_out()
            count, left_m2 = len(draft.passes), left_m2 - out_m2
            onward = [
                each
                for each in self._rounds.sides(first.sense)
                if math.dist(there, self._courses.poses_of(each)[0, :2]) < self._settings.next_m
            ]
            if not self._rounds.cut_one(onward, stage_m2 if left_m2 > 2 * stage_m2 else math.inf):
                return
        self._go_out(count, first.sense, left_m2, False)
