"""`acres agent harvest` and `acres mcp`."""

import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

import typer

from acres_ros.cli.missions import option
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command
from acres_ros.tasks.harvest.arguments import HarvestArguments

_PICTURES = typer.Option(True, help="Send the job map and the camera's picture at each wake")


def _arguments(context: typer.Context) -> HarvestArguments:
    return HarvestArguments.parse({k: v for k, v in context.params.items() if k in HarvestArguments.offered()})


def harvest(
    context: typer.Context,
    model: str = option("model"),
    model_url: str = option("model_url"),
    farm: str = option("farm"),
    fields: str = option("fields", HarvestArguments),
    level: str = option("level", HarvestArguments),
    condition: str = option("condition"),
    seed: int = option("seed", HarvestArguments),
    scenario: str = option("scenario", HarvestArguments),
    out: str = option("out"),
    config: str = option("config"),
    pictures: bool = _PICTURES,
) -> None:
    """Let a language model run a harvest through tool calls."""
    from acres_ros.llm.client import check_endpoint

    arguments = _arguments(context)
    check_endpoint(model_url, model)

    from acres_ros.agents.skills.agent import run_agent
    from acres_ros.runtime.results import exit_code
    from acres_ros.tasks.harvest.mission import resolve_harvest

    raise typer.Exit(exit_code(run_agent(resolve_harvest(arguments), model_url, model, pictures)))


def mcp(
    context: typer.Context,
    farm: str = option("farm"),
    fields: str = option("fields", HarvestArguments),
    level: str = option("level", HarvestArguments),
    condition: str = option("condition"),
    seed: int = option("seed", HarvestArguments),
    scenario: str = option("scenario", HarvestArguments),
    out: str = option("out"),
    config: str = option("config"),
    pictures: bool = _PICTURES,
    files: bool = typer.Option(True, help="Write the log, the result and the report; the last answer has the score"),
) -> None:
    """Serve the tools of one harvest to an MCP client, on standard input and output."""
    arguments = _arguments(context)
    if find_spec("mcp") is None:
        raise BadInput(f"The MCP server needs an extra: {install_command('mcp')}")

    with redirect_stdout(sys.stderr):
        from acres_ros.agents.skills.server import serve
        from acres_ros.tasks.harvest.mission import resolve_harvest

        mission = resolve_harvest(arguments)
    raise typer.Exit(serve(mission, pictures, files))
