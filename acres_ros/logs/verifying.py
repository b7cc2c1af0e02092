"""Drives a log's commands through the simulator again."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.logs.cdr import decode
from acres_ros.logs.messages import Codec, parts_of
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.simulation import Simulation, whole_world
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.settings import MODEL
from acres_ros.runtime.topics import Messages, Topic
from acres_ros.vehicle.body import STEP_S


def _differing(name: str, one: Any, other: Any) -> Iterator[tuple[str, Any, Any]]:
    if is_dataclass(one):
        for field in fields(one):
            if field.name not in ("header", "clock"):
                yield from _differing(f"{name}.{field.name}", getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, np.ndarray) and len(one) == len(other):
        for index in np.flatnonzero(one != other):
            yield from _differing(f"{name}[{index}]", one[index].item(), other[index].item())
    elif isinstance(one, np.ndarray):
        yield f"the length of {name}", len(one), len(other)
    elif repr(one) != repr(other):
        yield name, one, other


def first_difference(topics: Iterable[Topic], one: Messages, other: Messages) -> tuple[str, Any, Any] | None:
    """The name of a value, and what each side has for it. Only topics that both have count, and stamps do not."""
    for topic in topics:
        if topic in one and topic in other and one[topic] != other[topic]:
            for difference in _differing(topic.name, decode(topic, one[topic]), decode(topic, other[topic])):
                return difference
    return None


class Verdict(NamedTuple):
    same: bool
    text: str


def _compared(member: Mission) -> list[Topic]:
    """In real time the reports also tell of time-outs, which depend on a clock."""
    reports = () if member.arguments.is_real_time else topics.REPORTS
    others = (topic for topic in member.wiring.simulated if topic not in (*topics.SENSED, topics.TRUTH))
    return [topics.TRUTH, topics.READINGS, topics.ODOMETRY, topics.SCAN, topics.FIX, *reports, *others]


def verify(logged: LoggedMission) -> Verdict:
    mission, path = logged.mission, logged.log.path
    if mission.arguments.is_external:
        raise BadInput(f"{path} was driven in an external simulator, whose steps ours cannot repeat.")
    if logged.setup.model != MODEL:
        raise BadInput(f"{path} was driven in {logged.setup.model}, and this version has {MODEL}.")
    readings, compared = mission.of_each(lambda _: [topics.READINGS]), mission.of_each(_compared)
    first, progress = next(logged.log.steps(mission.step_topic, readings)), Progress("verifying")
    simulation = Simulation(mission, whole_world(mission, logged.plan), [topic in first for topic in readings])
    real_time, before, records = mission.arguments.is_real_time, Messages(), dict[Topic, Any]()
    for member, vehicle in zip(mission.members, simulation.vehicles, strict=True):
        own = member.wiring.applied if real_time else member.wiring.commands
        records |= parts_of(vehicle.commands, (topic.of(member.machine) for topic in own))
    commands = Codec(records)
    for step, messages in enumerate(logged.log.steps(mission.step_topic, (*compared, *commands.topics))):
        if step > 0:
            answers = messages if real_time else before
            if missing := [topic.name for topic in commands.topics if topic not in answers]:
                return Verdict(False, f"Step {step} differs: the log has no {missing[0]} that leads to it.")
            commands.decode(answers)
            simulation.step()
        if found := first_difference(compared, messages, simulation.encode()):
            progress.done()
            values = "{} is {!r} in the log and {!r} in the simulator".format(*found)
            return Verdict(False, f"Step {step} differs first, at {step * STEP_S:.1f} s: {values}.")
        before = messages
        progress(f"{step * STEP_S:.0f} s")
    progress.done()
    return Verdict(True, f"The simulator repeats all {step} steps of the log exactly.")
