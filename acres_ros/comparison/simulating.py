"""Our harvest of the field that a machine has logged, at that machine's width."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from acres_ros.comparison.missions import STEPS_PER_FIX, Fixes, mission_run
from acres_ros.comparison.runs import Kind, Plot, Run, laid_flat, shape_in_metres
from acres_ros.comparison.settings import compare_settings
from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.farm.geojson import geojson_text
from acres_ros.runtime.arguments import ALL
from acres_ros.runtime.task import load_task_settings, read_config
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import HarvestMission, resolve_harvest
from acres_ros.tasks.harvest.results import episode_result, harvest_verdict
from acres_ros.vehicle.body import STEP_S

NAME = "our harvest"
FIELD, MACHINE = FILES = ("field.geojson", "machine.yaml")


def _laid_over(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return values | {name: values.get(name, {}) | (section or {}) for name, section in changes.items()}


def _machine(width_m: float, config: str) -> dict[str, Any]:
    """The default combine with a header of this width. The user's config has the last word."""
    load_task_settings(HarvestArguments.parse({"config": config}))  # Refuses a bad file under its own name.
    changes, usual = read_config(config), load_task_settings(HarvestArguments.parse({})).vehicle
    width_m = (changes.get("vehicle") or {}).get("width_m", width_m)
    body_m = usual.width_m - 2 * usual.header_overhang_m
    if width_m < body_m:
        raise BadInput(f"Our combine is {body_m:g} m wide without its header, so it cannot work at {width_m:g} m.")
    vehicle = {"width_m": width_m, "header_overhang_m": round((width_m - body_m) / 2, 6)}
    return _laid_over({"vehicle": vehicle, "chassis": {"power_w": compare_settings().power_w}}, changes)


def _given(folder: Path) -> dict[str, str]:
    """At L0 the tank has no limit, as if trailers drove beside it. A time log does not say where a machine unloads."""
    return {"farm": str(folder / FIELD), "fields": ALL, "level": "L0", "config": str(folder / MACHINE)}


def command_for(folder: Path) -> str:
    """It drives the same harvest from the files in this folder, with a log and a report."""
    return shlex.join(["acres", "run", "harvest", *(f"--{name}={value}" for name, value in _given(folder).items())])


def _mission(plot: Plot, width_m: float, folder: Path, config: str) -> HarvestMission:
    shape, datum = laid_flat(plot.shape)
    things = [(shape_in_metres(thing, datum), values) for thing, values in plot.things]
    (folder / FIELD).write_text(geojson_text([(shape, {"kind": "field", "name": plot.name}), *things], datum), "utf-8")
    YAML(typ="safe").dump(_machine(width_m, config), folder / MACHINE)
    return resolve_harvest(HarvestArguments.parse(_given(folder) | {"out": str(folder)}))


def simulated_run(runs: Sequence[Run], plot: Plot | None, folder: Path, config: str = "") -> Run:
    """At the width of the first time log among the runs. It writes its `FILES` into the folder.

    Raises `BadInput` if the planner refuses the field.
    """
    if not (logged := next((run for run in runs if run.kind == Kind.LOGGED), None)):
        raise BadInput("--simulate harvests the field of a time log, and none of these runs is one.")
    if not plot:
        raise BadInput(
            f"{logged.name} has no field boundary, so there is nothing to simulate. Harvest the field from a file of "
            "its boundary with `acres run harvest`, and compare with that run."
        )
    if not logged.width_m:
        raise BadInput(f"{logged.name} logs no working width. Give it with --width-m.")
    mission, fixes = _mission(plot, logged.width_m, folder, config), Fixes()
    episode, progress = mission.episode(plan := mission.plan()), Progress("simulating")
    while episode.running:
        episode.run(STEPS_PER_FIX)
        fixes.add(episode.step, episode.senses.odometry)
        progress(f"{episode.step * STEP_S / 60:.0f} min of about {plan.route.planned_time_s / 60:.0f}")
    progress.done()
    result = episode_result(mission, plan, episode, None)
    return mission_run(NAME, mission, [fixes], result, harvest_verdict(result))
