"""What the graph would publish of an episode in the batch loop. It is encoded from a trace, a block at a time."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import Ints
from acres_ros.logs.blocks import MOST_STEPS, Block, Blocks, Run, has_news, runs_of
from acres_ros.logs.messages import Codec, encode_clock, encode_imu, encode_odometry, parts_of
from acres_ros.logs.routes import encode_directive, encode_silence
from acres_ros.logs.scans import encode_scan
from acres_ros.logs.steps import Receiver
from acres_ros.logs.team_steps import encode_traffic
from acres_ros.runtime import topics
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.team import TeamEpisode
from acres_ros.runtime.topics import Messages, Topic
from acres_ros.sim.imu import read_imu

_ALWAYS = ("truth", "work", "readings", "senses", "request", "driver", "allowed", "shield", "commands", "state")
_SILENCE = Directive()


class _Machine:
    """One machine's trace, and its messages on those topics that are wanted."""

    def __init__(self, mission: Mission, episode: Episode, wanted: Collection[Topic]) -> None:
        self._mission, self.episode, self._receiver = mission, episode, Receiver(mission)
        self._wanted = {topic for topic in mission.wiring.logged if topic.of(mission.machine) in wanted}
        self.scans, self._has_imu = topics.SCAN in self._wanted, topics.IMU in self._wanted
        self.trace = episode.trace(MOST_STEPS + 1, *_ALWAYS, *["scan"] * self.scans, *["plant"] * self._has_imu)
        self.told: dict[int, Directive] = {}  # All but silence

    def note(self, row: int) -> None:
        if self.scans:
            self.episode.ranges()
        self.trace.note(row)

    def _records(self, rows: Any) -> dict[Topic, Any]:
        wiring, episode = self._mission.wiring, self.episode
        records = parts_of(rows["senses"], (*wiring.reports, *topics.REPORTS))
        records |= parts_of(rows["request"], wiring.requests) | parts_of(rows["commands"], wiring.commands)
        if episode.shield:
            records |= parts_of(rows["allowed"], wiring.allowed) | {topics.SHIELD: rows["shield"]}
        if episode.estimator:
            records[topics.READINGS] = rows["readings"]
        whole = (
            (topics.TRUTH, "truth"),
            (wiring.work, "work"),
            (wiring.state, "state"),
            (wiring.driver_state, "driver"),
        )
        return records | {topic: rows[name] for topic, name in whole if topic}

    def _runs(self, steps: Ints) -> Iterator[Run]:
        mission, wanted, rows = self._mission, self._wanted, self.trace.table[: len(steps)]
        sensors, machine, odometry = mission.settings.sensors, mission.machine, rows["senses"]["odometry"]
        records = {topic: each for topic, each in self._records(rows).items() if topic in wanted}
        yield from (Run(topic, steps, data) for topic, data in Codec(records).encode(steps).items())
        if topics.ODOMETRY in wanted:
            yield Run(topics.ODOMETRY, steps, encode_odometry(steps, odometry, sensors, machine))
        if self.scans:
            yield Run(topics.SCAN, steps, encode_scan(steps, rows["scan"], sensors, machine))
        if topics.FIX in wanted and (is_due := steps % topics.FIX.every == 0).any():
            fixes = (rows["readings"] if self.episode.estimator else odometry)[is_due]
            yield Run(topics.FIX, steps[is_due], self._receiver.encode(steps[is_due], fixes))
        if self._has_imu:
            packed = self.episode.world.compiled.params.sensors
            values = np.array([sum(read_imu(packed, plant), ()) for plant in rows["plant"]])
            yield Run(topics.IMU, steps, encode_imu(steps, [values.T], sensors, machine))
        if topics.DIRECTIVE in wanted:
            told = {step: self.told[step] for step in steps.tolist() if step in self.told} if self.told else {}
            if len(silent := np.delete(steps, [step - steps[0] for step in told])):
                yield Run(topics.DIRECTIVE, silent, encode_silence(silent))
            yield from runs_of({step: {topics.DIRECTIVE: encode_directive(step, own)} for step, own in told.items()})

    def take_runs(self, steps: Ints) -> list[Run]:
        runs = [Run(topic.of(self._mission.machine), *rest) for topic, *rest in self._runs(steps)]
        self.told.clear()
        return runs


class EpisodeBlocks(Blocks):
    """Call `drive`, or else `note` whenever a step has been answered."""

    def __init__(self, mission: Mission, episode: Episode | TeamEpisode, wanted: Collection[Topic]) -> None:
        super().__init__()
        self.episode, self._wanted, self.is_over = episode, wanted, False
        episodes = episode.episodes if isinstance(episode, TeamEpisode) else [episode]
        self._machines = [_Machine(*pair, wanted) for pair in zip(mission.members, episodes, strict=True)]
        self._of_team, self._idle = dict[int, Messages](), _SILENCE
        self._state = Codec({topics.STATE: episode.judge.state})

    def note(self) -> None:
        episode, step = self.episode, self.end
        for own in self._machines:
            own.note(step - self.first)
            if own.episode.directive != _SILENCE:
                own.told[step] = own.episode.directive
        if isinstance(episode, TeamEpisode):
            traffic = encode_traffic(step, episode.traffic.clearances) if topics.TRAFFIC in self._wanted else {}
            self._of_team[step] = self._state.encode(step) | traffic
        self._count(episode.directive)
        self.is_over = not episode.running

    def _catch_up(self) -> None:
        """With the steps that the compiled loop has left. So one whose supervisor raises or hangs does not count."""
        episode, own = self._machines[0].episode, self._machines[0]
        if episode.said is None or episode.step < self.end:
            return
        for step in range(self.end, episode.step) if episode.said or self._idle.hold else ():
            directive = episode.said.pop(step, self._idle)
            self._idle = Directive(hold=directive.hold)
            own.told |= {step: directive} if directive != _SILENCE else {}
            self._said |= {step: directive} if has_news(directive) else {}
        self.end = episode.step

    def drive(self) -> None:
        """Until a block is due, which must be taken before the next call, or until the mission `is_over`."""
        episode, own = self.episode, self._machines[0]
        if isinstance(episode, Episode) and episode.is_compiled:
            if own.scans:
                episode.ranges()
            episode.said = {}
            episode.run(MOST_STEPS if self.end else 1, own.trace)
            self._catch_up()
            if not episode.running:
                self.note()
        while not (self.is_due or self.is_over):
            episode.answer_next()
            self.note()

    def take(self) -> Block | None:
        self._catch_up()
        return super().take()

    def _take_runs(self) -> list[Run]:
        steps, of_team, self._of_team = np.arange(self.first, self.end), self._of_team, {}
        clock = [Run(topics.CLOCK, steps, encode_clock(steps))] if topics.CLOCK in self._wanted else []
        return [*clock, *runs_of(of_team), *(run for own in self._machines for run in own.take_runs(steps))]
