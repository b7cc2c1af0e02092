"""Leads a fleet: it clears the machines' stretches, lets each recover, and shares out the fields of one that fails."""

import math
from collections.abc import Sequence

from acres_ros.control.supervisor import Directive, TeamSupervisor, View, is_ringing
from acres_ros.control.traffic_control import TrafficControl
from acres_ros.core.console import say
from acres_ros.estimation.perception import Seen
from acres_ros.farm.ground import Ground
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.tasks.scouting.fleet.planning import FleetPlanner, Standing
from acres_ros.tasks.scouting.fleet.scout import Scout
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import pose_in


class FleetSupervisor(TeamSupervisor):
    """A new route counts only once the traffic control has admitted it.

    If it would lock machines in, the whole fleet stops, and those in the way back off along their own tracks.
    """

    def __init__(
        self, settings: Settings, ground: Ground, planner: FleetPlanner, control: TrafficControl, scouts: list[Scout]
    ) -> None:
        self._settings, self._ground, self._planner, self._control = settings, ground, planner, control
        self.traffic, self._scouts = control.traffic, dict(enumerate(scouts))  # Those that have not failed
        self._waiting: dict[int, Route] = {}  # New routes that have not been admitted
        self._orphans: list[str] | None = None  # The fields of those that have failed, until they are shared again
        self._put_off, self._tried = list[str](), list[str]()  # Those that found no taker, for another try at the end
        self._told: dict[int, Directive] = {}

    def _tell(self, machine: int, **news: object) -> None:
        self._told[machine] = self._told.get(machine, Directive())._replace(**news)  # type: ignore[arg-type]

    def _give_up(self, machine: int, view: View) -> None:
        scout = self._scouts.pop(machine)
        say(f"{scout.name} is given up at {view.step * STEP_S:.0f} s")
        self._orphans = [*(self._orphans or ()), *scout.fields_ahead()]
        self._waiting.pop(machine, None)
        self._control.give_up(machine)
        self._planner.note_wreck(machine, pose_in(view.senses.odometry))
        self._tell(machine, hold=True, ends=True)

    def _admit(self, routes: dict[int, Route]) -> bool:
        if not self._control.admit(routes):
            return False
        for machine, route in routes.items():
            self._scouts[machine].follow(route)
            self._waiting.pop(machine, None)
            self._tell(machine, hold=False, route=route)
        return True

    def _admit_with_back_offs(self, routes: dict[int, Route]) -> bool:
        """All machines stand. Each of those that are locked in tries first to make way alone."""
        if self._admit(routes):
            return True
        locked = [each for each in self._control.trial(routes).locked() if each in self._scouts]
        groups = (
            [[each] for each in locked] + [[each for each in locked if each != other] for other in locked] + [locked]
        )
        for length_m in self._settings.fleet.back_offs_m:
            for group in map(list, dict.fromkeys(map(tuple, filter(None, groups)))):
                longer = {
                    each: self._scouts[each].backing_off(
                        routes.get(each) or self._scouts[each].rest(), length_m, self._ground
                    )
                    for each in group
                }
                if self._admit(routes | {each: with_times(route, self._settings) for each, route in longer.items()}):
                    return True
        return False

    def _recover(self, machine: int, scout: Scout, views: Sequence[View]) -> None:
        view, mate_steps = views[machine], self._settings.fleet.mate_held_s / STEP_S
        held_steps = int(view.shield.held_steps)
        if view.shield.cause == Seen.MACHINE and held_steps < mate_steps:
            held_steps = 0
        if machine in self._waiting or not is_ringing(scout.harness.alarm, view.step, held_steps):
            return
        directive = scout.harness.answer(view)
        self._tell(machine, hold=directive.hold or bool(directive.route), decision=directive.decision)
        if directive.ends:
            self._give_up(machine, view)
        elif directive.route:
            scout.progress_m, self._waiting[machine] = float(view.shield.progress_m), directive.route
            self._admit({machine: directive.route})

    def _standing(self, scout: Scout, view: View) -> tuple[Route | None, Standing]:
        """A machine finishes the lap that it is on."""
        used_j = self._planner.per_m * scout.since_refill_m()
        if (
            scout.route.legs[scout.leg].kind != LegKind.SCOUT
            or scout.route.legs[scout.leg].end_m - scout.progress_m < self._settings.traffic.there_m
        ):
            return None, Standing(pose_in(view.senses.odometry), 0.0, used_j)
        lap = with_times(scout.rest().up_to(1), self._settings)
        return lap, Standing(
            lap.pose_at(math.inf), lap.planned_time_s, used_j + self._planner.per_m * lap.legs[-1].end_m
        )

    def _shared_again(self, orphans: list[str], views: Sequence[View], machines: list[int]) -> dict[int, Route]:
        """New routes for these machines. One for which none is found keeps its own, with its fields."""
        found = {machine: self._standing(self._scouts[machine], views[machine]) for machine in machines}
        ahead = {machine: self._scouts[machine].fields_ahead()[bool(lap) :] for machine, (lap, _) in found.items()}
        names = list(dict.fromkeys([*orphans, *(name for own in ahead.values() for name in own)]))
        shares, routes = self._planner.shares_from({machine: each[1] for machine, each in found.items()}, names), {}
        for machine, (lap, standing) in found.items():
            try:
                if machine not in shares:
                    raise NoRoute("No way leads home from there.")
                if shares[machine] or not self._control.has_arrived(machine):
                    route = self._planner.route_from(machine, standing, shares[machine])
                    routes[machine] = with_times(lap.then(route, halts=False), self._settings) if lap else route
            except NoRoute:
                return self._shared_again(orphans, views, [other for other in machines if other != machine])
        return routes

    def _sort_out(self, views: Sequence[View]) -> None:
        """Call when all stand."""
        if self._orphans is not None:
            routes = self._shared_again(self._orphans, views, list(self._scouts))
            taken = {name for route in routes.values() for name in route.fields}
            if self._admit_with_back_offs(self._waiting | routes):
                if names := [name for name in self._orphans if name in taken]:
                    say(f"the others take over: {', '.join(names)}")
                self._orphans = [name for name in self._orphans if name not in taken]
            self._put_off, self._orphans = self._orphans, None
        for machine, route in [*self._waiting.items()]:
            if not self._admit_with_back_offs({machine: route}):
                scout = self._scouts[machine]
                del self._waiting[machine]
                scout.harness.follow(scout.route)
                scout.refusals += 1
                self._tell(machine, hold=False)
                if scout.refusals >= self._settings.fleet.refusals:
                    self._give_up(machine, views[machine])

    def _round(self, views: Sequence[View]) -> None:
        control = self._control
        for machine, scout in [*self._scouts.items()]:
            has_new_route = self._told.get(machine, Directive()).route
            if not has_new_route and scout.has_failed(views[machine], control.has_arrived(machine), control.wake_s):
                self._give_up(machine, views[machine])
        if (self._waiting or self._orphans is not None) and all(map(control.stands, self._scouts)):
            self._sort_out(views)
        elif all(map(control.has_arrived, self._scouts)):
            if self._put_off and self._scouts and self._orphans is None and self._put_off != self._tried:
                self._orphans = self._tried = self._put_off
            elif self._orphans is None:
                for machine in self._scouts:
                    self._tell(machine, ends=True)
        is_stopping = bool(self._waiting) or self._orphans is not None
        for machine in self._scouts:
            control.clearances[machine].speed_mps = 0.0 if is_stopping else math.inf
        control.clear()

    def answer_all(self, views: Sequence[View]) -> dict[int, Directive]:
        self._told = {}
        if self._control.observe(views):
            for machine, scout in [*self._scouts.items()]:
                self._recover(machine, scout, views)
            self._round(views)
        return self._told
