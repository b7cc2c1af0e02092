"""Lays out a harvest before it is planned: its rows, its yards, the engine's load and the price of the ground."""

import base64
import json
import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from shapely import Geometry

from acres_ros.core.records import Floats, new
from acres_ros.farm.ground import CLASSES, GroundClass
from acres_ros.farm.shapes import coordinates
from acres_ros.farm.soil import FLEX_RESISTANCE, GRAVITY_MPS2, traction
from acres_ros.farm.terrain import samples_in
from acres_ros.geometry.lines import bearings
from acres_ros.geometry.poses import Pose
from acres_ros.routing.planners import OPTIMAL, make_solver
from acres_ros.routing.route import NoRoute, Route
from acres_ros.runtime.stages import time_of
from acres_ros.tasks.harvest.arguments import Level
from acres_ros.tasks.harvest.driver import work_route
from acres_ros.tasks.harvest.fields.contours import Hillside
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.job import Job, Site
from acres_ros.tasks.harvest.planning.climbs import Laden
from acres_ros.tasks.harvest.planning.hillwork import Hillwork
from acres_ros.tasks.harvest.planning.power import Power
from acres_ros.tasks.harvest.planning.schedule import Costs, Forecast
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import Space, fit_mask
from acres_ros.tasks.harvest.planning.trip_planner import PlanningInputs
from acres_ros.tasks.harvest.planning.underway import Harvested
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.weather import Climate, Day, weather_at
from acres_ros.tasks.harvest.wheels import CombineWheels, water_level, wheel_footing
from acres_ros.vehicle.signals import Weather


class JobSetup(NamedTuple):
    """What the planner settles before anything moves, for the simulator and the judge."""

    job: Job
    climate: Climate
    start: Pose | None = None  # If it is not the job's own
    earlier: Harvested | None = None
    left_out: tuple[dict[str, Any], ...] = ()  # Crop that the slopes keep the plan from
    bays: tuple[Pose, ...] = ()  # Of the carts

    def as_json(self) -> str:
        climate = [value if math.isfinite(value) else None for value in self.climate]
        stored = self.job.as_json() | {"climate": dict(zip(Climate._fields, climate, strict=True))}
        if self.start:
            stored["stands_at"] = self.start
        if self.earlier:
            stored["earlier"] = [base64.b64encode(zlib.compress(self.earlier.cells.data)).decode(), self.earlier.sums]
        if self.left_out:
            stored["left_out"] = self.left_out
        if self.bays:
            stored["bays"] = self.bays
        return json.dumps(stored)

    @classmethod
    def from_json(cls, site: Site, text: str) -> "JobSetup":
        stored, earlier = json.loads(text), None
        climate = Climate(**{name: math.inf if value is None else value for name, value in stored["climate"].items()})
        if "earlier" in stored:
            cells, sums = stored["earlier"]
            earlier = Harvested(np.frombuffer(zlib.decompress(base64.b64decode(cells)), np.uint8), sums)
        start = Pose(*stored["stands_at"]) if "stands_at" in stored else None
        left_out, bays = tuple(stored.get("left_out", ())), tuple(Pose(*bay) for bay in stored.get("bays", ()))
        return cls(Job.from_json(site, stored), climate, start, earlier, left_out, bays)

    def crop(self) -> Crop:
        """As it stands at the start, to be cut."""
        whole = self.job.site.crop
        return (whole._replace(cells=self.earlier.cells) if self.earlier else whole).copy()


class HarvestProblem(NamedTuple):
    """All that the planner may know: the map, the machine's data, the soil as it is now, and the forecast."""

    settings: HarvestSettings
    site: Site
    wheels: CombineWheels
    level: Level
    day: Day
    follows_contours: bool = False
    has_carts: bool = False

    def forecast_start_s(self, rain_start_s: float) -> float:
        return max(rain_start_s + self.day.forecast_late_s / self.settings.harvest.weather.clock, 0.0)


_ROUNDS = 30  # Slip adds resistance, which adds slip. This many rounds settle them.
_SOIL_SAMPLE_M = 4.0


def _steady_pulls(wheels: CombineWheels, level: int, mass_kg: float) -> tuple[Floats, Floats]:
    """For each surface, the pull over the weight and the slip that it takes. Wheels that spin need an infinite pull."""
    share, most_slip, found = wheels.combine.front_share, wheels.chassis.max_slip, []
    for surface in range(len(wheels.covers)):
        front, rear = (wheel_footing(wheels, is_front, mass_kg, level, surface) for is_front in (True, False))
        rolling = FLEX_RESISTANCE + share * front.soil_resistance + (1 - share) * rear.soil_resistance
        slip = 0.0
        for _ in range(_ROUNDS):
            pull, slip = traction(share * front.grip, rolling + share * front.slip_resistance * slip, most_slip)
        found.append((pull if slip < most_slip else math.inf, slip))
    pulls, slips = np.transpose(found)
    return pulls, slips


class Engine:
    """A job that is beyond it on the level with a full tank, after all the rain that is forecast, is refused."""

    def __init__(self, problem: HarvestProblem) -> None:
        self._settings, self._wheels, self._ground = problem.settings, problem.wheels, problem.site.ground
        vehicle, harvest = problem.settings.vehicle, problem.settings.harvest
        self._water, self._tank_kg = problem.day.climate.start_water, harvest.combine.tank_kg * problem.level.has_tank
        self._power = cache(self._power_with)
        fields = zip(problem.site.fields, problem.site.shapes, strict=True)
        samples = {field.id: samples_in(shape, _SOIL_SAMPLE_M) for field, shape in fields}
        wettest = self.power(self._water + problem.day.forecast_mm / harvest.weather.layer_mm)
        body_m = vehicle.width_m - 2 * vehicle.header_overhang_m
        wettest.require(harvest.limits.least_harvest_mps, self._ground, samples, body_m)

    def _power_with(self, level: int, tank_kg: float) -> Power:
        chassis, harvest, vehicle = self._settings.chassis, self._settings.harvest, self._settings.vehicle
        pulls, slips = _steady_pulls(self._wheels, level, mass_kg := chassis.mass_kg + tank_kg)
        return Power(
            harvest.power,
            chassis.power_w,
            vehicle.width_m,
            harvest.combine.thresher_w,
            harvest.combine.thresh_j_per_kg * harvest.crop.heaviest_kg_per_m2,
            pulls * mass_kg * GRAVITY_MPS2 / chassis.driveline_efficiency,
            slips,
            Laden(self._wheels, vehicle.packed(), tank_kg, level),
        )

    def power(self, water: float) -> Power:
        """With a full tank, at this soil water."""
        return self._power(water_level(self._wheels, water), self._tank_kg)

    def ground_speeds_mps(self, route: Route) -> Floats:
        """At each point of its path. The driver sets the wheels' speed, and slip takes a share of that."""
        usual = self._power(water_level(self._wheels, self._water), self._tank_kg / 2)
        return work_route(route, self._settings).profile_mps * (1 - usual.slips_along(self._ground, route.path))


_SPARE_ROOM_M = (3.0, 1.5, 0.5, 0.0)  # Round the machine where it parks: the most that can be had
_GATEWAY_MARGIN_M = 1.5


class FieldSurvey:
    def __init__(self, problem: HarvestProblem) -> None:
        self._problem, self._settings, self._wheels = problem, problem.settings, problem.wheels
        self.engine = Engine(problem)
        self._per_m = cache(self._per_m_at)
        site, has_tank = problem.site, problem.level.has_tank
        self._hills = Hillwork(self._settings, self._wheels, site.ground, self._wettest(), has_tank)
        self.load, self._steep_fields = 1.0, frozenset[int]()  # See `PlanningInputs`.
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

    def _wettest(self) -> int:
        """The level of the wettest soil that the forecast allows."""
        weather, day = self._settings.harvest.weather, self._problem.day
        return self._level(
            day.climate.start_water + day.forecast_mm / (1 - weather.forecast_share + 1e-9) / weather.layer_mm
        )

    def _space(self, job: Job) -> Space:
        settings, search = self._settings, self._settings.harvest.search
        per_m_j, ruts_m = self._per_m(self._wettest())
        is_soft = (ruts_m > search.max_rut_m) & (np.arange(len(ruts_m)) % CLASSES != GroundClass.HARVEST)
        prices, vehicle = np.where(is_soft, math.inf, per_m_j / per_m_j.min()).round(1), settings.vehicle
        site, tail_m = self._problem.site, vehicle.length_m - vehicle.front_m
        rules = (vehicle.packed(), settings.routing.packed(), search.packed())
        climbs = self._hills.table_for(self.load) if site.farm.has_elevation else np.zeros((0, 0, 0))
        permit = job.permit_within(_GATEWAY_MARGIN_M)
        return Space(site.ground, site.crop, permit, job.headland, *rules, prices, tail_m, climbs)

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
        hillside = (
            Hillside(site.farm.terrain, self._hills.cost_m, self._problem.follows_contours)
            if site.farm.has_elevation
            else None
        )
        plantings = [site.planting(field, vehicle, settings.rows, hillside) for field in range(len(site.fields))]
        if hillside:
            lines = [[row.line for row in planting.rows] for planting in plantings]
            self.load = self._hills.load_for([*chain(*lines)])
            self._steep_fields = frozenset(field for field, own in enumerate(lines) if self._hills.is_beyond(own))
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
            chassis.range_j if self._problem.level.has_tank else math.inf,
            settings.harvest.hills.climb_weight,
        )
        of_fields = make_solver(OPTIMAL, len(self._problem.site.fields), settings.planning)
        limits, (left, twice, crushed) = settings.harvest.limits, settings.harvest.passes.unseen_shares
        most = limits.standing - left, limits.twice - twice, limits.crushed - crushed
        return PlanningInputs(
            costs,
            settings.routing,
            of_fields,
            self._time_of,
            most,
            progress,
            self.engine.power,
            self._hills if self._problem.site.farm.has_elevation else None,
            self.load,
            self.load < settings.harvest.passes.staged_load,
            self._steep_fields,
            has_carts=self._problem.has_carts,
        )
