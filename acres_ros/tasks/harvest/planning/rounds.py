"""The order of a headland's passes: on round the field, from the outside in."""

import math

from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, along_arc, turn_between
from acres_ros.tasks.harvest.fields.crop import Stand, stand_at
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.passes import CART_SWATHS, RowPass

_BESIDE_WIDTHS, _BESIDE_RAD = 3.0, 0.3  # From one round's start to the next one's, at the same corner


class RoundCutter:
    def __init__(self, draft: Draft, field: int) -> None:
        self._draft, self._field, self._skills = draft, field, draft.skills
        self._courses, self._settings = draft.skills.courses, draft.skills.settings

    def rank(self, each: RowPass) -> int:
        return self._courses.rows[each.row].rank

    def sides(self, *senses: int) -> list[RowPass]:
        return self._draft.standing(self._field, RowKind.HEADLAND, senses)

    def up_to(self, each: RowPass, most_m2: float) -> RowPass:
        count = max((each.last - each.first) * min(most_m2 / each.area_m2, 1.0), self._settings.next_m / SPACING_M)
        return each.between(each.first, each.first + round(count))

    def _beside(self, each: RowPass, passes: list[RowPass]) -> list[RowPass]:
        """The passes of further rounds that start beside this one, and which a corner may lead onto as well."""
        start, found = self._courses.poses_of(each)[0], []
        for other in passes:
            at, apart = self._courses.poses_of(other)[0], self.rank(other) - self.rank(each)
            is_near = math.dist(start[:2], at[:2]) < _BESIDE_WIDTHS * self._skills.space.vehicle.width_m * apart
            if is_near and other.sense == each.sense and turn_between(start[2], at[2]) < _BESIDE_RAD:
                found.append(other)
        return found

    def from_here(self, each: RowPass) -> RowPass:
        return each.between(self._courses.index_near(each, *self._skills.pose[:2]), each.last)

    def _ways_back(self, most_m2: float) -> list[RowPass]:
        """The rounds that pass the machine the other way, from there on. The outer ones come first."""
        skills, settings = self._skills, self._settings
        passes = [
            self.up_to(each, most_m2)
            for each in map(self.from_here, self.sides(1, -1))
            if skills.away_m(each) < settings.next_m / 2
            and turn_between(skills.pose.yaw_rad, self._courses.poses_of(each)[0, 2]) > 3 * math.pi / 4
            and each.area_m2 > settings.scrap_m2
        ]
        return sorted(passes, key=lambda each: (self.rank(each), round(skills.away_m(each), 2)))

    def cut_one(self, passes: list[RowPass], most_m2: float = math.inf) -> bool:
        """It goes on the same way round for as long as it can, and cuts about so much at most.

        Where its one swath ends in a point of the field, it turns about before that.
        """
        draft, settings = self._draft, self._settings

        def cost(each: RowPass) -> tuple[bool, float]:
            away_m, turns_about = draft.turning_m(each), bool(draft.passes) and each.sense != draft.passes[-1].sense
            cost_m = away_m + settings.round_cost_m * self.rank(each) + settings.about_cost_m * turns_about
            return turns_about or away_m > settings.next_m, cost_m

        passes = sorted((self.up_to(each, most_m2) for each in passes), key=cost)
        if passes and not cost(passes[0])[0] and draft.take(passes[0], others=self._beside(passes[0], passes)):
            return True
        back = self._ways_back(most_m2) if passes and draft.passes else []
        if back and not draft.can_go_home() and draft.take(back[0], others=back[1:]):
            return True
        return any(draft.take(each, others=self._beside(each, passes)) for each in passes)

    def _turns_auger_from_stubble(self, each: RowPass) -> bool:
        """Whether a cart could run beside this pass only if it were driven the other way."""
        poses, space = self._courses.poses_of(each), self._skills.space
        x_m, y_m, yaw_rad = poses[len(poses) // 2]
        across = Pose(x_m, y_m, yaw_rad + math.pi / 2)
        left, right = (
            stand_at(space.crop, *along_arc(across, 0.0, side * space.vehicle.width_m)[:2]) for side in (1, -1)
        )
        return self.rank(each) >= CART_SWATHS and left == Stand.STANDING != right

    def cut_all(self, long_m2: float, unloads_left: bool) -> None:
        """The tank may fill on a longer side than this, so such a one waits until there is stubble beside it."""
        while True:
            sides = self.sides(1, -1)
            ready = [each for each in sides if each.area_m2 <= long_m2 or self._skills.has_room_beside(each)]
            if unloads_left and sum(each.area_m2 for each in sides if each.sense == 1) > 2 * long_m2:
                ready = [each for each in ready if not self._turns_auger_from_stubble(each)]
            if not (self.cut_one(ready) or (ready != sides and self.cut_one(sides))):
                return
