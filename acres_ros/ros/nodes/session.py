"""A node's part in missions: the launch's one, or each that a serving graph is given.

The stamps of a serving graph never go back, so they tell one mission's messages from another's. Within a node, and in
a log, every mission starts at step 0.
"""

import json
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial, reduce
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.control.safety import is_parked, is_standing
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import out_folder
from acres_ros.core.plugins import is_plugin
from acres_ros.core.records import new
from acres_ros.logs.cdr import decode, restamped, step_of
from acres_ros.logs.messages import Codec, decode_halt, parts_of
from acres_ros.ros.executable import OF_A_MACHINE
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.lockstep import StepJoin, let_senders_finish
from acres_ros.ros.nodes.waiting import Patience
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import Arguments, listed
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.status import SHIFT_REJECTED, Ending
from acres_ros.runtime.task import DEFAULT_TASK, load_task, load_task_settings
from acres_ros.runtime.topics import Messages, Topic, Topics, Wiring
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Senses
from acres_ros.vehicle.traffic import Traffic, traffic_of

if TYPE_CHECKING:
    from acres_ros.runtime.mission import Mission, Plan


def _changes(given: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """A parameter such as driver.cruise_mps changes that setting."""
    changes: dict[str, Any] = {}
    for name, value in given.items():
        *sections, key = name.split(".")
        if sections and sections[0] in type(settings).model_fields:
            reduce(lambda inner, section: inner.setdefault(section, {}), sections, changes)[key] = value
    return changes


_settings_of = cache(load_task_settings)


@cache  # Composed nodes share one farm.
def _launched(arguments: Arguments, changes: str, built: str) -> "Mission":
    from acres_ros.runtime.farms import open_farm
    from acres_ros.runtime.resolving import mission_on

    settings, out = load_task_settings(arguments, json.loads(changes)), out_folder(arguments.out, "mission")
    return mission_on(open_farm(arguments.farm, settings.for_the_farm(), built), settings, arguments, out)


class MissionSession:
    """It declares the mission's arguments as the node's parameters. The farm is opened only if `mission` is read."""

    def __init__(self, node: AcresNode, begin: Callable[[], None] | None = None) -> None:
        """`begin` is called at the start of each mission, after the node's other parts have been told."""
        name = str(node.given.get("task", DEFAULT_TASK))
        self.node, self.task = node, load_task(name)
        self._of_launch = arguments = node.declare_arguments(self.task.arguments, task=name)
        above, _, last = node.get_namespace().rpartition("/")
        self.machine = last if last in arguments.machine_names() and node.get_name() in OF_A_MACHINE else ""
        self.arguments = arguments.of_machine(self.machine) if self.machine else arguments
        self.wiring, self._changes = self.task.wiring_of(self.machine), _changes(node.given, _settings_of(arguments))
        self._whole_settings = (
            load_task_settings(arguments, self._changes) if self._changes else _settings_of(arguments)
        )
        self.settings = self.task.settings_of(self.machine, self._whole_settings)
        self.first_step, self.is_active, self.is_cancelled = 0, False, False
        self.beginners: list[Callable[[], None]] = []
        self._begin, self._goal = begin, None
        self._unsettled_s, self._halt_data, self._reported = -math.inf, b"", new(Senses)
        self._reports = Codec(parts_of(self._reported, (topics.GEAR_REPORT, topics.ULC_REPORT)))
        if self.arguments.is_external:  # An external simulator has the usual names, so the graph's own have others.
            bridged = (*topics.SENSED, *self.wiring.reports, *self.wiring.commands)
            node.renamed = {topic: f"bridge/{topic.name}" for topic in bridged}
        if self.machine:
            node.renamed = {topic: f"{above}/{topic.name}" for topic in topics.SHARED}
        node.on_open, node.can_end = self._open, self._can_end

    def declare_settings(self, sections: Iterable[str]) -> None:
        for section in sections:
            self.node.declare_values(attrgetter(section)(self.settings), f"{section}.")

    @cached_property
    def mission(self) -> "Mission":
        mission = self.mission_of(self._goal)
        return next(own for own in mission.members if own.machine == self.machine) if self.machine else mission

    def mission_of(self, goal: Any) -> "Mission":
        """With no goal it is the launch's."""
        launched = _launched(self._of_launch, json.dumps(self._changes), self.node.launch_state.farm)
        if goal is None:
            return launched
        if goal.planner != self.arguments.planner and is_plugin(goal.planner):
            raise BadInput("A goal cannot name a class to import. Give that planner to the launch.")
        given = {"fields": listed(goal.fields), "planner": goal.planner, "condition": goal.condition, "seed": goal.seed}
        usual = self.arguments.for_another_mission() if goal.number else self.arguments
        out = launched.out / f"mission-{goal.number}" if goal.number else launched.out
        return launched.on(launched.farm, launched.settings, usual.parse(dict(usual) | given), out)

    def plan_in(self, latched: Messages) -> "Plan":
        from acres_ros.logs.mission_log import decode_plan

        if decode(topics.SETUP, latched[topics.SETUP]).config_hash != self._whole_settings.hash():
            raise BadInput(
                "This node's settings differ from the planner's, so the log would not tell what was driven. "
                "Give every node the same config file and the same parameters."
            )
        return decode_plan(self.mission, latched)

    @property
    def directives(self) -> Topics:
        """For a node that follows the route."""
        return (topics.DIRECTIVE,) if self.arguments.is_supervised else ()

    @property
    def traffic(self) -> Topics:
        return (topics.TRAFFIC,) if self.arguments.machine_names() else ()

    def make_traffic(self) -> Traffic:
        """As this node's machine reads it."""
        team = self.mission_of(self._goal).team
        return team.make_traffic()._replace(number=self.mission.number) if team else traffic_of([])

    def of_each(self, choose: Callable[[Wiring], Iterable[Topic]]) -> Topics:
        """These topics of every machine, for a node that serves them all."""
        names = self.arguments.machine_names() or [""]
        return tuple(dict.fromkeys(topic.of(name) for name in names for topic in choose(self.task.wiring_of(name))))

    @property
    def scanned(self) -> Topics:
        """For a node that reads the scan."""
        return (topics.SCAN, topics.SCAN_MOUNT) if self.arguments.is_external else (topics.SCAN,)

    @property
    def halt(self) -> Ending | None:
        """How the gear manager has ended the present mission, if it has."""
        data = self._halt_data
        return Ending(**decode_halt(data)) if data and step_of(data) == self.first_step else None

    def begin(self) -> None:
        for beginner in (*self.beginners, *filter(None, [self._begin])):
            beginner()

    def _open(self) -> None:
        node = self.node
        node.subscribe(topics.HALT, lambda data: setattr(self, "_halt_data", data))
        if not (self.arguments.is_real_time or self.arguments.is_external):
            node.take_shortcuts(lambda data: step_of(data) == self.first_step, self.settings.graph.lead_steps)
            let_senders_finish()
        if self.arguments.is_real_time:
            node.subscribe(topics.GEAR_REPORT, partial(self._reports.take, topics.GEAR_REPORT))
            node.subscribe(topics.ULC_REPORT, self._on_speed)
        if self.arguments.serve:
            node.subscribe(topics.GOAL, self._on_goal)
        else:
            self.is_active = True
            self.begin()

    def _on_goal(self, data: bytes) -> None:
        goal = decode(topics.GOAL, data)
        if not self.is_active or step_of(data) != self.first_step:
            self._goal, self.first_step, self.is_active, self.is_cancelled = goal, step_of(data), True, False
            vars(self).pop("mission", None)
            self.begin()
        self.is_cancelled = goal.cancel

    def send(self, messages: Messages) -> None:
        if self.first_step:
            messages = {
                topic: restamped(data, step_of(data) + self.first_step) if topic.stamped else data
                for topic, data in messages.items()
            }
        self.node.send(messages)

    def _of_this_mission(self, data: bytes) -> bytes | None:
        if not self.first_step:
            return data if self.is_active else None
        return restamped(data, step) if (step := step_of(data) - self.first_step) >= 0 else None

    def listen(self, topic: Topic, callback: Callable[[bytes], object]) -> None:
        """To the present mission's messages."""
        if self.arguments.serve:
            self.node.subscribe(topic, lambda data: (own := self._of_this_mission(data)) and callback(own))
        else:
            self.node.subscribe(topic, callback)

    def join(
        self, inputs: Sequence[Topic], answer: Callable[[int, Messages], Messages], may_skip: bool = False, **more: Any
    ) -> None:
        """With the further arguments of `StepJoin`. Only in real time may a step be skipped."""
        join = StepJoin(inputs, answer, self.send, may_skip=may_skip and self.arguments.is_real_time, **more)
        self.beginners.append(lambda: join.begin(self.first_step))
        of_driver = (*self.wiring.requests, *filter(None, [self.wiring.driver_state]))
        Patience(self.node, self.settings.graph, join, of_driver if self.arguments.driver == EXTERNAL_DRIVER else ())
        for topic in join.topics:
            if topic.latched:  # It may come before the news of its mission does.
                self.node.subscribe(topic, partial(join.latched.__setitem__, topic))
            else:
                self.listen(topic, partial(join.take, topic))

    def is_outdated(self, request: bytes, step: int) -> bool:
        """A driver that has fallen behind sends fresh answers to old stamps. One with no stamps gives no such sign."""
        return 0 < step_of(request) < step - round(self.settings.graph.real_time.request_lag_s / STEP_S)

    def _on_speed(self, data: bytes) -> None:
        gears, reports = self.settings.gears, self._reported
        self._reports.take(topics.ULC_REPORT, data)
        if not (is_parked if reports.ulc.enabled else is_standing)(gears, reports):
            self._unsettled_s = time.monotonic()

    def _can_end(self, waited_s: float) -> bool:
        """In real time every node stays until the vehicle stands in PARK, cannot shift or no longer reports."""
        real_time, halt = self.settings.graph.real_time, self.halt
        is_settled = time.monotonic() - self._unsettled_s > 2 * real_time.sense_timeout_s
        return is_settled or waited_s > real_time.stop_within_s or bool(halt and halt.status == SHIFT_REJECTED)
