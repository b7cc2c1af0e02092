"""From what the user names to the runs, and the one field on which they are measured."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from acres_ros.comparison.missions import logged_run, planned_run
from acres_ros.comparison.runs import Plot, Run, is_same_ground
from acres_ros.comparison.task_data import SUFFIXES, TaskData, is_named, main_files
from acres_ros.core.errors import BadInput, unknown
from acres_ros.exports.itinerary import ITINERARY
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.runtime.arguments import listed, names_in
from acres_ros.runtime.results import PLAN_FILES, REPORT, RESULT, SUMMARY

_OF_LOGS = ("*.mcap", "*.db3")


class Choices(NamedTuple):
    field: str = ""
    width_m: float | None = None  # Of the logged machine
    farm: str = ""  # These two are as for `LoggedMission`.
    task: str = ""


def _split(given: str) -> tuple[Path, list[str]]:
    """`PATH:TASK,TASK` names tasks of task data. A path or a task's name may have a colon of its own."""
    cuts = [len(given), *(index for index in reversed(range(1, len(given))) if given[index] == ":")]
    for cut in cuts if given else ():
        if (path := Path(given[:cut]).expanduser()).exists():
            return path, names_in(given[cut + 1 :])
    raise BadInput(f"There is no file or folder {given!r}.")


def _open(given: str, choices: Choices, resources: ExitStack) -> Run | TaskData:
    path, tasks = _split(given)
    if path.name in (RESULT, REPORT, ITINERARY, *PLAN_FILES):
        path = path.parent
    is_log = any(any(path.glob(names)) for names in _OF_LOGS) if path.is_dir() else path.suffix.lower() not in SUFFIXES
    if not (is_log or (path / SUMMARY).is_file()):
        if path.is_dir() and not main_files(path):
            raise BadInput(f"The folder {path} holds no mission's log, no plan and no TASKDATA.XML.")
        return TaskData(str(path), path, tasks, resources)
    if tasks:
        raise BadInput(f"Only task data has tasks to choose from, so leave out ':{listed(tasks)}' after {path}.")
    return logged_run(given, LoggedMission(path, choices.farm, choices.task)) if is_log else planned_run(given, path)


def _named_plot(name: str, exports: list[TaskData], ours: list[Run]) -> Plot:
    for data in exports:
        found = [field for field in data.fields() if is_named(name, field.id)]
        found = found or [field for field in data.fields() if is_named(name, field.name)]
        if len(found := found or [field for field in data.fields() if is_named(name, field.code)]) > 1:
            ids = [field.id for field in found]
            raise data.choice(
                f"has {len(ids)} fields named {name!r}",
                [task for task in data.tasks if task.field and task.field.id in ids],
            )
        if found:
            return data.plot_of(found[0])
    plots = [plot for run in ours for plot in run.plots]
    if own := [plot for plot in plots if plot.name == name] or [plot for plot in plots if is_named(name, plot.name)]:
        return own[0]
    if exports:
        raise exports[0].choice(f"has no logged field with a boundary that is named {name!r}")
    raise unknown("field", name, dict.fromkeys(plot.name for plot in plots))


def _implied_plot(exports: list[TaskData], ours: list[Run]) -> Plot | None:
    """The terminal's boundary comes first. Without a time log no field is implied, and whole runs are compared."""
    plots = [plot for run in ours for plot in run.plots]
    for data in (data for data in exports if len(data.fields()) == 1):
        return data.plot_of(data.fields()[0])
    for data in (data for data in exports if data.fields()):
        shared = [field for field in data.fields() if any(is_same_ground(field.boundary, own.shape) for own in plots)]
        if len(shared) == 1:
            return data.plot_of(shared[0])
        if plots and not shared:
            raise data.choice(f"has no logged field that lies where {ours[0].name} works")
        ids = [field.id for field in shared or data.fields()]
        tasks = [task for task in data.tasks if task.field and task.field.id in ids]
        raise data.choice(f"has time logs of {len(ids)} fields, and one is compared at a time", tasks if plots else ())
    if exports and any(not is_same_ground(plots[0].shape, plot.shape) for plot in plots):
        names = listed(dict.fromkeys(plot.name for plot in plots))
        raise BadInput(f"{exports[0].name} has no boundary. Choose the field that it worked with --field: {names}.")
    return plots[0] if exports and plots else None


def gather(given: Sequence[str], choices: Choices) -> tuple[list[Run], Plot | None]:
    """The runs in the given order, and the field to measure them on if there is one."""
    with ExitStack() as resources:
        sources = [_open(each, choices, resources) for each in given]
        exports = [each for each in sources if isinstance(each, TaskData)]
        ours = [each for each in sources if isinstance(each, Run)]
        if choices.width_m and not exports:
            raise BadInput("--width-m is the width of a logged machine, and none of these runs is a time log.")
        plot = _named_plot(choices.field, exports, ours) if choices.field else _implied_plot(exports, ours)
        return [each if isinstance(each, Run) else each.run_on(plot, choices.width_m) for each in sources], plot
