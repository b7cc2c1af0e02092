"""Tours through more fields than the exact solver can take, and a bound on how far from the best they are."""

import math

import numpy as np
import scipy

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats, Ints
from acres_ros.routing.settings import PlanningSettings
from acres_ros.routing.solvers import OptionGraph, best_stops

_LARGEST_INTEGER_COST = 10**7


def _finite_costs(graph: OptionGraph) -> Floats:
    """A closed leg costs more than any tour of open ones."""
    costs = graph.legs + graph.laps
    is_open = np.isfinite(costs)
    return np.where(is_open, costs, (costs[is_open].max(initial=0.0) + 1.0) * (graph.groups.max() + 2))


def _routed_order(graph: OptionGraph, costs: Floats, solutions: int) -> Ints:
    """OR-Tools, with a disjunction for each field and guided local search. A count ends it, never a clock."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    manager = pywrapcp.RoutingIndexManager(len(costs), 1, 0)
    model = pywrapcp.RoutingModel(manager)
    whole = np.rint(costs * (_LARGEST_INTEGER_COST / max(costs.max(), 1e-9))).astype(np.int64)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(whole.tolist()))
    for stops in graph.members():
        model.AddDisjunction([manager.NodeToIndex(stop) for stop in np.unique(stops).tolist()])
    search = pywrapcp.DefaultRoutingSearchParameters()
    search.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.LOCAL_CHEAPEST_INSERTION
    search.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    search.solution_limit = solutions if graph.groups.max() > 2 else 1  # It may never find so many among a few.
    solution, index, stops = model.SolveWithParameters(search), model.Start(0), []
    while not model.IsEnd(index := solution.Value(model.NextVar(index))):
        stops.append(manager.IndexToNode(index))
    return graph.groups[stops]


@compiled
def _reinsert(costs: Floats, members: Ints, tour: Ints, fields: Ints) -> None:
    """Puts each field in at its cheapest stop and place. The end of `tour` is room for them."""
    for count in range(len(tour) - len(fields), len(tour)):
        least, best_place, best_stop = math.inf, 0, 0
        for place in range(count + 1):
            before, after = tour[place - 1] if place else 0, tour[place] if place < count else 0
            for stop in members[fields[len(tour) - count - 1]]:
                cost = costs[before, stop] + costs[stop, after] - costs[before, after]
                if cost < least:
                    least, best_place, best_stop = cost, place, stop
        for place in range(count, best_place, -1):
            tour[place] = tour[place - 1]
        tour[best_place] = best_stop


def _polished(graph: OptionGraph, costs: Floats, order: Ints, settings: PlanningSettings) -> Ints:
    """Takes fields out, puts them back and chooses all stops again. A worse tour is kept less often as it goes on.

    The routing solver's moves change one field's stop at a time, which leaves it some 3 % above the best.
    """
    random, members, count = np.random.default_rng(settings.search_seed), graph.members(), len(order)
    cost, tour = least, best = best_stops(costs, members, order)
    slack = settings.polish_slack * np.median(costs[[0, *tour], [*tour, 0]] - graph.laps[[*tour, 0]])
    for left in np.linspace(1.0, 0.0, settings.polish_rounds * count):
        size, centre = random.integers(1, min(settings.polish_fields, count) + 1), random.integers(count)
        apart = np.abs(np.arange(count) - centre) if random.random() < 0.5 else graph.legs[tour[centre], tour]
        taken = random.permutation(np.argsort(apart, kind="stable")[:size])
        trial = np.concatenate([np.delete(tour, taken), tour[taken]])
        _reinsert(costs, members, trial, graph.groups[tour[taken]])
        trial_cost, trial = best_stops(costs, members, graph.groups[trial])
        if trial_cost < cost + slack * left * random.exponential():
            cost, tour = trial_cost, trial
        if cost < least:
            least, best = cost, tour
    return graph.groups[best]


class OrTools:
    """The solver of one plan. When a turn is closed and it is asked again, it keeps its order if it can."""

    def configure(self, settings: PlanningSettings, fields: int) -> None:
        self._settings = settings
        self._order: Ints | None = None

    def _in_order(self, graph: OptionGraph) -> list[int] | None:
        if self._order is None:
            return None
        cost, tour = best_stops(graph.legs + graph.laps, graph.members(), self._order)
        return tour.tolist() if math.isfinite(cost) else None

    def solve(self, graph: OptionGraph) -> list[int] | None:
        if tour := self._in_order(graph):
            return tour
        costs = _finite_costs(graph)
        self._order = _polished(
            graph, costs, _routed_order(graph, costs, self._settings.search_solutions), self._settings
        )
        return self._in_order(graph)


def lower_bound(graph: OptionGraph, known_cost: float, rounds: int) -> float:
    """The assignment relaxation over fields, which may enter a field at one stop and leave it from another.

    A toll paid on entering a stop and refunded on leaving it changes no tour's cost. Subgradient steps set the tolls
    so that they raise the bound.
    """
    members = graph.members()
    members = np.vstack([np.zeros_like(members[0]), members])
    count, width = members.shape
    between = _finite_costs(graph)[members[:, None, :, None], members[None, :, None, :]]
    between[np.arange(count), np.arange(count)] = math.inf
    tolls, best = np.zeros(len(graph.laps)), 0.0
    for pace in np.geomspace(1.0, 0.01, rounds):
        tolled = between + (tolls[members][None, :, None, :] - tolls[members][:, None, :, None])
        tolled = tolled.reshape(count, count, -1)
        first, second = scipy.optimize.linear_sum_assignment(tolled.min(axis=2))
        bound = tolled[first, second].min(axis=1).sum()
        leaves, enters = np.divmod(tolled[first, second].argmin(axis=1), width)
        excess = np.zeros(len(tolls))
        excess[members[second, enters]] += 1
        excess[members[first, leaves]] -= 1
        best = max(best, bound)
        if not excess.any():
            break
        tolls += excess * pace * (known_cost - bound) / (excess @ excess)
    return float(min(best, known_cost))
