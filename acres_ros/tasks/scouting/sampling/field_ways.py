"""The ways through the fields of a sampling mission, as a graph of poses.

Each point has a pose for each of its headings. A field's loop, and each row that has a point, is a chain of poses in
either direction. Dubins curves link the poses that lie near each other.
"""

import math
from collections.abc import Iterable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import scipy
import shapely
from shapely import LineString, Point

from acres_ros.core.records import Floats, Ints
from acres_ros.farm.ground import GroundClass, class_at
from acres_ros.farm.model import Field
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.geometry.curves import DUBINS, MAX_SEGMENTS, sample_curve
from acres_ros.geometry.lines import bearings, even_steps, headings_at, length_of, part_of, points_at
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose, turn_between
from acres_ros.routing.lane_graph import Arc, LaneGraph, Stop, along_loop
from acres_ros.runtime.settings import SamplingSettings
from acres_ros.tasks.scouting.sampling.pricing import Pricing, find_links, mean_weight
from acres_ros.tasks.scouting.sampling.site import RowField

_TANGENT_M = 2.0
_MOST_EXITS = 24  # Of a loop's poses that are linked with one point
_FACING_RAD, _FACING_FROM_RADII = 2.1, 4.0  # A long link starts and ends within this angle of its bearing.


class Links(NamedTuple):
    costs: dict[Arc, float]
    curves: dict[Arc, Floats]


class Spot(NamedTuple):
    """A point or the end of a row, with its poses."""

    place: Floats
    arriving: list[int]
    leaving: list[int]


class FieldWays:
    def __init__(
        self,
        places: Floats,
        start: Pose,
        lanes: LaneGraph,
        rows: list[RowField],
        pricing: Pricing,
        settings: SamplingSettings,
    ) -> None:
        self.pricing, self._settings, self._same_m = pricing, settings.ways, settings.same_place_m
        self.poses: list[Pose] = []
        self.costs: dict[Arc, float] = {}
        self._shapes: dict[Arc, Floats] = {}  # The curve of a link, or else the line
        self._lines: set[Arc] = set()
        self.ports: dict[int, Stop] = {}  # Where a loop meets the lanes
        self.on_loops: dict[int, int] = {}  # With the loop's sense
        self._loops: dict[str, list[int]] = {}
        self._anchors = self._add_loops(np.vstack([places, start[:2]]), lanes)
        self._row_ends: list[Spot] = []
        self._passed: list[int] = []  # Away from loops, the poses that need no run-in
        self.at_points: list[list[int]] = [[] for _ in places]
        for field in rows:
            self._add_rows(field, places)
        for number in range(len(places)):
            self._add_headings(number, places)
        self._points = [Spot(place, own, own) for place, own in zip(places, self.at_points, strict=True)]
        pairs = [*self._among(self._points, self._points), *self._among(self._row_ends, self._row_ends)]
        pairs += self._among(self._points, self._row_ends)
        self._add_links(pairs + [pair for spot in (*self._points, *self._row_ends) for pair in self._with_loop(spot)])

    def _node(self, place: Floats, yaw_rad: float) -> int:
        self.poses.append(Pose(float(place[0]), float(place[1]), float(yaw_rad)))
        return len(self.poses) - 1

    def _add_line(self, arc: Arc, line: Floats) -> None:
        length_m = length_of(line)
        at_m = even_steps(max(length_m, SPACING_M), SPACING_M)
        yaws_rad = headings_at(line, at_m, _TANGENT_M) if length_m > SPACING_M else [self.poses[arc[0]].yaw_rad] * 2
        weight = mean_weight(self.pricing, np.column_stack([points_at(line, at_m), yaws_rad]))
        if math.isfinite(weight):
            self.costs[arc], self._shapes[arc] = weight * length_m, line
            self._lines.add(arc)

    def _add_loop(self, field: Field, sense: int, ports: list[Stop]) -> None:
        lap_m, ports_m = length_of(field.loop), np.array([field.ports[stop.port].s_m for stop in ports])
        even_m = even_steps(lap_m, self._settings.loop_spacing_m)[:-1]
        at_m = np.concatenate([ports_m, even_m])
        yaws_rad = headings_at(field.loop, at_m, _TANGENT_M, closed=True) + (0.0 if sense > 0 else math.pi)
        nodes = list(map(self._node, points_at(field.loop, at_m), yaws_rad))
        self.ports |= dict(zip(nodes, ports, strict=False))
        self.on_loops |= dict.fromkeys(nodes, sense)
        self._loops.setdefault(field.id, []).extend(nodes)
        order = np.argsort(sense * at_m, kind="stable").tolist()
        for first, second in pairwise([*order, order[0]]):
            arc_m = (sense * (at_m[second] - at_m[first])) % lap_m
            self._add_line((nodes[first], nodes[second]), along_loop(field, at_m[first], sense, arc_m))

    def _add_loops(self, places: Floats, lanes: LaneGraph) -> shapely.STRtree:
        """A point is reached from the loop of the nearest field that has one. Returns the outlines of those fields."""
        fields = list({field.id: field for field, *_ in lanes.chains}.values())
        nearest = shapely.STRtree([field.shape for field in fields]).nearest(shapely.points(places)) if fields else []
        used = {fields[number].id: fields[number] for number in nearest}
        for field, sense, *_ in lanes.chains:
            if field.id in used:
                self._add_loop(field, sense, [stop for stop in lanes.ports[field.id] if stop.sense == sense])
        return shapely.STRtree([used[name].shape for name in self._loops])

    def _add_row(self, row: LineString, numbers: Ints, places: Floats) -> None:
        """Two points that are too near for a drive from one to the other are each passed by the other's way."""
        line, points_m = coordinates(row), shapely.line_locate_point(row, shapely.points(places[numbers]))
        at_m = np.array([0.0, *points_m, row.length])
        spots, yaws_rad = np.vstack([line[0], places[numbers], line[-1]]), headings_at(line, at_m, _TANGENT_M)
        ends = []
        for sense in (1, -1):
            nodes = list(map(self._node, spots, yaws_rad + (sense < 0) * math.pi))
            for number, node in zip(numbers, nodes[1:], strict=False):
                self.at_points[number].append(node)
            order = np.argsort(at_m, kind="stable")[::sense]
            for rank, first in enumerate(order[:-1]):
                later = order[rank + 1 :]
                is_apart = (np.abs(at_m[later] - at_m[first]) >= self.pricing.shortest_m) | (rank == 0)
                second = later[np.argmax(is_apart) if is_apart.any() else -1]
                between = part_of(line, *sorted(at_m[[first, second]]))[::sense][1:-1]
                self._add_line((nodes[first], nodes[second]), np.vstack([spots[first], between, spots[second]]))
            ends.append((nodes[0], nodes[-1]))
            if np.all(np.abs(points_m - at_m[order[0]]) >= self.pricing.run_in_m):
                self._passed.append(nodes[order[0]])
        (first_in, last_out), (first_out, last_in) = ends
        self._row_ends += [Spot(line[0], [first_in], [first_out]), Spot(line[-1], [last_in], [last_out])]

    def _add_way_round(self, hole: Floats) -> None:
        """Poses on the headland of a hole, by which a row goes on beyond it."""
        at_m = even_steps(length_of(hole), 2 * self.pricing.radius_m)[:-1]
        for place, yaw_rad in zip(points_at(hole, at_m), headings_at(hole, at_m, _TANGENT_M, closed=True), strict=True):
            nodes = [self._node(place, yaw_rad + turn_rad) for turn_rad in (0.0, math.pi)]
            self._row_ends.append(Spot(place, nodes, nodes))
            self._passed += nodes

    def _add_rows(self, field: RowField, places: Floats) -> None:
        for part in polygons_of(field.inner.buffer(self.pricing.radius_m / 2)):
            for hole in part.interiors:
                self._add_way_round(coordinates(hole))
        left = np.flatnonzero(shapely.contains_xy(field.inner, places))
        while len(left):
            is_done = left == left[0]
            for piece in field.guide.row(field.guide.left_m(places[left[:1]])[0], field.inner):
                if piece.length > _TANGENT_M:
                    is_on_it = shapely.dwithin(piece, shapely.points(places[left]), self._same_m)
                    self._add_row(piece, left[is_on_it], places)
                    is_done |= is_on_it
            left = left[~is_done]

    def _loop_nodes_for(self, place: Floats) -> Ints:
        return np.array(list(self._loops.values())[self._anchors.nearest(Point(place))] if self._loops else [], int)

    def _by_distance(self, nodes: Ints, place: Floats) -> tuple[Ints, Floats]:
        distances_m = np.array([math.dist(self.poses[node][:2], place) for node in nodes])
        order = np.argsort(distances_m, kind="stable")
        return nodes[order], distances_m[order]

    def _add_headings(self, number: int, places: Floats) -> None:
        """Evenly round from the rows, or the nearest edge. Off rows, some then face the two nearest points."""
        own, place, count = self.at_points[number], places[number], self._settings.headings
        beside = [*own, *self._by_distance(self._loop_nodes_for(place), place)[0][:1]]
        yaws_rad = (self.poses[beside[0]].yaw_rad if beside else 0.0) + np.arange(count) * math.tau / count
        for other in () if own else np.argsort(np.hypot(*(places - place).T), kind="stable")[2:0:-1]:
            for yaw_rad in bearings(places[other] - place) + np.array([0.0, math.pi]):
                yaws_rad[np.argmin(turn_between(yaws_rad, yaw_rad))] = yaw_rad
        is_new = [all(turn_between(self.poses[node].yaw_rad, yaw_rad) > 1e-6 for node in own) for yaw_rad in yaws_rad]
        own += [self._node(place, yaw_rad) for yaw_rad in yaws_rad[is_new]]

    def _are_linked(self, first: Floats, second: Floats) -> bool:
        """A longer way from one field to another takes the lanes."""
        is_short = math.dist(first, second) <= 2 * self._settings.loop_slack_m
        return is_short or self._anchors.nearest(Point(first)) == self._anchors.nearest(Point(second))

    def _among(self, these: list[Spot], those: list[Spot]) -> list[Arc]:
        if not (these and those):
            return []
        count = min(self._settings.neighbours + 1, len(those))
        tree = scipy.spatial.KDTree([spot.place for spot in those])
        nearest = tree.query([spot.place for spot in these], [*range(1, count + 1)])[1]
        near = [(spot, those[other]) for spot, row in zip(these, nearest, strict=True) for other in row]
        both = (pair for a, b in near if a is not b and self._are_linked(a.place, b.place) for pair in ((a, b), (b, a)))
        return [arc for a, b in both for arc in product(a.leaving, b.arriving)]

    def _exits(self, place: Floats) -> list[int]:
        nodes, distances_m = self._by_distance(self._loop_nodes_for(place), place)
        near = np.sort(nodes[distances_m <= distances_m.min(initial=math.inf) + self._settings.loop_slack_m])
        return near[:: math.ceil(len(near) / _MOST_EXITS) or 1].tolist()

    def _with_loop(self, spot: Spot, exits: list[int] | None = None) -> list[Arc]:
        exits = self._exits(spot.place) if exits is None else exits
        return [*product(exits, spot.arriving), *product(spot.leaving, exits)]

    def _linked(self, arcs: Iterable[Arc], poses: Floats, prunes: bool = True) -> Links:
        pairs = np.array(list(dict.fromkeys(arcs)), np.int64).reshape(-1, 2)
        starts, goals = poses[pairs[:, 0]], poses[pairs[:, 1]]
        offsets = goals[:, :2] - starts[:, :2]
        is_facing = np.maximum(*(turn_between(bearings(offsets), ends[:, 2]) for ends in (starts, goals))) < _FACING_RAD
        is_kept = is_facing | (np.hypot(*offsets.T) < _FACING_FROM_RADII * self.pricing.radius_m) | (not prunes)
        pairs, halts = (
            pairs[is_kept],
            np.isin(pairs[is_kept, 1], [*self.on_loops, *self._passed], invert=True),
        )
        costs, curves = np.full(len(pairs), math.inf), np.zeros((len(pairs), MAX_SEGMENTS, 2))
        find_links(self.pricing, DUBINS, np.hstack([starts, goals])[is_kept], halts, costs, curves)
        fits = np.isfinite(costs)
        found = [(first, second) for first, second in pairs[fits].tolist()]
        return Links(dict(zip(found, costs[fits].tolist(), strict=True)), dict(zip(found, curves[fits], strict=True)))

    def _add_links(self, arcs: list[Arc], prunes: bool = True) -> None:
        links = self._linked(
            (arc for arc in arcs if arc not in self._shapes), np.reshape(np.array(self.poses), (-1, 3)), prunes
        )
        self.costs |= links.costs
        self._shapes |= links.curves

    def widen(self, number: int) -> None:
        """Links a point with all of its loop, since something lies between it and the nearest part."""
        spot = self._points[number]
        self._add_links(self._with_loop(spot, self._loop_nodes_for(spot.place).tolist()), prunes=False)

    def links_from(self, start: Pose) -> Links:
        """The start has the number after the last pose's."""
        place, number = np.array(start[:2]), len(self.poses)
        spot = Spot(place, [], [number])
        arcs = [*self._among([spot], self._points), *self._among([spot], self._row_ends), *self._with_loop(spot)]
        if class_at(self.pricing.room.ground, start.x_m, start.y_m) <= GroundClass.VERGE:  # It has the lanes too.
            arcs = [arc for arc in arcs if math.dist(self.poses[arc[1]][:2], place) <= self._settings.loop_slack_m]
        return self._linked(arcs, np.array([*self.poses, start]), prunes=False)

    def stretches(self, arc: Arc) -> list[Stretch]:
        shape = self._shapes[arc]
        return [Stretch(shape, 1)] if arc in self._lines else along_curve(self.poses[arc[0]], shape)


def along_curve(start: Pose, curve: Floats) -> list[Stretch]:
    return [Stretch(*segment) for segment in sample_curve(start, curve, SPACING_M)]
