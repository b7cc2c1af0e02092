"""A mission's reference path, as the planner publishes it."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.cache import Recent
from acres_ros.core.errors import BadInput
from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.lines import distances_along, length_of
from acres_ros.geometry.paths import SPACING_M, Path, Stretch, make_path, points_of
from acres_ros.geometry.poses import Pose, along_arc

_KEPT_FIGURES = 4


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

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def path(self) -> Path:
        starts = np.flatnonzero(np.diff(self.directions, prepend=2))
        lines = np.split(self.points, starts[1:])
        path = make_path(Stretch(line, int(self.directions[start])) for line, start in zip(lines, starts, strict=True))
        for at_m in self.refills_m:
            stops = np.unique(path["stop"])
            path["refills"][stops[np.argmin(np.abs(path["s_m"][stops] - at_m))]] = 1
        return path

    @cached_property
    def refills_m(self) -> list[float]:
        """Where it halts at home between two trips."""
        if self.directions.all():
            return []
        halts_m = distances_along(self.points)[self.directions == 0]
        ends_m = (leg.end_m for leg in self.legs[:-1] if leg.kind == LegKind.RETURN)
        return [end_m for end_m in ends_m if np.abs(halts_m - end_m).min() < SPACING_M]

    @property
    def fields(self) -> list[str]:
        """Those that it scouts, in order."""
        return list(dict.fromkeys(leg.field for leg in self.legs if leg.kind == LegKind.SCOUT))

    def with_figures(self, **figures: Any) -> "Route":
        """With other times, speed limits or another objective. The path, which takes a while to make, stays."""
        route = replace(self, **figures)
        vars(route)["path"] = self.path
        if "speed_limits_mps" not in figures:
            vars(route)["derived"] = self.derived
        return route

    @cached_property
    def derived(self) -> Recent:
        """What has been worked out from its path and its speed limits."""
        return Recent(_KEPT_FIGURES)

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

    def columns_from(self, index: int) -> tuple[Floats, NDArray[np.int8], NDArray[np.float32]]:
        """The points, directions and speed limits from a point of `path` on, with its halts."""
        part = self.path[index:]
        is_halt = (np.diff(part["stop"]) > 0) & ((np.diff(part["direction"]) == 0) | (part["refills"][:-1] > 0))
        halts = np.flatnonzero(is_halt) + 1
        taken = np.insert(np.arange(len(part)), halts, halts - 1)
        directions = np.insert(part["direction"], halts, 0).astype(np.int8)
        return points_of(part)[taken], directions, self.limits_on_path()[index:][taken].astype(np.float32)

    def rest_from(self, index: int, leg: int) -> "Route":
        """From a point of `path` on, which counts as one of this leg. It has no figures."""
        from_m = float(self.path[index].s_m)
        legs = [each._replace(end_m=max(each.end_m - from_m, 0.0)) for each in self.legs[leg:]]
        return Route(*self.columns_from(index), legs)

    def up_to(self, legs: int) -> "Route":
        """Its first legs."""
        count = max(int(np.searchsorted(distances_along(self.points), self.legs[legs - 1].end_m)), 1) + 1
        return Route(self.points[:count], self.directions[:count], self.speed_limits_mps[:count], self.legs[:legs])

    def until(self, s_m: float) -> "Route":
        """Up to a point of `path` on its last leg."""
        count = max(int(np.searchsorted(distances_along(self.points), s_m - SPACING_M / 2)), 1)
        points, taken = np.vstack([self.points[:count], self.pose_at(s_m)[:2]]), [*range(count), count - 1]
        legs = [*self.legs[:-1], self.legs[-1]._replace(end_m=s_m)]
        return Route(points, self.directions[taken], self.speed_limits_mps[taken], legs)

    def then(self, other: "Route", halts: bool) -> "Route":
        """With another that starts where this one ends."""
        count, end_m = int(halts), length_of(np.vstack([self.points, other.points[:1]]))
        return Route(
            np.vstack([self.points, self.points[-1:][:count], other.points]),
            np.concatenate([self.directions, np.zeros(count, np.int8), other.directions]),
            np.concatenate([self.speed_limits_mps, self.speed_limits_mps[-1:][:count], other.speed_limits_mps]),
            self.legs + [leg._replace(end_m=end_m + leg.end_m) for leg in other.legs],
        )

    def limits_on_path(self) -> Floats:
        """The speed limit at each point of `path`."""
        return np.interp(self.path["s_m"], distances_along(self.points), self.speed_limits_mps)


def standing_at(pose: Pose) -> Route:
    """One that a machine at this pose has already driven."""
    points = np.array([along_arc(pose, 0.0, -SPACING_M)[:2], pose[:2]])
    return Route(points, np.ones(2, np.int8), np.ones(2, np.float32), [Leg(LegKind.RETURN, "", SPACING_M)])


class Blocked(Exception):
    """A path cannot be driven past this place."""

    def __init__(self, place: Floats, cause: str) -> None:
        super().__init__(f"{cause} at ({place[0]:.0f}, {place[1]:.0f}) m")
        self.place = place


class NoRoute(BadInput):
    """The fields cannot be scouted on the lanes and loops that are open."""
