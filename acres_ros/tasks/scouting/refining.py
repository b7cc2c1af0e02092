"""Replaces a plan's estimated legs by driven ones, until the cheapest tour has been driven throughout.

There are too many turns to drive them all. So each round solves on the best knowledge so far, and drives that tour's
new legs. What a leg costs beyond its estimate becomes a toll on its turns, which every other leg then pays too.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.routing.lane_graph import Arc, Stop
from acres_ros.routing.route import Blocked
from acres_ros.routing.search import Move, Vertices
from acres_ros.routing.solvers import OptionGraph, Solver, best_stops
from acres_ros.routing.tour_planner import TourPlanner, require_ways

Pair = tuple[int, int]  # Of stops
Tour = tuple[int, ...]


class Trial(NamedTuple):
    """A leg that has been driven."""

    cost: float
    crushed: Floats  # Rows of x, y and the price of the crop there


class Refiner:
    """For one plan."""

    def __init__(
        self, planner: TourPlanner, graph: OptionGraph, try_leg: Callable[[Stop, Vertices, Stop], Trial | Blocked]
    ) -> None:
        self._planner, self._try_leg, self._search, self._hoped = planner, try_leg, planner.search, graph.legs
        self.stops, self.reason = planner.stops(list(graph.fields)), ""
        self.graph = graph._replace(legs=np.full_like(graph.legs, math.inf))  # Of the driven legs alone
        self._ways: dict[Pair, Vertices] = {}  # The best that has been driven
        self._tried: dict[Pair, set[Vertices]] = defaultdict(set)
        self._tours: list[Tour] = []

    def transits(self, tour: Tour) -> list[tuple[Stop, Vertices, Stop]]:
        return [(self.stops[a], self._ways[a, b], self.stops[b]) for a, b in pairwise((0, *tour, 0))]

    def _untried(self, pair: Pair) -> Vertices | None:
        """The cheapest way between two stops, if it is new and promises to beat the driven one."""
        if self._hoped[pair] >= self.graph.legs[pair]:
            return None
        way = self._search.leg(self.stops[pair[0]], self.stops[pair[1]])
        return None if way in self._tried[pair] else way

    def _shares(self, moves: list[Move], trial: Trial, excess: float) -> Floats:
        """Of the blame. Crop goes to the nearest turn, and the rest to all of them by their angles."""
        turns_rad, shares = np.array([move.turn_rad for move in moves]) + 1e-9, np.zeros(len(moves))
        for *place, price in trial.crushed:
            shares[np.argmin([self._planner.suspicion(np.array(place), move) for move in moves])] += price
        shares += max(excess - shares.sum(), 0.0) * turns_rad / turns_rad.sum()
        return shares / shares.sum()

    def _drive(self, pair: Pair, way: Vertices) -> dict[Arc, float]:
        """Returns the tolls."""
        transit = self.stops[pair[0]], way, self.stops[pair[1]]
        trial, moves = self._try_leg(*transit), self._search.transit(*transit).moves
        self._tried[pair].add(way)
        if isinstance(trial, Blocked):
            self.reason = f": {trial}"
            return {min(moves, key=partial(self._planner.suspicion, trial.place)).arc: math.inf}
        if trial.cost < self.graph.legs[pair]:
            self.graph.legs[pair], self._ways[pair] = trial.cost, way
        if (excess := trial.cost - self._hoped[pair]) <= 0:
            return {}
        return {move.arc: excess * share for move, share in zip(moves, self._shares(moves, trial, excess), strict=True)}

    def refine(self, solve: Solver) -> bool:
        """One round. Returns whether it has driven anything."""
        legs = self._hoped.copy()
        for pair in self._tried:
            legs[pair] = self._hoped[pair] if self._untried(pair) else self.graph.legs[pair]
        require_ways(graph := self.graph._replace(legs=legs), self.reason)
        if (tour := solve(graph)) is None:
            return False
        self._tours.append(tuple(tour))
        new = {pair: way for pair in pairwise((0, *tour, 0)) if (way := self._untried(pair))}
        tolls: dict[Arc, float] = {}
        for pair, way in new.items():
            tolls |= {arc: max(toll, tolls.get(arc, 0.0)) for arc, toll in self._drive(pair, way).items()}
        if tolls:
            self._search = self._search.with_tolls(tolls)
            self._hoped = self._search.leg_costs(self.stops)
        return bool(new)

    def in_the_last_order(self, graph: OptionGraph) -> list[int] | None:
        """A solver for many fields: it chooses only their entries and directions again."""
        cost, tour = best_stops(graph.legs + graph.laps, graph.members(), graph.groups[list(self._tours[-1])])
        return tour.tolist() if math.isfinite(cost) else None

    def finalists(self, solve: Solver) -> list[Tour]:
        """Tours whose legs have all been driven, the cheapest first."""
        mixed = solve(self.graph) if self._tours else None
        tours = dict.fromkeys([*([tuple(mixed)] if mixed else []), *self._tours])
        costs = {tour: self.graph.cost_of(list(tour)) for tour in tours}
        return sorted((tour for tour in tours if math.isfinite(costs[tour])), key=costs.__getitem__)

    def close(self, tour: Tour, leg: int, blocked: Blocked) -> None:
        """Gives up a leg or a lap that has failed as part of the whole."""
        self.reason, visits = f": {blocked}", (0, *tour, 0)
        if leg % 2:
            self.graph.laps[tour[leg // 2]] = math.inf
        else:
            self.graph.legs[visits[leg // 2], visits[leg // 2 + 1]] = math.inf
