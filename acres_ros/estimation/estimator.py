"""The stage between the sensors and every controller: readings in, the odometry in the map out."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import Stage, compiled, compiled_apart, compiled_method
from acres_ros.core.records import new
from acres_ros.estimation.perception import PerceptionParams
from acres_ros.estimation.pose_filter import BIAS, SCALE, SLIP, YAW, PoseEstimate, X, Y, begin, update_estimate
from acres_ros.estimation.scan_matching import match_scan, wants_scan
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import height_at, is_hilly, tilt_at
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.geometry.tilt import Tilt, angles_of, tilt_by
from acres_ros.vehicle.signals import (
    NO_FIX_M2,
    Lidar,
    Odometry,
    Ranges,
    Readings,
    copy_pose,
    has_heading,
    is_tilted,
    put_pose,
    put_tilted_pose,
    yaw_of,
)


@compiled
def _pass_through(readings: Readings, odometry: Odometry) -> None:
    copy_pose(readings, odometry)
    odometry.speed_mps, odometry.yaw_rate_radps = readings.speed_mps, readings.yaw_rate_radps
    odometry.side_speed_mps = 0.0


@compiled_apart
def _tilt(perception: PerceptionParams, readings: Readings, pose: Pose) -> Tilt:
    """As it is measured, or else as the map has it. A farm with no elevation counts as level."""
    terrain = perception.ground.terrain
    if is_hilly(terrain) and math.isfinite(readings.roll_rad + readings.pitch_rad):
        return tilt_by(readings.roll_rad, readings.pitch_rad)
    return tilt_at(terrain, perception.vehicle, pose.x_m, pose.y_m, math.cos(pose.yaw_rad), math.sin(pose.yaw_rad))


@compiled_apart
def _lay_on_hills(perception: PerceptionParams, readings: Readings, odometry: Odometry) -> None:
    """For a pose that is level so far. Its height is the map's, since a receiver's altitude has another datum."""
    pose = Pose(odometry.x_m, odometry.y_m, wrap(yaw_of(odometry)))
    roll_rad, pitch_rad = angles_of(_tilt(perception, readings, pose))
    put_tilted_pose(odometry, pose, height_at(perception.ground.terrain, pose.x_m, pose.y_m), roll_rad, pitch_rad)


@compiled
def fill_estimate(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings, odometry: Odometry) -> None:
    """The pose counts as lost after too long without a fix, and for good if the vehicle did not face as it was told."""
    mean = estimate.mean
    put_pose(odometry, Pose(mean[X], mean[Y], wrap(mean[YAW])))
    odometry.speed_mps = readings.speed_mps * mean[SCALE]
    odometry.yaw_rate_radps = readings.yaw_rate_radps - mean[BIAS] * readings.has_gyro
    odometry.side_speed_mps = -mean[SLIP] * odometry.yaw_rate_radps * odometry.speed_mps * abs(odometry.speed_mps)
    odometry.side_speed_mps -= mean[SLIP] * GRAVITY_MPS2 * estimate.tilt_left * abs(odometry.speed_mps)
    is_lost = estimate.blind_s > settings.most_blind_s or estimate.check.wrong_rad != 0.0
    odometry.position_variance_m2 = NO_FIX_M2 if is_lost else max(estimate.covariance[X, X], estimate.covariance[Y, Y])


class CompiledEstimator(NamedTuple):
    settings: EstimatorSettings
    perception: PerceptionParams
    estimate: PoseEstimate
    filters_poses: bool

    @compiled_method
    def wants_scan(self) -> bool:
        return wants_scan(self.settings, self.estimate)

    @compiled_method
    def step(self, readings: Readings, ranges_m: Ranges, odometry: Odometry) -> None:
        numbers = readings.rolled_m + readings.turned_rad + readings.speed_mps + readings.yaw_rate_radps
        if has_heading(readings) and not self.filters_poses:
            _pass_through(readings, odometry)
        elif not math.isfinite(numbers + readings.x_m + readings.y_m + readings.quaternion_z):
            odometry.speed_mps = math.nan
        else:
            has_scan, mean = wants_scan(self.settings, self.estimate), self.estimate.mean
            tilt = _tilt(self.perception, readings, Pose(mean[X], mean[Y], mean[YAW]))
            update_estimate(self.settings, self.estimate, readings, tilt)
            if has_scan:
                match_scan(self.settings, self.perception, self.estimate, ranges_m, tilt)
            fill_estimate(self.settings, self.estimate, readings, odometry)
        if is_hilly(self.perception.ground.terrain) and not is_tilted(odometry):
            _lay_on_hills(self.perception, readings, odometry)


class Estimator(Stage):
    """A pose that the vehicle gives passes through unchanged, unless it `filters_poses`."""

    compiled: CompiledEstimator

    def __init__(
        self, settings: EstimatorSettings, perception: PerceptionParams, start: Pose, filters_poses: bool
    ) -> None:
        self.estimate = new(PoseEstimate)
        self.compiled = CompiledEstimator(settings.packed(), perception, self.estimate, filters_poses)
        begin(self.compiled.settings, self.estimate, Pose(*map(float, start)))

    def move_lidar(self, lidar: Lidar) -> None:
        """To where it was when it took the coming scan."""
        self.compiled = self.compiled._replace(perception=self.compiled.perception._replace(lidar=lidar))

    def wants_scan(self) -> bool:
        """Whether the coming `step` will read its ranges."""
        return self.call_compiled("wants_scan")

    def step(self, readings: Readings, ranges_m: Ranges, odometry: Odometry) -> None:
        self.call_compiled("step", readings, ranges_m, odometry)
