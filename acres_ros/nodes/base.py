"""What every node has: arguments as parameters, topics as CDR bytes, timers, and a way to end its process."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import CannotWrite, as_refusal
from acres_ros.missions.arguments import Named
from acres_ros.missions.console import say
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.notes import Notes
from acres_ros.wire.topics import Messages, Topic

Given = TypeVar("Given", bound=Named)


def interface(name: str) -> Any:
    """The class of a name such as std_msgs/msg/Bool."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)


def is_installed(topic: Topic) -> bool:
    """The ROS wheels lack tf2_msgs, so there are transforms only where it is installed."""
    return not topic.type.startswith("tf2_msgs/") or find_spec("tf2_msgs") is not None


def qos_of(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.is_durable else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=topic.depth, durability=durability)


class GraphNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.exit: Exit | None = None  # Setting it ends the process
        self.is_stopping, self.notes = False, Notes.of_launch()
        self.outputs: dict[Topic, Any] = {}
        self.busy_since_s: float | None = None  # In a callback
        self._has_hung = False  # Then it takes no more messages, which would make it hang again.

    def declared(self, kind: type[Given]) -> Given:
        given = {}
        for name, field in kind.offered().items():
            descriptor = ParameterDescriptor(description=field.description, read_only=True, dynamic_typing=True)
            given[name] = str(
                self.declare_parameter(name, "" if field.is_required() else str(field.default), descriptor).value
            )
        return kind.parse(given)

    def name_of(self, topic: Topic) -> str:
        return topic.name

    def offer(self, topics: Iterable[Topic]) -> None:
        for topic in topics:
            if is_installed(topic):
                self.outputs[topic] = self.create_publisher(interface(topic.type), self.name_of(topic), qos_of(topic))

    def send(self, messages: Messages) -> None:
        """Publishes those that have been offered."""
        for topic, data in messages.items():
            if publisher := self.outputs.get(topic):
                publisher.publish(data)

    def fail(self, error: BadInput) -> None:
        if self.exit is None or (isinstance(error, CannotWrite) and self.exit != Exit.BAD_INPUT):
            say(f"error: {error}")
            self.notes.note_refusal(error)
            with suppress(OSError):
                self.notes.failure = f"{self.get_name()}: {error}"
            self.exit = Exit.BAD_INPUT

    def _guarded(self, callback: Callable[..., object]) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            try:
                self.busy_since_s = time.monotonic()
                callback(*arguments)
            except (BadInput, OSError) as error:
                self.fail(as_refusal(error))
            except KeyboardInterrupt:
                self._has_hung = True
            finally:
                self.busy_since_s = None

        return call

    def subscribe(self, topic: Topic, callback: Callable[[bytes], object]) -> None:
        guarded = self._guarded(lambda data: self._has_hung or callback(data))
        self.create_subscription(interface(topic.type), self.name_of(topic), guarded, qos_of(topic), raw=True)

    def every(self, period_s: float, callback: Callable[[], object]) -> Any:
        return self.create_timer(period_s, self._guarded(callback), clock=Clock(clock_type=ClockType.STEADY_TIME))

    def open(self) -> None:
        """Called once the process has all its nodes."""

    def can_end(self, waited_s: float) -> bool:
        return True

    def finish(self) -> Exit:
        """Called once, when the process ends, for its exit code."""
        return self.exit or Exit.SUCCESS
