"""The Task interface, and the registry of tasks. docs/extending.md tells how to add one."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import is_plugin, load_class, registered
from acres_ros.core.settings import overlay, read_yaml
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.settings import Settings, settings_with
from acres_ros.runtime.topics import STATE, TRAFFIC, Topic, Topics, Wiring
from acres_ros.vehicle.files import RANGER

if TYPE_CHECKING:
    from acres_ros.runtime.mission import Mission

GROUP = "acres_ros.tasks"
DEFAULT_TASK = "scouting"


class Task:
    """What a command or a node must know of a task before it opens a farm: its arguments, settings and topics.

    The work itself is in the methods of its `Mission`.
    """

    summary = ""  # One sentence for the command line's help
    arguments: type[Arguments] = Arguments
    wiring = Wiring()
    # The columns of `acres export` beside the truth. A `leg` is followed by its phase and its field.
    exported: ClassVar[Mapping[Topic, Sequence[str]]] = {
        STATE: ("leg", "progress_m", "cross_track_m", "coverage", "reward")
    }
    plan_ignores: tuple[str, ...] = ()  # The arguments that `acres plan` refuses, since they change no plan

    def mission_type(self) -> "type[Mission]":
        raise BadInput(f"The task {type(self).__name__} has no method `mission_type`.")

    def mission_type_for(self, arguments: Any) -> "type[Mission]":
        """For a task whose arguments choose among several."""
        return self.mission_type()

    def settings_with(self, changes: dict[str, Any], vehicle: str) -> Settings:
        return settings_with(changes, vehicle)

    def wiring_of(self, machine: str) -> Wiring:
        """Of one of a team, by its name."""
        return self.wiring

    def settings_of(self, machine: str, settings: Settings) -> Settings:
        return settings

    def stored_settings(self, stored: dict[str, Any]) -> Settings:
        """Those of a log, which an earlier release may have written. Its vehicle's file need not exist."""
        return self.settings_with(stored, RANGER)

    def share_done(self, state: Any, route_m: float) -> float:
        """From 0 to 1, for the feedback of the run_mission action."""
        return float(state.progress_m / route_m)


@cache
def load_task(name: str) -> Task:
    """By the name of an entry point, or as `module:Class`."""
    if not is_plugin(place := registered(GROUP).get(name, name)):
        raise unknown("task", name, [*registered(GROUP), "module:Class"])
    if not issubclass(kind := load_class(place, "task"), Task):
        raise BadInput(f"The task {name!r} is no subclass of acres_ros.runtime.task.Task.")
    return kind()


def arguments_for(task: str, given: Mapping[str, object]) -> Arguments:
    return load_task(task).arguments.parse({**given, "task": task})


def plan_arguments(task: str, given: Mapping[str, object]) -> Arguments:
    """For a plan that is not driven. It refuses those that would change nothing."""
    kind = load_task(task)
    if names := [name for name in given if name in kind.plan_ignores or name not in kind.arguments.model_fields]:
        tasks = {other: load_task(other) for other in registered(GROUP)}
        whose = [key for key, own in tasks.items() if names[0] in set(own.arguments.model_fields) - {*own.plan_ignores}]
        advice = f"Add --task {whose[0]}, or leave it out" if whose else "Leave it out"
        raise BadInput(f"--{names[0]} has no part in a plan of the task {task}. {advice}.")
    return arguments_for(task, given)


def read_config(config: str) -> dict[str, Any]:
    """From a YAML file, or from the text itself if that is in braces: `{driver: {cruise_mps: 3}}`."""
    if not (config.lstrip().startswith("{") and config.rstrip().endswith("}")):
        return read_yaml(Path(config).expanduser()) if config else {}
    try:
        return dict(YAML(typ="safe").load(config))
    except (YAMLError, ValueError) as error:
        raise BadInput(f"The config {config} is not valid YAML: {error}") from error


def load_task_settings(arguments: Arguments, changes: Mapping[str, Any] | None = None) -> Settings:
    """The task's defaults, with the vehicle, the user's file and then the changes laid over them."""
    task, vehicle = load_task(arguments.task), arguments.vehicle
    settings = task.settings_with(read_config(arguments.config), vehicle)
    return task.settings_with(overlay(settings.model_dump(mode="json"), changes), vehicle) if changes else settings


def task_of_log(stored: Mapping[str, Any], has_details: bool, allowed: str = "") -> str:
    """From a log's arguments. Opening a log imports no class that it names, unless the user has named it too."""
    name = stored.get("task") or ("harvest" if has_details else DEFAULT_TASK)  # Earlier releases stored no task.
    if name not in (*registered(GROUP), allowed):
        raise BadInput(f"This log is of the task {name!r}, which is not installed. To import it, give it as --task.")
    return name


def logged_topics(stored: Mapping[str, Any]) -> Topics:
    """All that a log with these arguments may hold. Its task need not be installed."""
    tasks = {name: load_task(name) for name in registered(GROUP)}
    every = [topic for task in tasks.values() for topic in task.wiring.logged]
    if (name := stored.get("task")) in tasks and (machines := arguments_for(name, stored).machine_names()):
        own = (topic.of(machine) for machine in machines for topic in tasks[name].wiring_of(machine).logged)
        every = [*own, STATE, TRAFFIC]
    return tuple(dict.fromkeys(every))


def state_topics() -> Topics:
    return tuple({STATE, *(load_task(name).wiring.state for name in registered(GROUP))})
