"""What the fleet's planner keeps of one machine: its fields, the way that it came, and whether it still moves."""

from acres_ros.control.supervisor import View
from acres_ros.farm.ground import Ground
from acres_ros.geometry.lines import length_of, part_of
from acres_ros.geometry.paths import SPACING_M, Stretch, backwards, join, split_at_stops, stretch_of
from acres_ros.recovery.harness import Harness
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.signals import has_pose


class Scout:
    def __init__(self, name: str, settings: Settings, route: Route, harness: Harness) -> None:
        self.name, self._settings, self.route, self.harness = name, settings, route, harness
        self.progress_m, self.refusals, self._charged_m = 0.0, 0, 0.0
        self._trail = list[Stretch]()  # Along its earlier routes
        self._moved_m, self._idle_s = 0.0, 0.0  # Where it last moved, and for how long it has been free to since
        self._odometer_m, self._stall_m, self._stall_s = 0.0, 0.0, 0.0

    @property
    def leg(self) -> int:
        return min(sum(leg.end_m <= self.progress_m for leg in self.route.legs), len(self.route.legs) - 1)

    def fields_ahead(self) -> list[str]:
        """With the one that it is scouting."""
        return list(dict.fromkeys(leg.field for leg in self.route.legs[self.leg :] if leg.kind == LegKind.SCOUT))

    def since_refill_m(self) -> float:
        refills_m = [at_m for at_m in self.route.refills_m if at_m < self.progress_m - SPACING_M]
        return self.progress_m - (refills_m[-1] if refills_m else self._charged_m)

    def _driven(self) -> list[Stretch]:
        parts = split_at_stops(self.route.path[: self.route.index_at(self.progress_m) + 1], 2)
        return join([*self._trail, *map(stretch_of, parts)])

    def follow(self, route: Route) -> None:
        self._trail, self._charged_m = self._driven(), -self.since_refill_m()
        self._odometer_m += self.progress_m
        self.route, self.progress_m, self._moved_m, self._idle_s, self.refusals = route, 0.0, 0.0, 0.0, 0
        self.harness.follow(route)

    def rest(self) -> Route:
        """Of its route, from where it stands."""
        return self.route.rest_from(min(self.route.index_at(self.progress_m), len(self.route.path) - 2), self.leg)

    def backing_off(self, route: Route, length_m: float, ground: Ground) -> Route:
        """The route, after it has gone back so far along the way that it came, and has come up again."""
        back = list[Stretch]()
        for points, direction in reversed(self._driven()):
            if length_m > SPACING_M:
                back.append(Stretch(part_of(points[::-1], 0.0, length_m), -direction))
                length_m -= length_of(points)
        if not back:
            return route
        stretches = back + backwards(back)
        detour = DraftLeg(LegKind.GOTO, route.legs[0].field, stretches)
        return assemble([detour], ground, self._settings.routing, ends_at_home=False).then(route, halts=False)

    def has_failed(self, view: View, has_arrived: bool, passed_s: float) -> bool:
        """Whether it stands though it is free to go, or gets nowhere for all its recoveries. Call at each round."""
        settings, shield, self.progress_m = self._settings, view.shield, float(view.shield.progress_m)
        is_free = shield.limit_mps > 0 and not has_arrived and has_pose(view.senses.odometry)
        is_turning = abs(view.senses.odometry.yaw_rate_radps) > settings.task.stuck_rad / settings.fleet.failed_s
        if self.progress_m - self._moved_m >= settings.fleet.failed_m or is_turning:
            self._moved_m, self._idle_s = self.progress_m, 0.0
        if self._odometer_m + self.progress_m - self._stall_m >= settings.recovery.stall_m:
            self._stall_m, self._stall_s = self._odometer_m + self.progress_m, 0.0
        self._idle_s, self._stall_s = self._idle_s + passed_s * is_free, self._stall_s + passed_s * bool(shield.blocked)
        refills = any(abs(at_m - self.progress_m) < settings.task.home_reach_m for at_m in self.route.refills_m)
        patience_s = settings.fleet.failed_s + settings.driver.refill_s * refills
        return self._idle_s > patience_s or self._stall_s > settings.recovery.stall_s
