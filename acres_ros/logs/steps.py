"""The messages of one step: those that the simulator publishes, and those that the judge reads and publishes."""

from functools import partial
from typing import Any

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.logs.cdr_template import Steps
from acres_ros.logs.messages import Codec, encode_clock, encode_fix, encode_imu, encode_odometry, parts_of
from acres_ros.logs.scans import encode_scan
from acres_ros.runtime import topics
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.topics import Messages, Wiring
from acres_ros.sim.imu import read_imu
from acres_ros.sim.state import Truth
from acres_ros.sim.world import World


class Receiver:
    """Gives a position on the map as a fix."""

    def __init__(self, mission: Mission) -> None:
        self._to_wgs84, self._base_m = mission.farm.datum.to_wgs84(), mission.farm.terrain.base_m
        self._machine = mission.machine

    def encode(self, step: Steps, fix: Any) -> Any:
        """From the odometry or the readings."""
        lon_deg, lat_deg = self._to_wgs84.transform(fix["x_m"].tolist(), fix["y_m"].tolist())
        return encode_fix(step, lon_deg, lat_deg, fix["position_variance_m2"], self._base_m + fix["z_m"], self._machine)


class WorldMessages:
    """Everything that the simulator publishes of its first vehicle."""

    def __init__(self, mission: Mission, world: World, is_estimated: bool) -> None:
        """For an estimator there are readings, and the odometry is left to that."""
        self._world, self._sensors, wiring = world, mission.settings.sensors, mission.wiring
        self._receiver, vehicle, self._is_estimated = Receiver(mission), world.vehicles[0], is_estimated
        self._senses, self._fix = vehicle.senses, vehicle.readings if is_estimated else vehicle.senses.odometry
        self._machine = mission.machine
        self._has_imu = bool(mission.imu_topics)
        self._read_imu = partial(pinned(read_imu), world.compiled.params.sensors, vehicle.plant)
        # The driver's messages come first, since the whole graph waits for its answer.
        reports = parts_of(
            vehicle.senses, (*wiring.reports, topics.GEAR_REPORT, topics.ULC_REPORT, topics.STEERING_REPORT)
        )
        readings = {topics.READINGS: vehicle.readings} if is_estimated else {}
        work = {wiring.work: world.work(0)} if wiring.work else {}
        self._codec = Codec(readings | reports | work | {topics.TRUTH: vehicle.plant.truth})

    def encode(self, scan: bytes = b"") -> Messages:
        """`scan` is an outside lidar's message."""
        step, fix, machine = int(self._senses.step), self._fix, self._machine
        messages = {} if self._is_estimated else {topics.ODOMETRY: encode_odometry(step, fix, self._sensors, machine)}
        messages |= self._codec.encode(step)
        messages[topics.SCAN] = scan or encode_scan(step, self._world.ranges(), self._sensors, machine)
        messages[topics.CLOCK] = encode_clock(step)
        if step % topics.FIX.every == 0:
            messages[topics.FIX] = self._receiver.encode(step, fix)
        if self._has_imu:
            messages[topics.IMU] = encode_imu(step, self._read_imu(), self._sensors, machine)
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
