"""The harvest evaluation: each level over many seeds, the reference beside the baseline."""

import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from acres_ros.control.drivers.base import REFERENCE, is_onnx, users_driver
from acres_ros.control.drivers.policies import read_policy
from acres_ros.core.files import package_digest, write_json
from acres_ros.core.outputs import Output
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.checks import Check
from acres_ros.evaluation.jobs import JobRunner, Outcome, SharedInputs
from acres_ros.evaluation.pools import check_workers
from acres_ros.evaluation.report import RESULTS, RESULTS_FORMAT
from acres_ros.evaluation.scores import Estimate, bootstrap, interval
from acres_ros.evaluation.workers import open_workers
from acres_ros.runtime.arguments import names_in
from acres_ros.runtime.resolving import checked_settings
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import MODEL
from acres_ros.tasks.harvest.arguments import BASELINE, HARVEST, LEVELS, OPTIMAL, PLANNERS, HarvestArguments
from acres_ros.tasks.harvest.mission import HarvestMission, resolve_harvest
from acres_ros.tasks.harvest.results import broken_in, episode_result

_MEANS = {
    "score": ("Score", 3),
    "fuel_l": ("Fuel (L)", 1),
    "cutting_fuel_l_per_ha": ("Cutting (L/ha)", 1),
    "grain_t": ("Grain (t)", 2),
    "unloads": ("Unloads", 1),
    "minutes": ("Time (min)", 0),
    "ruts_m2": ("Ruts (m2)", 0),
    "reward_usd": ("Money ($)", 0),
}


def harvest_run(mission: HarvestMission) -> Result:
    """With no log and no report."""
    episode = mission.episode(plan := mission.plan_trips())
    started_s = time.perf_counter()
    episode.run()
    return episode_result(mission, plan, episode, time.perf_counter() - started_s)


class HarvestJobRunner(JobRunner):
    def mission(self, job: Any) -> HarvestMission:
        return HarvestMission.on(self.farm, self.shared.settings, job, Path(), self.shared.policy)

    def drive(self, job: Any) -> Outcome:
        return Outcome(harvest_run(self.mission(job)), [], [], [])


def _is_clean(run: Result) -> bool:
    return bool(run["success"]) and not broken_in(run)


def _means(runs: list[Result], samples: int) -> dict[str, Estimate | None]:
    """Of the runs that were driven."""
    rows = [
        run
        | {
            "grain_t": run["grain_kg"]["cut"] / 1e3,
            "minutes": run["time_s"] / 60,
            "ruts_m2": run["constraints"]["C9"]["value"],
        }
        for run in runs
        if "score" in run
    ]
    values = np.array([[row[name] for name in _MEANS] for row in rows], float)
    return dict(
        zip(
            _MEANS,
            bootstrap(values, [row["mission"] for row in rows], samples) if rows else [None] * len(_MEANS),
            strict=True,
        )
    )


def _saving(runs: list[Result], samples: int) -> Estimate | None:
    """The share of the baseline's fuel that the reference saves, over the seeds that both complete."""
    fuel_l = {(run["mission"], run["planner"]): run["fuel_l"] for run in runs if run["status"] == "complete"}
    shares = {
        name: 100 * (1 - fuel_l[name, OPTIMAL] / each)
        for (name, planner), each in fuel_l.items()
        if planner == BASELINE and (name, OPTIMAL) in fuel_l
    }
    return bootstrap(np.c_[list(shares.values())], list(shares), samples)[0] if shares else None


def _check(runs: list[Result], samples: int) -> Check:
    levels: dict[str, dict[str, Any]] = {}
    rows = []
    for level, planner in dict.fromkeys((run["level"], run["planner"]) for run in runs):
        own = [run for run in runs if (run["level"], run["planner"]) == (level, planner)]
        complete = sum(run["status"] == "complete" for run in own)
        counts = {"runs": len(own), "complete": complete, "all_met": sum(map(_is_clean, own))}
        levels.setdefault(level, {})[planner] = counts | (means := _means(own, samples))
        rows.append(
            [
                level,
                planner,
                *map(str, counts.values()),
                *(f"{mean['mean']:.{_MEANS[name][1]}f}" if mean else "-" for name, mean in means.items()),
            ]
        )
    savings = {level: _saving([run for run in runs if run["level"] == level], samples) for level in levels}
    failed = [
        [run["mission"], run["planner"], run["status"], run.get("reason") or ", ".join(broken_in(run)), run["command"]]
        for run in runs
        if not _is_clean(run)
    ]
    saved = TextTable(
        "Fuel that the reference saves",
        ["Level", "% of the baseline's, with its 95 % interval"],
        [[level, interval(each, 1)] for level, each in savings.items()],
    )
    tables = [
        TextTable(
            "Means", ["Level", "Planner", "Runs", "Complete", "All met", *(title for title, _ in _MEANS.values())], rows
        )
    ]
    if any(run["planner"] == BASELINE for run in runs):
        tables.append(saved)
    if failed:
        tables.append(TextTable("Runs that fall short", ["Run", "Planner", "Status", "Why", "Command"], failed))
    verdict = f"{len(runs) - len(failed)} of {len(runs)} runs complete with every constraint met."
    passed = all(_is_clean(run) for run in runs if run["planner"] == OPTIMAL)
    return Check("harvest", passed, verdict, tables, {"levels": levels, "fuel_saved_pct": savings})


def evaluate_harvest(
    given: dict[str, object],
    levels: str,
    planners: str,
    seeds: int | None,
    workers: int | None,
    scheduler: str,
    output: Output,
) -> Check:
    """Commits the results and the reports. `given` are the arguments that all runs share. Their seed is the first."""
    check_workers(workers, scheduler)
    driver = HarvestArguments.parse(given).driver
    usual = PLANNERS if driver == REFERENCE else (OPTIMAL,)
    choices = [
        HarvestArguments.parse(given | {"level": level, "planner": planner})
        for level, planner in product(names_in(levels) or LEVELS, names_in(planners) or usual)
    ]
    for choice in choices:
        checked_settings(choice)
    first = resolve_harvest(choices[0])
    farm, settings = first.farm, first.settings
    jobs = [
        HarvestMission.on(farm, settings, choice, Path()).arguments.model_copy(update={"seed": choice.seed + number})
        for choice in choices
        for number in range(seeds or settings.harvest.seeds)
    ]
    plugins = [place] if (place := users_driver(driver, HARVEST)) else []
    policy = read_policy(driver) if is_onnx(driver) else b""
    shared = SharedInputs(HarvestJobRunner, package_digest(), farm.packed, settings, {}, False, False, policy=policy)
    inputs = (farm.hash, farm.name, settings.hash(), policy)
    with open_workers(output, inputs, plugins, driver, lambda: shared, workers, scheduler) as opened:
        outcomes = opened.run("harvests", jobs, lambda _, outcome: outcome)
        runs = [
            {"mission": f"{job.level}-{job.seed}", "level": job.level}
            | outcomes[job].result
            | {"command": job.command()}
            for job in jobs
        ]
        head = {
            "kind": "harvest",
            "farm": farm.name,
            "farm_hash": farm.hash,
            "config_hash": settings.hash(),
            "model": MODEL,
        }
        write_json(output.draft / RESULTS, {"format": RESULTS_FORMAT, **head, "runs": runs})
        (check := _check(runs, settings.evaluation.bootstrap_samples)).draft(output, farm.name, farm.hash)
        output.commit()
    return check
