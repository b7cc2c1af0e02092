"""What the planner is told of the engine's load: that of the wheels and the thresher, at a steady speed."""

import math

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.farm.soil import FLEX_RESISTANCE, GRAVITY_MPS2, traction
from acres_ros.geometry.paths import points_of
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.driver import work_route
from acres_ros.tasks.harvest.planning.power import Power, surfaces_at
from acres_ros.tasks.harvest.planning.problem import HarvestProblem
from acres_ros.tasks.harvest.wheels import CombineWheels, water_level, wheel_footing

_ROUNDS = 30  # Slip adds resistance, which adds slip. This many rounds settle them.
_SOIL_SAMPLE_M = 4.0


def _steady_pulls(wheels: CombineWheels, water: float, mass_kg: float) -> tuple[Floats, Floats]:
    """For each surface, the pull over the weight and the slip that it takes. Wheels that spin need an infinite pull."""
    share, level, most_slip, found = wheels.combine.front_share, water_level(wheels, water), wheels.chassis.max_slip, []
    for surface in range(len(wheels.covers)):
        front, rear = (wheel_footing(wheels, is_front, mass_kg, level, surface) for is_front in (True, False))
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

    def __init__(self, problem: HarvestProblem) -> None:
        self._settings, self._wheels, self._ground = problem.settings, problem.wheels, problem.site.ground
        chassis, vehicle, harvest = problem.settings.chassis, problem.settings.vehicle, problem.settings.harvest
        tank_kg, water = harvest.combine.tank_kg if problem.level.has_tank else 0.0, problem.day.climate.start_water
        self._full_kg, self._powers = chassis.mass_kg + tank_kg, dict[int, Power]()
        self._usual_slips = _steady_pulls(self._wheels, water, chassis.mass_kg + tank_kg / 2)[1]
        samples = {
            field.id: _samples(shape) for field, shape in zip(problem.site.fields, problem.site.shapes, strict=True)
        }
        wettest = self.power(water + problem.day.forecast_mm / harvest.weather.layer_mm)
        body_m = vehicle.width_m - 2 * vehicle.header_overhang_m
        wettest.require(harvest.limits.least_harvest_mps, self._ground, samples, body_m)

    def power(self, water: float) -> Power:
        """With a full tank, at this soil water."""
        if (level := water_level(self._wheels, water)) not in self._powers:
            chassis, harvest = self._settings.chassis, self._settings.harvest
            (pulls, slips), crop = _steady_pulls(self._wheels, water, self._full_kg), harvest.crop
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
        slips = self._usual_slips[surfaces_at(self._ground, points_of(route.path))]
        return work_route(route, self._settings).profile_mps * (1 - slips)
