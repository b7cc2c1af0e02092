"""What the two nodes that stand for the vehicle share: our simulator, and the bridge to another."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from acres_ros.core.records import new
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import step_of
from acres_ros.logs.messages import Codec, encode_start, parts_of
from acres_ros.logs.simulation import whole_world
from acres_ros.ros.nodes.lockstep import are_stamped
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import HERE
from acres_ros.runtime.mission import Plan, graph_is_estimated
from acres_ros.runtime.topics import Messages, Topic, named
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands


class SteppedVehicle(Protocol):
    def prepare(self, world: Any) -> list[Pose]:
        """Takes each mission's world, before its first step. Returns where each machine stands."""

    def locate(self) -> Pose:
        """For start:=here."""

    def sensed(self) -> Messages:
        """The messages of the present step."""

    def may_move(self) -> bool: ...

    def move(self) -> None:
        """Carries out the stepper's `commands` for one step of lockstep."""


class VehicleStepper:
    """In lockstep it moves the vehicle when it holds the commands of its stamp. Otherwise it keeps the latest."""

    def __init__(self, session: MissionSession, vehicle: SteppedVehicle, is_alone: bool = False) -> None:
        """A simulator that `is_alone` serves another graph's bridge, and has no planner or recorder to wait for."""
        self._session, self._vehicle, self._is_alone = session, vehicle, is_alone
        node, wiring, is_real_time = session.node, session.wiring, session.arguments.is_real_time
        self.is_in_lockstep, self._tells_applied = not (is_real_time or is_alone), is_real_time and not is_alone
        self.on_command: Callable[[Topic], None] = lambda topic: None
        self._plan: Plan | None = None  # Of a simulator that is alone
        self._planned = dict.fromkeys(session.of_each(lambda _: (topics.SETUP, topics.ROUTE)), b"")
        members = session.mission.members
        self.are_estimated = [graph_is_estimated(own.arguments, own.settings) and not is_alone for own in members]
        published = session.mission.of_each(
            lambda own: (*own.wiring.of_vehicle(self.are_estimated[own.number]), topics.START)
        )
        node.offer((*published, *(wiring.applied if self._tells_applied else ())))
        if self.is_in_lockstep:
            session.join(session.of_each(lambda own: own.commands), self._hold)
        else:
            for topic in wiring.commands:
                session.listen(topic, partial(self._take, topic))
        for topic in self._planned if not is_alone else ():
            node.subscribe(topic, partial(self._planned.__setitem__, topic))
        session.listen(topics.RECORDED, self._on_recorded)
        session.beginners.append(self.begin)
        node.every(session.settings.graph.repeat_s, self._repeat)
        self.is_ready, self.commands = False, new(Commands)  # Of the first machine

    @property
    def has_started(self) -> bool:
        """Whether a vehicle that is not in lockstep may leave step 0: the graph has answered it."""
        return self._is_alone or (self.is_ready and self._allowed_steps > 0 and self._is_driven)

    def begin(self) -> None:
        mission, wiring = self._session.mission, self._session.wiring
        self._needs_plan = mission.world_needs_plan or bool(mission.team)
        self.step, self.commands, self.is_ready = 0, new(Commands), False
        self.all_commands, records = [self.commands, *(new(Commands) for _ in mission.members[1:])], dict[Topic, Any]()
        for own, commands in zip(mission.members, self.all_commands, strict=True):
            records |= parts_of(commands, (topic.of(own.machine) for topic in own.wiring.commands))
        self._read, self._applied = Codec(records), Codec(parts_of(self.commands, wiring.applied))
        self.heard_s = dict.fromkeys(wiring.commands, -math.inf)
        self._held: Messages = {}  # The commands for the present stamp, until they are carried out
        self._allowed_steps, self._due_s, self._is_driven = 0, 0.0, False
        if mission.arguments.start == HERE and not self._is_alone:
            self._session.send(encode_start(self._vehicle.locate()))
        if self._needs_plan and self._is_alone:
            self._plan = self._plan or mission.checked_plan()
        if self._is_alone or not self._needs_plan:
            self._prepare(self._plan)

    def _prepare(self, plan: Plan | None) -> None:
        mission = self._session.mission
        starts = self._vehicle.prepare(whole_world(mission, plan))
        for own, start in zip(mission.members, starts, strict=True) if not self._is_alone else ():
            self._session.send(named(own.machine, encode_start(start)))
        self.is_ready = True

    def publish(self) -> None:
        self._session.send(self._vehicle.sensed())
        if self._tells_applied:
            idle = Codec(parts_of(new(Commands), self._applied.topics)) if self.step == 0 else None
            self._session.send((idle or self._applied).encode(self.step))

    def _repeat(self) -> None:
        session = self._session
        if session.is_active and not self.is_ready and are_stamped(self._planned, session.first_step):
            self._prepare(session.plan_in(self._planned))
        if self.is_ready and self.step == 0 and not self.has_started:
            self.publish()

    def _take(self, topic: Topic, data: bytes) -> None:
        self._read.take(topic, data)
        self.heard_s[topic] = time.monotonic()
        self._is_driven |= bool(self.commands.steering.enable)
        self.on_command(topic)

    def _hold(self, step: int, messages: Messages) -> Messages:
        self._held = messages
        self.advance()
        return {}

    def _on_recorded(self, data: bytes) -> None:
        """The tracker and the recorder are outside the control loop. Waiting for them keeps their queues whole."""
        self._allowed_steps = max(self._allowed_steps, step_of(data) + self._session.settings.graph.lead_steps)
        self.advance()

    def advance(self) -> None:
        rate, is_stopping = self._session.arguments.rate, self._session.node.is_stopping
        if not self._held or self.step >= self._allowed_steps or is_stopping or not self._vehicle.may_move():
            return
        if rate > 0:
            time.sleep(max(self._due_s - time.monotonic(), 0.0))
            self._due_s = max(self._due_s, time.monotonic() - STEP_S / rate) + STEP_S / rate
        self._read.decode(self._held)
        self._held = {}
        self._vehicle.move()
        self.step += 1
        self.publish()
