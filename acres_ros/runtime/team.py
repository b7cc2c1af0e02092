"""Several machines that work on one mission, under one planner, one judge and one report."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from acres_ros.control.drivers.base import Driver
from acres_ros.control.supervisor import Directive, TeamSupervisor
from acres_ros.core.records import new
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.judge import Judge, JudgedStep
from acres_ros.runtime.status import Ending, MissionState, Status
from acres_ros.sim.shared_world import SharedWorld
from acres_ros.sim.world import World
from acres_ros.vehicle.traffic import Traffic, traffic_of

if TYPE_CHECKING:
    from acres_ros.runtime.mission import Mission, Plan
    from acres_ros.runtime.reporter import Reporter

_TALLY_STEPS = 10
_ITS_OWN = (Status.RUNNING, Status.COMPLETE, Status.PARTIAL, Status.FAILED)  # Any other status ends the whole job.


class Team:
    """Each of its `members` is the mission as one machine has it, with that machine's settings, driver and judge."""

    def __init__(self, mission: "Mission") -> None:
        self.mission, self.names = mission, mission.arguments.machine_names()

    @cached_property
    def members(self) -> "list[Mission]":
        return [self.mission.for_machine(name) for name in self.names]

    def make_traffic(self) -> Traffic:
        return traffic_of([member.outline for member in self.members])

    def plan(self) -> "Plan":
        """With a route for each machine, and a `TeamSupervisor`."""
        raise NotImplementedError

    def make_worlds(self, plan: "Plan") -> list[World]:
        return [member.make_world(plan.of(member.number)) for member in self.members]

    def make_world(self, plan: "Plan") -> SharedWorld:
        return SharedWorld(self.make_worlds(plan), self.make_traffic())

    def tally(self, judges: Sequence[Judge], state: MissionState) -> None:
        """Brings the job's coverage up to date."""
        raise NotImplementedError

    def outcome(self, judges: Sequence[Judge], state: MissionState) -> Status:
        """Of a job in which every machine has finished, or has been given up."""
        raise NotImplementedError

    def make_reporter(self, plan: "Plan") -> "Reporter":
        raise NotImplementedError


class TeamJudge:
    """Each machine has a judge of its own. This one finds the job's `state` from theirs."""

    def __init__(self, team: Team, judges: Sequence[Judge]) -> None:
        self._team, self._judges, self.state, self._steps = team, judges, new(MissionState), 0

    def step(self) -> None:
        """Call when each of them has judged the step."""
        statuses = [int(judge.state.status) for judge in self._judges]
        fatal, self._steps = [status for status in statuses if status not in _ITS_OWN], self._steps + 1
        if fatal or all(statuses) or self._steps % _TALLY_STEPS == 1:
            self._team.tally(self._judges, self.state)
        if fatal or all(statuses):
            self.state.status = fatal[0] if fatal else self._team.outcome(self._judges, self.state)

    @property
    def has_ended(self) -> bool:
        return int(self.state.status) != Status.RUNNING


class TeamEpisode:
    """A team's mission in the batch loop. Each machine goes through the one order of a step, and then all move."""

    def __init__(self, team: Team, plan: "Plan", driver: Driver | None = None) -> None:
        """A `driver` takes the first machine."""
        assert isinstance(plan.supervisor, TeamSupervisor)
        self.world, self._supervisor, self.traffic = team.make_world(plan), plan.supervisor, plan.supervisor.traffic
        self.team = team
        self.episodes: list[Episode] = [
            member.episode_in(
                world,
                plan.of(member.number),
                (None if member.number else driver) or member.make_driver(),
                None,
                traffic=self.traffic,
            )
            for member, world in zip(team.members, self.world.worlds, strict=True)
        ]
        self.judge, self._is_answered = TeamJudge(team, [episode.judge for episode in self.episodes]), False
        self.views = [episode.view() for episode in self.episodes]

    @property
    def step(self) -> int:
        return self.episodes[0].step

    @property
    def running(self) -> bool:
        return not (self.judge.has_ended or any(episode.driver.is_over for episode in self.episodes))

    @property
    def ending(self) -> Ending:
        return next((episode.ending for episode in self.episodes if episode.driver.is_over), Ending())

    @property
    def directive(self) -> Directive:
        """The answer to the present step."""
        return Directive(machines=tuple(episode.directive for episode in self.episodes))

    def judged(self) -> JudgedStep:
        machines = tuple(episode.judged() for episode in self.episodes)
        return JudgedStep(*machines[0][:2], self.judge.state, machines)

    def answer_next(self) -> None:
        """Goes on to the first step that has no answer, and answers it."""
        if self._is_answered:
            self.world.step()
        for episode in self.episodes:
            episode.answer_in_team(has_moved=self._is_answered)
        self.judge.step()
        self._is_answered = True
        for number, directive in self._supervisor.answer_all(self.views).items():
            self.episodes[number].directive = directive

    def run(self) -> None:
        while self.running:
            self.answer_next()
