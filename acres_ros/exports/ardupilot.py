"""A mission for ArduPilot Rover, in the text format QGC WPL 110."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.exports.files import Export, counted, lon_lat
from acres_ros.exports.itinerary import Itinerary
from acres_ros.exports.settings import Options, export_settings
from acres_ros.exports.waypoints import Run, Waypoint, chosen_part, refill_causes, trips_to_drive, waypoints_of
from acres_ros.geometry.lines import distances_along

_TARGET = "ArduPilot"
_NAV_WAYPOINT, _DO_CHANGE_SPEED, _DO_SET_REVERSE = 16, 178, 194  # MAV_CMD
_ABOVE_SEA, _ABOVE_HOME = 0, 3  # MAV_FRAME
_GROUND_SPEED, _SAME_THROTTLE = 1, -1
_MOST_HOLD_S = 2**15 - 1  # Rover takes a longer one for none.
_LEAST_MPS = 0.05  # Rover ignores a lower speed, and keeps the last.


class _Item(NamedTuple):
    command: int
    parameters: tuple[float, float, float] = (0, 0, 0)
    place: tuple[float, float] | None = None


def _stepped_speeds(top_mps: float, run: Run) -> Floats:
    """For each step: few changes, never over the limit, and over the planned speed only on the lowest step."""
    settings = export_settings().ardupilot
    step_mps = top_mps / settings.speed_steps
    at_points = np.minimum(np.maximum(np.floor(run.speeds_mps / step_mps + 1e-3), 1) * step_mps, run.limits_mps)
    speeds_mps = np.maximum(np.floor(np.minimum(at_points[:-1], at_points[1:]) * 20 + 1e-6) / 20, _LEAST_MPS)
    along_m = distances_along(run.points)
    for level_mps in np.unique(speeds_mps)[::-1]:  # From the top, so a ramp sinks step by step until it is long enough.
        edges = np.flatnonzero(np.diff(speeds_mps == level_mps, prepend=False, append=False))
        for first, end in edges.reshape(-1, 2):
            beside_mps = (speeds_mps[index] for index in (first - 1, end) if 0 <= index < len(speeds_mps))
            if along_m[end] - along_m[first] < settings.speed_run_m:
                speeds_mps[first:end] = max((each for each in beside_mps if each < level_mps), default=level_mps)
    return speeds_mps


def _hold_s(waypoint: Waypoint) -> int:
    dwell_s = math.ceil(sum(sample.dwell_s for sample in waypoint.samples))
    if dwell_s > _MOST_HOLD_S:
        raise BadInput(f"ArduPilot holds for {_MOST_HOLD_S} s at most, and {waypoint.samples[0].name!r} takes longer.")
    return max(dwell_s, export_settings().ardupilot.halt_s * waypoint.halts)


def _items_to(waypoint: Waypoint, last: Waypoint) -> Iterator[_Item]:
    """The direction comes first, since only the first command after a waypoint acts before the next leg begins."""
    if waypoint.direction != last.direction:
        yield _Item(_DO_SET_REVERSE, (waypoint.direction < 0, 0, 0))
    if waypoint.speed_mps != last.speed_mps:
        yield _Item(_DO_CHANGE_SPEED, (_GROUND_SPEED, waypoint.speed_mps, _SAME_THROTTLE))
    yield _Item(_NAV_WAYPOINT, (_hold_s(waypoint), 0, 0), waypoint[:2])


def _opening(start: Waypoint) -> list[_Item]:
    """Item 0 is home, which the autopilot replaces and does not drive to. So the start follows it again."""
    return [_Item(_NAV_WAYPOINT, place=start[:2]), *_items_to(start, start._replace(direction=1, speed_mps=0.0))]


def _missions(waypoints: list[Waypoint], max_items: int) -> list[list[_Item]]:
    """As many as the waypoints need. A rover stops at the end of each."""
    missions = [_opening(last := waypoints[0])]
    for waypoint in waypoints[1:]:
        if len(missions[-1]) + len(list(_items_to(waypoint, last))) > max_items:
            missions.append(_opening(last := Waypoint(*last[:3], waypoint.direction, waypoint.speed_mps)))
        missions[-1] += _items_to(waypoint, last)
        last = waypoint
    return missions


def _text(items: list[_Item], itinerary: Itinerary) -> str:
    lines, to_wgs84 = ["QGC WPL 110"], itinerary.datum.to_wgs84()
    for number, (command, parameters, place) in enumerate(items):
        lon_deg, lat_deg = lon_lat(to_wgs84, [place])[0] if place else (0, 0)
        head = (number, int(number == 0), _ABOVE_HOME if number else _ABOVE_SEA, command)
        cells = (*head, *(f"{value:g}" for value in parameters), 0, f"{lat_deg:.7f}", f"{lon_deg:.7f}", 0, 1)
        lines.append("\t".join(map(str, cells)))
    return "\n".join(lines) + "\n"


def ardupilot(itinerary: Itinerary, options: Options) -> Export:
    notes: list[str] = []
    trips = trips_to_drive(itinerary, _TARGET, notes)
    speeds_of = partial(_stepped_speeds, max(piece.limits_mps.max() for trip in trips for piece in trip.pieces))
    parts = [
        mission
        for trip in trips
        for mission in _missions(waypoints_of(trip, options.tolerance_m, speeds_of), options.max_items)
    ]
    causes = refill_causes(trips, _TARGET)
    if len(parts) > len(trips):
        causes.append(
            f"It takes {sum(map(len, parts))} items, and a mission holds {options.max_items} (see --max-items)."
        )
    items = chosen_part(parts, options.part, causes, notes)
    notes.append("a rover cuts corners by up to WP_RADIUS, which is 2 m by default. Set it to the room that you have")
    if any(trip.samples for trip in trips):
        notes.append("sample points are hold times in whole seconds. Their names are left out")
    waypoints = sum(item.command == _NAV_WAYPOINT for item in items[1:])
    summary = f"{counted(waypoints, 'waypoint')} in {len(items)} items, thinned to {options.tolerance_m:g} m"
    return Export({"mission.waypoints": _text(items, itinerary).encode()}, summary, notes)
