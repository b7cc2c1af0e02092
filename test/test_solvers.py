import math
from itertools import permutations, product

import numpy as np
import pytest
from solvers import best_known, solved

from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import _entry_points
from acres_ros.routing.large_tours import lower_bound
from acres_ros.routing.planners import make_solver
from acres_ros.routing.solvers import OptionGraph, as_listed, brute_force, exact, nearest_first


def random_graph(seed):
    random = np.random.default_rng(seed)
    fields = random.integers(1, 6)
    groups = np.array([-1, *np.repeat(np.arange(fields), random.integers(1, 4, fields))])
    legs = random.uniform(1, 100, (len(groups),) * 2)
    legs[random.random(legs.shape) < 0.3] = math.inf
    return OptionGraph(legs, np.r_[0, random.uniform(1, 50, len(groups) - 1)], groups)


def every_tour(graph):
    stops = [np.flatnonzero(graph.groups == field) for field in range(graph.groups.max() + 1)]
    return (list(tour) for order in permutations(stops) for tour in product(*order))


@pytest.mark.parametrize("solve", [exact, brute_force])
@pytest.mark.parametrize("seed", range(60))
def test_the_exact_solvers_equal_trying_every_tour(seed, solve):
    graph = random_graph(seed)
    least, tour = min(map(graph.cost_of, every_tour(graph))), solve(graph)
    assert (math.inf if tour is None else graph.cost_of(tour)) == pytest.approx(least, rel=1e-12)
    assert tour is None or sorted(graph.groups[tour]) == list(range(graph.groups.max() + 1))


def test_the_greedy_planners_take_the_nearest_or_the_next_listed_field():
    places = np.array([0.0, 9.0, 1.0, -2.0])
    graph = OptionGraph(np.abs(places - places[:, None]), np.zeros(4), np.arange(-1, 3))
    assert (nearest_first(graph), as_listed(graph)) == ([2, 3, 1], [1, 2, 3])


@pytest.mark.parametrize("seed", range(20))
def test_the_lower_bound_never_passes_the_best_tour(seed):
    graph = random_graph(seed)
    if tour := exact(graph):
        assert 0 < lower_bound(graph, 2 * graph.cost_of(tour), 50) <= graph.cost_of(tour) * (1 + 1e-9)


def test_many_fields_on_a_circle_are_visited_in_turn_every_time(settings):
    angles = np.r_[0, np.random.default_rng(0).permutation(np.arange(1, 21))] * math.tau / 21
    places = np.r_[np.exp(1j * angles), 3 * np.exp(1j * angles[1:])]  # Each field also has a stop far outside.
    graph = OptionGraph(np.abs(places - places[:, None]), np.zeros(41), np.r_[-1, 0:20, 0:20])
    first, second = (make_solver("optimal", 20, settings.planning)(graph) for _ in range(2))
    assert first == second
    assert graph.cost_of(first) == pytest.approx(21 * 2 * math.sin(math.pi / 21))


@pytest.mark.parametrize("number", range(10))
def test_published_instances_are_solved_at_the_best_known_cost(shared, number):
    name, known = list(best_known(shared / "gtsp").items())[number]
    cost, bound = solved(shared / "gtsp" / f"{name}.gtsp", "optimal")
    assert bound <= known == cost


def test_too_many_fields_for_an_exact_solver_are_refused(settings):
    with pytest.raises(BadInput, match="at most 16 fields or points, not 17"):
        make_solver("exact", 17, settings.planning)


def test_a_planner_under_an_entry_point_is_found_by_its_name(settings, tmp_path, monkeypatch):
    (tmp_path / "lab_planner.py").write_text(
        "class Backwards:\n    def solve(self, graph):\n        return [3, 2, 1]\n"
    )
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[acres_ros.planners]\nbackwards = lab_planner:Backwards\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        "acres_ros.core.plugins._entry_points", _entry_points.__wrapped__
    )  # Without the process's cache
    graph = OptionGraph(np.ones((4, 4)), np.zeros(4), np.arange(-1, 3))
    tours = [make_solver(name, 3, settings.planning)(graph) for name in ("backwards", "as_listed")]
    assert tours == [[3, 2, 1], [1, 2, 3]]
    with pytest.raises(BadInput, match=r"Unknown planner 'backward'.*backwards"):
        make_solver("backward", 3, settings.planning)
