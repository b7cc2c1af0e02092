"""The lane graph as it is from a pose in mid-mission, with the lanes closed that pass near known things."""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Point

from acres_ros.core.records import Floats
from acres_ros.geometry.lines import headings_at, length_of, part_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.lane_graph import Arc, LaneGraph, Stop, along_loop, turn_size

_LEAD_M = 1.0  # A lane is joined a little past its nearest point.


class Closure(NamedTuple):
    lanes: Geometry  # No lane or arc of a loop may touch it,
    entries: Geometry  # and no Scout may start in this.


class Rerouter:
    def __init__(self, graph: LaneGraph) -> None:
        self._graph, self._arcs = graph, list(graph.costs)

    def _line(self, arc: Arc) -> Floats:
        """All that a vehicle drives to take the arc."""
        graph = self._graph
        loop = [along_loop(*graph.loop_arcs[arc])] if arc in graph.loop_arcs else []
        return np.vstack([graph.lines[arc[0]][-1], *loop, graph.lines[arc[1]]])

    @cached_property
    def _reaches(self) -> tuple[Floats, Floats]:
        """Where each arc starts, and how far from there it can lead."""
        graph, (sources, targets) = self._graph, np.array(self._arcs).reshape(-1, 2).T
        firsts, lasts = (np.array([line[end] for line in graph.lines]) for end in (0, -1))
        lengths_m = np.array([length_of(line) if len(line) > 1 else 0.0 for line in graph.lines])
        loops_m = np.array([graph.loop_arcs[arc][-1] if arc in graph.loop_arcs else 0.0 for arc in self._arcs])
        return lasts[sources], np.hypot(*(firsts[targets] - lasts[sources]).T) + loops_m + lengths_m[targets]

    def _near(self, shape: Geometry, reach_m: float) -> dict[Arc, Floats]:
        starts, lengths_m = self._reaches
        x_m, y_m = shapely.get_coordinates(shape.centroid)[0]
        radius_m = shapely.hausdorff_distance(shape, shape.centroid) + reach_m
        lines = {
            self._arcs[index]: self._line(self._arcs[index])
            for index in np.flatnonzero(np.hypot(*(starts - (x_m, y_m)).T) <= lengths_m + radius_m)
        }
        return {arc: line for arc, line in lines.items() if shapely.dwithin(shape, shapely.linestrings(line), reach_m)}

    def _attach(self, graph: LaneGraph, start: Stop, target: int, rest: Floats) -> None:
        """A vertex for the rest of a lane or of a loop's arc, which goes on as `target` does."""
        base, vertex, pose = self._graph, len(graph.lines), start.pose
        graph.lines.append(rest)
        turn_rad = turn_size(pose.yaw_rad, headings_at(rest, np.array([_LEAD_M]), 2 * _LEAD_M)[0])
        graph.add_move(start.leaves, vertex, turn_rad, graph.per_m * (math.dist(pose[:2], rest[0]) + length_of(rest)))
        if len(base.lines[target]) == 1:  # A place on a loop
            graph.costs[vertex, target] = 0.0
            return
        for source, following in [arc for arc in graph.costs if arc[0] == target]:
            graph.costs[vertex, following] = base.costs[source, following]
            graph.turns_rad[vertex, following] = base.turns_rad[source, following]

    def _onward_lines(self, here: Point, attach_m: float) -> Iterator[tuple[int, Floats]]:
        """The rest of each lane nearby, and of each loop as far as its next port, with the vertex that it ends as."""
        graph = self._graph
        for target in dict.fromkeys(target for _, target in self._near(here, attach_m) if len(graph.lines[target]) > 1):
            lane = shapely.linestrings(graph.lines[target])
            from_m = lane.project(here) + _LEAD_M
            if lane.distance(here) <= attach_m and from_m <= lane.length - _LEAD_M:
                yield target, part_of(graph.lines[target], from_m, math.inf)
        for field, sense, *chains in graph.chains:
            if (loop := shapely.linestrings(field.loop)).distance(here) <= attach_m:
                from_m = loop.project(here) + sense * _LEAD_M
                ahead_m = [(sense * (port.s_m - from_m) - _LEAD_M) % loop.length + _LEAD_M for port in field.ports]
                rest = along_loop(field, from_m, sense, min(ahead_m))
                yield from ((chain[int(np.argmin(ahead_m))], rest) for chain in chains)

    def from_pose(self, pose: Pose, closures: list[Closure], attach_m: float) -> tuple[LaneGraph, Stop]:
        base, graph = self._graph, copy.copy(self._graph)
        closed = {arc for closure in closures for arc in self._near(closure.lanes, 0.0)}
        graph.lines, graph.turns_rad = [*base.lines, np.array([pose[:2]])], dict(base.turns_rad)
        graph.costs = {arc: cost for arc, cost in base.costs.items() if arc not in closed}
        graph.options = {
            name: [stop for stop in stops if not any(c.entries.contains(Point(stop.pose[:2])) for c in closures)]
            for name, stops in base.options.items()
        }
        start = Stop("", 0, 0, pose, len(base.lines), base.home.joins)
        for target, rest in self._onward_lines(Point(pose[:2]), attach_m):
            way = shapely.linestrings(rest)
            if not any(closure.lanes.intersects(way) for closure in closures):
                self._attach(graph, start, target, rest)
        return graph, start
