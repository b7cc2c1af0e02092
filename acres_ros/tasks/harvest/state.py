"""What the judge of a harvest is given, and what it keeps."""

from typing import NamedTuple

from acres_ros.core.records import Floats, Record
from acres_ros.farm.assumed import Assumed
from acres_ros.farm.crop import Crop
from acres_ros.farm.ground import Ground
from acres_ros.farm.permit import Permit
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.row_table import RowTable
from acres_ros.tasks.harvest.settings import Limits, Prices
from acres_ros.tasks.settings import TaskSettings
from acres_ros.tasks.state import Tracker
from acres_ros.vehicle.body import Vehicle


class HarvestRules(NamedTuple):
    ground: Ground
    permit: Permit
    fields: Crop  # All standing: only its outline counts
    area_m2: float
    vehicle: Vehicle
    task: TaskSettings
    limits: Limits
    prices: Prices
    fuel_j_per_l: float
    rows: RowTable
    spared_edges: Floats  # Of the ground where a cut may cross the rows
    off_row_limit_m2: float
    yard_edges: Floats
    lot_edges: Floats
    assumed: Assumed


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
    tracker: Tracker  # For the rules that any mission has
    before: Yield
    previous: Truth
    row: int
    cutting_steps: int
    row_error_sum_m2: float
    speeding_s: float
    is_turning: bool  # The header has been down, and nothing has been unloaded since.
    unloading_cut_kg: float  # What had been cut at the last unload
