"""A terminal's export as users have it: a folder, a zip file or one file of it. And the choice among its tasks."""

import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from shapely import Geometry

from acres_ros.comparison.runs import Kind, Plot, Run, Track, is_same_ground, laid_flat, shape_in_degrees
from acres_ros.comparison.settings import compare_settings
from acres_ros.comparison.ways import way_of
from acres_ros.core.errors import BadInput
from acres_ros.core.text_tables import TextTable
from acres_ros.farm.readers.files import files_of, naming_errors, unpack_without_rasters
from acres_ros.farm.readers.isoxml import files_beside, read_isoxml
from acres_ros.farm.readers.layer import Part, text_of
from acres_ros.farm.readers.time_logs import LoggedField, LoggedTask, read_logged_tasks, read_time_log
from acres_ros.farm.shapes import valid
from acres_ros.farm.source import Datum
from acres_ros.runtime.arguments import listed

SUFFIXES = (".zip", ".xml", ".bin")
_MAIN = "TASKDATA.XML"


def main_files(folder: Path) -> list[Path]:
    return [path for path in files_of(folder) if path.name.upper() == _MAIN]


def is_named(name: str, *names: str) -> bool:
    return text_of(name).casefold() in (each.casefold() for each in names if each)


def _name_of(field: LoggedField) -> str:
    return field.name or field.code or field.id


def _has_boundary(field: LoggedField | None) -> bool:
    return bool(field and valid(field.boundary).area)


class TaskData:
    """`tasks` are those that the user may mean. `is_chosen` says that they have named them."""

    def __init__(self, name: str, path: Path, chosen: Sequence[str], resources: ExitStack) -> None:
        """`name` is the path as the user gave it. A zip file stays unpacked until the resources are closed."""
        self.name, self.is_chosen = name, bool(chosen)
        self._title = f"{name}:{listed(chosen)}" if chosen else name
        with self._reading():
            self._path = self._file_in(path, resources)
            self._main = files_beside(self._path).get(_MAIN)
            self.tasks = read_logged_tasks(self._main) if self._main else []
            if self._path.name.upper().startswith("TLG"):
                self.tasks, self.is_chosen = [self._task_of_log(self._path.stem.upper())], True
            if not self.tasks:
                raise BadInput(
                    "it has no task with a time log (TLG). Export the task from the terminal once it has run."
                )
        if chosen:
            self.tasks = sorted({task.id: task for task in map(self._task, chosen)}.values(), key=lambda t: t.started)

    def _reading(self) -> AbstractContextManager[None]:
        return naming_errors(f"Cannot read {self.name}")

    def _file_in(self, path: Path, resources: ExitStack) -> Path:
        if path.is_file() and path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                unpack_without_rasters(archive, path := Path(resources.enter_context(TemporaryDirectory())))
        if path.is_file():
            if path.name.upper() != _MAIN and not path.name.upper().startswith("TLG"):
                raise BadInput(f"it is neither a {_MAIN} nor a time log, such as TLG00001.BIN.")
            return path
        if len(found := main_files(path)) > 1:
            folders = ", ".join(str(main.parent.relative_to(path)) for main in found)
            raise BadInput(f"it holds {len(found)} sets of task data. Give one of these folders in it: {folders}.")
        if not found:
            raise BadInput(f"it holds no {_MAIN}.")
        return found[0]

    def _task_of_log(self, log: str) -> LoggedTask:
        own = (task for task in self.tasks if log in map(str.upper, task.logs))
        return next(own, LoggedTask("", "", "", None, []))._replace(logs=[log])

    def _task(self, name: str) -> LoggedTask:
        found = [task for task in self.tasks if is_named(name, task.id)]
        if len(found := found or [task for task in self.tasks if is_named(name, task.name)]) != 1:
            raise self.choice(f"has {len(found) or 'no'} logged tasks named {name!r}", found)
        return found[0]

    def choice(self, problem: str, tasks: Sequence[LoggedTask] = ()) -> BadInput:
        """The refusal that lists these tasks, or else all, and says how to choose."""
        tasks, rows = tasks or self.tasks, []
        for task in tasks:
            field = task.field or LoggedField("", "", "", None)
            area = f"{laid_flat(field.boundary)[0].area / 1e4:.1f}" if _has_boundary(task.field) else ""
            rows.append([task.id, task.name, task.started, field.id, field.name, area])
        table = TextTable(f"{self.name} {problem}.", ["Task", "Name", "Started", "Field", "Name", "ha"], rows)
        advice = f"Choose a task as in {self.name}:{tasks[0].id}"
        if (
            len(fields := dict.fromkeys(task.field.id for task in tasks if task.field and _has_boundary(task.field)))
            > 1
        ):
            advice += f", or a field as in --field {next(iter(fields))}"
        elif tasks[1:]:
            advice += f", or several that make one job as in {self.name}:{tasks[0].id},{tasks[1].id}"
        return BadInput(f"{table.plain()}\n{advice}.")

    def fields(self) -> list[LoggedField]:
        """Those of its tasks that have a boundary."""
        return [
            *{task.field.id: task.field for task in self.tasks if task.field and _has_boundary(task.field)}.values()
        ]

    def plot_of(self, field: LoggedField) -> Plot:
        assert self._main
        shape, datum = laid_flat(field.boundary)
        near = shape_in_degrees(shape.buffer(compare_settings().near_m), datum)
        with self._reading():
            (layer,) = read_isoxml(self._main, Part())
        things = [
            (thing, values)
            for thing, values in zip(layer.shapes, layer.properties, strict=True)
            if values["kind"] != "field"
            and (values.get("field") == _name_of(field) if values["kind"] == "guidance" else near.intersects(thing))
        ]
        return Plot(_name_of(field), field.boundary, things)

    def _tasks_on(self, plot: Plot | None) -> list[LoggedTask]:
        """Two tasks on one field may be a ploughing and a harvest, so they are added up only if the user says so."""
        if self.is_chosen or len(self.tasks) == 1:
            return self.tasks
        if plot is None:
            raise self.choice(f"has {len(self.tasks)} logged tasks")
        ids = [field.id for field in self.fields() if is_same_ground(field.boundary, plot.shape)]
        if len(own := [task for task in self.tasks if task.field and task.field.id in ids]) != 1:
            raise self.choice(f"has {len(own) or 'no'} logged tasks on the field {plot.name}", own)
        return own

    def run_on(self, plot: Plot | None, width_m: float | None) -> Run:
        """A width that is given replaces the logged one."""
        tasks = self._tasks_on(plot)
        with self._reading():
            logs = [read_time_log(self._path, name) for task in tasks for name in task.logs]
            if not (placed := [log for log in logs if len(log.places)]):
                raise BadInput(
                    f"{', '.join(log for task in tasks for log in task.logs)} has no record with a position."
                )
        way, fuels_l = (
            way_of(placed, Datum(*placed[0].places[len(placed[0].places) // 2])),
            [log.fuel_l for log in logs],
        )
        totals = {"time_s": way.time_s, "distance_m": way.distance_m}
        fields: dict[str, Geometry] = {
            _name_of(task.field): task.field.boundary for task in tasks if task.field and _has_boundary(task.field)
        }
        about = {
            "task": ", ".join(f"{task.id} {task.name}".strip() for task in tasks),
            "started": tasks[0].started,
            "fields": list(fields),
        }
        return Run(
            name=self._title,
            kind=Kind.LOGGED,
            tracks=[Track("", placed)],
            plots=[Plot(*field) for field in fields.items()],
            width_m=width_m or max((log.width_m for log in logs if log.width_m), default=None),
            about={name: value for name, value in about.items() if value},
            totals=totals | ({"fuel_l": sum(filter(None, fuels_l))} if any(fuels_l) else {}),
        )
