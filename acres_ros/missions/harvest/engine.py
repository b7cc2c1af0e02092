"""What the planner is told of the engine's load: the simulator's wheels and thresher, at a steady speed."""

import math

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.geometry.paths import points_of
from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.planning.harvest.power import Power, surfaces_at
from acres_ros.routing.route import Route
from acres_ros.sim.combine import WATER_STEP, Land, wheel_footing
from acres_ros.sim.dynamics import World
from acres_ros.sim.soil import FLEX_RESISTANCE, GRAVITY_MPS2, traction

_ROUNDS = 30  # Slip adds resistance, which adds slip. This many rounds settle them.
_SOIL_SAMPLE_M = 4.0


def water_level(land: Land, water: float) -> int:
    return min(round(water / WATER_STEP), len(land.cone_indices_kpa) - 1)


def _steady_pulls(world: World, land: Land, water: float, mass_kg: float) -> tuple[Floats, Floats]:
    """For each surface, the pull over the weight and the slip that it takes. Wheels that spin need an infinite pull."""
    share, level, most_slip, found = land.combine.front_share, water_level(land, water), world.chassis.max_slip, []
    for surface in range(len(land.covers)):
        front, rear = (wheel_footing(world, land, is_front, mass_kg, level, surface) for is_front in (True, False))
        rolling = FLEX_RESISTANCE + share * front.soil_resistance + (1 - share) * rear.soil_resistance
        slip = 0.0
        for _ in range(_ROUNDS):
            pull, slip = traction(share * front.grip, rolling + share * front.slip_resistance * slip, most_slip)
        found.append((pull if slip < most_slip else math.inf, slip))
    pulls, slips = np.transpose(found)
    return pulls, slips


def _samples(shape: Geometry) -> Floats:
    west, south, east, north = shape.bounds
    x_m, y_m = np.meshgrid(np.arange(west, east, _SOIL_SAMPLE_M), np.arange(south, north, _SOIL_SAMPLE_M))
    inside = shapely.contains_xy(shape, x_m, y_m)
    return np.vstack([shape.point_on_surface().coords, np.column_stack([x_m[inside], y_m[inside]])])


class Engine:
    """A job that is beyond it with a full tank, after all the rain that is forecast, is refused."""

    def __init__(self, mission: HarvestMission, world: World, land: Land) -> None:
        self._settings, self._world, self._land = mission.settings, world, land
        chassis, vehicle, harvest = mission.settings.chassis, mission.settings.vehicle, mission.settings.harvest
        tank_kg, water = harvest.combine.tank_kg if mission.level.has_tank else 0.0, land.climate.start_water
        self._full_kg, self._powers = chassis.mass_kg + tank_kg, dict[int, Power]()
        self._usual_slips = _steady_pulls(world, land, water, chassis.mass_kg + tank_kg / 2)[1]
        samples = {field.id: _samples(shape) for field, shape in zip(mission.fields, mission.site.shapes, strict=True)}
        wettest = self.power(water + mission.day.forecast_mm / harvest.weather.layer_mm)
        body_m = vehicle.width_m - 2 * vehicle.header_overhang_m
        wettest.require(harvest.limits.least_harvest_mps, world.ground, samples, body_m)

    def power(self, water: float) -> Power:
        """With a full tank, at this soil water."""
        if (level := water_level(self._land, water)) not in self._powers:
            chassis, harvest = self._settings.chassis, self._settings.harvest
            (pulls, slips), crop = _steady_pulls(self._world, self._land, water, self._full_kg), harvest.crop
            heaviest_kg_per_m2 = crop.yield_kg_per_m2 * (1 + crop.field_spread) * (1 + crop.patch_spread)
            self._powers[level] = Power(
                harvest.power,
                chassis.power_w,
                self._settings.vehicle.width_m,
                harvest.combine.thresher_w,
                harvest.combine.thresh_j_per_kg * heaviest_kg_per_m2,
                pulls * self._full_kg * GRAVITY_MPS2 / chassis.driveline_efficiency,
                slips,
            )
        return self._powers[level]

    def ground_speeds_mps(self, route: Route) -> Floats:
        """At each point of its path. The driver sets the wheels' speed, and slip takes a share of that."""
        slips = self._usual_slips[surfaces_at(self._world.ground, points_of(route.path))]
        return self._settings.work(route).profile_mps * (1 - slips)
