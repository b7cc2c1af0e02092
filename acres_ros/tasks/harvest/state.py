"""What the judge of a harvest is given, and what it keeps."""

from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats, Record
from acres_ros.farm.assumed import Assumed
from acres_ros.farm.ground import Ground
from acres_ros.farm.shapes import edges_of, polygons_of
from acres_ros.runtime.judge import Watchdog
from acres_ros.runtime.settings import TaskSettings
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.fields.crop import CELL_M, Crop
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.fields.permit import Permit
from acres_ros.tasks.harvest.row_table import RowTable, row_table
from acres_ros.tasks.harvest.settings import Combine, HarvestLimits, HarvestPrices, HarvestSettings
from acres_ros.tasks.harvest.signals import HarvestState, HarvestTruth
from acres_ros.vehicle.body import Vehicle


class HarvestRules(NamedTuple):
    ground: Ground
    permit: Permit
    fields: Crop  # All standing: only its outline counts
    area_m2: float
    vehicle: Vehicle
    combine: Combine
    task: TaskSettings
    limits: HarvestLimits
    prices: HarvestPrices
    fuel_j_per_l: float
    rows: RowTable
    spared_edges: Floats  # Of the ground where a cut may cross the rows
    off_row_limit_m2: float
    yard_edges: Floats
    lot_edges: Floats
    assumed: Assumed


class Tally(Record):
    """Sums that only the result gives. They are in no message: whoever writes a result judges the truth again."""

    off_row_m2: float  # Cut across rows in the headlands
    field_steps: int  # With the front axle in a field of the job,
    working_steps: int  # and those of them with the header down, moving forwards
    headland_turns: int
    idle_m: float
    assumed_ground_m: float


class Monitors(Record):
    state: HarvestState
    tally: Tally
    watchdog: Watchdog
    before: HarvestTruth
    previous: Truth
    row: int
    cutting_steps: int
    row_error_sum_m2: float
    speeding_s: float
    has_carts: bool
    is_turning: bool  # The header has been down, and nothing has been unloaded since.
    unloading_cut_kg: float  # What had been cut at the last unload


def harvest_rules(settings: HarvestSettings, job: Job) -> HarvestRules:
    site, harvest, area_m2 = job.site, settings.harvest, job.site.crop.standing_m2()
    return HarvestRules(
        site.ground,
        job.permit,
        site.crop,
        area_m2,
        settings.vehicle.packed(),
        harvest.combine.packed(),
        settings.task.packed(),
        harvest.limits.packed(),
        harvest.prices.packed(),
        settings.chassis.fuel_j_per_l,
        row_table(job.rows, harvest.limits.row_overrun_m),
        spared_edges(job, settings.vehicle.width_m),
        allowance_m2(harvest.limits, job, area_m2),
        edges_of(job.yards),
        edges_of(job.layout.lot),
        site.farm.assumed,
    )


def allowance_m2(limits: HarvestLimits, job: Job, area_m2: float) -> float:
    """How much of the crop may be cut across the rows (C1)."""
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
