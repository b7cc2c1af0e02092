"""Joins legs into one smooth route with speed limits, and checks all of it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from acres_ros.farm.ground import Ground, GroundClass, classes_at
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.lines import distances_along, even_steps, length_of, points_at, smooth
from acres_ros.geometry.paths import SPACING_M, Stretch, join, points_of
from acres_ros.routing.checks import CAUSES, Misfit, Room, first_misfit
from acres_ros.routing.route import Blocked, Leg, LegKind, Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.slopes import slope_speeds_mps


class DraftLeg(NamedTuple):
    kind: LegKind
    field: str
    stretches: list[Stretch]


def assemble(legs: list[DraftLeg], ground: Ground, settings: RoutingSettings, ends_at_home: bool = True) -> Route:
    """Each stretch is smoothed by itself, across the ends of legs, so only the stops stay sharp."""
    lines, directions, drafted_m, start_m = [], [], [], 0.0
    for line, direction in join(stretch for leg in legs for stretch in leg.stretches):
        at_m = even_steps((given_m := distances_along(line))[-1], SPACING_M) if direction else np.zeros(1)
        lines.append(smooth(points_at(line, at_m, given_m), settings.smoothing_m) if direction else line[:1])
        directions.append(np.full(len(at_m), direction, np.int8))
        drafted_m.append(start_m + at_m)
        start_m += at_m[-1]
    points = np.vstack(lines)
    along_m = distances_along(points)
    drafted_ends_m = np.cumsum([sum(length_of(stretch.points) for stretch in leg.stretches) for leg in legs])
    ends_m = np.interp(drafted_ends_m, np.concatenate(drafted_m), along_m)
    limits = np.where(
        classes_at(ground, points) <= GroundClass.VERGE, settings.open_speed_mps, settings.field_speed_mps
    )
    near_home = along_m > along_m[-1] - settings.home_slow_m * ends_at_home
    limits[near_home] = np.minimum(limits[near_home], settings.home_speed_mps)
    route = Route(
        points=points,
        directions=np.concatenate(directions),
        speed_limits_mps=limits.astype(np.float32),
        legs=[Leg(leg.kind, leg.field, float(end_m)) for leg, end_m in zip(legs, ends_m, strict=True)],
    )
    if not is_hilly(ground.terrain):
        return route
    on_slopes_mps = np.minimum(slope_speeds_mps(ground.terrain, route.path, settings), settings.open_speed_mps)
    limits = np.minimum(limits, np.interp(along_m, route.path["s_m"], on_slopes_mps))
    return route.with_figures(speed_limits_mps=limits.astype(np.float32))


def blockages(route: Route, room: Room) -> list[tuple[int, Blocked]]:
    """Each leg on which the swept box fails to fit, and the first place where it does."""
    ends = np.searchsorted(route.path["s_m"], [leg.end_m for leg in route.legs[:-1]], side="right")
    found = []
    for leg, (first, end) in enumerate(pairwise([0, *ends, len(route.path)])):
        index, misfit = first_misfit(room, route.path[first:end])
        if misfit != Misfit.NONE:
            found.append((leg, Blocked(points_of(route.path)[first + index], CAUSES[Misfit(misfit)])))
    return found
