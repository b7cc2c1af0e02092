"""The steepest way up for the laden combine, as the sine of its grade: by `surface_index`, gait and side slope."""

from enum import IntEnum

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats
from acres_ros.geometry.tilt import Tilt

SIDES, SIDE_STEP = 13, 0.05  # The columns, each for so much more of `Tilt.left`


class Gait(IntEnum):
    CUTTING = 0
    DRIVING = 1
    BACKING = 2


@compiled
def strain(table: Floats, surface: int, gait: int, tilt: Tilt) -> float:
    """The way up as a share of the steepest; 0 on the level and downhill."""
    uphill = -tilt.ahead if gait == Gait.BACKING else tilt.ahead
    if uphill <= 0.0:
        return 0.0
    columns = min(abs(tilt.left) / SIDE_STEP, SIDES - 1.001)
    less, more = table[surface, gait, int(columns)], table[surface, gait, int(columns) + 1]
    return uphill / (less + (columns % 1.0) * (more - less))
