"""A user's subclass of `Driver`. It gets the same inputs in the batch loop as in the graph, and may fail safely."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from acres_ros.control.drivers.base import Driver, DriverFault, DriverStart
from acres_ros.control.drivers.policies import PolicyDriver
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import users_code
from acres_ros.core.records import Record, rows
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import RAYS, Commands, Ranges, Senses


class UsersDriver(PolicyDriver):
    """`state_kind` is the record that the task's supervisor needs of its driver, if it needs one."""

    def __init__(self, name: str, driver: Driver, state_kind: type[Record] | None) -> None:
        super().__init__(driver.settings, driver.ground)
        self._who, self._driver = f"The driver {name!r}", driver
        self.senses, self.gains = (*Driver.senses, *driver.senses), driver.gains
        self.needs_scan, self.needs_filter = driver.needs_scan, driver.needs_filter
        if state_kind:
            self._states: Any = rows(state_kind, 1)
            self.state = self._states[0]
        self._state_kind, self._no_scan = state_kind, np.full(RAYS, math.inf, np.float32)

    def _call(self, method: Callable[..., Any], *arguments: Any) -> None:
        """After a fault the driver is not called again."""
        if self.fault:
            return
        try:
            with users_code(self._who, DriverFault):
                method(*arguments)
                if self._state_kind and self._driver.state is not None:  # It may make a new record for each route.
                    self._states[0] = self._driver.state
        except DriverFault as fault:
            self.fault = str(fault)

    def start(self, start: DriverStart) -> None:
        self._call(self._driver.start, start)
        if self._state_kind and self._driver.state is None and not self.fault:
            raise BadInput(f"{self._who} must keep a {self._state_kind.__name__} record in `state`.")

    def follow(self, route: Route) -> None:
        self._call(self._driver.follow, route)

    def act(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        self._call(self._driver.step, senses, ranges_m if self.wants_scan() else self._no_scan, request)
        if self.fault:
            raise DriverFault(self.fault)
