"""The GNSS receiver, the odometry, the drive-by-wire reports and the planar lidar."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair, uniform_pair
from acres_ros.core.records import Rows
from acres_ros.farm.ground import buckets_around
from acres_ros.geometry.boxes import Box, corner_of, distance_to_point
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import LATENCY_SLOTS, Plant
from acres_ros.sim.things import Thing, box_of
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import (
    NO_FIX_M2,
    RAY_AHEAD,
    RAY_LEFT,
    RAY_RAD,
    RAYS,
    Commands,
    Odometry,
    Ranges,
    Senses,
    gear_direction,
)


@compiled_apart
def _degraded(sensors: Sensors, plant: Plant) -> tuple[Pose, bool]:
    """The late and drifting pose, and whether there is a fix. One dropout falls in each period, never at step 0."""
    gnss, truth, step = plant.gnss, plant.truth, plant.step
    kept = math.exp(-STEP_S / sensors.drift_s) if step else 0.0
    east, north = normal_pair(plant.seed, Stream.DRIFT.value, step)
    gnss.east_m = kept * gnss.east_m + gnss.drift_m * math.sqrt(1.0 - kept**2) * east
    gnss.north_m = kept * gnss.north_m + gnss.drift_m * math.sqrt(1.0 - kept**2) * north
    now, then = step % LATENCY_SLOTS, max(step - gnss.latency_steps, 0) % LATENCY_SLOTS
    gnss.x_m[now], gnss.y_m[now], gnss.yaw_rad[now] = truth.x_m, truth.y_m, truth.yaw_rad
    period = round(sensors.dropout_every_s / STEP_S)
    share, _ = uniform_pair(plant.seed, Stream.DROPOUT.value, step // period)
    first = 1 + int(share * max(period - gnss.dropout_steps, 0))
    is_out = first <= step % period < first + gnss.dropout_steps
    return Pose(gnss.x_m[then] + gnss.east_m, gnss.y_m[then] + gnss.north_m, gnss.yaw_rad[then]), not is_out


@compiled
def take_fix(sensors: Sensors, plant: Plant, turned: float, odometry: Odometry) -> None:
    """Once for each step. `turned` is the heading's standard normal noise. With no fix the pose stays as it was."""
    gnss, pose = plant.gnss, Pose(plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad)
    if gnss.drift_m > 0.0 or gnss.latency_steps > 0 or gnss.dropout_steps > 0:
        pose, has_fix = _degraded(sensors, plant)
        if not has_fix:
            odometry.position_variance_m2 = NO_FIX_M2
            return
    east, north = normal_pair(plant.seed, Stream.POSITION.value, plant.step)
    half_yaw_rad = (pose.yaw_rad + sensors.heading_noise_rad * turned) / 2.0
    odometry.x_m = pose.x_m + sensors.position_noise_m * east
    odometry.y_m = pose.y_m + sensors.position_noise_m * north
    odometry.quaternion_z, odometry.quaternion_w = math.sin(half_yaw_rad), math.cos(half_yaw_rad)
    odometry.position_variance_m2 = sensors.position_noise_m**2 + gnss.drift_m**2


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
    odometry.speed_mps, odometry.yaw_rate_radps = wheel_speed_mps, plant.yaw_rate_radps + sensors.gyro_bias_radps
    odometry.side_speed_mps = 0.0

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
