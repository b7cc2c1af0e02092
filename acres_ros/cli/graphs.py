"""`acres launch`, `acres bridge` and `acres env`."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated

import typer

from acres_ros.cli.missions import option
from acres_ros.core.errors import BadInput
from acres_ros.missions.arguments import GraphArguments, HarvestArguments, Named, ReplayArguments

launch_app = typer.Typer(help="Start a ROS 2 graph.", no_args_is_help=True)
bridge_app = typer.Typer(help="Attach an external simulator.", no_args_is_help=True)

_GRAPHS: dict[str, tuple[type[Named], str]] = {
    "scouting": (GraphArguments, "Scout fields, with the arguments of scouting.launch.py."),
    "harvest": (HarvestArguments, "Harvest fields, with the arguments of harvest.launch.py."),
    "replay": (ReplayArguments, "Play a log, with the arguments of replay.launch.py."),
    "sim": (GraphArguments, "Our simulator alone, as an external one: takes farm, condition, seed, rate and config."),
}


def launch_graph(name: str, arguments: Named, quiet: bool = False) -> int:
    from acres_ros.nodes import graph
    from acres_ros.nodes.launcher import launch

    with ExitStack() as resources:
        return launch(getattr(graph, f"{name}_graph")(arguments, resources), quiet)


def _launcher(name: str, kind: type[Named]) -> Callable[..., None]:
    def command(pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME:=VALUE...")] = None) -> None:
        given = {}
        for pair in pairs or []:
            key, separator, value = pair.partition(":=")
            if not separator:
                raise BadInput(
                    f"Arguments have the form name:=value, and {pair!r} has no ':='. Quote a value with spaces."
                )
            given[key] = value
        raise typer.Exit(launch_graph(name, kind.parse(given)))

    return command


for _name, (_kind, _help) in _GRAPHS.items():
    _epilog = "\n\n".join(
        f"{key}:={'' if field.is_required() else field.default}  {field.description}"
        for key, field in _kind.offered().items()
    )
    launch_app.command(_name, help=_help, epilog=_epilog)(_launcher(_name, _kind))


@launch_app.command(hidden=True)
def helper(name: str) -> None:
    """Started by the launch files."""
    from acres_ros.nodes import graph
    from acres_ros.nodes.ros_launch import serve_launch_file

    raise typer.Exit(serve_launch_file(_GRAPHS[name][0], getattr(graph, f"{name}_graph")))


@bridge_app.command()
def check(
    context: typer.Context,
    farm: str = option("farm"),
    bridge: str = option("bridge", GraphArguments),
    namespace: str = option("namespace", GraphArguments),
    config: str = option("config"),
) -> None:
    """Try a running simulator against the contract. It resets the vehicle and drives it some metres each way."""
    raise typer.Exit(launch_graph("check", GraphArguments.parse(context.params)))


def env() -> None:
    """Print the exports that let your own nodes and ROS tools join the graph: eval "$(acres env)"."""
    from acres_ros.nodes.interfaces import ros_environment
    from acres_ros.nodes.network import loopback_environment

    for name, value in (ros_environment() | loopback_environment()).items():
        print(f"export {name}={shlex.quote(value)}" if value else f"unset {name}")
