"""Lays out a harvest before it is planned: its rows, its yards, and the price of each kind of ground."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from shapely import Geometry

from acres_ros.core.records import Floats, new
from acres_ros.farm.ground import CLASSES, GroundClass
from acres_ros.farm.shapes import coordinates
from acres_ros.farm.soil import FLEX_RESISTANCE, GRAVITY_MPS2
from acres_ros.geometry.lines import bearings
from acres_ros.geometry.poses import Pose
from acres_ros.routing.planners import OPTIMAL, make_solver
from acres_ros.routing.route import NoRoute, Route
from acres_ros.runtime.stages import time_of
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.planning.engine import Engine
from acres_ros.tasks.harvest.planning.problem import HarvestProblem
from acres_ros.tasks.harvest.planning.schedule import Costs, Forecast
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import Space, fit_mask
from acres_ros.tasks.harvest.planning.trip_planner import PlanningInputs
from acres_ros.tasks.harvest.weather import weather_at
from acres_ros.tasks.harvest.wheels import water_level, wheel_footing
from acres_ros.vehicle.signals import Weather

_SPARE_ROOM_M = (3.0, 1.5, 0.5, 0.0)  # Round the machine where it parks: the most that can be had
_GATEWAY_MARGIN_M = 1.5


class FieldSurvey:
    def __init__(self, problem: HarvestProblem) -> None:
        self._problem, self._settings, self._wheels = problem, problem.settings, problem.wheels
        self.engine = Engine(problem)
        self._per_m = cache(self._per_m_at)
        self.job, self.space = self._job()

    def _per_m_at(self, level: int) -> tuple[Floats, Floats]:
        """The fuel of a metre with half a tank, and the rut of a full one."""
        chassis = self._settings.chassis
        combine = self._settings.harvest.combine
        surfaces = range(len(self._wheels.covers))
        mass_kg = chassis.mass_kg + combine.tank_kg / 2
        front, rear, laden = (
            np.array([wheel_footing(self._wheels, is_front, kg, level, surface) for surface in surfaces])
            for is_front, kg in ((True, mass_kg), (False, mass_kg), (True, chassis.mass_kg + combine.tank_kg))
        )
        resistance = FLEX_RESISTANCE + combine.front_share * front[:, 1] + (1 - combine.front_share) * rear[:, 1]
        drive_j = resistance * mass_kg * GRAVITY_MPS2 / (chassis.driveline_efficiency * chassis.engine_efficiency)
        return chassis.churn_fuel_j_per_m + drive_j, laden[:, -1]

    def _level(self, water: float) -> int:
        return water_level(self._wheels, water)

    def _space(self, job: Job) -> Space:
        """Priced for the wettest soil that the forecast allows."""
        settings, day, search = self._settings, self._problem.day, self._settings.harvest.search
        wettest = (
            day.climate.start_water
            + day.forecast_mm / (1 - settings.harvest.weather.forecast_share + 1e-9) / settings.harvest.weather.layer_mm
        )
        per_m_j, ruts_m = self._per_m(self._level(wettest))
        is_soft = (ruts_m > search.max_rut_m) & (np.arange(len(ruts_m)) % CLASSES != GroundClass.HARVEST)
        prices, vehicle = np.where(is_soft, math.inf, per_m_j / per_m_j.min()).round(1), settings.vehicle
        site, tail_m = self._problem.site, vehicle.length_m - vehicle.front_m
        rules = (vehicle.packed(), settings.routing.packed(), search.packed())
        return Space(site.ground, site.crop, job.permit_within(_GATEWAY_MARGIN_M), job.headland, *rules, prices, tail_m)

    def _spot_in(self, space: Space, yard: Geometry, yaw_rad: float, what: str) -> Pose:
        poses = self._problem.site.poses_in(yard, yaw_rad)
        for room_m in _SPARE_ROOM_M:
            if (fits := fit_mask(space, poses, room_m, False) & fit_mask(space, poses, 0.0, False)).any():
                return Pose(*poses[np.argmax(fits)].tolist())
        x_m, y_m = yard.centroid.coords[0]
        raise NoRoute(
            f"The machine does not fit in the {what} at ({x_m:.0f}, {y_m:.0f}) m. Give the farm a yard or another home."
        )

    def _job(self) -> tuple[Job, Space]:
        site, vehicle, settings = self._problem.site, self._settings.vehicle, self._settings.harvest
        plantings = [site.planting(field, vehicle, settings.rows) for field in range(len(site.fields))]
        layout, home = site.layout(plantings, vehicle, settings.gates), site.farm.home
        job = Job(site, [row for planting in plantings for row in planting.rows], home, home, layout)
        space, yaw_rad = self._space(job), home.yaw_rad
        if not (site.farm.has_given_home or layout.gates.is_empty):
            yaw_rad = float(bearings(coordinates(layout.gates)[0] - coordinates(layout.lot.centroid)[0]))
        start = self._spot_in(space, layout.lot, yaw_rad, "lot")
        return replace(job, start=start, pit=self._spot_in(space, layout.pit_yard, yaw_rad, "pit's yard")), space

    def skills(self) -> Skills:
        return Skills(self.job, self.space, self._settings.harvest.passes, self._settings.harvest.opening)

    def forecast(self, rain_start_s: float) -> Forecast:
        day, settings, weather = self._problem.day, self._settings.harvest.weather.packed(), new(Weather)

        def soil_water(time_s: float, start_s: float) -> float:
            climate = day.climate._replace(rain_start_s=start_s, rain_mm=day.forecast_mm)
            weather_at(settings, climate, self._settings.soil.water[-1], time_s, weather)
            return float(weather.soil_water)

        return Forecast(rain_start_s, settings.rain_s / settings.clock, soil_water)

    def _time_of(self, route: Route) -> float:
        return time_of(route, self._settings, self.engine.ground_speeds_mps(route))

    def inputs(self, progress: Callable[[str], None]) -> PlanningInputs:
        settings, chassis, combine = self._settings, self._settings.chassis, self._settings.harvest.combine
        costs = Costs(
            lambda water: self._per_m(self._level(water))[0],
            chassis.idle_fuel_w,
            combine.thresher_w / chassis.engine_efficiency,
            combine.thresh_j_per_kg / chassis.engine_efficiency,
            settings.harvest.crop.yield_kg_per_m2,
            combine.tank_kg if self._problem.level.has_tank else math.inf,
            combine.unload_kg_per_s,
            chassis.mass_kg,
        )
        of_fields = make_solver(OPTIMAL, len(self._problem.site.fields), settings.planning)
        limits, (left, twice, crushed) = settings.harvest.limits, settings.harvest.passes.unseen_shares
        most = limits.standing - left, limits.twice - twice, limits.crushed - crushed
        return PlanningInputs(costs, settings.routing, of_fields, self._time_of, most, progress, self.engine.power)
