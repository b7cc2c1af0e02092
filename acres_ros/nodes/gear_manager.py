"""The gear manager's node. It alone publishes the vehicle's commands."""

from acres_ros.control.gear_manager import manage_gear
from acres_ros.core.records import new
from acres_ros.nodes.command_stream import CommandStream
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.vehicle.signals import Commands, GearReport, UlcReport
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_commands, decode_record, encode_commands
from acres_ros.wire.topics import Messages


class GearManager(SteppedNode):
    def __init__(self) -> None:
        super().__init__("gear_manager")
        self.offer(topics.COMMANDS)
        self._gears = self.settings.gears.packed()
        self._request, self._commands = new(Commands), new(Commands)
        self._gear, self._ulc = new(GearReport), new(UlcReport)
        self._inputs = topics.ALLOWED if self.mission.is_shielded else topics.REQUESTS
        self._stream = CommandStream(self, self._inputs) if self.arguments.is_real_time else None
        if self._stream is None:
            self.join((*self._inputs, topics.GEAR_REPORT, topics.ULC_REPORT))

    def begin(self) -> None:
        super().begin()
        if self._stream:
            self._stream.begin()

    def answer(self, step: int, messages: Messages) -> Messages:
        decode_commands(self._inputs, messages, self._request)
        decode_record(topics.GEAR_REPORT, messages[topics.GEAR_REPORT], self._gear)
        decode_record(topics.ULC_REPORT, messages[topics.ULC_REPORT], self._ulc)
        manage_gear(self._gears, self._request, self._gear, self._ulc, self._commands)
        return encode_commands(topics.COMMANDS, step, self._commands)
