"""Stands in for a kit on a vehicle that takes a twist: it shifts at once, and keeps to the commands' limits."""

import math

from acres_ros.core.records import new
from acres_ros.runtime.settings import Settings
from acres_ros.sim.drive_by_wire import take_steering
from acres_ros.sim.state import Steering
from acres_ros.vehicle.body import curvature_at
from acres_ros.vehicle.signals import Commands, Gear, Senses, UlcMode, gear_direction


def _towards(value: float, target: float, most: float) -> float:
    return value + min(max(target - value, -most), most)


class TwistBase:
    def __init__(self, settings: Settings) -> None:
        self._kit, self._vehicle = settings.drive_by_wire.packed(), settings.vehicle.packed()
        self._ratio, self._steering = settings.wheel_deg_per_rad, new(Steering)
        self._gear, self._speed_mps = int(Gear.PARK), 0.0
        self.twist(new(Commands), 0.0)  # Compiles, before it is urgent.

    def twist(self, commands: Commands, period_s: float) -> tuple[float, float]:
        """The speed and the yaw rate for so long. Whatever is not a valid command is a stop, and not a release."""
        kit, vehicle, steering, ulc = self._kit, self._vehicle, self._steering, commands.ulc
        self._gear = int(commands.gear.cmd) or self._gear
        direction, is_valid = gear_direction(self._gear), ulc.enable and ulc.cmd_type == UlcMode.VELOCITY
        wanted_mps = (
            min(direction * float(ulc.cmd), vehicle.max_speed_mps) if is_valid and ulc.cmd * direction > 0 else 0.0
        )
        is_faster = wanted_mps > direction * self._speed_mps >= 0
        limit_mps2 = (ulc.limit_accel or kit.accel_mps2) if is_faster else (ulc.limit_decel or kit.decel_mps2)
        self._speed_mps = _towards(self._speed_mps, direction * wanted_mps, abs(float(limit_mps2)) * period_s)
        take_steering(kit, vehicle, steering, commands.steering, self._speed_mps)
        rate_dps = commands.steering.cmd_rate if 0 < commands.steering.cmd_rate < math.inf else kit.steering_rate_dps
        steering.wheel_deg = _towards(steering.wheel_deg, steering.target_deg, float(rate_dps) * period_s)
        rate_radps = self._speed_mps * curvature_at(vehicle, steering.wheel_deg, self._ratio)
        return self._speed_mps, float(rate_radps + steering.target_radps * abs(direction))

    def report(self, senses: Senses) -> None:
        """The speed is the odometry's. The steering is what has been asked, since nothing reports it."""
        senses.steering.steering_wheel_angle, senses.gear.gear = self._steering.wheel_deg, self._gear
        senses.ulc.vel_ref, senses.ulc.vel_meas = self._speed_mps, senses.odometry.speed_mps
        senses.steering.enabled = senses.ulc.enabled = True
