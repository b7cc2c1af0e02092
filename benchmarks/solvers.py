"""The time of the DP, of a cost table and of plans, each beside a peer or floor; and published instances.

The one argument is a folder of GTSPLIB instances with `best_known.csv`. Without it that part is left out.
"""

import csv
import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.routing.large_tours import lower_bound
from acres_ros.routing.planners import make_solver
from acres_ros.routing.solvers import OptionGraph, exact
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.settings import Settings, load_settings
from acres_ros.tasks.scouting.cost_tables import measure_table
from acres_ros.tasks.scouting.planner import Plans, table_key_for
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.vehicle.body import STEP_S

_OPTIONS = 12


def read_gtsp(path: Path) -> tuple[Floats, list[list[int]]]:
    """The cost matrix, and the nodes of each set."""
    _, kind, numbers, _, sets = re.split(r"(\w+)_SECTION", path.read_text().replace("EOF", ""))
    values = np.array(numbers.split(), float)
    members = [[int(node) - 1 for node in line.split()[1:-1]] for line in sets.strip().splitlines()]
    if kind == "EDGE_WEIGHT":
        return values.reshape(math.isqrt(len(values)), -1), members
    places = values.reshape(-1, 3)[:, 1:]
    return np.floor(np.linalg.norm(places[:, None] - places, axis=2) + 0.5), members


def option_graphs(path: Path) -> Iterator[OptionGraph]:
    """An instance has no home, so each node of its smallest set takes that part in turn."""
    costs, members = read_gtsp(path)
    homes, *others = sorted(members, key=len)
    groups = np.array([-1, *(number for number, nodes in enumerate(others) for _ in nodes)])
    for home in homes:
        nodes = [home, *(node for nodes in others for node in nodes)]
        yield OptionGraph(costs[np.ix_(nodes, nodes)], np.zeros(len(nodes)), groups)


def best_known(folder: Path) -> dict[str, float]:
    rows = csv.DictReader((folder / "best_known.csv").read_text().splitlines())
    return {row["instance"]: float(row["best_known"]) for row in rows}


def solved(path: Path, planner: str) -> tuple[float, float]:
    """The cost of the best tour that the planner finds, and a lower bound."""
    settings, costs, bounds = load_settings().planning, [], []
    for graph in option_graphs(path):
        costs.append(graph.cost_of(make_solver(planner, graph.groups.max() + 1, settings)(graph) or []))
        bounds.append(lower_bound(graph, costs[-1], settings.bound_rounds))
    return min(costs), min(bounds)


def _cpu_s(work: Callable[[], object]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s


def time_the_solvers(settings: Settings) -> None:
    for fields in (12, 16):
        groups = np.array([-1, *np.repeat(np.arange(fields), _OPTIONS)])
        graph = OptionGraph(np.random.default_rng(0).random((len(groups),) * 2), np.zeros(len(groups)), groups)
        ours_s = min(_cpu_s(partial(exact, graph)) for _ in "ab")
        peer_s = min(_cpu_s(partial(make_solver("or_tools", fields, settings.planning), graph)) for _ in "ab")
        print(f"DP, {fields} fields: {1e3 * ours_s:.0f} ms; OR-Tools, with no proof, {1e3 * peer_s:.0f} ms")


def time_the_plans(settings: Settings) -> None:
    farm, key = open_farm("demo", settings), table_key_for("dry", "rehearsed", "precise")
    missions = np.random.default_rng(0).permutation([field.id for field in farm.fields])[:56].reshape(7, 8).tolist()
    for planner, plans in (
        ("optimal", Plans(farm, settings, "dry")),
        ("rehearsed", Plans(farm, settings, "dry", None, key.probe_driver)),
    ):
        plan_s, drive_s = [], []
        for names in missions:
            plan_s.append(_cpu_s(partial(plans.plan, names, planner)))
            episode = episode_of(farm, settings, Start(plans.plan(names, planner).route, "dry", 0))
            drive_s.append(_cpu_s(episode.run))
        print(f"{planner}, eight fields: {np.median(plan_s):.2f} s; one drive of its plan {np.median(drive_s):.2f} s")
    step_s = drive_s[-1] / episode.step
    floor_s = sum(drive.time_s for drive in measure_table(farm, settings, "dry")) / STEP_S * step_s
    table_s = _cpu_s(partial(measure_table, farm, settings, "dry"))
    print(f"dry cost table: {table_s:.1f} s of CPU; its steps alone {floor_s:.1f} s")


def main() -> None:
    time_the_solvers(load_settings())
    time_the_plans(load_settings())
    for folder in map(Path, sys.argv[1:]):
        for name, known in best_known(folder).items():
            started_s, (cost, bound) = time.perf_counter(), solved(folder / f"{name}.gtsp", "optimal")
            print(
                f"{name}: {cost:.0f} for the best known {known:.0f} ({cost / known - 1:+.2%}), bound {bound:.0f}, "
                f"{time.perf_counter() - started_s:.1f} s"
            )


if __name__ == "__main__":
    main()
