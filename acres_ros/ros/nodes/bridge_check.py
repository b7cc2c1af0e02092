"""Tries an external simulator against the bridge contract, and tells its author what is missing or wrong."""

import math
from collections.abc import Callable

from acres_ros.control.gears import ShiftMonitor, manage_gear
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.core.stopping import Exit
from acres_ros.geometry.poses import Pose, to_body, wrap
from acres_ros.ros.bridge.connection import OPTIONAL
from acres_ros.ros.bridge.contract import read_contract
from acres_ros.ros.bridge.external_sim import ExternalSim
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, Gear, SteeringMode, UlcMode, gear_direction, pose_in

_SETTLE_STEPS, _MEASURE_STEPS = 50, 25
_WITHOUT = {
    topics.LEDGER: "fuel, ground loss and J will be absent",
    topics.TRUE_POSE: "a mission is judged on the odometry, unless there is a ledger",
    topics.IMU: "an odometry in a frame of its own gets no gyro",
    topics.SCAN: "the log's scans will measure nothing",
    topics.FIX: "the datum cannot be checked",
}


class BridgeCheckNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("bridge_check")
        session = MissionSession(self, self._begin)
        self.settings, farm, contract = session.settings, session.mission.farm, read_contract(session.arguments.bridge)
        self._bridge, self._shifts = self.settings.graph.bridge, ShiftMonitor(self.settings.graph.shifts)
        self._external = ExternalSim(contract, farm, self.settings, session.wiring.commands)
        self._home = farm.home
        self._external.announce_start(farm.home)

    def _drive(self, speed_mps: float, curvature: float, steps: int) -> Pose:
        request, commands, senses = new(Commands), new(Commands), self._external.senses
        request.steering.cmd, request.steering.cmd_type = curvature, SteeringMode.CURVATURE
        request.ulc.cmd, request.ulc.cmd_type = speed_mps, UlcMode.VELOCITY
        request.steering.enable = request.ulc.enable = True
        for _ in range(steps):
            manage_gear(self.settings.gears.packed(), request, senses, commands)
            self._shifts.check(senses, commands, self._external.time_ns / 1e9)
            self._external.step(commands)
            self._external.read()
        return pose_in(senses.odometry)

    def _require(self, name: str, found: float, wanted: float, hint: str) -> None:
        if not abs(found - wanted) <= self._bridge.check_tolerance * abs(wanted):
            raise BadInput(f"{name} is {found:.3g} for a command of {wanted:.3g}. {hint}")

    def _arc(self, direction: int) -> None:
        speed_mps = direction * min(self._bridge.check_speed_mps, self.settings.driver.cruise_mps)
        curvature = self._bridge.check_turn_share / self.settings.vehicle.min_turn_radius_m
        curvature = min(curvature, 1 / abs(speed_mps * _MEASURE_STEPS * STEP_S))  # So that it turns a radian at most
        start, senses = self._drive(speed_mps, curvature, _SETTLE_STEPS), self._external.senses
        if self._shifts.failure:
            raise BadInput(f"{self._shifts.failure}.")
        if gear_direction(senses.gear.gear) != direction:
            gear = Gear.LOW if direction > 0 else Gear.REVERSE
            raise BadInput(f"The gear report says {senses.gear.gear} after a shift to {gear.name} ({gear}).")
        end = self._drive(speed_mps, curvature, _MEASURE_STEPS)
        turned_rad = wrap(end.yaw_rad - start.yaw_rad)
        middle_rad = start.yaw_rad + turned_rad / 2
        ahead_m, _ = to_body(end.x_m - start.x_m, end.y_m - start.y_m, math.cos(middle_rad), math.sin(middle_rad))
        signed = "Speeds are in m/s along the heading, and negative backwards."
        self._require("The speed between poses", ahead_m / (_MEASURE_STEPS * STEP_S), speed_mps, signed)
        self._require("The odometry's twist.linear.x", senses.odometry.speed_mps, speed_mps, signed)
        self._require("The ULC report's vel_meas", senses.ulc.vel_meas, speed_mps, signed)
        self._require(
            "The driven curvature", turned_rad / ahead_m, curvature, "It is in 1/m, and positive to the left."
        )
        if not senses.steering.steering_wheel_angle > 0:
            raise BadInput("The steering report's steering_wheel_angle must be positive in a turn to the left.")

    def _stop(self) -> None:
        self._drive(0.0, 0.0, _SETTLE_STEPS)
        if not abs(speed_mps := self._external.senses.ulc.vel_meas) < self.settings.gears.standstill_mps:
            raise BadInput(f"vel_meas is {speed_mps:.3g} m/s, {_SETTLE_STEPS * STEP_S:g} s after a command to stop.")

    def _begin(self) -> None:
        external = self._external
        checks: dict[str, Callable[[], object]] = {
            "Topics and services are there": lambda: external.connect(True, self._bridge.silence_s),
            "A reset puts the vehicle at home": lambda: external.start(self._home, True),
            f"A step is {STEP_S} s": lambda: self._drive(0.0, 0.0, 3),
            "It drives forwards and to the left": lambda: self._arc(1),
            "It stops": self._stop,
            "It shifts and drives backwards": lambda: self._arc(-1),
            "A second reset brings it back": lambda: external.start(self._home, True),
        }
        self.exit = Exit.SUCCESS
        for name, check in checks.items():
            try:
                check()
            except BadInput as problem:
                print(f"WRONG  {name}: {problem}")
                self.exit = Exit.FAILED
                break
            print(f"ok     {name}", flush=True)
        else:
            for topic in OPTIONAL:
                if topic not in external.connection.latest:
                    print(f"note   There is no {external.connection.name(topic)}, so {_WITHOUT[topic]}.")
            print("The simulator meets the contract.")
        self.launch_state.finished = "yes"

    def finish(self) -> Exit:
        self._external.connection.close()
        return super().finish()
