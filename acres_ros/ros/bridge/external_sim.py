"""An external simulator or vehicle, driven by the bridge contract."""

import math
import time
from typing import Any

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.farm.model import Farm
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.logs.cdr import STEP_NS, encode, header
from acres_ros.logs.messages import encode_fix, encode_pose, fill_odometry, fill_record
from acres_ros.ros.bridge.connection import REQUIRED, BridgeConnection
from acres_ros.ros.bridge.contract import BridgeContract, Mount, mount_in
from acres_ros.runtime import topics
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.topics import BODY_FRAME, MAP_FRAME, Topic, Topics
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import NO_FIX_M2, Commands, Senses, has_fix, is_usable, pose_in

_OK, _ALREADY_THERE, _BAD_TRANSITION = 1, 101, 103
_PLAYING, _PAUSED = 1, 2
_RESETS = 3  # The start pose may still be on its way when the first one arrives.


class ExternalSim:
    def __init__(self, contract: BridgeContract, farm: Farm, settings: Settings, commands: Topics) -> None:
        self.connection, self._steps, self._farm = BridgeConnection(contract, commands), contract.steps, farm
        self._bridge, self.senses = settings.graph.bridge, new(Senses)
        self._timeout_s, self._given_mount = settings.graph.real_time.sense_timeout_s, contract.scan_mount
        self._usual_mount, self._told_fix = Mount(ahead_m=settings.sensors.lidar_ahead_m), None
        self._armed_s = math.inf  # When its comms-loss braking was last armed or not needed
        self.time_ns = 0  # The simulator's own, at the present step
        self.awaited: tuple[Topic, ...] = REQUIRED
        self.connection.told[topics.DATUM].publish(encode_fix(0, *farm.datum, settings.sensors.position_noise_m**2))

    def announce_start(self, pose: Pose) -> None:
        self._home = pose
        start = encode(topics.START_POSE, header=header(0, MAP_FRAME), pose=encode_pose(pose))
        self.connection.told[topics.START_POSE].publish(start)

    def stamp_ns(self, topic: Topic) -> int:
        message = self.connection.latest.get(topic)
        return -1 if message is None else message.header.stamp.sec * 10**9 + message.header.stamp.nanosec

    def read(self) -> Senses:
        senses, latest = self.senses, self.connection.latest
        fill_odometry(senses.odometry, latest[topics.ODOMETRY])
        for topic, record in zip(topics.REPORTS, (senses.steering, senses.gear, senses.ulc), strict=True):
            fill_record(record, latest[topic])
        senses.steering.fault |= getattr(latest[topics.GEAR_REPORT], "fault", False)
        fix = latest.get(topics.FIX)
        if not has_fix(senses.odometry):  # Then it also tells, sooner than the next fix does, when the loss is over.
            self._told_fix = fix
        elif fix is not None and fix is not self._told_fix and fix.status.status == fix.status.STATUS_NO_FIX:
            senses.odometry.position_variance_m2 = NO_FIX_M2
        return senses

    def is_fresh(self, topic: Topic) -> bool:
        return time.monotonic() - self.connection.heard_s[topic] <= self._timeout_s

    def find_mount(self) -> Mount:
        """From the bridge file, or the static transforms, or else the settings."""
        connection, scan = self.connection, self.connection.latest.get(topics.SCAN)
        if self._given_mount or scan is None:
            return self._given_mount or self._usual_mount
        frame, body_frame = scan.header.frame_id, connection.latest[topics.ODOMETRY].child_frame_id or BODY_FRAME
        if connection.is_published(topics.TF_STATIC):
            connection.wait(lambda: mount_in(connection.transforms, body_frame, frame), self._bridge.settle_s)
        if (mount := mount_in(connection.transforms, body_frame, frame)) is None:
            say(
                f"note: no transform leads from {body_frame!r} to the scan's frame {frame!r}, so the lidar is taken to "
                f"face forwards, {self._usual_mount.ahead_m:g} m ahead. Give `scan_mount` in the bridge file."
            )
        return mount or self._usual_mount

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
        if not connection.is_published(topics.BRAKE_REPORT):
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
        return [topic for topic in self.awaited if self.stamp_ns(topic) < since_ns]

    def _silence(self, silent: list[Topic], after: str) -> BadInput:
        return BadInput(f"The simulator sent nothing on {', '.join(map(self.connection.name, silent))} {after}.")

    def _reset(self, in_lockstep: bool) -> None:
        connection = self.connection
        self._set_state(_PAUSED)
        self._settle()
        connection.latest.clear()
        self._call(topics.RESET_SERVICE, connection.clients[topics.RESET_SERVICE].srv_type.Request())
        self._set_state(_PAUSED if in_lockstep else _PLAYING)
        self._settle()
        if in_lockstep and self._silent(0):  # Many publish only when they step.
            future = self._request_step()
            if connection.wait(future.done, self._bridge.silence_s):
                self._check(topics.STEP_SERVICE, future)
            self._settle()

    def _why_not_at_home(self) -> str:
        odometry = self.read().odometry
        home = self._home
        frame = self.connection.latest[topics.ODOMETRY].header.frame_id
        if not is_usable(odometry):
            return "The odometry holds NaN, or no unit quaternion."
        if not has_fix(odometry):
            return "The vehicle has no GNSS fix, so it is not known to stand at home."
        yaw_rad = pose_in(odometry).yaw_rad
        is_near = math.dist((odometry.x_m, odometry.y_m), home[:2]) <= self._bridge.start_reach_m
        if not is_near or abs(wrap(yaw_rad - home.yaw_rad)) > self._bridge.start_heading_rad:
            pose = "x {:.1f} m, y {:.1f} m, yaw {:.2f} rad".format
            return (
                f"The vehicle starts at {pose(odometry.x_m, odometry.y_m, yaw_rad)} in the frame {frame!r}. "
                f"It must start at home: {pose(*home)} in {MAP_FRAME!r}, "
                f"as on {self.connection.name(topics.START_POSE)}."
            )
        if fix := self.connection.latest.get(topics.FIX):
            place = self._farm.datum.to_wgs84().transform(fix.longitude, fix.latitude, direction="INVERSE")
            if not (off_m := math.dist(place, home[:2])) <= self._bridge.start_reach_m:
                return (
                    f"The GNSS fix is {off_m:.1f} m from home. Use the datum on {self.connection.name(topics.DATUM)}."
                )
        return ""

    def start(self, in_lockstep: bool, also_needed: tuple[Topic, ...] = ()) -> None:
        """Brings the vehicle to its start. One with no services, such as a real one, must stand there already."""
        connection, self.awaited = self.connection, (*REQUIRED, *also_needed)
        can_reset = in_lockstep or not connection.service_problems()
        for _ in range(_RESETS if can_reset else 1):
            if can_reset:
                self._reset(in_lockstep)
            if not connection.wait(lambda: not self._silent(0), self._bridge.silence_s):
                raise self._silence(self._silent(0), "at the start")
            connection.wait(lambda: in_lockstep or has_fix(self.read().odometry), self._bridge.silence_s)
            if not (why := self._why_not_at_home()):
                break
        else:
            raise BadInput(why)
        self.time_ns = self.stamp_ns(topics.ODOMETRY)
        if topics.LEDGER in connection.latest:
            self.awaited += (topics.LEDGER,)
        if in_lockstep:  # In real time the gear manager decides.
            connection.told[topics.ENABLE].publish(encode(topics.ENABLE))

    def step(self, commands: Commands) -> None:
        """The request is never repeated, and the new stamp is the proof: a simulator may answer before it has moved."""
        connection, silence_s = self.connection, self._bridge.silence_s
        connection.command(commands, self.time_ns)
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
        moved_ns = self.stamp_ns(topics.ODOMETRY) - before_ns
        if moved_ns > tolerance_ns and abs(moved_ns - STEP_NS) > tolerance_ns:
            raise BadInput(
                f"A request for {self._steps} steps moved the odometry on by {moved_ns / 1e9:g} s, not {STEP_S} s. "
                "Set `steps` in the bridge file, and stamp with simulated time."
            )
        if not in_time:
            raise self._silence(self._silent(self.time_ns - tolerance_ns), f"for {silence_s:g} s after a step")
        if not connection.wait(future.done, self._bridge.settle_s):
            connection.clients[topics.STEP_SERVICE].remove_pending_request(future)

    def poll(self) -> bool:
        """In real time: whether the next step has come, with no report older than the timeout."""
        self.connection.drain()
        now_s, stamp_ns = time.monotonic(), self.stamp_ns(topics.ODOMETRY)
        if silent := [
            topic for topic in self.awaited if now_s - self.connection.heard_s[topic] > self._bridge.silence_s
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
