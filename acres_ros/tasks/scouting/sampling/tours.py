"""One trip through points: their order and headings together, and a route that has been checked."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from acres_ros.geometry.lines import length_of
from acres_ros.geometry.paths import Stretch, backwards
from acres_ros.routing.route import Blocked, NoRoute, Route
from acres_ros.routing.solvers import OptionGraph, Solver
from acres_ros.runtime.settings import Settings
from acres_ros.tasks.scouting.sampling.roadmap import Nodes, Roadmap, Step, distance_m

_TIE_M = 1e-3  # Each leg gets a fixed share of it, so that every exact solver picks the same of two equal orders.


class Visit(NamedTuple):
    """One way to visit a place: on through it, or in from a loop and backwards out along the same track."""

    place: int  # -1 for the start and home
    node: int  # At which the ways to it end, and those from it begin
    cost: float = 0.0
    spur: Nodes = ()


class Part(NamedTuple):
    place: int  # At its end, or -1 for home
    route: Route
    energy_j: float
    objective_j: float


class Tour(NamedTuple):
    parts: list[Part]
    cost: float
    graph: OptionGraph


Build = Callable[[list[Stretch], int], Part]  # From the stretches and the place. It raises `Blocked`.


def stretches_of(steps: list[Step]) -> list[Stretch]:
    return [stretch for step in steps for stretch in step.stretches]


class TourSearch:
    """From one start. It remembers the parts that have passed their checks."""

    def __init__(self, roadmap: Roadmap, settings: Settings, build: Build, lead: list[Stretch]) -> None:
        """`lead` is driven first, to come to the roadmap's start."""
        self.roadmap, self._settings, self._build, self._lead = roadmap, settings, build, lead
        self._parts: dict[tuple[Nodes, Nodes, Nodes, int], tuple[Part, list[Step]]] = {}
        self._failed_spurs: set[Nodes] = set()
        self.faults: list[Blocked] = []

    def visits(self, places: list[int]) -> dict[int, list[Visit]]:
        """Of those places that a way leads to and back from."""
        roadmap, routing = self.roadmap, self._settings.routing
        groups = [roadmap.ways.at_points[place] for place in places]
        visits = [Visit(place, node) for place, nodes in zip(places, groups, strict=True) for node in nodes]
        most_m = self._settings.sampling.ways.back_out_m
        for sense in (1, -1):
            for place, (cost, spur) in zip(places, roadmap.ways_in(sense, groups), strict=True):
                if math.isinf(cost) or spur in self._failed_spurs:
                    continue
                if math.dist(*(roadmap.ways.poses[spur[end]][:2] for end in (0, -1))) > most_m:
                    continue
                if (length_m := sum(length_of(each.points) for each in stretches_of(roadmap.steps(spur)))) <= most_m:
                    cost += routing.backward_weight * length_m + 2 * routing.cusp_cost_m
                    visits.append(Visit(place, spur[0], cost, spur))
        round_trips, found = roadmap.round_trips(), dict[int, list[Visit]]()
        for visit in sorted(visits, key=lambda visit: places.index(visit.place)):
            if math.isfinite(round_trips[visit.node]):
                found.setdefault(visit.place, []).append(visit)
        return found

    def _part(self, before: Visit, visit: Visit) -> tuple[Part, list[Step]]:
        """Closes what is to blame, before it raises `Blocked`."""
        roadmap = self.roadmap
        way = roadmap.way(before.node, visit.node)
        if (key := (before.spur, way, visit.spur, visit.place)) not in self._parts:
            out = backwards(stretches_of(roadmap.steps(before.spur))) if before.place >= 0 else self._lead
            steps = roadmap.steps(way) + roadmap.steps(visit.spur)
            try:
                self._parts[key] = self._build(out + stretches_of(steps), visit.place), steps
            except Blocked as fault:
                if before.spur and distance_m(out, fault.place) <= distance_m(stretches_of(steps), fault.place):
                    self._failed_spurs.add(before.spur)
                elif steps:
                    roadmap.close(steps, fault.place)
                raise
        return self._parts[key]

    def _graph(self, found: dict[int, list[Visit]], names: list[str]) -> tuple[OptionGraph, list[Visit]]:
        roadmap = self.roadmap
        visits = [Visit(-1, roadmap.start), *(visit for own in found.values() for visit in own)]
        nodes = [visit.node for visit in visits]
        groups = np.repeat(np.arange(-1, len(found)), [1, *map(len, found.values())])
        ties_m = _TIE_M * np.random.default_rng(0).random((len(found) + 1,) * 2)
        graph = OptionGraph(
            roadmap.costs(nodes, [roadmap.home, *nodes[1:]]) + ties_m[np.ix_(groups, groups)],
            np.array([visit.cost for visit in visits]),
            groups,
            tuple(names[place] for place in found),
            np.array([roadmap.pose_of(visit.spur[-1] if visit.spur else visit.node) for visit in visits]),
        )
        return graph, visits

    def _checked(self, visits: list[Visit]) -> tuple[list[Part], list[Step]] | None:
        """Every part is tried, so that one round finds all their faults."""
        parts, steps = list[Part](), list[Step]()
        for before, visit in pairwise(visits):
            try:
                part, own = self._part(before, visit)
            except Blocked as fault:
                self.faults.append(fault.with_traceback(None))
            else:
                parts.append(part)
                steps += own
        return (parts, steps) if len(parts) == len(visits) - 1 else None

    def tour(self, places: list[int], names: list[str], solver: Callable[[int], Solver]) -> Tour:
        """Leaves out the places that no way leads to.

        It solves again when an arc has failed a check and is closed, or when a turn proves to crush crop.
        """
        roadmap, ways = self.roadmap, self._settings.sampling.ways
        solvers, tours = dict[tuple[int, ...], Solver](), list[Tour]()
        for _ in range(self._settings.planning.max_replans + 1):
            graph, visits = self._graph(found := self.visits(places), names)
            if found and tuple(found) not in solvers:
                solvers[tuple(found)] = solver(len(found))
            order = solvers[tuple(found)](graph) if found else []
            if order is None or math.isinf(graph.cost_of(order)):
                break
            if checked := self._checked([*(visits[number] for number in (0, *order)), Visit(-1, roadmap.home)]):
                tolls = roadmap.tolls(checked[1])
                tours.append(Tour(checked[0], graph.cost_of(order) + sum(tolls.values()), graph))
                if max(tolls.values(), default=0.0) < ways.toll_m or len(tours) > ways.toll_rounds:
                    break
                roadmap.levy(tolls)
            roadmap.refresh()
        if tours:
            return min(tours, key=lambda tour: (-len(tour.parts), tour.cost))
        cause = f": {self.faults[-1]}" if self.faults else ""
        raise NoRoute(f"No drivable route {'joins the points and ' * bool(places)}leads home{cause}.")
