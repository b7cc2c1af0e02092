"""Ways that join one that is known. On hills a search all the way is dear, and may miss the only way there is."""

import math

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.lines import bearings
from acres_ros.geometry.paths import SPACING_M, Stretch, join
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import HarvestWay, Skills

_STRIDE = 6  # Points of a known way, from one place at which it may be joined to the next

_Place = tuple[int, int]  # The numbers of a stretch and of its point


def _places_on(stretches: list[Stretch]) -> list[_Place]:
    return [
        (number, index)
        for number, (points, direction) in enumerate(stretches)
        for index in range(_STRIDE, (len(points) - _STRIDE) * direction, _STRIDE)
    ]


def _joining(skills: Skills, known: HarvestWay, places: list[_Place], dues: Floats, is_near: bool) -> HarvestWay | None:
    around = np.array([known.stretches[number].points[index - 1 : index + 2] for number, index in places])
    poses = np.column_stack([around[:, 1], bearings(around[:, 2] - around[:, 0])])
    if not (found := skills.way_onto(poses, dues, is_near)):
        return None
    (number, index), way = places[found[0]], found[1]
    rest = [Stretch(known.stretches[number].points[index:], 1), *known.stretches[number + 1 :]]
    return known._replace(stretches=[*way.stretches, *rest])


def _ending_at(stretch: Stretch, pose: Floats) -> Stretch:
    """Which it passes shortly before its end."""
    ahead_m = (stretch.points - pose[:2]) @ (math.cos(pose[2]), math.sin(pose[2]))
    count = np.flatnonzero(ahead_m < -SPACING_M / 2).max(initial=0) + 1
    return Stretch(np.vstack([stretch.points[:count], pose[:2]]), 1)


def retraces_trip(skills: Skills, last: RowPass, each: RowPass) -> bool:
    """Whether a way leads from the pit onto the trip that has just ended with `last`, and along it to the next pass.

    The skills have the legs of that trip and its unload. They then know the way.
    """
    stretches = join(stretch for leg in skills.legs[:-1] for stretch in leg.stretches)
    start = skills.courses.poses_of(each)[0]
    if each.goes_on_from(last):
        stretches[-1] = _ending_at(stretches[-1], start)
    elif onward := skills.ways.get((last, each)):
        stretches = join([*stretches, *onward.stretches])
    else:
        return False
    places = _places_on(stretches)[::-1]
    dues = np.arange(len(places), dtype=float) * _STRIDE * SPACING_M
    if not (places and (way := _joining(skills, HarvestWay(0.0, stretches, Pose(*start)), places, dues, False))):
        return False
    skills.ways[skills.at, each] = way
    return True


def hauls_by_way_of_home(skills: Skills) -> bool:
    """Whether a way home is known from where the skills stand. They then know one to the pit. Raises `NoRoute`."""
    if (skills.at, skills.job.start) not in skills.ways:
        return False
    (trial := skills.fork()).drive_to(skills.job.start, "the lot")
    trial.unload()
    stretches = [stretch for leg in trial.legs for stretch in leg.stretches]
    skills.ways[skills.at, skills.job.pit] = HarvestWay(0.0, stretches, trial.pose)
    return True


class WaysHome:
    """A way home after each pass. Most of them join the last one."""

    def __init__(self) -> None:
        self._last: HarvestWay | None = None
        self._joined = 0  # Since the last search all the way, which finds the shortcuts that have been cut since

    def forget(self) -> None:
        """For when crop that the last way led over stands again."""
        self._last = None

    def _joined_way(self, skills: Skills, last: HarvestWay) -> tuple[HarvestWay | None, bool]:
        """It joins some way on from the nearest place. Also tells whether that is near home."""
        places = _places_on((last := last._replace(stretches=join(last.stretches))).stretches)
        away_m = [np.hypot(*(last.stretches[number].points[index] - skills.pose[:2])) for number, index in places]
        count = round(skills.settings.joining_m / SPACING_M / _STRIDE)
        first = int(np.argmin(away_m)) + count if places else 0
        goals = places[first : first + count // 4]
        way = _joining(skills, last, goals, np.zeros(len(goals)), True) if goals else None
        return way, first + 2 * count >= len(places)

    def find(self, skills: Skills) -> bool:
        """Whether there is one from where the skills stand. They then know it."""
        key = skills.at, skills.job.start
        if self._last and key not in skills.ways and self._joined < skills.settings.joined_ways:
            way, is_near_home = self._joined_way(skills, self._last)
            if way:
                self._last = skills.ways[key] = way
                self._joined += 1
            if way or not is_near_home:
                return bool(way)
        if not skills.can_go_home():
            return False
        self._last, self._joined = skills.ways[key], 0
        return True
