"""One scouting vehicle as an ordinary Gymnasium environment, and the residual wrappers."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded
from gymnasium.vector import VectorWrapper

from acres_ros.agents.missions import Missions
from acres_ros.agents.scouting import ScoutingVecEnv
from acres_ros.control.drivers.observations import ROUTE_CONTRACT
from acres_ros.control.drivers.policies import Observation, checked_actions

_RESIDUAL = (0.04, 0.3)


def _only(observation: Observation) -> Observation:
    return {name: group[0] for name, group in observation.items()}


class ScoutingEnv(gymnasium.Env[Observation, Any]):
    """It takes the arguments of `ScoutingVecEnv`. The `info` of its last step holds the episode's scores."""

    metadata = {name: ScoutingVecEnv.metadata[name] for name in ("render_modes", "render_fps")}  # noqa: RUF012

    def __init__(self, missions: Missions | None = None, render_mode: str | None = None, **options: Any) -> None:
        self._vector, self._is_over = ScoutingVecEnv(1, missions, render_mode=render_mode, **options), True
        self.observation_space = self._vector.single_observation_space
        self.action_space, self.render_mode = self._vector.single_action_space, render_mode

    def _correct_the_reference(self, residual: Any) -> None:
        self._vector._correct_the_reference(residual)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        observation, self._is_over = self._vector.reset(seed=seed)[0], False
        return _only(observation), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise ResetNeeded("Call reset() before the first step of each episode.")
        vector = self._vector
        seen, reward, terminated, truncated, terms = vector._step(
            checked_actions(action, (ROUTE_CONTRACT.actions,))[None]
        )
        info: dict[str, Any] = {"reward_terms": {name: float(term[0]) for name, term in terms.items()}}
        self._is_over = bool(terminated[0] or truncated[0])
        if self._is_over:
            info["result"] = vector._conclude(0)
        return _only(seen.groups(vector._groups)), float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        return (self._vector.render() or [None])[0]

    def close(self) -> None:
        self._vector.close()


class Residual(gymnasium.Wrapper[Observation, Any, Observation, Any], gymnasium.utils.RecordConstructorArgs):
    """The action corrects the reference driver: by up to a curvature in 1/m, and by up to a share of its speed."""

    def __init__(self, env: Any, residual: tuple[float, float] = _RESIDUAL) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, residual=residual)
        super().__init__(env)
        env.unwrapped._correct_the_reference(residual)
        self.residual = residual


class VectorResidual(VectorWrapper):
    """As `Residual`, round a `ScoutingVecEnv`."""

    def __init__(self, env: Any, residual: tuple[float, float] = _RESIDUAL) -> None:
        super().__init__(env)
        env.unwrapped._correct_the_reference(residual)
        self.residual = residual
