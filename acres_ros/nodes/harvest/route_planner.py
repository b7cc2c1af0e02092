"""The harvest planner's node: latches the first trip, and gives each further one in a directive."""

from acres_ros.control.combine_driver import WorkState
from acres_ros.core.records import new
from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.harvest.run import planned
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.recovery.directive import Directive
from acres_ros.vehicle.combine import CombineReport, Weather
from acres_ros.vehicle.signals import Odometry
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode
from acres_ros.wire.messages import decode_odometry, record_in
from acres_ros.wire.routes import encode_directive, encode_route
from acres_ros.wire.topics import Messages


class RoutePlanner(SteppedNode):
    mission: HarvestMission

    def __init__(self) -> None:
        super().__init__("route_planner")
        self.offer((*topics.PLANNED, topics.DIRECTIVE))
        self.join(
            (
                topics.ODOMETRY,
                topics.WORK,
                topics.COMBINE_REPORT,
                topics.WEATHER,
                *(topics.SHIELD,) * self.mission.is_shielded,
            )
        )

    def begin(self) -> None:
        super().begin()
        self._foreman, plan = planned(self.mission)
        self.send(plan)

    def _directive(self, step: int, messages: Messages) -> Directive:
        decode_odometry(messages[topics.ODOMETRY], odometry := new(Odometry))
        work = record_in(messages, topics.WORK, WorkState)
        report = record_in(messages, topics.COMBINE_REPORT, CombineReport)
        held_steps = decode(topics.SHIELD, messages[topics.SHIELD]).held_steps if topics.SHIELD in messages else 0
        return self._foreman.answer(
            step, odometry, work, report, record_in(messages, topics.WEATHER, Weather), held_steps
        )

    def answer(self, step: int, messages: Messages) -> Messages:
        directive = self._directive(step, messages) if self._foreman.looks_at(step) else Directive()
        route = encode_route(directive.route, step + 1) if directive.route else {}
        return {topics.DIRECTIVE: encode_directive(step, directive)} | route
