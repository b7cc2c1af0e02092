"""The topics and services of an external simulator, and what is missing from them."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data

from acres_ros.core.errors import BadInput
from acres_ros.logs.messages import fill_message, parts_of
from acres_ros.ros.bridge.contract import BridgeContract
from acres_ros.ros.nodes.base import interface, is_installed, qos_of
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Topic, Topics
from acres_ros.vehicle.signals import Commands

REQUIRED = (topics.ODOMETRY, *topics.REPORTS)
OPTIONAL = (topics.LEDGER, topics.SCAN, topics.FIX)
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
        self._types = {
            topic: topic.type.replace("acres_msgs", contract.packages.drive_by_wire)
            for topic in (*REQUIRED, *topics.COMMANDS)
        }
        services = {name: f"{contract.packages.simulation}/srv/{kind}" for name, kind in _SERVICES.items()}
        self._service_types = services
        try:
            self.clients = {name: self.node.create_client(interface(kind), name) for name, kind in services.items()}
            for topic in (*REQUIRED, *OPTIONAL):
                qos = qos_profile_sensor_data if topic in (topics.SCAN, topics.FIX) else qos_of(topic)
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
        self._taken = True

    def _take_transforms(self, message: Any) -> None:
        self.transforms |= {each.child_frame_id: each for each in message.transforms}

    def is_published(self, topic: Topic) -> bool:
        return bool(self.node.count_publishers(self.name(topic)))

    def name(self, topic: Topic) -> str:
        return self.node.resolve_topic_name(topic.name)

    def drain(self) -> None:
        """Takes what has come, without waiting."""
        self._taken = True
        while self._taken:
            self._taken = False
            self._executor.spin_once(timeout_sec=0)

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
                yield f"Nothing {'subscribes to' if is_command else 'publishes'} {name} ({kind})."
            elif not fitting:
                yield f"{name} has the type {ends[0].topic_type}, not {kind}. See `packages` in the bridge file."
            elif all(end.qos_profile.reliability != ReliabilityPolicy.RELIABLE for end in fitting):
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
        return [*self._topic_problems(), *(self.service_problems() if with_services else ())]

    def command(self, commands: Commands, stamp_ns: int) -> None:
        for topic, record in parts_of(commands, self._commands).items():
            publisher = self._commands[topic]
            fill_message(message := publisher.msg_type(), record)
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
            publisher.publish(message)

    def is_acknowledged(self, timeout_s: float) -> bool:
        return all(publisher.wait_for_all_acked(Duration(seconds=timeout_s)) for publisher in self._commands.values())

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
