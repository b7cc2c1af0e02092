"""The tracker's node runs the task's judge: the truth in, the mission's state out, until the mission ends."""

from acres_ros.logs.team_steps import directive_of, message_judge
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages


class MissionTrackerNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("mission_tracker")
        self._session = session = MissionSession(self)
        self.offer({*session.of_each(lambda wiring: [wiring.state]), *([topics.STATE] if session.traffic else [])})
        inputs = session.of_each(lambda wiring: (topics.SETUP, topics.ROUTE, *wiring.truths))
        session.join(inputs, self._answer, start=self._start, lagging=session.of_each(lambda _: session.directives))

    def _start(self, latched: Messages) -> None:
        self._judging = message_judge(self._session.mission, self._session.plan_in(latched))

    def _answer(self, step: int, messages: Messages) -> Messages:
        if self._judging.judge.has_ended:
            return {}
        self._judging.take(messages, directive_of(self._session.mission, messages))
        return self._judging.encode(step)
