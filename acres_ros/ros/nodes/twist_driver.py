"""Turns the `cmd_vel` of a user's driver node into the driver's requests. It does nothing until there is one."""

import time
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile

from acres_ros.control.drivers.twist import fill_from_twist
from acres_ros.core.records import new
from acres_ros.logs.cdr import decode, restamped, step_of
from acres_ros.logs.messages import Codec, parts_of
from acres_ros.ros.bridge.contract import contract_of
from acres_ros.ros.nodes.base import AcresNode, interface
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import TWIST_TYPES, Topic
from acres_ros.vehicle.signals import Commands

_GRACE_S = 0.02


class TwistDriverNode(AcresNode):
    """In lockstep the first twist after a step's odometry answers that step, whatever its stamp."""

    def __init__(self, namespace: str = "") -> None:
        super().__init__("twist_driver", namespace)
        self._session = session = MissionSession(self, self._begin)
        settings, self._request = session.settings, new(Commands)
        self._fill = partial(fill_from_twist, settings.driver.packed(), settings.vehicle.packed())
        self._fill(0.0, 0.0, self._request)  # Compiles, before it is urgent.
        self._write = Codec(parts_of(self._request, topics.REQUESTS))
        self._names = [topics.DRIVER_TWIST.name]
        if not (session.arguments.is_external and contract_of(session.arguments, settings).takes_twist):
            self._names.append(topics.TWIST.name)  # Otherwise that is the vehicle's own.
        session.listen(topics.ODOMETRY, self._on_odometry)
        self.every(settings.graph.repeat_s, self._look_for_driver)
        self.every(_GRACE_S / 2, self._take_early_twist)
        self._begin()

    def _begin(self) -> None:
        self._step, self._answered_step, self._stepped_s = -1, -1, 0.0
        self._twist: Any = None

    def _look_for_driver(self) -> None:
        """One node cannot subscribe to both types under one name."""
        for name in [] if self.outputs else self._names:
            for end in self.get_publishers_info_by_topic(self.resolve_topic_name(name)):
                if end.topic_type in TWIST_TYPES and not self.outputs:
                    qos = QoSProfile(depth=topics.QUEUE_DEPTH, reliability=end.qos_profile.reliability)
                    take = self.guarded(partial(self._on_twist, Topic(name, end.topic_type)))
                    self.create_subscription(interface(end.topic_type), name, take, qos, raw=True)
                    self.offer(topics.REQUESTS)

    def _on_odometry(self, data: bytes) -> None:
        self._step, self._stepped_s = step_of(data), time.monotonic()

    def _on_twist(self, topic: Topic, data: bytes) -> None:
        session, message = self._session, decode(topic, data)
        if is_stamped := hasattr(message, "header"):
            data = restamped(data, max(step_of(data) - session.first_step, 0))
        if not (is_stamped and session.arguments.is_real_time and session.is_outdated(data, self._step)):
            self._twist = message.twist if is_stamped else message
            self._answer()

    def _take_early_twist(self) -> None:
        """It may have overtaken its odometry, or be a second answer to the step before, which a new one replaces."""
        if time.monotonic() - self._stepped_s > _GRACE_S and self._step > self._answered_step:
            self._answer()

    def _answer(self) -> None:
        is_open = self._step > self._answered_step or self._step == 0 or self._session.arguments.is_real_time
        if self._twist is not None and self._step >= 0 and is_open:
            self._fill(self._twist.linear.x, self._twist.angular.z, self._request)
            self._twist, self._answered_step = None, self._step
            self._session.send(self._write.encode(self._step))
