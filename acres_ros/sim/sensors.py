"""The GNSS receiver, the odometry and the drive-by-wire reports."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair, uniform_pair
from acres_ros.farm.terrain import Terrain, height_at, is_hilly
from acres_ros.geometry.poses import Pose
from acres_ros.sim.imu import measured_angles
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import LATENCY_SLOTS, Plant
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import (
    NO_FIX_M2,
    Commands,
    Odometry,
    Senses,
    gear_direction,
    put_pose,
    put_tilted_pose,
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
def measured_z_m(sensors: Sensors, terrain: Terrain, plant: Plant) -> float:
    """Of base_footprint."""
    noise, _ = normal_pair(plant.seed, Stream.ALTITUDE.value, plant.step)
    return height_at(terrain, plant.truth.x_m, plant.truth.y_m) + sensors.position_noise_m * noise


@compiled
def take_fix(sensors: Sensors, terrain: Terrain, plant: Plant, turned: float, odometry: Odometry) -> None:
    """Once for each step. `turned` is the heading's standard normal noise. With no fix the pose stays as it was."""
    gnss, pose = plant.gnss, Pose(plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad)
    if gnss.drift_m > 0.0 or gnss.latency_steps > 0 or gnss.dropout_steps > 0:
        pose, has_fix = _degraded(sensors, plant)
        if not has_fix:
            odometry.position_variance_m2 = NO_FIX_M2
            return
    east, north = normal_pair(plant.seed, Stream.POSITION.value, plant.step)
    x_m, y_m = pose.x_m + sensors.position_noise_m * east, pose.y_m + sensors.position_noise_m * north
    measured = Pose(x_m, y_m, pose.yaw_rad + sensors.heading_noise_rad * turned)
    if is_hilly(terrain):
        roll_rad, pitch_rad = measured_angles(sensors, plant)
        put_tilted_pose(odometry, measured, measured_z_m(sensors, terrain, plant), roll_rad, pitch_rad)
    else:
        put_pose(odometry, measured)
    odometry.position_variance_m2 = sensors.position_noise_m**2 + gnss.drift_m**2


@compiled
def sense(sensors: Sensors, terrain: Terrain, plant: Plant, commands: Commands, senses: Senses) -> None:
    """Fills `senses` for the plant's present step. `commands` are the last that it received."""
    odometry, senses.step = senses.odometry, plant.step
    turned, faster = normal_pair(plant.seed, Stream.MOTION.value, plant.step)
    direction = gear_direction(plant.gearbox.gear)
    wheel_speed_mps = (plant.free_direction or direction) * plant.wheel_speed_mps * plant.wheel_speed_scale
    if wheel_speed_mps != 0.0:  # A wheel at rest gives no pulses.
        wheel_speed_mps += sensors.speed_noise_mps * faster
    take_fix(sensors, terrain, plant, turned, odometry)
    odometry.speed_mps, odometry.yaw_rate_radps = wheel_speed_mps, plant.yaw_rate_radps + sensors.gyro_bias_radps
    odometry.side_speed_mps = 0.0

    senses.steering.steering_wheel_angle = plant.steering.wheel_deg
    senses.steering.cmd, senses.steering.cmd_type = commands.steering.cmd, commands.steering.cmd_type
    senses.steering.enabled = commands.steering.enable
    gearbox = plant.gearbox
    senses.gear.gear, senses.gear.cmd, senses.gear.reject = gearbox.gear, gearbox.shifting_to, gearbox.reject
    senses.ulc.vel_ref, senses.ulc.vel_meas = direction * plant.speed_loop.reference_mps, wheel_speed_mps
    senses.ulc.enabled = commands.ulc.enable
