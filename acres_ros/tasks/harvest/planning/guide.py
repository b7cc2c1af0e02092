"""The cost of the way to some gates over a grid of 1 m, with no regard to heading. It guides the search for a path."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Floats
from acres_ros.farm.ground import CELL_M, inside_map_m, obstacle_distance_m
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.fields.permit import Use
from acres_ros.tasks.harvest.planning.slope_table import Gait
from acres_ros.tasks.harvest.planning.space import (
    COST,
    Space,
    climb_price,
    is_open,
    is_too_steep,
    pose_of,
    price_at,
    use_at,
)

Guide = NDArray[np.float32]  # 0 where it has not been, and else the cost and 1. Untouched pages take no memory.
_SLIM_M = 0.15  # Off the body's half width, so that a cell's centre is found along any way that the machine fits
_AROUND = np.array([(math.cos(n * math.tau / 12), math.sin(n * math.tau / 12)) for n in range(12)])


@compiled
def _cell(space: Space, pose: Pose) -> tuple[int, int]:
    """Under the middle of the body."""
    back_m = (space.tail_m - space.vehicle.front_m + space.vehicle.header_m) / 2.0
    x_m, y_m = pose.x_m - back_m * math.cos(pose.yaw_rad), pose.y_m - back_m * math.sin(pose.yaw_rad)
    return int(y_m - space.ground.south_m), int(x_m - space.ground.west_m)


@compiled_apart
def cell_price(space: Space, row: int, column: int) -> float:
    x_m, y_m = space.ground.west_m + column + 0.5, space.ground.south_m + row + 0.5
    radius_m = space.vehicle.width_m / 2.0 - space.vehicle.header_overhang_m - _SLIM_M
    if inside_map_m(space.ground, x_m, y_m) < 3.0 or not is_open(space, x_m, y_m, False):
        return math.inf
    point, clear_m = Box(x_m, y_m, 1.0, 0.0, 0.0, 0.0), space.vehicle.width_m / 2.0 - _SLIM_M
    if obstacle_distance_m(space.ground, point, clear_m) < clear_m:
        return math.inf
    price, wide_m, wheel_m = price_at(space, x_m, y_m), radius_m + 1.0, space.vehicle.track_m / 2.0 - _SLIM_M
    is_tight = is_working = is_travelling = False
    for index in range(len(_AROUND)):
        east, north = _AROUND[index, 0], _AROUND[index, 1]
        use = use_at(space, x_m + wheel_m * east, y_m + wheel_m * north)
        is_working, is_travelling = is_working or use < 0, is_travelling or use == Use.TRAVEL
        if use == Use.CLOSED or (is_working and is_travelling):
            return math.inf
        if not is_open(space, x_m + radius_m * east, y_m + radius_m * north, False):
            return math.inf
        is_tight = is_tight or (index % 3 == 0 and not is_open(space, x_m + wide_m * east, y_m + wide_m * north, False))
    return price * space.search.tight_weight if is_tight else price


@compiled_apart
def _climb_surcharge(space: Space, row: int, column: int, yaw_rad: float) -> float:
    """For a metre this way. What it cannot climb straight it may still climb at a slant, so no cell is closed."""
    pose = Pose(space.ground.west_m + column + 0.5, space.ground.south_m + row + 0.5, yaw_rad)
    price = climb_price(space, pose, Gait.DRIVING.value)
    return price if price < math.inf and not is_too_steep(space, pose) else space.search.steep_weight


@compiled
def estimate(space: Space, guide: Guide, pose: Pose) -> float:
    row, column = _cell(space, pose)
    least = math.inf
    for near_row in range(row - 1, row + 2):
        for near_column in range(column - 1, column + 2):
            if guide[near_row, near_column] > 0.0:
                least = min(least, guide[near_row, near_column] + math.hypot(near_row - row, near_column - column))
    return least


def blank_guide(space: Space) -> Guide:
    return np.zeros([int(cells * CELL_M) + 2 for cells in space.ground.classes.shape], np.float32)


@compiled_allocating
def fill_guide(space: Space, guide: Guide, gates: Floats, towards: Pose, most: float, clock: float) -> bool:
    """A* from the gates, which goes on a little when it has reached `towards`. False if that costs over `most`.

    With a `clock` of 1 the machine drives to the gates, and with -1 from them.
    """
    goal_row, goal_column = _cell(space, towards)
    heap, is_reached = [(0.0, 0.0, 0, 0)][:0], False
    for index in range(len(gates)):
        row, column = _cell(space, pose_of(gates, index))
        cost = gates[index, COST] + 1.0
        heapq.heappush(heap, (cost + math.hypot(row - goal_row, column - goal_column), cost, row, column))
    while heap:
        total, cost, row, column = heapq.heappop(heap)
        if total > most:
            break
        if guide[row, column] > 0.0 and guide[row, column] < np.float32(cost):
            continue
        guide[row, column] = cost
        if not is_reached and max(abs(row - goal_row), abs(column - goal_column)) <= 1:
            is_reached, most = True, total + space.search.slack_m
        for near_row in range(row - 1, row + 2):
            for near_column in range(column - 1, column + 2):
                known, step_m = guide[near_row, near_column], math.hypot(near_row - row, near_column - column)
                if known == 0.0 or known > cost + step_m:
                    price = cell_price(space, near_row, near_column)
                    if is_hilly(space.ground.terrain) and price < math.inf:
                        yaw_rad = math.atan2(clock * (row - near_row), clock * (column - near_column))
                        price += _climb_surcharge(space, near_row, near_column, yaw_rad)
                    onward = cost + step_m * price
                    if math.isinf(onward):
                        guide[near_row, near_column] = -1.0
                    elif known == 0.0 or np.float32(onward) < known:
                        guide[near_row, near_column] = onward
                        left = math.hypot(near_row - goal_row, near_column - goal_column)
                        heapq.heappush(heap, (onward + left, onward, near_row, near_column))
    return is_reached
