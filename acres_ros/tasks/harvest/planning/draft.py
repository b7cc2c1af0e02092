"""An order of passes while it is being made: each is found a way, and then taken to be cut."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import turn_between
from acres_ros.tasks.harvest.fields.crop import Stand
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.approach import approach, is_within_reach
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import Skills

_STRIDE = 8  # Poses of a pass, in telling whether it came near a place


class Draft(ABC):
    """With a `fill`, it leaves the thin ends of passes, where less than that share of the header would meet crop."""

    def __init__(self, skills: Skills, progress: Callable[[str], None], fill: float = 0.0) -> None:
        self.skills, self.fill, self._start, self._progress = skills, fill, skills.fork(), progress
        self.passes, self.hemmed = list[RowPass](), set[RowPass]()
        self.by_way_of_home = set[RowPass]()  # The way on from each of these leads past the lot.
        self.expected = skills.space.crop.copy()  # As the judge will find it: with hairlines and specks
        self._caution = skills.caution
        self._failed = dict[RowPass, int]()  # With the count of passes that had come near it by then
        self._dead_ends, self._put_off, self._taken_back = list[RowPass](), set[int](), 0
        self._misses, self.is_stuck, self._is_shut_in = 0, False, False  # Where the machine now is

    @abstractmethod
    def open_field(self, field: int, stage_m2: float) -> None:
        """Gets in at its gate. A stage is the crop that it may cut with no stubble beside it."""

    @abstractmethod
    def cut_rounds(self, field: int, stage_m2: float, unloads_left: bool) -> None:
        """As much of the headland as can be reached."""

    @abstractmethod
    def pieces(self, most_m2: Callable[[RowPass], float]) -> list[RowPass]:
        """The passes, split where the machine may leave for the pit."""

    def area_m2(self, field: int, *stands: Stand) -> float:
        return sum(self.expected.area_m2(field, stand) for stand in stands)

    def share(self, fields: list[int], *stands: Stand) -> float:
        shapes = self.skills.job.site.shapes
        return sum(self.area_m2(field, *stands) for field in fields) / sum(shapes[field].area for field in fields)

    def short_of_dead_ends(self, each: RowPass) -> RowPass | None:
        back = round(self.skills.settings.dead_end_m / SPACING_M)
        for dead in self._dead_ends:
            if dead[:2] == each[:2] and abs(dead.last - each.last) < back:
                if dead.last - back <= each.first:
                    return None
                each = each.between(each.first, dead.last - back)
        return each

    def on(self, row: int, sense: int) -> list[RowPass]:
        """The passes that stand on a row."""
        if row in self._put_off:
            return []
        courses, crop = self.skills.courses, self.skills.space.crop
        passes = filter(None, map(self.short_of_dead_ends, courses.standing(crop, row, sense)))
        return [*filter(None, (courses.trimmed(crop, each, self.fill) if self.fill else each for each in passes))]

    def standing(self, field: int, kind: RowKind, senses: tuple[int, ...] = (1, -1)) -> list[RowPass]:
        """Those that are more than scraps."""
        rows, least_m2 = self.skills.courses.of_kind(field, kind), self.skills.settings.scrap_m2
        return [each for row in rows for sense in senses for each in self.on(row, sense) if each.area_m2 >= least_m2]

    def turning_m(self, each: RowPass) -> float:
        """The distance to its start, with the turning that it takes."""
        skills = self.skills
        turn_rad = float(turn_between(skills.pose.yaw_rad, skills.courses.poses_of(each)[0, 2]))
        return round(skills.away_m(each) + skills.space.vehicle.min_turn_radius_m * turn_rad, 3)

    def _cut_near(self, each: RowPass) -> int:
        poses_of, reach_m = self.skills.courses.poses_of, 2 * self.skills.settings.run_m
        start = poses_of(each)[0, :2]
        return sum(np.hypot(*(poses_of(other)[::_STRIDE, :2] - start).T).min() < reach_m for other in self.passes)

    def may_try(self, each: RowPass) -> bool:
        """A search that fails is dear, so it is tried again only when more has been cut there."""
        return each not in self._failed or self._failed[each] < self._cut_near(each)

    def cut(self, each: RowPass) -> None:
        self._caution = self._caution and self._caution.after(self.skills, self.expected, [each])
        self.skills.note_cut(each)
        self.skills.cut_in(self.expected, each, 0.0)
        self.passes.append(each)
        self._misses, self._is_shut_in = 0, False
        self._progress(f"pass {len(self.passes)}")

    def can_go_home(self) -> bool:
        self._is_shut_in = self._is_shut_in or not self.skills.can_go_home()
        return not self._is_shut_in

    def note_hemmed(self) -> None:
        """The machine cannot leave the field from the end of the last pass."""
        self.hemmed.add(self.passes[-1])

    def try_afresh(self) -> None:
        """Passes of another kind are sought from here, however many of the last kind were not found."""
        self._misses = min(self._misses, self.skills.settings.misses[0])

    def _approach(self, each: RowPass, most: float, others: Sequence[RowPass]) -> RowPass | None:
        return approach(self.skills, each, most, others)

    def _can_afford(self, each: RowPass) -> bool:
        return not self._caution or self._caution.allows(self.skills, self.expected, each)

    def _afforded(self, each: RowPass, most: float, others: Sequence[RowPass]) -> RowPass | None:
        """An opening that would crush more than can be spared is sought again, with no side in the crop."""
        if not (found := self._approach(each, most, others)) or self._can_afford(found):
            return found
        if not found.opening:
            return None
        usual, self.skills.opening = self.skills.opening, self.skills.opening.model_copy(update={"brush_m": 0.0})
        found, self.skills.opening = self._approach(each, most, others), usual
        return found if found and self._can_afford(found) else None

    def take(self, each: RowPass, most: float = math.inf, others: Sequence[RowPass] = ()) -> bool:
        """Cuts it, if a way leads there that costs no more than this. Few ways are sought from one place."""
        early, late = self.skills.settings.misses
        if self.is_stuck or self._misses >= late or not (self.may_try(each) and is_within_reach(self.skills, each)):
            return False
        if found := self._afforded(each, most, others):
            self.cut(found)
        elif math.isinf(most):
            self._failed[each], self._misses = self._cut_near(each), self._misses + 1
            self.is_stuck = self._misses == early and bool(self.passes) and not self.can_go_home()
        return bool(found)

    def takes_up(self) -> bool:
        """The rows that have been put off, if there are any."""
        if self.is_stuck or not self._put_off:
            return False
        self._put_off, self._misses = set(), 0
        return True

    def _note_dead_end(self, each: RowPass) -> None:
        """It may still be cut to some way before that. If that fails too, it waits until there is stubble beside it."""
        others = [dead for dead in self._dead_ends if dead.row != each.row]
        if len(others) == len(self._dead_ends) or self.skills.courses.is_outer_round(each.row):
            self._dead_ends.append(each)
        else:
            self._dead_ends = others
            self._put_off.add(each.row)
        self._taken_back += 1

    def backs_out(self) -> bool:
        """Takes the last pass back if no way leads home from its end."""
        if not self.passes or self._taken_back >= self.skills.settings.dead_ends:
            return False
        if not self.is_stuck and self.can_go_home():
            return False
        self._note_dead_end(self.passes[-1])
        self.keep(len(self.passes) - 1)
        return True

    def keep(self, count: int) -> None:
        """Takes back all but so many passes."""
        self.skills.go_back_to(self._start, kept := self.passes[:count])
        self.expected, self.passes, self._failed, self.is_stuck = self._start.space.crop.copy(), [], {}, False
        self._caution = self._start.caution
        for each in kept:
            self.cut(each)
        self._misses, self._is_shut_in = 0, False
