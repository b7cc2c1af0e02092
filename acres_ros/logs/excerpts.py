"""The part of a log between two of its mission's times, with the latched messages that are in force at its start."""

import math
from collections.abc import Iterator
from datetime import timedelta

from acres_ros.core.console import Progress, say
from acres_ros.core.errors import BadInput
from acres_ros.logs.cdr import STEP_NS, step_of
from acres_ros.logs.reader import Entry, LogReader
from acres_ros.runtime.replay_arguments import ReplayArguments
from acres_ros.runtime.task import state_topics
from acres_ros.runtime.topics import QUEUE_DEPTH, Topic, Topics
from acres_ros.vehicle.body import STEP_S


def _in_words(step: int) -> str:
    return f"{step * STEP_S:.1f} s ({timedelta(seconds=int(step * STEP_S))})"


class Excerpt:
    """Both ends are part of it."""

    def __init__(self, log: LogReader, arguments: ReplayArguments) -> None:
        self._log, self._first = log, round(arguments.start_s / STEP_S)
        self._last = None if arguments.end_s is None else round(arguments.end_s / STEP_S)
        self._is_log_longer = False

    def _with_steps(self, topics: Topics, from_step: int) -> Iterator[tuple[int, Topic, Entry]]:
        """A bag's times are its recorder's, so there the stamps tell the step, and it is read from its beginning."""
        log, step = self._log, 0
        if log.is_own:
            yield from ((entry.time_ns // STEP_NS, topic, entry) for topic, entry in log.messages(topics, from_step))
            return
        progress, first = Progress("seeking in the bag"), step_of(log.setup)
        for topic, entry in log.messages(topics):
            if topic.stamped and not topic.latched:
                step = step_of(entry.data) - first
            if step < from_step:
                progress(f"{step * STEP_S:.0f} s")
            yield step, topic, entry
        progress.done()

    def check(self) -> None:
        """Refuses a start that the log does not reach."""
        if not self._first and self._last is None:
            return
        if self._log.is_own:
            last = self._log.last_step()
        else:
            steps = self._with_steps(state_topics(), self._first)
            last = max((step for step, *_ in steps), default=0)
        if self._first > last:
            raise BadInput(f"The start is {_in_words(self._first)}, but {self._log.path} ends at {_in_words(last)}.")
        if self._last is not None and self._last > last:
            say(f"note: {self._log.path} ends at {_in_words(last)}, before the end that you have given")

    def messages(self, topics: Topics) -> Iterator[tuple[int, Topic, Entry]]:
        """Each with its step. The latched messages from before the start come first, at the time of the start."""
        held, has_begun = dict[Topic, Entry](), not self._first
        last = math.inf if self._last is None else self._last
        for step, topic, entry in self._with_steps(topics, self._first):
            if step > last:
                self._is_log_longer = True
                if self._log.is_own or step > last + QUEUE_DEPTH:  # In a bag, topics run ahead of each other.
                    return
            elif step >= self._first or (has_begun and (topic.latched or not self._first)):
                yield from ((step, own, kept._replace(time_ns=entry.time_ns)) for own, kept in held.items())
                held, has_begun = {}, True
                yield step, topic, entry
            elif topic.latched:
                held[topic] = entry

    def shortfall(self) -> str:
        """As the log's, unless all that was asked for is there. Call after the last message has been read."""
        return "" if self._is_log_longer else self._log.shortfall()
