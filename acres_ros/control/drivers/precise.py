"""The precise driver: it holds the path from its own estimate of the pose, the steering and the wheel speed."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import Driver, DriverStart
from acres_ros.control.drivers.reference import DriverState, fill_request, speed_profile
from acres_ros.control.drivers.tracking import pace_past_holds, slowed_mps, tracking_curvature
from acres_ros.control.settings import DriverSettings, PreciseSettings
from acres_ros.control.shield import perception_params
from acres_ros.core.compiled import compiled, compiled_apart, compiled_method
from acres_ros.core.records import Floats, Record, new
from acres_ros.estimation.perception import PerceptionParams
from acres_ros.estimation.pose_filter import (
    SCALE,
    SLIP,
    YAW,
    PoseEstimate,
    X,
    Y,
    match_scan,
    road_angle_rad,
    update_estimate,
    wants_scan,
)
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.geometry.paths import Path, to_stop_m
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.vehicle.body import STEP_S, Vehicle, curvature_at
from acres_ros.vehicle.signals import Commands, Gear, Odometry, Ranges, Senses, gear_direction, is_usable


class PreciseDriverParams(NamedTuple):
    pacing: DriverSettings
    settings: PreciseSettings
    estimator: EstimatorSettings
    perception: PerceptionParams
    vehicle: Vehicle
    wheel_deg_per_rad: float


class PreciseState(Record):
    """It outlasts a change of route."""

    estimate: PoseEstimate
    odometry: Odometry  # As estimated. Its heading is that of the travel, side slip included.


def precise_profile(route: Route, pacing: DriverSettings) -> Floats:
    return speed_profile(route.path, route.limits_on_path(), pacing, np.zeros(len(route.path)))


@compiled
def _believe(belief: PreciseState) -> None:
    estimate, odometry, mean = belief.estimate, belief.odometry, belief.estimate.mean
    odometry.x_m, odometry.y_m, odometry.speed_mps = mean[X], mean[Y], estimate.speed_mps * mean[SCALE]
    half_rad = (mean[YAW] - mean[SLIP] * estimate.yaw_rate_radps * abs(odometry.speed_mps)) / 2.0
    odometry.quaternion_z, odometry.quaternion_w = math.sin(half_rad), math.cos(half_rad)


@compiled
def _steering(params: PreciseDriverParams, path: Path, state: DriverState, belief: PreciseState) -> float:
    """The curvature to ask of the kit, which knows of no offset and no understeer."""
    settings, vehicle, speed_mps = params.settings, params.vehicle, abs(belief.odometry.speed_mps)
    settle_m = max(settings.settle_m, settings.settle_s * speed_mps)
    settle_m += settings.settle_per_error * abs(state.place.cross_track_m)
    delay_s = settings.delay_s + belief.estimate.mean[SLIP] * speed_mps  # Side slip takes that long to build up.
    curvature = tracking_curvature(path, state.place, belief.odometry, settle_m, delay_s)
    asked = math.tan(road_angle_rad(belief.estimate, vehicle.wheelbase_m, curvature, speed_mps)) / vehicle.wheelbase_m
    return min(max(asked, -1.0 / vehicle.min_turn_radius_m), 1.0 / vehicle.min_turn_radius_m)


@compiled_apart
def drive_precisely(
    params: PreciseDriverParams,
    path: Path,
    profile_mps: Floats,
    state: DriverState,
    belief: PreciseState,
    senses: Senses,
    ranges_m: Ranges,
    request: Commands,
) -> None:
    """One step. `request` holds the last one. The ranges are read only if `wants_scan` said so."""
    settings = params.settings
    vehicle = params.vehicle
    place = state.place
    wheel_deg = senses.steering.steering_wheel_angle
    if not (is_usable(senses.odometry) and math.isfinite(senses.odometry.yaw_rate_radps + wheel_deg)):
        request.ulc.cmd = 0.0
        return
    start, steered_rad = Pose(path[0].x_m, path[0].y_m, path[0].yaw_rad), wheel_deg / params.wheel_deg_per_rad
    has_scan = wants_scan(params.estimator, belief.estimate)
    update_estimate(params.estimator, belief.estimate, start, senses.odometry, vehicle.wheelbase_m, steered_rad)
    if has_scan:
        match_scan(params.estimator, params.perception, belief.estimate, ranges_m)
    _believe(belief)
    arrived = pace_past_holds(params.pacing, settings, path, profile_mps, state, belief.odometry, senses.ulc)
    asked, direction = _steering(params, path, state, belief), path[place.index].direction
    behind = abs(asked - curvature_at(vehicle, wheel_deg, params.wheel_deg_per_rad))
    speed_mps, is_under_way = abs(belief.odometry.speed_mps), request.ulc.cmd * direction > 0.0
    stopped = speed_mps < params.pacing.stopped_mps

    wanted_mps = max(state.speed_mps, settings.approach_mps) / max(belief.estimate.mean[SCALE], settings.least_scale)
    if stopped:  # The ULC reads a falling command at standstill as a stop.
        wanted_mps = max(wanted_mps, request.ulc.cmd * direction)
    else:
        over_mps = max(speed_mps - max(profile_mps[place.index], settings.approach_mps), 0.0)
        wanted_mps = max(wanted_mps - settings.overspeed_gain * over_mps, min(wanted_mps, settings.approach_mps))
        wanted_mps = slowed_mps(params.pacing, settings, wanted_mps, behind)
    stopping_m = speed_mps * (settings.stop_delay_s + speed_mps / (2.0 * settings.stop_decel_mps2))
    is_near = to_stop_m(path, place) <= (stopping_m if is_under_way else stopping_m + params.pacing.stop_reach_m)
    is_waiting = stopped and not is_under_way and behind > settings.aligned_curvature
    if is_waiting:
        state.held_steps = 0
    if arrived or is_near or is_waiting or belief.estimate.blind_steps * STEP_S > settings.most_blind_s:
        wanted_mps = 0.0
    fill_request(params.pacing, vehicle, asked, direction * wanted_mps, request)
    request.ulc.limit_accel, request.ulc.limit_decel = settings.accel_mps2, settings.stop_decel_mps2
    if is_waiting and not arrived and gear_direction(senses.gear.gear) != direction:  # It shifts while it steers.
        request.gear.cmd = Gear.LOW.value if direction > 0 else Gear.REVERSE.value


class CompiledPreciseDriver(NamedTuple):
    params: PreciseDriverParams
    path: Path
    profile_mps: Floats
    state: DriverState
    belief: PreciseState

    @compiled_method
    def wants_scan(self) -> bool:
        return wants_scan(self.params.estimator, self.belief.estimate)

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        drive_precisely(self.params, self.path, self.profile_mps, self.state, self.belief, senses, ranges_m, request)


class PreciseDriver(Driver):
    senses = ("steering", "gear", "ulc", "scan")
    has_estimator = True
    gains = ("driver", "precise")

    def start(self, start: DriverStart) -> None:
        settings, self.belief = self.settings, new(PreciseState)
        self._pacing = settings.driver.with_those_of(settings.precise)
        self._params = PreciseDriverParams(
            self._pacing.packed(),
            settings.precise.packed(),
            settings.estimator.packed(),
            perception_params(settings, self.ground)._replace(lidar=start.lidar),
            settings.vehicle.packed(),
            settings.wheel_deg_per_rad,
        )
        self.follow(start.route)

    def follow(self, route: Route) -> None:
        profile_mps = precise_profile(route, self._pacing)
        self.compiled = CompiledPreciseDriver(self._params, route.path, profile_mps, new(DriverState), self.belief)

    def wants_scan(self) -> bool:
        return self.call_compiled("wants_scan")
