"""An external simulator or vehicle, driven by the bridge contract."""

import math
import time
from typing import Any

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.farm.model import Farm
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import STEP_NS, encode, header
from acres_ros.logs.messages import encode_fix, encode_pose, fill_record
from acres_ros.ros.bridge.connection import BridgeConnection
from acres_ros.ros.bridge.contract import BridgeContract
from acres_ros.ros.bridge.twist_base import TwistBase
from acres_ros.ros.bridge.whereabouts import Whereabouts
from acres_ros.runtime import topics
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.topics import MAP_FRAME, Topic, Topics
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, Senses

_OK, _ALREADY_THERE, _BAD_TRANSITION = 1, 101, 103
_PLAYING, _PAUSED = 1, 2
_FIRST_STEPS = 11  # Until a sensor of 1 Hz has been heard
_RESETS = 3  # The start pose may still be on its way when the first one arrives.


class ExternalSim:
    def __init__(self, contract: BridgeContract, farm: Farm, settings: Settings, commands: Topics) -> None:
        self.connection, self._steps = BridgeConnection(contract, commands), contract.steps
        self.whereabouts = Whereabouts(self.connection, contract, farm, settings)
        self._bridge, self.senses = settings.graph.bridge, new(Senses)
        self._timeout_s = settings.graph.real_time.sense_timeout_s
        self._base = TwistBase(settings) if contract.takes_twist else None
        self._armed_s = math.inf  # When its comms-loss braking was last armed or not needed
        self._commanded_s, self._scan_gap_ns = -math.inf, STEP_NS
        self.time_ns = 0  # The simulator's own, at the present step
        self.awaited: Topics = self.connection.required  # At every step
        self._needed: Topics = ()  # At their own rates
        self.connection.told[topics.DATUM].publish(encode_fix(0, *farm.datum, settings.sensors.position_noise_m**2))

    def read(self) -> Senses:
        senses, latest = self.senses, self.connection.latest
        self.whereabouts.fill(senses.odometry)
        if self._base:
            self._base.report(senses)
            return senses
        for topic, record in zip(topics.REPORTS, (senses.steering, senses.gear, senses.ulc), strict=True):
            fill_record(record, latest[topic])
        senses.steering.fault |= getattr(latest[topics.GEAR_REPORT], "fault", False)
        return senses

    def is_fresh(self, topic: Topic) -> bool:
        return time.monotonic() - self.connection.heard_s[topic] <= self._timeout_s

    @property
    def has_fresh_reports(self) -> bool:
        return all(map(self.is_fresh, (topics.ODOMETRY,) if self._base else (topics.ULC_REPORT, topics.GEAR_REPORT)))

    def command(self, commands: Commands, period_s: float | None = None) -> None:
        """In real time they hold for about as long as the last ones did."""
        passed_s, self._commanded_s = time.monotonic() - self._commanded_s, time.monotonic()
        self.connection.command(commands, self.time_ns)
        if self._base:
            self.connection.command_twist(*self._base.twist(commands, period_s or min(passed_s, STEP_S)), self.time_ns)

    def _is_armed(self) -> bool:
        return bool(getattr(self.connection.latest.get(topics.BRAKE_REPORT), "comms_loss_armed", False))

    def _not_armed(self) -> BadInput:
        found = "is off" if topics.BRAKE_REPORT in self.connection.latest else "is not heard"
        return BadInput(
            f"On {self.connection.name(topics.BRAKE_REPORT)}, comms_loss_armed {found}: the vehicle would coast on "
            "if its commands stopped, so it is not driven. Arm the kit's comms-loss braking."
        )

    def require_comms_loss_braking(self) -> None:
        """The flag is in the slower half of a kit's report, so the first few reports may lack it."""
        connection, name = self.connection, self.connection.name(topics.BRAKE_REPORT)
        if self._base:
            say(f"note: it is not known whether the vehicle stops if {connection.name(topics.TWIST)} falls silent")
        elif not connection.is_published(topics.BRAKE_REPORT):
            say(f"note: nothing publishes {name}, so it is not known whether the vehicle brakes if its commands stop")
        elif not connection.wait(self._is_armed, self._bridge.armed_s):
            raise self._not_armed()

    def connect(self, in_lockstep: bool, timeout_s: float) -> None:
        connection = self.connection
        if not connection.wait(lambda: not connection.problems(in_lockstep), min(timeout_s, self._bridge.silence_s)):
            say(f"waiting for the simulator, for {timeout_s:g} s in all")
            connection.wait(lambda: not connection.problems(in_lockstep), timeout_s - self._bridge.silence_s)
        if problems := connection.problems(in_lockstep):
            where = f"ROS domain {connection.node.context.get_domain_id()}"
            if not connection.problems(with_services=False):
                problems.append("Lockstep needs these services. Drive a real vehicle with rate:=1.")
            raise BadInput("\n  ".join([f"No simulator in {where} meets the bridge contract.", *problems]))
        self._settle()

    def _settle(self) -> None:
        self.connection.wait(lambda: False, self._bridge.settle_s)

    def _check(self, service: str, future: Any, allowed: tuple[int, ...] = ()) -> int:
        answer = future.result().result
        if answer.result not in (_OK, *allowed):
            why = answer.error_message or "no message"
            raise BadInput(f"{service} answers {answer.result} ({why}). OK is {_OK}.")
        return answer.result

    def _call(self, service: str, request: Any, allowed: tuple[int, ...] = ()) -> int:
        """Only for a service that may be called twice, since a first answer can be lost."""
        for _ in range(2):
            future = self.connection.clients[service].call_async(request)
            if self.connection.wait(future.done, self._bridge.silence_s):
                return self._check(service, future, allowed)
        raise BadInput(f"{service} does not answer.")

    def _set_state(self, state: int) -> None:
        request = self.connection.clients[topics.STATE_SERVICE].srv_type.Request()
        request.state.state = state
        if self._call(topics.STATE_SERVICE, request, (_ALREADY_THERE, _BAD_TRANSITION)) == _BAD_TRANSITION:
            for request.state.state in (_PLAYING, state):
                self._call(topics.STATE_SERVICE, request, (_ALREADY_THERE,))

    def _request_step(self) -> Any:
        client = self.connection.clients[topics.STEP_SERVICE]
        return client.call_async(client.srv_type.Request(steps=self._steps))

    def _silent(self, since_ns: int) -> list[Topic]:
        return [topic for topic in self.awaited if self.connection.stamp_ns(topic) < since_ns]

    def _silence(self, silent: list[Topic], after: str) -> BadInput:
        return BadInput(f"The simulator sent nothing on {', '.join(map(self.connection.name, silent))} {after}.")

    def _wake(self, in_lockstep: bool, resets: bool) -> None:
        connection = self.connection
        if resets:
            self._set_state(_PAUSED)
            self._settle()
            connection.latest.clear()
            self._call(topics.RESET_SERVICE, connection.clients[topics.RESET_SERVICE].srv_type.Request())
        self._set_state(_PAUSED if in_lockstep else _PLAYING)
        self._settle()
        for _ in range(_FIRST_STEPS if in_lockstep else 0):  # Many publish only when they step, and sensors less often.
            if self._unheard():
                future = self._request_step()
                if connection.wait(future.done, self._bridge.silence_s):
                    self._check(topics.STEP_SERVICE, future)
                connection.wait(
                    lambda: not self._unheard(), self._bridge.late_s if connection.latest else self._bridge.settle_s
                )

    def _unheard(self) -> list[Topic]:
        connection = self.connection
        published = filter(connection.is_published, (topics.FIX, topics.IMU, topics.SCAN))
        return [topic for topic in (*connection.required, *self._needed, *published) if topic not in connection.latest]

    def _meet(self, in_lockstep: bool, resets: bool, start: Pose | None) -> None:
        """Waits until the vehicle has been heard, and has a fix."""
        connection = self.connection
        if in_lockstep or not connection.service_problems():
            self._wake(in_lockstep, resets)
        connection.drain()
        connection.wait(lambda: not self._unheard(), self._bridge.settle_s if in_lockstep else self._bridge.silence_s)
        if silent := [topic for topic in (*connection.required, *self._needed) if topic not in connection.latest]:
            raise self._silence(silent, "at the start")
        self.whereabouts.look(start)
        connection.wait(lambda: in_lockstep or self.whereabouts.is_placed, self._bridge.silence_s)

    def locate(self, in_lockstep: bool, may_assume_home: bool) -> Pose:
        self._meet(in_lockstep, False, None)
        return self.whereabouts.locate(may_assume_home)

    @property
    def can_reset(self) -> bool:
        return not self.connection.service_problems()

    def start(self, pose: Pose, in_lockstep: bool, needed: Topics = (), is_found: bool = False) -> None:
        """Brings the vehicle to its start. One with no services, such as a real one, must stand there already.

        If the start `is_found` by `locate`, it is not reset.
        """
        connection, self._needed, resets = self.connection, needed, not is_found and self.can_reset
        self.announce_start(pose)
        for _ in range(_RESETS if resets else 1):
            self._meet(in_lockstep, resets, pose)
            if not (why := self.whereabouts.why_not_at(pose, is_found)):
                break
        else:
            raise BadInput(why)
        self.time_ns = connection.stamp_ns(topics.ODOMETRY)
        truths = [topic for topic in (topics.LEDGER, topics.TRUE_POSE) if topic in connection.latest]
        self.awaited = (*connection.required, *truths[:1])
        if in_lockstep:  # In real time the gear manager decides.
            connection.told[topics.ENABLE].publish(encode(topics.ENABLE))

    def announce_start(self, pose: Pose) -> None:
        start = encode(topics.START_POSE, header=header(0, MAP_FRAME), pose=encode_pose(pose))
        self.connection.told[topics.START_POSE].publish(start)

    def _wait_for_scan(self, before_ns: int) -> None:
        """If one is due. `before_ns` is the stamp of the last."""
        connection = self.connection
        if before_ns >= 0 and 0 <= self.time_ns + STEP_NS // 2 - before_ns - self._scan_gap_ns < STEP_NS:
            connection.wait(lambda: connection.stamp_ns(topics.SCAN) != before_ns, self._bridge.late_s)
        connection.drain()
        if 0 <= before_ns < connection.stamp_ns(topics.SCAN):
            self._scan_gap_ns = max(connection.stamp_ns(topics.SCAN) - before_ns, STEP_NS)

    def step(self, commands: Commands) -> None:
        """The request is never repeated, and the new stamp is the proof: a simulator may answer before it has moved."""
        connection, silence_s = self.connection, self._bridge.silence_s
        self.command(commands, STEP_S)
        scan_ns = connection.stamp_ns(topics.SCAN)
        if not connection.is_acknowledged(silence_s):
            raise BadInput(f"The simulator has not acknowledged the commands for {silence_s:g} s.")
        before_ns, tolerance_ns = self.time_ns, round(self._bridge.stamp_tolerance_s * 1e9)
        self.time_ns += STEP_NS
        future = self._request_step()

        def has_moved() -> bool:
            if future.done():
                self._check(topics.STEP_SERVICE, future)
            return not self._silent(self.time_ns - tolerance_ns)

        in_time = connection.wait(has_moved, silence_s)
        moved_ns = self.connection.stamp_ns(topics.ODOMETRY) - before_ns
        if moved_ns > tolerance_ns and abs(moved_ns - STEP_NS) > tolerance_ns:
            raise BadInput(
                f"A request for {self._steps} steps moved the odometry on by {moved_ns / 1e9:g} s, not {STEP_S} s. "
                "Set `steps` in the bridge file, and stamp with simulated time."
            )
        if not in_time:
            raise self._silence(self._silent(self.time_ns - tolerance_ns), f"for {silence_s:g} s after a step")
        self._wait_for_scan(scan_ns)
        if not connection.wait(future.done, self._bridge.settle_s):
            connection.clients[topics.STEP_SERVICE].remove_pending_request(future)

    def poll(self) -> bool:
        """In real time: whether the next step has come, with no report older than the timeout."""
        self.connection.drain()
        now_s, stamp_ns = time.monotonic(), self.connection.stamp_ns(topics.ODOMETRY)
        if silent := [
            topic
            for topic in (*self.awaited, *self._needed)
            if now_s - self.connection.heard_s[topic] > self._bridge.silence_s
        ]:
            raise self._silence(silent, f"for {self._bridge.silence_s:g} s")
        if self._is_armed() or topics.BRAKE_REPORT not in self.connection.latest or not self.senses.ulc.enabled:
            self._armed_s = now_s
        elif now_s - self._armed_s > self._bridge.armed_s:
            raise self._not_armed()
        if stamp_ns < self.time_ns - STEP_NS:  # Its clock was set back.
            self.time_ns = stamp_ns - STEP_NS
        if stamp_ns < self.time_ns + STEP_NS * 3 // 4 or not all(map(self.is_fresh, self.awaited)):
            return False
        self.time_ns = max(self.time_ns + STEP_NS, stamp_ns - STEP_NS // 2)
        return True
