"""The action of the harvest's Control interface: a vector in [-1, 1], whose scales are fixed."""

import numpy as np

from acres_ros.control.drivers.reference import fill_request
from acres_ros.core.records import Floats
from acres_ros.tasks.harvest.driver import CombineDriverParams
from acres_ros.vehicle.signals import Commands

CONTROLS = ("steering", "pedal", "gear", "header", "auger", "differential_lock")
TOP_MPS = 8.0  # Above the road's limit: keeping to it is the agent's job.


def take_controls(params: CombineDriverParams, action: Floats, request: Commands) -> None:
    """The pedal sets the speed, as on any hydrostat."""
    steering, pedal, gear, *switches = action.tolist()
    speed_mps = TOP_MPS * max(pedal, 0.0) * (-1.0 if gear < 0 else 1.0)
    fill_request(params.driver, params.vehicle, steering / params.vehicle.min_turn_radius_m, speed_mps, request)
    implement = request.implement
    implement.header_down, implement.auger_on, implement.differential_locked = (switch > 0 for switch in switches)


def controls_for(params: CombineDriverParams, request: Commands) -> Floats:
    """The action that gives these commands."""
    steering, speed = request.steering.cmd * params.vehicle.min_turn_radius_m, request.ulc.cmd / TOP_MPS
    implement = request.implement
    switches = (speed >= 0, implement.header_down, implement.auger_on, implement.differential_locked)
    return np.array([steering, abs(speed), *(1.0 if switch else -1.0 for switch in switches)])
