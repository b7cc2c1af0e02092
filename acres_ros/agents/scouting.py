"""The scouting task as a Gymnasium vector environment. docs/training.md is its contract."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from acres_ros.agents.missions import Draw, MissionPool, Missions, SingleFieldMissions
from acres_ros.control.drivers.base import Playback
from acres_ros.control.drivers.observations import ROUTE_CONTRACT, Observed, blank_observed, packed_colours, paint
from acres_ros.control.drivers.policies import Observation, checked_actions, checked_residual
from acres_ros.control.drivers.route_policy import ActionParams
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import require_writable
from acres_ros.core.outputs import Output
from acres_ros.core.records import Bytes, Floats, dtype_of
from acres_ros.evaluation.pools import cores
from acres_ros.farm.ground import CLASSES, Ground
from acres_ros.geometry.boxes import Box, corners_of
from acres_ros.logs.recording import write_log
from acres_ros.routing.route import Route
from acres_ros.runtime.arguments import listed
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.resolving import checked_settings
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.results import REWARD_TERMS, driven_scores
from acres_ros.tasks.scouting.training import REWARDS, Stepped, TrainingBatch
from acres_ros.vehicle.body import STEP_S, Vehicle, plan_box
from acres_ros.vehicle.signals import Commands

_PIXELS, _PIXEL_M = 400, 0.15
_COLOURS = [(196, 178, 146), (222, 232, 205), (178, 208, 130), (124, 172, 84), (70, 70, 76), (124, 172, 84)]
_PALETTE = np.resize(packed_colours(np.array(_COLOURS)), 256 * CLASSES)  # The same in each soil zone


def top_view(ground: Ground, vehicle: Vehicle, route: Route, truth: Truth) -> Bytes:
    """North is up."""
    pixels, centre = np.empty((_PIXELS, _PIXELS, 3), np.uint8), np.array([truth.x_m, truth.y_m])
    paint(ground, _PALETTE, Box(truth.x_m, truth.y_m, 0.0, 1.0, 0.0, 0.0), _PIXEL_M, 0.5, pixels, 3)

    def placed(points: Floats) -> list[float]:
        return ((points - centre) * (1, -1) / _PIXEL_M + _PIXELS / 2).ravel().tolist()

    draw = ImageDraw.Draw(picture := Image.fromarray(pixels))
    draw.line(placed(route.points), (40, 90, 200), 2)
    corners = corners_of(plan_box(vehicle.packed(), truth.x_m, truth.y_m, truth.yaw_rad))
    draw.polygon(placed(corners), (200, 50, 40))
    draw.line(placed(corners[[0, 3]]), (255, 230, 80), 3)
    return np.array(picture)


_TRUNCATES = np.array([status == Status.TIMEOUT for status in Status])
_TERMINATES = np.array([status not in (Status.RUNNING, Status.TIMEOUT) for status in Status])
_MASKS = [f"_{name}" for name in REWARD_TERMS]
# Handing work to a thread costs about as much as stepping this many vehicles, without and with the map.
_LEAST_PER_THREAD = (128, 8)


def _space(name: str) -> spaces.Box:
    shape, kind = ROUTE_CONTRACT.groups[name]
    low, high = {"map": (0, 255), "lidar": (0, 1)}.get(name, (-1, 1))
    return spaces.Box(low, high, shape, kind)


class _EpisodeSource:
    """One environment's own sequence of episodes."""

    def __init__(self, seed: int | None) -> None:
        self.random, first = np_random(seed)
        self.turns, self.requests = count(first), bytearray()
        self.draw: Draw


class ScoutingVecEnv(VectorEnv[Observation, Any, NDArray[Any]]):
    """Vehicles that each scout a mission of their own on one farm, judged as in the evaluation."""

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": ["rgb_array"],
        "render_fps": round(1 / STEP_S),
    }

    def __init__(
        self,
        num_envs: int = 1,
        missions: Missions | None = None,
        *,
        farm: str | Path = "demo",
        observations: Iterable[str] = tuple(ROUTE_CONTRACT.groups),
        energy_ref_j: float | None = None,
        seed: int | None = None,
        config: str | Path = "",
        log_dir: str | Path | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._groups = (observations,) if isinstance(observations, str) else tuple(dict.fromkeys(observations))
        for name in self._groups or ("",):
            if name not in ROUTE_CONTRACT.groups:
                raise unknown("observation", name, ROUTE_CONTRACT.groups)
        if num_envs < 1 or (threads is not None and threads < 1) or render_mode not in (None, "rgb_array"):
            raise BadInput("num_envs and threads must be at least 1, and render_mode None or 'rgb_array'.")
        if energy_ref_j is not None and not energy_ref_j > 0:
            raise BadInput(f"energy_ref_j must be above 0, not {energy_ref_j}.")
        self._log_dir = None if log_dir is None else Path(log_dir).expanduser()
        if self._log_dir:
            require_writable(self._log_dir)
        settings = checked_settings(given := ScoutingArguments.parse({"farm": str(farm), "config": str(config)}))
        reward = settings.reward.model_copy(
            update={"energy_ref_j": float(energy_ref_j or settings.reward.energy_ref_j)}
        )
        task = settings.task.model_copy(update={"end_when_lost": True})
        self._settings = settings.model_copy(update={"task": task, "reward": reward})
        self._farm = open_farm(given.farm, settings)
        self._missions = MissionPool(self._farm, settings, self._settings, missions or SingleFieldMissions(), given)
        self._action_params = ActionParams(settings.driver.packed(), settings.vehicle.packed())

        self.num_envs, self.render_mode, self._first_seed = num_envs, render_mode, seed
        self._all = np.ones(num_envs, bool)
        self.single_observation_space = spaces.Dict({name: _space(name) for name in self._groups})
        self.single_action_space = spaces.Box(-1, 1, (ROUTE_CONTRACT.actions,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        threads = min(threads or min(cores(), max(num_envs // _LEAST_PER_THREAD["map" in self._groups], 1)), num_envs)
        self._spans = [range(*ends) for ends in pairwise(num_envs * part // threads for part in range(threads + 1))]
        self._pool = ThreadPoolExecutor(threads)
        self._sources = list[_EpisodeSource]()
        self._parts = list[TrainingBatch]()

    def _correct_the_reference(self, residual: Any) -> None:
        self._action_params = self._action_params.correcting(checked_residual(residual))

    def _part_of(self, index: int) -> TrainingBatch:
        return next(part for part in self._parts if index in part.rows)

    def _begin(self, index: int, seen: Observed) -> None:
        source = self._sources[index]
        source.draw = self._missions.draw(source.random, next(source.turns))
        source.requests.clear()
        prepared = source.draw.prepared
        self._parts = self._parts or [TrainingBatch(self._farm, self._settings, prepared, span) for span in self._spans]
        self._part_of(index).begin(index, prepared, source.draw.seed, seen)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Environment i takes `seed + i`, or its own from a list."""
        seed = self._first_seed if seed is None and not self._sources else seed
        seeds = seed if isinstance(seed, list) else [None if seed is None else seed + i for i in range(self.num_envs)]
        if len(seeds) != self.num_envs:
            raise ValueError(f"{len(seeds)} seeds were given for {self.num_envs} environments.")
        super().reset(seed=seeds[0])
        self._sources = [
            self._sources[i] if self._sources and own is None else _EpisodeSource(own) for i, own in enumerate(seeds)
        ]
        seen = blank_observed(self._groups, self.num_envs)
        for index in range(self.num_envs):
            self._begin(index, seen)
        return seen.groups(self._groups), {}

    def _step(self, actions: Any) -> tuple[Observed, Floats, NDArray[Any], NDArray[Any], dict[str, Floats]]:
        """With no reset."""
        if not self._parts:
            raise ResetNeeded("Call reset() before step().")
        size, (own, *others) = self.num_envs, self._parts
        actions = checked_actions(actions, (size, ROUTE_CONTRACT.actions))
        out = Stepped(blank_observed(self._groups, size), np.empty((size, len(REWARDS))), np.empty(size, np.int64))
        started = [self._pool.submit(part.step, self._action_params, actions, out) for part in others]
        own.step(self._action_params, actions, out)
        for other in started:
            other.result()
        if self._log_dir:
            for source, request in zip(self._sources, chain(*(part.requests for part in self._parts)), strict=True):
                source.requests += request.tobytes()  # type: ignore[attr-defined]
        (reward, *terms), ends = out.rewards.T.copy(), (_TERMINATES[out.statuses], _TRUNCATES[out.statuses])
        return out.seen, reward, *ends, dict(zip(REWARD_TERMS, terms, strict=True))

    def _conclude(self, index: int) -> Result:
        part, source = self._part_of(index), self._sources[index]
        own, (mission, prepared, seed) = part.rows.index(index), source.draw
        plant = part.vehicles[own].plant
        result = driven_scores(self._settings, int(plant.step), plant.truth, part.slots[own].tracker)
        result |= {"fields": listed(mission.fields), "condition": mission.condition, "seed": seed}
        if self._log_dir:
            given: Any = np.frombuffer(bytes(source.requests), dtype_of(Commands))
            with Output(self._log_dir, ()) as output:
                draft = output.draft / "episode.mcap"
                write_log(
                    draft,
                    self._missions.mission_of(source.draw),
                    Plan(prepared.start.route),
                    Playback(given, False),
                    {},
                    result,
                )
                names = (f"env{index:03}-episode{number:05}.mcap" for number in count())
                result["log"] = str(output.add_as_new(draft, names))
        return result

    def step(self, actions: Any) -> tuple[Observation, Floats, NDArray[Any], NDArray[Any], dict[str, Any]]:
        seen, reward, terminated, truncated, terms = self._step(actions)
        observation, has = seen.groups(self._groups), self._all.copy()
        infos: dict[str, Any] = {"reward_terms": terms | dict.fromkeys(_MASKS, has), "_reward_terms": has}
        for index in (terminated | truncated).nonzero()[0].tolist():
            last = {name: group[index].copy() for name, group in observation.items()}
            infos = self._add_info(infos, {"final_obs": last, "final_info": self._conclude(index)}, index)
            self._begin(index, seen)
        return observation, reward, terminated, truncated, infos

    def render(self) -> Any:
        if self.render_mode is None or not self._parts:
            return None
        vehicles = (vehicle for part in self._parts for vehicle in part.vehicles)
        return tuple(
            top_view(self._farm.ground, self._settings.vehicle, source.draw.prepared.start.route, vehicle.plant.truth)
            for source, vehicle in zip(self._sources, vehicles, strict=True)
        )

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_pool"):
            self._pool.shutdown()
