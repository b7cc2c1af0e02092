"""Where a cut may cross the rows, and how much of the crop may be cut so (C1)."""

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.crop import CELL_M
from acres_ros.farm.job import Job
from acres_ros.farm.shapes import edges_of, polygons_of
from acres_ros.tasks.harvest.settings import Limits


def allowance_m2(limits: Limits, job: Job, area_m2: float) -> float:
    places = int(shapely.get_num_geometries(job.layout.gates)) + job.layout.corners
    return limits.off_row_share * area_m2 + limits.off_row_place_m2 * places


def spared_edges(job: Job, header_m: float) -> Floats:
    """Of the ground where the header's centre may be during such a cut.

    That is the headlands, and the ground outside the fields from which the header reaches them: one that crosses a
    boundary at a slant cuts with its end while its centre is outside. A boundary is known to one cell of the crop.
    """
    headlands, fields = shapely.union_all(polygons_of(job.layout.headlands)), shapely.union_all(job.site.shapes)
    if headlands.is_empty:
        return np.empty((0, 4))
    beside = headlands.buffer(header_m / 2 + 2 * CELL_M, quad_segs=2) - fields.buffer(-CELL_M, quad_segs=2)
    return edges_of(headlands | beside)
