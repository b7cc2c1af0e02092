"""Steps a second of 64 scouting environments, resets included, beside one-car highway-env. Give a farm, or none."""

import resource
import sys
import time
from typing import Any

import gymnasium
import numpy as np

from acres_ros.agents import ScoutingVecEnv, SingleFieldMissions, VectorResidual

ENVS, SECONDS = 64, 8.0
GROUPS = {
    "all observations": ("proprioception", "path", "map", "lidar"),
    "proprioception and path": ("proprioception", "path"),
}


def vector_rate(env: Any) -> tuple[float, int]:
    """Under random actions, with the number of episodes that ended."""
    actions = np.random.default_rng(0).uniform(-1, 1, (997, ENVS, 2)).astype(np.float32)
    env.reset(seed=0)
    env.step(actions[0])
    steps, ended, started_s = 0, 0, time.perf_counter()
    while time.perf_counter() - started_s < SECONDS:
        ended += "final_info" in (info := env.step(actions[steps % len(actions)])[-1]) and info["_final_info"].sum()
        steps += 1
    return steps * ENVS / (time.perf_counter() - started_s), ended


def highway_rate() -> float:
    """Its continuous action at 10 Hz and its default observation, on an empty road."""
    config = {
        "vehicles_count": 0,
        "action": {"type": "ContinuousAction"},
        "policy_frequency": 10,
        "simulation_frequency": 10,
    }
    env = gymnasium.make("highway_env:highway-fast-v0", config=config)
    env.reset(seed=0)
    steps, started_s = 0, time.perf_counter()
    while time.perf_counter() - started_s < SECONDS / 2:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        steps += 1
    return steps / (time.perf_counter() - started_s)


def main(farm: str = "demo") -> None:
    rates = {}
    for name, groups in GROUPS.items():
        env = ScoutingVecEnv(ENVS, SingleFieldMissions("train"), farm=farm, observations=groups)
        rates[name] = vector_rate(env)
        rates[f"{name}, residual"] = vector_rate(VectorResidual(env))
        env.close()
        del env
    memory_gb, peer = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, highway_rate()
    print(f"highway-env, one car on one core: {peer:,.0f} steps/s")
    for name, (rate, ended) in rates.items():
        print(f"{name}: {rate:,.0f} steps/s with {ended} resets; {rate / peer:.0f} times highway-env")
    print(f"most memory: {memory_gb:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
