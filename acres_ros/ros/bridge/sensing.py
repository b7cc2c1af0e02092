"""Turns `Odometry`, `Imu` and `NavSatFix` messages, each at its own rate, into the estimator's readings.

It reads them by their field names, so the messages of a bag will do too.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.source import Datum
from acres_ros.ros.bridge.mounts import AntennaMount, ImuMount
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.body import STEP_S, leaned
from acres_ros.vehicle.signals import NO_FIX_M2, Readings

_UP = np.array([0.0, 0.0, 1.0])
_NO_FIX, _UNKNOWN_COVARIANCE = -1, 0


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def _vector(message: Any) -> Floats:
    return np.array([message.x, message.y, message.z])


class Integral:
    """Of a rate that is measured now and then."""

    def __init__(self, longest_gap_s: float) -> None:
        self._longest_gap_s, self._sum, self._taken = longest_gap_s, 0.0, 0.0
        self.rate, self.at_ns, self._given_up_ns = 0.0, -(2**62), -(2**62)

    def _uncounted_s(self, until_ns: int) -> float:
        return (until_ns - max(self.at_ns, self._given_up_ns)) / 1e9

    def add(self, at_ns: int, rate: float) -> None:
        if math.isfinite(rate):
            gap_s = self._uncounted_s(at_ns)
            self._sum += (self.rate + rate) / 2 * gap_s if 0 <= gap_s <= self._longest_gap_s else 0.0
            self.rate, self.at_ns = rate, at_ns

    def is_fresh(self, now_ns: int) -> bool:
        return abs(now_ns - self.at_ns) / 1e9 <= self._longest_gap_s

    def take(self, now_ns: int) -> float:
        """What it has gained since it was last taken. The latest rate holds until now.

        While it is silent another sensor stands in, so messages for that time do not count if they come later.
        """
        if not self.is_fresh(now_ns):
            self._taken, self._given_up_ns = self._sum, now_ns
        before, self._taken = self._taken, self._sum + self.rate * self._uncounted_s(now_ns) * self.is_fresh(now_ns)
        return self._taken - before


class RawSensors:
    """Give it every message, and call `fill` once for each step. With no mount, an IMU may lie any way up."""

    def __init__(self, settings: Settings, datum: Datum, antenna: AntennaMount, imu: ImuMount | None) -> None:
        self._settings, self._to_wgs84 = settings.graph.bridge, datum.to_wgs84()
        self._antenna, self._usual_m2 = (
            (antenna.ahead_m, antenna.left_m, antenna.height_m),
            settings.sensors.position_noise_m**2,
        )
        self._to_body = imu.rotation() if imu else None
        self._rolled, self._wheel_turn, self._gyro_turn = (Integral(self._settings.longest_gap_s) for _ in range(3))
        self._up: Floats | None = None  # In the IMU's axes
        self._accel_mps2, self._against_rad, self._filled_ns = 0.0, 0.0, -(2**62)
        self._orientation: Floats | None = None
        self.ground_angles_rad = 0.0, 0.0  # The map's, which stand in for an IMU
        self._fix: Any = None
        self._new_fix: Any = None

    def take_odometry(self, message: Any) -> None:
        twist, at_ns, before = message.twist.twist, stamp_ns(message), (self._rolled.rate, self._rolled.at_ns)
        self._rolled.add(at_ns, twist.linear.x)
        self._wheel_turn.add(at_ns, twist.angular.z)
        if at_ns > before[1]:
            self._accel_mps2 = (self._rolled.rate - before[0]) * 1e9 / (at_ns - before[1])

    def _orientation_in(self, message: Any) -> Floats | None:
        """By REP 145. A driver that fills in none leaves the message's default."""
        parts = np.array([*_vector(message.orientation), message.orientation.w])
        is_given = message.orientation_covariance[0] >= 0 and abs(np.linalg.norm(parts) - 1) < 0.01 and parts[:3].any()
        return Rotation.from_quat(parts).as_matrix() if is_given else None

    def _up_by_gravity(self, message: Any, turn_radps: Floats, gap_s: float) -> Floats:
        """The gyro carries it on, and the accelerometer, less the vehicle's own acceleration, draws it back."""
        force_mps2 = _vector(message.linear_acceleration)
        if not np.linalg.norm(force_mps2) > GRAVITY_MPS2 / 2:
            return _UP if self._to_body is None else self._to_body.T @ _UP
        if (to_body := self._mount()) is not None:
            force_mps2 -= to_body.T @ [self._accel_mps2, self._rolled.rate * self._gyro_turn.rate, 0.0]
        up = force_mps2 / np.linalg.norm(force_mps2)
        if self._up is not None and 0 <= gap_s < self._settings.tilt_s:
            carried = self._up - gap_s * np.cross(turn_radps, self._up)
            up = carried + (up - carried) * gap_s / self._settings.tilt_s
        return up / np.linalg.norm(up)

    def take_imu(self, message: Any) -> None:
        at_ns, turn_radps = stamp_ns(message), _vector(message.angular_velocity)
        if message.angular_velocity_covariance[0] >= 0 and np.isfinite(turn_radps).all():
            self._orientation, gap_s = self._orientation_in(message), (at_ns - self._gyro_turn.at_ns) / 1e9
            self._up = (
                self._up_by_gravity(message, turn_radps, gap_s) if self._orientation is None else self._orientation[2]
            )
            self._gyro_turn.add(at_ns, float(turn_radps @ self._up))

    def take_fix(self, message: Any) -> None:
        self._fix = self._new_fix = message

    def _mount(self) -> Floats | None:
        """An IMU that stands about upright is taken to face forwards."""
        if self._to_body is None and self._up is not None and self._up[2] > math.cos(self._settings.upright_rad):
            return np.eye(3)
        return self._to_body

    @property
    def knows_tilt(self) -> bool:
        return self._up is not None and self._mount() is not None

    @property
    def heading_rad(self) -> float | None:
        if self._orientation is None or (to_body := self._mount()) is None:
            return None
        east, north, _ = self._orientation @ to_body[0]
        return math.atan2(north, east)

    @property
    def angles_rad(self) -> tuple[float, float]:
        """The roll and the pitch, or NaN."""
        if self._up is None or (to_body := self._mount()) is None:
            return math.nan, math.nan
        ahead, left, up = to_body @ self._up
        return math.atan2(left, up), -math.asin(np.clip(ahead, -1, 1))

    def antenna_m(self) -> tuple[float, float]:
        """Ahead and left of base_footprint, on the level."""
        return leaned(self._antenna, *self.angles_rad if self.knows_tilt else self.ground_angles_rad)

    def fix(self) -> tuple[float, float, float] | None:
        """The antenna's latest place in the map and its variance, if it has a fix."""
        if (fix := self._fix) is None or fix.status.status <= _NO_FIX:
            return None
        x_m, y_m = self._to_wgs84.transform(fix.longitude, fix.latitude, direction="INVERSE")
        variance_m2 = max(fix.position_covariance[0], fix.position_covariance[4])
        is_unknown = fix.position_covariance_type == _UNKNOWN_COVARIANCE and not variance_m2 > 0
        return (x_m, y_m, self._usual_m2 if is_unknown else variance_m2) if math.isfinite(x_m + y_m) else None

    @property
    def altitude_m(self) -> float:
        return math.nan if self._fix is None else float(self._fix.altitude)

    def age_s(self, message: Any, now_ns: int) -> float:
        """A stamp that is far from the odometry's is of another clock, and says nothing."""
        age_s = (now_ns - stamp_ns(message)) / 1e9
        return age_s if 0 < age_s < self._settings.other_clock_s and stamp_ns(message) else 0.0

    def has_gyro(self, now_ns: int) -> bool:
        return self._gyro_turn.is_fresh(now_ns)

    def period_s(self, now_ns: int) -> float:
        """Since the last call."""
        period_s, self._filled_ns = (now_ns - self._filled_ns) / 1e9, now_ns
        return period_s if 0 < period_s < self._settings.silence_s else STEP_S

    def _check_gyro(self, wheels_rad: float, gyro_rad: float) -> None:
        agreed_rad = math.copysign(min(abs(wheels_rad), abs(gyro_rad)), wheels_rad * gyro_rad)
        self._against_rad = max(self._against_rad - agreed_rad, 0.0)
        if self._against_rad > self._settings.opposed_rad:
            raise BadInput(
                "The IMU and the wheel odometry turn opposite ways. Each must count a left turn as positive, and an "
                "IMU at rest must read gravity as pointing up (REP 145). Check those, and `imu_mount`."
            )

    def fill(self, readings: Readings, now_ns: int) -> None:
        is_first, readings.period_s = self._filled_ns < 0, self.period_s(now_ns)
        readings.rolled_m, wheels_rad, gyro_rad = (
            each.take(now_ns) for each in (self._rolled, self._wheel_turn, self._gyro_turn)
        )
        self._check_gyro(wheels_rad, gyro_rad)
        readings.speed_mps, readings.has_gyro = self._rolled.rate, self.has_gyro(now_ns)
        readings.turned_rad = gyro_rad if readings.has_gyro else wheels_rad
        readings.yaw_rate_radps = (self._gyro_turn if readings.has_gyro else self._wheel_turn).rate
        # The first sums cover no time, so they say nothing of the gyro's bias.
        readings.is_still = not is_first and abs(readings.rolled_m) + abs(wheels_rad) < self._settings.still_m
        readings.antenna_ahead_m, readings.antenna_left_m = self.antenna_m()
        readings.quaternion_x = readings.quaternion_y = readings.quaternion_z = readings.quaternion_w = 0.0
        readings.roll_rad, readings.pitch_rad = self.angles_rad
        new, self._new_fix = self._new_fix, None
        readings.fix_age_s = math.nan if new is None else self.age_s(new, now_ns)
        if fix := self.fix():
            readings.x_m, readings.y_m, readings.position_variance_m2 = fix
        else:
            readings.position_variance_m2 = NO_FIX_M2
