"""The exact solver against brute force, on seeded subsets of a farm's fields."""

import math
import time
from typing import Any

from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.checks import Check
from acres_ros.evaluation.splits import shuffled
from acres_ros.farm.model import Farm
from acres_ros.routing.planners import EXACT
from acres_ros.routing.solvers import OptionGraph, brute_force, exact
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.settings import Settings
from acres_ros.tasks.scouting.planner import Plans


def _solved(graph: OptionGraph) -> dict[str, Any]:
    row: dict[str, Any] = {"fields": graph.fields}
    for name, solve in (("exact", exact), ("brute_force", brute_force)):
        started_s, tour = time.perf_counter(), solve(graph)
        row |= {f"{name}_wall_s": time.perf_counter() - started_s, f"{name}_j": tour and graph.cost_of(tour)}
    ours, least = row["exact_j"], row["brute_force_j"]
    return row | {"difference": abs(ours - least) / least if ours and least else float(ours != least)}


def regret_check(farm: Farm, settings: Settings, condition: str, subsets: int | None, seed: int | None) -> Check:
    rules, plans, progress = settings.evaluation, Plans(farm, settings, condition), Progress("regret check")
    graph_of, subsets = plans.planner.option_graph, subsets or rules.regret_subsets
    names = [field.id for field in scoutable_fields(farm)]
    names = [name for name in names if math.isfinite(graph_of([name]).round_trips().min())]
    if not names:
        raise BadInput(f"No field of {farm.name} can be reached in the condition {condition}.")
    _solved(graph_of(names[:1]))  # So that no time below includes compiling
    rows = []
    for number in range(subsets):
        progress(f"{number + 1} of {subsets}")
        size = 2 + number % (rules.regret_most_fields - 1)
        rows.append(_solved(graph_of(shuffled(names, rules.seed if seed is None else seed, "regret", number)[:size])))
    progress.done()
    lines = []
    for size in sorted({len(row["fields"]) for row in rows}):
        own = [row for row in rows if len(row["fields"]) == size]
        times = (f"{1e3 * max(row[f'{name}_wall_s'] for row in own):.1f}" for name in EXACT)
        lines.append([str(size), str(len(own)), f"{max(row['difference'] for row in own):.1e}", *times])
    header = ["Fields", "Subsets", "Largest difference", "Slowest DP (ms)", "Slowest brute force (ms)"]
    largest = max(row["difference"] for row in rows)
    passed = largest <= rules.regret_tolerance
    verdict = (
        f"{'Passed' if passed else 'Failed'}: on {subsets} subsets the DP and brute force differ by at most "
        f"{largest:.1e} of J, and may by {rules.regret_tolerance:g}."
    )
    figures = {"condition": condition, "largest_difference": largest, "subsets": rows}
    return Check("regret-check", passed, verdict, [TextTable("DP against brute force", header, lines)], figures)
