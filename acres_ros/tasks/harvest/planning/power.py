"""The speed that the engine can hold, in the heaviest crop and with a full tank."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.ground import Ground, surface_index
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import is_hilly, tilts_at
from acres_ros.geometry.lines import distances_along
from acres_ros.geometry.paths import Path, points_of, poses_of
from acres_ros.routing.route import NoRoute, Route
from acres_ros.tasks.harvest.planning.climbs import Laden, steady_pulls
from acres_ros.tasks.harvest.planning.settings import PowerSettings

_FULL_PULL_MPS = 1.0  # Below this speed of the wheels, the drive pulls no harder.


@compiled_allocating
def surfaces_at(ground: Ground, points: Floats) -> Ints:
    surfaces = np.empty(len(points), np.int64)
    for index in range(len(points)):
        surfaces[index] = surface_index(ground, points[index, 0], points[index, 1])
    return surfaces


class Power(NamedTuple):
    """Powers are the engine's. The arrays go by `surface_index`."""

    settings: PowerSettings
    engine_w: float
    header_m: float
    thresher_w: float
    thresh_j_per_m2: float
    drive_j_per_m: Floats  # That the wheels roll; infinite where they would spin
    slips: Floats
    laden: Laden

    def _along(self, ground: Ground, path: Path) -> "Power":
        """With arrays that go by the points of a path on hills."""
        poses, chassis = poses_of(path), self.laden.wheels.chassis
        tilts, surfaces = tilts_at(ground.terrain, self.laden.vehicle, poses), surfaces_at(ground, points_of(path))
        pulls, slips = steady_pulls(self.laden, surfaces, tilts, path["direction"].astype(float)).T
        weight_n = (chassis.mass_kg + self.laden.tank_kg) * GRAVITY_MPS2
        drive_j_per_m = np.maximum(pulls * weight_n, 1.0) / chassis.driveline_efficiency
        return self._replace(drive_j_per_m=drive_j_per_m, slips=np.minimum(slips, self.settings.climbing_slip))

    def _wheel_mps(self, surfaces: Ints, is_cutting: Bools) -> Floats:
        spare_w = self.engine_w * (1 - self.settings.reserve) - np.where(is_cutting, self.thresher_w, 0.0)
        crop_j_per_m = np.where(is_cutting, self.thresh_j_per_m2 * self.header_m * (1 - self.slips[surfaces]), 0.0)
        drive_j_per_m = self.drive_j_per_m[surfaces]
        with np.errstate(divide="ignore"):
            slow_mps = (spare_w - drive_j_per_m * _FULL_PULL_MPS) / crop_j_per_m
        return np.minimum(spare_w / (crop_j_per_m + drive_j_per_m), slow_mps)

    def _limits_mps(self, surfaces: Ints, is_cutting: Bools) -> Floats:
        return np.maximum(self._wheel_mps(surfaces, is_cutting), self.settings.slowest_mps / (1 - self.slips[surfaces]))

    def limits_mps(self, ground: Ground, route: Route, is_cutting: Bools) -> Floats:
        """At each of the route's points: of the wheels, whose speed the driver commands."""
        if not is_hilly(ground.terrain):
            return self._limits_mps(surfaces_at(ground, route.points), is_cutting)
        nearest = np.minimum(np.searchsorted(route.path["s_m"], distances_along(route.points)), len(route.path) - 1)
        return self._along(ground, route.path)._limits_mps(nearest, is_cutting)

    def slips_along(self, ground: Ground, path: Path) -> Floats:
        if is_hilly(ground.terrain):
            return self._along(ground, path).slips
        return self.slips[surfaces_at(ground, points_of(path))]

    def require(self, least_mps: float, ground: Ground, fields: dict[str, Floats], body_m: float) -> None:
        """Refuses unless it holds this speed over the ground at each field's points. No header is under `body_m`."""
        points, names = np.vstack([*fields.values()]), [name for name, own in fields.items() for _ in own]
        surfaces = surfaces_at(ground, points)
        drives_w = self.drive_j_per_m[surfaces] * np.maximum(least_mps / (1 - self.slips[surfaces]), _FULL_PULL_MPS)
        worst, share = int(np.argmax(drives_w)), 1 - self.settings.reserve
        crop_w_per_m, rest_w = self.thresh_j_per_m2 * least_mps, self.thresher_w + drives_w[worst]
        needed_w = (rest_w + crop_w_per_m * self.header_m) / share
        if needed_w <= self.engine_w:
            return
        place = f"field {names[worst]!r} at ({points[worst, 0]:.0f}, {points[worst, 1]:.0f}) m"
        if math.isinf(needed_w):
            raise NoRoute(
                f"The soil of {place} is too soft, as it is or after the rain that is forecast: the wheels would spin. "
                "Leave the field out, or choose a drier condition or a lighter machine."
            )
        advice = f"Set chassis.power_w to {math.ceil(needed_w / 1e3) * 1000} or more"
        if (spare_w := self.engine_w * share - rest_w) > crop_w_per_m * body_m:
            width_m = math.floor(spare_w / crop_w_per_m * 10) / 10
            advice += f", or take a header with a vehicle.width_m of {width_m:g} or less"
            advice += f" (at that width, vehicle.header_overhang_m is {(width_m - body_m) / 2:.2f})"
        raise NoRoute(
            f"An engine of {self.engine_w / 1e3:g} kW cannot hold {least_mps * 3.6:.2g} km/h with a header of "
            f"{self.header_m:g} m in {place}. {advice}."
        )
