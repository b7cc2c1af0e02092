"""A twist, as on `cmd_vel`, as a driver's request."""

import math

from acres_ros.control.drivers.reference import fill_request
from acres_ros.control.settings import DriverSettings
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.signals import Commands, SteeringMode


def fill_from_twist(
    settings: DriverSettings, vehicle: Vehicle, speed_mps: float, rate_radps: float, request: Commands
) -> None:
    """A steered vehicle cannot turn without moving, and keeps its steering while it stands."""
    if not math.isfinite(speed_mps + rate_radps):
        speed_mps = rate_radps = 0.0
    last = float(request.steering.cmd) if request.steering.cmd_type == SteeringMode.CURVATURE else 0.0
    fill_request(settings, vehicle, rate_radps / speed_mps if speed_mps else last, speed_mps, request)
    if vehicle.skid_steered and abs(rate_radps) * vehicle.min_turn_radius_m > abs(speed_mps):
        request.steering.cmd, request.steering.cmd_type = rate_radps, SteeringMode.YAW_RATE
