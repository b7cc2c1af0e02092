"""`acres eval`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acres_ros.cli.graphs import launch_graph
from acres_ros.cli.missions import option
from acres_ros.core.console import say
from acres_ros.core.outputs import Output, out_folder
from acres_ros.core.stopping import Exit
from acres_ros.runtime.arguments import names_in
from acres_ros.tasks.harvest.arguments import HARVEST, HarvestArguments
from acres_ros.tasks.scouting.arguments import ScoutingArguments

if TYPE_CHECKING:
    from acres_ros.evaluation.checks import Check

eval_app = typer.Typer(help="Run and score many missions.", no_args_is_help=True)
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Processes; by default one a core")]
Scheduler = Annotated[str, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler")]
Seed = Annotated[int | None, typer.Option(min=0, help="Of the missions and their noise")]


@contextmanager
def _resumable(out: object) -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say(f"interrupted: run the same command with --out {out} to resume")
        raise typer.Exit(Exit.INTERRUPTED) from None


def _evaluation(kind: str) -> Callable[..., None]:
    def command(
        context: typer.Context,
        farm: str = option("farm"),
        vehicle: str = option("vehicle"),
        out: str = option("out"),
        planner: Annotated[str, typer.Option(help="Planners, comma-separated, or module:Class")] = "",
        driver: str = option("driver"),
        condition: Annotated[str, typer.Option(help="Conditions, comma-separated")] = "",
        missions: Annotated[str, typer.Option(help="Only these, comma-separated: such as S5-16, or field names")] = "",
        seed: Seed = None,
        config: str = option("config"),
        references: Annotated[str, typer.Option(help="The file of frozen T_ref and J*; by default the farm's")] = "",
        freeze: Annotated[bool, typer.Option("--freeze", help="Measure T_ref and J*, and store them")] = False,
        fresh: Annotated[bool, typer.Option("--fresh", help="Ignore frozen T_ref and J*")] = False,
        log_episodes: Annotated[bool, typer.Option("--log-episodes", help="Write an MCAP log of each run")] = False,
        workers: Workers = None,
        scheduler: Scheduler = "",
        recovery_mode: Annotated[str, typer.Option(help="For `recovery`, several, comma-separated")] = "",
        scenario: str = option("scenario"),
        model: str = option("model"),
        model_url: str = option("model_url"),
    ) -> None:
        from acres_ros.evaluation.checks import REPORTS
        from acres_ros.evaluation.recovery_report import write_recovery_reports
        from acres_ros.evaluation.report import CONTACT_SHEET, RESULTS, write_reports
        from acres_ros.evaluation.runner import Runner
        from acres_ros.evaluation.study import RECOVERY, SINGLE_FIELD, Request, make_study
        from acres_ros.runtime.status import ERROR

        study = make_study(kind, Request(**context.params))
        names = (CONTACT_SHEET, *REPORTS, RESULTS) if kind == SINGLE_FIELD else (*REPORTS, RESULTS)
        with _resumable(study.out), Output(study.out, names) as output, Runner(study, output) as runner:
            evaluation = runner.evaluate()
            say("writing the reports")
            summary = (write_recovery_reports if kind == RECOVERY else write_reports)(study, evaluation, output.draft)
            runner.commit()
        print(summary)
        # The suite measures how often missions fail. Each single field is meant to complete.
        runs = [outcome.result for outcome in evaluation.outcomes]
        raise typer.Exit(any(not run["success"] if kind == SINGLE_FIELD else run["status"] == ERROR for run in runs))

    return command


eval_app.command("single-field", help="Every scoutable field alone: optimal plan, dry.")(_evaluation("single-field"))
eval_app.command("suite", help="200 seeded missions: three planners in three conditions.")(_evaluation("suite"))
eval_app.command("recovery", help="200 seeded blocked missions: each mode against none.")(_evaluation("recovery"))


def conclude(check: "Check", farm_name: str, farm_hash: str, output: Output) -> None:
    check.draft(output, farm_name, farm_hash)
    output.commit()
    _announce(check, output.folder)


def _announce(check: "Check", out: Path) -> None:
    print(*(table.plain() for table in check.tables), f"{check.verdict}\nReport: {out / 'report.html'}", sep="\n\n")
    raise typer.Exit(Exit.SUCCESS if check.passed else Exit.FAILED)


@eval_app.command("regret-check")
def regret_check_command(
    farm: str = option("farm"),
    out: str = option("out"),
    condition: str = option("condition"),
    subsets: Annotated[int | None, typer.Option(min=1, help="How many; by default 60")] = None,
    seed: Seed = None,
    config: str = option("config"),
) -> None:
    """The exact planner against brute force. It draws subsets of 2 to 7 fields."""
    from acres_ros.evaluation.checks import REPORTS
    from acres_ros.evaluation.regret_check import regret_check
    from acres_ros.runtime.resolving import resolve

    mission = resolve(
        ScoutingArguments.parse({"farm": farm, "out": out, "condition": condition, "config": config}), "regret-check"
    )
    with Output(mission.out, REPORTS) as output:
        check = regret_check(mission.farm, mission.settings, condition, subsets, seed)
        conclude(check, mission.farm.name, mission.farm.hash, output)


@eval_app.command("reward-check")
def reward_check_command(farm: str = option("farm"), out: str = option("out"), config: str = option("config")) -> None:
    """E_ref and the reward's terms. They are taken on a lane, in crop, on the edge band and over single fields."""
    from acres_ros.evaluation.checks import REPORTS
    from acres_ros.evaluation.reward_check import reward_check
    from acres_ros.evaluation.runner import Runner
    from acres_ros.evaluation.study import SINGLE_FIELD, Request, make_study

    study = make_study(SINGLE_FIELD, Request(farm, str(out_folder(out, "reward-check")), config, fresh=True))
    with _resumable(study.out), Output(study.out, REPORTS) as output, Runner(study, output) as runner:
        check = reward_check(study.farm, study.settings, [outcome.result for outcome in runner.evaluate().outcomes])
        check.draft(output, study.farm.name, study.farm.hash)
        runner.commit()
    _announce(check, study.out)


@eval_app.command("crosscheck")
def crosscheck_command(
    context: typer.Context,
    farm: str = option("farm"),
    out: str = option("out"),
    fields: Annotated[str, typer.Option(help="Each is a mission; by default five, from small to large")] = "",
    condition: Annotated[
        str, typer.Option(help="Comma-separated; by default the suite's, or dry for an external one")
    ] = "",
    planner: str = option("planner"),
    driver: str = option("driver"),
    seed: int = option("seed"),
    scenario: str = option("scenario"),
    recovery_mode: str = option("recovery_mode"),
    sim: str = option("sim"),
    bridge: str = option("bridge"),
    namespace: str = option("namespace"),
    config: str = option("config"),
) -> None:
    """The batch loop against the graph, on the same missions."""
    from acres_ros.core.files import write_json
    from acres_ros.evaluation.checks import REPORTS
    from acres_ros.evaluation.crosscheck import FORMAT, crosscheck
    from acres_ros.ros.launch.graph import mission_graph
    from acres_ros.runtime.resolving import resolve

    arguments = ScoutingArguments.parse({name: value for name, value in context.params.items() if name != "condition"})
    whole = resolve(arguments, "crosscheck")
    conditions = names_in(condition) or (
        [arguments.condition] if arguments.is_external else whole.settings.evaluation.conditions
    )
    with Output(whole.out, (*REPORTS, "results.json")) as output:
        check, runs = crosscheck(whole, arguments, conditions, partial(launch_graph, mission_graph, quiet=True))
        write_json(output.draft / "results.json", {"format": FORMAT, "runs": runs})
        conclude(check, whole.farm.name, whole.farm.hash, output)


@eval_app.command("harvest")
def harvest_command(
    context: typer.Context,
    farm: str = option("farm"),
    out: str = option("out"),
    fields: str = option("fields", HarvestArguments),
    level: Annotated[str, typer.Option(help="Comma-separated; by default L0 to L3 and held_out")] = "",
    planner: Annotated[str, typer.Option(help="Comma-separated; by default optimal and baseline")] = "",
    driver: str = option("driver"),
    condition: str = option("condition"),
    seed: Annotated[int, typer.Option(min=0, max=2**62, help="The first")] = 0,
    seeds: Annotated[int | None, typer.Option(min=1, max=10_000, help="For each level; by default 20")] = None,
    config: str = option("config"),
    workers: Workers = None,
    scheduler: Scheduler = "",
) -> None:
    """Each level of the harvest over many seeds. The reference is set against the baseline."""
    from acres_ros.evaluation.checks import REPORTS
    from acres_ros.evaluation.harvest import evaluate_harvest
    from acres_ros.evaluation.report import RESULTS

    folder = out_folder(out, HARVEST)
    given = {name: context.params[name] for name in ("farm", "fields", "driver", "condition", "seed", "config")}
    with _resumable(folder), Output(folder, (*REPORTS, RESULTS)) as output:
        check = evaluate_harvest(given | {"out": str(folder)}, level, planner, seeds, workers, scheduler, output)
    _announce(check, folder)


@eval_app.command("compare")
def compare_command(
    a: Annotated[Path, typer.Argument(help="An evaluation's folder or its results.json")],
    b: Annotated[Path, typer.Argument(help="Another, of the same farm")],
    out: Annotated[Path | None, typer.Option(help="A folder for comparison.json and comparison.md")] = None,
) -> None:
    """The paired difference B - A of every score. Each has its interval."""
    from acres_ros.evaluation.compare import FILES, compare

    with Output(out, FILES) if out else nullcontext() as output:
        print(compare(a, b, output))
