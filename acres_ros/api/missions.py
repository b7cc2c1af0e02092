"""`plan` and `run`."""

import json
import tempfile
from typing import Any, Literal, overload

from acres_ros.api.calls import library_call
from acres_ros.api.logs import LogOnDisk, drive_in_memory
from acres_ros.api.results import HarvestPlan, HarvestResult, PlanResult, RunResult, ScoutingPlan, ScoutingResult
from acres_ros.api.values import Changes, PathLike, arguments_from, as_given, task_name
from acres_ros.exports.plans import write_plan_folder
from acres_ros.logs.recording import run_mission
from acres_ros.logs.resuming import with_earlier_arguments
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.results import GEOJSON, LOG, PICTURE, SUMMARY
from acres_ros.runtime.status import INTERRUPTED
from acres_ros.runtime.task import plan_arguments

_RESULTS: dict[str, type[RunResult]] = {"scouting": ScoutingResult, "harvest": HarvestResult}
_PLANS: dict[str, type[PlanResult]] = {"scouting": ScoutingPlan, "harvest": HarvestPlan}


@overload
def run(
    task: Literal["scouting"] = ..., *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> ScoutingResult: ...
@overload
def run(
    task: Literal["harvest"], *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> HarvestResult: ...
@overload
def run(
    task: str | type, *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> RunResult: ...
def run(
    task: str | type = "scouting", *, settings: Changes | None = None, out: PathLike | None = None, **arguments: Any
) -> RunResult:
    """Plans and drives a mission, as `acres run TASK` does: `run("scouting", fields=["F07", "F21"], seed=3)`.

    `arguments` are that command's flags, such as `farm`, `fields`, `vehicle`, `driver`, `condition` and `seed`.
    `settings` holds what a config file would, nested or with dotted keys. Files are written only if `out` is given.

    A mission that fails is a result whose `success` is false. One that cannot start raises `BadInput`.
    """
    with library_call():
        given = arguments_from(name := task_name(task), {**arguments, "out": out or tempfile.gettempdir()}, settings)
        mission, kind = resolve(with_earlier_arguments(given)), _RESULTS.get(name, RunResult)
        command = mission.arguments.command()
        if not out:
            result, log = drive_in_memory(mission)
            return kind(result, None, command, log.steps)
        result, folder = run_mission(mission), mission.out.absolute()
        if result["status"] == INTERRUPTED:  # Its files are whole by now.
            raise KeyboardInterrupt
        return kind(result, folder, command, LogOnDisk(folder / LOG, name).steps)


@overload
def plan(
    task: Literal["scouting"] = ..., *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> ScoutingPlan: ...
@overload
def plan(
    task: Literal["harvest"], *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> HarvestPlan: ...
@overload
def plan(
    task: str | type, *, settings: Changes | None = ..., out: PathLike | None = ..., **arguments: Any
) -> PlanResult: ...
def plan(
    task: str | type = "scouting", *, settings: Changes | None = None, out: PathLike | None = None, **arguments: Any
) -> PlanResult:
    """Plans a mission without driving it, as `acres plan --task TASK` does. The arguments are those of `run`.

    Raises `NoRoute` if no route fits, and `BadInput` for anything else that the command would refuse.
    """
    with library_call(), tempfile.TemporaryDirectory() as scratch:
        given = as_given(name := task_name(task), {**arguments, "out": out or scratch}, settings)
        write_plan_folder(mission := resolve(plan_arguments(name, given)))
        # A user's task need not write all three.
        folder = mission.out.absolute()
        files = {file: (folder / file).read_bytes() for file in (SUMMARY, GEOJSON, PICTURE) if (folder / file).exists()}
    summary, geojson = (json.loads(files.get(file, b"{}")) for file in (SUMMARY, GEOJSON))
    return _PLANS.get(name, PlanResult)(summary, folder if out else None, geojson, files.get(PICTURE, b""))
