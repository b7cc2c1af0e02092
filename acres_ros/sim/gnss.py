"""The receiver's pose: noise and, where the condition says so, drift, latency and dropouts."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, normal_pair, uniform_pair
from acres_ros.geometry.poses import Pose
from acres_ros.sim.settings import Sensors
from acres_ros.sim.state import LATENCY_SLOTS, Plant
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import NO_FIX_M2, Odometry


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
