"""Makes the itinerary of a mission from its plan."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np
from shapely import LineString

from acres_ros.control.drivers.reference import route_profile
from acres_ros.control.settings import DriverSettings
from acres_ros.exports.itinerary import Hazard, Itinerary, Machine, Piece, Plot, Sample, Trip, Work
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.lines import distances_along, part_of, points_at
from acres_ros.geometry.paths import SPACING_M, Stretch, join
from acres_ros.routing.route import Route
from acres_ros.runtime.mission import Mission, Plan, Stop

_SAME_M = 0.01  # Two places along a route that are closer are one.
_AT_HALT_M = SPACING_M / 2  # A stop that is further from every halt of its route makes one of its own.


@runtime_checkable
class WorksInRows(Protocol):
    """A mission that has rows for a terminal."""

    def field_work(self, plan: Plan) -> list[Work]:
        """For each of its fields."""


def _stretches(route: Route) -> list[Stretch]:
    """As `Route.path` has them, but through the route's own points, so that no corner is cut."""
    starts = np.flatnonzero(np.diff(route.directions, prepend=2))
    lines = zip(np.split(route.points, starts[1:]), route.directions[starts].tolist(), strict=True)
    return [each for each in join(Stretch(*line) for line in lines) if each.direction]


def _pieces(route: Route, driver: DriverSettings, stops_m: list[float]) -> Iterator[tuple[float, Piece]]:
    """Each with the distance of its end along the route."""
    path_m, profile_mps, limits_mps = route.path["s_m"], route_profile(route, driver), route.limits_on_path()
    legs_m, start_m = np.array([leg.end_m for leg in route.legs]), 0.0
    for line, direction in _stretches(route):
        line = coordinates(LineString(line).segmentize(1.01 * SPACING_M))  # A speed may change anywhere.
        along_m = start_m + distances_along(line)
        cuts_m, end_m = [start_m], float(along_m[-1])
        on_the_way_m = [at_m for at_m in stops_m if start_m + _AT_HALT_M < at_m < end_m - _AT_HALT_M]
        for at_m in sorted([*legs_m[(legs_m > start_m) & (legs_m < end_m)], *on_the_way_m]):
            if cuts_m[-1] + _SAME_M < at_m < end_m - _SAME_M:
                cuts_m.append(at_m)
        for from_m, to_m in pairwise([*cuts_m, end_m]):
            first, last = np.searchsorted(along_m, [from_m, to_m], "right") - 1
            points = part_of(line[first : last + 2], from_m - along_m[first], to_m - along_m[first])
            at_m = np.clip(from_m + distances_along(points), start_m + 1e-6, end_m - 1e-6)  # A cusp has two speeds.
            leg = min(int(np.searchsorted(legs_m, (from_m + to_m) / 2)), len(legs_m) - 1)
            most_mps = driver.cruise_mps if direction > 0 else driver.reverse_mps
            piece = Piece(
                leg=leg,
                kind=route.legs[leg].kind,
                field=route.legs[leg].field,
                direction=1 if direction > 0 else -1,
                points=points,
                speeds_mps=np.interp(at_m, path_m, profile_mps),
                limits_mps=np.minimum(np.interp(at_m, path_m, limits_mps), most_mps),
                halts=to_m == end_m or any(abs(to_m - stop_m) <= _SAME_M for stop_m in on_the_way_m),
            )
            yield to_m, piece
        start_m = end_m


def trips_of(route: Route, driver: DriverSettings, stops: Sequence[Stop] = (), is_later: bool = False) -> list[Trip]:
    """A route of no length has none."""
    if not _stretches(route):
        return []
    ends_m, pieces = zip(*_pieces(route, driver, [stop.at_m for stop in stops]), strict=True)
    halts_m = np.array([0.0, *(end_m if piece.halts else np.inf for end_m, piece in zip(ends_m, pieces, strict=True))])
    samples: list[list[Sample]] = [[] for _ in halts_m]
    for stop in stops:
        x_m, y_m = points_at(route.points, [stop.at_m])[0]
        sample = Sample(name=stop.name, dwell_s=stop.dwell_s, place=(x_m, y_m))
        samples[np.argmin(np.abs(halts_m - stop.at_m))].append(sample)
    whole = [piece.model_copy(update={"samples": own}) for piece, own in zip(pieces, samples[1:], strict=True)]
    refills = (int(np.argmin(np.abs(halts_m - at_m))) for at_m in route.refills_m)
    return [
        Trip(pieces=whole[first:end], first_samples=[] if first else samples[0], is_later=is_later)
        for first, end in pairwise(sorted({0, *refills, len(whole)}))
    ]


def _plot(farm: Farm, field: Field, work: Work | None) -> Plot:
    mapped = (each for each in farm.obstacles if each.kind != ObstacleKind.UNMAPPED)
    hazards = [
        Hazard(kind=obstacle.kind, shape=part)
        for obstacle in mapped
        if obstacle.shape.intersects(field.shape)
        for part in polygons_of(obstacle.shape & field.shape)
    ]
    return Plot(name=field.id, crop=field.crop, shape=field.shape, hazards=hazards, work=work)


def itinerary_of(mission: Mission, plan: Plan, later: Sequence[Sequence[Route]] = ()) -> Itinerary:
    """`later` are the routes that follow each machine's first."""
    machines = []
    for member in mission.members if plan.routes else mission.members[:1]:
        own, driver = plan.of(member.number), member.settings.driver
        trips = trips_of(own.route, driver, member.stops(own))
        for route in later[member.number] if later else ():
            trips += trips_of(route, driver, is_later=True)
        machines.append(Machine(name=member.machine, trips=trips))
    works = mission.field_work(plan) if isinstance(mission, WorksInRows) else [None] * len(mission.fields)
    return Itinerary(
        farm=mission.farm.name,
        datum=mission.farm.datum,
        width_m=mission.settings.vehicle.width_m,
        plots=[_plot(mission.farm, field, work) for field, work in zip(mission.fields, works, strict=True)],
        machines=machines,
        is_team=bool(mission.team),
        omissions=mission.omissions(plan),
    )
