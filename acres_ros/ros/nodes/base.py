"""What every node has: typed parameters, topics as CDR bytes, timers, a logger, and a way to end its process."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from pydantic import BaseModel
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from acres_ros.core.console import Console
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import CannotWrite, as_refusal
from acres_ros.core.stopping import Exit
from acres_ros.ros.executable import RUN_PLUGINS
from acres_ros.ros.launch_state import LaunchState
from acres_ros.ros.nodes.parcels import Post
from acres_ros.ros.nodes.shortcut import SHORTCUT, Receiver, news_of_a_topic
from acres_ros.runtime.arguments import Named
from acres_ros.runtime.topics import CLOCK, TRAFFIC, Messages, Topic

Given = TypeVar("Given", bound=Named)
_POST_S = 0.05  # The longest that a parcel waits
SIM_TIME = "use_sim_time"  # rclpy declares this one.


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


class AcresNode(Node):
    def __init__(self, name: str, namespace: str = "") -> None:
        """A namespace is that of one machine of a team, whose clock lies one level above it."""
        own = ["-r", f"__ns:={namespace}", "-r", f"/{CLOCK.name}:={namespace.rpartition('/')[0]}/{CLOCK.name}"]
        words = ["--ros-args", *own] if namespace else None
        super().__init__(name, cli_args=words, automatically_declare_parameters_from_overrides=True)
        Console.listener = self.log
        # ROS reads the field 3 as an integer and the rate 1 as one too, so each is declared again with its true type.
        self.given = {name: parameter.value for name, parameter in self.get_parameters_by_prefix("").items()}
        self.exit: Exit | None = None  # Setting it ends the process
        self.is_stopping, self.launch_state = False, LaunchState.of_launch()
        self.outputs: dict[Topic, Any] = {}
        self._senders: dict[Topic, Receiver] = {}
        self._post = Post(self)
        self.renamed: dict[Topic, str] = {}
        self.on_open: Callable[[], None] = lambda: None  # Called once the process has all its nodes
        self.can_end: Callable[[float], bool] = lambda waited_s: True
        self.busy_since_s: float | None = None  # In a callback
        self._has_hung = False  # Then it takes no more messages, which would make it hang again.

    def log(self, text: str) -> None:
        if text.startswith("error: "):
            self.get_logger().error(text.removeprefix("error: "))
        elif text.startswith(("note: ", "warning: ", "stopping: ")):
            self.get_logger().warning(text.removeprefix("warning: "))
        else:
            self.get_logger().info(text)

    def declare_values(self, values: BaseModel, prefix: str = "") -> None:
        """As read-only parameters, with the types and the descriptions of the model's fields."""
        for name, field in type(values).model_fields.items():
            if name == SIM_TIME:
                continue
            if self.has_parameter(prefix + name):
                self.undeclare_parameter(prefix + name)
            descriptor = ParameterDescriptor(description=field.description or "", read_only=True)
            self.declare_parameter(prefix + name, getattr(values, name), descriptor, ignore_override=True)

    def declare_arguments(self, kind: type[Given], **defaults: str) -> Given:
        given = {name: str(value) for name, value in self.given.items() if name in kind.model_fields}
        self.declare_values(arguments := kind.parse(defaults | given))
        return arguments

    def offer(self, topics: Iterable[Topic]) -> None:
        for topic in topics:
            name, self.outputs[topic] = self.renamed.get(topic, topic.name), None
            if is_installed(topic):
                self.outputs[topic] = self.create_publisher(interface(topic.type), name, qos_of(topic))
                self._senders[topic] = self.outputs[topic].publish

    def take_shortcuts(self, is_of_step_0: Callable[[bytes], bool], lead_steps: int) -> None:
        """For a node in lockstep. What a subscriber that matches late must get still goes through DDS."""
        # A user's code may hang or crash, and the log must then have its last steps.
        self._post.open(1 if self.get_name() in RUN_PLUGINS else lead_steps // 8)
        self.every(_POST_S, lambda: self._post.send_off(at_once=True))
        for topic, publisher in self.outputs.items():
            if publisher and not topic.latched:
                by_post = topic.stamped and not topic.kept
                through_dds = self._post.sender(publisher, is_of_step_0) if by_post else publisher.publish
                # The traffic changes at every step, and only our own nodes read it.
                must_be_kept = is_of_step_0 if topic is TRAFFIC else news_of_a_topic(is_of_step_0)
                self._senders[topic] = SHORTCUT.sender(publisher, through_dds, must_be_kept if topic.kept else None)

    def send(self, messages: Messages) -> None:
        for topic, data in messages.items():
            if send := self._senders.get(topic):
                send(data)
            elif topic not in self.outputs:
                raise LookupError(f"{self.get_name()} publishes on {topic.name}, which it has not offered")
        self._post.send_off()

    def fail(self, error: BadInput) -> None:
        if self.exit is None or (isinstance(error, CannotWrite) and self.exit != Exit.BAD_INPUT):
            self.get_logger().error(str(error))
            self.launch_state.note_refusal(error)
            with suppress(OSError):
                self.launch_state.failure = f"{self.get_name()}: {error}"
            self.exit = Exit.BAD_INPUT

    def guarded(self, callback: Callable[..., object], is_of_message: bool = False) -> Callable[..., None]:
        """Bad input ends the node with its message, and no traceback."""
        log = self.log

        def call(*arguments: object) -> None:
            try:
                self.busy_since_s, Console.listener = time.monotonic(), log
                if not (is_of_message and self._has_hung):
                    callback(*arguments)
            except (BadInput, OSError) as error:
                self.fail(as_refusal(error))
            except KeyboardInterrupt:
                self._has_hung = True
            finally:
                self.busy_since_s = None

        return call

    def subscribe(self, topic: Topic, callback: Callable[[bytes], object]) -> None:
        guarded, name = self.guarded(callback, is_of_message=True), self.renamed.get(topic, topic.name)
        subscription = self.create_subscription(interface(topic.type), name, guarded, qos_of(topic), raw=True)
        for way in (SHORTCUT, self._post):
            way.receivers[subscription.topic_name].append(guarded)

    def every(self, period_s: float, callback: Callable[[], object]) -> None:
        """By the machine's clock, for time-outs and for what must go on while the simulation stands."""
        self.create_timer(period_s, self.guarded(callback), clock=Clock(clock_type=ClockType.STEADY_TIME))

    def every_ros_time(self, period_s: float, callback: Callable[[], object]) -> None:
        """By the node's clock, which follows the simulation if use_sim_time is set."""
        self.create_timer(period_s, self.guarded(callback))

    def finish(self) -> Exit:
        """Called once, when the process ends, for its exit code."""
        return self.exit or Exit.SUCCESS
