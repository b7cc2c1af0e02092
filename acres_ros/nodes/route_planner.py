"""The planner's node: plans each mission once, and latches the route."""

from acres_ros.core.errors import BadInput
from acres_ros.missions.logs import encode_plan
from acres_ros.missions.results import NO_ROUTE, result_without_drive
from acres_ros.nodes.mission_node import MissionNode
from acres_ros.wire import topics
from acres_ros.wire.messages import encode_outcome


class RoutePlanner(MissionNode):
    def __init__(self) -> None:
        super().__init__("route_planner")
        self.offer((*topics.PLANNED, topics.OUTCOME))

    def begin(self) -> None:
        try:
            self.send(encode_plan(self.mission, self.mission.plan()))
        except BadInput as refusal:
            if not self.arguments.serve:
                raise
            self.send(encode_outcome(result_without_drive(self.mission, NO_ROUTE, str(refusal))))
