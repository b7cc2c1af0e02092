"""`acres launch`, `acres bridge` and `acres env`."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from acres_ros.cli.missions import command_for_each_task, option
from acres_ros.core.errors import BadInput
from acres_ros.runtime.arguments import Named
from acres_ros.runtime.replay_arguments import ReplayArguments
from acres_ros.tasks.scouting.arguments import ScoutingArguments

Pairs = Annotated[list[str] | None, typer.Argument(metavar="NAME:=VALUE...")]


def launch_graph(describe: Callable[[Any, ExitStack], Any], arguments: Named, quiet: bool = False) -> int:
    from acres_ros.ros.launch.launchers import launch

    with ExitStack() as resources:
        return launch(describe(arguments, resources), quiet)


def _given(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if ":=" not in pair:
            raise BadInput(f"Arguments have the form name:=value, and {pair!r} has no ':='. Quote a value with spaces.")
    return dict(pair.split(":=", 1) for pair in pairs or [])


def _epilog(kind: type[Named]) -> str:
    return "\n\n".join(
        f"{key}:={'' if field.is_required() else field.default}  {field.description}"
        for key, field in kind.offered().items()
    )


def _add_launch(app: typer.Typer, name: str) -> None:
    from acres_ros.runtime.task import arguments_for, load_task

    def command(pairs: Pairs = None) -> None:
        if "task" in (given := _given(pairs)):
            raise BadInput(f"The command has named the task {name} already, so leave out task:={given['task']}.")
        arguments = arguments_for(name, given)
        from acres_ros.ros.launch.graph import mission_graph

        raise typer.Exit(launch_graph(mission_graph, arguments))

    task = load_task(name)
    app.command(name, help=task.summary, epilog=_epilog(task.arguments))(command)


launch_app = typer.Typer(
    cls=command_for_each_task(_add_launch),
    help="Start a ROS 2 graph, with the arguments of its launch file. A task of your own may be given as module:Class.",
    no_args_is_help=True,
)
bridge_app = typer.Typer(help="Attach an external simulator.", no_args_is_help=True)


@launch_app.command("replay", epilog=_epilog(ReplayArguments))
def launch_replay(pairs: Pairs = None) -> None:
    """Play a log onto the topics."""
    arguments = ReplayArguments.parse(_given(pairs))
    from acres_ros.ros.launch.graph import replay_graph

    raise typer.Exit(launch_graph(replay_graph, arguments))


@launch_app.command("sim", epilog=_epilog(ScoutingArguments))
def launch_sim(pairs: Pairs = None) -> None:
    """Our simulator alone, as an external one. Give it the mission's arguments, and task:=harvest for the combine."""
    from acres_ros.ros.launch.graph import sim_graph
    from acres_ros.runtime.task import DEFAULT_TASK, arguments_for

    given = _given(pairs)
    raise typer.Exit(launch_graph(sim_graph, arguments_for(given.get("task", DEFAULT_TASK), given)))


@launch_app.command(hidden=True)
def helper(name: str) -> None:
    """Started by the launch files."""
    from acres_ros.ros.launch.graph import mission_graph, replay_graph
    from acres_ros.ros.launch.launchers import serve_launch_file
    from acres_ros.runtime.task import load_task

    if name == "replay":
        raise typer.Exit(serve_launch_file(ReplayArguments, replay_graph))
    raise typer.Exit(serve_launch_file(load_task(name).arguments, mission_graph, task=name))


@bridge_app.command()
def check(
    context: typer.Context,
    farm: str = option("farm"),
    vehicle: str = option("vehicle"),
    bridge: str = option("bridge"),
    namespace: str = option("namespace"),
    config: str = option("config"),
) -> None:
    """Try a running simulator against the contract. It resets the vehicle and drives it some metres each way."""
    from acres_ros.ros.launch.graph import check_graph

    raise typer.Exit(launch_graph(check_graph, ScoutingArguments.parse(context.params)))


def env() -> None:
    """Let your own nodes and ROS tools join the graph. It prints the exports for eval "$(acres env)"."""
    from acres_ros.ros.environment import loopback_environment, ros_environment

    for name, value in (ros_environment() | loopback_environment()).items():
        print(f"export {name}={shlex.quote(value)}" if value else f"unset {name}")
