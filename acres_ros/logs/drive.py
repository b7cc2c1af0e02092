"""A mission from its plan to its result, with no files."""

import time
from collections.abc import Callable

from acres_ros.control.drivers.base import DriverFault
from acres_ros.core.errors import BadInput
from acres_ros.logs.blocks import Block
from acres_ros.logs.episode_blocks import EpisodeBlocks
from acres_ros.logs.reporting import Reporting, concluded, reported_topics
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import DRIVER_FAILED, ERROR, Ending
from acres_ros.runtime.team import TeamEpisode
from acres_ros.runtime.topics import Topics


def ending_of(fault: BadInput) -> Ending:
    """For a mission in which a user's own code has raised."""
    return Ending(DRIVER_FAILED if isinstance(fault, DriverFault) else ERROR, str(fault))


def whole_episode(mission: Mission, plan: Plan) -> Episode | TeamEpisode:
    return TeamEpisode(mission.team, plan) if mission.team else mission.episode(plan)


class Drive:
    """Its result is that of `acres run`. It makes only the messages that the result needs, and `more`."""

    def __init__(self, mission: Mission, more: Topics = ()) -> None:
        self.mission, self.plan = mission, mission.checked_plan()
        self.episode, self.reporting = whole_episode(mission, self.plan), Reporting(mission.reporter(self.plan))
        self.blocks = EpisodeBlocks(mission, self.episode, {*reported_topics(mission), *more})

    def take(self, keep: Callable[[Block], object]) -> None:
        if block := self.blocks.take():
            keep(block := concluded(self.mission, block))
            self.reporting.add(block)

    def run(self, keep: Callable[[Block], object] = lambda _: None) -> Result:
        started_s = time.perf_counter()
        try:
            while not self.blocks.is_over:
                self.blocks.drive()
                self.take(keep)
            ending = self.episode.ending
        except BadInput as fault:
            if not self.blocks.end:
                raise
            self.take(keep)
            ending = ending_of(fault)
        finally:
            self.reporting.reporter.progress.done()
        return self.reporting.result(time.perf_counter() - started_s, ending)
