"""The tracker's node: the truth in, the mission's state out, until the mission ends."""

from acres_ros.missions.judging import Judging, judged_topics
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.topics import Messages


class MissionTracker(SteppedNode):
    def __init__(self) -> None:
        super().__init__("mission_tracker")
        self.offer((self.mission.WIRING.state,))
        self.join((topics.SETUP, topics.ROUTE, *judged_topics(self.mission)), self.directives)

    def start(self, latched: Messages) -> None:
        self._judging = Judging(
            self.mission, decode(topics.SETUP, latched[topics.SETUP]), decode_route(latched[topics.ROUTE])
        )

    def answer(self, step: int, messages: Messages) -> Messages:
        return {} if self._judging.judge.has_ended else self._judging.verdict(messages, directive_in(messages))
