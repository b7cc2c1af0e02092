"""Acting once for each stamp.

A volatile topic loses what is sent before both ends have matched. So the simulator repeats step 0, and each node
repeats its answer, until the recorder has it all. That proves every connection before anything moves.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from acres_ros.nodes.mission_node import MissionNode
from acres_ros.wire.cdr import restamped, step_of
from acres_ros.wire.topics import QUEUE_DEPTH, Messages, Topic


class SteppedNode(MissionNode):
    """Answers each step once, in order, when it holds all its inputs for that stamp and all its latched ones."""

    def join(self, inputs: Sequence[Topic], lagging: Sequence[Topic] = (), may_skip: bool = False) -> None:
        """A message of `lagging` is an input to the step after its stamp.

        In real time nobody waits, so a stamp may be lost. A node that may skip then goes on with a later one.
        """
        self._may_skip = may_skip and self.arguments.is_real_time
        self._heeded, inputs = lagging, [*inputs, *lagging]
        self._latched = dict.fromkeys((topic for topic in inputs if topic.latched), b"")
        periods = [topic.every for topic in inputs if not topic.latched]
        self._due = [sum(step % period == 0 for period in periods) for step in range(math.lcm(*periods))]
        for topic in inputs:
            if topic.latched:  # It may come before the news of its mission does.
                self.subscribe(topic, partial(self._latched.__setitem__, topic))
            else:
                self.listen(topic, partial(self._take, topic))

    def begin(self) -> None:
        self._waiting: dict[int, Messages] = defaultdict(dict)
        self._next_step, self._first_answer = 0, Messages()

    def start(self, latched: Messages) -> None:
        """Called before step 0."""

    def answer(self, step: int, messages: Messages) -> Messages:
        raise NotImplementedError

    def skip(self, step: int, messages: Messages) -> None:
        """Takes what came of a step that will never be whole."""

    def _is_complete(self, step: int) -> bool:
        return len(self._waiting[step]) == self._due[step % len(self._due)] - len(self._heeded) * (step == 0)

    def _take(self, topic: Topic, data: bytes) -> None:
        step = step_of(data) + (topic in self._heeded)
        if step == 0 and self._next_step <= 1:
            self._take_first(topic, data)
        elif step >= self._next_step and (self._may_skip or step - self._next_step < 4 * QUEUE_DEPTH):
            self._waiting[step][topic] = data
            while self._may_skip and 0 < self._next_step < step and self._is_complete(step):
                self._next_step += 1
                self.skip(self._next_step - 1, self._waiting.pop(self._next_step - 1, {}))
            while self._next_step > 0 and self._is_complete(self._next_step):
                self._next_step += 1
                self.send(self.answer(self._next_step - 1, self._waiting.pop(self._next_step - 1)))

    def _take_first(self, topic: Topic, data: bytes) -> None:
        self._waiting[0][topic] = data
        if self._is_complete(0) and all(data and step_of(data) == self.first_step for data in self._latched.values()):
            messages = self._waiting.pop(0)
            if self._next_step == 0:
                self.start({topic: restamped(data, 0) for topic, data in self._latched.items()})
                self._next_step, self._first_answer = 1, self.answer(0, messages)
            self.send(self._first_answer)
