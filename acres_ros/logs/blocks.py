"""The messages of some seconds of a mission, topic by topic. A log and a report take one such block at a time."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import Ints
from acres_ros.logs.messages import columns_in
from acres_ros.runtime.topics import Messages, Topic

MOST_STEPS = 80  # A run that is killed loses the block that it was filling.
_MOST_S = 2.0  # Of the wall clock, for a slow mission's progress


class Run(NamedTuple):
    """Messages of one topic and one size."""

    topic: Topic
    steps: Ints
    data: Any  # An array with a message in each item


def runs_of(steps: Mapping[int, Messages]) -> list[Run]:
    alike: dict[tuple[Topic, int], dict[int, bytes]] = defaultdict(dict)
    for step, messages in steps.items():
        for topic, data in messages.items():
            alike[topic, len(data)][step] = data
    return [
        Run(topic, np.array([*own]), np.frombuffer(b"".join(own.values()), f"V{size}"))
        for (topic, size), own in alike.items()
    ]


class Block(NamedTuple):
    first: int
    end: int
    runs: list[Run]
    said: dict[int, Directive]  # Those that have a route, a decision or an arrival

    def columns(self, topic: Topic, names: tuple[str, ...]) -> list[Any]:
        """The steps that have a message on this topic, in order, and then each of these values."""
        parts = [(run.steps, *columns_in(topic, run.data, names)) for run in self.runs if run.topic is topic]
        if len(parts) == 1:
            return list(parts[0])
        columns = [np.concatenate(each) for each in zip(*parts, strict=True)] or [np.empty(0, int)] * (1 + len(names))
        return [column[np.argsort(columns[0])] for column in columns]

    def without_last(self, topics: Collection[Topic]) -> "Block":
        """Its last step then has no message on these topics, and no directive."""
        last = self.end - 1
        runs = (
            Run(topic, steps[:-1], data[:-1]) if topic in topics and steps[-1] == last else Run(topic, steps, data)
            for topic, steps, data in self.runs
        )
        said = {step: directive for step, directive in self.said.items() if step != last}
        return self._replace(runs=[run for run in runs if len(run.steps)], said=said)


def has_news(directive: Directive) -> bool:
    return any(own.route or own.decision or own.arrival for own in directive.machines or [directive])


class Blocks:
    """Gathers steps until they are taken. The step that ends a mission is the last that it is given."""

    def __init__(self) -> None:
        self.first = self.end = 0
        self._said: dict[int, Directive] = {}
        self._taken_s = time.monotonic()

    @property
    def is_due(self) -> bool:
        """Step 0 is due at once, so that even the log of a run that is killed then can be read."""
        if self.end - self.first >= MOST_STEPS or self._said or (self.first, self.end) == (0, 1):
            return True
        return self.end > self.first and time.monotonic() - self._taken_s > _MOST_S

    def _count(self, directive: Directive) -> None:
        if has_news(directive):
            self._said[self.end] = directive
        self.end += 1

    def _take_runs(self) -> list[Run]:
        raise NotImplementedError

    def take(self) -> Block | None:
        if self.end == self.first:
            return None
        block = Block(self.first, self.end, self._take_runs(), self._said)
        self.first, self._said, self._taken_s = self.end, {}, time.monotonic()
        return block


class MessageBlocks(Blocks):
    """Of steps that come as messages."""

    def __init__(self) -> None:
        super().__init__()
        self._steps: dict[int, Messages] = {}

    def add(self, messages: Messages, directive: Directive) -> None:
        self._steps[self.end] = messages
        self._count(directive)

    def _take_runs(self) -> list[Run]:
        steps, self._steps = self._steps, {}
        return runs_of(steps)
