"""The gear manager in real time: the latest requests, through the safety gate, many times a step."""

import time
from functools import partial
from typing import Any

from acres_ros.control.gear_manager import manage_gear
from acres_ros.control.safety import DISABLED, OVERRIDE, SafetyGate, add_park, fill_stop
from acres_ros.core.records import new
from acres_ros.missions.console import say
from acres_ros.nodes.halt import Halt
from acres_ros.nodes.mission_node import MissionNode
from acres_ros.tasks.state import Status
from acres_ros.vehicle.signals import Commands, Senses
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode, encode, step_of
from acres_ros.wire.messages import decode_odometry, decode_record, encode_commands
from acres_ros.wire.topics import CommandTopics, Topic
from acres_ros.wire.views import encode_diagnostics

_OVER = "the mission is over"


class CommandStream:
    def __init__(self, node: MissionNode, inputs: CommandTopics, halt: Halt) -> None:
        self._halt, self._inputs, self._has_estimator = halt, inputs, node.mission.is_precise
        self._node, self._gears, settings = node, node.settings.gears.packed(), node.settings.graph.real_time
        self._request, self._commands, self._senses = request, _, senses = new(Commands), new(Commands), new(Senses)
        timeouts_s = {topic.name: settings.sense_timeout_s for topic in (topics.ODOMETRY, *topics.REPORTS)}
        timeouts_s |= {topic.name: settings.request_timeout_s for topic in (inputs.steering, inputs.ulc)}
        self._gate = SafetyGate(self._gears, timeouts_s, self._has_estimator)
        self._settings, self._must_enable = settings, settings.enable_at_start
        self._is_enabled = True  # Unless the vehicle says otherwise
        self.begin()
        self._compile()

        node.offer((topics.ENABLE, topics.DIAGNOSTICS))
        records = (request.steering, request.gear, request.ulc, senses.steering, senses.gear, senses.ulc)
        for topic, record in zip((*inputs, *topics.REPORTS), records, strict=True):
            node.listen(topic, partial(self._take, topic, record))
        node.listen(topics.ODOMETRY, self._on_odometry)
        node.listen(topics.STATE, self._on_state)
        node.subscribe(topics.ENABLE, lambda _: setattr(self._gate, "latched", ""))
        node.subscribe(topics.DISABLE, lambda _: setattr(self._gate, "latched", self._gate.latched or DISABLED))
        node.subscribe(topics.DBW_ENABLED, self._on_enabled)
        node.every(settings.command_period_s, self._command)
        node.every(node.settings.graph.diagnostics_s, self._diagnose)

    def _compile(self) -> None:
        """Before it is urgent."""
        senses, spare = new(Senses), new(Commands)
        senses.odometry.quaternion_w = 1.0
        SafetyGate(self._gears, {}, self._has_estimator).reason_to_stop(senses, spare, 0.0)
        manage_gear(self._gears, self._request, senses, self._has_estimator, spare)
        fill_stop(self._settings, spare, is_taken_over=False)

    def begin(self) -> None:
        self._step, self._has_ended, self._has_driven, self._reason = 0, False, False, ""

    def _take(self, topic: Topic, record: Any, data: bytes) -> None:
        if topic in self._inputs and self._node.is_outdated(data, self._step):
            return
        decode_record(topic, data, record)
        self._gate.hear(topic.name, time.monotonic())

    def _on_odometry(self, data: bytes) -> None:
        decode_odometry(data, self._senses.odometry)
        self._gate.hear(topics.ODOMETRY.name, time.monotonic())
        self._step = step_of(data)

    def _on_state(self, data: bytes) -> None:
        self._has_ended = decode(topics.STATE, data).status != Status.RUNNING

    def _on_enabled(self, data: bytes) -> None:
        self._is_enabled = decode(topics.DBW_ENABLED, data).data

    def _reason_to_stop(self) -> str:
        node = self._node
        reason = self._gate.reason_to_stop(self._senses, self._request, time.monotonic())
        if node.is_stopping or node.is_cancelled or self._has_ended or self._halt.status:
            return _OVER
        # Only the first enable is ours. After that a person decides.
        self._must_enable &= not (self._senses.ulc.enabled or self._gate.latched)
        if self._must_enable and not reason:
            node.send({topics.ENABLE: encode(topics.ENABLE)})
        return reason or ("" if self._is_enabled else DISABLED)

    def _command(self) -> None:
        reason, senses, commands, now_s = self._reason_to_stop(), self._senses, self._commands, time.monotonic()
        if reason:
            fill_stop(self._settings, commands, self._gate.latched == OVERRIDE)
        else:
            manage_gear(self._gears, self._request, senses, self._has_estimator, commands)
        if reason == _OVER and self._is_enabled and not self._gate.is_stale(topics.ULC_REPORT.name, now_s):
            add_park(self._gears, senses, commands)
        self._halt.check_shift(senses, commands, now_s)
        self._node.send(encode_commands(topics.COMMANDS, self._step, commands))
        if reason != self._reason and reason != _OVER and (self._has_driven or self._gate.latched):
            say(f"stopping: {reason}" if reason else "driving on")
        self._reason, self._has_driven = reason, self._has_driven or (not reason and self._step > 0)

    def _diagnose(self) -> None:
        text = f"stopped: {self._reason}" if self._reason else "driving"
        self._node.send(encode_diagnostics(self._step, "gear_manager: safety", not self._reason, text, {}))
