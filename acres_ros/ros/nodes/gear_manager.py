"""The gear manager's node. It alone publishes the vehicle's commands, and in real time it is the safety gate."""

import time
from collections.abc import Callable
from functools import partial

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.control.gears import GearManager, ShiftMonitor
from acres_ros.control.safety import DISABLED, OVER, GatedCommands
from acres_ros.core.records import new
from acres_ros.logs.cdr import decode, encode, step_of
from acres_ros.logs.messages import Codec, encode_diagnostics, encode_halt, parts_of, values_in
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.waiting import why_absent, why_not_counted
from acres_ros.runtime import topics
from acres_ros.runtime.status import SHIFT_REJECTED, STOPPED, Ending, Status
from acres_ros.runtime.topics import Messages, Topic, Topics
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, Senses


class GearManagerNode(AcresNode):
    """It also ends a mission in two ways: on a user's stop, and on a shift that will not happen."""

    def __init__(self, namespace: str = "") -> None:
        super().__init__("gear_manager", namespace)
        self._session = session = MissionSession(self, self._begin)
        arguments, wiring = session.arguments, session.wiring
        session.declare_settings(["gears"])
        self._gears = GearManager(session.settings.gears)
        self._inputs = wiring.allowed if arguments.is_shielded else wiring.requests
        self._request, self._senses = new(Commands), new(Senses)
        self.offer((*wiring.commands, topics.HALT))
        # Only this node subscribes to mission/stop, since `ros2 topic pub --once` waits for one subscriber alone.
        self.subscribe(topics.STOP, self._on_stop)
        self._stream = (
            CommandStream(session, self._gears, self._inputs, self._halt_for) if arguments.is_real_time else None
        )
        if self._stream is None:
            sensed = parts_of(self._senses, wiring.senses(("gear", "ulc")))
            self._read = Codec(parts_of(self._request, self._inputs) | sensed)
            session.join(self._read.topics, self._answer)
        self._begin()

    def _begin(self) -> None:
        self._shifts, self._halted = ShiftMonitor(self._session.settings.graph.shifts), ""
        self._commands = new(Commands)
        self._write = Codec(parts_of(self._commands, self._session.wiring.commands))

    def _announce(self, ending: Ending) -> None:
        self._halted = ending.status
        if self._stream:
            self._stream.is_halted = True
        self._session.send(encode_halt(*ending))
        self.get_logger().warning(f"stopping: {ending.reason}")

    def _on_stop(self, _: bytes) -> None:
        if self._session.is_active and not self._halted:
            self._announce(Ending(STOPPED, f"a stop was asked for on {topics.STOP.name}"))

    def _halt_for(self, senses: Senses, commands: Commands, now_s: float) -> bool:
        """Follows the shifts in these commands. Returns whether this node has ended the mission."""
        self._shifts.check(senses, commands, now_s)
        if self._shifts.failure and self._halted != SHIFT_REJECTED:
            self._announce(Ending(SHIFT_REJECTED, self._shifts.failure))
        return bool(self._halted)

    def _answer(self, step: int, messages: Messages) -> Messages:
        self._read.decode(messages)
        self._gears.step(self._request, self._senses, self._commands)
        return {} if self._halt_for(self._senses, self._commands, step * STEP_S) else self._write.encode(step)


class CommandStream:
    """In real time: the latest requests, through the safety gate, many times a step."""

    def __init__(
        self,
        session: MissionSession,
        gears: GearManager,
        inputs: Topics,
        halt_for: Callable[[Senses, Commands, float], bool],
    ) -> None:
        self._session, self._inputs, self._halt_for = session, inputs, halt_for
        node = session.node
        wiring = session.wiring
        settings = session.settings.graph.real_time
        sensed = (topics.ODOMETRY, *topics.REPORTS)
        timeouts_s = {topic.name: settings.sense_timeout_s for topic in sensed}
        timeouts_s |= {topic.name: settings.request_timeout_s for topic in inputs if topic.part != "gear"}
        self._gated = gated = GatedCommands(settings, gears, timeouts_s, topics.ULC_REPORT.name)
        self._read = Codec(parts_of(gated.request, inputs) | parts_of(gated.senses, sensed))
        self._write = Codec(parts_of(gated.commands, wiring.commands))
        self._begin()
        session.beginners.append(self._begin)
        node.offer((topics.ENABLE, topics.DIAGNOSTICS))
        for topic in self._read.topics:
            session.listen(topic, partial(self._take, topic))
        session.listen(wiring.state, self._on_state)
        node.subscribe(topics.ENABLE, lambda _: setattr(gated.gate, "latched", ""))
        node.subscribe(topics.DISABLE, lambda _: setattr(gated.gate, "latched", gated.gate.latched or DISABLED))
        node.subscribe(
            topics.DBW_ENABLED, lambda data: setattr(gated, "is_enabled", decode(topics.DBW_ENABLED, data).data)
        )
        node.every(settings.command_period_s, self._command)
        node.every(session.settings.graph.diagnostics_s, self._diagnose)

    def _begin(self) -> None:
        self._step, self._has_ended, self.is_halted, self._has_driven, self._reason = 0, False, False, False, ""
        self._outdated: dict[Topic, int] = {}
        self._remind_s = 0.0

    def _take(self, topic: Topic, data: bytes) -> None:
        if topic in self._inputs and self._session.is_outdated(data, self._step):
            self._outdated[topic] = step_of(data)
            return
        self._outdated.pop(topic, None)
        self._read.take(topic, data)
        self._gated.gate.hear(topic.name, time.monotonic())
        if topic is topics.ODOMETRY:
            self._step = step_of(data)

    def _on_state(self, data: bytes) -> None:
        self._has_ended = values_in(self._session.wiring.state, data, ("status",))[0] != Status.RUNNING

    def _command(self) -> None:
        session, gated, now_s = self._session, self._gated, time.monotonic()
        is_over = session.node.is_stopping or session.is_cancelled or self._has_ended or self.is_halted
        reason = gated.update(is_over, now_s)
        if gated.asks_to_enable:
            session.send({topics.ENABLE: encode(topics.ENABLE)})
        self._halt_for(gated.senses, gated.commands, now_s)
        session.send(self._write.encode(self._step))
        if reason != self._reason and reason != OVER and (self._has_driven or gated.gate.latched):
            session.node.log(f"stopping: {reason}" if reason else "driving on")
        self._reason, self._has_driven = reason, self._has_driven or (not reason and self._step > 0)

    def _tell_of_waiting(self) -> None:
        """For a user's driver, whose requests have not counted for a while."""
        session, graph, now_s = self._session, self._session.settings.graph, time.monotonic()
        stale = [topic for topic in self._inputs if self._reason == f"{topic.name} is stale"]
        self._remind_s = now_s + graph.patience_s if not stale else self._remind_s
        if stale and now_s >= self._remind_s and session.arguments.driver == EXTERNAL_DRIVER:
            self._remind_s, asked = now_s + graph.remind_s, session.wiring.requests[self._inputs.index(stale[0])]
            why = why_not_counted(self._outdated[asked], self._step) if asked in self._outdated else ""
            usual = f"none has come for {graph.real_time.request_timeout_s:g} s, or it is stamped too long ago"
            session.node.log(f"warning: waiting for {asked.name}: {why or why_absent(session.node, asked) or usual}.")

    def _diagnose(self) -> None:
        self._tell_of_waiting()
        text = f"stopped: {self._reason}" if self._reason else "driving"
        self._session.send(encode_diagnostics(self._step, "gear_manager: safety", not self._reason, text, {}))
