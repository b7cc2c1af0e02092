"""A user's policy at the controls of the combine."""

from collections.abc import Callable
from typing import Any

from acres_ros.control.drivers.base import DriverStart
from acres_ros.control.drivers.policies import Policy, PolicyDriver
from acres_ros.core.records import new
from acres_ros.farm.ground import Ground
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.driver import combine_driver_params, take_controls
from acres_ros.tasks.harvest.observer import Briefing, HarvestObserver, Instruments
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.signals import WorkState
from acres_ros.vehicle.signals import Commands, Ranges, Senses


class CombinePolicyDriver(PolicyDriver):
    """It finds its own way, so it is given the job and no route."""

    works_implement = True
    settings: HarvestSettings

    def __init__(
        self, settings: HarvestSettings, ground: Ground, policy: Policy, brief: Callable[[Any, Route], Briefing]
    ) -> None:
        super().__init__(settings, ground)
        self._policy, self._brief, self._params = policy, brief, combine_driver_params(settings)
        self.state, self.needs_scan = new(WorkState), "scan" in policy.observations
        self.senses = (*self.senses, "implement", "weather", "score", "shield")
        if self.needs_scan:
            self.senses += ("scan",)

    def start(self, start: DriverStart) -> None:
        self._start, self._act = start, self._policy.start()
        self._observer: HarvestObserver | None = None

    def act(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        start = self._start
        if self._observer is None:  # Whoever steps a driver gives it the same records each time.
            instruments = Instruments(senses, start.score, lambda: ranges_m, start.camera)
            self._observer = HarvestObserver(self.settings, self._brief(start.details, start.route), instruments)
        self._observer.update(bool(start.shield is not None and start.shield.blocked))
        take_controls(self._params, self._act(self._observer.observe(self._policy.observations)), request)
