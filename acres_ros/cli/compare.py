"""`acres compare`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from acres_ros.cli.logs import FarmOfBag, OwnTask, fail_if_cut
from acres_ros.cli.missions import option
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output, out_folder

_RUNS = (
    "A mission's folder or log, a plan's folder, or a machine's ISOXML: a TASKDATA folder, its zip or one TLG file. "
    "PATH:TSK3 chooses a task. The others are set against the first."
)


def _check(runs: int, simulate: bool, width_m: float | None, config: str, task: str) -> None:
    from acres_ros.comparison.figures import LETTERS

    if runs + simulate > len(LETTERS):
        raise BadInput(f"At most {len(LETTERS)} runs fit one map and one table. For many, use `acres eval`.")
    if width_m is not None and not 0 < width_m < math.inf:
        raise BadInput(f"--width-m must be a positive number of metres, not {width_m:g}.")
    if config and not simulate:
        raise BadInput("--config changes the machine of --simulate. Add that, or leave it out.")
    if task and ":" not in task:
        raise BadInput(f"--task takes the module:Class of a mission's task. Choose a time log's as in PATH:{task}.")


def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN", help=_RUNS)],
    field: Annotated[
        str, typer.Option("--field", "--fields", help="The one field to measure all runs on; a time log may imply it")
    ] = "",
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Add our harvest of that field, at the logged machine's width")
    ] = False,
    width_m: Annotated[float | None, typer.Option(help="The logged machine's working width, if it logs none")] = None,
    config: Annotated[str, typer.Option(help="A YAML file laid over the settings of --simulate")] = "",
    farm: FarmOfBag = "",
    task: OwnTask = "",
    out: str = option("out"),
) -> None:
    """Set missions, plans and a machine's time logs side by side. They share one map and one table."""
    _check(len(runs), simulate, width_m, config, task)
    from acres_ros.comparison import figures, files, gathering, simulating, words
    from acres_ros.comparison.runs import Kind

    names = (*simulating.FILES, *files.FILES) if simulate else files.FILES
    with Output(folder := out_folder(out, "compare"), names, [Path(config).expanduser()] if config else []) as output:
        found, plot = gathering.gather(runs, gathering.Choices(field, width_m, farm, task))
        if simulate:
            found.append(simulating.simulated_run(found, plot, output.draft, config))
        files.write_comparison(comparison := figures.compare(found, plot), output)
    print(f"{words.as_text(comparison)}\n\nPage: {folder / files.PAGE}\nFigures: {folder / files.FIGURES}")
    if simulate:
        print(f"For our harvest's log and report: {simulating.command_for(folder)}")
    elif plot and all(run.kind == Kind.LOGGED for run in found):
        print("Add --simulate to set our harvest of this field beside it.")
    fail_if_cut(" ".join(filter(None, (run.shortfall for run in found))))
