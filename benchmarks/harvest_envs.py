"""The reference harvest, played through each interface as actions, beside the same harvest in the batch loop.

python benchmarks/harvest_envs.py --levels L1,L2 --seeds 3
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from acres_ros.agents.harvest.base import HarvestEnv
from acres_ros.agents.harvest.environments import HarvestControlEnv, HarvestWaypointsEnv
from acres_ros.agents.harvest.expert import HarvestExpert
from acres_ros.evaluation.harvest import harvest_run
from acres_ros.runtime.results import Result
from acres_ros.tasks.harvest.results import broken_in

INTERFACES: dict[str, Callable[..., HarvestEnv]] = {
    "control": HarvestControlEnv,
    "waypoints": HarvestWaypointsEnv,
    "waypoints_1hz": partial(HarvestWaypointsEnv, rate_hz=1),
}


def played(env: HarvestEnv, seed: int) -> tuple[Result, float, float]:
    """The result, the seconds of the reset, and the steps a second without the expert's own time."""
    expert, started_s = HarvestExpert(env), time.perf_counter()
    info: dict[str, Any] = env.reset(seed=seed)[1]
    reset_s, stepping_s, steps = time.perf_counter() - started_s, 0.0, 0
    while "result" not in info:
        action, started_s = expert.act(), time.perf_counter()
        info = env.step(action)[-1]
        stepping_s, steps = stepping_s + time.perf_counter() - started_s, steps + 1
    return info["result"], reset_s, steps / stepping_s


def _cells(result: Result) -> str:
    return (
        f"{result['status']} | {', '.join(broken_in(result)) or 'none'} | {result['score']:.3f} | "
        f"{result['fuel_l']:.1f} | {result['time_s'] / 60:.1f} | {result['cross_track_max_m']:.3f}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farm", default="demo")
    parser.add_argument("--levels", default="L1,L2")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--interfaces", default=",".join(INTERFACES))
    parser.add_argument("--observations", default="state,events,budget,job_map,near_map")
    given, failures = parser.parse_args(), 0
    print("| Level | Seed | Interface | Status | Broken | Score | Fuel (L) | Minutes | C1 (m) | Reset (s) | Steps/s |")
    print("| --- " * 11 + "|")
    for level, seed in product(given.levels.split(","), range(given.seeds)):
        for name in given.interfaces.split(","):
            env = INTERFACES[name](given.farm, level=level, observations=given.observations.split(","))
            result, reset_s, rate = played(env, seed)
            failures += not result["success"] or bool(broken_in(result))
            print(f"| {level} | {seed} | {name} | {_cells(result)} | {reset_s:.1f} | {rate:.0f} |", flush=True)
        print(f"| {level} | {seed} | batch loop | {_cells(harvest_run(env.harvest.mission))} | | |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
