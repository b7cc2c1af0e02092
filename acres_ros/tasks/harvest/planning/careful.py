"""A draft for ground on which the machine can carry little, or cannot go everywhere.

It can leave for the pit after any pass. So it cuts all rounds abreast, a stage at a time, and backs out of each swath.
"""

import math
from collections.abc import Callable, Sequence

from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.planning.approach import entrances, way_in
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.rounds import RoundCutter
from acres_ros.tasks.harvest.planning.skills import Skills

_SHARES = (1.0, 0.6, 0.25)  # Of a pass, that are tried until a way leads home from its end


def _first_part(each: RowPass, parts: float) -> RowPass:
    return each.between(each.first, each.first + (each.last - each.first) // max(math.ceil(parts), 1))


class CarefulDraft(Draft):
    """`most_m2` is the most that the machine may cut of a pass in one go."""

    def __init__(self, skills: Skills, progress: Callable[[str], None], most_m2: Callable[[RowPass], float]) -> None:
        skills.let_back_along(skills.settings.abreast_m + skills.settings.bay_m)
        super().__init__(skills, progress)
        self._most_m2 = most_m2

    def _with_way_home(self, each: RowPass | None) -> RowPass | None:
        """This pass, to which a way is known, or as much of it as can be left again."""
        if not each:
            return None
        skills, way = self.skills, self.skills.way_to(each)
        assert way
        for share in _SHARES:
            part = each.between(each.first, each.first + round(share * (each.last - each.first)))
            (trial := skills.fork()).note_cut(part)
            if trial.can_go_home():
                skills.ways[skills.at, part] = way
                return part
        return None

    def _approach(self, each: RowPass, most: float, others: Sequence[RowPass]) -> RowPass | None:
        return self._with_way_home(super()._approach(each, most, others))

    def take(self, each: RowPass, most: float = math.inf, others: Sequence[RowPass] = ()) -> bool:
        count, rest = len(self.passes), each
        while super().take(part := _first_part(rest, rest.area_m2 / self._most_m2(rest)), most, others):
            if self.passes[-1].end != part.end or part.last == each.last:
                break
            rest, others = each.between(part.last + 1, each.last), ()
        return len(self.passes) > count

    def _widen(self, rounds: RoundCutter) -> None:
        """Cuts the other rounds beside the last pass."""
        lead, courses, settings = self.passes[-1], self.skills.courses, self.skills.settings
        end, ranks = courses.poses_of(lead)[-1, :2], {rounds.rank(lead)}
        while True:
            beside = []
            for each in (each for each in rounds.sides(lead.sense) if rounds.rank(each) not in ranks):
                last = courses.index_near(each, *end)
                part = each.between(each.first, last if (each.last - last) * SPACING_M > settings.bay_m else each.last)
                is_abreast = math.dist(courses.poses_of(part)[-1, :2], end) < 2 * settings.bay_m
                if is_abreast and 0 < (part.last - part.first) * SPACING_M < 2 * settings.abreast_m:
                    beside.append(part)
            if not any(map(self.take, sorted(beside, key=rounds.rank))):
                return
            ranks.add(rounds.rank(self.passes[-1]))

    def cut_rounds(self, field: int) -> None:
        skills, rounds = self.skills, RoundCutter(self, field)

        def stages(passes: list[RowPass]) -> list[RowPass]:
            count = skills.settings.abreast_m / SPACING_M
            return [_first_part(each, (each.last - each.first) / count) for each in passes]

        if targets := stages(entrances(skills, field)):
            targets = [_first_part(each, each.area_m2 / self._most_m2(each)) for each in targets]
            with skills.searching_long():
                first = self._with_way_home(way_in(skills, targets))
            if first:
                self.cut(first)
                self._widen(rounds)
        while field in skills.begun and rounds.cut_one(stages(rounds.sides(1, -1))):
            self._widen(rounds)
