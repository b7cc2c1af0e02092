"""The precise driver on rehearsed plans, against the reference, on a farm's suite: python benchmarks/precise.py FARM"""

import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from acres_ros.core.console import Progress
from acres_ros.evaluation.scores import bootstrap
from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.evaluation.splits import splits_of
from acres_ros.evaluation.suite import SuiteMission, suite_missions
from acres_ros.farm.model import Farm
from acres_ros.runtime.arguments import listed
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import mission_on
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import load_settings
from acres_ros.sim.settings import Mismatch
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.planner import Plans, table_key_for

SETTINGS = load_settings()
CORNERS = [Mismatch(mass=a, steering_lag=b, soil_strength=c) for a, b, c in product((0.85, 1.15), repeat=3)]
GNSS, GNSS_SEEDS = "gnss_degraded", 3
REFERENCE, OURS = ("optimal", "reference"), ("rehearsed", "precise")
Runs = dict[str, list[Result]]


@cache
def farm_of(name: str) -> Farm:
    return open_farm(name, SETTINGS)


@cache
def plans_of(name: str, condition: str, stack: tuple[str, str]) -> Plans:
    return Plans(farm_of(name), SETTINGS, condition, probe_driver=table_key_for(condition, *stack).probe_driver)


def mission_of(name: str, task: SuiteMission, condition: str, stack: tuple[str, str], mismatch: Mismatch) -> Mission:
    planner, driver = stack
    given = ScoutingArguments(
        fields=listed(task.fields), planner=planner, driver=driver, condition=condition, seed=task.seed
    )
    return mission_on(farm_of(name), SETTINGS.model_copy(update={"mismatch": mismatch}), given, Path())


def runs_of(name: str, task: SuiteMission) -> Runs:
    """A rehearsed plan knows of no mismatch and no receiver's fault, so one serves for all of them."""
    runs: Runs = defaultdict(list)
    for condition in SETTINGS.evaluation.conditions:
        route = plans_of(name, condition, REFERENCE).plan(list(task.fields), REFERENCE[0]).route
        reference = drive_job(mission_of(name, task, condition, REFERENCE, Mismatch()), route).result
        plans, started_s = plans_of(name, condition, OURS), time.process_time()
        route = plans.plan(list(task.fields), OURS[0], reference["time_s"] if reference["success"] else 0.0).route
        extra = {"planning_s": time.process_time() - started_s, "reference": reference, "mission": task.id}
        runs[condition].append(drive_job(mission_of(name, task, condition, OURS, Mismatch()), route).result | extra)
        runs["15 % off"] += [drive_job(mission_of(name, task, condition, OURS, off), route).result for off in CORNERS]
        for more in range(GNSS_SEEDS if condition == "dry" else 0):
            mission = mission_of(name, task._replace(seed=task.seed + more), GNSS, OURS, Mismatch())
            runs[GNSS].append(drive_job(mission, route).result)
    return runs


def paired(runs: list[Result], key: str, per: float) -> str:
    pairs = [run for run in runs if run["success"] and run["reference"]["success"]]
    ours, theirs = np.array([(run[key], run["reference"][key]) for run in pairs]).T / per
    (change,) = bootstrap((ours - theirs)[:, None], [run["mission"] for run in pairs], 2000)
    interval = "{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format_map(change or {})
    return f"{ours.mean():.2f} against {theirs.mean():.2f}: {interval}"


def main(name: str) -> None:
    rules, progress, groups = SETTINGS.evaluation, Progress("missions"), defaultdict[str, list[Result]](list)
    tasks, _ = suite_missions(splits_of(farm_of(name), rules)[0], rules, rules.seed)
    runs_of(name, tasks[0])  # Compiles, and measures the tables.
    with ProcessPoolExecutor() as pool:
        for number, runs in enumerate(pool.map(partial(runs_of, name), tasks), start=1):
            progress(f"{number} of {len(tasks)}")
            for group, results in runs.items():
                groups[group] += results
    progress.done()
    for group, results in groups.items():
        rms_m, most_m = np.median([(run["cross_track_rms_m"], run["cross_track_max_m"]) for run in results], axis=0)
        missed = np.median([abs(run["planned_objective_j"] / run["objective_j"] - 1) for run in results])
        print(
            f"{group}: {dict(Counter(run['status'] for run in results))}; median RMS {rms_m:.3f} m, largest error "
            f"{most_m:.2f} m and miss of planned J {missed:.2%}; "
            f"closest obstacle {min(run['closest_obstacle_m'] for run in results):.2f} m"
        )
    suite = [run for condition in rules.conditions for run in groups[condition]]
    print(f"crop outside the edge band, m2: {paired(suite, 'crop_outside_m2', 1.0)}")
    print(f"J, MJ: {paired(suite, 'objective_j', 1e6)}")
    eights_s = [run["planning_s"] for run in suite if len(run["fields"]) == 8] or [np.nan]
    print(f"planning eight fields, CPU: median {np.median(eights_s):.2f} s, most {max(eights_s):.2f} s")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "demo")
