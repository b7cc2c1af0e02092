"""A node that takes part in missions: the launch's one, or each that a serving graph is given.

The stamps of a serving graph never go back, so they tell one mission's messages from another's. Within a node, and in
a log, every mission starts at step 0.
"""

import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from acres_ros.control.safety import is_parked, is_standing
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import is_plugin
from acres_ros.core.records import new
from acres_ros.missions.arguments import GraphArguments, HarvestArguments, listed
from acres_ros.missions.harvest.mission import resolve_harvest
from acres_ros.missions.mission import Mission, mission_on, resolve
from acres_ros.missions.results import SHIFT_REJECTED, Ending
from acres_ros.nodes.base import GraphNode
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Senses
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode, restamped, step_of
from acres_ros.wire.messages import decode_halt, decode_record
from acres_ros.wire.topics import Messages, Topic

_BRIDGED = {*topics.SENSED, *topics.COMMANDS}


@cache  # Composed nodes share one farm.
def _resolve_once(arguments: GraphArguments, built: str) -> Mission:
    return (
        resolve_harvest(arguments, built)
        if isinstance(arguments, HarvestArguments)
        else resolve(arguments, built=built)
    )


def declared_task(node: Node) -> type[GraphArguments]:
    """The kind of arguments that the node's parameter `task` names."""
    kinds = {kind.TASK: kind for kind in (GraphArguments, HarvestArguments)}
    descriptor = ParameterDescriptor(description=" or ".join(kinds), read_only=True, dynamic_typing=True)
    if (task := str(node.declare_parameter("task", GraphArguments.TASK, descriptor).value)) not in kinds:
        raise unknown("task", task, kinds)
    return kinds[task]


class MissionNode(GraphNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.arguments = self.declared(declared_task(self))
        self.mission = self._launched = _resolve_once(self.arguments, self.notes.farm)
        self.settings = self.mission.settings
        self.first_step, self.is_active, self.is_cancelled = 0, False, False
        self._unsettled_s, self._halt_data, self._reported = -math.inf, b"", new(Senses)

    @property
    def directives(self) -> tuple[Topic, ...]:
        """For a node that follows the route."""
        return (topics.DIRECTIVE,) * self.mission.has_directives

    @property
    def scanned(self) -> tuple[Topic, ...]:
        """For a node that reads the scan."""
        return (topics.SCAN, topics.SCAN_MOUNT) if self.arguments.is_external else (topics.SCAN,)

    @property
    def halt(self) -> Ending | None:
        """How the gear manager has ended the present mission, if it has."""
        data = self._halt_data
        return Ending(**decode_halt(data)) if data and step_of(data) == self.first_step else None

    def name_of(self, topic: Topic) -> str:
        """An external simulator has the usual names, so what passes between the bridge and the graph has others."""
        return f"bridge/{topic.name}" if self.arguments.is_external and topic in _BRIDGED else topic.name

    def open(self) -> None:
        self.subscribe(topics.HALT, lambda data: setattr(self, "_halt_data", data))
        if self.arguments.is_real_time:
            self.subscribe(
                topics.GEAR_REPORT, lambda data: decode_record(topics.GEAR_REPORT, data, self._reported.gear)
            )
            self.subscribe(topics.ULC_REPORT, self._on_speed)
        if self.arguments.serve:
            self.subscribe(topics.GOAL, self._on_goal)
        else:
            self.is_active = True
            self.begin()

    def begin(self) -> None:
        """Called at the start of each mission."""

    def mission_of(self, goal: Any) -> Mission:
        launched = self._launched
        if goal.planner != self.arguments.planner and is_plugin(goal.planner):
            raise BadInput("A goal cannot name a class to import. Give that planner to the launch.")
        given = {"fields": listed(goal.fields), "planner": goal.planner, "condition": goal.condition, "seed": goal.seed}
        arguments = GraphArguments.parse(dict(self.arguments) | given | ({"t_ref_s": 0} if goal.number else {}))
        out = launched.out / f"mission-{goal.number}" if goal.number else launched.out
        return mission_on(launched.farm, launched.settings, arguments, out)

    def _on_goal(self, data: bytes) -> None:
        goal = decode(topics.GOAL, data)
        if not self.is_active or step_of(data) != self.first_step:
            self.mission, self.first_step, self.is_active = self.mission_of(goal), step_of(data), True
            self.is_cancelled = False
            self.begin()
        self.is_cancelled = goal.cancel

    def send(self, messages: Messages) -> None:
        if self.first_step:
            messages = {
                topic: restamped(data, step_of(data) + self.first_step) if topic.stamped else data
                for topic, data in messages.items()
            }
        super().send(messages)

    def of_this_mission(self, data: bytes) -> bytes | None:
        if not self.first_step:
            return data if self.is_active else None
        return restamped(data, step) if (step := step_of(data) - self.first_step) >= 0 else None

    def listen(self, topic: Topic, callback: Callable[[bytes], object]) -> None:
        """To the present mission's messages."""
        self.subscribe(topic, lambda data: (own := self.of_this_mission(data)) and callback(own))

    def is_outdated(self, request: bytes, step: int) -> bool:
        """A driver that has fallen behind sends fresh answers to old stamps. One with no stamps gives no such sign."""
        return 0 < step_of(request) < step - round(self.settings.graph.real_time.request_lag_s / STEP_S)

    def _on_speed(self, data: bytes) -> None:
        gears, reports = self.settings.gears, self._reported
        decode_record(topics.ULC_REPORT, data, reports.ulc)
        if not (is_parked if reports.ulc.enabled else is_standing)(gears, reports):
            self._unsettled_s = time.monotonic()

    def can_end(self, waited_s: float) -> bool:
        """In real time every node stays until the vehicle stands in PARK, cannot shift or no longer reports."""
        real_time, halt = self.settings.graph.real_time, self.halt
        is_settled = time.monotonic() - self._unsettled_s > 2 * real_time.sense_timeout_s
        return is_settled or waited_s > real_time.stop_within_s or bool(halt and halt.status == SHIFT_REJECTED)
