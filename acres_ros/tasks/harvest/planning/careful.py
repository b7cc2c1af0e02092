"""A draft for ground on which the machine can carry little, or cannot go everywhere.

It can leave for the pit after any pass. So it cuts all rounds abreast, a stage at a time, and backs out of each swath.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile

from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.planning.approach import approach, entrances, way_in
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.known_ways import WaysHome
from acres_ros.tasks.harvest.planning.loads import Loads
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.rounds import RoundCutter
from acres_ros.tasks.harvest.planning.skills import Skills

_SHARES = (1.0, 0.6, 0.25)  # Of a pass, that are tried until a way leads home from its end


def _first_part(each: RowPass, parts: float) -> RowPass:
    return each.between(each.first, each.first + (each.last - each.first) // max(math.ceil(parts), 1))


class CarefulDraft(Draft):
    def __init__(self, skills: Skills, progress: Callable[[str], None], loads: Loads, tank_m2: float) -> None:
        skills.let_back_along(skills.settings.careful_backing_m)
        super().__init__(skills, progress)
        self._loads, self._tank_m2, self._is_bold = loads, tank_m2, False
        self._home = WaysHome()
        self._from_home_at = -1  # The count of passes at which it last began to seek from there
        self._one_way = set[tuple[int, int]]()  # The rows, each with a sense, that could be entered but not left

    def _most_m2(self, each: RowPass) -> float:
        """That it may cut of a pass in one go."""
        load = min(self._loads.least, self._loads.on(self.skills, each))
        return self.skills.settings.hemmed_share * load * self._tank_m2

    def _with_way_home(self, each: RowPass | None) -> RowPass | None:
        """This pass, to which a way is known, or as much of it as can be carried and left again.

        A bold draft also takes a short part that cannot be left, since the next pass may make room.
        """
        if not each:
            return None
        skills, way = self.skills, self.skills.way_to(each)
        hemmed_m2 = sum(other.area_m2 for other in takewhile(self.hemmed.__contains__, self.passes[::-1]))
        assert way
        for share in _SHARES:
            part = each.between(each.first, each.first + round(share * (each.last - each.first)))
            skills.ways[skills.at, part] = way
            (trial := skills.fork()).harvest_pass(part)
            is_carried = not hemmed_m2 or hemmed_m2 + part.area_m2 <= self._loads.along(trial.legs) * self._tank_m2
            if is_carried and self._home.find(trial):
                return part
        part = each.between(each.first, each.first + round(skills.settings.bay_m / SPACING_M))
        if not (self._is_bold and is_carried and hemmed_m2 + 2 * part.area_m2 < self._most_m2(part)):
            return None
        skills.ways[skills.at, part] = way
        self.hemmed.add(part)
        return part

    def _by_way_of_home(self, each: RowPass) -> RowPass | None:
        skills, home = self.skills, self.skills.fork()
        home.drive_to(skills.job.start, "")
        if not ((found := approach(home, each)) and (way := home.way_to(found))):
            return None
        skills.ways[skills.at, found] = way._replace(stretches=[*home.legs[0].stretches, *way.stretches])
        self.by_way_of_home.add(self.passes[-1])
        return found

    def _approach(self, each: RowPass, most: float, others: Sequence[RowPass]) -> RowPass | None:
        is_from_home = self._from_home_at == len(self.passes) and math.isinf(most)
        found = self._by_way_of_home(each) if is_from_home else super()._approach(each, most, others)
        if found and not (found := self._with_way_home(found)):
            self._one_way.add((each.row, each.sense))
        return found

    def keep(self, count: int) -> None:
        self._home.forget()
        super().keep(count)

    def takes_up(self) -> bool:
        """If nothing more is found from where the machine stands, it seeks its next pass from the lot."""
        if super().takes_up():
            return True
        if not self.passes or self._from_home_at == len(self.passes) or not self.can_go_home():
            return False
        self._from_home_at, self._failed, self._misses = len(self.passes), {}, 0
        return True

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

    @contextmanager
    def _boldly(self) -> Iterator[None]:
        self._is_bold = True
        yield
        self._is_bold = False

    def _makes_room(self, rounds: RoundCutter, stages: list[RowPass]) -> bool:
        """Cuts a bay where a single swath could not be left. It is taken back if the bay cannot be left either."""
        count, stages = len(self.passes), [each for each in stages if each[:2] in self._one_way]
        self._failed = {each: near for each, near in self._failed.items() if each[:2] not in self._one_way}
        self._one_way.clear()
        self.try_afresh()
        with self._boldly():
            if rounds.cut_one(stages):
                self._widen(rounds)
        if not self.can_go_home() and count < len(self.passes):
            self.keep(count)
        return len(self.passes) > count

    def _stages(self, passes: list[RowPass]) -> list[RowPass]:
        count = self.skills.settings.abreast_m / SPACING_M
        return [_first_part(each, (each.last - each.first) / count) for each in passes]

    def open_field(self, field: int, stage_m2: float) -> None:
        if targets := self._stages(entrances(self.skills, field)):
            targets = [_first_part(each, each.area_m2 / self._most_m2(each)) for each in targets]
            with self.skills.searching_long(), self._boldly():
                if first := self._with_way_home(way_in(self.skills, targets)):
                    self.cut(first)
                    self._widen(RoundCutter(self, field))

    def cut_rounds(self, field: int, stage_m2: float, unloads_left: bool) -> None:
        rounds = RoundCutter(self, field)
        while field in self.skills.begun:
            if rounds.cut_one(self._stages(rounds.sides(1, -1))):
                self._widen(rounds)
            elif not self._makes_room(rounds, self._stages(rounds.sides(1, -1))):
                return

    def pieces(self, most_m2: Callable[[RowPass], float]) -> list[RowPass]:
        return self.passes
