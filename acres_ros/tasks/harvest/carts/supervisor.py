"""Leads a combine and its carts. Each of its trips leads to the pit, until a cart has emptied the tank on the way."""

from collections.abc import Sequence

from acres_ros.control.supervisor import Directive, Supervisor, TeamSupervisor, View, is_ringing
from acres_ros.control.traffic_control import TrafficControl
from acres_ros.tasks.harvest.carts.dispatcher import Dispatcher
from acres_ros.tasks.harvest.carts.meeting import COMBINE
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor


class HaulingSupervisor(TeamSupervisor):
    def __init__(
        self, own: HarvestSupervisor, leader: Supervisor, dispatcher: Dispatcher, control: TrafficControl
    ) -> None:
        """`leader` answers the combine. It is the harvest's `own` supervisor, or a recovery harness round that."""
        self._own, self._leader, self.dispatcher, self._control = own, leader, dispatcher, control
        self.traffic, self._loads_kg = control.traffic, [0.0] * len(control.routes)
        dispatcher.is_wanted = own.relief.wants_cart

    def _weigh(self, views: Sequence[View]) -> None:
        """What a cart has taken was cut too, and tells of the yield."""
        for machine in range(1, len(views)):
            load_kg = float(views[machine].senses.implement.tank_kg)
            self._own.relief.note_taken(max(load_kg - self._loads_kg[machine], 0.0))
            self._loads_kg[machine] = load_kg

    def _answer_combine(self, views: Sequence[View], is_relieved: bool) -> None:
        view, dispatcher, directive = views[COMBINE], self.dispatcher, None
        self._weigh(views)
        if is_relieved:
            dispatcher.is_wanted = False
            if route := self._own.relief.go_on(self._own.status_in(view)):
                self._leader.follow(route)
                directive = Directive(route=route)
        elif not dispatcher.is_over and is_ringing(self._leader.alarm, view.step, int(view.shield.held_steps)):
            directive = self._leader.answer(view)
        if directive:
            dispatcher.told[COMBINE], dispatcher.is_over = directive, directive.ends
        if directive and directive.route:
            if directive.decision:
                dispatcher.keep_off(self._own.relief.outlines)
            dispatcher.take_trip(directive.route, self._own.relief.crop)
            dispatcher.is_wanted = self._own.relief.wants_cart

    def answer_all(self, views: Sequence[View]) -> dict[int, Directive]:
        dispatcher, control = self.dispatcher, self._control
        dispatcher.told, is_due = {}, control.observe(views)
        is_relieved = dispatcher.keep_station(views)
        if is_relieved and not is_due:
            control.locate(views)
        if is_due or is_relieved:
            self._answer_combine(views, is_relieved)
            dispatcher.lead(views)
            control.clear()
        return dispatcher.told
