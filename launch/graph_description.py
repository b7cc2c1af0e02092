"""What the launch files share: one of our graphs as a launch description.

`ros2` may run under a Python that has none of our libraries, so the files in this folder import only `launch` and the
standard library, and load each other by path.
"""

import atexit
import runpy
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessStart

from launch import LaunchContext, LaunchDescription

_loaded = runpy.run_path(str(Path(__file__).with_name("helper_process.py")))
Helper, find_helper = _loaded["Helper"], _loaded["find_helper"]


def _inherited_ros_arguments(context: LaunchContext) -> list[str]:
    """What `SetParameter` and `SetRemap` in a user's launch file ask of every node."""
    words = ["--ros-args"]
    for parameter in context.launch_configurations.get("global_params", []):
        if isinstance(parameter, tuple):
            words += ["-p", f"{parameter[0]}:={parameter[1]}"]
        else:
            words += ["--params-file", str(parameter)]
    for source, target in context.launch_configurations.get("ros_remaps", []):
        words += ["-r", f"{source}:={target}"]
    return words


def _on_start(helper: Any, event: Any, _: LaunchContext) -> None:
    helper.ask({"started": event.pid})


def _on_exit(helper: Any, running: set[str], name: str, event: Any, context: LaunchContext) -> list[Any]:
    if not context.is_shutdown:
        helper.ask({"ended": name, "code": event.returncode})
    running.discard(name)
    if not running:  # One launch service may run several graphs in turn.
        helper.close()
    return [] if context.is_shutdown else [Shutdown(reason=f"{name} has ended")]


def _start_nodes(helper_command: list[str], names: list[str], context: LaunchContext) -> list[Any]:
    given = {name: context.launch_configurations[name] for name in names}
    given["namespace"] = given["namespace"] or context.launch_configurations.get("ros_namespace", "")
    helper = Helper(helper_command)
    atexit.register(helper.close)
    graph = helper.prepare(given)
    actions, running = [], set(graph["commands"])
    for name, command in graph["commands"].items():
        process = ExecuteProcess(
            cmd=[*command, *_inherited_ros_arguments(context)],
            name=name,
            additional_env=graph["environment"],
            output="screen",
            sigterm_timeout=str(graph["shutdown_s"]),
            sigkill_timeout="1",
            on_exit=partial(_on_exit, helper, running, name),
        )
        started = OnProcessStart(target_action=process, on_start=partial(_on_start, helper))
        actions += [RegisterEventHandler(started), process]
    return actions


def description_of(graph_name: str) -> LaunchDescription:
    helper_command, arguments = find_helper(graph_name)
    declarations = [DeclareLaunchArgument(name, **details) for name, details in arguments.items()]
    start = OpaqueFunction(function=partial(_start_nodes, helper_command, list(arguments)))
    return LaunchDescription([*declarations, start])
