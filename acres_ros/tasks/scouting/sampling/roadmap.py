"""The lanes and the ways through the fields as one graph, from a start to home. Costs are metres of lane."""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from acres_ros.core.console import Progress
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.lines import length_of
from acres_ros.geometry.paths import Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.lane_graph import Arc, Stop
from acres_ros.routing.route import Blocked
from acres_ros.routing.search import Vertices
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.tasks.scouting.sampling.field_ways import FieldWays, along_curve

_LEAST = 1e-6  # A sparse matrix has no arc that costs nothing.
_SOURCES_AT_ONCE = 128

Nodes = tuple[int, ...]


class Step(NamedTuple):
    """One arc through a field, or a whole leg over the lanes."""

    nodes: Nodes
    stretches: list[Stretch]


def _matrix(costs: dict[Arc, float], size: int) -> csr_array:
    arcs = np.array(list(costs), np.int32).reshape(-1, 2)
    return csr_array((np.maximum(list(costs.values()), _LEAST), arcs.T), (size, size))


def _walked_back(before: Ints, last: int) -> Nodes:
    nodes = [last]
    while before[nodes[-1]] >= 0:
        nodes.append(int(before[nodes[-1]]))
    return tuple(reversed(nodes))


class Roadmap:
    """Its nodes are the poses of the fields, then the start and home, and then the vertices of the lane graph."""

    def __init__(self, ways: FieldWays, planner: TourPlanner, closed: set[Arc]) -> None:
        """`closed` are the arcs that have failed a check. It adds to them."""
        self.ways, self._planner, self._closed = ways, planner, closed
        self.start, self.home, self._first = len(ways.poses), len(ways.poses) + 1, len(ways.poses) + 2
        lanes = planner.search.graph
        self._stops: dict[int, Stop] = {**ways.ports, self.start: planner.start, self.home: lanes.home}
        self._size, self._links = self._first + len(lanes.lines), ways.links_from(planner.start.pose)
        self._own = {(self._first + a, self._first + b): cost / planner.per_m for (a, b), cost in lanes.costs.items()}
        self._own |= {(node, self._first + stop.leaves): 0.0 for node, stop in self._stops.items() if node != self.home}
        self._own |= {(self._first + stop.joins, node): 0.0 for node, stop in self._stops.items() if node != self.start}
        self._own |= self._links.costs
        self._shared = self._first + planner.lane_vertices  # Later ones belong to this start alone.
        self.refresh()

    def refresh(self) -> None:
        """Call after arcs have been closed or added."""
        costs = {arc: cost for arc, cost in (self.ways.costs | self._own).items() if arc not in self._closed}
        self._matrix = _matrix(costs, self._size)
        inward = {
            arc: cost for arc, cost in costs.items() if max(arc) < self.start and arc[1] not in self.ways.on_loops
        }
        self._inward = _matrix(inward, self._size)

    def pose_of(self, node: int) -> Pose:
        return self._planner.start.pose if node == self.start else self.ways.poses[node]

    def round_trips(self) -> Floats:
        """From the start through each node to home."""
        return dijkstra(self._matrix, indices=self.start) + dijkstra(self._matrix.T, indices=self.home)

    def costs(self, sources: list[int], targets: list[int]) -> Floats:
        distinct, places = np.unique(sources, return_inverse=True)
        progress, parts = Progress("planning"), []
        for first in range(0, len(distinct), _SOURCES_AT_ONCE):
            if first:
                progress(f"ways from {first} of {len(distinct)} poses")
            parts.append(dijkstra(self._matrix, indices=distinct[first : first + _SOURCES_AT_ONCE])[:, targets])
        progress.done()
        return np.vstack(parts)[places]

    def way(self, source: int, target: int) -> Nodes:
        return _walked_back(dijkstra(self._matrix, indices=source, return_predecessors=True)[1], target)

    def ways_in(self, sense: int, groups: list[list[int]]) -> list[tuple[float, Nodes]]:
        """The cheapest from any loop of this sense to one of each group of nodes, with its cost."""
        if not (sources := [node for node, own in self.ways.on_loops.items() if own == sense]):
            return [(math.inf, ())] * len(groups)
        costs, before, _ = dijkstra(self._inward, indices=sources, return_predecessors=True, min_only=True)
        best = (min(nodes, key=costs.__getitem__) for nodes in groups)
        return [(float(costs[node]), _walked_back(before, node)) for node in best]

    def _leg(self, nodes: Nodes) -> tuple[Stop, Vertices, Stop]:
        return self._stops[nodes[0]], tuple(node - self._first for node in nodes[1:-1]), self._stops[nodes[-1]]

    def _step(self, nodes: Nodes) -> Step:
        if len(nodes) > 2:
            if isinstance(shaped := self._planner.shaped(*self._leg(nodes)), Blocked):
                self.close([Step(nodes, [])], shaped.place)
                raise shaped
            return Step(nodes, shaped)
        if (arc := (nodes[0], nodes[1]))[0] == self.start:
            return Step(nodes, along_curve(self._planner.start.pose, self._links.curves[arc]))
        return Step(nodes, self.ways.stretches(arc))

    def steps(self, way: Nodes) -> list[Step]:
        """Closes a turn of the lanes that does not fit, and raises `Blocked`."""
        ends = [place for place, node in enumerate(way) if node < self._first]
        return [self._step(way[first : last + 1]) for first, last in pairwise(ends)]

    def close(self, steps: list[Step], place: Floats) -> None:
        """The arc of these steps that is most likely to blame for a fault at the place."""

        def distance_m(step: Step) -> float:
            lines = [shapely.linestrings(each.points) for each in step.stretches if length_of(each.points)]
            return float(shapely.distance(lines, shapely.points(place)).min(initial=math.inf))

        nodes = min(steps, key=distance_m).nodes
        moves = self._planner.search.transit(*self._leg(nodes)).moves if len(nodes) > 2 else []
        if moves:
            first, second = min(moves, key=partial(self._planner.suspicion, place)).arc
            self._closed.add((self._first + first, self._first + second))
        else:
            self._closed.add((nodes[0], nodes[1]))

    def closed_for_any_start(self) -> set[Arc]:
        return {arc for arc in self._closed if self.start not in arc and max(arc) < self._shared}
