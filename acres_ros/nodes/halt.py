"""The two ways in which the gear manager ends a mission: a user's stop, and a shift that will not happen."""

from acres_ros.control.shifts import ShiftMonitor
from acres_ros.missions.console import say
from acres_ros.missions.results import SHIFT_REJECTED, STOPPED, Ending
from acres_ros.nodes.mission_node import MissionNode
from acres_ros.vehicle.signals import Commands, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import encode_halt


class Halt:
    """Only this subscribes to mission/stop, since `ros2 topic pub --once` waits for one subscriber alone."""

    def __init__(self, node: MissionNode) -> None:
        self._node = node
        self.begin()
        node.offer((topics.HALT,))
        node.subscribe(topics.STOP, self._on_stop)

    def begin(self) -> None:
        self._shifts = ShiftMonitor(self._node.settings.graph.shifts)
        self.status = ""

    def _announce(self, ending: Ending) -> None:
        self.status = ending.status
        self._node.send(encode_halt(*ending))
        say(f"stopping: {ending.reason}")

    def _on_stop(self, _: bytes) -> None:
        if self._node.is_active and not self.status:
            self._announce(Ending(STOPPED, f"a stop was asked for on {topics.STOP.name}"))

    def check_shift(self, senses: Senses, commands: Commands, now_s: float) -> None:
        self._shifts.check(senses, commands, now_s)
        if self._shifts.failure and self.status != SHIFT_REJECTED:
            self._announce(Ending(SHIFT_REJECTED, self._shifts.failure))
