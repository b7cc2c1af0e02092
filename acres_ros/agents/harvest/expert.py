"""The reference harvest, as actions for either environment."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from acres_ros.agents.harvest.base import HarvestEnv, SteeredHarvest
from acres_ros.agents.harvest.environments import HarvestWaypointsEnv
from acres_ros.control.supervisor import View
from acres_ros.core.records import Floats, new
from acres_ros.geometry.paths import points_of
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.driver import (
    CombineDriverState,
    combine_driver_params,
    controls_for,
    drive_combine,
    work_route,
)
from acres_ros.tasks.harvest.waypoints import waypoints_for
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Commands, ShieldState

# The points of the route that become waypoints: close together for the steering, then far enough to brake.
_STRIDES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 29, 38, 48, 60])


class HarvestExpert:
    """Call `act` before every step of an episode. It reads the machine's senses from the environment.

    It follows the reference's plan, and does not plan a way back from far off it.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        if not isinstance(env.unwrapped, HarvestEnv):
            raise TypeError(f"The expert needs a harvest environment, not {env.unwrapped}.")
        self._env: HarvestEnv = env.unwrapped
        self._harvest: SteeredHarvest | None = None

    def _begin(self) -> None:
        self._harvest, self._supervisor = self._env.harvest, self._env.take_supervisor()
        self._settings = self._harvest.mission.settings
        self._driver_params, self._request = combine_driver_params(self._settings), new(Commands)
        if self._env.stamps > 1:
            # The task's controller judges its arrival from more fixes. Noise could leave each waiting for the other.
            self._driver_params.driver.stop_reach_m *= 2  # type: ignore[misc]
            self._driver_params.settings.short_s /= self._env.stamps  # type: ignore[misc]
        self._follow(self._supervisor.route)

    def _follow(self, route: Route) -> None:
        self._work = work_route(route, self._settings)
        self._driver = new(CombineDriverState)
        self._points = points_of(route.path)

    def _waypoints(self) -> Floats:
        (path, profile_mps, cuts_m, _), driver = self._work, self._driver
        odometry, place = self._env.harvest.senses.odometry, driver.pacing.place
        first = path[place.index]
        stretch = slice(place.index, first.stop + 1)
        # The speed that the reference driver would ask for in the middle of the step
        ahead_m = (self._driver_params.driver.preview_s + self._env.stamps * STEP_S / 2) * abs(odometry.speed_mps)
        speed_mps = float(np.interp(place.s_m + ahead_m, path["s_m"][stretch], profile_mps[stretch]))
        speed_mps = max(speed_mps, self._driver_params.driver.creep_mps) * (
            driver.pacing.speed_mps > 0 and not driver.must_stop
        )
        spans_m = (span for span in cuts_m.reshape(-1, 2) if span[1] > place.s_m)
        from_m, to_m = next(spans_m, np.full(2, first.s_m)) - first.s_m
        points = self._points[np.minimum(place.index + _STRIDES, first.stop)]
        return waypoints_for(
            odometry, points, first.direction * speed_mps, (from_m, to_m), self._request.implement.auger_on
        )

    def act(self) -> NDArray[np.float32]:
        harvest = self._env.harvest
        if harvest is not self._harvest:
            self._begin()
        drive_combine(self._driver_params, self._work, self._driver, harvest.senses, self._request)
        is_path = isinstance(self._env, HarvestWaypointsEnv)
        action = self._waypoints() if is_path else controls_for(self._driver_params, self._request)
        step, supervisor = harvest.episode.step, self._supervisor
        if step > 0 and step % supervisor.wake_steps == 0:
            view = View(harvest.senses, new(ShieldState), driver_state=self._driver.state)
            if route := supervisor.answer(view).route:
                self._follow(route)
        return np.clip(action, -1.0, 1.0).astype(np.float32)
