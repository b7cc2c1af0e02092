"""`acres run` and `acres plan`."""

from typing import Annotated, Any

import typer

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
    farm: str = option("farm"),
    fields: str = option("fields"),
    planner: str = option("planner"),
    driver: Annotated[str, typer.Option(help="With which the planner rehearsed drives")] = "reference",
    condition: str = option("condition"),
    out: str = option("out"),
    config: str = option("config"),
) -> None:
    """Print and draw a scouting plan, and export it as GeoJSON."""
    arguments = Arguments.parse(context.params)

    from acres_ros.core.outputs import Output
    from acres_ros.missions.farms import source_paths
    from acres_ros.missions.mission import resolve
    from acres_ros.missions.plan_report import FILES, report_plan

    mission = resolve(arguments, "plan")
    with Output(mission.out, FILES, source_paths(farm)) as output:
        print(report_plan(mission, output))
