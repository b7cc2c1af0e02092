"""What a policy that follows a route sees, from the map, its route and its senses alone.

The scales are part of the interface: a trained policy would not survive a change of them.
"""

import math
from functools import cache
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.control.drivers.policies import Observation, PolicyContract
from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.intrinsics import put_bytes, scratch
from acres_ros.core.records import Bytes, Floats, Ints, Record, Rows, rows
from acres_ros.farm.ground import CLASSES, Ground, GroundClass, classes_at, flat_cells, inside_map_m, surface_in
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.paths import Following, Path, Place, follow, locate, points_of, to_stop_m
from acres_ros.geometry.poses import to_body, wrap
from acres_ros.routing.route import LegKind, Route
from acres_ros.vehicle.body import STEP_S, Vehicle, curvature_at
from acres_ros.vehicle.signals import RAYS, Commands, Gear, Odometry, Ranges, Senses, gear_direction, heading_of

FORWARD_MPS, BACKWARD_MPS = 6.0, 1.5
_YAW_RATE_RADPS, _CROSS_TRACK_M, _STOP_M = 1.5, 3.0, 20.0
_POINTS, _POINT_VALUES, _POINT_SPACING_M, _POINT_REACH_M = 16, 7, 2.0, 40.0
_PHASES = (LegKind.GOTO.value, LegKind.SCOUT.value, LegKind.RETURN.value)
_MAP_CELLS, _MAP_CELL_M, _MAP_AHEAD, _MOST_WATER = 64, 0.5, 0.75, 5.0
_CHANNELS = ([GroundClass.CROP], [GroundClass.EDGE_BAND], [GroundClass.LANE, GroundClass.VERGE], [GroundClass.OBSTACLE])
_MAP_CHANNELS = len(_CHANNELS) + 1

ROUTE_CONTRACT = PolicyContract(
    {
        "proprioception": ((13,), np.float32),
        "path": ((_POINTS * _POINT_VALUES + 2 + len(_PHASES),), np.float32),
        "map": ((_MAP_CELLS, _MAP_CELLS, _MAP_CHANNELS), np.uint8),
        "lidar": ((RAYS,), np.float32),
    },
    usual=("proprioception", "path"),
    actions=2,
)


class ObserverParams(NamedTuple):
    """What all vehicles on a farm share."""

    ground: Ground
    vehicle: Vehicle
    following: Following
    wheel_deg_per_rad: float
    lidar_range_m: float


class PointAttributes(Record):
    """On one point of a path."""

    limit_mps: float
    ground: int
    phase: int


class ObservedRoute(NamedTuple):
    """One vehicle's route."""

    path: Path
    attributes: Rows[PointAttributes]
    palette: Ints  # The map's `packed_colours`, by `surface_index`
    time_limit_s: float


class Observed(NamedTuple):
    """A group that is switched off has no length."""

    proprioception: NDArray[Any]
    path: NDArray[Any]
    map: NDArray[Any]
    lidar: NDArray[Any]

    def groups(self, names: tuple[str, ...]) -> Observation:
        return {name: getattr(self, name) for name in names}


@cache
def _layout(names: tuple[str, ...], vehicles: tuple[int, ...]) -> list[tuple[tuple[int, ...], type]]:
    groups = ROUTE_CONTRACT.groups.items()
    return [((*vehicles, shape[0] * (name in names), *shape[1:]), kind) for name, (shape, kind) in groups]


def blank_observed(names: tuple[str, ...], *vehicles: int) -> Observed:
    return Observed._make(starmap(np.empty, _layout(names, vehicles)))


def attributes_on(route: Route, ground: Ground) -> Rows[PointAttributes]:
    path, kinds = route.path, np.array([leg.kind for leg in route.legs])
    phases = kinds[np.searchsorted([leg.end_m for leg in route.legs[:-1]], path["s_m"], side="right")]
    classes = classes_at(ground, points_of(path))
    return rows(PointAttributes, len(path), limit_mps=route.limits_on_path(), ground=classes, phase=phases)


def packed_colours(colours: NDArray[Any]) -> Ints:
    """A number for each row of bytes, with the first byte lowest."""
    return (colours.astype(np.int64) << 8 * np.arange(colours.shape[1])).sum(axis=1)


def palette_of(soil_water: float, strengths: Floats) -> Ints:
    """The soil of a zone that is half as strong as the farm's own shows as twice as wet."""
    classes = np.column_stack([np.isin(np.arange(CLASSES), members) for members in _CHANNELS])
    water = np.minimum(soil_water / np.repeat(strengths, CLASSES) / _MOST_WATER, 1.0)
    return packed_colours(np.rint(255 * np.column_stack([np.tile(classes, (len(strengths), 1)), water])))


@compiled
def axle_of(odometry: Odometry) -> Box:
    cos_yaw, sin_yaw = heading_of(odometry)
    return Box(odometry.x_m, odometry.y_m, cos_yaw, sin_yaw, 0.0, 0.0)


@compiled
def _unit(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@compiled
def _feel(
    params: ObserverParams, path: Path, place: Place, senses: Senses, request: Commands, values: NDArray[Any]
) -> None:
    odometry, radius_m, point = senses.odometry, params.vehicle.min_turn_radius_m, path[place.index]
    cos_yaw, sin_yaw = heading_of(odometry)
    segment, share = locate(path, place.index, place.s_m)
    yaw_rad = path[segment].yaw_rad + share * wrap(path[segment + 1].yaw_rad - path[segment].yaw_rad)
    cos_turned, sin_turned = to_body(cos_yaw, sin_yaw, math.cos(yaw_rad), math.sin(yaw_rad))
    values[0] = odometry.speed_mps / FORWARD_MPS
    values[1] = odometry.yaw_rate_radps / _YAW_RATE_RADPS
    values[2] = curvature_at(params.vehicle, senses.steering.steering_wheel_angle, params.wheel_deg_per_rad) * radius_m
    values[3] = senses.ulc.vel_ref / FORWARD_MPS
    values[4] = gear_direction(senses.gear.gear)
    values[5] = senses.gear.cmd != Gear.NONE
    values[6] = request.steering.cmd * radius_m
    values[7] = request.ulc.cmd / FORWARD_MPS
    values[8] = place.cross_track_m * point.direction / _CROSS_TRACK_M
    values[9] = sin_turned
    values[10] = cos_turned
    values[11] = point.curvature * point.direction * radius_m
    values[12] = to_stop_m(path, place) / _STOP_M
    for index in range(len(values)):
        values[index] = _unit(values[index])


@compiled
def _look_ahead(route: ObservedRoute, place: Place, axle: Box, step: int, values: NDArray[Any]) -> None:
    path, index, end = route.path, place.index, _POINTS * _POINT_VALUES
    for number in range(_POINTS):
        s_m, first = place.s_m + (number + 1) * _POINT_SPACING_M, number * _POINT_VALUES
        while s_m > path[path[index].stop].s_m and path[index].stop + 1 < len(path):
            index = path[index].stop + 1
        segment, share = locate(path, index, s_m)
        a, b, attribute = path[segment], path[segment + 1], route.attributes[segment]
        east_m, north_m = a.x_m + share * (b.x_m - a.x_m) - axle.x_m, a.y_m + share * (b.y_m - a.y_m) - axle.y_m
        ahead_m, left_m = to_body(east_m, north_m, axle.cos_yaw, axle.sin_yaw)
        values[first], values[first + 1] = _unit(ahead_m / _POINT_REACH_M), _unit(left_m / _POINT_REACH_M)
        values[first + 2] = attribute.ground <= GroundClass.VERGE
        values[first + 3] = attribute.ground == GroundClass.EDGE_BAND
        values[first + 4] = attribute.ground == GroundClass.CROP
        values[first + 5], values[first + 6] = _unit(attribute.limit_mps / FORWARD_MPS), a.direction
    values[end] = 1.0 - place.s_m / path[-1].s_m
    for number in range(len(_PHASES)):
        values[end + 1 + number] = route.attributes[place.index].phase == _PHASES[number]
    values[end + 1 + len(_PHASES)] = _unit(1.0 - step * STEP_S / route.time_limit_s)


@compiled
def paint(
    ground: Ground, palette: Ints, axle: Box, cell_m: float, ahead_share: float, picture: Bytes, channels: int
) -> None:
    """The ground round the vehicle, which points up. Beyond the map all is obstacle. It is at most `SCRATCH` wide."""
    height, width, _ = picture.shape
    cells, zones, west_m, north_m = scratch(np.uint32), scratch(np.uint32), scratch(np.float64), scratch(np.float64)
    for column in range(width):
        left_m = (width / 2 - column - 0.5) * cell_m
        west_m[column], north_m[column] = left_m * axle.sin_yaw, left_m * axle.cos_yaw
    for row in range(height):
        ahead_m, pixels = (ahead_share * height - row - 0.5) * cell_m, picture[row]
        x_m, y_m = axle.x_m + ahead_m * axle.cos_yaw, axle.y_m + ahead_m * axle.sin_yaw
        for column in range(width):
            cells[column], zones[column] = flat_cells(ground, x_m - west_m[column], y_m + north_m[column])
        for column in range(width):
            surface = np.uint32(surface_in(ground, cells[column], zones[column]))
            put_bytes(pixels, column * channels, palette[surface], channels)
        if not inside_map_m(ground, x_m, y_m) >= width * cell_m / 2:  # A pose may be NaN.
            for column in range(width):
                if not inside_map_m(ground, x_m - west_m[column], y_m + north_m[column]) >= 0.0:
                    put_bytes(pixels, column * channels, palette[GroundClass.OBSTACLE.value], channels)


@compiled
def find_place(params: ObserverParams, path: Path, place: Place, odometry: Odometry) -> None:
    """Once for each step, before `observe`."""
    follow(params.following, path, place, axle_of(odometry), odometry.speed_mps)


@compiled_apart
def observe(
    params: ObserverParams,
    route: ObservedRoute,
    place: Place,
    senses: Senses,
    last: Commands,
    ranges_m: Ranges,
    out: Observed,
) -> None:
    """`last` is the request of the step before."""
    axle = axle_of(senses.odometry)
    if len(out.proprioception):
        _feel(params, route.path, place, senses, last, out.proprioception)
    if len(out.path):
        _look_ahead(route, place, axle, senses.step, out.path)
    if len(out.map):
        paint(params.ground, route.palette, axle, _MAP_CELL_M, _MAP_AHEAD, out.map, _MAP_CHANNELS)
    for ray in range(len(out.lidar)):
        out.lidar[ray] = min(ranges_m[ray] / params.lidar_range_m, 1.0) if ranges_m[ray] >= 0.0 else 0.0
