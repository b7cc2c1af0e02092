"""Lines for the rows of a field on hills, and what a slope adds to the cost of a row."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, LineString

from acres_ros.core.records import Floats
from acres_ros.farm.relief import contours_of
from acres_ros.farm.shapes import coordinates, lines_of
from acres_ros.farm.terrain import Terrain, gradients_at, samples_in
from acres_ros.geometry.lines import bearings, length_of, resample, smooth
from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.fields.settings import RowSettings

_SAMPLES = 2000


class Hillside(NamedTuple):
    """What a planter knows of the hills."""

    terrain: Terrain
    cost_m: Callable[[list[Floats]], float]  # What the slopes add to these rows
    follows_contours: bool


def level_chord(terrain: Terrain, crop: Geometry) -> Floats:
    """The direction in which straight rows climb least."""
    gradients = gradients_at(terrain, samples_in(crop, math.sqrt(crop.area / _SAMPLES)))
    return np.linalg.eigh(gradients.T @ gradients)[1][:, 0].round(6)


def contour_guides(terrain: Terrain, crop: Geometry, settings: RowSettings) -> list[Floats]:
    """The longest contours in the crop, each smoothed more and less, since rows beside a sharp bend would cross."""
    lines = [
        part
        for own in contours_of(terrain, crop.bounds).values()
        for line in own
        for part in lines_of(LineString(line) & crop.convex_hull)
        if not part.is_closed
    ]
    lines.sort(key=lambda line: -round(shapely.distance(*shapely.points(coordinates(line)[[0, -1]])), 1))
    guides = []
    for line in lines[: settings.contours]:
        for smoothing_m in settings.contour_smoothings_m:
            guide = resample(smooth(resample(coordinates(line), SPACING_M), smoothing_m), SPACING_M)
            if length_of(guide) > smoothing_m and np.ptp(np.unwrap(bearings(np.diff(guide, axis=0)))) < math.pi / 2:
                guides.append(guide)
    return guides
