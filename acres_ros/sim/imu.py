"""An inertial unit at base_footprint, with the vehicle's axes."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.tilt import Quaternion, quaternion_of, tilt_by
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import Plant

Triple = tuple[float, float, float]


@compiled
def measured_angles(sensors: Sensors, plant: Plant) -> tuple[float, float]:
    """The roll and the pitch."""
    rolled, pitched = normal_pair(plant.seed, Stream.TILT.value, plant.step)
    return (
        plant.body.roll_rad + sensors.tilt_noise_rad * rolled,
        plant.body.pitch_rad + sensors.tilt_noise_rad * pitched,
    )


@compiled_apart
def read_imu(sensors: Sensors, plant: Plant) -> tuple[Quaternion, Triple, Triple]:
    """The orientation, the rates of turn, and the acceleration with gravity pointing up (REP 145)."""
    body, seed, step, rate_radps = plant.body, plant.seed, plant.step, plant.yaw_rate_radps
    (roll_rad, pitch_rad), tilt = measured_angles(sensors, plant), tilt_by(body.roll_rad, body.pitch_rad)
    yaw_rad = plant.truth.yaw_rad + sensors.heading_noise_rad * normal_pair(seed, Stream.MOTION.value, step)[0]
    about_up, about_ahead = normal_pair(seed, Stream.GYRO.value, step)
    about_left, ahead = normal_pair(seed, Stream.IMU.value, step)
    left, up = normal_pair(seed, Stream.IMU.value + 1, step)
    pitching_radps = (body.pitch_radps + rate_radps * math.sin(body.roll_rad)) / math.cos(body.roll_rad)
    yawing_radps = (rate_radps + body.pitch_radps * math.sin(body.roll_rad)) / tilt.up
    turn_radps = (
        body.roll_radps + yawing_radps * tilt.ahead + sensors.gyro_noise_radps * about_ahead,
        pitching_radps + sensors.gyro_noise_radps * about_left,
        rate_radps + sensors.gyro_bias_radps + sensors.gyro_noise_radps * about_up,
    )
    force_mps2 = (
        GRAVITY_MPS2 * tilt.ahead + body.accel_mps2 + sensors.accel_noise_mps2 * ahead,
        GRAVITY_MPS2 * tilt.left + body.speed_mps * rate_radps + sensors.accel_noise_mps2 * left,
        GRAVITY_MPS2 * tilt.up - body.speed_mps * pitching_radps + sensors.accel_noise_mps2 * up,
    )
    return quaternion_of(roll_rad, pitch_rad, yaw_rad), turn_radps, force_mps2
