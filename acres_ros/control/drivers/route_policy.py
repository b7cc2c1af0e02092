"""Drives a route by a policy's two numbers: steering and speed, or corrections to the reference driver's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.observations import (
    BACKWARD_MPS,
    FORWARD_MPS,
    ObservedRoute,
    ObserverParams,
    attributes_on,
    blank_observed,
    find_place,
    observe,
)
from acres_ros.control.drivers.policies import Policy, PolicyDriver
from acres_ros.control.drivers.reference import DriverState, drive, fill_request, route_profile
from acres_ros.control.settings import ControlSettings, DriverSettings
from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.core.records import Floats, Ints, new
from acres_ros.geometry.paths import Path, Place
from acres_ros.routing.route import LegKind, Route
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.signals import Commands, Odometry, Ranges, Senses


class ActionParams(NamedTuple):
    driver: DriverSettings
    vehicle: Vehicle
    is_residual: bool = False
    curvature: float = 0.0  # What a residual may add,
    speed_share: float = 0.0  # and by what share it may change the speed. So a stop stays a stop.

    def correcting(self, residual: tuple[float, float] | None) -> "ActionParams":
        return ActionParams(self.driver, self.vehicle, residual is not None, *(residual or ()))


@compiled_apart
def act(
    params: ActionParams,
    path: Path,
    profile_mps: Floats,
    reference: DriverState,
    odometry: Odometry,
    action: Floats,
    request: Commands,
) -> None:
    """One step. The action lies in [-1, 1]."""
    if params.is_residual:
        drive(params.driver, params.vehicle, path, profile_mps, reference, odometry, request)
        curvature = request.steering.cmd + params.curvature * action[0]
        is_moving = abs(odometry.speed_mps) >= params.driver.stopped_mps  # At rest, a falling command holds the brake.
        speed_mps = request.ulc.cmd * (1.0 + is_moving * params.speed_share * action[1])
    else:
        curvature = action[0] / params.vehicle.min_turn_radius_m
        speed_mps = action[1] * (FORWARD_MPS if action[1] > 0.0 else BACKWARD_MPS)
    fill_request(params.driver, params.vehicle, curvature, speed_mps, request)


_NO_ACTION = np.zeros(2)


class RoutePolicyDriver(PolicyDriver):
    """A policy for each kind of leg. The reference driver takes any other."""

    def __init__(
        self, settings: ControlSettings, observer: ObserverParams, palette: Ints, policies: Mapping[LegKind, Policy]
    ) -> None:
        super().__init__(settings, observer.ground)
        self._observer, self._palette, self._policies = observer, palette, policies
        self._action_params = ActionParams(settings.driver.packed(), observer.vehicle)
        self._acts = {policy.name: policy.start() for policy in policies.values()}
        self._find_place, self._act = pinned(find_place), pinned(act)
        self._observe = {policy.name: pinned(observe) for policy in policies.values()}
        self.needs_scan = any("lidar" in policy.observations for policy in policies.values())
        if self.needs_scan:
            self.senses = (*self.senses, "scan")

    def follow(self, route: Route) -> None:
        self._route = ObservedRoute(route.path, attributes_on(route, self.ground), self._palette, route.time_limit_s)
        self._profile_mps = route_profile(route, self.settings.driver)
        self._place, self._reference = new(Place), new(DriverState)

    def act(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        route, place, action, params = self._route, self._place, _NO_ACTION, self._action_params.correcting((0.0, 0.0))
        self._find_place(self._observer, route.path, place, senses.odometry)
        if policy := self._policies.get(route.attributes[place.index].phase):  # type: ignore[call-overload]
            seen = blank_observed(policy.observations)
            self._observe[policy.name](self._observer, route, place, senses, request, ranges_m, seen)
            action = self._acts[policy.name](seen.groups(policy.observations))
            params = params.correcting(policy.residual)
        if not params.is_residual:
            self._reference.place = place  # From where the reference driver may have to take over
        self._act(params, route.path, self._profile_mps, self._reference, senses.odometry, action, request)
