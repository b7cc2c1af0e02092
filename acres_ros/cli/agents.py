"""`acres agent`, `acres mcp` and `acres eval budget`."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from acres_ros.cli.evaluation import conclude, eval_app
from acres_ros.cli.missions import option
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output, is_out_of_room, out_folder
from acres_ros.core.plugins import describe, install_command, is_plugin
from acres_ros.core.stopping import Exit
from acres_ros.runtime.arguments import names_in
from acres_ros.tasks.harvest.arguments import HarvestArguments

agent_app = typer.Typer(help="Let a language model drive.", no_args_is_help=True)

Model = Annotated[str, typer.Option(help="The language model's name; or, with no address, scripted or idle")]
Url = Annotated[str, typer.Option(help="Its OpenAI-compatible address. A key comes from OPENAI_API_KEY.")]
Scenarios = Annotated[str, typer.Option(help="Comma-separated; by default all")]
Seeds = Annotated[list[int] | None, typer.Option(min=0, max=2**62, help="May be repeated; by default 0 to 3")]
Turns = Annotated[int | None, typer.Option(help="The most replies; by default the body's")]
MaxHold = Annotated[int | None, typer.Option(help="The most steps of one; by default the body's")]
Farm = Annotated[str, typer.Option(help="For ranger-nav; by default the demo farm")]
Config = Annotated[Path | None, typer.Option(help="A YAML file whose `model` section sets time-outs and tokens")]


@contextmanager
def _users_body(name: str) -> Iterator[None]:
    """An exception from a user's class is theirs to mend."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BadInput) or is_out_of_room(error) or not is_plugin(name):
            raise
        raise BadInput(f"The body {name!r} raised {describe(error)}.") from error


def _navigate(
    context: typer.Context,
    body: Annotated[str, typer.Argument(help="module:Class, or the name of an entry point in acres_ros.bodies")],
    model: Model = "",
    model_url: Url = "",
    scenario: Scenarios = "",
    seed: Seeds = None,
    turns: Turns = None,
    max_hold: MaxHold = None,
    farm: Farm = "",
    out: str = option("out"),
    config: Config = None,
) -> None:
    from acres_ros.agents.turns.playing import Played, play, player_of
    from acres_ros.agents.turns.report import FILES, write_report
    from acres_ros.agents.turns.task import load_task
    from acres_ros.runtime.settings import load_settings

    task, player = load_task(body, farm, turns, max_hold), player_of(model, model_url, load_settings(config).model)
    episodes = task.episodes(names_in(scenario), list(dict.fromkeys(seed or ())))
    folder, played, code = out_folder(out, context.command.name or ""), list[Played](), Exit.SUCCESS
    with Output(folder, FILES) as output, _users_body(body):
        try:
            play(task, episodes, player, played)
        except KeyboardInterrupt:
            code = Exit.INTERRUPTED
        if played:
            is_whole = len(played) == len(episodes) and not played[-1].result["reason"]
            print(write_report(task, model, played, output, is_whole))
    raise typer.Exit(code or any(result["reason"] or not result["replay_ok"] for _, result in played))


def _of_body(body: str) -> Callable[..., None]:
    """The same command with its body given."""

    def command(**values: Any) -> None:
        _navigate(body=body, **values)

    signature = inspect.signature(_navigate)
    kept = [parameter for parameter in signature.parameters.values() if parameter.name != "body"]
    command.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in kept}
    return command


agent_app.command("ranger-nav", help="Drive the Ranger to a waypoint, on a budget of replies.")(_of_body("ranger-nav"))
agent_app.command("crow-nav", help="Fly a crow to a waypoint, on a budget of replies.")(_of_body("crow-nav"))
agent_app.command("body", help="The same with a body of your own.")(_navigate)


@agent_app.command("replay")
def replay_command(
    results: Annotated[Path, typer.Argument(help="The folder of a waypoint task, or its results.json")],
    body: Annotated[str, typer.Option(help="The class, if it was a module:Class")] = "",
) -> None:
    """Play stored replies again, with no model. Each turn is compared."""
    from acres_ros.agents.turns.playing import replay

    with _users_body(body):
        count, differences = replay(results, body)
    print(*differences, f"{count - len(differences)} of {count} transcripts replay exactly.", sep="\n")
    raise typer.Exit(bool(differences))


@eval_app.command("budget")
def budget_command(
    body: Annotated[str, typer.Argument(help="ranger-nav, crow-nav or module:Class")],
    turns: Turns = None,
    max_hold: MaxHold = None,
    farm: Farm = "",
    out: str = option("out"),
) -> None:
    """The return and arrival of a body's scripted controller. They are given by hold and by number of turns."""
    from acres_ros.agents.turns.budget import measure_budget
    from acres_ros.agents.turns.task import load_task
    from acres_ros.evaluation.checks import REPORTS

    task, folder = load_task(body, farm, turns, max_hold), out_folder(out, "budget")
    with Output(folder, REPORTS) as output:
        with _users_body(body):
            check = measure_budget(task)
        conclude(check, body, "", output)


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
    carts: int = option("carts", HarvestArguments),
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
    carts: int = option("carts", HarvestArguments),
    out: str = option("out"),
    config: str = option("config"),
    pictures: bool = _PICTURES,
    files: bool = typer.Option(True, help="Write the log, the result and the report; the last answer has the score"),
) -> None:
    """Serve the tools of one harvest to an MCP client. It uses standard input and output."""
    arguments = _arguments(context)
    if find_spec("mcp") is None:
        raise BadInput(f"The MCP server needs an extra: {install_command('mcp')}")

    with redirect_stdout(sys.stderr):
        from acres_ros.agents.skills.server import serve
        from acres_ros.tasks.harvest.mission import resolve_harvest

        mission = resolve_harvest(arguments)
    raise typer.Exit(serve(mission, pictures, files))
