"""The rows of a field, as a planter left them. They depend on the field and the machine, and on no agent."""

from enum import IntEnum
from typing import NamedTuple

from acres_ros.core.records import Floats


class RowKind(IntEnum):
    STRAIGHT = 0  # Inside the headland. It may follow a curve.
    HEADLAND = 1


class Row(NamedTuple):
    """The line of the header's centre over one pass."""

    field: int
    kind: RowKind
    rank: int  # Its round, from the boundary inwards, or its place across the field
    line: Floats
