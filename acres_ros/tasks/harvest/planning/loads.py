"""How full the tank may be on each pass of a job on hills, and on the way from there to the pit."""

import copy
from contextlib import suppress

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.paths import Stretch
from acres_ros.routing.assembly import DraftLeg
from acres_ros.routing.route import LegKind, NoRoute
from acres_ros.tasks.harvest.planning.hillwork import Hillwork
from acres_ros.tasks.harvest.planning.known_ways import hauls_by_way_of_home, retraces_trip
from acres_ros.tasks.harvest.planning.passes import End, RowPass
from acres_ros.tasks.harvest.planning.skills import Skills


class Loads:
    """They are shares of the tank. A draft sends the machine only where it can haul the `least`."""

    def __init__(self, hills: Hillwork | None, least: float) -> None:
        self._hills, self.least, self._is_hilly = hills if least < 1 else None, least, bool(hills)
        self._on_pass, self._to_pit = dict[End, float](), dict[End, float]()

    def along(self, legs: list[DraftLeg]) -> float:
        return self._hills.load_along(legs) if self._hills else 1.0

    def on(self, skills: Skills, each: RowPass) -> float:
        return self.along([DraftLeg(LegKind.CUT, "", [Stretch(skills.courses.poses_of(each)[:, :2], 1)])])

    def note(self, skills: Skills, passes: list[RowPass]) -> None:
        """Of passes that follow each other from here, with the way to each."""
        trial = skills.fork()
        for each in passes if self._hills else ():
            trial.legs = []
            trial.harvest_pass(each)
            self._on_pass[each.end] = self.along(trial.legs)

    def most(self, passes: list[RowPass]) -> Floats:
        """A row for each: at its end, and to leave for the pit from there."""
        return np.array([[loads.get(each.end, 1.0) for loads in (self._on_pass, self._to_pit)] for each in passes])

    def _haul(self, skills: Skills, load: float, backs_far: bool) -> float:
        """Finds the way to the pit, and another if that is too steep for this load. Returns what the way takes."""
        trial, key = skills.fork(), (skills.at, skills.job.pit)
        try:
            trial.unload(backs_far)
        except NoRoute:
            if not hauls_by_way_of_home(skills):
                raise
            trial.unload()
        if not self._hills or (most := self.along(trial.legs)) >= load:
            return 1.0
        trial, way = skills.fork(), skills.ways.pop(key)
        heavier = min((each for each in self._hills.loads if each >= load), default=1.0)
        trial.space = trial.space._replace(climbs=self._hills.table(heavier))
        with suppress(NoRoute):
            trial.unload(backs_far)
            return 1.0
        skills.ways[key] = way
        return most

    def unload(self, skills: Skills, trip: list[RowPass], load: float, backs_far: bool) -> bool:
        """Adds the way to the pit. False if the load is too much for it, which then holds for all of this trip."""
        most = self._haul(skills, load, backs_far) if self._is_hilly else 1.0
        skills.unload(backs_far)
        if most == 1.0 or len(trip) < 2 or self._to_pit.get(trip[-1].end, 1.0) <= most:
            return True
        self._to_pit |= {each.end: min(most, self._to_pit.get(each.end, 1.0)) for each in trip}
        return False

    def comes_back(self, skills: Skills, last: RowPass, each: RowPass) -> bool:
        """Whether a way leads the empty machine from the pit to the pass that follows the last."""
        empty = copy.copy(skills)
        if self._hills:
            empty.space = skills.space._replace(climbs=self._hills.table(0.0))
        return bool(empty.way_to(each)) or (self._is_hilly and retraces_trip(empty, last, each))
