"""Messages between the nodes of one process, as rclcpp's intra-process communication passes them. rclpy has none.

Every publisher and subscription is one of DDS all the same. A topic goes through DDS whenever anybody else subscribes.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from acres_ros.logs.cdr import step_of, without_stamp

Receiver = Callable[[bytes], object]
_TURN_S = 0.005  # Then the executor has its turn, for timers and for messages from outside.


def news_of_a_topic(is_of_step_0: Callable[[bytes], bool]) -> Callable[[bytes], bool]:
    """Asked of each message in turn: whether it does more than repeat that of the step before."""
    repeat = 0, b""

    def is_news(data: bytes) -> bool:
        nonlocal repeat
        step, said = step_of(data), without_stamp(data)
        expected, repeat = repeat, (step + 1, said)
        return (step, said) != expected or is_of_step_0(data)

    return is_news


class Shortcut:
    def __init__(self) -> None:
        self.receivers: dict[str, list[Receiver]] = defaultdict(list)  # By a topic's whole name
        self._waiting: deque[tuple[list[Receiver], bytes]] = deque()
        self._has_turn = False
        self.executor: Any = None

    def sender(self, publisher: Any, through_dds: Receiver, must_be_kept: Callable[[bytes], bool] | None) -> Receiver:
        receivers, waiting = self.receivers[publisher.topic_name], self._waiting
        count_subscribers = publisher.handle.get_subscription_count

        def send(data: bytes) -> None:
            if (must_be_kept and must_be_kept(data)) or count_subscribers() != len(receivers):
                through_dds(data)
            elif receivers:
                waiting.append((receivers, data))
                self._ask_for_a_turn()

        return send

    def _ask_for_a_turn(self) -> None:
        if not self._has_turn:
            self._has_turn = True
            self.executor.create_task(self._deliver)

    def _deliver(self) -> None:
        waiting, until_s = self._waiting, time.monotonic() + _TURN_S
        while waiting and time.monotonic() < until_s:
            receivers, data = waiting.popleft()
            for receive in receivers:
                receive(data)
        self._has_turn = False
        if waiting:
            self._ask_for_a_turn()


SHORTCUT = Shortcut()
