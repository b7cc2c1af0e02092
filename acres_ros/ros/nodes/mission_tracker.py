"""The tracker's node runs the task's judge: the truth in, the mission's state out, until the mission ends."""

from acres_ros.logs.routes import directive_in
from acres_ros.logs.steps import MessageJudge
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages


class MissionTrackerNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("mission_tracker")
        self._session = session = MissionSession(self)
        self.offer((session.wiring.state,))
        inputs = (topics.SETUP, topics.ROUTE, *session.wiring.truths)
        session.join(inputs, self._answer, start=self._start, lagging=session.directives)

    def _start(self, latched: Messages) -> None:
        self._judging = MessageJudge(self._session.mission, self._session.plan_in(latched))

    def _answer(self, step: int, messages: Messages) -> Messages:
        if self._judging.judge.has_ended:
            return {}
        self._judging.take(messages, directive_in(messages))
        return self._judging.encode(step)
