"""The other machines of a team, where the planner says that they are. A return on one of them is no stranger."""

import math
from typing import Annotated

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Ints, Record, fixed
from acres_ros.geometry.boxes import Box, covers
from acres_ros.geometry.poses import Pose
from acres_ros.vehicle.body import plan_box
from acres_ros.vehicle.outline import cart_box
from acres_ros.vehicle.traffic import Traffic

_MOST_BOXES = 40


class Neighbours(Record):
    """The boxes of those within sight."""

    count: int
    is_followed: Annotated[Ints, fixed(_MOST_BOXES, np.int64)]  # Any other has been given up, and stands for good.
    x_m: Annotated[Floats, fixed(_MOST_BOXES)]
    y_m: Annotated[Floats, fixed(_MOST_BOXES)]
    cos_yaw: Annotated[Floats, fixed(_MOST_BOXES)]
    sin_yaw: Annotated[Floats, fixed(_MOST_BOXES)]
    half_length_m: Annotated[Floats, fixed(_MOST_BOXES)]
    half_width_m: Annotated[Floats, fixed(_MOST_BOXES)]


@compiled
def _add(near: Neighbours, box: Box, is_followed: bool) -> None:
    slot, near.count = near.count, near.count + 1
    near.is_followed[slot] = is_followed
    near.x_m[slot], near.y_m[slot], near.cos_yaw[slot], near.sin_yaw[slot] = box.x_m, box.y_m, box.cos_yaw, box.sin_yaw
    near.half_length_m[slot], near.half_width_m[slot] = box.half_length_m, box.half_width_m


@compiled_apart
def note_neighbours(traffic: Traffic, range_m: float, near: Neighbours) -> None:
    own, near.count = traffic.clearances[traffic.number], 0
    for number in range(len(traffic.clearances)):
        other, outline = traffic.clearances[number], traffic.outlines[number]
        reach_m = range_m + outline.length_m + outline.drawbar_m + outline.cart_length_m
        is_near = math.hypot(other.x_m - own.x_m, other.y_m - own.y_m) < reach_m
        is_known = other.is_followed or own.is_followed  # Neither is before the planner's first word.
        if number != traffic.number and is_known and is_near and near.count + 2 <= _MOST_BOXES:
            pose = Pose(other.x_m, other.y_m, other.yaw_rad)
            _add(near, plan_box(outline, pose.x_m, pose.y_m, pose.yaw_rad), other.is_followed)
            if outline.drawbar_m > 0.0:
                _add(near, cart_box(outline, pose, other.cart_yaw_rad), other.is_followed)


@compiled
def is_on_neighbour(near: Neighbours, x_m: float, y_m: float, reach_m: float, is_followed: bool) -> bool:
    """On one that is followed, or else on one that is not."""
    for slot in range(near.count):
        heading = near.cos_yaw[slot], near.sin_yaw[slot]
        box = Box(near.x_m[slot], near.y_m[slot], *heading, near.half_length_m[slot], near.half_width_m[slot])
        if near.is_followed[slot] == is_followed and covers(box, x_m, y_m, reach_m):
            return True
    return False
