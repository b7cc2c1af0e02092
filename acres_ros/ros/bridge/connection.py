"""The topics and services of an external simulator, and what is missing from them."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data

from acres_ros.core.errors import BadInput
from acres_ros.logs.messages import fill_message, parts_of
from acres_ros.ros.bridge.contract import BridgeContract
from acres_ros.ros.bridge.sensing import stamp_ns
from acres_ros.ros.nodes.base import interface, is_installed, qos_of
from acres_ros.runtime import topics
from acres_ros.runtime.topics import TWIST_TYPES, Topic, Topics
from acres_ros.vehicle.signals import Commands

OPTIONAL = (topics.LEDGER, topics.TRUE_POSE, topics.SCAN, topics.FIX, topics.IMU)
_SENSORS = (topics.SCAN, topics.FIX, topics.IMU)
_SERVICES = {
    topics.STEP_SERVICE: "StepSimulation",
    topics.RESET_SERVICE: "ResetSimulation",
    topics.STATE_SERVICE: "SetSimulationState",
}
_POLL_S = 0.02


class BridgeConnection:
    """A node with an executor of its own, so that a caller can wait for the simulator."""

    def __init__(self, contract: BridgeContract, commands: Topics) -> None:
        """A simulator need not subscribe to the command of an implement."""
        self.node, self._executor = Node("sim_link", start_parameter_services=False), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.latest: dict[Topic, Any] = {}
        self.heard_s: dict[Topic, float] = {}
        self.listeners: dict[Topic, Callable[[Any], None]] = {}  # For every message, and not only the latest
        self.takes_twist = contract.takes_twist
        self._twist: Any = None  # Its publisher
        self.required = (topics.ODOMETRY, *(() if self.takes_twist else topics.REPORTS))
        commands = tuple(topic for topic in commands if not (self.takes_twist and topic in topics.COMMANDS))
        self._types = {
            topic: topic.type.replace("acres_msgs", contract.packages.drive_by_wire)
            for topic in (*self.required, *(topic for topic in commands if topic in topics.COMMANDS))
        }
        services = {name: f"{contract.packages.simulation}/srv/{kind}" for name, kind in _SERVICES.items()}
        self._service_types = services
        try:
            self.clients = {name: self.node.create_client(interface(kind), name) for name, kind in services.items()}
            for topic in (*self.required, *OPTIONAL):
                qos = qos_of(topic)
                if topic in _SENSORS or (self.takes_twist and topic is topics.ODOMETRY):
                    qos.reliability = ReliabilityPolicy.BEST_EFFORT  # It matches either kind of publisher.
                kind = interface(self._types.get(topic, topic.type))
                self.node.create_subscription(kind, topic.name, partial(self._take, topic), qos)
            # With a history of one, Fast DDS asks for the acknowledgement at once, and not with its next heartbeat.
            self._commands = {
                topic: self.node.create_publisher(
                    interface(self._types.get(topic, topic.type)), topic.name, QoSProfile(depth=1)
                )
                for topic in commands
            }
        except (ImportError, AttributeError) as error:
            raise BadInput(f"A package of the bridge file lacks an interface: {error}.") from error
        brake_type = topics.BRAKE_REPORT.type.replace("acres_msgs", contract.packages.drive_by_wire)
        with suppress(AttributeError):  # Only a real kit's package need have it.
            take = partial(self._take, topics.BRAKE_REPORT)
            self.node.create_subscription(
                interface(brake_type), topics.BRAKE_REPORT.name, take, qos_profile_sensor_data
            )
        self.transforms: dict[str, Any] = {}  # The static ones, by child frame
        if is_installed(topics.TF_STATIC):
            qos = QoSProfile(depth=topics.QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            for name in {self.name(topics.TF_STATIC), f"/{topics.TF_STATIC.name}"}:
                self.node.create_subscription(interface(topics.TF_STATIC.type), name, self._take_transforms, qos)
        self.told = {
            topic: self.node.create_publisher(interface(topic.type), topic.name, qos_of(topic))
            for topic in (topics.START_POSE, topics.DATUM, topics.ENABLE)
        }

    def _take(self, topic: Topic, message: Any) -> None:
        self.latest[topic], self.heard_s[topic] = message, time.monotonic()
        if listener := self.listeners.get(topic):
            listener(message)

    def _take_transforms(self, message: Any) -> None:
        self.transforms |= {each.child_frame_id.lstrip("/"): each for each in message.transforms}

    def is_published(self, topic: Topic) -> bool:
        return bool(self.node.count_publishers(self.name(topic)))

    def name(self, topic: Topic) -> str:
        return self.node.resolve_topic_name(topic.name)

    def stamp_ns(self, topic: Topic) -> int:
        return stamp_ns(self.latest[topic]) if topic in self.latest else -1

    def others_like(self, topic: Topic, kinds: tuple[str, ...] = ()) -> list[str]:
        """The names of other topics of its type, which the bridge file may have meant. The graph's own are none."""
        return [
            name
            for name, types in self.node.get_topic_names_and_types()
            if set(types) & set(kinds or [self._types.get(topic, topic.type)])
            and name not in map(self.name, (topic, topics.DATUM, topics.TRUE_POSE, topics.DRIVER_TWIST))
            and "/bridge/" not in name
            and (self.node.count_subscribers if kinds else self.node.count_publishers)(name)
        ]

    def _absent(self, verb: str, topic: Topic, kind: str, kinds: tuple[str, ...] = ()) -> str:
        others = self.others_like(topic, kinds) if topic in (topics.ODOMETRY, topics.TWIST) else []
        hint = f" There is {', '.join(others)}: name it in the bridge file." if others else ""
        return f"Nothing {verb} {self.name(topic)} ({kind}).{hint}"

    def _twist_problems(self) -> Iterator[str]:
        """The vehicle's subscription tells which of the two types it takes."""
        ends = self.node.get_subscriptions_info_by_topic(name := self.name(topics.TWIST))
        kinds = {end.topic_type for end in ends}
        if self._twist is None and len(kinds) == 1 and (kind := kinds.pop()) in TWIST_TYPES:
            self._twist = self.node.create_publisher(interface(kind), topics.TWIST.name, QoSProfile(depth=1))
        if not ends:
            yield self._absent("subscribes to", topics.TWIST, "Twist or TwistStamped", TWIST_TYPES)
        elif self._twist is None:
            found = ", ".join(end.topic_type for end in ends)
            yield f"{name} must be subscribed to as either Twist or TwistStamped, not {found}."
        elif not self._twist.get_subscription_count():
            yield f"The subscription to {name} does not match ours, which is reliable and volatile."

    def twist_rivals(self) -> list[str]:
        """The other nodes that publish the vehicle's twist."""
        ends = self.node.get_publishers_info_by_topic(self.name(topics.TWIST)) if self.takes_twist else []
        return [end.node_name for end in ends if end.node_name != self.node.get_name()]

    def drain(self) -> None:
        """Takes all that has come. A round of rclpy takes one message of each topic, and always ends in a time-out."""
        timeouts = 0
        while timeouts < 2:
            try:
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                timeouts += 1
            else:
                timeouts = 0
                handler()
                handler.result()  # It raises what the callback raised.

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline_s:
                return False
            self._executor.spin_once(timeout_sec=_POLL_S)
        return True

    def _topic_problems(self) -> Iterator[str]:
        for topic, kind in self._types.items():
            name, is_command = self.name(topic), topic in topics.COMMANDS
            ends = (
                self.node.get_subscriptions_info_by_topic if is_command else self.node.get_publishers_info_by_topic
            )(name)
            fitting = [end for end in ends if end.topic_type == kind]
            if not ends:
                yield self._absent("subscribes to" if is_command else "publishes", topic, kind)
            elif not fitting:
                yield f"{name} has the type {ends[0].topic_type}, not {kind}. See `packages` in the bridge file."
            elif not self.takes_twist and all(
                end.qos_profile.reliability != ReliabilityPolicy.RELIABLE for end in fitting
            ):
                yield f"{name} is best effort. It must be reliable."
            elif len(fitting) > 1 and not is_command:
                yield f"{len(fitting)} nodes publish {name}. There must be one."
            elif is_command and not self._commands[topic].get_subscription_count():
                yield f"The subscription to {name} does not match ours, which is reliable and volatile."

    def service_problems(self) -> list[str]:
        return [
            f"Nothing offers the service {self.node.resolve_service_name(name)} ({self._service_types[name]})."
            for name, client in self.clients.items()
            if not client.service_is_ready()
        ]

    def problems(self, with_services: bool) -> list[str]:
        of_twist = self._twist_problems() if self.takes_twist else ()
        return [*self._topic_problems(), *of_twist, *(self.service_problems() if with_services else ())]

    def command(self, commands: Commands, at_ns: int) -> None:
        for topic, record in parts_of(commands, self._commands).items():
            publisher = self._commands[topic]
            fill_message(message := publisher.msg_type(), record)
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(at_ns, 10**9)
            publisher.publish(message)

    def command_twist(self, speed_mps: float, rate_radps: float, at_ns: int) -> None:
        assert self._twist
        twist = message = self._twist.msg_type()
        if hasattr(message, "header"):
            twist, message.header.frame_id = message.twist, self.latest[topics.ODOMETRY].child_frame_id
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(at_ns, 10**9)
        twist.linear.x, twist.angular.z = speed_mps, rate_radps
        self._twist.publish(message)

    def is_acknowledged(self, timeout_s: float) -> bool:
        publishers = filter(None, (*self._commands.values(), self._twist))
        return all(publisher.wait_for_all_acked(Duration(seconds=timeout_s)) for publisher in publishers)

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
