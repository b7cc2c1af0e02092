"""The planar lidar."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.intrinsics import scratch
from acres_ros.core.noise import Stream, as_normal, uniform_pair
from acres_ros.core.records import Rows
from acres_ros.farm.ground import buckets_around
from acres_ros.farm.scan_plane import ScanPlane, clearance_m, level_ray, scan_plane
from acres_ros.farm.terrain import Terrain, is_hilly
from acres_ros.geometry.boxes import corner_of, distance_to_point
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.geometry.tilt import LEVEL, Tilt, tilt_by
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, box_of
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, RAY_RAD, RAYS, Lidar, Ranges

_STRIDES, _LEAST_STRIDE_M = 5.0, 1.0  # A ray is followed in strides of so many times its height above the ground.
_REFINEMENTS = 2


class _Eye(NamedTuple):
    plane: ScanPlane
    tilt: Tilt
    cos_yaw: float
    sin_yaw: float


@compiled
def _in_plane(eye: _Eye, x_m: float, y_m: float) -> tuple[float, float]:
    """Ahead and left of the lidar, of the point of its plane that lies over this place."""
    ahead_m, left_m = to_body(x_m - eye.plane.x_m, y_m - eye.plane.y_m, eye.cos_yaw, eye.sin_yaw)
    tilt = eye.tilt
    if tilt.up == 1.0:
        return ahead_m, left_m
    cos_pitch = math.hypot(tilt.left, tilt.up)
    return (ahead_m + left_m * tilt.left * tilt.ahead / tilt.up) / cos_pitch, left_m * cos_pitch / tilt.up


@compiled
def _on_map(eye: _Eye, ray: int) -> tuple[float, float]:
    ahead, left = level_ray(eye.tilt, ray)
    return to_body(ahead, left, eye.cos_yaw, -eye.sin_yaw)


@compiled
def _height_m(terrain: Terrain, eye: _Eye, way: tuple[float, float], range_m: float) -> float:
    return clearance_m(terrain, eye.plane, eye.plane.x_m + range_m * way[0], eye.plane.y_m + range_m * way[1])


@compiled
def _cast_at(
    ranges_m: Ranges, terrain: Terrain, eye: _Eye, start: tuple[float, float], end: tuple[float, float], top_m: float
) -> None:
    """Shortens the rays that meet a wall on this segment, which is so high."""
    (ax, ay), (bx, by) = _in_plane(eye, start[0], start[1]), _in_plane(eye, end[0], end[1])
    cross = ax * by - ay * bx
    if cross < 0.0:
        ax, ay, bx, by, cross = bx, by, ax, ay, -cross
    first_rad = math.atan2(ay, ax) + math.pi
    last_rad = first_rad + math.atan2(cross, ax * bx + ay * by)
    for ray in range(math.ceil(first_rad / RAY_RAD - 1e-9), math.floor(last_rad / RAY_RAD + 1e-9) + 1):
        ray %= RAYS
        range_m = cross / (RAY_AHEAD[ray] * (by - ay) - RAY_LEFT[ray] * (bx - ax))
        if 0.0 < range_m < ranges_m[ray] and (
            top_m == math.inf or _height_m(terrain, eye, _on_map(eye, ray), range_m) <= top_m
        ):
            ranges_m[ray] = range_m


@compiled_apart
def _cast_at_ground(ranges_m: Ranges, terrain: Terrain, eye: _Eye, reach_m: float) -> None:
    lidar_m = _height_m(terrain, eye, (0.0, 0.0), 0.0)
    for ray in range(RAYS):
        way, most_m = _on_map(eye, ray), min(ranges_m[ray], reach_m)
        near_m = far_m = 0.0
        above_m = below_m = lidar_m
        while below_m > 0.0 and far_m < most_m:
            near_m, above_m = far_m, below_m
            far_m = min(near_m + max(_STRIDES * above_m, _LEAST_STRIDE_M), most_m)
            below_m = _height_m(terrain, eye, way, far_m)
        for _ in range(_REFINEMENTS + 1 if below_m < 0.0 < above_m else 0):
            ranges_m[ray] = at_m = near_m + (far_m - near_m) * above_m / (above_m - below_m)
            height_m = _height_m(terrain, eye, way, at_m)
            if height_m > 0.0:
                near_m, above_m = at_m, height_m
            else:
                far_m, below_m = at_m, height_m


@compiled
def _eye_of(params: SimParams, plant: Plant) -> _Eye:
    sensors, truth, terrain = params.sensors, plant.truth, params.ground.terrain
    cos_yaw, sin_yaw = math.cos(truth.yaw_rad), math.sin(truth.yaw_rad)
    if not is_hilly(terrain):
        x_m, y_m = truth.x_m + sensors.lidar_ahead_m * cos_yaw, truth.y_m + sensors.lidar_ahead_m * sin_yaw
        return _Eye(ScanPlane(x_m, y_m, 0.0, 0.0, 0.0), LEVEL, cos_yaw, sin_yaw)
    lidar = Lidar(sensors.lidar_ahead_m, 0.0, 0.0, sensors.lidar_range_m, sensors.lidar_height_m)
    pose, tilt = Pose(truth.x_m, truth.y_m, truth.yaw_rad), tilt_by(plant.body.roll_rad, plant.body.pitch_rad)
    return _Eye(scan_plane(terrain, lidar, pose, tilt), tilt, cos_yaw, sin_yaw)


@compiled
def _add_noise(sensors: Sensors, plant: Plant, ranges_m: Ranges) -> None:
    """Each kind of work has a loop of its own, in which the processor can overlap the rays."""
    hits, count, firsts, seconds = scratch(np.int64), 0, scratch(np.float64), scratch(np.float64)
    for ray in range(RAYS):
        is_hit = ranges_m[ray] <= sensors.lidar_range_m
        ranges_m[ray], hits[count] = ranges_m[ray] if is_hit else math.inf, ray
        count += is_hit
    for hit in range(count):
        firsts[hit], seconds[hit] = uniform_pair(plant.seed, Stream.LIDAR.value + hits[hit], plant.step)
    for hit in range(count):
        noise_m = sensors.lidar_noise_m * as_normal(firsts[hit], seconds[hit])[0]
        ranges_m[hits[hit]] = min(max(ranges_m[hits[hit]] + noise_m, 0.0), sensors.lidar_range_m)


@compiled_apart
def scan(params: SimParams, things: Rows[Thing], plant: Plant, ranges_m: Ranges) -> None:
    """Fills in the ranges: infinity where nothing stands within reach. On a flat farm no ray passes over a thing."""
    ground, sensors, eye = params.ground, params.sensors, _eye_of(params, plant)
    terrain, x_m, y_m = ground.terrain, eye.plane.x_m, eye.plane.y_m
    for ray in range(RAYS):
        ranges_m[ray] = math.inf
    first_row, end_row, first_column, end_column = buckets_around(ground, x_m, y_m, sensors.lidar_range_m)
    for row in range(first_row, end_row):
        for index in range(ground.bucket_starts[row, first_column], ground.bucket_starts[row, end_column]):
            edge = ground.edges[index]
            if edge.stands_up:
                _cast_at(ranges_m, terrain, eye, (edge.x0_m, edge.y0_m), (edge.x1_m, edge.y1_m), math.inf)
    for thing in things:
        is_other = thing.machine == 0 or thing.machine != plant.machine  # A lidar looks over its own machine and cart.
        if thing.present and is_other and distance_to_point(box_of(thing), x_m, y_m) < sensors.lidar_range_m:
            box, top_m = box_of(thing), thing.height_m if is_hilly(terrain) else math.inf
            for corner in range(4):
                _cast_at(ranges_m, terrain, eye, corner_of(box, corner), corner_of(box, corner + 1), top_m)
    if is_hilly(terrain):
        _cast_at_ground(ranges_m, terrain, eye, sensors.lidar_range_m)
    _add_noise(sensors, plant, ranges_m)
