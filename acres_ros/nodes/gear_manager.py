"""The gear manager's node. It alone publishes the vehicle's commands."""

from acres_ros.control.gear_manager import manage_gear
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.nodes.command_stream import CommandStream
from acres_ros.nodes.halt import Halt
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_commands, decode_odometry, decode_record, encode_commands
from acres_ros.wire.topics import Messages


class GearManager(SteppedNode):
    def __init__(self) -> None:
        super().__init__("gear_manager")
        self.offer(topics.COMMANDS)
        self._gears, self._manage, self._halt = self.settings.gears.packed(), pinned(manage_gear), Halt(self)
        self._request, self._senses = new(Commands), new(Senses)
        self._inputs = topics.ALLOWED if self.mission.is_shielded else topics.REQUESTS
        self._stream = CommandStream(self, self._inputs, self._halt) if self.arguments.is_real_time else None
        if self._stream is None:
            self.join((*self._inputs, topics.ODOMETRY, topics.GEAR_REPORT, topics.ULC_REPORT))

    def begin(self) -> None:
        super().begin()
        self._halt.begin()
        self._commands = new(Commands)
        if self._stream:
            self._stream.begin()

    def answer(self, step: int, messages: Messages) -> Messages:
        senses = self._senses
        decode_commands(self._inputs, messages, self._request)
        decode_odometry(messages[topics.ODOMETRY], senses.odometry)
        decode_record(topics.GEAR_REPORT, messages[topics.GEAR_REPORT], senses.gear)
        decode_record(topics.ULC_REPORT, messages[topics.ULC_REPORT], senses.ulc)
        self._manage(self._gears, self._request, senses, self.mission.is_precise, self._commands)
        self._halt.check_shift(senses, self._commands, step * STEP_S)
        return {} if self._halt.status else encode_commands(topics.COMMANDS, step, self._commands)
