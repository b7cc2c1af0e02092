"""What the harvest's environments share: the job, the observations, the reward and the end of an episode."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from acres_ros.control.drivers.base import ManualDriver
from acres_ros.control.drivers.policies import Observation, checked_actions
from acres_ros.core.errors import unknown
from acres_ros.core.records import Bytes, Floats
from acres_ros.runtime.arguments import DEMO, listed
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.resolving import checked_settings
from acres_ros.runtime.status import Status
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.driver import combine_driver_params
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.observer import CONTRACT, HarvestObserver, Instruments
from acres_ros.tasks.harvest.results import episode_result
from acres_ros.tasks.harvest.signals import CAMERA_SHAPE
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor, HoldLimit
from acres_ros.vehicle.body import STEP_S


class SteeredHarvest:
    """Read `observer`, fill `request`, then call `move`.

    Of the reference's first route it takes only the time limit and the places of the traffic.
    """

    def __init__(self, mission: HarvestMission, plan: Plan) -> None:
        self.mission, self.plan, supervisor = mission, plan, HoldLimit(mission.settings.harvest.passes)
        shield = mission.shield_params(is_steered=True)
        self.episode = episode = mission.make_episode(plan, ManualDriver(), supervisor, shield)
        self.senses, self.request, self.account = episode.senses, episode.request, episode.judge.state
        assert episode.world.camera
        self.picture = episode.world.camera
        instruments = Instruments(self.senses, self.account, episode.world.ranges, self.picture)
        self.observer = HarvestObserver(mission.settings, mission.briefing(plan.details, plan.route), instruments)
        self.observer.update(False)

    def move(self) -> bool:
        """One step; False at the end."""
        episode = self.episode
        episode.run(1)
        self.observer.update(bool(episode.shield and episode.shield.state.blocked))
        return episode.running


_RENDER_ZOOM = 4
_SEEDS = (2**32, 2**63)  # Of episodes that are given none: no evaluation comes up to these.
Info = dict[str, Any]


def _space_of(group: str) -> spaces.Box:
    if group not in CONTRACT.groups:
        raise unknown("observation", group, CONTRACT.groups)
    shape, kind = CONTRACT.groups[group]
    if kind is np.uint8:
        return spaces.Box(0, 255, shape, np.uint8)
    return spaces.Box(-1.0 if group == "state" else 0.0, 1.0, shape, np.float32)


class HarvestEnv(gymnasium.Env[Observation, Any]):
    """One combine on one job. `reset(seed=n)` gives the weather, yield and traffic of `acres run harvest --seed n`.

    The arguments are those of that command. `observations` chooses among the groups of `CONTRACT`, and `camera` adds
    the front camera to them. The reward is the step's money in dollars. `info["costs"]` has the step's cost under C1,
    C5 to C8 and C10. The time limit truncates an episode, and every other end terminates it; `info["result"]` then
    holds what `result.json` would.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}  # noqa: RUF012
    ACTIONS: int
    NAME: str
    stamps = 1  # In a step

    def __init__(
        self,
        farm: str | Path = DEMO,
        fields: str | Sequence[str] = "",
        level: str = "L1",
        condition: str = "dry",
        scenario: str | Path = "",
        config: str | Path = "",
        observations: Sequence[str] = CONTRACT.usual,
        camera: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise unknown("render mode", str(render_mode), self.metadata["render_modes"])
        groups = [observations] if isinstance(observations, str) else list(observations)
        if camera:
            groups.append("camera")
        self._groups = tuple(dict.fromkeys(groups))
        boxes: dict[str, spaces.Space[Any]] = {group: _space_of(group) for group in self._groups}
        self.observation_space = cast(spaces.Space[Observation], spaces.Dict(boxes))
        self.action_space, self.render_mode = spaces.Box(-1.0, 1.0, (self.ACTIONS,), np.float32), render_mode
        given = {"farm": farm, "level": level, "condition": condition, "scenario": scenario, "config": config}
        names = fields if isinstance(fields, str) else listed(fields)
        arguments = HarvestArguments.parse(
            {name: str(value or "") for name, value in given.items()} | {"fields": names}
        )
        settings = checked_settings(arguments)
        self._mission = HarvestMission.on(
            open_farm(arguments.farm, settings.for_the_farm()), settings, arguments, Path()
        )
        self._driver_params = combine_driver_params(self._mission.settings)
        self._plan: Plan | None = None
        self._harvest: SteeredHarvest | None = None

    @property
    def harvest(self) -> SteeredHarvest:
        """The present episode."""
        if self._harvest is None:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        return self._harvest

    def take_supervisor(self) -> HarvestSupervisor:
        """The reference's planner for the present episode, before its first answer."""
        plan = self._plan if self._plan and self._plan.supervisor else self.harvest.mission.plan_trips()
        self._plan = plan._replace(supervisor=None)
        return cast(HarvestSupervisor, plan.supervisor)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        mission = self._mission.with_seed(int(self.np_random.integers(*_SEEDS)) if seed is None else seed)
        if self._plan and not mission.level.rains:  # Without rain, the seed has no part in the plan.
            self._plan = Plan(self._plan.route, self._plan.details._replace(climate=mission.day.climate))
        else:
            self._plan = mission.plan_trips()
        self._harvest = SteeredHarvest(mission, self._plan)
        return self.harvest.observer.observe(self._groups), {"seed": mission.arguments.seed}

    def _take(self, action: Floats) -> None:
        """Called once a step."""
        raise NotImplementedError

    def _drive(self) -> None:
        """Called at each stamp."""

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        harvest = self.harvest
        if not harvest.episode.running:
            raise gymnasium.error.ResetNeeded("The episode has ended. Call reset.")
        self._take(checked_actions(action, (self.ACTIONS,)))
        before, reward, running = harvest.observer.costs, 0.0, True
        for _ in range(self.stamps):
            self._drive()
            running = harvest.move()
            reward += float(harvest.account.reward)
            if not running:
                break
        info: Info = {"costs": {name: cost - before[name] for name, cost in harvest.observer.costs.items()}}
        if not running:
            info["result"] = result = episode_result(harvest.mission, harvest.plan, harvest.episode, None)
            result["driver"] = result["machines"][0]["driver"] = self.NAME
        truncated = not running and int(harvest.account.status) == Status.TIMEOUT
        return harvest.observer.observe(self._groups), reward, not (running or truncated), truncated, info

    def render(self) -> Bytes | None:
        """The front camera, the map round the machine and the job map, side by side."""
        if self.render_mode is None:
            return None
        observer, pixels = self.harvest.observer, _RENDER_ZOOM * CAMERA_SHAPE[0]
        return np.hstack([self.harvest.picture(_RENDER_ZOOM), observer.near_map(pixels), observer.job_map(pixels)])
