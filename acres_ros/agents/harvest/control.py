"""The harvest's Control interface."""

from acres_ros.agents.harvest.base import HarvestEnv
from acres_ros.control.combine_actions import CONTROLS, take_controls
from acres_ros.core.records import Floats


class HarvestControlEnv(HarvestEnv):
    """At 10 Hz, an action is six numbers in [-1, 1]. `HarvestEnv` has the rest of the contract.

    0. Steering: the curvature as a share of the tightest, positive to the left.
    1. Pedal: the speed as a share of 8 m/s. At 0 or less the machine brakes to a stop.
    2. Gear: reverse below 0, else forward. The machine stops to shift.
    3. Header, 4. auger and 5. differential lock: down, on and locked above 0.
    """

    ACTIONS, NAME = len(CONTROLS), "acres/HarvestControl-v0"

    def _take(self, action: Floats) -> None:
        take_controls(self._cab, action, self.harvest.request, self.harvest.tools)
