"""`acres run` and `acres plan`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from acres_ros.core.plugins import registered
from acres_ros.runtime.arguments import Named
from acres_ros.tasks.scouting.arguments import SCOUTING, ScoutingArguments


def option(name: str, of: type[Named] = ScoutingArguments) -> Any:
    field = of.model_fields[name]
    return typer.Option(field.default, help=field.description, show_default=field.default != "")


def command_for_each_task(add: Callable[[typer.Typer, str], None]) -> type[TyperGroup]:
    """A group in which the name of any task, or its `module:Class`, is a command. `add` makes one when it is used."""

    class TaskGroup(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return [*registered("acres_ros.tasks"), *super().list_commands(ctx)]

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if found := super().get_command(ctx, cmd_name):
                return found
            add(app := typer.Typer(add_completion=False, rich_markup_mode=None), cmd_name)
            return typer.main.get_command(app)

    return TaskGroup


def _add_run(app: typer.Typer, name: str) -> None:
    from acres_ros.runtime.task import arguments_for, load_task

    def command(**given: object) -> None:
        arguments = arguments_for(name, given)
        from acres_ros.logs.recording import run_mission
        from acres_ros.logs.resuming import with_earlier_arguments
        from acres_ros.runtime.resolving import resolve
        from acres_ros.runtime.results import exit_code

        raise typer.Exit(exit_code(run_mission(resolve(with_earlier_arguments(arguments)))))

    task = load_task(name)
    types = {key: type(field.default) for key, field in task.arguments.offered_in_batch().items()}
    parameters = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=option(key, task.arguments), annotation=kind)
        for key, kind in types.items()
    ]
    command.__signature__, command.__annotations__ = inspect.Signature(parameters), types  # type: ignore[attr-defined]
    app.command(name, help=f"{task.summary} The result is the same as the graph's.")(command)


run_app = typer.Typer(
    cls=command_for_each_task(_add_run),
    help="Run a mission in the batch loop, without ROS. A task of your own may be given as module:Class.",
    no_args_is_help=True,
)


def plan(
    context: typer.Context,
    task: Annotated[str, typer.Option(help="scouting, harvest, or your own as module:Class")] = SCOUTING,
    farm: str = option("farm"),
    fields: str = option("fields"),
    vehicle: Annotated[str | None, typer.Option(help="A name or a file; by default the task's own")] = None,
    level: Annotated[str | None, typer.Option(help="Of a harvest: L0, L1 (the default), L2, L3 or held_out")] = None,
    rows: Annotated[str | None, typer.Option(help="Of a harvest: auto (the default) or contour")] = None,
    planner: Annotated[str, typer.Option(help="As for `acres run scouting` or `acres run harvest`")] = "optimal",
    driver: Annotated[str, typer.Option(help="With which the planner rehearsed drives")] = "reference",
    condition: str = option("condition"),
    seed: Annotated[int | None, typer.Option(help="Of a harvest: the seed of the weather and its forecast")] = None,
    scenario: Annotated[str | None, typer.Option(help="Of a harvest: checked, but a plan knows only the map")] = None,
    fleet: Annotated[int | None, typer.Option(help="Of scouting: so many vehicles share the fields")] = None,
    carts: Annotated[int | None, typer.Option(help="Of a harvest: plans the combine's passes for grain carts")] = None,
    points: Annotated[str | None, typer.Option(help="Of scouting: a file of places to halt at")] = None,
    pattern: Annotated[str | None, typer.Option(help="Of scouting: w, grid or transects")] = None,
    start: Annotated[str, typer.Option(metavar="LON,LAT,HEADING", help="By default home")] = "",
    out: str = option("out"),
    config: str = option("config"),
) -> None:
    """Print and draw a plan without driving it. `acres export` takes its folder."""
    from acres_ros.exports.plans import write_plan_folder
    from acres_ros.runtime.resolving import resolve
    from acres_ros.runtime.task import plan_arguments

    given = {name: value for name, value in context.params.items() if value is not None}
    print(write_plan_folder(resolve(plan_arguments(task, given), "plan")))
