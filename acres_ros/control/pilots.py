"""Drivers that run in Python, one step at a time, in a node or beside the batch loop."""

from collections.abc import Mapping

import numpy as np

from acres_ros.control.actions import Reins, act
from acres_ros.control.observations import Guide, Lens, blank_observed, find_place, notes_on, observe
from acres_ros.control.plugins import Driver, DriverFault
from acres_ros.control.profile import speed_profile
from acres_ros.control.reference_driver import DriverState, fill_request
from acres_ros.control.settings import DriverSettings
from acres_ros.core.records import Bytes, Rows, new
from acres_ros.geometry.paths import Place
from acres_ros.routing.route import LegKind, Route
from acres_ros.vehicle.signals import Commands, Ranges, Senses, is_usable

_NO_ACTION = np.zeros(2)


class Pilot:
    needs_scan = False
    fault = ""  # Why it has given up
    is_over = False  # It has given up, and the vehicle stands.

    def follow(self, route: Route) -> None:
        """Takes each route, the first too."""

    def drive(self, step: int, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        """`request` holds its last one."""
        raise NotImplementedError


class Playback(Pilot):
    """Repeats a drive, since a user's driver need not give the same answer twice."""

    def __init__(self, requests: Rows[Commands]) -> None:
        self._requests = requests

    def drive(self, step: int, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        self.is_over = step >= len(self._requests)
        if not self.is_over:
            given = self._requests[step]
            request.steering, request.gear, request.ulc = given.steering, given.gear, given.ulc


class PluginPilot(Pilot):
    """A user's driver for each kind of leg. The reference driver takes any other."""

    def __init__(self, settings: DriverSettings, lens: Lens, palette: Bytes, drivers: Mapping[LegKind, Driver]) -> None:
        self._settings, self._lens, self._palette, self._drivers = settings, lens, palette, drivers
        self._reins = Reins(settings.packed(), lens.vehicle)
        self._policies = {driver.name: driver.start() for driver in drivers.values()}
        self.needs_scan = any("lidar" in driver.observations for driver in drivers.values())

    def follow(self, route: Route) -> None:
        self._guide = Guide(route.path, notes_on(route, self._lens.ground), self._palette, route.time_limit_s)
        self._profile_mps = speed_profile(route.path, route.limits_on_path(), self._settings)
        self._place, self._reference = new(Place), new(DriverState)

    def _ask(self, step: int, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        guide, place, action, reins = self._guide, self._place, _NO_ACTION, self._reins.correcting((0.0, 0.0))
        find_place(self._lens, guide.path, place, senses.odometry)
        if driver := self._drivers.get(guide.notes[place.index].phase):  # type: ignore[call-overload]
            observe(
                self._lens, guide, place, step, senses, request, ranges_m, seen := blank_observed(driver.observations)
            )
            action = self._policies[driver.name](seen.groups(driver.observations))
            reins = reins.correcting(driver.residual)
        if not reins.is_residual:
            self._reference.place = place  # From where the reference driver may have to take over
        act(reins, guide.path, self._profile_mps, self._reference, senses.odometry, action, request)

    def drive(self, step: int, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        if not self.fault and is_usable(senses.odometry):
            try:
                return self._ask(step, senses, ranges_m, request)
            except DriverFault as fault:
                self.fault = str(fault)
        fill_request(self._reins.driver, self._reins.vehicle, float(request.steering.cmd), 0.0, request)
        is_still = max(abs(senses.odometry.speed_mps), abs(senses.ulc.vel_ref)) < self._settings.stopped_mps
        self.is_over = bool(self.fault and is_still)
        return None
