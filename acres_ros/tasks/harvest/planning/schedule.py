"""In which order the fields are cut before the rain, and after which passes the machine unloads."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.ground import surface_index
from acres_ros.farm.terrain import Terrain, heights_at
from acres_ros.geometry.paths import SPACING_M
from acres_ros.routing.solvers import OptionGraph, Solver
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.planning.passes import End, RowCourses, RowPass
from acres_ros.tasks.harvest.planning.settings import PassSettings

_SOIL_SAMPLE_M = 20.0
_HAUL_SAMPLES = 40
_OVERLOAD_M = 1e8  # More than any due, so a climb is overloaded only where no way leads to the pit before it.
_SLICES = 6  # Of a field's time, each at its own soil water


class Costs(NamedTuple):
    """What the planner is told of the machine, the crop and the soil."""

    per_m_j: Callable[[float], Floats]  # By `surface_index`, at this soil water, with half a tank
    idle_w: float
    thresher_w: float
    thresh_j_per_kg: float
    yield_kg_per_m2: float
    tank_kg: float  # Infinite if the grain is taken away as it comes
    unload_kg_per_s: float
    mass_kg: float
    range_j: float  # The fuel for one trip: the machine fills up whenever it unloads.
    climb_weight: float  # The level metres that cost as much as climbing one


class Forecast(NamedTuple):
    """Times are the machine's."""

    rain_start_s: float
    rain_s: float
    soil_water: Callable[[float, float], float]  # At a time, if the rain starts at another


class Schedule(NamedTuple):
    fuel_j: float
    wait_s: float
    order: tuple[int, ...]


class Scheduler:
    def __init__(self, job: Job, costs: Costs, settings: PassSettings, header_m: float, solver: Solver) -> None:
        self._job, self._costs, self._settings, self._header_m, self._solver = job, costs, settings, header_m, solver
        self._middles = [shapely.get_coordinates(shape.centroid)[0].round(2) for shape in job.site.shapes]
        self._soils = [self._soil_of(shape) for shape in job.site.shapes]

    def _soil_of(self, shape: shapely.Geometry) -> list[int]:
        west, south, east, north = shape.bounds
        x_m, y_m = np.meshgrid(np.arange(west, east, _SOIL_SAMPLE_M), np.arange(south, north, _SOIL_SAMPLE_M))
        inside = shapely.contains_xy(shape, x_m, y_m)
        points = [*zip(x_m[inside], y_m[inside], strict=True), shape.point_on_surface().coords[0]]
        return [surface_index(self._job.site.ground, *point) for point in points]

    def _orders(self, fields: list[int], here: Floats) -> list[tuple[int, ...]]:
        if len(fields) <= self._settings.max_permuted_fields:
            return list(permutations(fields))
        places = np.array([here, *(self._middles[field] for field in fields)])
        legs_m = np.hypot(*(places[:, None] - places).T)
        legs_m[:, 0] = np.hypot(*(places - self._job.pit[:2]).T)
        tour = self._solver(OptionGraph(legs_m, np.zeros(len(places)), np.arange(-1, len(fields)))) or []
        return [order := tuple(fields[stop - 1] for stop in tour), order[::-1]]

    def best(
        self, begun: dict[int, float], fields: list[int], here: Floats, now_s: float, limit_s: float, forecast: Forecast
    ) -> Schedule:
        """`begun` has the area left in each field that comes first in any case. The first of equal orders is kept."""
        settings, costs, schedules = self._settings, self._costs, []
        waits_s = [*settings.waits_s, forecast.rain_start_s + forecast.rain_s - now_s]
        areas_m2 = {field: self._job.site.shapes[field].area for field in fields} | begun
        for wait_s in (each for each in waits_s if 0 <= each < math.inf):
            for order in self._orders(fields, here):
                places = [here, *(self._middles[field] for field in (*begun, *order)), self._job.pit[:2]]
                travel_m = settings.detour * sum(math.dist(*pair) for pair in pairwise(places))
                time_s, fuel_j = now_s + wait_s, costs.idle_w * wait_s
                fuel_j += travel_m * costs.per_m_j(forecast.soil_water(time_s, forecast.rain_start_s)).min()
                for field in (*begun, *order):
                    length_m = settings.detour * areas_m2[field] / self._header_m / _SLICES
                    for _ in range(_SLICES):
                        water = forecast.soil_water(time_s, forecast.rain_start_s)
                        fuel_j += length_m * costs.per_m_j(water)[self._soils[field]].mean()
                        time_s += length_m / settings.least_speed_mps
                if wait_s == 0 or time_s < limit_s:
                    schedules.append(Schedule(round(fuel_j, -3), wait_s, order))
        return min(schedules, key=lambda schedule: schedule[:2])


def in_pieces(passes: list[RowPass], most_m2: Callable[[RowPass], float]) -> list[RowPass]:
    """So that the machine can also leave a long row part of the way along. The pieces overlap a little."""
    pieces = []
    for each in passes:
        count = math.ceil(each.area_m2 / most_m2(each))
        ends = np.linspace(each.first, each.last, count + 1).round().astype(int).tolist()
        pieces += [
            RowPass(*each[:2], first, last, each.area_m2 / count, each.opening if first == each.first else None)
            for first, last in pairwise(ends)
        ]
    return pieces


def climb_costs(terrain: Terrain, poses: Floats, pit: Floats, weight: float) -> tuple[float, float]:
    """In level metres: the climbs along a pass, and those on the straight line from its end to the pit."""
    lines = poses[:, :2], np.linspace(poses[-1, :2], pit, _HAUL_SAMPLES)
    along, haul = (weight * np.maximum(np.diff(heights_at(terrain, line.copy())), 0.0).sum() for line in lines)
    return along, haul


def unload_costs(
    courses: RowCourses,
    passes: list[RowPass],
    grain: Floats,
    pit: Floats,
    load: float,
    rates: tuple[float, float, float],
    dues_m: Mapping[End, float],
    hills: Floats,
) -> Floats:
    """The least cost of the rest of the job if the next unload comes after 1, 2, ... of the passes.

    Grain and load are shares of the tank, and costs are metres of the empty machine. The rates are those of a metre of
    the straight line to the pit, of carrying a full tank for a metre, and of a stop at the pit. The dues are added
    for leaving from the end of a pass. `hills` has a row for each: its `climb_costs`, and then `Loads.most`.
    """
    detour, carrying, stop_m = rates
    starts, ends = (np.array([courses.poses_of(each)[end, :2] for each in passes]) for end in (0, -1))
    out_m, back_m = detour * np.hypot(*(ends - pit).T), detour * np.hypot(*(starts - pit).T)
    saved_m = np.append(np.hypot(*(starts[1:] - ends[:-1]).T), 0.0)
    lengths_m = np.array([(each.last - each.first) * SPACING_M for each in passes]) + saved_m
    lengths_m, laden_m = lengths_m + hills[:, 0], out_m + hills[:, 1]
    breaks_m = (
        stop_m + out_m + np.append(back_m[1:], 0.0) - saved_m + np.array([dues_m.get(each.end, 0.0) for each in passes])
    )
    onward = np.zeros(len(passes) + 1)  # From an empty tank before each pass
    for first in range(len(passes) - 1, -1, -1):
        loads = np.cumsum(grain[first:]) + load * (first == 0)
        costs = (
            carrying * (np.cumsum(loads * lengths_m[first:]) + loads * laden_m[first:])
            + breaks_m[first:]
            + onward[first + 1 :]
        )
        # If not even one pass fits, the driver stops when the tank is full.
        over = np.maximum(np.maximum.accumulate(loads[1:] - hills[first + 1 :, 2]), loads[1:] - hills[first + 1 :, 3])
        costs[1:] += np.where(loads[1:] > 1, math.inf, _OVERLOAD_M * (over > 0) * (1 + over))
        onward[first] = costs.min()
    return costs
