"""What a harvest's planned trips come to, in the figures that a result has for the drive."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.lines import distances_along, length_of, part_of
from acres_ros.geometry.paths import points_of
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.stages import time_of
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.settings import HarvestSettings


class PlannedLeg(NamedTuple):
    trip: int  # From 1
    kind: LegKind
    field: str
    points: Floats
    is_cutting: bool  # A pass, or a cut that opens a gate or a corner
    number: int | None  # Of a pass or an unload, from 1 through the whole job

    @property
    def length_m(self) -> float:
        return length_of(self.points)


def legs_of(trips: list[Route]) -> Iterator[PlannedLeg]:
    counts = dict.fromkeys((LegKind.CUT, LegKind.UNLOAD), 0)
    for trip, route in enumerate(trips, start=1):
        ends_m = np.array([0.0, *(leg.end_m for leg in route.legs)])
        are_cutting = route.is_cutting_at((ends_m[:-1] + ends_m[1:]) / 2).tolist()
        along_m = distances_along(route.points)
        for leg, from_m, is_cutting in zip(route.legs, ends_m, are_cutting, strict=False):
            if leg.kind in counts:
                counts[leg.kind] += 1
            # A trip may have half a million points, so only those of the leg are measured again.
            first, last = np.searchsorted(along_m, [from_m, leg.end_m], "right") - 1
            points = part_of(route.points[first : last + 2], from_m - along_m[first], leg.end_m - along_m[first])
            yield PlannedLeg(trip, leg.kind, leg.field, points, is_cutting, counts.get(leg.kind))


class _Steps(NamedTuple):
    """From each point of a trip's path to the next."""

    lengths_m: Floats
    times_s: Floats
    is_in_field: Bools
    is_cutting: Bools
    is_backwards: Bools


def _steps(route: Route, job: Job, settings: HarvestSettings, profile_mps: Floats) -> _Steps:
    path = route.path
    lengths_m, speeds_mps = np.diff(path["s_m"]), (profile_mps[1:] + profile_mps[:-1]) / 2
    times_s = np.divide(lengths_m, speeds_mps, out=np.zeros(len(lengths_m)), where=speeds_mps > 0)
    is_cutting = route.is_cutting_at(path["s_m"][:-1] + lengths_m / 2) & (lengths_m > 0)
    # The waits are spent at the stops. A cusp is a step of no length, and the last stop is the trip's last step.
    stops = np.minimum(np.unique(path["stop"]), len(times_s) - 1)
    times_s[stops] += (time_of(route, settings, profile_mps) - times_s.sum()) / len(stops)
    is_in_field = shapely.contains_xy(shapely.union_all(job.site.shapes), points_of(path)[:-1])
    return _Steps(lengths_m, times_s, is_in_field, is_cutting, path["direction"][1:] < 0)


def _turns(legs: list[PlannedLeg]) -> int:
    turns, has_cut, is_lifted = 0, False, False
    for leg in legs:
        if leg.is_cutting:
            turns += has_cut and is_lifted
            has_cut, is_lifted = True, False
        elif leg.kind == LegKind.UNLOAD:
            has_cut = False
        elif leg.length_m > 0:
            is_lifted = True
    return turns


def figures_of(
    job: Job,
    trips: list[Route],
    settings: HarvestSettings,
    ground_speeds_mps: Callable[[Route], Floats],
    left_ha: float = 0.0,
) -> dict[str, Any]:
    of_trips = (_steps(route, job, settings, ground_speeds_mps(route)) for route in trips)
    steps = _Steps._make(map(np.concatenate, zip(*of_trips, strict=True)))
    legs, area_ha = list(legs_of(trips)), job.site.crop.standing_m2() / 1e4
    field_s = float(steps.times_s[steps.is_in_field].sum())
    cutting_s = float(steps.times_s[steps.is_in_field & steps.is_cutting].sum())
    return {
        "area_ha": area_ha,
        "ha_per_h": (area_ha - left_ha) / (field_s / 3600) if field_s else None,
        "field_efficiency": cutting_s / field_s if field_s else None,
        "passes": sum(leg.kind == LegKind.CUT for leg in legs),
        "headland_turns": _turns(legs),
        "unloads": sum(leg.kind == LegKind.UNLOAD for leg in legs),
        "distance_m": float(steps.lengths_m.sum()),
        "idle_m": float(steps.lengths_m[~steps.is_cutting].sum()),
        "reverse_m": float(steps.lengths_m[steps.is_backwards].sum()),
    }
