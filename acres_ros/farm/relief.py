"""A farm's terrain for people: its contours, and its slopes in a few figures."""

import math
from typing import Any

import numpy as np
import shapely
from contourpy import contour_generator

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.terrain import Terrain, heights_at, samples_in, slopes_at

_MOST_CONTOURS, _GRID_POINTS = 24, 300
_INTERVALS_M = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
_SAMPLES = 20_000


def contours_of(terrain: Terrain, bounds: tuple[float, ...]) -> dict[float, list[Floats]]:
    """The lines of each round elevation within (west, south, east, north). A flat farm has none."""
    if not terrain.heights_m.size:
        return {}
    x_m, y_m = np.meshgrid(*np.linspace(bounds[:2], bounds[2:], _GRID_POINTS).T)
    grid_m = terrain.base_m + heights_at(terrain, np.column_stack([x_m.ravel(), y_m.ravel()])).reshape(x_m.shape)
    interval_m = next(each for each in _INTERVALS_M if np.ptp(grid_m) <= _MOST_CONTOURS * each)
    levels_m = interval_m * np.arange(math.ceil(grid_m.min() / interval_m), grid_m.max() / interval_m)
    tracer: Any = contour_generator(x_m, y_m, grid_m)
    return {round(float(level_m), 1): lines for level_m in levels_m if (lines := tracer.lines(level_m))}


def relief_of(farm: Farm) -> dict[str, float]:
    """Of the fields."""
    fields, terrain = shapely.union_all([field.shape for field in farm.fields]), farm.terrain
    points = samples_in(fields, max(math.sqrt(fields.area / _SAMPLES), 1.0))
    elevations_m, slopes_rad = terrain.base_m + heights_at(terrain, points), slopes_at(terrain, points)
    return {
        "cell_m": terrain.cell_m,
        "base_m": terrain.base_m,
        "lowest_m": round(float(elevations_m.min()), 2),
        "highest_m": round(float(elevations_m.max()), 2),
        "median_slope_rad": round(float(np.median(slopes_rad)), 4),
        "max_slope_rad": round(float(slopes_rad.max()), 4),
    }


def relief_in_words(farm: Farm) -> str:
    relief = relief_of(farm)
    return (
        f"Terrain: the fields lie from {relief['lowest_m']:.0f} to {relief['highest_m']:.0f} m high. Their median "
        f"slope is {math.degrees(relief['median_slope_rad']):.1f} degrees, and the steepest "
        f"{math.degrees(relief['max_slope_rad']):.1f}. It is kept in cells of {relief['cell_m']:g} m."
    )
