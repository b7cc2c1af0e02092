"""The reference harvest, and the naive one. Each plans the whole job, then gives the driver one trip at a time."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.ground import surface_index
from acres_ros.geometry.paths import SPACING_M, points_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import CUTTING, LegKind, NoRoute, Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.solvers import Solver
from acres_ros.tasks.harvest.fields.crop import Stand
from acres_ros.tasks.harvest.planning.hillwork import Hillwork
from acres_ros.tasks.harvest.planning.loads import Loads
from acres_ros.tasks.harvest.planning.orders import route_of
from acres_ros.tasks.harvest.planning.passes import End, RowPass, cut_along, sweep
from acres_ros.tasks.harvest.planning.power import Power
from acres_ros.tasks.harvest.planning.schedule import Costs, Forecast, Scheduler, climb_costs, unload_costs
from acres_ros.tasks.harvest.planning.sequence import LEFT, Aims, HillAims, sequence
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import fit_mask
from acres_ros.tasks.harvest.planning.underway import Underway, passes_left

_MOST_OF_TANK = 0.45  # In one piece of a pass
_WITHIN_PASS = 8  # Poses from either end of a pass, between which a route may be replaced on the move
_TRUSTED_M2 = 100.0  # Of the expected yield, against what has been weighed
_SOIL_STRIDE = 20
_LAST_WAKES = 1.5  # Before the tank would be empty. The auger runs on a little.
_SPARED = 1.25  # What C2 spares, with room for errors of area, against what a plan may leave


class PlanningInputs(NamedTuple):
    costs: Costs
    routing: RoutingSettings
    field_solver: Solver
    time_of: Callable[[Route], float]
    most: tuple[float, float, float]  # The shares of the crop that a plan may leave, cut twice and crush
    progress: Callable[[str], None]
    power: Callable[[float], Power]  # At this soil water
    hills: Hillwork | None
    load: float  # The share of the tank with which the passes and the ways between them can all be driven
    is_careful: bool
    steep_fields: frozenset[int]  # In which the slopes may keep the plan from some of the crop
    stage_scale: float = 1.0
    has_carts: bool = False
    first_care: int = 0  # Of the settings' `cares`


class MachineStatus(NamedTuple):
    """What the machine senses, and what its driver reports."""

    time_s: float
    pose: Pose
    progress_m: float
    is_done: bool  # With its route
    is_full: bool
    tank_kg: float
    is_raining: bool


class Outlook(NamedTuple):
    time_s: float
    fuel_j: float
    times_s: list[float]  # At which each pass ends,
    shares: list[float]  # and the share of the job that is then done
    trips: list[Route]


def _unloading_s(costs: Costs, grain_kg: float) -> float:
    return grain_kg / costs.unload_kg_per_s if math.isfinite(costs.tank_kg) else 0.0


class TripPlanner:
    """`skills` stands at the start of the present trip."""

    def __init__(self, skills: Skills, inputs: PlanningInputs, forecast: Forecast, is_naive: bool) -> None:
        self._skills, self._inputs, self._forecast, self._is_naive = skills, inputs, forecast, is_naive
        self._scheduler = Scheduler(
            skills.job, inputs.costs, skills.settings, skills.space.vehicle.width_m, inputs.field_solver
        )
        self.limit_s, self.replans, self.is_over = math.inf, 0, False
        self._dues_m: dict[End, float] = {}  # Only a long way backwards leads from there to the pit, or none at all.
        self._now_s, self._climbs_m, self._loads = 0.0, cache(self._climbs_of), Loads(inputs.hills, inputs.load)
        self._weighed_kg, self._tank_kg, self._done_m2, self._wait_until_s, self._has_rained = 0.0, 0.0, 0.0, 0.0, False
        fields = list(range(len(skills.job.site.fields)))
        schedule = self._scheduler.best({}, fields, np.array(skills.pose[:2]), 0.0, 0.0, forecast)
        self.passes = self._sequence(skills.fork(), fields if is_naive else list(schedule.order))
        self._trip, self._done, self._checked = list[RowPass](), list[RowPass](), -1
        self._keeps_grain = bool(inputs.hills)  # See `_leaves_pit_early`.
        self._route: Route | None = None
        self._inherited: Route | None = None  # The rest of an earlier mission's trip, while that is driven

    def _sequence(self, skills: Skills, order: list[int]) -> list[RowPass]:
        inputs, start = self._inputs, skills.at
        tank_m2 = inputs.costs.tank_kg / inputs.costs.yield_kg_per_m2
        hills = HillAims(self._loads, inputs.stage_scale, inputs.is_careful, inputs.steep_fields)
        is_wary = inputs.hills or inputs.is_careful or inputs.stage_scale < 1
        aims = Aims(
            *inputs.most, tank_m2, self._is_naive, hills if is_wary else None, inputs.has_carts, inputs.first_care
        )
        draft = sequence(skills, order, aims, inputs.progress)
        passes = draft.passes
        for own in (skills, self._skills):  # The trips leave a swath as the draft does.
            own.settings, own.space = draft.skills.settings, own.space._replace(search=draft.skills.space.search)
        self.left_share, self.twice_share = draft.share(order, *LEFT), draft.share(order, Stand.TWICE)
        self.left_crop = draft.expected if inputs.steep_fields else None
        pieces = draft.pieces(lambda each: min(_MOST_OF_TANK * self._loads.on(skills, each) * tank_m2, 1e12))
        whole = {
            piece: each
            for each in passes
            for piece in pieces
            if piece[:2] == each[:2] and each.first <= piece.first <= each.last
        }
        for before, piece in zip([None, *pieces], pieces, strict=False):  # A piece is reached as its pass was.
            key = (whole[before] if before else start, whole[piece])
            if key in skills.ways and piece.first == key[1].first:
                skills.ways[before or start, piece] = skills.ways[key]
        self._dues_m |= {piece.end: skills.settings.hemmed_cost_m for piece in pieces if whole[piece] in draft.hemmed}
        self._dues_m |= {each.end: -skills.settings.hemmed_cost_m for each in draft.by_way_of_home}
        self._loads.note(skills, pieces)
        return pieces

    def may_fill_hemmed_in(self) -> bool:
        """Whether a heavy crop could be too much before the next way out. Call after `outlook`, which finds those."""
        most_m2 = run_m2 = 0.0
        for each in self.passes:
            most_m2 = max(most_m2, run_m2 := run_m2 + each.area_m2)
            run_m2 *= self._dues_m.get(each.end, 0.0) > 0
        costs = self._inputs.costs
        return most_m2 * costs.yield_kg_per_m2 > self._skills.settings.hemmed_share * costs.tank_kg

    def expect(self, forecast: Forecast, limit_s: float) -> None:
        """Call before the first trip."""
        self._forecast, self.limit_s, order = forecast, limit_s, list(dict.fromkeys(map(self._field_of, self.passes)))
        best = list(self._scheduler.best({}, order, np.array(self._skills.pose[:2]), 0.0, 0.0, forecast).order)
        if best != order and math.isfinite(forecast.rain_start_s) and not self._is_naive:
            self._reorder(best, 0)

    def begin_at(self, begun: Underway) -> None:
        """Call after `expect`, for a machine that does not start on the lot, or has cut some of the job already."""
        self._whole, self._crop = (self._skills, self.passes), self._skills.space.crop.copy()
        self._inherited, self._now_s = begun.rest, begun.elapsed_s
        if begun.earlier:
            self._crop.cells[:], self._tank_kg = begun.earlier.cells, begun.earlier.sums["tank_kg"]
        self._settle(begun.start, math.inf)
        space, start = self._skills.space, np.array([begun.start])
        if not (begun.earlier or fit_mask(space, start, -space.search.snug_m, False).all()):
            raise NoRoute("At the start the machine stands in or against crop, or on ground that it may not use.")

    def _settle(self, pose: Pose, at_m: float) -> None:
        """Finds the passes that are left once the inherited route has been driven so far, or else at this pose."""
        crop, route, (whole, passes) = self._crop.copy(), self._inherited, self._whole
        for poses in cut_along(route, at_m, *CUTTING) if route else ():
            sweep(crop, whole.space.vehicle, poses, whole.settings.hairline_m)
        self._skills = whole.fork()
        self.passes = passes_left(self._skills, passes, crop)
        self._skills.at, self._skills.ways = route.pose_at(at_m) if route else pose, dict(whole.ways)

    def _route_of(self, skills: Skills, start_s: float) -> Route:
        times_s, forecast = (start_s, start_s + skills.settings.trip_s), self._forecast
        water = max(forecast.soil_water(time_s, forecast.rain_start_s) for time_s in times_s)
        return route_of(skills, self._inputs.routing, self._inputs.power(water))

    def _field_of(self, each: RowPass) -> int:
        return self._skills.courses.rows[each.row].field

    def _yield_kg_per_m2(self, on_trip_m2: float = 0.0) -> float:
        trusted_kg = _TRUSTED_M2 * self._inputs.costs.yield_kg_per_m2
        return (self._weighed_kg + trusted_kg) / (self._done_m2 + on_trip_m2 + _TRUSTED_M2)

    def _unload_costs(self, passes: list[RowPass], tank_kg: float, on_trip_m2: float = 0.0) -> Floats:
        costs, settings, weighed = self._inputs.costs, self._skills.settings, self._yield_kg_per_m2(on_trip_m2)
        room_kg = costs.tank_kg * (1 - settings.reserve)
        grain = np.array([each.area_m2 for each in passes]) * weighed / room_kg
        rates = (settings.detour, costs.tank_kg / costs.mass_kg, settings.unload_cost_m)
        pit = np.array(self._skills.job.pit[:2])
        hills = np.column_stack([[*map(self._climbs_m, passes)], self._loads.most(passes)])
        return unload_costs(self._skills.courses, passes, grain, pit, tank_kg / room_kg, rates, self._dues_m, hills)

    def _climbs_of(self, each: RowPass) -> tuple[float, float]:
        skills, farm = self._skills, self._skills.job.site.farm
        if not farm.has_elevation:
            return 0.0, 0.0
        return climb_costs(
            farm.terrain, skills.courses.poses_of(each), np.array(skills.job.pit[:2]), self._inputs.costs.climb_weight
        )

    def _add_trip(self, skills: Skills, passes: list[RowPass], tank_kg: float) -> tuple[Skills, list[RowPass]]:
        """The skills after the next trip, and its passes. The way back from the pit has been found too."""
        while True:
            trial, count, unloads = skills.fork(), len(passes), math.isfinite(self._inputs.costs.tank_kg)
            # The naive one too must not fill up where it is hemmed in, or beyond what it can carry uphill.
            is_wary = not self._is_naive or self._inputs.load < 1
            if passes and unloads and (is_wary or any(each.end in self._dues_m for each in passes)):
                costs = self._unload_costs(passes, tank_kg)
                count = int(np.argmin(costs)) + 1 if np.isfinite(costs).any() else count
            for each in passes[:count]:
                trial.harvest_pass(each)
            try:
                if unloads and (passes or tank_kg > 0):
                    grain_kg = tank_kg + self._yield_kg_per_m2() * sum(each.area_m2 for each in passes[:count])
                    backs_far = bool(passes) and passes[count - 1].end in self._dues_m
                    if not self._loads.unload(trial, passes[:count], grain_kg / self._inputs.costs.tank_kg, backs_far):
                        continue
                    if passes[count:] and not self._loads.comes_back(trial, *passes[count - 1 : count + 1]):
                        raise NoRoute("No way leads back from the pit.")
                elif not shapely.contains_xy(trial.job.layout.lot, *trial.pose[:2]) or trial.legs:
                    trial.drive_to(trial.job.start, "the lot")
            except NoRoute:
                if count == len(passes):
                    raise
                end = passes[count - 1].end
                self._dues_m[end] = math.inf if end in self._dues_m else skills.settings.hemmed_cost_m
            else:
                return trial, passes[:count]

    def outlook(self) -> Outlook:
        """Plans and checks every trip, as the forecast has it. Raises `NoRoute`."""
        skills, passes, costs = self._skills, self.passes, self._inputs.costs
        time_s, fuel_j, times_s, areas_m2 = 0.0, 0.0, list[float](), list[float]()
        trips, tank_kg = list[Route](), 0.0 if self._inherited else self._tank_kg
        if self._inherited:
            trips, time_s = (
                [self._inherited],
                self._inputs.time_of(self._inherited) + _unloading_s(costs, costs.tank_kg),
            )
            fuel_j = costs.idle_w * time_s + costs.per_m_j(0.0).min() * self._inherited.legs[-1].end_m
        while True:
            (skills, trip), tank_kg, before_j = self._add_trip(skills, passes, tank_kg), 0.0, fuel_j
            if not skills.legs:
                return Outlook(time_s, fuel_j, times_s, (np.cumsum(areas_m2) / sum(areas_m2)).tolist(), trips)
            route, passes = self._route_of(skills, time_s), passes[len(trip) :]
            trips.append(route)
            trip_s, grain_kg = self._inputs.time_of(route), sum(each.area_m2 for each in trip) * costs.yield_kg_per_m2
            if grain_kg > costs.tank_kg and not self._is_naive:  # The naive one drives until it is full.
                name = skills.job.site.fields[self._field_of(trip[0])].id
                raise NoRoute(f"Field {name!r} cannot be harvested: the tank would fill where no way leads to the pit.")
            times_s += [time_s + trip_s * to_m / route.legs[-1].end_m for _, to_m in route.spans_of(LegKind.CUT)]
            areas_m2 += [each.area_m2 for each in trip]
            per_m_j = costs.per_m_j(self._forecast.soil_water(time_s + trip_s / 2, self._forecast.rain_start_s))
            soils = [
                surface_index(skills.space.ground, *point) for point in points_of(route.path)[::_SOIL_STRIDE].tolist()
            ]
            is_cutting = route.is_cutting_at(route.path["s_m"])
            cutting_s = float(np.sum(SPACING_M / route.limits_on_path()[is_cutting]))
            trip_s += _unloading_s(costs, grain_kg)
            fuel_j += per_m_j[soils].mean() * route.legs[-1].end_m + costs.idle_w * trip_s
            fuel_j += costs.thresher_w * cutting_s + costs.thresh_j_per_kg * grain_kg
            if fuel_j - before_j > costs.range_j and not self._is_naive:
                raise NoRoute("The machine's fuel tank does not last from one unload to the next. Check its `tank_l`.")
            time_s += trip_s
            self._inputs.progress(f"{len(areas_m2)} of {len(self.passes)} passes checked")

    def next_trip(self, passes: list[RowPass] | None = None) -> Route | None:
        """None when the job is over. Given passes are driven with no unload after them."""
        if passes is None:
            self._after, self._trip = self._add_trip(self._skills, self.passes, self._tank_kg)
        else:
            self._after, self._trip = self._skills.fork(), passes
            for each in passes:
                self._after.harvest_pass(each)
        self.is_over, self._checked = not self._after.legs, 0 if isinstance(self._skills.at, RowPass) else -1
        self._route = None if self.is_over else self._route_of(self._after, self._now_s)
        return self._route

    def _whereabouts(self, status: MachineStatus) -> tuple[int, int]:
        """The number in this trip of the pass that the machine is on or has last left, and its nearest pose."""
        assert self._route
        reached_m = status.progress_m + self._skills.settings.lead_m * status.is_full
        number = sum(from_m <= reached_m for from_m, _ in self._route.spans_of(LegKind.CUT)) - 1
        if number < 0:
            return -1, 0
        return number, self._skills.courses.index_near(self._trip[number], *status.pose[:2])

    def _split(self, number: int, index: int) -> tuple[list[RowPass], list[RowPass]]:
        """What has been cut of this trip when the header is at this pose, and all that is left of the job."""
        each = self._trip[number]
        share = min(max((index - each.first) / max(each.last - each.first, 1), 0.0), 1.0)
        done = each._replace(last=index - 1, area_m2=each.area_m2 * share)
        rest = (
            [RowPass(*each[:2], max(index, each.first), each.last, each.area_m2 * (1 - share))]
            if index <= each.last
            else []
        )
        return [*self._trip[:number], done], rest + self.passes[number + 1 :]

    def _commit(self, done: list[RowPass], left: list[RowPass]) -> None:
        if left and len(self.passes) > len(done) and left[0] != self.passes[len(done)]:
            # The rest of a pass ends where the whole did, so the way on from there stays.
            key = self.passes[len(done) - 1], self.passes[len(done)]
            if key in self._skills.ways:
                self._skills.ways[left[0], key[1]] = self._skills.ways[key]
        for each in done:
            self._skills.note_cut(each)
        self._note_done(done)
        self.passes = left

    def _note_done(self, passes: list[RowPass]) -> None:
        self._done_m2, self._done = self._done_m2 + sum(each.area_m2 for each in passes), [*self._done, *passes]

    def _halt(self, status: MachineStatus) -> None:
        """The tank is full, on a pass or in its opening."""
        assert self._route
        number, index = self._whereabouts(status)
        spans_m, lead_m = self._route.spans_of(LegKind.CUT), self._skills.space.vehicle.front_m
        if (
            number >= 0
            and status.progress_m <= spans_m[number][1] + lead_m
            and self._route.path[self._route.index_at(status.progress_m)].direction > 0
        ):
            self._commit(*self._split(number, index))
        else:
            self._commit(self._trip[: number + 1], self.passes[number + 1 :])
            self._skills.note_halt(self._route, status.progress_m)

    def _on_rain(self, status: MachineStatus, left: list[RowPass]) -> tuple[float, list[int] | None]:
        """The wait, and a new order for the fields that have not been begun if that is better."""
        self._has_rained, self._forecast = True, self._forecast._replace(rain_start_s=status.time_s)
        areas_m2: dict[int, float] = {}
        for each in left:
            areas_m2[self._field_of(each)] = areas_m2.get(self._field_of(each), 0.0) + each.area_m2
        begun = dict(list(areas_m2.items())[:1])
        later = [field for field in areas_m2 if field not in begun]
        best = self._scheduler.best(
            begun, later, np.array(status.pose[:2]), status.time_s, self.limit_s, self._forecast
        )
        return best.wait_s, None if list(best.order) == later else [*begun, *best.order]

    def _reorder(self, order: list[int], kept: int) -> None:
        """After so many passes. The old order stays if the new one cannot be driven."""
        ahead = self._skills.fork()
        ahead.ways = {}
        for each in self.passes[:kept]:
            ahead.note_cut(each)
        with suppress(NoRoute):
            self.passes, self._skills.ways = [*self.passes[:kept], *self._sequence(ahead, order)], ahead.ways

    def _review(self, status: MachineStatus) -> Route | None:
        """Once on each pass: a new route if the tank or the weather call for one."""
        number, index = self._whereabouts(status)
        if number <= self._checked:
            return None
        if min(index - self._trip[number].first, self._trip[number].last - index) < _WITHIN_PASS:
            return None
        self._checked, (done, left) = number, self._split(number, index - 1)
        wait_s, order = self._on_rain(status, left) if status.is_raining and not self._has_rained else (0.0, None)
        costs = self._unload_costs(left, status.tank_kg, sum(each.area_m2 for each in done))
        gain_m = costs[len(self._trip) - number - 1] - costs.min() if np.isfinite(costs).any() else 0.0
        if not (wait_s or order or gain_m > self._skills.settings.replan_gain_m):
            return None
        self._commit(done, left)
        self.replans, self._wait_until_s = self.replans + 1, status.time_s + wait_s
        if order:
            self._reorder(order, 1)
        return self.next_trip(self.passes[:1] if wait_s else None)

    def _leaves_pit_early(self, status: MachineStatus) -> bool:
        """A job ends once C2 is met and the machine stands empty in the lot, where the pit often is.

        On hills several trips may be left by then, so the machine sets off on those with a little grain.
        """
        skills, inputs = self._skills, self._inputs
        last_kg = _LAST_WAKES * skills.settings.wake_s * inputs.costs.unload_kg_per_s
        if (
            not (self._keeps_grain and status.tank_kg < min(self._tank_kg, last_kg))
            or self._inherited
            or not self._route
        ):
            return False
        if status.progress_m < self._route.legs[-1].end_m - skills.settings.lead_m:
            return False
        spared_m2 = _SPARED * inputs.most[0] * sum(shape.area for shape in skills.job.site.shapes)
        return 0 < sum(each.area_m2 for each in self.passes[len(self._trip) :]) < spared_m2

    def _weigh(self, status: MachineStatus) -> None:
        if not self._inherited:  # The area of such a trip is not known, so its grain says nothing of the yield.
            self._weighed_kg += max(status.tank_kg - self._tank_kg, 0.0)
        self._now_s, self._tank_kg = status.time_s, status.tank_kg

    def wake(self, status: MachineStatus) -> Route | None:
        """Call about once a second. Returns a new route, if there is one."""
        leaves_early = self._leaves_pit_early(status)
        self._weigh(status)
        if self.is_over or (status.is_done and status.time_s < self._wait_until_s):
            return None
        if self._inherited and not status.is_full:
            self._inherited = None if status.is_done else self._inherited
            return self.next_trip() if status.is_done else None
        if status.is_full:
            if self._inherited:
                self._settle(status.pose, status.progress_m)
                self._inherited = None
            else:
                self._halt(status)
            self._after, self._trip, self.replans = self._skills.fork(), [], self.replans + 1
            self._loads.unload(self._after, [], 1.0, backs_far=True)
            self._route = self._route_of(self._after, self._now_s)
            return self._route
        if status.is_done or leaves_early:
            self._note_done(self._trip)
            self._skills, self.passes = self._after, self.passes[len(self._trip) :]
            return self.next_trip()
        return None if self._is_naive or math.isinf(self._inputs.costs.tank_kg) else self._review(status)
