"""Paths of signed stretches, and finding a vehicle's place on one.

A stretch is driven in one direction and ends in a stop. Direction is stored, never guessed from the points.
Two stretches of one direction have a halt between them: for a turn on the spot, or at home between two trips.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats, Ints, Record, Rows, joined, rows
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import bearings, curvatures, distances_along, even_steps, length_of, points_at
from acres_ros.geometry.poses import Pose, along_arc, turn_between

SPACING_M = 0.5
_NO_LENGTH_M = 1e-6
_ONWARD_RAD = 1.5


class Stretch(NamedTuple):
    points: Floats
    direction: int  # 1 forwards, -1 backwards, 0 a halt


def halt_at(point: Floats | Pose) -> Stretch:
    return Stretch(np.array([point[:2]] * 2), 0)


class PathPoint(Record):
    x_m: float
    y_m: float
    s_m: float  # Distance along the whole path
    yaw_rad: float  # Of the vehicle, so against the travel on a backward stretch
    curvature: float  # Of the line, in the direction of travel
    direction: int
    stop: int  # Index of the last point of this stretch
    refills: int  # 1 at a stop at home, where the battery is swapped or the tank filled
    onward: int  # So many segments from here on all lead away from this point, in the direction of the first.


Path = Rows[PathPoint]


class Place(Record):
    """How far a vehicle has come along a path. It never moves back."""

    index: int  # The point at or before it
    s_m: float
    cross_track_m: float  # Distance from the path, positive to the left of the travel


def _has_length(line: Floats) -> bool:
    return (len(line) > 1 and math.dist(line[0], line[-1]) > SPACING_M) or length_of(line) >= _NO_LENGTH_M


def join(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Merges neighbours of one direction, and drops stretches of no length."""
    merged: list[Stretch] = []
    for stretch in stretches:
        if stretch.direction and not _has_length(stretch.points):
            continue
        if merged and merged[-1].direction == stretch.direction:
            stretch = Stretch(np.vstack([merged.pop().points, stretch.points]), stretch.direction)
        merged.append(stretch)
    return merged


def backwards(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The same track, from its end to its start."""
    return [Stretch(points[::-1], -direction) for points, direction in stretches][::-1]


def _onward(points: Floats) -> Ints:
    """Those before the line has turned by nearly a right angle, left and right together."""
    headings_rad = bearings(np.diff(points, axis=0))
    turned_rad = np.cumsum(np.append(0.0, turn_between(headings_rad[:-1], headings_rad[1:])))
    return np.append(np.searchsorted(turned_rad, turned_rad + _ONWARD_RAD) - np.arange(len(turned_rad)), 0)


def make_path(stretches: Iterable[Stretch]) -> Path:
    """Evenly spaced points, however the stretches were given. A cusp appears twice, once in each stretch."""
    parts = [rows(PathPoint, 0)]
    count, start_m = 0, 0.0
    for line, direction in (stretch for stretch in join(stretches) if stretch.direction):
        along_m = even_steps((given_m := distances_along(line))[-1], SPACING_M)
        points = points_at(line, along_m, given_m)
        count += len(points)
        yaw_rad = bearings(direction * np.gradient(points, axis=0, edge_order=2 if len(points) > 2 else 1))
        geometry = {"x_m": points[:, 0], "y_m": points[:, 1], "yaw_rad": yaw_rad, "curvature": curvatures(points)}
        numbers = {"direction": direction, "stop": count - 1, "onward": _onward(points)}
        parts.append(rows(PathPoint, len(points), s_m=start_m + along_m, **numbers, **geometry))
        start_m += along_m[-1]
    return joined(parts)


def points_of(path: Path) -> Floats:
    return np.column_stack([path["x_m"], path["y_m"]])


def poses_of(path: Path) -> Floats:
    return np.column_stack([path["x_m"], path["y_m"], path["yaw_rad"]])


def split_at_stops(path: Path, least: int) -> list[Path]:
    """Of a path or a piece of one. Parts with fewer points than `least` are left out."""
    return [part for stop in np.unique(path["stop"]) if len(part := path[path["stop"] == stop]) >= least]


def stretch_of(part: Path) -> Stretch:
    return Stretch(points_of(part), int(part[0].direction))


@compiled
def locate(path: Path, index: int, s_m: float) -> tuple[int, float]:
    """The segment that holds `s_m` and the share of it before there, from `index` to the end of its stretch."""
    last = path[index].stop - 1
    spacing_m = path[last + 1].s_m - path[last].s_m
    segment = min(index + int(max(s_m - path[index].s_m, 0.0) / spacing_m), last)
    return segment, min(max((s_m - path[segment].s_m) / spacing_m, 0.0), 1.0)


@compiled
def point_at(path: Path, index: int, s_m: float) -> tuple[float, float]:
    """The point at `s_m` on the stretch that holds `index`. Past its stop it goes on as an arc, not as the next one."""
    stop = path[path[index].stop]
    if s_m > stop.s_m:
        end = Pose(stop.x_m, stop.y_m, stop.yaw_rad)
        beyond = along_arc(end, stop.curvature * stop.direction, (s_m - stop.s_m) * stop.direction)
        return beyond.x_m, beyond.y_m
    segment, share = locate(path, index, s_m)
    a, b = path[segment], path[segment + 1]
    return a.x_m + share * (b.x_m - a.x_m), a.y_m + share * (b.y_m - a.y_m)


@compiled
def project(path: Path, place: Place, x_m: float, y_m: float, cos_yaw: float, sin_yaw: float, window_m: float) -> None:
    """Moves `place` on to the nearest point within the window ahead, never past a stop.

    Segments that run against the vehicle's heading are passed over, so a nearby return branch cannot take the place.
    """
    last, _ = locate(path, place.index, place.s_m + window_m)
    nearest, nearest_share, nearest_m2, side = place.index, 0.0, math.inf, 1.0
    following = place.index
    while following <= last:
        index, following = following, following + 1
        a, b = path[index], path[index + 1]
        dx_m, dy_m = b.x_m - a.x_m, b.y_m - a.y_m
        if index > place.index and a.direction * (dx_m * cos_yaw + dy_m * sin_yaw) < 0.0:
            continue
        px_m, py_m = x_m - a.x_m, y_m - a.y_m
        along_m2, length_m2 = px_m * dx_m + py_m * dy_m, max(dx_m * dx_m + dy_m * dy_m, 1e-18)
        if along_m2 < 0.0 and along_m2**2 > (nearest_m2 + _NO_LENGTH_M) * length_m2:  # It lies too far ahead.
            following = index + max(a.onward, 1)
            continue
        share = min(max(along_m2 / length_m2, 0.0), 1.0)
        distance_m2 = (px_m - share * dx_m) ** 2 + (py_m - share * dy_m) ** 2
        if distance_m2 < nearest_m2:
            nearest, nearest_share, nearest_m2, side = index, share, distance_m2, dx_m * py_m - dy_m * px_m
        else:  # The path comes nearer by no more than its own length, so these many segments cannot be the nearest.
            following += int((math.sqrt(distance_m2) - math.sqrt(nearest_m2)) * (0.99 / SPACING_M))
    place.index = nearest
    place.s_m = max(place.s_m, path[nearest].s_m + nearest_share * (path[nearest + 1].s_m - path[nearest].s_m))
    place.cross_track_m = math.copysign(math.sqrt(nearest_m2), side)


@compiled
def to_stop_m(path: Path, place: Place) -> float:
    return path[path[place.index].stop].s_m - place.s_m


@compiled
def has_next_stretch(path: Path, place: Place) -> bool:
    return path[place.index].stop + 1 < len(path)


@compiled
def start_next_stretch(path: Path, place: Place) -> None:
    place.index = path[place.index].stop + 1
    place.s_m = path[place.index].s_m


class Following(NamedTuple):
    """How the place of a vehicle is found, whoever drives it."""

    projection_m: float
    cusp_reach_m: float
    moving_mps: float
    strayed_m: float


@compiled
def has_left_halt(path: Path, place: Place, cos_yaw: float, sin_yaw: float) -> bool:
    """A halt is left when the vehicle has passed it, or stands at it and has made half of its turn."""
    stop, following = path[path[place.index].stop], path[path[place.index].stop + 1]
    if following.direction != stop.direction or to_stop_m(path, place) > SPACING_M:
        return False
    east, north = (
        math.cos(following.yaw_rad) - math.cos(stop.yaw_rad),
        math.sin(following.yaw_rad) - math.sin(stop.yaw_rad),
    )
    return to_stop_m(path, place) <= _NO_LENGTH_M or east * cos_yaw + north * sin_yaw > 0.0


@compiled
def has_left_out_stretch(path: Path, place: Place, short_m: float, strayed_m: float) -> bool:
    """A driver may leave out the next stretch if that is very short. The vehicle then runs on past its stop."""
    following = path[path[place.index].stop + 1]
    is_short = path[following.stop].s_m - following.s_m <= short_m
    return is_short and to_stop_m(path, place) <= 0.0 and abs(place.cross_track_m) > strayed_m


@compiled
def _takes_cusp(rules: Following, path: Path, place: Place, at: Box, speed_mps: float) -> bool:
    """A cusp is taken when the vehicle sets off the other way near it. It need not have reached it."""
    if not has_next_stretch(path, place) or to_stop_m(path, place) > rules.cusp_reach_m:
        return False
    following = path[path[place.index].stop + 1]
    if following.direction == path[place.index].direction:
        return has_left_halt(path, place, at.cos_yaw, at.sin_yaw)
    is_under_way = following.direction * speed_mps > rules.moving_mps
    return is_under_way or has_left_out_stretch(path, place, rules.cusp_reach_m, rules.strayed_m)


@compiled
def follow(rules: Following, path: Path, place: Place, at: Box, speed_mps: float) -> None:
    """Moves `place` on, through cusps too. The box gives the pose."""
    project(path, place, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw, rules.projection_m)
    while _takes_cusp(rules, path, place, at, speed_mps):
        start_next_stretch(path, place)
        project(path, place, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw, rules.projection_m)
