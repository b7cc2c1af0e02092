"""The cheapest legs between home and the loops."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.poses import Pose
from acres_ros.routing.lane_graph import Arc, LaneGraph, Stop, along_loop

_KEPT_VERTICES = 8_000_000  # In all remembered trees of cheapest ways: about 100 MB
_NOTHING = np.empty((0, 2))

Vertices = tuple[int, ...]  # Of a leg


class Move(NamedTuple):
    """An arc where the vehicle changes from one line to another."""

    arc: Arc
    place: Floats
    turn_rad: float


class Transit(NamedTuple):
    """The raw line of a leg, corners and reversals included."""

    start: Pose
    line: Floats
    end: Pose
    moves: list[Move]


class LaneSearch:
    """It remembers what it has found, so many missions can share one."""

    def __init__(self, graph: LaneGraph, matrix: "scipy.sparse.csr_array | None" = None) -> None:
        self.graph, size = graph, len(graph.lines)
        if matrix is None:
            arcs = np.array(list(graph.costs), np.int32).reshape(-1, 2)
            matrix = scipy.sparse.csr_array((list(graph.costs.values()), arcs.T), (size, size))
        self._matrix = matrix
        self._to_home, self._goes_to = scipy.sparse.csgraph.dijkstra(
            matrix.T, indices=graph.home.joins, return_predecessors=True
        )
        self._tree = lru_cache(_KEPT_VERTICES // size)(self._tree_from)

    def _tree_from(self, vertex: int) -> tuple[Floats, Ints]:
        return scipy.sparse.csgraph.dijkstra(self._matrix, indices=vertex, return_predecessors=True)

    def with_tolls(self, tolls: dict[Arc, float]) -> "LaneSearch":
        """An infinite one closes its arc."""
        matrix = self._matrix.copy()
        for arc, toll in tolls.items():
            matrix[arc] += toll
        return LaneSearch(self.graph, matrix)

    def leg_costs(self, stops: list[Stop]) -> Floats:
        """From each stop to each, infinite where there is no way or need. Home must be the first."""
        costs, joins = np.full((len(stops),) * 2, math.inf), np.array([stop.joins for stop in stops])
        several_fields = len({stop.part or stop.field for stop in stops[1:]}) > 1
        for row, stop in zip(costs, stops if several_fields else stops[:1], strict=False):
            row[:] = self._tree(stop.leaves)[0][joins]
        costs[:, 0] = self._to_home[[stop.leaves for stop in stops]]
        return costs

    def leg(self, start: Stop, end: Stop) -> Vertices:
        homeward = end is self.graph.home
        vertices, last = ([start.leaves], end.joins) if homeward else ([end.joins], start.leaves)
        following = self._goes_to if homeward else self._tree(start.leaves)[1]
        while vertices[-1] != last:
            vertices.append(int(following[vertices[-1]]))
        return tuple(vertices if homeward else reversed(vertices))

    def transit(self, start: Stop, leg: Vertices, end: Stop) -> Transit:
        graph, arcs = self.graph, list(pairwise(leg))
        pieces = [graph.lines[leg[0]]]
        for arc in arcs:
            pieces += [along_loop(*graph.loop_arcs[arc]) if arc in graph.loop_arcs else _NOTHING, graph.lines[arc[1]]]
        moves = [Move(arc, graph.lines[arc[0]][-1], graph.turns_rad[arc]) for arc in arcs if arc in graph.turns_rad]
        return Transit(start.exit or start.pose, np.vstack(pieces), end.pose, moves)
