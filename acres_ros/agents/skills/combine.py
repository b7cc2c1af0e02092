"""The combine in the batch loop, with its observer, its log and the transcript of the agent's calls."""

import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acres_ros.agents.skills.carts import CalledCarts
from acres_ros.control.supervisor import Directive, View
from acres_ros.core.records import new
from acres_ros.logs.episode_blocks import EpisodeBlocks
from acres_ros.logs.mission_log import encode_plan, topics_of
from acres_ros.logs.recording import Recording
from acres_ros.logs.reporting import Reporting, concluded, reported_topics
from acres_ros.routing.route import Route
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending
from acres_ros.runtime.team import Team, TeamEpisode
from acres_ros.tasks.harvest.carts.results import HaulingReporter
from acres_ros.tasks.harvest.driver import CombineDriver
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.observer import HarvestObserver, Instruments
from acres_ros.tasks.harvest.planning.orders import Orders
from acres_ros.tasks.harvest.planning.relief import keep_off
from acres_ros.tasks.harvest.results import HarvestReporter, episode_result
from acres_ros.tasks.harvest.supervisor import HoldLimit
from acres_ros.vehicle.signals import ShieldState

_MOST_CHARS = 600  # Of each text in the transcript


class ToolTurn(NamedTuple):
    time_s: float
    words: str
    call: str
    answer: str
    is_refused: bool


def _shown(text: str) -> str:
    shown = "".join(char if char.isprintable() else " " for char in text[:_MOST_CHARS])
    return f"{shown}..." if len(text) > _MOST_CHARS else shown


@dataclass
class Transcript:
    turns: list[ToolTurn] = field(default_factory=list)
    extra_keys: dict[str, Any] = field(default_factory=dict)  # Further keys of the result

    def add(self, time_s: float, words: str, call: str, answer: str, is_refused: bool) -> None:
        self.turns.append(ToolTurn(time_s, _shown(words), _shown(call), _shown(answer), is_refused))

    def keys(self) -> Result:
        return {
            "turns": len(self.turns),
            "refused_turns": sum(turn.is_refused for turn in self.turns),
            **self.extra_keys,
        }


class SkillsReporter(HarvestReporter):
    def __init__(self, mission: HarvestMission, plan: Plan, transcript: Transcript) -> None:
        super().__init__(mission, plan)
        self._transcript = transcript

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        return super().result(step, last, wall_s, ending) | self._transcript.keys()

    def page(self, result: Result, turns: Sequence[object] = ()) -> str:
        return super().page(result, self._transcript.turns)


class SkillsTeamReporter(HaulingReporter):
    def __init__(self, team: Team, plan: Plan, transcript: Transcript) -> None:
        super().__init__(team, plan)
        self._transcript = transcript

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        return super().result(step, last, wall_s, ending) | self._transcript.keys()

    def page(self, result: Result, turns: Sequence[object] = ()) -> str:
        return super().page(result, self._transcript.turns)


class SkillsCombine:
    """Of the reference's route it takes only the time limit and the traffic's places. It starts on the first order."""

    def __init__(self, mission: HarvestMission, plan: Plan, orders: Orders, recording: Recording | None) -> None:
        self._mission, self._orders, self.transcript = mission, orders, Transcript()
        driver = CombineDriver(mission.settings, mission.ground)
        self._limit = HoldLimit(mission.settings.harvest.passes)
        self.carts = carts = CalledCarts(mission, plan, driver) if mission.team else None
        self._plan = plan = carts.plan if carts else plan
        self._episode = episode = carts.episode.episodes[0] if carts else mission.make_episode(plan, driver, None)
        self._whole: Episode | TeamEpisode = carts.episode if carts else episode
        if carts:
            keep_off(orders.skills, carts.kept_free)
        self.driver, self.odometry, self.report = driver.memory, episode.senses.odometry, episode.senses.implement
        self._shield = episode.shield.state if episode.shield else new(ShieldState)
        assert episode.world.camera
        self.picture, self.briefing = episode.world.camera, mission.briefing(plan.details, plan.route)
        instruments = Instruments(episode.senses, episode.judge.state, episode.world.ranges)
        self.observer = HarvestObserver(mission.settings, self.briefing, instruments)
        self._started_s, self._recording = time.time(), recording
        self.follow(parked := orders.route.with_figures(time_limit_s=plan.route.time_limit_s))
        self._answer_next()
        self.follow(parked)  # For the log
        self._blocks = EpisodeBlocks(
            mission, self._whole, topics_of(mission) if recording else reported_topics(mission)
        )
        self._reporting: Reporting | None = None
        if carts:
            self._reporting = Reporting(SkillsTeamReporter(carts.episode.team, plan, self.transcript))
        if recording:
            recording.start(encode_plan(mission, plan), self._blocks)
            recording.reporting = self._reporting or Reporting(SkillsReporter(mission, plan, self.transcript))

    @property
    def running(self) -> bool:
        return self._whole.running

    @property
    def step(self) -> int:
        return self._episode.step

    def follow(self, route: Route) -> None:
        """From the next step."""
        self._episode.directive = Directive(route=route)
        if self.carts:
            self.carts.follow_with(route, self._orders.crop)

    def _answer_next(self) -> None:
        self._whole.answer_next()
        self.observer.update(bool(self._shield.blocked))

    def _log(self, is_last: bool = False) -> None:
        if self._recording or self._reporting:
            self._blocks.note()
        if not (self._blocks.is_due or is_last):
            return
        if self._recording:
            self._recording.write()
        elif self._reporting and (block := self._blocks.take()):
            self._reporting.add(concluded(self._mission, block))

    def advance(self) -> None:
        """About a second. A step is logged when it is left, since an order may still answer it."""
        if self._limit.is_held_too_long(View(self._episode.senses, self._shield)):
            self._episode.directive = Directive(ends=True)
        for _ in range(self._limit.wake_steps):
            if self.running:
                self._log()
                self._answer_next()
        while self.running and self._episode.judge.has_ended:  # The carts have still to come home.
            self._log()
            self._answer_next()

    def finish(self, ending: Ending) -> Result:
        """The summary goes to standard error, since standard output may carry a protocol."""
        self._log(is_last=True)
        if not self._recording:
            wall_s = time.time() - self._started_s
            if self._reporting:
                return self._reporting.result(wall_s, ending)
            return episode_result(self._mission, self._plan, self._episode, wall_s, ending) | self.transcript.keys()
        with redirect_stdout(sys.stderr):
            return self._recording.finish(ending)
