"""Plans a sampling mission: as many trips as the vehicle's range needs, each part checked and driven on trial."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.farm.ground import Ground
from acres_ros.geometry.paths import Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.checks import CAUSES, Misfit, misfit_at
from acres_ros.routing.lane_graph import Arc
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import NoRoute
from acres_ros.routing.solvers import OptionGraph, Solver, best_stops
from acres_ros.tasks.scouting.sampling.field_ways import FieldWays
from acres_ros.tasks.scouting.sampling.job import Job
from acres_ros.tasks.scouting.sampling.point_plan import Piece
from acres_ros.tasks.scouting.sampling.points import SamplePoint
from acres_ros.tasks.scouting.sampling.roadmap import Roadmap
from acres_ros.tasks.scouting.sampling.tours import Part, Tour, TourSearch

_TRIED_HEADINGS = np.linspace(0.0, math.tau, 16, endpoint=False)


class Planned(NamedTuple):
    pieces: list[Piece]
    reasons: dict[int, str]  # By the number of each point that is left out
    first: Tour  # Through all points on one charge
    objective_j: float


def in_order(_: int) -> Solver:
    """Chooses only the headings."""

    def solve(graph: OptionGraph) -> list[int]:
        members = graph.members()
        return best_stops(graph.legs + graph.laps, members, np.arange(len(members)))[1].tolist()

    return solve


def _halts(points: list[SamplePoint], numbers: list[int], same_m: float) -> list[list[int]]:
    """The points that share each."""
    halts: list[list[int]] = []
    for number in numbers:
        shared = (halt for halt in halts if math.dist(points[halt[0]].place, points[number].place) <= same_m)
        if (halt := next(shared, None)) is None:
            halts.append(halt := [])
        halt.append(number)
    return halts


class PointPlanner:
    """For some of the job's points. A recovery gives the ground with all that it has seen, and the closed lanes."""

    def __init__(
        self, job: Job, numbers: list[int], near: Pose, ground: Ground | None = None, closures: Sequence[Closure] = ()
    ) -> None:
        """Its plans start `near` this pose."""
        self._job, self._closures, settings = job, list(closures), job.settings
        self._pricing = job.pricing(ground or job.open_farm.ground)
        self._unfit = {number: why for number in numbers if (why := self._why_unfit(job.points[number]))}
        fitting = [number for number in numbers if number not in self._unfit]
        self._halts = _halts(job.points, fitting, settings.sampling.same_place_m)
        self._names = [job.points[halt[0]].name for halt in self._halts]
        places = np.array([job.points[halt[0]].place for halt in self._halts]).reshape(-1, 2)
        self._ways = FieldWays(places, near, job.lanes.search.graph, job.rows, self._pricing, settings.sampling)
        self._closed: set[Arc] = set()
        self._widened: set[int] = set()

    def _why_unfit(self, point: SamplePoint) -> str:
        if not shapely.contains_xy(self._job.farm.frame, point.x_m, point.y_m):
            return "it lies outside the farm's map"
        misfits = [misfit_at(self._pricing.room, Pose(point.x_m, point.y_m, yaw_rad)) for yaw_rad in _TRIED_HEADINGS]
        if Misfit.NONE in misfits:
            return ""
        misfit = Misfit(max(misfits, key=misfits.count))
        return "it lies in crop that is not the farm's" if misfit == Misfit.CROP else CAUSES[misfit]

    def _search_from(self, start: Pose | None, lead: Sequence[Stretch], reach_m: float) -> TourSearch:
        """The start joins the lanes within this reach. Turns between lanes keep out of all crop."""
        job, ground = self._job, self._pricing.room.ground._replace(classes=self._job.farm.ground.classes)
        lanes = job.lanes.from_pose(start, self._closures, ground, reach_m) if start else job.lanes
        build = partial(job.checked_part, self._pricing, self._halts)
        return TourSearch(Roadmap(self._ways, lanes, set(self._closed)), job.settings, build, list(lead))

    def _first_tour(
        self, start: Pose | None, lead: Sequence[Stretch], places: list[int], solver: Callable[[int], Solver]
    ) -> tuple[TourSearch, Tour]:
        """By the nearest lanes that will do."""
        *nearer_m, furthest_m = self._job.settings.planning.start_reaches_m
        for reach_m in nearer_m if start else ():
            with suppress(NoRoute):
                return (search := self._search_from(start, lead, reach_m)), self._tour(search, places, solver)
        return (search := self._search_from(start, lead, furthest_m)), self._tour(search, places, solver)

    def _tour(self, search: TourSearch, places: list[int], solver: Callable[[int], Solver]) -> Tour:
        while True:
            for place in (cut_off := set(places) - set(search.visits(places)) - self._widened):
                self._ways.widen(place)
            if cut_off:
                self._widened |= cut_off
                search.roadmap.refresh()
            tour = search.tour(places, self._names, solver)
            self._closed |= search.roadmap.closed_for_any_start()
            if set(places) - {part.place for part in tour.parts} <= self._widened:
                return tour

    def _longest_trip(self, search: TourSearch, places: list[int], most_j: float) -> Tour:
        """Through as many of the first places as the charge allows."""
        tours: dict[int, Tour] = {}

        def is_too_long(count: int) -> bool:
            tours[count] = self._tour(search, places[:count], in_order)
            return sum(part.energy_j for part in tours[count].parts) > most_j

        count = bisect_left(range(1, len(places) + 1), True, key=is_too_long)
        return tours[count] if count else Tour([], 0.0, tours[1].graph)

    def plan(
        self,
        solver: Callable[[int], Solver],
        start: Pose | None = None,
        used_j: float = 0.0,
        lead: Sequence[Stretch] = (),
        skipped: Sequence[int] = (),
    ) -> Planned:
        """With no start it leaves from home. `used_j` is gone from the charge, and `lead` brings it to the start."""
        chassis, reach_m = self._job.settings.chassis, self._job.settings.planning.start_reaches_m[0]
        wanted = [place for place, halt in enumerate(self._halts) if halt[0] not in skipped]
        search, first = self._first_tour(start, lead, wanted, solver)
        parts, waiting, too_far = first.parts, list[int](), list[int]()
        if used_j + sum(part.energy_j for part in parts) > chassis.range_j and len(parts) > 1:
            parts, waiting = [], [part.place for part in first.parts[:-1]]
        while waiting:
            is_full = bool(parts) or not (start or used_j)
            trip = self._longest_trip(search, waiting, chassis.range_j - (0.0 if parts else used_j)).parts
            if is_full and len(trip) < 2:
                too_far.append(waiting.pop(0))
                continue
            parts += trip or self._tour(search, [], in_order).parts
            waiting = waiting[1 + waiting.index(trip[-2].place) :] if len(trip) > 1 else waiting
            search = self._search_from(parts[-1].route.pose_at(math.inf), [], reach_m)
        cause = f": {search.faults[-1]}" if search.faults else ""
        whys = dict.fromkeys(
            set(wanted) - {part.place for part in parts}, f"no drivable way leads there and back{cause}"
        )
        whys |= dict.fromkeys(too_far, f"it is out of range: a trip may use {chassis.in_words(chassis.range_j)}")
        reasons = self._unfit | {number: why for place, why in whys.items() for number in self._halts[place]}
        return Planned(self._pieces(parts, used_j), reasons, first, sum(part.objective_j for part in parts))

    def _pieces(self, parts: list[Part], used_j: float) -> list[Piece]:
        pieces, homeward = list[Piece](), None
        for part in parts:
            route = homeward.then(part.route, halts=True) if homeward else part.route
            used_j = part.energy_j + (0.0 if homeward else used_j)
            if part.place < 0 and part is not parts[-1]:
                homeward = route
            else:
                homeward = None
                pieces.append(Piece(route, self._halts[part.place] if part.place >= 0 else [], used_j))
        return pieces
