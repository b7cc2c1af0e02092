"""What the estimator is given: a kit's own pose, or the raw readings of one antenna, a gyro and the wheels."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair
from acres_ros.core.records import Floats
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.poses import to_body, wrap
from acres_ros.geometry.tilt import levelled, tilt_by
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.imu import measured_angles
from acres_ros.sim.sensors import measured_z_m
from acres_ros.sim.state import LATENCY_SLOTS, Plant
from acres_ros.vehicle.body import STEP_S, leaned
from acres_ros.vehicle.signals import Odometry, Readings, has_fix, take_motion, take_pose

_STILL_RADPS = 1e-3


@compiled
def _late_m(ring: Floats, step: int, delay_s: float) -> float:
    steps = min(delay_s / STEP_S, step)
    later, earlier = (step - int(steps)) % LATENCY_SLOTS, max(step - int(steps) - 1, 0) % LATENCY_SLOTS
    return ring[later] + (steps % 1.0) * (ring[earlier] - ring[later])


@compiled
def _read_antenna(params: SimParams, plant: Plant, odometry: Odometry, readings: Readings) -> None:
    """It leans with the body. A fix's stamp does not tell how late it is."""
    sensors, truth, gnss, step = params.sensors, plant.truth, plant.gnss, plant.step
    roll_rad, pitch_rad, terrain = plant.body.roll_rad, plant.body.pitch_rad, params.ground.terrain
    mount = sensors.antenna_ahead_m, sensors.antenna_left_m, sensors.antenna_height_m
    ahead_m, left_m = leaned(mount, roll_rad, pitch_rad)
    east_m, north_m = to_body(ahead_m, left_m, math.cos(truth.yaw_rad), -math.sin(truth.yaw_rad))
    gnss.antenna_x_m[step % LATENCY_SLOTS], gnss.antenna_y_m[step % LATENCY_SLOTS] = (
        truth.x_m + east_m,
        truth.y_m + north_m,
    )
    roll_rad, pitch_rad = measured_angles(sensors, plant)
    readings.roll_rad, readings.pitch_rad = roll_rad, pitch_rad
    readings.antenna_ahead_m, readings.antenna_left_m = leaned(mount, roll_rad, pitch_rad)
    readings.position_variance_m2, readings.fix_age_s = odometry.position_variance_m2, math.nan
    if has_fix(odometry) and step % max(round(sensors.fix_period_s / STEP_S), 1) == 0:
        east, north = normal_pair(plant.seed, Stream.POSITION.value, step)
        delay_s, readings.fix_age_s = sensors.fix_delay_s + gnss.latency_steps * STEP_S, 0.0
        readings.x_m = _late_m(gnss.antenna_x_m, step, delay_s) + gnss.east_m + sensors.position_noise_m * east
        readings.y_m = _late_m(gnss.antenna_y_m, step, delay_s) + gnss.north_m + sensors.position_noise_m * north
        if is_hilly(terrain):
            up_m = levelled(tilt_by(plant.body.roll_rad, plant.body.pitch_rad), mount[0], mount[1], mount[2])[2]
            readings.z_m = measured_z_m(sensors, terrain, plant) + up_m


@compiled_apart
def read_sensors(params: SimParams, plant: Plant, odometry: Odometry, readings: Readings) -> None:
    """Call once for each step, with the odometry that `sense` has just filled in."""
    sensors, gnss, truth = params.sensors, plant.gnss, plant.truth
    take_motion(readings, STEP_S, odometry.speed_mps, odometry.yaw_rate_radps)
    readings.has_gyro, readings.is_still = True, readings.rolled_m == 0.0 and abs(plant.yaw_rate_radps) < _STILL_RADPS
    if sensors.gives_pose:
        readings.position_variance_m2 = odometry.position_variance_m2
        if has_fix(odometry):
            take_pose(readings, odometry)
        return
    _read_antenna(params, plant, odometry, readings)
    noise_radps = sensors.gyro_noise_radps * normal_pair(plant.seed, Stream.GYRO.value, plant.step)[0]
    turned_rad = wrap(truth.yaw_rad - gnss.last_yaw_rad) if plant.step else 0.0
    turned_rad -= plant.body.roll_radps * STEP_S * math.sin(plant.body.pitch_rad)  # Rolling on a grade is a turn too.
    readings.turned_rad = turned_rad + (sensors.gyro_bias_radps + noise_radps) * STEP_S
    readings.yaw_rate_radps += noise_radps
    gnss.last_yaw_rad = truth.yaw_rad
