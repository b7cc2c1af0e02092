"""Follows the machines of a team along their routes, and clears each as far as its reservation goes."""

import math
from collections.abc import Mapping, Sequence

from acres_ros.control.settings import TrafficSettings
from acres_ros.control.supervisor import View
from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.conflicts import Sweep, sweep_of
from acres_ros.routing.reservations import Reservations, Wait
from acres_ros.routing.route import Route
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.outline import Outline, towed_yaw_rad
from acres_ros.vehicle.signals import Odometry, has_pose, yaw_of
from acres_ros.vehicle.traffic import Clearance, Traffic


@compiled_apart
def _follow(outline: Outline, odometry: Odometry, clearance: Clearance) -> None:
    """A cart has no sensor of its own. Its yaw follows from its tractor's track, and forgets any error."""
    if has_pose(odometry):
        pose = along_arc(Pose(odometry.x_m, odometry.y_m, yaw_of(odometry)), 0.0, odometry.speed_mps * STEP_S)
        before = Pose(clearance.x_m, clearance.y_m, clearance.yaw_rad)
        clearance.cart_yaw_rad = towed_yaw_rad(outline, clearance.cart_yaw_rad, before, pose)
        clearance.x_m, clearance.y_m, clearance.yaw_rad = pose


class TrafficControl:
    """It knows of each machine what that one senses and what its shield reports."""

    def __init__(
        self, settings: TrafficSettings, traffic: Traffic, routes: Sequence[Route], starts: Sequence[Pose]
    ) -> None:
        self._settings, self.traffic, self.routes = settings, traffic, list(routes)
        self.clearances, self._outlines, self._follow = [*traffic.clearances], [*traffic.outlines], pinned(_follow)
        for clearance, start in zip(self.clearances, starts, strict=True):
            clearance.x_m, clearance.y_m, clearance.yaw_rad, clearance.cart_yaw_rad = *start, start.yaw_rad
            clearance.is_followed, clearance.speed_mps = True, math.inf
        self.reservations = Reservations([*map(self._sweep, range(len(routes)), routes)], settings.gap_m)
        self.progress_m, self.speeds_mps = [0.0] * len(routes), [0.0] * len(routes)
        self.most_m = [math.inf] * len(routes)  # The supervisor's own limit for each
        self._wake_steps = max(round(settings.wake_s / STEP_S), 1)
        self.wake_s = self._wake_steps * STEP_S

    def _sweep(self, machine: int, route: Route) -> Sweep:
        return sweep_of(route, self._outlines[machine], float(self.clearances[machine].cart_yaw_rad))

    def observe(self, views: Sequence[View]) -> bool:
        """Call at every step. Returns whether a round of clearances is due."""
        for outline, view, clearance in zip(self._outlines, views, self.clearances, strict=True):
            self._follow(outline, view.senses.odometry, clearance)
        if is_due := views[0].step % self._wake_steps == 0:
            self.locate(views)
        return is_due

    def locate(self, views: Sequence[View]) -> None:
        """Brings `progress_m` and `speeds_mps` up to date. Call it before any route is replaced in a step."""
        for machine, view in enumerate(views):
            self.progress_m[machine] = float(view.shield.progress_m)
            self.speeds_mps[machine] = abs(float(view.senses.odometry.speed_mps))
            self.reservations.advance(machine, self.progress_m[machine])

    def stands(self, machine: int) -> bool:
        return self.speeds_mps[machine] < self._settings.standing_mps

    def has_arrived(self, machine: int) -> bool:
        left_m = self.routes[machine].path[-1].s_m - self.progress_m[machine]
        return self.stands(machine) and left_m < self._settings.there_m

    def clear(self) -> None:
        """Extends the stretches that are getting short, and tells each machine of its own."""
        settings, until_m = self._settings, self.reservations.until_m.tolist()
        wanted_m = {
            machine: min(at_m + settings.ahead_m, self.most_m[machine] + settings.there_m)
            for machine, at_m in enumerate(self.progress_m)
            if until_m[machine] < min(at_m + settings.renew_m, self.most_m[machine])
        }
        if wanted_m:
            self.reservations.extend(wanted_m)
        self.traffic.clearances["until_m"] = [*map(min, self.reservations.until_m.tolist(), self.most_m)]

    def trial(self, routes: Mapping[int, Route], waits: Sequence[Wait] = ()) -> Reservations:
        """The reservations if these machines took these routes, each of which starts where its machine is."""
        sweeps = {
            machine: (self._sweep(machine, route), self.speeds_mps[machine] ** 2 / (2 * self._settings.braking_mps2))
            for machine, route in routes.items()
        }
        all_stand = all(map(self.stands, range(len(self.routes))))
        return (self.reservations.shortened() if all_stand else self.reservations).changed(sweeps, waits)

    def admit(self, routes: Mapping[int, Route], waits: Sequence[Wait] = (), is_forced: bool = False) -> bool:
        """Takes the routes, and these waits for all earlier ones, unless that would lock any machine in."""
        if (trial := self.trial(routes, waits)).locked() and not is_forced:
            return False
        self.reservations = trial
        for machine, route in routes.items():
            self.routes[machine], self.progress_m[machine] = route, 0.0
        return True

    def give_up(self, machine: int) -> None:
        """From now on it is an obstacle like any other, which the others see and go round."""
        self.clearances[machine].is_followed = False
        self.reservations = self.reservations.changed({machine: (None, 0.0)})
