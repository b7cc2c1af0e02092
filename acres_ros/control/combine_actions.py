"""The action of the harvest's Control interface: a vector in [-1, 1], whose scales are fixed."""

import numpy as np

from acres_ros.control.combine_driver import Cab
from acres_ros.control.reference_driver import fill_request
from acres_ros.core.records import Floats
from acres_ros.vehicle.combine import CombineCmd
from acres_ros.vehicle.signals import Commands

CONTROLS = ("steering", "pedal", "gear", "header", "auger", "differential_lock")
TOP_MPS = 8.0  # Above the road's limit: keeping to it is the agent's job.


def take_controls(cab: Cab, action: Floats, request: Commands, tools: CombineCmd) -> None:
    """The pedal sets the speed, as on any hydrostat."""
    steering, pedal, gear, *switches = action.tolist()
    speed_mps = TOP_MPS * max(pedal, 0.0) * (-1.0 if gear < 0 else 1.0)
    fill_request(cab.driver, cab.vehicle, steering / cab.vehicle.min_turn_radius_m, speed_mps, request)
    tools.header_down, tools.auger_on, tools.differential_locked = (switch > 0 for switch in switches)


def controls_for(cab: Cab, request: Commands, tools: CombineCmd) -> Floats:
    """The action that gives these commands."""
    steering, speed = request.steering.cmd * cab.vehicle.min_turn_radius_m, request.ulc.cmd / TOP_MPS
    switches = (speed >= 0, tools.header_down, tools.auger_on, tools.differential_locked)
    return np.array([steering, abs(speed), *(1.0 if switch else -1.0 for switch in switches)])
