"""Recovery on the way to a sample point: the waits and passes of a tour, and new routes through the points left."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from acres_ros.control.supervisor import Directive, View
from acres_ros.geometry.paths import Stretch
from acres_ros.recovery.documents import Option
from acres_ros.recovery.escapes import check_clear, closure_of
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.menu import Offer, Offers, PassOffers, Past
from acres_ros.recovery.modes import Mode
from acres_ros.recovery.scene import RecoveryContext, Scene
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.route import Blocked, NoRoute, Route
from acres_ros.tasks.scouting.sampling.job import Job
from acres_ros.tasks.scouting.sampling.planner import PointPlanner, in_order
from acres_ros.tasks.scouting.sampling.point_plan import Piece
from acres_ros.tasks.scouting.sampling.supervisor import PointSupervisor


class PointOffers(PassOffers):
    """`skip_field` leaves out the next point alone. `plans` has all pieces of each new route, by its option."""

    def __init__(self, scene: Scene, source: PassSource, past: Past, job: Job, pieces: list[Piece]) -> None:
        self._job, self._pieces, self.plans = job, pieces, dict[str, list[Piece]]()
        self._numbers = [number for piece in pieces for number in piece.numbers]
        fields = list(dict.fromkeys(job.points[number].field for number in self._numbers))
        super().__init__(scene, source, past, fields[0] if fields else "", fields[1:])
        for kind in ("reroute", "skip_field"):
            self._try(kind, partial(self._replanned, kind))

    def _add(self, offer: Offer) -> Option:
        """A route leads only to the next point, so it does not tell the time to the end."""
        option = super()._add(offer)
        option.predicted_time_s = None
        return option

    @cached_property
    def _planner(self) -> PointPlanner:
        return PointPlanner(
            self._job,
            self._numbers,
            self._scene.pose,
            self._scene.ground,
            [*self._past.closures, closure_of(self._scene)],
        )

    def _replanned(self, kind: Any) -> Offer:
        scene, settings, next_ones = self._scene, self._scene.context.settings, self._pieces[0].numbers
        skipped, reason = next_ones if kind == "skip_field" else [], "There is no driven track to reverse along."
        if kind == "skip_field" and not skipped:
            raise NoRoute("There is no point to skip on this leg.")
        for reverse_m in settings.escape_reverses_m:
            if reverse_m < self._beyond(("reroute", "skip_field")) or not (back := scene.track_back(reverse_m)):
                continue
            try:
                used_j, lead = self._pieces[0].used_j, [Stretch(back[0], -1)]
                pieces, reasons, *_ = self._planner.plan(in_order, back[1], used_j, lead, skipped)
                if next_ones and next_ones[0] in reasons and not skipped:
                    raise NoRoute(f"The point cannot be reached: {reasons[next_ones[0]]}.")
                route = scene.context.timed(pieces[0].route)
                check_clear(
                    scene, route, reverse_m, 2 * (reverse_m + settings.view_m), scene.context.routing.route_crop_depth_m
                )
            except (NoRoute, Blocked) as refusal:
                reason = str(refusal)
                continue
            self.plans[kind] = pieces
            skips = [self._job.points[number].name for number in (*skipped, *reasons)]
            return Offer(
                Option(id=kind, option=kind, reverse_m=reverse_m, skips=list(dict.fromkeys(skips))), route, closes=True
            )
        raise NoRoute(reason)


class PointHarness(Harness):
    """It passes on the answers of the mission's supervisor, until the shield has held the vehicle for long."""

    def __init__(
        self,
        context: RecoveryContext,
        route: Route,
        mode: Mode | None,
        source: PassSource,
        supervisor: PointSupervisor,
        job: Callable[[], Job],
    ) -> None:
        super().__init__(context, route, mode, source)
        self._supervisor, self._job, self.alarm.step = supervisor, job, 0

    def release(self, name: str) -> bool:
        is_waiting = self._supervisor.release(name)
        self.alarm.step = 0 if is_waiting else self.alarm.step
        return is_waiting

    def notice(self, view: View) -> Directive | None:
        if self._wait_until or (view.shield.held_steps >= self.alarm.held_steps and self._supervisor.is_driving):
            directive = super().notice(view)
            self.alarm.step = view.step + 1
            return directive
        directive = self._supervisor.notice(view)
        self.alarm.step = self._supervisor.alarm.step
        if directive.route:
            self.follow(directive.route)
        return directive

    def _offers(self, scene: Scene, past: Past) -> Offers:
        self._offered = PointOffers(scene, self._source, past, self._job(), list(self._supervisor.pieces))
        return self._offered

    def _execute(self, scene: Scene, offer: Offer, step: int) -> Route | None:
        if route := super()._execute(scene, offer, step):
            first, *others = self._offered.plans.get(offer.option.id, self._supervisor.pieces)
            self._supervisor.go_on_with([first._replace(route=route), *others], step)
            self.alarm.step = step + 1
        return route
