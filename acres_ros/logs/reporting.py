"""Gives a mission's reporter what the blocks of its messages hold."""

from itertools import pairwise
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import dtype_of, rows
from acres_ros.logs.blocks import Block
from acres_ros.runtime import topics
from acres_ros.runtime.changes import shield_in_words
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending, Status
from acres_ros.runtime.topics import Topic, Topics

SHIELD_TOPICS = (topics.SHIELD, topics.REQUESTS.ulc)


def reported_topics(mission: Mission) -> Topics:
    shielded = SHIELD_TOPICS if mission.arguments.is_shielded else ()
    return (mission.state_topic, *mission.of_each(lambda own: (*own.wiring.truths, own.wiring.state, *shielded)))


def concluded(mission: Mission, block: Block) -> Block:
    """What answers the step that ends a mission was never carried out."""
    if block.columns(mission.state_topic, ("status",))[1][-1] == Status.RUNNING:
        return block
    answers = mission.of_each(lambda own: (*own.wiring.answers, *own.wiring.shielded, topics.DIRECTIVE))
    return block.without_last({*answers, topics.TRAFFIC})


def _records(block: Block, topic: Topic) -> Any:
    names = dtype_of(topic.record).names or ()
    steps, *columns = block.columns(topic, names)
    return rows(topic.record, len(steps), **dict(zip(names, columns, strict=True)))


def _judged(block: Block, mission: Mission) -> JudgedStep:
    if mission.team:
        machines = tuple(_judged(block, own) for own in mission.members)
        return JudgedStep(*machines[0][:2], _records(block, topics.STATE), machines)
    own = (topics.TRUTH, mission.wiring.work, mission.wiring.state)
    truth, work, state = (topic and _records(block, topic.of(mission.machine)) for topic in own)
    return JudgedStep(truth, work, state)


def _note_shield(block: Block, reporter: Reporter) -> None:
    """In real time a step may have no answer, and the last never has."""
    name = reporter.mission.machine
    steps, asked_mps = block.columns(topics.REQUESTS.ulc.of(name), ("cmd",))
    asked = dict(zip(steps.tolist(), asked_mps.tolist(), strict=True))
    columns = block.columns(topics.SHIELD.of(name), ("blocked", "cause", "limit_mps"))
    for step, is_blocked, cause, limit_mps in zip(*map(np.ndarray.tolist, columns), strict=True):
        if step in asked:
            reporter.shield.note(step, shield_in_words(is_blocked, cause, limit_mps, asked[step]))


class Reporting:
    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._silence = Directive(machines=tuple(Directive() for _ in reporter.mission.arguments.machine_names()))

    def add(self, block: Block) -> None:
        """The block has been `concluded`."""
        mission = self.reporter.mission
        judged = _judged(block, mission)
        for first, end in pairwise(sorted({block.first, *(step + 1 for step in block.said), block.end})):
            self.reporter.add(
                judged.at(slice(first - block.first, end - block.first)), block.said.get(end - 1, self._silence)
            )
        for own in self.reporter.reporters if mission.arguments.is_shielded else ():
            _note_shield(block, own)
        self._last = judged.at(-1)

    def result(self, wall_s: float | None, ending: Ending) -> Result:
        return self.reporter.whole_result(self.reporter.step, self._last, wall_s, ending)
