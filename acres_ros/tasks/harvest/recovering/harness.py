"""The recovery harness of a harvest. It takes over from the harvest's supervisor when a thing stays in the way."""

from functools import cached_property, partial

from acres_ros.control.supervisor import Directive, View
from acres_ros.estimation.perception import Seen
from acres_ros.geometry.paths import SPACING_M
from acres_ros.recovery.documents import Option
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.menu import Offer, Offers, Past
from acres_ros.recovery.modes import Mode
from acres_ros.recovery.scene import RecoveryContext, Scene
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.planning.detours import DetourPlanner, DetourRules
from acres_ros.tasks.harvest.planning.trip_planner import MachineStatus
from acres_ros.tasks.harvest.recovering.things import Stop, Things
from acres_ros.tasks.harvest.settings import HarvestSection
from acres_ros.tasks.harvest.state import allowance_m2
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor
from acres_ros.vehicle.body import STEP_S


class HarvestOffers(Offers):
    """The waits, and a new plan for the rest of the job. `detour` is the planner that goes on with that plan."""

    def __init__(
        self, things: Things, source: PassSource, trips: DetourPlanner, status: MachineStatus, rules: DetourRules
    ) -> None:
        scene = things.scene
        field = scene.route.legs[scene.leg].field
        super().__init__(scene, source, field, [name for name in trips.fields_left() if name != field])
        self.detour, self.stops = trips.fork(), things.stops
        self._try("reroute", partial(self._reroute, things, status, rules))

    def _add(self, offer: Offer) -> Option:
        """A route is one trip of the job, so it does not tell the time to the end."""
        option = super()._add(offer)
        option.predicted_time_s = None
        return option

    def _reroute(self, things: Things, status: MachineStatus, rules: DetourRules) -> Offer:
        self.detour.outlines = things.close_outlines()
        route = self.detour.go_round(status, things.rough_outlines(), rules)
        return Offer(Option(id="reroute", option="reroute"), route)


class HarvestHarness(Harness):
    """Until a recovery begins, it passes on the supervisor's answers unchanged and at the same steps."""

    def __init__(
        self, supervisor: HarvestSupervisor, context: RecoveryContext, mode: Mode | None, settings: HarvestSection
    ) -> None:
        super().__init__(context, supervisor.route, mode, PassSource())
        self._supervisor, self._settings, self.alarm = supervisor, settings, supervisor.alarm
        self._site = supervisor.job_setup.job.site
        self._stops, self._is_stuck = list[Stop](), False
        self._rest_m, self._rest_from = 0.0, 0  # Where on its route the machine last came to, and at which step

    @cached_property
    def _rules(self) -> DetourRules:
        job, settings = self._supervisor.job_setup.job, self._settings
        off_row_m2 = allowance_m2(settings.limits, job, job.site.crop.standing_m2())
        return self._supervisor.trips.rules(settings.detours, off_row_m2)

    def _things(self, view: View) -> Things:
        return Things(Scene(self._context, self._route, view), self._site, self._settings.detours, self._stops)

    def _has_waited_enough(self, view: View) -> bool:
        """Close to a thing the shield may hold and release in turn, so at a bale all time at rest counts."""
        progress_m = float(view.driver_state.progress_m)
        if abs(progress_m - self._rest_m) > SPACING_M:
            self._rest_m, self._rest_from = progress_m, view.step
        least_s = self._settings.detours.held_s
        is_blocked = view.shield.blocked and view.shield.cause != Seen.MACHINE  # One of its team will move on.
        if view.sight is None or not is_blocked or (view.step - self._rest_from) * STEP_S < least_s:
            return False
        return bool(self._things(view).patience_s() <= max(least_s, view.shield.held_steps * STEP_S))

    def follow(self, route: Route) -> None:
        self._route = route.with_figures(time_limit_s=self._route.time_limit_s)

    def _passed_on(self, directive: Directive) -> Directive:
        if directive.route:
            self.follow(directive.route)
        return directive

    def _after_wait(self, view: View) -> Directive | None:
        """The waits at one stop may add up to no more than the shield alone may hold the machine."""
        directive = super().notice(view)
        if not self._wait_until:
            self._supervisor.set_alarm(view)
        self._is_stuck = directive is None
        if self._is_stuck and (view.step - self._rest_from) * STEP_S > self._settings.passes.blocked_s:
            return Directive(ends=True)
        return directive

    def notice(self, view: View) -> Directive | None:
        if self._wait_until:
            return self._after_wait(view)
        self._is_stuck = self._has_waited_enough(view)
        if self._is_stuck:
            self._supervisor.set_alarm(view)
            return super().notice(view)
        directive = self._supervisor.notice(view)
        return directive and self._passed_on(directive)

    def _offers(self, scene: Scene, past: Past) -> Offers:
        things = Things(scene, self._site, self._settings.detours, [*self._stops, Stop.of(scene)])
        self._offered = HarvestOffers(things, self._source, self._supervisor.trips, self._status, self._rules)
        return self._offered

    def _execute(self, scene: Scene, offer: Offer, step: int) -> Route | None:
        if offer.route:
            self._supervisor.trips, self._stops = self._offered.detour, self._offered.stops
            self._rest_m, self._rest_from = 0.0, step
        return super()._execute(scene, offer, step)

    def decide(self, view: View) -> Directive:
        if self._is_stuck:
            self._status = self._supervisor.status_in(view)
            return super().decide(view)
        if self._stops:
            self._supervisor.trips.outlines = self._things(view).close_outlines()
        return self._passed_on(self._supervisor.decide(view))
