"""The precise driver: it holds the path from the estimator's pose, and learns how the steering answers."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import Driver, DriverStart
from acres_ros.control.drivers.reference import DriverState, fill_request, speed_profile, spin
from acres_ros.control.drivers.tracking import pace_past_holds, slowed_mps, tracking_curvature
from acres_ros.control.settings import DriverSettings, PreciseSettings
from acres_ros.core.compiled import compiled, compiled_apart, compiled_method
from acres_ros.core.records import Floats, Record, new
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.estimation.steering_filter import (
    DELAY,
    SteeringEstimate,
    begin_steering,
    learn_steering,
    note_request,
    road_angle_rad,
)
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.paths import Path, to_stop_m
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.vehicle.body import Vehicle, curvature_at
from acres_ros.vehicle.signals import (
    Commands,
    Gear,
    Odometry,
    Ranges,
    Senses,
    gear_direction,
    is_usable,
    put_pose,
    stop_spinning,
    tilt_of,
    yaw_of,
)


class PreciseDriverParams(NamedTuple):
    pacing: DriverSettings
    settings: PreciseSettings
    estimator: EstimatorSettings
    vehicle: Vehicle
    wheel_deg_per_rad: float


class PreciseState(Record):
    """It outlasts a change of route."""

    steering: SteeringEstimate
    odometry: Odometry  # Its heading is that of the travel, side slip included.
    side_mps2: float  # With which the tyres hold a side slope, to the left
    scale: float  # The true speed over the one that the speed loop measures


def precise_profile(route: Route, pacing: DriverSettings) -> Floats:
    return speed_profile(route.path, route.limits_on_path(), pacing, np.zeros(len(route.path)))


@compiled
def _believe(params: PreciseDriverParams, belief: PreciseState, senses: Senses) -> None:
    belief.odometry = senses.odometry
    odometry, belief.side_mps2 = belief.odometry, GRAVITY_MPS2 * tilt_of(senses.odometry).left
    if abs(odometry.speed_mps) > params.pacing.stopped_mps:
        course_rad = yaw_of(odometry) + odometry.side_speed_mps / odometry.speed_mps
        put_pose(odometry, Pose(odometry.x_m, odometry.y_m, course_rad))
    if abs(senses.ulc.vel_meas) > params.estimator.learn_from_mps:
        belief.scale += params.settings.scale_share * (odometry.speed_mps / senses.ulc.vel_meas - belief.scale)
    learn_steering(params.estimator, belief.steering, params.vehicle.wheelbase_m, odometry, belief.side_mps2)


@compiled
def _steering(params: PreciseDriverParams, path: Path, state: DriverState, belief: PreciseState) -> float:
    """The curvature to ask of the kit, which knows of no offset and no understeer."""
    settings, vehicle, speed_mps = params.settings, params.vehicle, abs(belief.odometry.speed_mps)
    delay_s = belief.steering.mean[DELAY]
    settle_m = max(settings.settle_m, max(settings.settle_s, settings.settle_delays * delay_s) * speed_mps)
    settle_m += settings.settle_per_error * abs(state.place.cross_track_m)
    delay_s += params.estimator.side_slip_rad_per_mps2 * speed_mps  # Side slip takes that long to build up.
    curvature = tracking_curvature(path, state.place, belief.odometry, settle_m, delay_s)
    side_mps2 = belief.side_mps2 * path[state.place.index].direction
    road_rad = road_angle_rad(belief.steering, vehicle.wheelbase_m, curvature, speed_mps, side_mps2)
    asked = math.tan(road_rad) / vehicle.wheelbase_m
    asked = min(max(asked, -1.0 / vehicle.min_turn_radius_m), 1.0 / vehicle.min_turn_radius_m)
    note_request(belief.steering, math.atan(asked * vehicle.wheelbase_m))
    return asked


@compiled_apart
def drive_precisely(
    params: PreciseDriverParams,
    path: Path,
    profile_mps: Floats,
    state: DriverState,
    belief: PreciseState,
    senses: Senses,
    request: Commands,
) -> None:
    """One step. `request` holds the last one."""
    settings = params.settings
    vehicle = params.vehicle
    place = state.place
    wheel_deg = senses.steering.steering_wheel_angle
    if not (is_usable(senses.odometry) and math.isfinite(senses.odometry.yaw_rate_radps + wheel_deg)):
        request.ulc.cmd = 0.0
        stop_spinning(request.steering)
        return
    _believe(params, belief, senses)
    arrived = pace_past_holds(params.pacing, settings, path, profile_mps, state, belief.odometry, senses.ulc)
    asked, direction = _steering(params, path, state, belief), path[place.index].direction
    behind = abs(asked - curvature_at(vehicle, wheel_deg, params.wheel_deg_per_rad))
    speed_mps, is_under_way = abs(belief.odometry.speed_mps), request.ulc.cmd * direction > 0.0
    stopped = speed_mps < params.pacing.stopped_mps

    wanted_mps = max(state.speed_mps, settings.approach_mps) / max(belief.scale, settings.least_scale)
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
    if arrived or is_near or is_waiting:
        wanted_mps = 0.0
    fill_request(params.pacing, vehicle, asked, direction * wanted_mps, request)
    request.ulc.limit_accel, request.ulc.limit_decel = settings.accel_mps2, settings.stop_decel_mps2
    if is_waiting and not arrived and gear_direction(senses.gear.gear) != direction:  # It shifts while it steers.
        request.gear.cmd = Gear.LOW.value if direction > 0 else Gear.REVERSE.value
    spin(params.pacing, vehicle, path, state, belief.odometry, request)


class CompiledPreciseDriver(NamedTuple):
    params: PreciseDriverParams
    path: Path
    profile_mps: Floats
    state: DriverState
    belief: PreciseState

    @compiled_method
    def wants_scan(self) -> bool:
        return False

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        drive_precisely(self.params, self.path, self.profile_mps, self.state, self.belief, senses, request)


class PreciseDriver(Driver):
    senses = ("steering", "gear", "ulc")
    needs_filter = True
    gains = ("driver", "precise")

    def start(self, start: DriverStart) -> None:
        settings, self.belief = self.settings, new(PreciseState, scale=1.0)
        self._pacing = settings.driver.with_those_of(settings.precise)
        self._params = PreciseDriverParams(
            self._pacing.packed(),
            settings.precise.packed(),
            settings.estimator.packed(),
            settings.vehicle.packed(),
            settings.wheel_deg_per_rad,
        )
        begin_steering(self._params.estimator, self.belief.steering, settings.precise.delay_s)
        self.follow(start.route)

    def follow(self, route: Route) -> None:
        profile_mps = precise_profile(route, self._pacing)
        self.compiled = CompiledPreciseDriver(self._params, route.path, profile_mps, new(DriverState), self.belief)
