"""The harvest's two environments: Control and Waypoints."""

from typing import Any

from acres_ros.agents.harvest.base import HarvestEnv, Info
from acres_ros.control.drivers.policies import Observation
from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.tasks.harvest.driver import CONTROLS, take_controls
from acres_ros.tasks.harvest.waypoints import WAYPOINT_ACTIONS, WaypointTracker
from acres_ros.vehicle.body import STEP_S


class HarvestControlEnv(HarvestEnv):
    """At 10 Hz, an action is six numbers in [-1, 1]. `HarvestEnv` has the rest of the contract.

    0. Steering: the curvature as a share of the tightest, positive to the left.
    1. Pedal: the speed as a share of 8 m/s. At 0 or less the machine brakes to a stop.
    2. Gear: reverse below 0, else forward. The machine stops to shift.
    3. Header, 4. auger and 5. differential lock: down, on and locked above 0.
    """

    ACTIONS, NAME = len(CONTROLS), "acres/HarvestControl-v0"

    def _take(self, action: Floats) -> None:
        take_controls(self._driver_params, action, self.harvest.request)


class HarvestWaypointsEnv(HarvestEnv):
    """At `rate_hz`, 1 or 2, an action is 37 numbers in [-1, 1]. `HarvestEnv` has the rest of the contract.

    0 to 31. A path of 16 points for the front axle, each ahead and left of it as a share of 32 m. They are joined by a
        spline, and the machine stops at the last. Repeat a point to give fewer; one point alone is a stop.
    32, 33. The header is down from and to these distances along the path, as shares of 32 m. It stays up unless the
        second is the greater.
    34. The speed as a share of 8 m/s, negative backwards.
    35. The auger, on above 0.
    36. Above 0, a target pose stands in for the path: 0 and 1 are its place, and 2 is the turn to its heading as a
        share of pi. The machine takes the shortest curve there, forwards or backwards, whatever lies in the way.

    The task's controller tracks the path at 10 Hz, works the differential lock, and stops before the tank spills.
    """

    ACTIONS, NAME = WAYPOINT_ACTIONS, "acres/HarvestWaypoints-v0"

    def __init__(self, *arguments: Any, rate_hz: int = 2, **named: Any) -> None:
        if rate_hz not in (1, 2):
            raise BadInput(f"rate_hz must be 1 or 2, not {rate_hz!r}.")
        super().__init__(*arguments, **named)
        self.stamps, self.metadata = round(1 / (rate_hz * STEP_S)), self.metadata | {"render_fps": rate_hz}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._tracker = WaypointTracker(self._driver_params, self._mission.settings.harvest.waypoints)
        return super().reset(seed=seed, options=options)

    def _take(self, action: Floats) -> None:
        self._tracker.take(action, self.harvest.senses.odometry)

    def _drive(self) -> None:
        self._tracker.drive(self.harvest.senses, self.harvest.request)
