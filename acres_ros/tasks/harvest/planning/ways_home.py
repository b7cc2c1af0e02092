"""A way home after each pass. A search over a whole farm is dear, so most of them join the last one."""

import numpy as np

from acres_ros.geometry.lines import bearings
from acres_ros.geometry.paths import SPACING_M, Stretch, join
from acres_ros.tasks.harvest.planning.skills import HarvestWay, Skills

_STRIDE = 6  # Points of the last way, from one place at which it may be joined to the next


class WaysHome:
    def __init__(self) -> None:
        self._last: HarvestWay | None = None
        self._joined = 0  # Since the last search all the way, which finds the shortcuts that have been cut since

    def forget(self) -> None:
        """For when crop that the last way led over stands again."""
        self._last = None

    def _places(self, skills: Skills, stretches: list[Stretch]) -> list[tuple[int, int]]:
        """The numbers of a stretch and its point: some way on from the nearest, and not yet near home."""
        places = [
            (number, index)
            for number, (points, direction) in enumerate(stretches)
            for index in range(_STRIDE, (len(points) - _STRIDE) * direction, _STRIDE)
        ]
        away_m = [np.hypot(*(stretches[number].points[index] - skills.pose[:2])) for number, index in places]
        count = round(skills.settings.joining_m / SPACING_M / _STRIDE)
        first = int(np.argmin(away_m)) + count if places else 0
        return places[first : first + count // 4] if first + 2 * count < len(places) else []

    def find(self, skills: Skills) -> bool:
        """Whether there is one from where the skills stand. They then know it."""
        key, last = (skills.at, skills.job.start), self._last
        stretches = join(last.stretches) if last and self._joined < skills.settings.joined_ways else []
        if key in skills.ways or not (last and (places := self._places(skills, stretches))):
            if not skills.can_go_home():
                return False
            self._last, self._joined = skills.ways[key], 0
            return True
        around = np.array([stretches[number].points[index - 1 : index + 2] for number, index in places])
        poses = np.column_stack([around[:, 1], bearings(around[:, 2] - around[:, 0])])
        if not (found := skills.way_onto(poses, 2 * skills.space.search.near_nodes)):
            return False
        (number, index), way = places[found[0]], found[1]
        rest = [Stretch(stretches[number].points[index:], 1), *stretches[number + 1 :]]
        self._last = skills.ways[key] = last._replace(stretches=[*way.stretches, *rest])
        self._joined += 1
        return True
