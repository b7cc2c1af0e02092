"""Solvers of the generalised travelling salesman problem.

A tour is one stop of each field, in order, or None if the solver finds no finite one.
"""

import math
from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Floats, Ints


class OptionGraph(NamedTuple):
    """Stop 0 is home. Each other stop is one way to scout a field."""

    legs: Floats  # The cost from each stop to each
    laps: Floats  # The cost of scouting at each stop
    groups: Ints  # The number of each stop's field; -1 for home
    fields: tuple[str, ...] = ()  # Their names, by number
    poses: Floats = np.empty((0, 3))  # Of each stop: x, y and yaw

    def cost_of(self, tour: list[int]) -> float:
        return float(self.legs[[0, *tour], [*tour, 0]].sum() + self.laps[tour].sum())

    def round_trips(self) -> Floats:
        """From home to each stop, round its field and back. Infinite for home itself."""
        return np.where(self.groups < 0, np.inf, self.legs[0] + self.laps + self.legs[:, 0])

    def members(self) -> Ints:
        """A row of stops for each field. A short row repeats its stops."""
        stops = [np.flatnonzero(self.groups == field) for field in range(self.groups.max() + 1)]
        return np.array([np.resize(row, max(map(len, stops))) for row in stops])


Solver = Callable[[OptionGraph], list[int] | None]


@compiled_allocating
def _subset_table(costs: Floats, bits: Ints, subsets: int) -> Floats:
    """The least cost of scouting each subset of the fields, by its last stop (Held and Karp 1962)."""
    stops = len(costs)
    table = np.full((subsets, stops), np.inf)
    table[0, 0] = 0.0
    onward = np.empty(stops)
    for subset in range(subsets - 1):
        for stop in range(stops):
            onward[stop] = np.inf
        for last in range(stops):
            so_far = table[subset, last]
            if so_far < np.inf:
                for stop in range(stops):
                    onward[stop] = min(onward[stop], so_far + costs[last, stop])
        for stop in range(1, stops):
            if not subset & bits[stop]:
                table[subset | bits[stop], stop] = onward[stop]
    return table


def exact(graph: OptionGraph) -> list[int] | None:
    costs, bits = graph.legs + graph.laps, 1 << np.maximum(graph.groups, 0)
    subset = 2 * int(bits.max()) - 1
    table = _subset_table(np.ascontiguousarray(costs), bits, subset + 1)
    if math.isinf((table[subset] + costs[:, 0]).min()):
        return None
    tour = [0]
    while subset:
        tour.insert(0, int(np.argmin(table[subset] + costs[:, tour[0]])))
        subset ^= bits[tour[0]]
    return tour[:-1]


@compiled_allocating
def best_stops(costs: Floats, members: Ints, order: Ints) -> tuple[float, Ints]:
    """The least cost of these fields in this order, and its tour: a shortest path through layers of stops."""
    count, width = len(order), members.shape[1]
    so_far, came_from = np.full((count, width), np.inf), np.zeros((count, width), np.int64)
    for layer in range(count):
        for here in range(width):
            stop = members[order[layer], here]
            for before in range(width if layer else 1):
                last = members[order[layer - 1], before] if layer else 0
                cost = (so_far[layer - 1, before] if layer else 0.0) + costs[last, stop]
                if cost < so_far[layer, here]:
                    so_far[layer, here], came_from[layer, here] = cost, before
    least, chosen = np.inf, 0
    for here in range(width):
        total = so_far[count - 1, here] + costs[members[order[count - 1], here], 0]
        if total < least:
            least, chosen = total, here
    tour = np.empty(count, np.int64)
    for layer in range(count - 1, -1, -1):
        tour[layer], chosen = members[order[layer], chosen], came_from[layer, chosen]
    return least, tour


def brute_force(graph: OptionGraph) -> list[int] | None:
    costs, members = graph.legs + graph.laps, graph.members()
    tours = (best_stops(costs, members, np.array(order)) for order in permutations(range(len(members))))
    least, tour = min(tours, key=lambda found: found[0])
    return tour.tolist() if math.isfinite(least) else None


def _greedy(graph: OptionGraph, in_order: bool) -> list[int] | None:
    """Always the cheapest leg to a next stop, among those from which home can be reached."""
    legs, laps, groups = graph[:3]
    tour, left = [0], list(range(groups.max() + 1))
    while left:
        allowed = np.isin(groups, left[:1] if in_order else left) & np.isfinite(laps + legs[:, 0])
        onward = np.where(allowed, legs[tour[-1]], np.inf)
        if math.isinf(onward.min()):
            return None
        tour.append(int(np.argmin(onward)))
        left.remove(groups[tour[-1]])
    return tour[1:]


def nearest_first(graph: OptionGraph) -> list[int] | None:
    return _greedy(graph, in_order=False)


def as_listed(graph: OptionGraph) -> list[int] | None:
    return _greedy(graph, in_order=True)
