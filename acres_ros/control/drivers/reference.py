"""The reference driver: its speed profile, and pure pursuit (Coulter 1992) of the path, one stretch at a time."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import Driver
from acres_ros.control.settings import DriverSettings
from acres_ros.core.compiled import compiled, compiled_method
from acres_ros.core.records import Floats, Record, new
from acres_ros.geometry.paths import (
    SPACING_M,
    Path,
    Place,
    has_next_stretch,
    locate,
    point_at,
    project,
    start_next_stretch,
    to_stop_m,
)
from acres_ros.geometry.poses import to_body, wrap
from acres_ros.routing.route import Route
from acres_ros.vehicle.body import STEP_S, Vehicle
from acres_ros.vehicle.signals import (
    Commands,
    Gear,
    Odometry,
    Ranges,
    Senses,
    SteeringMode,
    UlcMode,
    heading_of,
    is_usable,
    stop_spinning,
)


def speed_profile(path: Path, limits_mps: Floats, settings: DriverSettings, floors_mps: Floats | None = None) -> Floats:
    """Unsigned speeds within the limits, the corners and the steering's rate, braking to 0 at each stop.

    `floors_mps` are for a driver that steers at rest, and at some points must not slow down for the steering.
    """
    # The steering starts straight, and must swing across at a cusp as it must anywhere else.
    steered = path["curvature"] * path["direction"]
    change = np.abs(np.diff(steered, prepend=0.0)) / np.maximum(np.diff(path["s_m"], prepend=0.0), SPACING_M)
    if floors_mps is not None:
        change[np.diff(path["stop"], prepend=0) > 0] = 0.0
    change[1:] = np.maximum(change[1:], change[:-1])  # A limit at a point alone would hold for no time.
    caps_mps = np.minimum(limits_mps, np.where(path["direction"] > 0, settings.cruise_mps, settings.reverse_mps))
    with np.errstate(divide="ignore"):
        cornering_mps = np.sqrt(settings.lateral_accel_mps2 / np.abs(steered))
        steering_mps = np.maximum(settings.curvature_rate_per_ms / change, settings.creep_mps)
    allowed_mps = np.minimum(caps_mps, np.minimum(cornering_mps, steering_mps))
    allowed_mps = allowed_mps if floors_mps is None else np.maximum(allowed_mps, floors_mps)
    profile = []
    for indices in np.split(np.arange(len(path)), np.unique(path["stop"])[:-1] + 1):
        along_m, speeds = path["s_m"][indices], allowed_mps[indices]
        speeds[-1] = 0.0
        # v(s)^2 <= v(t)^2 + 2 a (t - s) for every later t: a running minimum from the far end.
        run_up = 2 * settings.braking_mps2 * (along_m - along_m[-1])
        profile.append(np.sqrt(np.maximum(np.minimum.accumulate((speeds**2 + run_up)[::-1])[::-1] - run_up, 0.0)))
    return np.concatenate(profile)


def driving_time_s(path: Path, profile_mps: Floats) -> float:
    """The time that the profile takes, without the waits at its stops."""
    lengths_m, means_mps = np.diff(path["s_m"]), (profile_mps[1:] + profile_mps[:-1]) / 2
    moving = means_mps > 0
    return float(np.sum(lengths_m[moving] / means_mps[moving]))


def route_profile(route: Route, settings: DriverSettings) -> Floats:
    return route.derived.get(settings, lambda: speed_profile(route.path, route.limits_on_path(), settings))


class DriverState(Record):
    place: Place
    speed_mps: float  # The last command, unsigned
    held_steps: int  # Just short of a stop, for the drivers that count them
    waited_steps: int  # At home, between two trips
    is_spinning: bool


@compiled
def _curvature(settings: DriverSettings, path: Path, place: Place, odometry: Odometry) -> float:
    """Of the arc through the target point. The same formula holds backwards: the centre stays on its side."""
    lookahead_m = settings.reverse_lookahead_m
    if path[place.index].direction > 0:
        lookahead_m = settings.lookahead_min_m + settings.lookahead_s * abs(odometry.speed_mps)
        lookahead_m = min(lookahead_m, settings.lookahead_max_m)
    target_x_m, target_y_m = point_at(path, place.index, place.s_m + lookahead_m)
    cos_yaw, sin_yaw = heading_of(odometry)
    ahead_m, left_m = to_body(target_x_m - odometry.x_m, target_y_m - odometry.y_m, cos_yaw, sin_yaw)
    return 2.0 * left_m / max(ahead_m**2 + left_m**2, settings.nearest_target_m**2)


@compiled
def leave_stop(settings: DriverSettings, path: Path, state: DriverState) -> bool:
    """Call at each step at a stop. Returns whether the vehicle goes on with the next stretch."""
    place = state.place
    if path[path[place.index].stop].refills and state.waited_steps * STEP_S <= settings.refill_s:
        state.waited_steps += 1
    elif has_next_stretch(path, place):
        start_next_stretch(path, place)
        state.speed_mps, state.waited_steps = 0.0, 0
        return True
    return False


@compiled
def pace(settings: DriverSettings, path: Path, profile_mps: Floats, state: DriverState, odometry: Odometry) -> bool:
    """Moves the place on, takes a cusp at rest, and sets the speed. Returns whether it must stay at a stop."""
    place = state.place
    cos_yaw, sin_yaw = heading_of(odometry)
    project(path, place, odometry.x_m, odometry.y_m, cos_yaw, sin_yaw, settings.projection_m)
    stopped = abs(odometry.speed_mps) < settings.stopped_mps
    arrived = stopped and to_stop_m(path, place) <= settings.stop_reach_m
    arrived = arrived and not leave_stop(settings, path, state)

    segment, share = locate(path, place.index, place.s_m + settings.preview_s * abs(odometry.speed_mps))
    speed_mps = profile_mps[segment] + share * (profile_mps[segment + 1] - profile_mps[segment])
    if stopped:
        speed_mps = max(speed_mps, state.speed_mps)  # The ULC reads a falling command at standstill as a stop.
    state.speed_mps = 0.0 if arrived else speed_mps
    return arrived


@compiled
def fill_request(
    settings: DriverSettings, vehicle: Vehicle, curvature: float, speed_mps: float, request: Commands
) -> None:
    """The gear follows the speed's sign."""
    limit = 1.0 / vehicle.min_turn_radius_m
    request.steering.cmd = min(max(curvature, -limit), limit)
    request.steering.cmd_type = SteeringMode.CURVATURE.value
    request.steering.cmd_rate = settings.steering_rate_dps
    request.steering.cmd_accel = settings.steering_accel_dps2
    request.steering.enable = True
    request.gear.cmd = Gear.NONE.value
    request.ulc.cmd = speed_mps
    request.ulc.cmd_type = UlcMode.VELOCITY.value
    request.ulc.enable = True


@compiled
def spin(
    settings: DriverSettings, vehicle: Vehicle, path: Path, state: DriverState, odometry: Odometry, request: Commands
) -> None:
    """Replaces the request with a turn on the spot, if a skid-steered vehicle stands across its path."""
    if not vehicle.skid_steered:
        return
    cos_yaw, sin_yaw = heading_of(odometry)
    error_rad = wrap(path[state.place.index].yaw_rad - math.atan2(sin_yaw, cos_yaw))
    is_across = abs(odometry.speed_mps) < settings.stopped_mps and abs(error_rad) > settings.spin_from_rad
    state.is_spinning = is_across or (state.is_spinning and abs(error_rad) > settings.spun_rad)
    if state.is_spinning:
        rate_radps = min(
            settings.spin_gain_per_s * max(abs(error_rad), settings.spin_from_rad / 2.0), vehicle.spin_radps
        )
        request.steering.cmd, request.steering.cmd_type = (
            math.copysign(rate_radps, error_rad),
            SteeringMode.YAW_RATE.value,
        )
        request.ulc.cmd, state.held_steps = 0.0, 0


@compiled
def drive(
    settings: DriverSettings,
    vehicle: Vehicle,
    path: Path,
    profile_mps: Floats,
    state: DriverState,
    odometry: Odometry,
    request: Commands,
) -> None:
    """One step."""
    if not is_usable(odometry):
        request.ulc.cmd = 0.0
        stop_spinning(request.steering)
        return
    pace(settings, path, profile_mps, state, odometry)
    speed_mps = path[state.place.index].direction * state.speed_mps
    fill_request(settings, vehicle, _curvature(settings, path, state.place, odometry), speed_mps, request)
    spin(settings, vehicle, path, state, odometry, request)


class CompiledReferenceDriver(NamedTuple):
    settings: DriverSettings
    vehicle: Vehicle
    path: Path
    profile_mps: Floats
    state: DriverState

    @compiled_method
    def wants_scan(self) -> bool:
        return False

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        drive(self.settings, self.vehicle, self.path, self.profile_mps, self.state, senses.odometry, request)


class ReferenceDriver(Driver):
    senses = ()

    def follow(self, route: Route) -> None:
        driver, vehicle = self.settings.driver, self.settings.vehicle
        profile_mps = route_profile(route, driver)
        self.compiled = CompiledReferenceDriver(
            driver.packed(), vehicle.packed(), route.path, profile_mps, new(DriverState)
        )
