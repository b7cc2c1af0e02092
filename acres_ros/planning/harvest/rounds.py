"""The order of a headland's passes: in at the gate, and then on round the field, from the outside in."""

import math

from acres_ros.core.records import Floats
from acres_ros.farm.rows import RowKind
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import turn_between
from acres_ros.planning.harvest.approach import entrances, way_in
from acres_ros.planning.harvest.draft import Draft
from acres_ros.planning.harvest.passes import Pass

_WAYS_OUT = 6  # The most swaths that are cut for one
_MOSTLY = 0.85  # Of a stage of the first round, after which it ends
_BESIDE_WIDTHS, _BESIDE_RAD = 3.0, 0.3  # From one round's start to the next one's, at the same corner


class RoundCutter:
    def __init__(self, draft: Draft, field: int) -> None:
        self._draft, self._field, self._skills = draft, field, draft.skills
        self._courses, self._settings = draft.skills.courses, draft.skills.settings

    def _rank(self, each: Pass) -> int:
        return self._courses.rows[each.row].rank

    def _sides(self, *senses: int) -> list[Pass]:
        return self._draft.standing(self._field, RowKind.HEADLAND, senses)

    def _cut_since(self, count: int) -> float:
        return sum(each.area_m2 for each in self._draft.passes[count:])

    def _up_to(self, each: Pass, most_m2: float) -> Pass:
        count = max((each.last - each.first) * min(most_m2 / each.area_m2, 1.0), self._settings.next_m / SPACING_M)
        return each.between(each.first, each.first + round(count))

    def _beside(self, each: Pass, passes: list[Pass]) -> list[Pass]:
        """The passes of further rounds that start beside this one, and which a corner may lead onto as well."""
        start, found = self._courses.poses_of(each)[0], []
        for other in passes:
            at, apart = self._courses.poses_of(other)[0], self._rank(other) - self._rank(each)
            is_near = math.dist(start[:2], at[:2]) < _BESIDE_WIDTHS * self._skills.space.vehicle.width_m * apart
            if is_near and other.sense == each.sense and turn_between(start[2], at[2]) < _BESIDE_RAD:
                found.append(other)
        return found

    def _from_here(self, each: Pass) -> Pass:
        return each.between(self._courses.index_near(each, *self._skills.pose[:2]), each.last)

    def _ways_back(self, most_m2: float) -> list[Pass]:
        """The rounds that pass the machine the other way, from there on. The outer ones come first."""
        skills, settings = self._skills, self._settings
        passes = [
            self._up_to(each, most_m2)
            for each in map(self._from_here, self._sides(1, -1))
            if skills.away_m(each) < settings.next_m / 2
            and turn_between(skills.pose.yaw_rad, self._courses.poses_of(each)[0, 2]) > 3 * math.pi / 4
            and each.area_m2 > settings.scrap_m2
        ]
        return sorted(passes, key=lambda each: (self._rank(each), round(skills.away_m(each), 2)))

    def _cut_one(self, passes: list[Pass], most_m2: float = math.inf) -> bool:
        """It goes on the same way round for as long as it can, and cuts about so much at most.

        Where its one swath ends in a point of the field, it turns about before that.
        """
        draft, settings = self._draft, self._settings

        def cost(each: Pass) -> tuple[bool, float]:
            away_m, turns_about = draft.turning_m(each), bool(draft.passes) and each.sense != draft.passes[-1].sense
            cost_m = away_m + settings.round_cost_m * self._rank(each) + settings.about_cost_m * turns_about
            return turns_about or away_m > settings.next_m, cost_m

        passes = sorted((self._up_to(each, most_m2) for each in passes), key=cost)
        if passes and not cost(passes[0])[0] and draft.take(passes[0], others=self._beside(passes[0], passes)):
            return True
        back = self._ways_back(most_m2) if passes and draft.passes else []
        if back and not self._skills.can_go_home() and draft.take(back[0], others=back[1:]):
            return True
        return any(draft.take(each, others=self._beside(each, passes)) for each in passes)

    def _go_out(self, count: int, sense: int, length_m2: float, ends_there: bool) -> bool:
        """On into standing crop, until about so much has been cut since that pass."""
        while (rest_m2 := length_m2 - self._cut_since(count)) > (1 - _MOSTLY) * length_m2:
            self._draft.hemmed.add(self._draft.passes[-1])
            if not self._cut_one(self._sides(sense), rest_m2 if ends_there else math.inf):
                return False
        return True

    def _widen(self, last: Pass) -> bool:
        """Cuts a bay to turn in: one more round beside the end of this pass, up to abreast of it."""
        end, count = self._courses.poses_of(last)[-1], round(self._settings.bay_m / SPACING_M)
        for each in sorted(self._sides(last.sense), key=self._rank):
            abreast = self._courses.index_near(each, *end[:2])
            bay = each.between(abreast - count, abreast)
            away_m = math.dist(self._courses.poses_of(bay)[-1, :2], end[:2])
            is_beside = bay.last - bay.first > count // 2 and away_m < self._settings.bay_m
            if is_beside and self._draft.take(bay):
                self._draft.hemmed.add(self._draft.passes[-1])
                return True
        return False

    def _come_back(self, origin: Floats, length_m2: float) -> None:
        """Turns about, and cuts beside the way out."""
        draft, count, last, next_m = self._draft, len(self._draft.passes), self._draft.passes[-1], self._settings.next_m
        draft.hemmed.add(last)
        while not (is_under_way := len(draft.passes) > count) or math.dist(self._skills.pose[:2], origin) > next_m:
            passes = [
                self._from_here(each)
                for each in self._sides(-last.sense)
                if is_under_way or abs(self._rank(each) - self._rank(last)) == 1
            ]
            near = [
                each for each in passes if draft.turning_m(each) < next_m and each.area_m2 > self._settings.scrap_m2
            ]
            near = sorted((self._up_to(each, length_m2 - self._cut_since(count)) for each in near), key=draft.turning_m)
            if any(map(draft.take, sorted(near, key=self._rank))):
                continue
            if is_under_way or not self._widen(last):
                return
            count = len(draft.passes)

    def _cut_way_out(self) -> None:
        """Short swaths near the machine, until there is room to leave for the pit."""
        for _ in range(_WAYS_OUT):
            if self._skills.can_go_home():
                return
            self._draft.hemmed.add(self._draft.passes[-1])
            sides = [
                each.between(each.first, each.first + round(self._settings.bay_m / SPACING_M))
                for each in self._sides(1, -1)
            ]
            if not self._cut_one([each for each in sides if self._skills.away_m(each) < self._settings.next_m]):
                return

    def enter(self, tank_m2: float) -> None:
        """With the first round, on whose ways all else depends."""
        with self._skills.searching_long():
            self._cut_first(tank_m2)

    def _cut_first(self, tank_m2: float) -> None:
        """In its one swath the machine cannot turn, so the first round must not overfill the tank.

        A longer one is cut in stages. Each goes out and comes back, which leaves a road by which the next one starts.
        """
        draft, stage_m2 = self._draft, self._settings.stage_share * tank_m2
        whole = entrances(self._skills, self._field)
        short = [*filter(None, map(draft.short_of_dead_ends, whole))]
        if not (targets := [each for each in short if each in whole] or short):
            return
        count, left_m2 = len(draft.passes), sum(each.area_m2 for each in self._sides(1) if self._rank(each) == 0)
        first_m2 = stage_m2 if left_m2 > 2 * stage_m2 else math.inf
        if not (first := way_in(self._skills, [self._up_to(each, first_m2) for each in targets])):
            return
        draft.cut(first)
        while left_m2 > 2 * stage_m2:
            if not self._go_out(count, first.sense, stage_m2, True):
                return
            if self._skills.is_dead_end(draft.passes[-1]):  # A corner has no room to turn about.
                draft.hemmed.add(draft.passes[-1])
                self._cut_one(self._sides(first.sense), 0.0)
            out_m2, there = self._cut_since(count), self._skills.pose[:2]
            self._come_back(self._courses.poses_of(draft.passes[count])[0, :2], out_m2)
            self._cut_way_out()
            count, left_m2 = len(draft.passes), left_m2 - out_m2
            onward = [
                each
                for each in self._sides(first.sense)
                if math.dist(there, self._courses.poses_of(each)[0, :2]) < self._settings.next_m
            ]
            if not self._cut_one(onward, stage_m2 if left_m2 > 2 * stage_m2 else math.inf):
                return
        self._go_out(count, first.sense, left_m2, False)

    def cut_all(self) -> None:
        while self._cut_one(self._sides(1, -1)):
            pass
