"""`acres replay`, and what all commands that read a log share."""

from pathlib import Path
from typing import Annotated

import typer

from acres_ros.cli.graphs import launch_graph
from acres_ros.cli.missions import option
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import out_folder
from acres_ros.core.stopping import Exit
from acres_ros.runtime.replay_arguments import ReplayArguments

Log = Annotated[Path, typer.Argument(help=ReplayArguments.model_fields["log"].description)]
FarmOfBag = Annotated[str, typer.Option(help="The mission's farm, for a bag that does not hold it")]
OwnTask = Annotated[str, typer.Option(help="The module:Class of the log's task, if that is not installed")]


def fail_if_cut(shortfall: str) -> None:
    if shortfall:
        say(f"error: {shortfall} Only that part has been used.")
        raise typer.Exit(Exit.FAILED)


def replay(
    log: Log,
    start: str = option("start", ReplayArguments),
    end: str = option("end", ReplayArguments),
    rate: float = option("rate", ReplayArguments),
    delay_s: float = option("delay_s", ReplayArguments),
    namespace: str = option("namespace", ReplayArguments),
    foxglove: bool = option("foxglove", ReplayArguments),
    rescore: Annotated[bool, typer.Option("--rescore", help="Derive result.json and report.html instead")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Drive the commands through the simulator instead")] = False,
    farm: FarmOfBag = "",
    task: OwnTask = "",
    out: str = option("out"),
) -> None:
    """Play a log onto the topics, score it again, or verify it."""
    if not (rescore or verify):
        given = {"log": str(log), "rate": rate, "delay_s": delay_s, "namespace": namespace, "foxglove": foxglove}
        from acres_ros.ros.launch.graph import replay_graph

        raise typer.Exit(launch_graph(replay_graph, ReplayArguments.parse(given | {"start": start, "end": end})))
    if start or end:
        raise BadInput(
            f"--{'start' if start else 'end'} is for playing a log. --{'rescore' if rescore else 'verify'} "
            "goes through the whole mission, since each step follows from those before it."
        )

    from acres_ros.logs import rescoring, verifying
    from acres_ros.logs.mission_log import LoggedMission

    logged = LoggedMission(log, farm, task)
    if rescore:
        rescoring.rescore(logged, out_folder(out, "rescore"))
    if verify:
        verdict = verifying.verify(logged)
        print(verdict.text)
        if not verdict.same:
            raise typer.Exit(Exit.FAILED)
    fail_if_cut(logged.log.shortfall())
