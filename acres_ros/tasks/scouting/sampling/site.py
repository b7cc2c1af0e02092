"""The farm as a sampling mission has it: the crop that it may enter, and the rows that it must follow there."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, box

from acres_ros.core.records import Floats
from acres_ros.farm.ground import CELL_M, GroundClass
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.raster import Raster
from acres_ros.runtime.settings import Settings
from acres_ros.tasks.scouting.sampling.rows import Guide, guide_of, planted

ROW_CELL_M = 2.0


class RowField(NamedTuple):
    guide: Guide
    inner: Geometry  # Within the headland


class RowHeadings(NamedTuple):
    """A raster for compiled code, which is NaN where there are no rows to follow."""

    west_m: float
    south_m: float
    headings_rad: Floats


def with_open_crop(farm: Farm, fields: list[Field]) -> Farm:
    """The crop of these fields gets the class of a job's, which no rule keeps a vehicle out of.

    Planners and judges take this farm. The simulator keeps the true one, and counts all that is crushed.
    """
    ground = farm.ground
    classes, corner = ground.classes.copy(), np.array([ground.west_m, ground.south_m])
    for field in fields:
        bounds = (np.reshape(field.shape.bounds, (2, 2)) - corner) / CELL_M
        (left, bottom), (right, top) = np.floor(bounds[0]).astype(int), np.ceil(bounds[1]).astype(int)
        inside = Raster(box(*corner + CELL_M * np.array([left, bottom]), *field.shape.bounds[2:]), CELL_M, 0)
        inside.paint(field.shape, 1)
        window = classes[bottom:top, left:right][: inside.cells.shape[0], : inside.cells.shape[1]]
        window[(window == GroundClass.CROP) & (inside.cells[: len(window), : window.shape[1]] > 0)] = (
            GroundClass.HARVEST
        )
    return replace(farm, ground=ground._replace(classes=classes))


def row_fields(farm: Farm, fields: list[Field], settings: Settings) -> list[RowField]:
    ways, turn_m = settings.sampling.ways, settings.routing.three_point_turn_radii * settings.vehicle.min_turn_radius_m
    with_rows = [field for field in fields if ways.follow_rows and farm.guidance_of(field.id)]
    headland_m = max(ways.headland_m, 2 * turn_m)
    found = [RowField(guide_of(farm, field), planted(farm, field).buffer(-headland_m)) for field in with_rows]
    return [each for each in found if not each.inner.is_empty]


def row_headings(fields: list[RowField]) -> RowHeadings:
    frame = box(*shapely.total_bounds([each.inner for each in fields])) if fields else box(0, 0, 1, 1)
    owners = Raster(frame, ROW_CELL_M, 0)
    headings_rad = np.full(owners.cells.shape, math.nan)
    for guide, inner in fields:
        owners.cells[:] = 0
        owners.paint(inner, 1)
        rows, columns = np.nonzero(owners.cells)
        headings_rad[rows, columns] = guide.headings_rad(owners.corner + ROW_CELL_M * (np.c_[columns, rows] + 0.5))
    return RowHeadings(frame.bounds[0], frame.bounds[1], headings_rad)
