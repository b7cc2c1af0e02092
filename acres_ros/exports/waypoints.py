"""A trip as few waypoints, and the choice of what one autopilot may be given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import shapely
from shapely import LineString

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats, Ints
from acres_ros.exports.files import counted
from acres_ros.exports.itinerary import Itinerary, Piece, Sample, Trip
from acres_ros.geometry.lines import bearings

Part = TypeVar("Part")


class Run(NamedTuple):
    """From one halt to the next."""

    points: Floats
    speeds_mps: Floats
    limits_mps: Floats
    direction: int
    samples: list[Sample]  # At its end


class Waypoint(NamedTuple):
    x_m: float
    y_m: float
    yaw_rad: float  # Of the vehicle, so against the travel when it reverses
    direction: int  # On the way here
    speed_mps: float  # On the way here
    halts: bool = False
    samples: Sequence[Sample] = ()


def kept_indices(points: Floats, tolerance_m: float, fixed: Iterable[int] = ()) -> Ints:
    """Of the points that Douglas and Peucker keep, with both ends and the fixed ones."""
    numbered, ends = np.column_stack([points, np.arange(len(points))]), sorted({0, *fixed, len(points) - 1})
    lines = [LineString(numbered[first : last + 1]) for first, last in pairwise(ends)]
    kept = shapely.get_coordinates(shapely.simplify(lines, tolerance_m, preserve_topology=False), include_z=True)
    return np.union1d(kept[:, 2].astype(int), ends)


def thinned(points: Floats, tolerance_m: float) -> Floats:
    return points[kept_indices(points, tolerance_m)]


def _joined(columns: Iterable[Floats]) -> Floats:
    """Each starts where the last one ended."""
    return np.concatenate([column[1:] if number else column for number, column in enumerate(columns)])


def line_of(pieces: Sequence[Piece], tolerance_m: float) -> Floats:
    """Thinned, and through every halt."""
    return _joined(thinned(piece.points, tolerance_m) for piece in pieces)


def runs_of(pieces: Sequence[Piece]) -> Iterator[Run]:
    ends = [number for number, piece in enumerate(pieces, start=1) if piece.halts]
    for first, end in pairwise(sorted({0, *ends, len(pieces)})):
        own = pieces[first:end]
        yield Run(
            _joined(piece.points for piece in own),
            _joined(piece.speeds_mps for piece in own),
            _joined(piece.limits_mps for piece in own),
            own[0].direction,
            own[-1].samples,
        )


def waypoints_of(
    trip: Trip, tolerance_m: float, speeds_of: Callable[[Run], Floats] = lambda run: np.zeros(len(run.points) - 1)
) -> list[Waypoint]:
    """From its start. `speeds_of` gives a speed for each step of a run, and each change of it keeps a waypoint."""
    waypoints: list[Waypoint] = []
    for run in runs_of(trip.pieces):
        speeds_mps, yaws_rad = speeds_of(run), bearings(run.direction * np.gradient(run.points, axis=0))
        kept = kept_indices(run.points, tolerance_m, np.flatnonzero(np.diff(speeds_mps)) + 1)
        for index in kept[1:] if waypoints else kept:
            x_m, y_m = run.points[index]
            waypoints.append(Waypoint(x_m, y_m, yaws_rad[index], run.direction, speeds_mps[max(index - 1, 0)]))
        waypoints[-1] = waypoints[-1]._replace(halts=True, samples=run.samples)
    waypoints[0] = waypoints[0]._replace(samples=trip.first_samples)
    return waypoints


def trips_to_drive(itinerary: Itinerary, target: str, notes: list[str]) -> list[Trip]:
    """Those of the only machine's plan. Refuses a job that needs more of an autopilot than to follow a path."""
    if itinerary.is_cutting:
        raise BadInput(
            f"{target} cannot raise and lower a header or wait for a tank to empty, so it would drive through standing "
            "crop. Export the rows with --format isoxml or agopengps, or the route to look at with --format kml."
        )
    machine, *others = itinerary.machines
    if others:
        raise BadInput(
            f"These machines share lanes and keep apart by reservations, which {target} cannot carry. Plan for one "
            f"machine, or choose one with --machine ({', '.join(each.name for each in itinerary.machines)}) and drive "
            "it while the others are parked off its route."
        )
    if itinerary.is_team:
        notes.append(
            f"{machine.name} will give way to no other machine. Park the others off its route, which may cross a bay"
        )
    if later := sum(trip.is_later for trip in machine.trips):
        notes.append(
            f"this is the first plan. The log has {counted(later, 'later route')}, made for what the machine met on "
            "the way, and the first plan knows nothing of that"
        )
    notes.append("no shield goes with it: the vehicle must stop for people and obstacles by its own means")
    return [trip for trip in machine.trips if not trip.is_later]


def chosen_part(parts: Sequence[Part], number: int | None, causes: list[str], notes: list[str]) -> Part:
    """`causes` say why there are several."""
    if number is None and len(parts) > 1:
        raise BadInput(f"{' '.join(causes)} So the route has {len(parts)} parts. Export each with --part, from 1 on.")
    if number and number > len(parts):
        raise BadInput(f"There is no part {number}: the route has {counted(len(parts), 'part')}.")
    if len(parts) > 1:
        notes.append(f"this is part {number} of {len(parts)}. Each starts where the one before it ends")
    return parts[(number or 1) - 1]


def refill_causes(trips: Sequence[Trip], target: str) -> list[str]:
    cause = f"The vehicle must refill at home between its {len(trips)} trips, and {target} would drive on without."
    return [cause] if trips[1:] else []
