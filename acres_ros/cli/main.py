"""The `acres` command. Each command imports what it needs when it runs, so that help and errors come at once."""

import sys
from typing import Annotated

import typer

import acres_ros
from acres_ros.cli.agents import agent_app, harvest, mcp
from acres_ros.cli.compare import compare
from acres_ros.cli.evaluation import eval_app
from acres_ros.cli.export import export
from acres_ros.cli.farm import farm_app
from acres_ros.cli.graphs import bridge_app, env, launch_app
from acres_ros.cli.logs import replay
from acres_ros.cli.missions import plan, run_app
from acres_ros.cli.vehicle import vehicle_app
from acres_ros.core.console import escape_what_cannot_be_shown, say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal
from acres_ros.core.stopping import Exit
from acres_ros.core.tuning import tune_process

app = typer.Typer(
    help="Plans, drives and scores farm missions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing Rich would be a quarter of the time of `acres --help`.
)
app.add_typer(launch_app, name="launch")
app.add_typer(run_app, name="run")
app.add_typer(farm_app, name="farm")
app.add_typer(vehicle_app, name="vehicle")
app.add_typer(eval_app, name="eval")
app.add_typer(agent_app, name="agent")
app.add_typer(bridge_app, name="bridge")
agent_app.command()(harvest)
for command in (plan, replay, export, compare, env, mcp):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"acres {acres_ros.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_process()
    escape_what_cannot_be_shown()
    try:
        app()
    except (BadInput, OSError) as error:
        say(f"error: {as_refusal(error)}")
        sys.exit(Exit.BAD_INPUT)
