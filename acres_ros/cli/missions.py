"""`acres run` and `acres plan`."""

from typing import Annotated, Any

import typer

from acres_ros.core.errors import BadInput, unknown
from acres_ros.missions.arguments import Arguments, HarvestArguments, Named

run_app = typer.Typer(help="Run a mission in the batch loop, without ROS.", no_args_is_help=True)


def option(name: str, of: type[Named] = Arguments) -> Any:
    field = of.model_fields[name]
    return typer.Option(field.default, help=field.description, show_default=field.default != "")


@run_app.command("scouting")
def run_scouting(
    context: typer.Context,
    farm: str = option("farm"),
    fields: str = option("fields"),
    planner: str = option("planner"),
    driver: str = option("driver"),
    condition: str = option("condition"),
    seed: int = option("seed"),
    t_ref_s: float = option("t_ref_s"),
    scenario: str = option("scenario"),
    recovery_mode: str = option("recovery_mode"),
    model: str = option("model"),
    model_url: str = option("model_url"),
    out: str = option("out"),
    config: str = option("config"),
) -> None:
    """Scout fields. The result is the same as the graph's."""
    arguments = Arguments.parse(context.params)

    from acres_ros.missions.mission import resolve
    from acres_ros.missions.results import exit_code
    from acres_ros.missions.run import run_mission

    raise typer.Exit(exit_code(run_mission(resolve(arguments))))


@run_app.command("harvest")
def run_harvest_command(
    context: typer.Context,
    farm: str = option("farm"),
    fields: str = option("fields", HarvestArguments),
    level: str = option("level", HarvestArguments),
    planner: str = option("planner", HarvestArguments),
    driver: str = option("driver"),
    condition: str = option("condition"),
    seed: int = option("seed", HarvestArguments),
    scenario: str = option("scenario", HarvestArguments),
    out: str = option("out"),
    config: str = option("config"),
) -> None:
    """Harvest fields with the combine. The result is the same as the graph's."""
    arguments = HarvestArguments.parse(context.params)

    from acres_ros.missions.harvest.mission import resolve_harvest
    from acres_ros.missions.harvest.run import run_harvest
    from acres_ros.missions.results import exit_code

    raise typer.Exit(exit_code(run_harvest(resolve_harvest(arguments))))


def plan(
    context: typer.Context,
    task: Annotated[str, typer.Option(help="scouting or harvest")] = Arguments.TASK,
    farm: str = option("farm"),
    fields: str = option("fields"),
    level: Annotated[str | None, typer.Option(help="Of a harvest: L0, L1 (the default), L2, L3 or held_out")] = None,
    planner: Annotated[str, typer.Option(help="As for `acres run scouting` or `acres run harvest`")] = "optimal",
    driver: Annotated[str, typer.Option(help="With which the planner rehearsed drives")] = "reference",
    condition: str = option("condition"),
    seed: Annotated[int | None, typer.Option(help="Of a harvest: the seed of the weather and its forecast")] = None,
    scenario: Annotated[str | None, typer.Option(help="Of a harvest: checked, but a plan knows only the map")] = None,
    out: str = option("out"),
    config: str = option("config"),
) -> None:
    """Print and draw a scouting or harvest plan without driving it, and export it as GeoJSON."""
    given = {name: value for name, value in context.params.items() if name != "task" and value is not None}
    if task == HarvestArguments.TASK:
        _plan_harvest(HarvestArguments.parse(given))
    elif task != Arguments.TASK:
        raise unknown("task", task, [Arguments.TASK, HarvestArguments.TASK])
    elif names := [name for name in ("level", "seed", "scenario") if name in given]:
        raise BadInput(f"--{names[0]} is for the plan of a harvest. Add --task harvest, or leave it out.")
    else:
        _plan_scouting(Arguments.parse(given))


def _plan_scouting(arguments: Arguments) -> None:
    from acres_ros.core.outputs import Output
    from acres_ros.missions.farms import source_paths
    from acres_ros.missions.mission import resolve
    from acres_ros.missions.plan_report import FILES, report_plan

    mission = resolve(arguments, "plan")
    with Output(mission.out, FILES, source_paths(arguments.farm)) as output:
        print(report_plan(mission, output))


def _plan_harvest(arguments: HarvestArguments) -> None:
    from acres_ros.core.outputs import Output, out_folder
    from acres_ros.missions.farms import source_paths
    from acres_ros.missions.harvest.mission import resolve_harvest
    from acres_ros.missions.harvest.plan_report import FILES, report_harvest_plan

    mission = resolve_harvest(arguments.model_copy(update={"out": str(out_folder(arguments.out, "plan"))}))
    with Output(mission.out, FILES, source_paths(arguments.farm)) as output:
        print(report_harvest_plan(mission, output))
