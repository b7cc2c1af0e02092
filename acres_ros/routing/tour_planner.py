"""Plans a scouting mission: the order, entries and directions, and a route that has been checked."""

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import shapely

from acres_ros.core.cache import Recent
from acres_ros.core.records import Floats
from acres_ros.farm.ground import Ground
from acres_ros.farm.model import Farm
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.lines import headings_at, length_of
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose, turn_between
from acres_ros.routing.assembly import DraftLeg, assemble, blockages
from acres_ros.routing.checks import CAUSES, Misfit, Room
from acres_ros.routing.lane_graph import LaneGraph, LanePrices, Stop, along_loop
from acres_ros.routing.manoeuvres import Shaper
from acres_ros.routing.part_laps import part_laps
from acres_ros.routing.reroute import Closure, Rerouter
from acres_ros.routing.route import Blocked, LegKind, NoRoute, Route
from acres_ros.routing.search import LaneSearch, Move, Vertices
from acres_ros.routing.settings import PlanningSettings, RoutingSettings
from acres_ros.routing.slopes import effort_m, gentle_spans, is_too_steep
from acres_ros.routing.solvers import OptionGraph, Solver
from acres_ros.routing.ways import Way
from acres_ros.vehicle.body import Vehicle

KEPT_LEGS, _KEPT_ROUTES = 1024, 8
Found = TypeVar("Found")
Assembled = tuple[Route, list[DraftLeg]] | list[tuple[int, Blocked]]
Check = Callable[[Route], list[tuple[int, Blocked]]]  # Gives the legs and places that will not do


class TourPlan(NamedTuple):
    route: Route
    cost: float  # In the unit of the prices
    stops: list[Stop]
    graph: OptionGraph  # Without the turns that were found not to fit
    tour: list[int]
    drafts: list[DraftLeg]  # The route's legs, before they were smoothed
    rehearsals: tuple[dict[str, Any], ...] = ()  # Of whole plans, this one among them
    surcharges: tuple[float, ...] = ()  # For assumed ground, on each transit. The cost and the graph include them.
    trips: tuple[
        "TourPlan", ...
    ] = ()  # If there are several. `graph`, `tour` and `drafts` are then those of a single one.


class Shapes:
    """Legs and routes, by their lines. Planners that differ only in their prices may share them."""

    def __init__(self) -> None:
        self.legs, self.routes = Recent(KEPT_LEGS), Recent(_KEPT_ROUTES)


def reached(graph: OptionGraph) -> list[str]:
    usable = set(graph.groups[np.isfinite(graph.round_trips())])
    return [name for number, name in enumerate(graph.fields) if number in usable]


def require_ways(graph: OptionGraph, reason: str) -> None:
    usable = reached(graph)
    if cut_off := [name for name in graph.fields if name not in usable]:
        raise NoRoute(f"No drivable way leads to field {cut_off[0]!r}, round it and back{reason}.")


def _within_reach(graph: OptionGraph, stops: list[Stop], name: str, reason: str) -> tuple[OptionGraph, list[Stop]]:
    if not (usable := reached(graph)):
        raise NoRoute(f"No drivable way leads to field {name!r}, along it and back{reason}.")
    kept = [0, *(number for number, stop in enumerate(stops) if number and (stop.part or stop.field) in usable)]
    groups = np.array([-1, *(usable.index(graph.fields[graph.groups[number]]) for number in kept[1:])], np.int64)
    legs, laps, poses = graph.legs[np.ix_(kept, kept)], graph.laps[kept], graph.poses[kept]
    return OptionGraph(legs, laps, groups, tuple(usable), poses), [stops[number] for number in kept]


class TourPlanner:
    """Plans any number of missions on one farm at one set of prices. No plan depends on those before it."""

    def __init__(
        self,
        farm: Farm,
        prices: LanePrices,
        vehicle: Vehicle,
        routing: RoutingSettings,
        settings: PlanningSettings,
        either_home_heading: bool,
        shapes: Shapes | None = None,
    ) -> None:
        self.is_hemmed_in = any(obstacle.kind == ObstacleKind.UNMAPPED for obstacle in farm.obstacles)
        if self.is_hemmed_in:
            wary_margin_m = max(routing.wary_margin_m, routing.unmapped_wary_margin_m)
            routing = routing.model_copy(update={"wary_margin_m": wary_margin_m})
        self._farm = farm
        self._prices, self.per_m = prices, prices.per_m
        self._vehicle = vehicle
        self.routing = routing
        self._settings = settings
        self._either_home_heading = either_home_heading
        margins = routing.obstacle_margin_m, routing.crop_depth_m, routing.slope_margin_rad
        self.room = room = Room(farm.ground, vehicle.packed(), routing.packed(), *margins)
        self._shaper = self._shaper_in(room)
        self._part_laps, self._parts = dict[Stop, list[Stretch]](), dict[str, list[str]]()
        self.search = LaneSearch(self._graph_on_hills() if farm.has_elevation else LaneGraph(farm, prices, routing, {}))
        self.start, self._rerouter = self.search.graph.home, Rerouter(self.search.graph)
        self.lane_vertices = len(self.search.graph.lines)  # A planner from a pose has more.
        self.route_room = room._replace(
            obstacle_margin_m=routing.route_margin_m, crop_depth_m=routing.route_crop_depth_m, slope_margin_rad=0.0
        )
        self._shapes = shapes or Shapes()
        self._closures, self._ground = list[Closure](), farm.ground  # For a start that is not home

    def _graph_on_hills(self) -> LaneGraph:
        """Without the lanes that are too steep, and with the gentle parts of such loops as fields of their own."""
        farm, prices = self._farm, self._prices
        limits = farm.terrain, self.room.vehicle, self.routing.slope_margin_rad
        is_closed = np.array([[is_too_steep(*limits, lane.line)] for lane in farm.lanes])
        fields = [farm.field(name) for name in dict.fromkeys(name for name, _ in prices.loops)]
        gentle = {
            field.id: gentle_spans(*limits, field.loop)
            for field in fields
            if field.id not in prices.driven and is_too_steep(*limits, field.loop)
        }
        graph = LaneGraph(
            farm, prices._replace(lanes=np.where(is_closed, math.inf, prices.lanes)), self.routing, gentle
        )
        for name, spans in gentle.items():
            self._parts[name] = [f"{name}, part {number}" for number in range(1, len(spans) + 1)]
            for part, span in zip(self._parts[name], spans, strict=True):
                laps = dict(part_laps(farm.field(name), span, part, graph.ports[name], self._shaper, self.routing))
                graph.options[part] = list(laps)
                self._part_laps |= laps
        return graph

    def parts(self, names: list[str]) -> list[str]:
        """What a tour of these fields must visit. A loop that is too steep in places has a name for each other part."""
        options = self.search.graph.options
        return [part for name in names for part in self._parts.get(name, [name]) if part == name or options.get(part)]

    def _shaper_in(self, room: Room) -> Shaper:
        return Shaper(room, self._vehicle.min_turn_radius_m, self.routing, self._farm.takes_shortcuts)

    def from_pose(self, pose: Pose, closures: list[Closure], ground: Ground, attach_m: float) -> "TourPlanner":
        """A planner whose routes start at the pose. Its manoeuvres keep clear of all that is on this ground."""
        planner = copy.copy(self)
        graph, planner.start = self._rerouter.from_pose(pose, closures, attach_m)
        planner.search, planner._shapes = LaneSearch(graph), Shapes()
        planner._shaper = self._shaper_in(self.room._replace(ground=ground))
        return planner

    def avoiding(self, closures: list[Closure], ground: Ground) -> "TourPlanner":
        """A planner whose `starting_at` keeps off these closures, and clear of all that is on this ground."""
        planner = copy.copy(self)
        planner._closures, planner._ground = closures, ground
        return planner

    def starting_at(self, pose: Pose, attempt: Callable[["TourPlanner"], Found]) -> Found:
        """What the attempt makes with a planner that starts there, and joins the nearest lanes that will do."""
        for reach_m in self._settings.start_reaches_m:
            try:
                return attempt(self.from_pose(pose, self._closures, self._ground, reach_m))
            except NoRoute as error:
                refusal = error
        raise NoRoute(f"No route leads from the start at ({pose.x_m:.0f}, {pose.y_m:.0f}) m. {refusal}")

    def lead_in(self, start: Pose, name: str, goal: Pose) -> Route:
        """To a pose on a field's loop. It joins the loop at a port before that, or else further back."""
        field, graph = self._farm.field(name), self.search.graph
        loop, lap_m = shapely.linestrings(field.loop), length_of(field.loop)
        goal_m = loop.project(shapely.Point(goal[:2]))
        heading_rad = headings_at(field.loop, np.array([goal_m]), 2 * SPACING_M, closed=True)[0]
        sense = 1 if turn_between(heading_rad, goal.yaw_rad) < math.pi / 2 else -1
        lefts_m = [(sense * (goal_m - port.s_m) - SPACING_M) % lap_m + SPACING_M for port in field.ports]

        def attempt(planner: TourPlanner) -> Route:
            for port in sorted(
                (stop for stop in graph.ports[name] if stop.sense == sense), key=lambda s: lefts_m[s.port]
            ):
                if math.isinf(planner.search.leg_costs([planner.start, port])[0, 1]):
                    continue
                if isinstance(
                    way := planner.shaped(planner.start, planner.search.leg(planner.start, port), port), Blocked
                ):
                    continue
                along = along_loop(field, field.ports[port.port].s_m, sense, lefts_m[port.port])
                leg = DraftLeg(LegKind.GOTO, name, [*way, Stretch(np.vstack([along[:-1], goal[:2]]), 1)])
                route = assemble([leg], self._farm.ground, self.routing, ends_at_home=False)
                if not blockages(route, self.route_room):
                    return route
            raise NoRoute(f"No drivable way leads back to the loop of field {name!r}.")

        return self.starting_at(start, attempt)

    def stops(self, names: list[str]) -> list[Stop]:
        graph = self.search.graph
        return [self.start, *(stop for name in names for stop in graph.options.get(name, []))]

    def _lap_price(self, stop: Stop) -> float:
        if not stop.part:
            return self._prices.loops[stop.field, stop.sense]
        lines = (stretch.points for stretch in self._part_laps[stop])
        return self.per_m * sum(effort_m(self._farm.terrain, line, self._prices.climb_weight) for line in lines)

    def lap_prices(self, stops: list[Stop]) -> Floats:
        return np.array([0.0, *map(self._lap_price, stops[1:])])

    def _leg_costs(self, search: LaneSearch, stops: list[Stop]) -> Floats:
        """Across a gap, two entries may be nearer by their lanes than a vehicle can turn from one to the other."""
        costs = search.leg_costs(stops)
        if self._farm.takes_shortcuts:
            circle_m = math.tau * self.routing.three_point_turn_radii * self._vehicle.min_turn_radius_m
            for a, b in np.argwhere(costs < circle_m * self._prices.per_m).tolist():
                if a and b and stops[a].field != stops[b].field:
                    direct_m = self._shaper.direct_m(stops[a].exit or stops[a].pose, stops[b].pose)
                    costs[a, b] = max(costs[a, b], direct_m * self._prices.per_m)
        return costs

    def option_graph(self, names: list[str]) -> OptionGraph:
        stops = self.stops(names := self.parts(names))
        groups = np.array([-1, *(names.index(stop.part or stop.field) for stop in stops[1:])], np.int64)
        poses = np.array([stop.pose for stop in stops])
        return OptionGraph(self._leg_costs(self.search, stops), self.lap_prices(stops), groups, tuple(names), poses)

    def reachable(self, names: list[str]) -> list[str]:
        """Those fields that lanes lead to, round and back from. A turn on the way may still not fit."""
        usable = set(reached(self.option_graph(names)))
        return [name for name in names if usable.intersection(self.parts([name]))]

    def plan(self, names: list[str], solve: Solver, check: Check | None = None) -> TourPlan:
        """Solves, builds the route and checks it. A turn or loop that does not fit is closed, and it solves again.

        On hills it leaves out what no way leads to, unless that is all.
        """
        search, graph, reason = self.search, self.option_graph(names), ""
        stops = self.stops(list(graph.fields))
        for _ in range(self._settings.max_replans + 1):
            if self._farm.has_elevation and names:
                graph, stops = _within_reach(graph, stops, names[0], reason or f": {CAUSES[Misfit.SLOPE]}")
            require_ways(graph, reason)
            if (tour := solve(graph) if names else []) is None:
                break
            if math.isinf(graph.cost_of(tour)):
                raise NoRoute(
                    f"{'The planner chose a leg or a lap of infinite cost' if names else 'No way leads home'}{reason}."
                )
            visits = [stops[number] for number in (0, *tour)] + [search.graph.home]
            legs = [(start, search.leg(start, end), end) for start, end in pairwise(visits)]
            outcome = self.route(legs)
            if check and isinstance(outcome, tuple):
                outcome = check(outcome[0]) or outcome
            if isinstance(outcome, tuple):
                surcharges = tuple(self.surcharge(way) for _, way, _ in legs)
                return TourPlan(outcome[0], graph.cost_of(tour), visits[1:-1], graph, tour, outcome[1], (), surcharges)
            closed = []
            for leg, blocked in outcome:
                reason = f": {blocked}"
                if leg % 2:
                    graph.laps[tour[leg // 2]] = math.inf
                else:
                    moves = search.transit(*legs[leg // 2]).moves
                    closed.append(min(moves, key=partial(self.suspicion, blocked.place)))
            search = search.with_tolls({move.arc: math.inf for move in closed})
            graph = graph._replace(legs=self._leg_costs(search, stops))
        raise NoRoute(f"No drivable route joins the fields {', '.join(names)}{reason}.")

    def surcharge(self, way: Vertices) -> float:
        surcharges = self._prices.surcharges
        return float(surcharges[[vertex for vertex in way if vertex < len(surcharges)]].sum())

    def suspicion(self, place: Floats, move: Move) -> float:
        """Lowest for the move most likely to blame: the nearest, where a turn reaches as far as its arc."""
        return math.dist(move.place, place) - move.turn_rad * self._vehicle.min_turn_radius_m

    def _keyed(self, start: Stop, vertices: Vertices, end: Stop) -> tuple[Hashable, list[Stretch] | Blocked]:
        first, line, last, _ = self.search.transit(start, vertices, end)
        key = first, line.tobytes(), last, end.field, end.port, end.sense, end.part
        return key, self._shapes.legs.get(key, lambda: self.shape_line(first, line, last, ends_at_home=not end.field))

    def shaped(self, start: Stop, vertices: Vertices, end: Stop) -> list[Stretch] | Blocked:
        return self._keyed(start, vertices, end)[1]

    def shape_line(self, start: Pose, line: Floats, end: Pose, ends_at_home: bool) -> list[Stretch] | Blocked:
        way = Way(start, line, end, self.routing).without_spurs()
        try:
            return (
                self._shaper.shape_return(way, self._either_home_heading) if ends_at_home else self._shaper.shape(way)
            )
        except Blocked as blocked:
            return blocked.with_traceback(None)

    def route(self, transits: list[tuple[Stop, Vertices, Stop]]) -> Assembled:
        """The route, or the legs and places at which it is blocked."""
        keys, shaped = zip(*(self._keyed(*transit) for transit in transits), strict=True)
        if blocked := [(2 * number, each) for number, each in enumerate(shaped) if isinstance(each, Blocked)]:
            return blocked
        return self._shapes.routes.get(keys, lambda: self._assembled([end for *_, end in transits], shaped))

    def _assembled(self, ends: list[Stop], shaped: Sequence[list[Stretch]]) -> Assembled:
        legs: list[DraftLeg] = []
        for end, stretches in zip(ends, shaped, strict=True):
            legs.append(DraftLeg(LegKind.GOTO if end.field else LegKind.RETURN, end.field, stretches))
            if end.part:
                legs.append(DraftLeg(LegKind.SCOUT, end.field, self._part_laps[end]))
            elif end.field:
                field = self._farm.field(end.field)
                lap = along_loop(field, field.ports[end.port].s_m, end.sense, length_of(field.loop))
                legs.append(DraftLeg(LegKind.SCOUT, end.field, [Stretch(lap, 1)]))
        route = assemble(legs, self._farm.ground, self.routing)
        return blockages(route, self.route_room) or (route, legs)
