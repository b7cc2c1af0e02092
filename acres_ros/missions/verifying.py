"""Drives a log's commands through the simulator again."""

from typing import NamedTuple

from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.episode.settings import MODEL
from acres_ros.missions.console import Progress
from acres_ros.missions.differences import first_difference
from acres_ros.missions.logs import LoggedMission
from acres_ros.missions.simulating import simulation_of
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_commands
from acres_ros.wire.topics import Messages


class Verdict(NamedTuple):
    same: bool
    text: str


def verify(logged: LoggedMission) -> Verdict:
    mission, path = logged.mission, logged.log.path
    if mission.arguments.is_external:
        raise BadInput(f"{path} was driven in an external simulator, whose steps ours cannot repeat.")
    if logged.setup.model != MODEL:
        raise BadInput(f"{path} was driven in {logged.setup.model}, and this version has {MODEL}.")
    simulation, progress = simulation_of(mission, logged.setup, logged.route), Progress("verifying")
    real_time, commands, wiring = mission.arguments.is_real_time, new(Commands), mission.WIRING
    # In real time the reports also tell of time-outs, which depend on a clock.
    compared = [topics.TRUTH, topics.ODOMETRY, topics.SCAN, topics.FIX, *(() if real_time else topics.REPORTS)]
    compared += [topic for topic in topics.OF_COMBINE if topic in wiring.observed]
    where = topics.APPLIED if real_time else topics.COMMANDS
    needed, before = [*where, *{topics.COMBINE_CMD} & {*wiring.answers}], Messages()
    for step, messages in enumerate(logged.log.steps(topics.TRUTH, (*compared, *needed))):
        if step > 0:
            answers = messages if real_time else before
            if missing := [topic.name for topic in needed if topic not in answers]:
                return Verdict(False, f"Step {step} differs: the log has no {missing[0]} that leads to it.")
            decode_commands(where, answers, commands)
            simulation.step(commands, answers)
        if found := first_difference(compared, messages, simulation.sensed()):
            progress.done()
            values = "{} is {!r} in the log and {!r} in the simulator".format(*found)
            return Verdict(False, f"Step {step} differs first, at {step * STEP_S:.1f} s: {values}.")
        before = messages
        progress(f"{step * STEP_S:.0f} s")
    progress.done()
    return Verdict(True, f"The simulator repeats all {step} steps of the log exactly.")
