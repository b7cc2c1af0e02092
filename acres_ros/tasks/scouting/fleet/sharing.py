"""Shares fields among machines so that the last one is home soonest: a vehicle routing problem, for OR-Tools."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats, Ints
from acres_ros.routing.settings import FleetSettings
from acres_ros.routing.solvers import OptionGraph, best_stops

_TICKS_PER_S = 10
_NEVER_S = 1e6  # Stands for a leg that is closed.
_FEW_FIELDS = 3  # A search may never find its count of solutions among so few.


class Outlook(NamedTuple):
    """Of one machine."""

    busy_s: float  # Until it can set off
    to_stops_s: Floats  # From there to each stop of the graph, where stop 0 is home


def _orders(between_s: Floats, from_starts_s: Floats, settings: FleetSettings) -> list[Ints]:
    """Node 0 is home, where all end, and each other one a field. Each cost includes the lap that it leads to."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    places, machines = len(between_s), len(from_starts_s)
    matrix = np.zeros((places + machines, places + machines))
    matrix[:, :places] = np.vstack([between_s, from_starts_s])
    manager = pywrapcp.RoutingIndexManager(len(matrix), machines, [*range(places, len(matrix))], [0] * machines)
    model = pywrapcp.RoutingModel(manager)
    ticks = model.RegisterTransitMatrix(np.rint(np.minimum(matrix, _NEVER_S) * _TICKS_PER_S).astype(np.int64).tolist())
    model.SetArcCostEvaluatorOfAllVehicles(ticks)
    model.AddDimension(ticks, 0, int(_NEVER_S * _TICKS_PER_S * len(matrix)), True, "time")
    model.GetDimensionOrDie("time").SetGlobalSpanCostCoefficient(settings.span_weight)
    search = pywrapcp.DefaultRoutingSearchParameters()
    search.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PARALLEL_CHEAPEST_INSERTION
    if places - 1 > _FEW_FIELDS:
        search.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        search.solution_limit = settings.search_solutions
    solution, orders = model.SolveWithParameters(search), []
    for machine in range(machines):
        index, order = model.Start(machine), []
        while not model.IsEnd(index := solution.Value(model.NextVar(index))):
            order.append(manager.IndexToNode(index) - 1)
        orders.append(np.array(order, np.int64))
    return orders


def _tour(graph: OptionGraph, outlook: Outlook, order: Ints) -> tuple[float, Ints]:
    """The time at which the machine is home, and its best stops."""
    if not len(order):
        return outlook.busy_s + outlook.to_stops_s[0], order
    costs = np.minimum(np.vstack([outlook.to_stops_s, graph.legs[1:]]) + graph.laps, _NEVER_S)
    time_s, stops = best_stops(costs, graph.members(), order)
    return outlook.busy_s + time_s, stops


def share_fields(graph: OptionGraph, outlooks: Sequence[Outlook], settings: FleetSettings) -> list[list[int]]:
    """The numbers of each machine's fields. The graph's costs are seconds.

    A first round lets each leg use the nearest stops of its two fields. A second keeps the stops that the first one's
    tours have, so that its costs are true. The better of the two stands.
    """
    if not graph.fields:
        return [[] for _ in outlooks]
    costs, members = graph.legs + graph.laps, graph.members()
    starts = np.array([each.busy_s + each.to_stops_s + graph.laps for each in outlooks])
    members, found = np.vstack([np.zeros_like(members[0]), members]), []
    for _ in range(2):
        between_s = costs[members[:, None, :, None], members[None, :, None, :]].min(axis=(2, 3))
        orders = _orders(between_s, starts[:, members].min(axis=2), settings)
        times_s, tours = zip(*map(_tour, [graph] * len(orders), outlooks, orders), strict=True)
        found.append((max(times_s), [order.tolist() for order in orders]))
        stops = np.concatenate(tours)
        members = np.append(0, stops[np.argsort(graph.groups[stops])])[:, None]
    return min(found)[1]
