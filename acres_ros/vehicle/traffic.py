"""What the planner of several machines tells them all at each step: how far each may go, and where each is."""

from collections.abc import Sequence
from typing import NamedTuple

from acres_ros.core.records import Record, Rows, rows
from acres_ros.vehicle.outline import Outline


class Clearance(Record):
    """One element of each array of acres_msgs/Traffic, which describes them."""

    until_m: float
    speed_mps: float
    auger_on: bool
    is_followed: bool
    x_m: float
    y_m: float
    yaw_rad: float
    cart_yaw_rad: float


class Traffic(NamedTuple):
    """A row for each machine, as the one with this number reads them. A machine that works alone has no rows."""

    clearances: Rows[Clearance]
    outlines: Rows[Outline]
    number: int = 0


def traffic_of(outlines: Sequence[Outline]) -> Traffic:
    """Before the planner's first word, when no machine may move."""
    table = rows(Outline, len(outlines))
    for number, outline in enumerate(outlines):
        table[number] = outline
    return Traffic(rows(Clearance, len(outlines)), table)
