"""The node that stands for the vehicle: our simulator, or the bridge to another."""

import math
import time
from functools import partial

from acres_ros.core.records import new
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands
from acres_ros.wire import topics
from acres_ros.wire.cdr import step_of
from acres_ros.wire.messages import decode_commands, decode_record, encode_commands
from acres_ros.wire.topics import Messages, Topic


class VehicleNode(SteppedNode):
    """In lockstep it moves when it holds the commands of its stamp. Otherwise it keeps the latest, for its subclass."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        harvests = self.mission.WIRING == topics.HARVEST
        self.offer((*topics.SIMULATED, *topics.OF_COMBINE * harvests))
        if self.is_in_lockstep:
            self.join((*topics.COMMANDS, *(topics.COMBINE_CMD,) * harvests))
        else:
            for topic in topics.COMMANDS:
                self.listen(topic, partial(self.on_command, topic))
        self.listen(topics.RECORDED, self._on_recorded)
        self.every(self.settings.graph.repeat_s, self._repeat)

    @property
    def is_in_lockstep(self) -> bool:
        return not self.arguments.is_real_time

    @property
    def has_started(self) -> bool:
        """Whether a vehicle that is not in lockstep may leave step 0: the graph has answered it."""
        return self.is_active and self._allowed_steps > 0 and self._is_driven

    def begin(self) -> None:
        super().begin()
        self.step, self.commands = 0, new(Commands)
        self.heard_s = dict.fromkeys(topics.COMMANDS, -math.inf)
        self._held: Messages = {}  # The commands for the present stamp, until they are carried out
        self.answers: Messages = {}  # Those that are being carried out
        self._allowed_steps, self._due_s, self._is_driven = 0, 0.0, False

    def sensed(self) -> Messages:
        """The messages of the present step."""
        raise NotImplementedError

    def move(self) -> None:
        """Carries out `commands` for one step of lockstep."""
        raise NotImplementedError

    def is_ready(self) -> bool:
        return True

    def may_move(self) -> bool:
        return True

    def publish(self, applied: Commands) -> None:
        self.send(self.sensed())
        if topics.APPLIED.ulc in self.outputs:
            self.send(encode_commands(topics.APPLIED, self.step, applied))

    def _repeat(self) -> None:
        if self.is_active and self.step == 0 and not self.has_started and self.is_ready():
            self.publish(new(Commands))

    def on_command(self, topic: Topic, data: bytes) -> None:
        commands = self.commands
        decode_record(topic, data, (commands.steering, commands.gear, commands.ulc)[topics.COMMANDS.index(topic)])
        self.heard_s[topic] = time.monotonic()
        self._is_driven |= bool(commands.steering.enable)

    def answer(self, step: int, messages: Messages) -> Messages:
        self._held = messages
        self.advance()
        return {}

    def _on_recorded(self, data: bytes) -> None:
        """The tracker and the recorder are outside the control loop. Waiting for them keeps their queues whole."""
        self._allowed_steps = max(self._allowed_steps, step_of(data) + self.settings.graph.lead_steps)
        self.advance()

    def advance(self) -> None:
        if not self._held or self.step >= self._allowed_steps or self.is_stopping or not self.may_move():
            return
        if self.arguments.rate > 0:
            time.sleep(max(self._due_s - time.monotonic(), 0.0))
            period_s = STEP_S / self.arguments.rate
            self._due_s = max(self._due_s, time.monotonic() - period_s) + period_s
        decode_commands(topics.COMMANDS, self._held, self.commands)
        self.answers, self._held = self._held, {}
        self.move()
        self.step += 1
        self.publish(self.commands)
