"""The order of the fields and the wait before them, for the least fuel under a forecast."""

import math
from collections.abc import Callable
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.ground import surface_index
from acres_ros.routing.solvers import OptionGraph, Solver
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.planning.settings import PassSettings

_SOIL_SAMPLE_M = 20.0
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
