"""The judge of either task, from messages to messages."""

from typing import Any

from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.mission import Mission
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.judge import HarvestJudge
from acres_ros.tasks.judge import Judge
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME, step_of
from acres_ros.wire.messages import decode_record, encode_record
from acres_ros.wire.topics import Messages, Topic


def judged_topics(mission: Mission) -> list[Topic]:
    return [topic for topic in (topics.TRUTH, topics.HARVEST_TRUTH) if topic in mission.WIRING.observed]


def take_truth(judge: Judge | HarvestJudge, messages: Messages) -> None:
    decode_record(topics.TRUTH, messages[topics.TRUTH], judge.truth)
    if isinstance(judge, HarvestJudge):
        decode_record(topics.HARVEST_TRUTH, messages[topics.HARVEST_TRUTH], judge.crop)


class Judging:
    def __init__(self, mission: Mission, setup: Any, route: Route) -> None:
        self._topic = mission.WIRING.state
        self.judge: Judge | HarvestJudge
        if isinstance(mission, HarvestMission):
            self.judge = HarvestJudge(
                mission.settings.harvest_rules(mission.sheet_in(setup.job).job), route.time_limit_s
            )
        else:
            self.judge = mission.judge(route)

    def verdict(self, messages: Messages, directive: Directive) -> Messages:
        """On the next step. The directive is the one that answered the step before."""
        judge = self.judge
        take_truth(judge, messages)
        judge.obey(directive)
        judge.judge()
        return {self._topic: encode_record(self._topic, step_of(messages[topics.TRUTH]), judge.state, MAP_FRAME)}
