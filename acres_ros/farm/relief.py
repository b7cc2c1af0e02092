"""A farm's terrain for people: its contours, and its slopes in a few figures."""

import math
from typing import Any

import numpy as np
import shapely
from contourpy import contour_generator
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.terrain import Terrain, heights_at, is_hilly, samples_in, slopes_at
from acres_ros.vehicle.body import Vehicle

_MOST_CONTOURS, _GRID_POINTS = 24, 300
_INTERVALS_M = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
_SAMPLES, _BESIDE_M = 20_000, 4.0
_FLAT_M = 0.002  # A contour lies this much too high, or it would trace the millimetres of level ground.


def contours_of(terrain: Terrain, bounds: tuple[float, ...]) -> dict[float, list[Floats]]:
    """The lines of each round elevation within (west, south, east, north). A flat farm has none."""
    if not is_hilly(terrain):
        return {}
    x_m, y_m = np.meshgrid(*np.linspace(bounds[:2], bounds[2:], _GRID_POINTS).T)
    grid_m = terrain.base_m + heights_at(terrain, np.column_stack([x_m.ravel(), y_m.ravel()])).reshape(x_m.shape)
    interval_m = next(each for each in _INTERVALS_M if np.ptp(grid_m) <= _MOST_CONTOURS * each)
    levels_m = interval_m * np.arange(math.ceil(grid_m.min() / interval_m), grid_m.max() / interval_m)
    tracer: Any = contour_generator(x_m, y_m, grid_m)
    return {round(float(level_m), 1): lines for level_m in levels_m if (lines := tracer.lines(level_m + _FLAT_M))}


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


def steepness_in_words(farm: Farm, shapes: list[Geometry], vehicle: Vehicle) -> str:
    """A sentence after a refusal, if these fields or home are steep enough to be its cause."""
    limits_deg = np.degrees([vehicle.max_grade_rad, vehicle.max_side_slope_rad])
    if not farm.has_elevation:
        return ""
    points = np.vstack([samples_in(shape.buffer(_BESIDE_M), _BESIDE_M) for shape in shapes])
    fields_deg, home_deg = (
        np.degrees(slopes_at(farm.terrain, each).max()) for each in (points, np.array([farm.home[:2]]))
    )
    if max(fields_deg, home_deg) < limits_deg.min() / 2:
        return ""
    return (
        f"The slope reaches {fields_deg:.0f} degrees there and is {home_deg:.0f} at home. The vehicle takes "
        "{:.0f} of grade and {:.0f} of side slope, and climbs less on soft soil.".format(*limits_deg)
    )
