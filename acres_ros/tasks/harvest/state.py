"""What the judge of a harvest is given, and what it keeps."""

from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats, Ints, Record
from acres_ros.farm.crop import Crop
from acres_ros.farm.ground import Ground
from acres_ros.farm.rows import Row
from acres_ros.geometry.lines import extended
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.settings import Limits, Prices
from acres_ros.tasks.settings import TaskSettings
from acres_ros.tasks.state import Tracker
from acres_ros.vehicle.body import Vehicle


class HarvestRules(NamedTuple):
    ground: Ground
    fields: Crop  # All standing: only its outline counts
    area_m2: float
    vehicle: Vehicle
    task: TaskSettings
    limits: Limits
    prices: Prices
    fuel_j_per_l: float
    row_segments: Floats  # x0, y0, x1, y1
    row_starts: Ints  # The first segment of each row, and the end of the last
    yard_edges: Floats
    lot_edges: Floats


class HarvestState(Record):
    """The fields of acres_msgs/HarvestState, which describes them."""

    status: int
    coverage: float
    unloads: int
    gear_changes: int
    reverse_m: float
    cutting_fuel_j: float
    row_error_m: float
    row_error_max_m: float
    row_error_rms_m: float
    heading_error_max_rad: float
    speeding_max_s: float
    closest_obstacle_m: float
    closest_worker_m: float
    cost_c1: float
    cost_c5: float
    cost_c6: float
    cost_c7: float
    cost_c8: float
    cost_c10: float
    reward: float
    grain_usd: float
    fuel_usd: float
    drying_usd: float
    crushed_usd: float
    ruts_usd: float
    time_usd: float


class Monitors(Record):
    state: HarvestState
    tracker: Tracker  # For the rules that any mission has
    before: Yield
    previous: Truth
    row: int
    cutting_steps: int
    row_error_sum_m2: float
    speeding_s: float
    unloading_cut_kg: float  # What had been cut at the last unload


def row_table(rows: list[Row], beyond_m: float) -> tuple[Floats, Ints]:
    lines = [extended(row.line, beyond_m, beyond_m) for row in rows]
    segments = np.vstack([np.empty((0, 4)), *(np.hstack([line[:-1], line[1:]]) for line in lines)])
    return segments, np.cumsum([0, *(len(line) - 1 for line in lines)])
