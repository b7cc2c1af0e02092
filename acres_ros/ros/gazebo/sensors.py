"""The raw sensors of a vehicle in Gazebo, made from its true state with seeded noise."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from acres_ros.core.noise import Stream, normal_pair
from acres_ros.core.records import Floats, new, rows
from acres_ros.farm.model import Farm
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import STEP_NS, TYPES, encode, header
from acres_ros.logs.messages import Codec, encode_pose, geometry, parts_of
from acres_ros.logs.scans import encode_scan
from acres_ros.ros.gazebo.drives import SkidBase, SteeringKit
from acres_ros.ros.gazebo.process import State
from acres_ros.ros.gazebo.settings import SAMPLE_S, SAMPLES, SensorFigures
from acres_ros.runtime import topics
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import sim_params
from acres_ros.runtime.topics import BODY_FRAME, IMU, MAP_FRAME, TRUE_POSE, Topic
from acres_ros.sim.lidar import scan
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import RAYS, Senses

SENSOR_TOPICS = (IMU, topics.FIX, topics.SCAN, TRUE_POSE, topics.ODOMETRY)
_ODOM_FRAME, _ANTENNA_FRAME = "odom", "antenna"


def _odometry(topic: Topic, step: int, frame: str, pose: Any, linear: Sequence[float], turn: Sequence[float]) -> bytes:
    twist = geometry("Twist", geometry("Vector3", *linear), geometry("Vector3", *turn))
    return encode(
        topic,
        header=header(step, frame),
        child_frame_id=BODY_FRAME,
        pose=geometry("PoseWithCovariance", pose, np.zeros(36)),
        twist=geometry("TwistWithCovariance", twist, np.zeros(36)),
    )


class GazeboSensors:
    """For one run, from a reset on."""

    def __init__(
        self, farm: Farm, settings: Settings, figures: SensorFigures, seed: int, drive: SkidBase | SteeringKit
    ) -> None:
        self._sensors, self._figures, self._seed, self._drive = settings.sensors, figures, seed, drive
        self._to_wgs84, self._params = farm.datum.to_wgs84(), sim_params(settings, farm.ground)
        self._plant, self._things, self._senses = new(Plant, seed=seed), rows(Thing, 0), new(Senses)
        self._reports = Codec(parts_of(self._senses, topics.REPORTS))
        self._reckoned, self._twist, self._velocity_mps = Pose(0.0, 0.0, 0.0), (0.0, 0.0), np.zeros(3)
        self._late_fixes: deque[tuple[int, bytes]] = deque()  # Each with the step at which it is due

    def _normal(self, stream: Stream, index: int) -> Floats:
        first, second = (normal_pair(self._seed, stream.value + more, index) for more in (0, 1))
        return np.array([*first, second[0]])

    def _imu(self, sample: int, state: State) -> bytes:
        """The acceleration is the mean since the last sample."""
        sensors, figures, attitude = self._sensors, self._figures, Rotation.from_quat(state.quaternion)
        before_mps, self._velocity_mps = self._velocity_mps, attitude.apply(state.linear_mps)
        force_mps2 = attitude.apply((self._velocity_mps - before_mps) / SAMPLE_S + (0, 0, GRAVITY_MPS2), inverse=True)
        force_mps2 += sensors.accel_noise_mps2 * self._normal(Stream.GAZEBO_ACCELEROMETER, sample)
        turn_radps = sensors.gyro_noise_radps * self._normal(Stream.GAZEBO_GYRO, sample) + state.angular_radps
        turn_radps[2] += sensors.gyro_bias_radps
        noise_rad = np.array([sensors.tilt_noise_rad, sensors.tilt_noise_rad, figures.yaw_noise_rad])
        angles_rad = attitude.as_euler("xyz") + noise_rad * self._normal(Stream.GAZEBO_ATTITUDE, sample)
        stamp = TYPES["builtin_interfaces/msg/Time"](*divmod(sample * STEP_NS // SAMPLES, 10**9))
        return encode(
            IMU,
            header=TYPES["std_msgs/msg/Header"](stamp, BODY_FRAME),
            orientation=geometry("Quaternion", *Rotation.from_euler("xyz", angles_rad).as_quat()),
            orientation_covariance=np.diag(noise_rad**2).ravel(),
            angular_velocity=geometry("Vector3", *turn_radps),
            angular_velocity_covariance=np.eye(3).ravel() * sensors.gyro_noise_radps**2,
            linear_acceleration=geometry("Vector3", *force_mps2),
            linear_acceleration_covariance=np.eye(3).ravel() * sensors.accel_noise_mps2**2,
        )

    def _fix(self, step: int, state: State) -> bytes:
        sensors, status = self._sensors, TYPES["sensor_msgs/msg/NavSatStatus"]
        mount_m = [sensors.antenna_ahead_m, sensors.antenna_left_m, sensors.antenna_height_m]
        antenna_m = Rotation.from_quat(state.quaternion).apply(mount_m) + state.position_m
        x_m, y_m, z_m = (antenna_m + sensors.position_noise_m * self._normal(Stream.GAZEBO_ANTENNA, step)).tolist()
        lon_deg, lat_deg = self._to_wgs84.transform(x_m, y_m)
        return encode(
            topics.FIX,
            header=header(step, _ANTENNA_FRAME),
            status=status(status.STATUS_GBAS_FIX, status.SERVICE_GPS),
            latitude=lat_deg,
            longitude=lon_deg,
            altitude=self._params.ground.terrain.base_m + z_m,
            position_covariance=np.eye(3).ravel() * sensors.position_noise_m**2,
            position_covariance_type=TYPES[topics.FIX.type].COVARIANCE_TYPE_DIAGONAL_KNOWN,
        )

    def _due_fixes(self, step: int, state: State) -> Iterator[bytes]:
        """The first fix has no delay, so that a run can start."""
        if step % max(round(self._sensors.fix_period_s / STEP_S), 1) == 0:
            delay_steps = math.ceil(self._sensors.fix_delay_s / STEP_S - 1e-9) if step else 0
            self._late_fixes.append((step + delay_steps, self._fix(step, state)))
        while self._late_fixes and self._late_fixes[0][0] <= step:
            yield self._late_fixes.popleft()[1]

    def _scan(self, step: int, state: State) -> bytes:
        """Gazebo's lidars need a GPU, so our own code casts the rays from the true pose: level, on a flat farm."""
        self._plant.step, truth, ranges_m = step, self._plant.truth, np.empty(RAYS, np.float32)
        truth.x_m, truth.y_m, _ = state.position_m
        body = self._plant.body
        body.roll_rad, body.pitch_rad, truth.yaw_rad = Rotation.from_quat(state.quaternion).as_euler("xyz")
        scan(self._params, self._things, self._plant, ranges_m)
        return encode_scan(step, ranges_m, self._sensors)

    def _reckon(self, state: State) -> None:
        before, self._twist = self._twist, self._drive.wheel_twist(state)
        moved_m, turned_rad = ((then + now) / 2 * SAMPLE_S for then, now in zip(before, self._twist, strict=True))
        x_m, y_m, yaw_rad = self._reckoned
        along_rad = yaw_rad + turned_rad / 2
        self._reckoned = Pose(
            x_m + moved_m * math.cos(along_rad), y_m + moved_m * math.sin(along_rad), yaw_rad + turned_rad
        )

    def messages(self, step: int, states: list[State]) -> Iterator[tuple[Topic, bytes]]:
        """From the states since the last step, or from the one state of step 0. The odometry comes last."""
        for sample, state in enumerate(states, step * SAMPLES - len(states) + 1):
            self._reckon(state)
            yield IMU, self._imu(sample, state)
        state, (speed_mps, turn_radps) = states[-1], self._twist
        if speed_mps:  # A wheel at rest gives no pulses.
            speed_mps += self._sensors.speed_noise_mps * normal_pair(self._seed, Stream.MOTION.value, step)[0]
        yield from ((topics.FIX, fix) for fix in self._due_fixes(step, state))
        yield topics.SCAN, self._scan(step, state)
        pose = geometry("Pose", geometry("Point", *state.position_m), geometry("Quaternion", *state.quaternion))
        yield TRUE_POSE, _odometry(TRUE_POSE, step, MAP_FRAME, pose, state.linear_mps, state.angular_radps)
        if isinstance(self._drive, SteeringKit):
            self._drive.report(state, speed_mps, self._senses)
            yield from self._reports.encode(step).items()
        pose, linear, turn = encode_pose(self._reckoned), (speed_mps, 0.0, 0.0), (0.0, 0.0, turn_radps)
        yield topics.ODOMETRY, _odometry(topics.ODOMETRY, step, _ODOM_FRAME, pose, linear, turn)
