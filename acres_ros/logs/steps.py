"""The messages of one step, which are the same in the graph and in the batch loop's log."""

from functools import partial

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.logs.cdr import encode, restamped, stamp
from acres_ros.logs.messages import Codec, encode_fix, encode_imu, encode_odometry, parts_of
from acres_ros.logs.routes import encode_directive
from acres_ros.logs.scans import encode_scan
from acres_ros.runtime import topics
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.topics import Messages, Wiring
from acres_ros.sim.imu import read_imu
from acres_ros.sim.state import Truth
from acres_ros.sim.world import World

_CLOCK = encode(topics.CLOCK, clock=stamp(0))


class WorldMessages:
    """Everything that the simulator publishes of its first vehicle."""

    def __init__(self, mission: Mission, world: World, is_estimated: bool) -> None:
        """For an estimator there are readings, and the odometry is left to that."""
        self._world, self._sensors, wiring = world, mission.settings.sensors, mission.wiring
        self._to_wgs84, vehicle, self._is_estimated = mission.farm.datum.to_wgs84(), world.vehicles[0], is_estimated
        self._senses, self._fix = vehicle.senses, vehicle.readings if is_estimated else vehicle.senses.odometry
        self._machine = mission.machine
        self._base_m, self._has_imu = mission.farm.terrain.base_m, bool(mission.imu_topics)
        self._read_imu = partial(pinned(read_imu), world.compiled.params.sensors, vehicle.plant)
        # The driver's messages come first, since the whole graph waits for its answer.
        reports = parts_of(
            vehicle.senses, (*wiring.reports, topics.GEAR_REPORT, topics.ULC_REPORT, topics.STEERING_REPORT)
        )
        readings = {topics.READINGS: vehicle.readings} if is_estimated else {}
        work = {wiring.work: world.work(0)} if wiring.work else {}
        self._codec = Codec(readings | reports | work | {topics.TRUTH: vehicle.plant.truth})

    def encode(self, scan: bytes = b"") -> Messages:
        """`scan` is the lidar's message, if the caller has it already."""
        step, fix, machine = int(self._senses.step), self._fix, self._machine
        messages = {} if self._is_estimated else {topics.ODOMETRY: encode_odometry(step, fix, self._sensors, machine)}
        messages |= self._codec.encode(step)
        messages[topics.SCAN] = scan or encode_scan(step, self._world.ranges(), self._sensors, machine)
        messages[topics.CLOCK] = restamped(_CLOCK, step)
        if step % topics.FIX.every == 0:
            lon_deg, lat_deg = self._to_wgs84.transform(float(fix.x_m), float(fix.y_m))
            altitude_m = self._base_m + fix.z_m
            messages[topics.FIX] = encode_fix(step, lon_deg, lat_deg, fix.position_variance_m2, altitude_m, machine)
        if self._has_imu:
            messages[topics.IMU] = encode_imu(step, self._read_imu(), self._sensors, machine)
        return messages


class EpisodeMessages:
    """What the graph would publish at an episode's present step."""

    def __init__(self, mission: Mission, episode: Episode) -> None:
        self._episode, self._world = episode, WorldMessages(mission, episode.world, bool(episode.estimator))
        self._is_supervised, wiring = mission.arguments.is_supervised, mission.wiring
        self._sensors, self._machine = mission.settings.sensors, mission.machine
        records = parts_of(episode.request, wiring.requests) | parts_of(episode.vehicle.commands, wiring.commands)
        records[wiring.state] = episode.judge.state
        if wiring.driver_state:
            records[wiring.driver_state] = episode.driver.state
        if episode.shield:
            records |= parts_of(episode.loop.allowed, wiring.allowed) | {topics.SHIELD: episode.shield.state}
        self._codec = Codec(records)

    def encode(self) -> Messages:
        step = self._episode.step
        scan = encode_scan(step, self._episode.ranges(), self._sensors, self._machine)
        messages = self._world.encode(scan) | self._codec.encode(step)
        if self._episode.estimator:
            odometry = self._episode.senses.odometry
            messages[topics.ODOMETRY] = encode_odometry(step, odometry, self._sensors, self._machine)
        if self._is_supervised:
            messages[topics.DIRECTIVE] = encode_directive(step, self._episode.directive)
        return messages


class JudgedMessages:
    """Reads the truth and the judge's state from their messages, into `step`."""

    def __init__(self, wiring: Wiring) -> None:
        self.step = JudgedStep(new(Truth), new(wiring.work.record) if wiring.work else None, new(wiring.state.record))
        truths = {topics.TRUTH: self.step.truth} | ({wiring.work: self.step.work} if wiring.work else {})
        self.truths, self._all = Codec(truths), Codec(truths | {wiring.state: self.step.state})
        self.topics = self._all.topics

    def decode(self, messages: Messages) -> JudgedStep:
        self._all.decode(messages)
        return self.step


class MessageJudge:
    """A task's judge, from messages to messages."""

    def __init__(self, mission: Mission, plan: Plan) -> None:
        self.judge, self._read = mission.checked_judge(plan), JudgedMessages(mission.wiring)
        self.step = self._read.step._replace(state=self.judge.state)
        self._state = Codec({mission.wiring.state: self.judge.state})

    def take(self, messages: Messages, directive: Directive) -> None:
        """Judges the next step. The directive is the one that answered the step before."""
        self._read.truths.decode(messages)
        self.judge.obey(directive)
        if not self.judge.has_ended:  # In a team, the others go on.
            self.judge.step(self.step.truth, self.step.work)

    def encode(self, step: int) -> Messages:
        return self._state.encode(step)
