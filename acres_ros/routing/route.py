"""A mission's reference path, as the planner publishes it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.lines import distances_along
from acres_ros.geometry.paths import Path, Stretch, make_path
from acres_ros.geometry.poses import Pose


class LegKind(IntEnum):
    GOTO = 0
    SCOUT = 1
    RETURN = 2
    CUT = 3  # With the header down
    UNLOAD = 4  # To the pit, where the route ends with the auger on
    OPEN = 5  # With the header down, across the rows: it opens a gate or a corner


CUTTING = (LegKind.CUT, LegKind.OPEN)


class Leg(NamedTuple):
    kind: LegKind
    field: str
    end_m: float


@dataclass(frozen=True)
class Route:
    """The arrays have the types of the message, so a route is the same before and after the wire."""

    points: Floats
    directions: NDArray[np.int8]
    speed_limits_mps: NDArray[np.float32]
    legs: list[Leg]
    planned_time_s: float = 0.0
    planned_objective_j: float = 0.0
    time_limit_s: float = 0.0

    @cached_property
    def path(self) -> Path:
        starts = np.flatnonzero(np.diff(self.directions, prepend=0))
        lines = np.split(self.points, starts[1:])
        return make_path(Stretch(line, int(self.directions[start])) for line, start in zip(lines, starts, strict=True))

    @property
    def fields(self) -> list[str]:
        """Those that it scouts, in order."""
        return list(dict.fromkeys(leg.field for leg in self.legs if leg.kind == LegKind.SCOUT))

    def with_figures(self, **figures: Any) -> "Route":
        """With other times or another objective. The path, which takes a while to make, stays."""
        route = replace(self, **figures)
        vars(route)["path"] = self.path
        return route

    def index_at(self, s_m: float) -> int:
        """Of the first point of `path` at or past this distance."""
        return min(int(np.searchsorted(self.path["s_m"], s_m)), len(self.path) - 1)

    def pose_at(self, s_m: float) -> Pose:
        point = self.path[self.index_at(s_m)]
        return Pose(float(point.x_m), float(point.y_m), float(point.yaw_rad))

    def spans_of(self, *kinds: LegKind) -> list[tuple[float, float]]:
        """Where each leg of these kinds starts and ends."""
        starts_m = [0.0, *(leg.end_m for leg in self.legs)]
        return [(from_m, leg.end_m) for from_m, leg in zip(starts_m, self.legs, strict=False) if leg.kind in kinds]

    def is_cutting_at(self, s_m: Floats) -> Bools:
        is_cut = np.array([leg.kind in CUTTING for leg in (*self.legs, self.legs[-1])])
        return is_cut[np.searchsorted([leg.end_m for leg in self.legs], s_m)]

    def limits_on_path(self) -> Floats:
        """The speed limit at each point of `path`."""
        return np.interp(self.path["s_m"], distances_along(self.points), self.speed_limits_mps)


class Blocked(Exception):
    """A path cannot be driven past this place."""

    def __init__(self, place: Floats, cause: str) -> None:
        super().__init__(f"{cause} at ({place[0]:.0f}, {place[1]:.0f}) m")
        self.place = place


class NoRoute(BadInput):
    """The fields cannot be scouted on the lanes and loops that are open."""
