"""Paired differences between two evaluations."""

from pathlib import Path
from typing import Any

from acres_ros.core.errors import BadInput
from acres_ros.core.files import read_json, write_json
from acres_ros.core.outputs import Output
from acres_ros.core.text_tables import TextTable, as_markdown
from acres_ros.evaluation.report import RESULTS, RESULTS_FORMAT
from acres_ros.evaluation.scores import SCORES, bootstrap, in_words, values_of
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import load_settings
from acres_ros.runtime.status import ERROR

FORMAT = "acres-comparison-1"
PAGE, SUMMARY = FILES = ("comparison.md", "comparison.json")
Runs = dict[str, dict[tuple[Any, ...], Result]]  # By planner, and by what makes a pair


def _read(path: Path) -> tuple[dict[str, Any], Runs]:
    content = read_json(path / RESULTS if path.is_dir() else path, "results", RESULTS_FORMAT)
    runs: Runs = {}
    try:
        for run in (run for run in content["runs"] if run["status"] != ERROR):
            planner = " ".join(filter(None, (run["planner"], run.get("recovery_mode"))))
            runs.setdefault(planner, {})[run["mission"], *run["fields"], run["condition"], run["seed"]] = run
            values_of([run])
        return {name: content[name] for name in ("farm", "farm_hash", "config_hash", "model")}, runs
    except (KeyError, TypeError, ValueError) as error:
        raise BadInput(f"The results in {path} are damaged ({error!r}).") from error


def _pairs_of_planners(first: Runs, second: Runs) -> list[tuple[str, str]]:
    """A planner meets itself. One that only B has meets A's first."""
    return [(planner if planner in first else next(iter(first)), planner) for planner in second if first]


def compare(first_path: Path, second_path: Path, output: Output | None) -> str:
    """Returns the tables for the terminal."""
    (first_head, first), (second_head, second) = _read(first_path), _read(second_path)
    if first_head["farm_hash"] != second_head["farm_hash"]:
        maps = " and ".join(f"{head['farm']} ({head['farm_hash']})" for head in (first_head, second_head))
        raise BadInput(f"The two evaluations are of different maps, {maps}, so their runs cannot be paired.")
    notes = [f"A is {first_path} and B is {second_path}. A * marks a 95 % interval that leaves out 0."]
    notes += [f"They differ in {name}." for name in ("config_hash", "model") if first_head[name] != second_head[name]]
    samples, comparisons, tables = load_settings().evaluation.bootstrap_samples, [], []
    for planner_a, planner_b in _pairs_of_planners(first, second):
        if not (keys := [key for key in first[planner_a] if key in second[planner_b]]):
            continue
        a, b = (values_of([runs[key] for key in keys]) for runs in (first[planner_a], second[planner_b]))
        scale, missions = [score.rate_per or 1 for score in SCORES.values()], [key[0] for key in keys]
        # Adding the other side times 0 leaves out a run whose partner has no such score.
        columns = [bootstrap(values * scale, missions, samples) for values in (a + 0 * b, b + 0 * a, b - a)]
        found = {
            name: dict(zip(("a", "b", "difference"), row, strict=True))
            for name, *row in zip(SCORES, *columns, strict=True)
        }
        comparisons.append({"planner_a": planner_a, "planner_b": planner_b, "pairs": len(keys), "scores": found})
        rows = [
            [
                SCORES[name].title,
                *(in_words(name, side).partition(" ")[0] for side in (one, other)),
                in_words(name, change, "+") + (" *" if change["low"] > 0 or change["high"] < 0 else ""),
                str(change["n"]),
            ]
            for name, one, other, change in zip(SCORES, *columns, strict=True)
            if change
        ]
        tables.append(TextTable(f"A: {planner_a}; B: {planner_b}", ["Score", "A", "B", "B - A", "Pairs"], rows))
    if not tables:
        raise BadInput("The two evaluations have no run in common: a pair has the same mission, condition and seed.")
    if output:
        content = {"format": FORMAT, "a": first_head, "b": second_head, "comparisons": comparisons}
        write_json(output.draft / SUMMARY, content)
        parts = ["# Comparison", *map(as_markdown, notes), *(table.markdown() for table in tables)]
        (output.draft / PAGE).write_text("\n\n".join(parts) + "\n", "utf-8")
        output.commit()
    return "\n\n".join(["\n".join(notes), *(table.plain() for table in tables)])
