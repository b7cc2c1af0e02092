"""The drive-by-wire kit: steering servo, speed loop (ULC) and gearbox."""

import math
from collections.abc import Collection

from acres_ros.core.compiled import compiled
from acres_ros.sim.settings import DriveByWire
from acres_ros.sim.state import DELAY_SLOTS, SUBSTEP_S, Gearbox, SpeedLoop, Steering
from acres_ros.vehicle.body import STEP_S, Vehicle, wheel_deg_per_road_rad
from acres_ros.vehicle.signals import (
    Commands,
    Gear,
    GearReject,
    Senses,
    SteeringCmd,
    SteeringMode,
    UlcCmd,
    UlcMode,
    gear_direction,
    halt_implement,
)

# The ranges that the firmware accepts
_MIN_LIMIT_MPS2, _MAX_ACCEL_MPS2, _MAX_DECEL_MPS2 = 0.3, 3.0, 6.0


@compiled
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def _share_of(lag_s: float) -> float:
    """Of the way to its target that a lagging value goes in a substep."""
    return min(SUBSTEP_S / (lag_s + SUBSTEP_S / 2.0), 1.0)


@compiled
def _lagged(value: float, target: float, share: float) -> float:
    return value + (target - value) * share


@compiled
def take_steering(
    kit: DriveByWire, vehicle: Vehicle, steering: Steering, command: SteeringCmd, speed_mps: float
) -> None:
    """A command that is disabled, of no type or not a number leaves the target where it was, and ends a spin."""
    steering.target_radps = 0.0
    steering.delay, steering.share = int(kit.steering_dead_time_s / SUBSTEP_S + 0.5), _share_of(kit.steering_lag_s)
    if not command.enable or not math.isfinite(command.cmd):
        return
    ratio = wheel_deg_per_road_rad(vehicle, kit.full_lock_deg)
    steering.follows_rate = vehicle.skid_steered and command.cmd_type == SteeringMode.YAW_RATE
    if steering.follows_rate:
        most_radps = vehicle.spin_radps + abs(speed_mps) / vehicle.min_turn_radius_m
        steering.target_deg, steering.target_radps = 0.0, _clip(command.cmd, -most_radps, most_radps)
    elif command.cmd_type == SteeringMode.ANGLE:
        steering.target_deg = command.cmd
    elif command.cmd_type == SteeringMode.CURVATURE:
        steering.target_deg = math.atan(command.cmd * vehicle.wheelbase_m) * ratio
    elif command.cmd_type == SteeringMode.YAW_RATE and speed_mps != 0.0:
        steering.target_deg = math.atan(command.cmd / speed_mps * vehicle.wheelbase_m) * ratio
    steering.target_deg = _clip(steering.target_deg, -kit.full_lock_deg, kit.full_lock_deg)


@compiled
def turn_wheel(kit: DriveByWire, steering: Steering, command: SteeringCmd) -> None:
    """One substep: dead time, then the rate and acceleration limits, then the lag."""
    steering.delayed_deg[steering.slot] = steering.target_deg
    error_deg = steering.delayed_deg[steering.slot - steering.delay] - steering.servo_deg
    steering.slot = steering.slot + 1 if steering.slot + 1 < DELAY_SLOTS else 0
    max_rate_dps = command.cmd_rate if command.cmd_rate > 0.0 else kit.steering_rate_dps
    max_accel_dps2 = command.cmd_accel if command.cmd_accel > 0.0 else kit.steering_accel_dps2
    change_dps = max_accel_dps2 * SUBSTEP_S
    stoppable_dps = math.sqrt(2.0 * max_accel_dps2 * abs(error_deg) + change_dps**2 / 4.0) - change_dps / 2.0
    wanted_dps = math.copysign(min(max_rate_dps, abs(error_deg) / SUBSTEP_S, stoppable_dps), error_deg)
    steering.rate_dps = _clip(wanted_dps, steering.rate_dps - change_dps, steering.rate_dps + change_dps)
    steering.servo_deg = _clip(
        steering.servo_deg + steering.rate_dps * SUBSTEP_S, -kit.full_lock_deg, kit.full_lock_deg
    )
    steering.wheel_deg = _lagged(steering.wheel_deg, steering.servo_deg, steering.share)
    steering.rate_radps = _lagged(steering.rate_radps, steering.target_radps, steering.share)


@compiled
def take_gear(kit: DriveByWire, gearbox: Gearbox, wanted: int, speed_mps: float) -> None:
    """One control step of the gearbox."""
    gearbox.reject = GearReject.NONE.value
    if gearbox.shifting_to != Gear.NONE:
        if wanted != Gear.NONE and wanted != gearbox.shifting_to:
            gearbox.reject = GearReject.SHIFT_IN_PROGRESS.value
    elif Gear.NONE < wanted <= Gear.LOW and wanted != gearbox.gear:
        if abs(speed_mps) > kit.standstill_mps:
            gearbox.reject = GearReject.VEHICLE_SPEED.value
        else:
            gearbox.shifting_to, gearbox.shift_left_s = wanted, kit.shift_s
    if gearbox.shifting_to != Gear.NONE:
        gearbox.shift_left_s -= STEP_S
        if gearbox.shift_left_s < STEP_S / 2.0:
            gearbox.gear, gearbox.shifting_to = gearbox.shifting_to, Gear.NONE.value


@compiled
def take_speed(
    kit: DriveByWire, loop: SpeedLoop, gearbox: Gearbox, command: UlcCmd, measured_mps: float, top_mps: float
) -> None:
    """The loop runs along the engaged gear, and any other speed is a stop. Unless it is enabled, the vehicle coasts."""
    wanted_mps = 0.0
    loop.is_released = not (command.enable and command.cmd_type == UlcMode.VELOCITY)
    if not loop.is_released and math.isfinite(command.cmd) and gearbox.shifting_to == Gear.NONE:
        wanted_mps = min(max(command.cmd * gear_direction(gearbox.gear), 0.0), top_mps)
    loop.holding = measured_mps < kit.standstill_mps and wanted_mps < loop.wanted_mps
    loop.wanted_mps, loop.share = wanted_mps, _share_of(kit.drive_lag_s)


@compiled
def _limit(given_mps2: float, default_mps2: float, most_mps2: float) -> float:
    return _clip(given_mps2, _MIN_LIMIT_MPS2, most_mps2) if given_mps2 > 0.0 else default_mps2


@compiled
def push_mps2(kit: DriveByWire, loop: SpeedLoop, command: UlcCmd, measured_mps: float) -> float:
    """One substep of the speed loop: the drive force over the mass, negative when it brakes."""
    if loop.is_released:
        loop.reference_mps, loop.integral_mps2 = measured_mps, 0.0
        loop.push_mps2 = _lagged(loop.push_mps2, 0.0, loop.share)
        return loop.push_mps2
    accel_mps2 = _limit(command.limit_accel, kit.accel_mps2, _MAX_ACCEL_MPS2)
    decel_mps2 = _limit(command.limit_decel, kit.decel_mps2, _MAX_DECEL_MPS2)
    loop.reference_mps += _clip(loop.wanted_mps - loop.reference_mps, -decel_mps2 * SUBSTEP_S, accel_mps2 * SUBSTEP_S)
    if loop.holding or loop.reference_mps <= 0.0:
        loop.integral_mps2 = 0.0
        loop.push_mps2 = _lagged(loop.push_mps2, -decel_mps2 if measured_mps > 0.0 else 0.0, loop.share)
        return loop.push_mps2
    error_mps = loop.reference_mps - measured_mps
    loop.integral_mps2 += kit.speed_integral_gain_per_s2 * error_mps * SUBSTEP_S
    loop.integral_mps2 = _clip(loop.integral_mps2, 0.0, _MAX_ACCEL_MPS2)  # It trims the throttle, not the brake.
    demand_mps2 = _clip(kit.speed_gain_per_s * error_mps + loop.integral_mps2, -_MAX_DECEL_MPS2, 2.0 * _MAX_ACCEL_MPS2)
    loop.push_mps2 = _lagged(loop.push_mps2, demand_mps2, loop.share)
    fading = (kit.ripple_gone_mps - loop.reference_mps) / (kit.ripple_gone_mps - kit.ripple_full_mps)
    ripple = min(loop.reference_mps / kit.ripple_full_mps, fading)
    if ripple <= 0.0:
        return loop.push_mps2
    loop.ripple_rad = (loop.ripple_rad + math.tau * SUBSTEP_S / kit.ripple_period_s) % math.tau
    return loop.push_mps2 + kit.ripple_mps2 * ripple * math.sin(loop.ripple_rad)


@compiled
def push_on_grade_mps2(
    kit: DriveByWire, loop: SpeedLoop, push: float, uphill_mps2: float, direction: int, is_free: bool
) -> float:
    """The loop makes up for the grade, late. It brakes a vehicle that rolls freely the wrong way."""
    loop.grade_mps2 = _lagged(loop.grade_mps2, uphill_mps2, _share_of(kit.grade_lag_s))
    if loop.is_released:
        return 0.0 if is_free else push
    return (-kit.decel_mps2 if is_free else push) + direction * loop.grade_mps2


def drop_commands(commands: Commands, senses: Senses, stale: Collection[str], is_enabled: bool) -> None:
    """In real time, a command that is too old, or comes while the system is disabled, is not carried out.

    The vehicle then coasts, and its implement stops. `stale` names parts of `commands`.
    """
    for part, command, report in (("steering", commands.steering, senses.steering), ("ulc", commands.ulc, senses.ulc)):
        report.timeout = part in stale
        if report.timeout or not is_enabled:
            command.enable, command.cmd = False, 0.0
    if "gear" in stale or not is_enabled:
        commands.gear.cmd = Gear.NONE
    if "implement" in stale or not is_enabled:
        halt_implement(commands)
