"""The turn-limited graph of a farm's lanes, loops and home.

A vertex is a directed lane, so an arc is a turn and can be forbidden. Each loop direction adds two chains of vertices,
one a port: the vehicle can only leave the lanes for the joining chain, and only come to them from the leaving chain.
So a leg uses the loops at its two ends and no other.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.ground import CELL_M, GroundClass, classes_at
from acres_ros.farm.model import Farm, Field
from acres_ros.geometry.lines import bearings, even_steps, headings_at, length_of, part_of, points_at
from acres_ros.geometry.poses import Pose
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.slopes import Span, effort_m

_TANGENT_M = 2.0
_SETTLING_M = 3.0  # Breaks a tie: a U-turn is better after a lap than before it, which would start it off its line.

Arc = tuple[int, int]


class LanePrices(NamedTuple):
    """What driving costs, in any one unit. Infinity closes a lane or a loop."""

    lanes: Floats  # For each lane, as drawn and against
    loops: dict[tuple[str, int], float]  # A lap, by field and sense
    per_m: float  # Of a typical lane: prices links and U-turns
    surcharges: Floats = np.empty(0)  # If any, the part of each lane's price that only makes plans avoid assumed ground
    climb_weight: float = 0.0  # The level metres that cost as much as climbing one
    driven: frozenset[str] = frozenset()  # On hills, the fields whose laps are known to keep within the limits


def length_prices(farm: Farm) -> LanePrices:
    loops = {
        (field.id, sense): length_of(field.loop) for field in farm.fields if field.may_be_tried for sense in (1, -1)
    }
    return LanePrices(np.array([[length_of(lane.line)] * 2 for lane in farm.lanes]), loops, 1.0)


class Stop(NamedTuple):
    """Home, or one way to scout a field."""

    field: str
    port: int
    sense: int  # 1 anticlockwise, -1 clockwise
    pose: Pose
    leaves: int  # The vertices at which legs from here start, and legs to here end
    joins: int
    part: str = ""  # The name of a part of the loop, if it drives only that
    exit: Pose | None = None  # Where it then ends


def along_loop(field: Field, from_m: float, sense: int, length_m: float) -> Floats:
    lap_m = length_of(field.loop)
    ring = field.loop[::sense]
    from_m = (sense * from_m) % lap_m
    return part_of(np.vstack([ring, ring[1:]]), from_m, from_m + length_m)


def turn_size(from_rad: float, to_rad: float) -> float:
    return abs(math.remainder(to_rad - from_rad, math.tau))


def lane_headings(farm: Farm, settings: RoutingSettings) -> list[tuple[float, float]]:
    """At the start and at the end of each lane, as drawn and against."""
    over_m, headings = settings.heading_over_m, []
    for lane in farm.lanes:
        first, after, before, last = points_at(lane.line, [0, over_m, length_of(lane.line) - over_m, math.inf])
        out, into = bearings(np.array([after - first, last - before])).tolist()
        headings += [(out, into), (into + math.pi, out + math.pi)]
    return headings


def _loop_poses(field: Field, sense: int) -> list[Pose]:
    at_m = np.array([port.s_m for port in field.ports])
    headings = headings_at(field.loop, at_m, _TANGENT_M, closed=True) + (0.0 if sense > 0 else math.pi)
    return [Pose(*pose) for pose in np.column_stack([points_at(field.loop, at_m), headings]).tolist()]


class LaneGraph:
    def __init__(
        self, farm: Farm, prices: LanePrices, settings: RoutingSettings, gentle: Mapping[str, list[Span]]
    ) -> None:
        """`gentle` has the parts of each loop that cannot be driven whole."""
        self._gentle = gentle
        self._prices, self._settings, self.per_m = prices, settings, prices.per_m
        self._farm = farm
        self._turn_cost_m = max(
            settings.turn_cost_m_per_rad, settings.shortcut_turn_cost_m_per_rad if farm.takes_shortcuts else 0.0
        )
        self.lines = [lane.line[::sense] for lane in farm.lanes for sense in (1, -1)]  # What each vertex drives
        self.costs: dict[Arc, float] = {}
        self.turns_rad: dict[Arc, float] = {}  # Where the vehicle changes from one line to another
        self.loop_arcs: dict[Arc, tuple[Field, float, int, float]] = {}
        self.chains: list[tuple[Field, int, list[int], list[int]]] = []  # A loop, a sense, and its two chains
        self.options: dict[str, list[Stop]] = defaultdict(list)
        self.ports: dict[str, list[Stop]] = defaultdict(list)  # Those that are no entries too
        self._leaving: dict[int, list[tuple[int, float]]] = defaultdict(list)  # By node: (lane vertex, heading)
        self._arriving: dict[int, list[tuple[int, float]]] = defaultdict(list)
        self._at_ports: dict[int, list[Stop]] = defaultdict(list)  # By node
        self._add_lanes(farm)
        self.home = Stop("", 0, 0, farm.home, self._vertex(farm.home), self._vertex(farm.home))
        self._add_exits(self.home.leaves, farm.home_node, farm.home.yaw_rad, 0.0, self._has_room(farm.home))
        for lane, _ in self._arriving[farm.home_node]:
            self.add_move(lane, self.home.joins, 0.0, 0.0)
        for (name, sense), price in prices.loops.items():
            if math.isfinite(price):
                self._add_loop(farm.field(name), sense)
        if farm.takes_shortcuts:
            self._add_turns_between_loops()

    def _vertex(self, pose: Pose) -> int:
        self.lines.append(np.array([pose[:2]]))
        return len(self.lines) - 1

    def add_move(self, source: int, target: int, turn_rad: float, cost: float, has_room: bool = False) -> None:
        settings = self._settings
        if self._turn_cost_m:
            cost += turn_rad * self._turn_cost_m * self._prices.per_m
        if turn_rad > settings.max_turn_rad:
            cost += settings.u_turn_cost_m * (settings.roomy_u_turn_share if has_room else 1.0) * self._prices.per_m
        if math.isfinite(cost):
            self.costs[source, target] = cost
            self.turns_rad[source, target] = turn_rad

    def _add_lanes(self, farm: Farm) -> None:
        for vertex, (out, into) in enumerate(lane_headings(farm, self._settings)):
            lane = farm.lanes[vertex // 2]
            start, end = (lane.end, lane.start) if vertex % 2 else (lane.start, lane.end)
            self._leaving[start].append((vertex, out))
            self._arriving[end].append((vertex, into))
        for node, arrivals in self._arriving.items():
            for source, heading in arrivals:
                for target, onward in self._leaving[node]:
                    turn_rad = turn_size(heading, onward)
                    if turn_rad <= self._settings.max_turn_rad or len(arrivals) == 1:  # A dead end needs a U-turn.
                        self.add_move(source, target, turn_rad, self._prices.lanes.flat[target])

    def _has_room(self, pose: Pose) -> bool:
        """For a U-turn that crushes little crop."""
        if not self._farm.takes_shortcuts:
            return False
        width_m = self._settings.roomy_turn_width_m
        left_m = even_steps(width_m, CELL_M / 2)
        across = np.array([-math.sin(pose.yaw_rad), math.cos(pose.yaw_rad)]) * left_m[:, None]
        sides = (classes_at(self._farm.ground, pose[:2] + side * across) < GroundClass.CROP for side in (1, -1))
        return sum(left_m[np.cumprod(is_free) > 0].max(initial=0.0) for is_free in sides) >= width_m

    def _add_turns_between_loops(self) -> None:
        """Two loops that pass one node in opposite directions are joined there by a U-turn, with no lane between."""
        for stops in self._at_ports.values():
            for start, end in permutations(stops, 2):
                turn_rad = turn_size(start.pose.yaw_rad, end.pose.yaw_rad)
                if start.field != end.field and turn_rad > self._settings.max_turn_rad and self._has_room(start.pose):
                    cost = math.dist(start.pose[:2], end.pose[:2]) * self._prices.per_m
                    self.add_move(start.leaves, end.joins, turn_rad, cost, has_room=True)

    def _add_exits(self, source: int, node: int, heading: float, link_m: float, has_room: bool) -> None:
        for lane, onward in self._leaving[node]:
            cost = link_m * self._prices.per_m + self._prices.lanes.flat[lane]
            self.add_move(source, lane, turn_size(heading, onward), cost, has_room)

    def _add_loop(self, field: Field, sense: int) -> None:
        poses, lap_m = _loop_poses(field, sense), length_of(field.loop)
        leaving, joining = [self._vertex(pose) for pose in poses], [self._vertex(pose) for pose in poses]
        lap_effort_m = self._effort_m(field, 0.0, sense, lap_m)
        self.chains.append((field, sense, leaving, joining))
        for index, (port, pose) in enumerate(zip(field.ports, poses, strict=True)):
            stop, has_room = Stop(field.id, index, sense, pose, leaving[index], joining[index]), self._has_room(pose)
            self._at_ports[port.node].append(stop)
            self.ports[field.id].append(stop)
            self._add_exits(leaving[index], port.node, pose.yaw_rad, port.link_m, has_room)
            for lane, heading in self._arriving[port.node]:  # A link keeps the heading of the lane that led to it.
                turn_rad = turn_size(heading, pose.yaw_rad)
                settling_m = _SETTLING_M if has_room and turn_rad > self._settings.max_turn_rad else 0.0
                self.add_move(lane, joining[index], turn_rad, (port.link_m + settling_m) * self.per_m, has_room)
            following = (index + sense) % len(poses)
            arc_m = (sense * (field.ports[following].s_m - port.s_m)) % lap_m
            if self._is_gentle(field, port.s_m if sense > 0 else field.ports[following].s_m, arc_m):
                price = (
                    self._effort_m(field, port.s_m, sense, arc_m) / lap_effort_m * self._prices.loops[field.id, sense]
                )
                for chain in (leaving, joining):
                    self.costs[chain[index], chain[following]] = price
                    self.loop_arcs[chain[index], chain[following]] = (field, port.s_m, sense, arc_m)
            if port.is_entry and field.id not in self._gentle:
                self.options[field.id].append(stop)

    def _is_gentle(self, field: Field, from_m: float, arc_m: float) -> bool:
        return field.id not in self._gentle or any(
            (from_m - span.from_m) % length_of(field.loop) + arc_m <= span.length_m for span in self._gentle[field.id]
        )

    def _effort_m(self, field: Field, from_m: float, sense: int, arc_m: float) -> float:
        if not (self._farm.has_elevation and arc_m):
            return arc_m
        return effort_m(self._farm.terrain, along_loop(field, from_m, sense, arc_m), self._prices.climb_weight)
