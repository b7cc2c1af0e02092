"""Acting once for each stamp.

A volatile topic loses what is sent before both ends have matched. So the simulator repeats step 0, and each node
repeats its answer, until the recorder has it all. That proves every connection before anything moves.
"""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from acres_ros.logs.cdr import restamped, step_of
from acres_ros.runtime.topics import QUEUE_DEPTH, Messages, Topic


def _nothing(*_: object) -> None:
    pass


class StepJoin:
    """Answers each step once, in order, when it holds all its inputs for that stamp and all its latched ones.

    A message of `lagging` is an input to the step after its stamp. In real time nobody waits, so a stamp may be lost.
    A join that `may_skip` then goes on with a later one, and gives `skip` what came of each step that it leaves out.
    """

    def __init__(
        self,
        inputs: Sequence[Topic],
        answer: Callable[[int, Messages], Messages],
        send: Callable[[Messages], None],
        start: Callable[[Messages], None] = _nothing,
        lagging: Sequence[Topic] = (),
        may_skip: bool = False,
        skip: Callable[[int, Messages], None] = _nothing,
    ) -> None:
        """`start` is given the latched inputs before step 0."""
        self._answer, self._send, self._start, self._skip, self._may_skip = answer, send, start, skip, may_skip
        self.topics, self._lagging = (*inputs, *lagging), frozenset(lagging)
        self.latched = dict.fromkeys((topic for topic in self.topics if topic.latched), b"")
        periods = [topic.every for topic in self.topics if not topic.latched]
        self._due = [sum(step % period == 0 for period in periods) for step in range(math.lcm(*periods))]
        self.begin(0)

    def begin(self, first_step: int) -> None:
        """Of a new mission. Its latched messages bear that stamp, and `take` gets the others counted from it."""
        self._waiting: dict[int, Messages] = defaultdict(dict)
        self._first_step, self._next_step, self._first_answer, self._held_back = first_step, 0, Messages(), Messages()
        self.passed_over: dict[Topic, int] = {}  # The step of each topic's last message, if that did not count

    def _is_complete(self, step: int) -> bool:
        due = self._due[step % len(self._due)]
        return len(self._waiting[step]) == (due if step else due - len(self._lagging))

    def waiting_for(self) -> tuple[int, list[Topic]]:
        """The next step, and what it lacks once some of its messages have come."""
        step = self._next_step
        held, idle = self._waiting.get(step), () if step else self._lagging
        due = (topic for topic in self.topics if not topic.latched and step % topic.every == 0 and topic not in idle)
        return step, [topic for topic in due if topic not in held] if held else []

    def take(self, topic: Topic, data: bytes) -> None:
        step = step_of(data) + (topic in self._lagging)
        if step == self._next_step:
            if self.passed_over:
                self.passed_over.pop(topic, None)
            if step > 0 and len(held := self._waiting[step]) + 1 < self._due[step % len(self._due)]:
                held[topic] = data  # The usual case, which needs no more tests
                return
        elif not 0 < step - self._next_step < QUEUE_DEPTH:
            self.passed_over[topic] = step
        if step == 0 and self._next_step <= 1:
            self._take_first(topic, data)
        elif step >= self._next_step and (self._may_skip or step - self._next_step < 4 * QUEUE_DEPTH):
            self._waiting[step][topic] = data
            while self._may_skip and 0 < self._next_step < step and self._is_complete(step):
                self._next_step += 1
                self._skip(self._next_step - 1, self._waiting.pop(self._next_step - 1, {}))
            while self._next_step > 0 and self._is_complete(self._next_step):
                self._next_step, held_back, self._held_back = self._next_step + 1, self._held_back, {}
                self._send(held_back | self._answer(self._next_step - 1, self._waiting.pop(self._next_step - 1)))

    def _take_first(self, topic: Topic, data: bytes) -> None:
        self._waiting[0][topic] = data
        if self._is_complete(0) and are_stamped(self.latched, self._first_step):
            messages = self._waiting.pop(0)
            if self._next_step == 0:
                self._start({topic: restamped(data, 0) for topic, data in self.latched.items()})
                self._next_step = 1
                self._keep_first(self._answer(0, messages))
            self._send(self._first_answer)

    def _keep_first(self, answer: Messages) -> None:
        """A later route would replace the first on its latched topic, for which other nodes may still be waiting."""
        for topic, data in answer.items():
            (self._held_back if topic.latched and step_of(data) else self._first_answer)[topic] = data


def are_stamped(latched: Messages, step: int) -> bool:
    return all(data and step_of(data) == step for data in latched.values())


def let_senders_finish() -> None:
    """A thread of this process that a message wakes no longer takes the core of one that has more to send."""
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # It has ended, or a sandbox does not allow this.
            os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))
