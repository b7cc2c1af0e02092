"""A step's messages for a node in another process, sent as one. DDS takes about as long for one as for them all.

Every publisher and subscription is one of DDS all the same. A topic goes its own way whenever anybody subscribes who
has no inbox.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from acres_msgs.msg import Parcel
from acres_ros.logs.cdr import encode
from acres_ros.ros.executable import OUTSIDE_THE_LOOP
from acres_ros.ros.nodes.shortcut import Receiver
from acres_ros.runtime.topics import INBOX, QUEUE_DEPTH

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.01, 1.0  # Between looks at who subscribes
_LAYOUTS = 512
_FULL_BYTES = 2**14  # Several such parcels still fit a socket's buffer.
_INBOX_DEPTH = 64 * QUEUE_DEPTH  # It has one queue for all its senders.


@lru_cache(_LAYOUTS)
def _head(names: tuple[str, ...], sizes: tuple[int, ...]) -> bytes:
    """Serialised messages are padded, so nothing follows the last one."""
    contents = "\n".join(f"{name} {size}" for name, size in zip(names, sizes, strict=True))
    return encode(INBOX, contents=contents, data=np.zeros(sum(sizes), np.uint8))[: -sum(sizes) or None]


def packed(names: list[str], messages: list[bytes]) -> bytes:
    return b"".join([_head(tuple(names), tuple(map(len, messages))), *messages])


@lru_cache(_LAYOUTS)
def _places(contents: bytes, size: int) -> list[tuple[str, slice]]:
    names, sizes = (words := contents.decode().split())[::2], [*map(int, words[1::2])]
    ends = accumulate(sizes, initial=size - sum(sizes))
    return [(name, slice(*place)) for name, place in zip(names, pairwise(ends), strict=True)]


def unpacked(parcel: bytes) -> list[tuple[str, bytes]]:
    contents = parcel[8 : parcel.index(0, 8)]  # After the headers of the message and of the string
    return [(name, parcel[place]) for name, place in _places(contents, len(parcel))]


class _Outbox:
    def __init__(self, node: Node, inbox: str, most_steps: int) -> None:
        self.names, self.messages = list[str](), list[bytes]()
        self.most_steps, self._steps = most_steps, 0
        self._publisher = node.create_publisher(Parcel, inbox, QUEUE_DEPTH)
        self._has_tried = self._is_proved = False

    def is_proved(self) -> bool:
        """A topic loses what is sent before both ends have matched, so an empty parcel must be acknowledged first."""
        if self._has_tried:
            self._is_proved = self._is_proved or self._publisher.wait_for_all_acked(Duration())
        elif self._publisher.get_subscription_count():
            self._publisher.publish(packed([], []))
            self._has_tried = True
        return self._is_proved

    def send_off(self, at_once: bool) -> None:
        self._steps += 1
        if at_once or self._steps >= self.most_steps or sum(map(len, self.messages)) > _FULL_BYTES:
            self._publisher.publish(packed(self.names, self.messages))
            self.names, self.messages, self._steps = [], [], 0


class Post:
    """Of one node."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.receivers: dict[str, list[Receiver]] = defaultdict(list)  # By a topic's whole name
        self._outboxes: dict[str, _Outbox] = {}  # By the name of an inbox

    def open(self, held_steps: int) -> None:
        """A parcel for a node outside the control loop waits until it has so many steps, or is sent off `at_once`."""
        self._held_steps = held_steps
        self._node.create_subscription(Parcel, f"~/{INBOX.name}", self._deliver, _INBOX_DEPTH, raw=True)

    def _deliver(self, parcel: bytes) -> None:
        for name, data in unpacked(parcel):
            for receive in self.receivers[name]:
                receive(data)

    def _readers_of(self, name: str) -> tuple[int, list[_Outbox]]:
        """How many subscriptions it has, and an outbox for each of their nodes. Neither, unless all have an inbox."""
        ends, known = self._node.get_subscriptions_info_by_topic(name), dict(self._node.get_topic_names_and_types())
        inboxes = {f"{end.node_namespace.rstrip('/')}/{end.node_name}/{INBOX.name}" for end in ends}
        # With use_sim_time, rclpy subscribes to the clock for itself, as best effort.
        if inboxes - known.keys() or any(end.qos_profile.reliability != ReliabilityPolicy.RELIABLE for end in ends):
            return 0, []
        for inbox in inboxes - self._outboxes.keys():
            most_steps = self._held_steps if inbox.split("/")[-2] in OUTSIDE_THE_LOOP else 1
            self._outboxes[inbox] = _Outbox(self._node, inbox, most_steps)
        outboxes = [self._outboxes[inbox] for inbox in inboxes]
        unproved = [outbox for outbox in outboxes if not outbox.is_proved()]
        return (0, []) if unproved else (len(ends), outboxes)

    def sender(self, publisher: Any, is_of_step_0: Callable[[bytes], bool]) -> Receiver:
        """Step 0 first proves the topic's own connections, which it needs again as soon as a stranger subscribes."""
        name, count_subscribers = publisher.topic_name, publisher.handle.get_subscription_count
        known, outboxes, due_s, wait_s = 0, list[_Outbox](), 0.0, _FIRST_WAIT_S

        def send(data: bytes) -> None:
            nonlocal known, outboxes, due_s, wait_s
            if (count := count_subscribers()) != known and time.monotonic() > due_s and not is_of_step_0(data):
                (known, outboxes), due_s = self._readers_of(name), time.monotonic() + wait_s
                wait_s = min(1.5 * wait_s, _LONGEST_WAIT_S)
            if count != known:
                publisher.publish(data)
            else:
                for outbox in outboxes:
                    outbox.names.append(name)
                    outbox.messages.append(data)

        return send

    def send_off(self, at_once: bool = False) -> None:
        for outbox in self._outboxes.values():
            if outbox.messages:
                outbox.send_off(at_once)
