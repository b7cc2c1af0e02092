"""A mission from its plan to its result, with no files."""

import time
from collections.abc import Callable

from acres_ros.control.drivers.base import DriverFault
from acres_ros.control.supervisor import Directive
from acres_ros.core.errors import BadInput
from acres_ros.core.records import copy_of
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import DRIVER_FAILED, ERROR, Ending
from acres_ros.runtime.team import TeamEpisode


def ending_of(fault: BadInput) -> Ending:
    """For a mission in which a user's own code has raised."""
    return Ending(DRIVER_FAILED if isinstance(fault, DriverFault) else ERROR, str(fault))


def _copied(step: JudgedStep) -> JudgedStep:
    work = None if step.work is None else copy_of(step.work)
    return JudgedStep(copy_of(step.truth), work, copy_of(step.state), tuple(map(_copied, step.machines)))


class Drive:
    """Its result is that of `acres run`, in a third of the time, since it makes no messages."""

    def __init__(self, mission: Mission) -> None:
        self.mission, self.plan = mission, mission.checked_plan()
        self.episode = TeamEpisode(mission.team, self.plan) if mission.team else mission.episode(self.plan)

    def run(self, after_step: Callable[[], object] = lambda: None) -> Result:
        """`after_step` may look at the episode whenever a step has been answered."""
        episode, reporter, started_s = self.episode, self.mission.reporter(self.plan), time.perf_counter()
        unanswered = Directive(machines=tuple(Directive() for _ in self.mission.arguments.machine_names()))
        is_running = True
        try:
            while is_running:
                episode.answer_next()
                after_step()
                # A copy, since a step in which a plugin raises is no part of the result.
                last, is_running = _copied(episode.judged()), episode.running
                reporter.add(last, unanswered if episode.judge.has_ended else episode.directive)
            ending = episode.ending
        except BadInput as fault:
            if reporter.step < 0:
                raise
            ending = ending_of(fault)
        finally:
            reporter.progress.done()
        return reporter.whole_result(reporter.step, last, time.perf_counter() - started_s, ending)
