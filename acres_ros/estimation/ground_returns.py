"""On hills, which returns are the ground's, and where a scan would show a thing. The map's terrain decides."""

import math

from acres_ros.core.compiled import compiled
from acres_ros.estimation.settings import PerceptionSettings
from acres_ros.farm.scan_plane import ScanPlane, clearance_m, level_ray
from acres_ros.farm.terrain import Terrain, is_hilly
from acres_ros.geometry.tilt import Tilt
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, RAY_RAD, RAYS, Ranges

_UNSET_M = -1.0


@compiled
def _doubt_m(settings: PerceptionSettings, plane: ScanPlane, x_m: float, y_m: float) -> float:
    return settings.ground_m + settings.ground_per_m * math.hypot(x_m - plane.x_m, y_m - plane.y_m)


@compiled
def is_on_ground(settings: PerceptionSettings, terrain: Terrain, plane: ScanPlane, x_m: float, y_m: float) -> bool:
    return is_hilly(terrain) and clearance_m(terrain, plane, x_m, y_m) <= _doubt_m(settings, plane, x_m, y_m)


@compiled
def would_show(
    settings: PerceptionSettings, terrain: Terrain, plane: ScanPlane, lidar_m: float, x_m: float, y_m: float
) -> bool:
    """Whether a scan from this height neither passes over a thing there, nor takes it for the ground."""
    if not is_hilly(terrain):
        return True
    highest_m = max(settings.lowest_thing_m, lidar_m + settings.ground_m)
    return _doubt_m(settings, plane, x_m, y_m) < clearance_m(terrain, plane, x_m, y_m) <= highest_m


@compiled
def level_scan(tilt: Tilt, ranges_m: Ranges, level_m: Ranges) -> None:
    """The scan as seen from above. Each ray has the nearest return in its degree."""
    for ray in range(RAYS):
        level_m[ray] = _UNSET_M
    for ray in range(RAYS):
        ahead, left = level_ray(tilt, ray)
        turned_rad = (RAY_AHEAD[ray] * left - RAY_LEFT[ray] * ahead) / (RAY_AHEAD[ray] * ahead + RAY_LEFT[ray] * left)
        own, range_m = (ray + RAYS + round(turned_rad / RAY_RAD)) % RAYS, ranges_m[ray] * math.hypot(ahead, left)
        if level_m[own] == _UNSET_M or math.isnan(level_m[own]) or range_m < level_m[own]:
            level_m[own] = range_m
    for ray in range(2 * RAYS):
        if level_m[ray % RAYS] == _UNSET_M:
            level_m[ray % RAYS] = level_m[(ray + RAYS - 1) % RAYS]
