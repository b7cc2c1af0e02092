"""The lanes and the ways through the fields as one graph, from a start to home. Costs are metres of lane."""

import math
from collections import defaultdict
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from acres_ros.core.console import Progress
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.paths import SPACING_M, Stretch, make_path, poses_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.lane_graph import Arc, Stop
from acres_ros.routing.route import Blocked
from acres_ros.routing.search import Move
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.tasks.scouting.sampling.field_ways import FieldWays, along_curve
from acres_ros.tasks.scouting.sampling.pricing import crop_weight

_LEAST = 1e-6  # A sparse matrix has no arc that costs nothing.
_ASIDE_M = 1.0  # A manoeuvre that is further from its lane crushes what the lane does not.
_SOURCES_AT_ONCE = 768

Nodes = tuple[int, ...]


class Step(NamedTuple):
    """One arc through a field, or a whole way over lanes and loops with the manoeuvres at its turns."""

    nodes: Nodes
    stretches: list[Stretch]
    moves: tuple[Move, ...] = ()  # From one lane or loop to another
    line: Floats | None = None  # Without the manoeuvres


def distance_m(stretches: list[Stretch], place: Floats) -> float:
    lines = [shapely.linestrings(each.points) for each in stretches]
    return float(shapely.distance(np.array(lines), shapely.points(place)).min()) if lines else math.inf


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
        used = {stop.field for stop in ways.ports.values()}
        dead_ends = {vertex for field, _, _, joining in lanes.chains if field.id not in used for vertex in joining}
        arcs = ((a, b, cost) for (a, b), cost in lanes.costs.items() if b not in dead_ends)
        self._own = {(self._first + a, self._first + b): cost / planner.per_m for a, b, cost in arcs}
        self._own |= {(node, self._first + stop.leaves): 0.0 for node, stop in self._stops.items() if node != self.home}
        self._own |= {(self._first + stop.joins, node): 0.0 for node, stop in self._stops.items() if node != self.start}
        self._own |= self._links.costs
        self._tolled: set[Arc] = set()
        self._shared = self._first + planner.lane_vertices  # Later ones belong to this start alone.
        self.refresh()

    def refresh(self) -> None:
        """Call after arcs have been closed, tolled or added."""
        costs = {arc: cost for arc, cost in (self.ways.costs | self._own).items() if arc not in self._closed}
        self._matrix = _matrix(costs, self._size)
        inward = {
            arc: cost for arc, cost in costs.items() if max(arc) < self.start and arc[1] not in self.ways.on_loops
        }
        self._inward = _matrix(inward, self._size)

    def pose_of(self, node: int) -> Pose:
        return self._stops[node].pose if node >= self.start else self.ways.poses[node]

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

    def _over_lanes(self, legs: list[Nodes]) -> Step:
        """The arcs of a loop next to a lane leave the turn between the two its room."""
        lines, moves = list[Floats](), list[Move]()
        for leg in legs:
            if len(leg) == 2:
                lines += [each.points for each in self.ways.stretches((leg[0], leg[1]))]
                continue
            vertices = tuple(node - self._first for node in leg[1:-1])
            transit = self._planner.search.transit(self._stops[leg[0]], vertices, self._stops[leg[-1]])
            lines.append(transit.line)
            moves += transit.moves
        first, last, line = legs[0][0], legs[-1][-1], np.vstack(lines)
        step = Step(legs[0], [], tuple(moves), line)
        shaped = self._planner.shape_line(self.pose_of(first), line, self.pose_of(last), last == self.home)
        if isinstance(shaped, Blocked):
            self.close([step], shaped.place)
            raise shaped
        return step._replace(stretches=shaped)

    def _in_field(self, nodes: Nodes) -> Step:
        if (arc := (nodes[0], nodes[1]))[0] == self.start:
            return Step(nodes, along_curve(self._planner.start.pose, self._links.curves[arc]))
        return Step(nodes, self.ways.stretches(arc))

    def steps(self, way: Nodes) -> list[Step]:
        """Closes a turn of the lanes that does not fit, and raises `Blocked`."""
        ends = [place for place, node in enumerate(way) if node < self._first]
        legs, on_loops, steps = (
            [way[first : last + 1] for first, last in pairwise(ends)],
            self.ways.on_loops,
            list[Step](),
        )
        for _, run in groupby(legs, lambda leg: len(leg) > 2 or (leg[0] in on_loops and leg[1] in on_loops)):
            own = list(run)
            steps += [self._over_lanes(own)] if max(map(len, own)) > 2 else map(self._in_field, own)
        return steps

    def _blamed(self, step: Step, place: Floats) -> Arc:
        if not step.moves:
            return step.nodes[0], step.nodes[1]
        first, second = min(step.moves, key=partial(self._planner.suspicion, place)).arc
        return self._first + first, self._first + second

    def close(self, steps: list[Step], place: Floats) -> None:
        """The arc of these steps that is most likely to blame for a fault at the place."""
        self._closed.add(self._blamed(min(steps, key=lambda step: distance_m(step.stretches, place)), place))

    def tolls(self, steps: list[Step]) -> dict[Arc, float]:
        """The price of the crop that their manoeuvres crush, by the turn. The lane graph does not know of it."""
        tolls: dict[Arc, float] = defaultdict(float)
        for step in (step for step in steps if step.moves):
            poses = poses_of(make_path(step.stretches))
            shapely.prepare(line := shapely.linestrings(step.line))
            is_aside = ~shapely.dwithin(line, shapely.points(poses[:, :2]), _ASIDE_M)
            for pose in poses[is_aside]:
                if weight := crop_weight(self.ways.pricing, Pose(*pose)):
                    tolls[self._blamed(step, pose[:2])] += weight * SPACING_M
        return {arc: toll for arc, toll in tolls.items() if arc not in self._tolled}

    def levy(self, tolls: dict[Arc, float]) -> None:
        """Once for each turn."""
        self._own |= {arc: self._own[arc] + toll for arc, toll in tolls.items()}
        self._tolled |= tolls.keys()

    def closed_for_any_start(self) -> set[Arc]:
        return {arc for arc in self._closed if self.start not in arc and max(arc) < self._shared}
