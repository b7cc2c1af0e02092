"""The same single-field missions in the batch loop and through the graph."""

import io
import itertools
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.files import read_json
from acres_ros.core.outputs import Output
from acres_ros.core.stopping import Exit
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.checks import Check
from acres_ros.logs.reader import LogReader
from acres_ros.logs.recording import FILES, run_mission
from acres_ros.logs.verifying import first_difference
from acres_ros.runtime import results, topics
from acres_ros.runtime.arguments import Arguments, listed
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import mission_on
from acres_ros.runtime.results import LOG, RESULT, Result
from acres_ros.runtime.status import INTERRUPTED
from acres_ros.runtime.topics import Wiring

FORMAT = "acres-crosscheck-1"
_SHOWN = {
    "time_s": "Time (s)",
    "distance_m": "Distance (m)",
    "fuel_l": "Fuel (L)",
    "objective_j": "J (J)",
    "crop_outside_m2": "Crop (m2)",
    "coverage": "Coverage",
    "cross_track_max_m": "Cross-track (m)",
}
_STEPPED = (topics.TRUTH, *topics.SENSED, topics.STATE, *Wiring().answers, *Wiring().shielded, topics.DIRECTIVE)


def _first_differing_step(one: Path, other: Path) -> int | None:
    logs = (LogReader(folder / LOG).steps(topics.TRUTH, _STEPPED) for folder in (one, other))
    for step, (ours, its) in enumerate(itertools.zip_longest(*logs, fillvalue={})):
        if ours.keys() != its.keys() or first_difference(_STEPPED, ours, its):
            return step
    return None


def _spread(whole: Mission) -> list[str]:
    """From the smallest field to the largest."""
    fields = sorted(scoutable_fields(whole.farm), key=lambda field: field.shape.area)
    count = min(whole.settings.evaluation.crosscheck_fields, len(fields))
    return [fields[index * (len(fields) - 1) // max(count - 1, 1)].id for index in range(count)]


def _in_batch(mission: Mission) -> Result:
    with redirect_stdout(io.StringIO()):
        result = run_mission(mission)
    if result["status"] == INTERRUPTED:
        raise KeyboardInterrupt
    return result


def _in_graph(arguments: Arguments, launch: Callable[[Arguments], int]) -> Result:
    if (code := launch(arguments)) == Exit.INTERRUPTED:
        raise KeyboardInterrupt
    if code == Exit.BAD_INPUT:
        raise BadInput("The graph could not run its mission, so the cross-check stops.")
    return read_json(Path(arguments.out, RESULT), "result", results.FORMAT)


def _row(batch: Result, graph: Result, way: str, step: int | None) -> list[str]:
    differences = ["absent" if graph[key] is None else f"{graph[key] - batch[key]:.3g}" for key in _SHOWN]
    status = graph["status"] if graph["status"] == batch["status"] else f"{graph['status']}, not {batch['status']}"
    return [*batch["fields"], batch["condition"], way, status, *differences, "none" if step is None else str(step)]


def crosscheck(
    whole: Mission, arguments: Arguments, conditions: list[str], launch: Callable[[Arguments], int]
) -> tuple[Check, list[Result]]:
    """Our own simulator must agree in every bit. An external one must end each mission in the same way."""
    names = [field.id for field in whole.fields] if arguments.fields else _spread(whole)
    ways = {"external": True} if arguments.is_external else {"composed": True, "processes": False}
    cases = []
    for (number, name), condition in itertools.product(enumerate(names, start=1), conditions):
        given = arguments.model_copy(update={"fields": listed([name]), "condition": condition})
        folder, embedded = whole.out / "runs" / f"{number}-{condition}", given.model_copy(update={"sim": "embedded"})
        cases.append((given, folder, mission_on(whole.farm, whole.settings, embedded, folder / "batch")))
    for (_, folder, _), way in itertools.product(cases, ["batch", *ways]):
        Output(folder / way, FILES).close()  # Refuses a folder that cannot be used before any mission is driven.
    rows, runs, failed = [], [], 0
    for number, (given, folder, mission) in enumerate(cases, start=1):
        say(f"cross-check {number} of {len(cases)}: {given.fields}, {given.condition}")
        runs.append((batch := _in_batch(mission)) | {"way": "batch"})
        for way, composed in ways.items():
            graph = _in_graph(given.model_copy(update={"composed": composed, "out": str(folder / way)}), launch)
            step = 0 if graph["time_s"] is None else _first_differing_step(mission.out, folder / way)
            is_same = step is None and graph | {"wall_s": 0} == batch | {"wall_s": 0}
            failed += graph["status"] != batch["status"] if arguments.is_external else not is_same
            rows.append(_row(batch, graph, way, step))
            runs.append(graph | {"way": way})
    how = "end in another way than" if arguments.is_external else "differ in any score or message from"
    verdict = f"{'Failed' if failed else 'Passed'}: {failed} of {len(rows)} runs of the graph {how} the batch loop."
    header = ["Field", "Condition", "Graph", "Status", *_SHOWN.values(), "First differing step"]
    table = TextTable("The graph less the batch loop", header, rows)
    return Check(
        "crosscheck",
        not failed,
        verdict,
        [table],
        {"differing": failed, "rows": [dict(zip(header, row, strict=True)) for row in rows]},
    ), runs
