"""Odometry, the drive-by-wire reports and the planar LiDAR."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair
from acres_ros.core.records import Rows
from acres_ros.farm.ground import buckets_around
from acres_ros.geometry.boxes import Box, corner_of, distance_to_point
from acres_ros.geometry.poses import to_body
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.gnss import take_fix
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, box_of
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, RAY_RAD, RAYS, Commands, Ranges, Senses, gear_direction


@compiled
def sense(sensors: Sensors, plant: Plant, commands: Commands, senses: Senses) -> None:
    """Fills `senses` for the plant's present step. `commands` are the last that it received."""
    odometry, senses.step = senses.odometry, plant.step
    turned, faster = normal_pair(plant.seed, Stream.MOTION.value, plant.step)
    direction = gear_direction(plant.gearbox.gear)
    wheel_speed_mps = direction * plant.wheel_speed_mps * plant.wheel_speed_scale
    if wheel_speed_mps != 0.0:  # A wheel at rest gives no pulses.
        wheel_speed_mps += sensors.speed_noise_mps * faster
    take_fix(sensors, plant, turned, odometry)
    odometry.speed_mps, odometry.yaw_rate_radps = wheel_speed_mps, plant.yaw_rate_radps

    senses.steering.steering_wheel_angle = plant.steering.wheel_deg
    senses.steering.cmd, senses.steering.cmd_type = commands.steering.cmd, commands.steering.cmd_type
    senses.steering.enabled = commands.steering.enable
    gearbox = plant.gearbox
    senses.gear.gear, senses.gear.cmd, senses.gear.reject = gearbox.gear, gearbox.shifting_to, gearbox.reject
    senses.ulc.vel_ref, senses.ulc.vel_meas = direction * plant.speed_loop.reference_mps, wheel_speed_mps
    senses.ulc.enabled = commands.ulc.enable


@compiled
def _cast_at(ranges_m: Ranges, lidar: Box, start: tuple[float, float], end: tuple[float, float]) -> None:
    """Shortens the rays that meet a segment."""
    ax, ay = to_body(start[0] - lidar.x_m, start[1] - lidar.y_m, lidar.cos_yaw, lidar.sin_yaw)
    bx, by = to_body(end[0] - lidar.x_m, end[1] - lidar.y_m, lidar.cos_yaw, lidar.sin_yaw)
    cross = ax * by - ay * bx
    if cross < 0.0:
        ax, ay, bx, by, cross = bx, by, ax, ay, -cross
    first_rad = math.atan2(ay, ax) + math.pi
    last_rad = first_rad + math.atan2(cross, ax * bx + ay * by)
    for ray in range(math.ceil(first_rad / RAY_RAD - 1e-9), math.floor(last_rad / RAY_RAD + 1e-9) + 1):
        ray %= RAYS
        range_m = cross / (RAY_AHEAD[ray] * (by - ay) - RAY_LEFT[ray] * (bx - ax))
        if 0.0 < range_m < ranges_m[ray]:
            ranges_m[ray] = range_m


@compiled_apart
def scan(params: SimParams, things: Rows[Thing], plant: Plant, ranges_m: Ranges) -> None:
    """Fills in the ranges: infinity where nothing stands within reach."""
    ground, sensors, truth = params.ground, params.sensors, plant.truth
    cos_yaw, sin_yaw = math.cos(truth.yaw_rad), math.sin(truth.yaw_rad)
    lidar = Box(
        truth.x_m + sensors.lidar_ahead_m * cos_yaw,
        truth.y_m + sensors.lidar_ahead_m * sin_yaw,
        cos_yaw,
        sin_yaw,
        0.0,
        0.0,
    )
    for ray in range(RAYS):
        ranges_m[ray] = math.inf
    first_row, end_row, first_column, end_column = buckets_around(ground, lidar.x_m, lidar.y_m, sensors.lidar_range_m)
    for row in range(first_row, end_row):
        for index in range(ground.bucket_starts[row, first_column], ground.bucket_starts[row, end_column]):
            edge = ground.edges[index]
            if edge.stands_up:
                _cast_at(ranges_m, lidar, (edge.x0_m, edge.y0_m), (edge.x1_m, edge.y1_m))
    for thing in things:
        if thing.present and distance_to_point(box_of(thing), lidar.x_m, lidar.y_m) < sensors.lidar_range_m:
            for corner in range(4):
                _cast_at(ranges_m, lidar, corner_of(box_of(thing), corner), corner_of(box_of(thing), corner + 1))
    for ray in range(RAYS):
        if ranges_m[ray] > sensors.lidar_range_m:
            ranges_m[ray] = math.inf
        else:
            noise, _ = normal_pair(plant.seed, Stream.LIDAR.value + ray, plant.step)
            ranges_m[ray] = min(max(ranges_m[ray] + sensors.lidar_noise_m * noise, 0.0), sensors.lidar_range_m)
