"""A vehicle on a farm in Gazebo, with the controller that drives its joints."""

import math

from acres_ros.farm.model import Farm
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.ros.gazebo.drives import SkidBase, SteeringKit
from acres_ros.ros.gazebo.model import model_of
from acres_ros.ros.gazebo.process import Gazebo, State
from acres_ros.ros.gazebo.settings import GazeboSettings
from acres_ros.runtime.settings import Settings

_SAME = 1e-9  # In metres and radians. A pose changes in its last bits on the way through a message.


class Simulation:
    """Give `drive` its commands, and call `step`."""

    def __init__(self, farm: Farm, settings: Settings, gazebo: GazeboSettings, start: Pose) -> None:
        self._farm, self._settings, self._gazebo_settings = farm, settings, gazebo
        self._model = model_of(settings.vehicle, settings.chassis, gazebo, farm.has_elevation)
        self._launch(start)
        self.drive = self._new_drive()

    def _launch(self, start: Pose) -> None:
        self._gazebo = Gazebo(self._farm, self._model, start, self._gazebo_settings)
        self._start, self._has_moved = start, False

    def _new_drive(self) -> SkidBase | SteeringKit:
        return (SkidBase if self._model.skids else SteeringKit)(self._settings, self._model, self._gazebo_settings)

    @property
    def state(self) -> State:
        return self._gazebo.state

    def reset(self, start: Pose) -> None:
        """A new Gazebo keeps nothing of the last run. It takes seconds to start, so an unused one is kept."""
        offset = math.dist(start[:2], self._start[:2]) + abs(wrap(start.yaw_rad - self._start.yaw_rad))
        if self._has_moved or offset > _SAME:
            self.close()
            self._launch(start)
        self.drive = self._new_drive()

    def step(self) -> list[State]:
        """Takes one control step, and returns the state at the end of each of its sample periods."""
        actuation = self.drive.actuate(self.state)
        self._has_moved = self._has_moved or any(any(joints) for targets in actuation.targets for joints in targets)
        return self._gazebo.step(actuation)

    def close(self) -> None:
        self._gazebo.close()
