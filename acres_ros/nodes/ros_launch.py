"""The graphs as launch descriptions. Only this module needs the `launch` packages."""

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from acres_ros.core.errors import BadInput
from acres_ros.missions.arguments import GraphArguments, HarvestArguments, Named, ReplayArguments
from acres_ros.missions.console import say
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.graph import Graph, harvest_graph, replay_graph, scouting_graph
from launch import LaunchContext, LaunchDescription

_Describe = Callable[[Any, ExitStack], Graph]


def _on_exit(
    graph: Graph, running: set[str], resources: ExitStack, name: str, event: Any, context: LaunchContext
) -> list[Any]:
    if not context.is_shutdown:
        graph.watch.process_ended(name, event.returncode)
    running.discard(name)
    if not running:  # One launch service may run several graphs in turn.
        resources.close()
    return [] if context.is_shutdown else [Shutdown(reason=f"{name} has ended")]


def _start_nodes(kind: type[Named], describe: _Describe, context: LaunchContext) -> list[Any]:
    resources = ExitStack()
    atexit.register(resources.close)
    try:
        graph = describe(kind.parse({name: context.launch_configurations[name] for name in kind.offered()}), resources)
    except BadInput as error:
        say(f"error: {error}")
        raise SystemExit(Exit.BAD_INPUT) from None
    resources.callback(graph.watch.conclude)
    running = {name for name, _ in graph.processes}
    return [
        Node(
            executable=executable,
            arguments=arguments,
            exec_name=name,
            additional_env=graph.environment,
            output="screen",
            sigterm_timeout=str(graph.shutdown_s),
            sigkill_timeout="1",
            on_exit=partial(_on_exit, graph, running, resources, name),
        )
        for name, (executable, *arguments) in graph.processes
    ]


def _description(kind: type[Named], describe: _Describe, **defaults: object) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=None if field.is_required() else str(defaults.get(name, field.default)),
            description=field.description,
        )
        for name, field in kind.offered().items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=partial(_start_nodes, kind, describe))])


def scouting_description() -> LaunchDescription:
    """One process a node by default, as is usual under `ros2 launch`."""
    return _description(GraphArguments, scouting_graph, composed=False)


def harvest_description() -> LaunchDescription:
    return _description(HarvestArguments, harvest_graph, composed=False)


def replay_description() -> LaunchDescription:
    return _description(ReplayArguments, replay_graph)
