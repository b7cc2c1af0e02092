"""Plans a harvest, and then answers the machine's reports with its further routes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from shapely import Geometry

from acres_ros.control.combine_driver import WorkState
from acres_ros.core.records import Floats, new
from acres_ros.episode.probes import time_of
from acres_ros.farm.ground import CLASSES, GroundClass
from acres_ros.farm.job import Job
from acres_ros.farm.shapes import coordinates
from acres_ros.geometry.lines import bearings
from acres_ros.geometry.poses import Pose
from acres_ros.missions.console import say
from acres_ros.missions.harvest.engine import Engine, water_level
from acres_ros.missions.harvest.mission import BASELINE, HarvestMission, Sheet
from acres_ros.planning.harvest.reference import Glance, Harvest, Tools
from acres_ros.planning.harvest.schedule import Costs, Forecast
from acres_ros.planning.harvest.settings import PassSettings
from acres_ros.planning.harvest.skills import Skills
from acres_ros.planning.planners import OPTIMAL, make_solver
from acres_ros.planning.scouting import NoRoute
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.routing.space import Space, fit_mask
from acres_ros.sim.combine import wheel_footing
from acres_ros.sim.soil import FLEX_RESISTANCE, GRAVITY_MPS2
from acres_ros.sim.weather import weather_at
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.combine import CombineReport, Weather
from acres_ros.vehicle.signals import Odometry, pose_in

_SPARE_ROOM_M = (3.0, 1.5, 0.5, 0.0)  # Round the machine where it parks: the most that can be had
_GATEWAY_MARGIN_M = 1.5


class Survey:
    """What the planner may know: the map, the machine's data sheet, the soil as it is now, and the forecast."""

    def __init__(self, mission: HarvestMission) -> None:
        self._mission, self._settings = mission, mission.settings
        self._world, self._land = mission.world(), mission.land(mission.farm.home, mission.day.climate)
        self.engine = Engine(mission, self._world, self._land)
        self._per_m = cache(self._per_m_at)
        self.job, self.space = self._job()

    def _per_m_at(self, level: int) -> tuple[Floats, Floats]:
        """The fuel of a metre with half a tank, and the rut of a full one."""
        chassis = self._settings.chassis
        combine = self._settings.harvest.combine
        surfaces = range(len(self._land.covers))
        mass_kg = chassis.mass_kg + combine.tank_kg / 2
        front, rear, laden = (
            np.array([wheel_footing(self._world, self._land, is_front, kg, level, surface) for surface in surfaces])
            for is_front, kg in ((True, mass_kg), (False, mass_kg), (True, chassis.mass_kg + combine.tank_kg))
        )
        resistance = FLEX_RESISTANCE + combine.front_share * front[:, 1] + (1 - combine.front_share) * rear[:, 1]
        drive_j = resistance * mass_kg * GRAVITY_MPS2 / (chassis.driveline_efficiency * chassis.engine_efficiency)
        return chassis.churn_fuel_j_per_m + drive_j, laden[:, -1]

    def _level(self, water: float) -> int:
        return water_level(self._land, water)

    def _space(self, job: Job) -> Space:
        """Priced for the wettest soil that the forecast allows."""
        settings, day, search = self._settings, self._mission.day, self._settings.harvest.search
        wettest = (
            day.climate.start_water
            + day.forecast_mm / (1 - settings.harvest.weather.forecast_share + 1e-9) / settings.harvest.weather.layer_mm
        )
        per_m_j, ruts_m = self._per_m(self._level(wettest))
        is_soft = (ruts_m > search.max_rut_m) & (np.arange(len(ruts_m)) % CLASSES != GroundClass.HARVEST)
        prices, vehicle = np.where(is_soft, math.inf, per_m_j / per_m_j.min()).round(1), settings.vehicle
        site, tail_m = self._mission.site, vehicle.length_m - vehicle.front_m
        rules = (vehicle.packed(), settings.routing.packed(), search.packed())
        return Space(site.ground, site.crop, job.permit_within(_GATEWAY_MARGIN_M), job.headland, *rules, prices, tail_m)

    def _spot_in(self, space: Space, yard: Geometry, yaw_rad: float, what: str) -> Pose:
        poses = self._mission.site.poses_in(yard, yaw_rad)
        for room_m in _SPARE_ROOM_M:
            if (fits := fit_mask(space, poses, room_m, False) & fit_mask(space, poses, 0.0, False)).any():
                return Pose(*poses[np.argmax(fits)].tolist())
        x_m, y_m = yard.centroid.coords[0]
        raise NoRoute(
            f"The machine does not fit in the {what} at ({x_m:.0f}, {y_m:.0f}) m. Give the farm a yard or another home."
        )

    def _job(self) -> tuple[Job, Space]:
        site, vehicle, settings = self._mission.site, self._settings.vehicle, self._settings.harvest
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
        land, weather = self._land, new(Weather)

        def soil_water(time_s: float, start_s: float) -> float:
            climate = land.climate._replace(rain_start_s=start_s, rain_mm=self._mission.day.forecast_mm)
            weather_at(land.weather, climate, self._settings.soil.water[-1], time_s, weather)
            return float(weather.soil_water)

        return Forecast(rain_start_s, land.weather.rain_s / land.weather.clock, soil_water)

    def _time_of(self, route: Route) -> float:
        return time_of(route, self._settings, self.engine.ground_speeds_mps(route))

    def tools(self, progress: Callable[[str], None]) -> Tools:
        settings, chassis, combine = self._settings, self._settings.chassis, self._settings.harvest.combine
        costs = Costs(
            lambda water: self._per_m(self._level(water))[0],
            chassis.idle_fuel_w,
            combine.thresher_w / chassis.engine_efficiency,
            combine.thresh_j_per_kg / chassis.engine_efficiency,
            settings.harvest.crop.yield_kg_per_m2,
            combine.tank_kg if self._mission.level.has_tank else math.inf,
            combine.unload_kg_per_s,
            chassis.mass_kg,
        )
        of_fields = make_solver(OPTIMAL, len(self._mission.fields), settings.planning)
        limits, (left, twice, crushed) = settings.harvest.limits, settings.harvest.passes.unseen_shares
        most = limits.standing - left, limits.twice - twice, limits.crushed - crushed
        return Tools(costs, settings.routing, of_fields, self._time_of, most, progress, self.engine.power)


def steps_between_wakes(settings: PassSettings) -> int:
    return round(settings.wake_s / STEP_S)


def is_held_too_long(settings: PassSettings, step: int, held_steps: int) -> bool:
    return step % steps_between_wakes(settings) == 0 and held_steps * STEP_S > settings.blocked_s


class Foreman:
    """The rain's start and the time limit follow from the reference's plan in the dry, whichever planner drives."""

    def __init__(self, mission: HarvestMission, progress: Callable[[str], None] = lambda _: None) -> None:
        settings, day, survey = mission.settings.harvest, mission.day, Survey(mission)
        job, tools, dry = survey.job, survey.tools(progress), survey.forecast(math.inf)
        self.harvest = Harvest(survey.skills(), tools, dry, is_naive=False)
        outlook = self.harvest.outlook()
        rain_s = (
            float(np.interp(day.rain_at_share, [0, *outlook.shares], [0, *outlook.times_s]))
            if mission.level.rains
            else math.inf
        )
        limit_s = settings.limits.time_limit_factor * outlook.time_s + mission.level.rains * dry.rain_s
        if mission.arguments.planner == BASELINE:
            self.harvest = Harvest(survey.skills(), tools, dry, is_naive=True)
        self.harvest.expect(survey.forecast(mission.forecast_start_s(rain_s)), limit_s)
        if mission.level.rains or mission.arguments.planner == BASELINE:
            outlook = self.harvest.outlook()
        route = self.harvest.next_trip()
        assert route
        self.route = route.with_figures(
            planned_time_s=outlook.time_s, planned_objective_j=outlook.fuel_j, time_limit_s=limit_s
        )
        self.outlook, self.survey = outlook, survey
        self.sheet = Sheet(job, day.climate._replace(rain_start_s=rain_s))
        self.wake_steps, self._passes = steps_between_wakes(settings.passes), settings.passes

    def looks_at(self, step: int) -> bool:
        return step > 0 and step % self.wake_steps == 0

    def answer(
        self, step: int, odometry: Odometry, work: WorkState, report: CombineReport, weather: Weather, held_steps: int
    ) -> Directive:
        if not self.looks_at(step):
            return Directive()
        if self.harvest.is_over or is_held_too_long(self._passes, step, held_steps):
            return Directive(ends=True)
        pose = pose_in(odometry)
        glance = Glance(
            step * STEP_S,
            pose,
            float(work.progress_m),
            bool(work.is_done),
            bool(work.is_full),
            float(report.tank_kg),
            bool(weather.rain_mm_per_h),
        )
        try:
            return Directive(route=self.harvest.wake(glance))
        except NoRoute as refusal:
            say(f"the harvest is given up: {refusal}")
            return Directive(ends=True)
