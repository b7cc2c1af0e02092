"""From arguments to a mission: loads its settings, checks them and opens its farm."""

import re
from pathlib import Path

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import out_folder
from acres_ros.farm.model import Farm
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.task import load_task, load_task_settings


def checked_settings(arguments: Arguments, in_graph: bool = False) -> Settings:
    """The settings, after all the checks that need no farm."""
    settings = load_task_settings(arguments)
    drivers = [arguments.of_machine(name).driver for name in arguments.machine_names()] or [arguments.driver]
    if EXTERNAL_DRIVER in drivers and not in_graph:
        raise BadInput("The driver external is a ROS node of your own, so it needs the graph: acres launch.")
    load_task(arguments.task).mission_type_for(arguments).check(arguments, settings)
    return settings


def mission_on(farm: Farm, settings: Settings, arguments: Arguments, out: Path) -> Mission:
    return load_task(arguments.task).mission_type_for(arguments).on(farm, settings, arguments, out)


def resolve(arguments: Arguments, kind: str = "", in_graph: bool = False) -> Mission:
    """`kind` names the folder of the results, if none is given. By default the task does."""
    settings = checked_settings(arguments, in_graph)
    out = out_folder(arguments.out, kind or re.split(r"[:.]", arguments.task)[-1].lower())
    return mission_on(open_farm(arguments.farm, settings.for_the_farm()), settings, arguments, out)
