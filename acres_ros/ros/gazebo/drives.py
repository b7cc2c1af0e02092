"""The controllers between a vehicle's commands and its joints: a drive-by-wire kit, and a skid-steered robot's base."""

import math
from abc import ABC, abstractmethod
from statistics import fmean

from acres_ros.core.records import new
from acres_ros.ros.gazebo.model import Model
from acres_ros.ros.gazebo.process import Actuation, State, Targets
from acres_ros.ros.gazebo.settings import GazeboSettings
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, Gear, GearReject, Senses, SteeringMode, UlcMode, gear_direction


def _clip(value: float, most: float) -> float:
    return max(-most, min(value, most))


def _towards(value: float, target: float, most: float) -> float:
    return target if abs(target - value) <= most else value + math.copysign(most, target - value)


def _limit(given: float, default: float) -> float:
    return float(given) if given > 0 else default


class Drive(ABC):
    """It knows only its commands and what the joints' encoders measure."""

    def __init__(self, settings: Settings, model: Model, gazebo: GazeboSettings) -> None:
        self._vehicle, self._chassis, self._kit = settings.vehicle, settings.chassis, settings.drive_by_wire
        self._model, self._gazebo, self._reference_mps = model, gazebo, 0.0

    @abstractmethod
    def actuate(self, state: State) -> Actuation:
        """Carries out the latest commands for one control step."""

    @abstractmethod
    def wheel_twist(self, state: State) -> tuple[float, float]:
        """The speed and the yaw rate that the encoders give."""

    @abstractmethod
    def time_out(self) -> None:
        """Its commands have stopped coming."""

    def _rims_mps(self, state: State) -> list[float]:
        speeds_mps = (radps * self._model.radius_m for radps in state.wheels_radps)
        return [mps if abs(mps) >= self._gazebo.sensors.least_speed_mps else 0.0 for mps in speeds_mps]

    def _ramp(self, wanted_mps: float, accel_mps2: float, decel_mps2: float) -> float:
        """Moves the reference speed on by one physics step."""
        wanted_mps = _clip(wanted_mps, self._vehicle.max_speed_mps)
        is_slowing = (wanted_mps - self._reference_mps) * self._reference_mps < 0
        change_mps = (decel_mps2 if is_slowing else accel_mps2) * self._gazebo.physics.step_s
        self._reference_mps = _towards(self._reference_mps, wanted_mps, change_mps)
        return self._reference_mps

    def _torque_nm(self, push_g: float) -> float:
        return push_g * self._model.wheel_load_n * self._model.radius_m


class SkidBase(Drive):
    """As on real robots, it allows for skidding by taking the track to be wider than it is."""

    def __init__(self, settings: Settings, model: Model, gazebo: GazeboSettings) -> None:
        super().__init__(settings, model, gazebo)
        self._wanted_mps = self._wanted_radps = self._reference_radps = 0.0

    def command(self, speed_mps: float, yaw_rate_radps: float) -> None:
        """A twist that is not a number is a stop."""
        is_sound = math.isfinite(speed_mps + yaw_rate_radps)
        self._wanted_mps, self._wanted_radps = (speed_mps, yaw_rate_radps) if is_sound else (0.0, 0.0)

    def time_out(self) -> None:
        self.command(0.0, 0.0)

    def actuate(self, state: State) -> Actuation:
        model, physics, share, targets = self._model, self._gazebo.physics, self._chassis.skid_yaw_share, []
        wanted_radps = _clip(self._wanted_radps, 2 * self._vehicle.max_speed_mps * share / self._vehicle.track_m)
        change_radps = self._gazebo.drive.skid_yaw_accel_radps2 * physics.step_s
        for _ in range(physics.steps):
            speed_mps = self._ramp(self._wanted_mps, self._kit.accel_mps2, self._kit.decel_mps2)
            self._reference_radps = _towards(self._reference_radps, wanted_radps, change_radps)
            rims_mps = (speed_mps - self._reference_radps / share * wheel.left_m for wheel in model.wheels)
            targets.append(Targets([mps / model.radius_m for mps in rims_mps], []))
        return Actuation(self._torque_nm(self._gazebo.drive.push_g), targets, self._softness(targets[-1]))

    def _softness(self, targets: Targets) -> int:
        """It grows with the share of the wheels' speed that turns the robot. Whole numbers seldom change."""
        left_radps, right_radps = targets.wheels_radps[:2]
        if self._model.slides or left_radps == right_radps:
            return 1
        turning_share = abs(left_radps - right_radps) / (abs(left_radps) + abs(right_radps))
        return math.ceil(self._gazebo.tyres.spin_softness * turning_share)

    def wheel_twist(self, state: State) -> tuple[float, float]:
        rims_mps = self._rims_mps(state)
        left_mps, right_mps = fmean(rims_mps[0::2]), fmean(rims_mps[1::2])
        return (left_mps + right_mps) / 2, (right_mps - left_mps) / self._vehicle.track_m * self._chassis.skid_yaw_share


class SteeringKit(Drive):
    """Each wheel is steered and driven along its own circle round the centre of the turn."""

    def __init__(self, settings: Settings, model: Model, gazebo: GazeboSettings) -> None:
        super().__init__(settings, model, gazebo)
        self.commands, self._wheel_deg_per_rad = new(Commands), settings.wheel_deg_per_rad
        self._steered = [wheel for wheel in model.wheels if wheel.steers]
        self._target_deg = self._reference_deg = 0.0
        self._gear, self._shifting_to, self._reject = Gear.PARK.value, Gear.NONE.value, GearReject.NONE
        self._shift_steps, self._timed_out = 0, False

    def time_out(self) -> None:
        self.commands.steering.enable = self.commands.ulc.enable = False
        self.commands.gear.cmd, self._timed_out = Gear.NONE, True

    def _wheel_deg(self, curvature: float) -> float:
        return math.atan(curvature * self._vehicle.wheelbase_m) * self._wheel_deg_per_rad

    def _curvature(self, state: State) -> float:
        return fmean(
            math.sin(rad) / (wheel.ahead_m * math.cos(rad) + wheel.left_m * math.sin(rad))
            for wheel, rad in zip(self._steered, state.knuckles_rad, strict=True)
        )

    def _shift(self, speed_mps: float) -> None:
        wanted, self._reject = int(self.commands.gear.cmd), GearReject.NONE
        if Gear.NONE < wanted <= Gear.LOW and wanted != (self._shifting_to or self._gear):
            if self._shifting_to:
                self._reject = GearReject.SHIFT_IN_PROGRESS
            elif abs(speed_mps) > self._kit.standstill_mps:
                self._reject = GearReject.VEHICLE_SPEED
            else:
                self._shifting_to, self._shift_steps = wanted, round(self._kit.shift_s / STEP_S)
        self._shift_steps -= 1
        if self._shifting_to and self._shift_steps <= 0:
            self._gear, self._shifting_to = self._shifting_to, Gear.NONE.value

    def _aim(self) -> None:
        """A command that is disabled, of no type or not a number leaves the target where it was."""
        steering = self.commands.steering
        if steering.enable and math.isfinite(value := float(steering.cmd)):
            by_type: dict[int, float] = {SteeringMode.ANGLE: value, SteeringMode.CURVATURE: self._wheel_deg(value)}
            self._target_deg = _clip(by_type.get(steering.cmd_type, self._target_deg), self._kit.full_lock_deg)

    def _targets(self, speed_mps: float) -> Targets:
        curvature = math.tan(self._reference_deg / self._wheel_deg_per_rad) / self._vehicle.wheelbase_m
        targets = Targets([], [])
        for wheel in self._model.wheels:
            ahead, left = 1 - curvature * wheel.left_m, curvature * wheel.ahead_m
            share = math.hypot(ahead, left) if wheel.steers else ahead
            targets.wheels_radps.append(speed_mps * share / self._model.radius_m)
            if wheel.steers:
                targets.knuckles_rad.append(math.atan2(left, ahead))
        return targets

    def _push_g(self, speed_mps: float, is_braking: bool) -> float:
        """The engine's power limits the push, but not the brakes."""
        chassis, push_g = self._chassis, self._gazebo.drive.push_g
        if speed_mps and not is_braking:
            power_w = chassis.power_w * chassis.driveline_efficiency
            return min(push_g, power_w / abs(speed_mps) / (4 * self._model.wheel_load_n))
        return push_g

    def actuate(self, state: State) -> Actuation:
        """A speed against the gear is a stop. Unless the speed is enabled or the gear is PARK, the vehicle coasts."""
        kit, ulc, physics, (speed_mps, _) = self._kit, self.commands.ulc, self._gazebo.physics, self.wheel_twist(state)
        self._shift(speed_mps)
        self._aim()
        is_driven = ulc.enable and ulc.cmd_type == UlcMode.VELOCITY
        is_along_gear = math.isfinite(ulc.cmd) and ulc.cmd * gear_direction(self._gear) > 0 and not self._shifting_to
        wanted_mps = float(ulc.cmd) if is_driven and is_along_gear else 0.0
        limits_mps2 = _limit(ulc.limit_accel, kit.accel_mps2), _limit(ulc.limit_decel, kit.decel_mps2)
        change_deg = _limit(self.commands.steering.cmd_rate, kit.steering_rate_dps) * physics.step_s
        if abs(wanted_mps) < abs(speed_mps) < abs(self._reference_mps):  # It brakes from the speed that it has reached.
            self._reference_mps = speed_mps
        is_coasting, targets = not is_driven and self._gear != Gear.PARK, []
        for _ in range(physics.steps):
            self._reference_deg = _towards(self._reference_deg, self._target_deg, change_deg)
            targets.append(self._targets(0.0 if is_coasting else self._ramp(wanted_mps, *limits_mps2)))
        if is_coasting:
            self._reference_mps = speed_mps
            return Actuation(self._torque_nm(self._gazebo.drive.coasting_g), targets)
        push_g = self._push_g(speed_mps, is_braking=abs(wanted_mps) < abs(speed_mps))
        return Actuation(self._torque_nm(push_g), targets)

    def wheel_twist(self, state: State) -> tuple[float, float]:
        rims = zip(self._model.wheels, self._rims_mps(state), strict=True)
        speed_mps = fmean(mps for wheel, mps in rims if not wheel.steers)
        return speed_mps, speed_mps * self._curvature(state)

    def report(self, state: State, speed_mps: float, senses: Senses) -> None:
        """Fills in the three reports, with this measured speed."""
        steering, gear, ulc, commands = senses.steering, senses.gear, senses.ulc, self.commands
        steering.steering_wheel_angle = self._wheel_deg(self._curvature(state))
        steering.cmd, steering.cmd_type = commands.steering.cmd, commands.steering.cmd_type
        gear.gear, gear.cmd, gear.reject = self._gear, self._shifting_to, self._reject
        ulc.vel_ref, ulc.vel_meas = self._reference_mps, speed_mps
        steering.enabled, ulc.enabled = commands.steering.enable, commands.ulc.enable
        steering.timeout = ulc.timeout = self._timed_out
        self._timed_out = False
