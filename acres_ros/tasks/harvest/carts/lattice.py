"""The cost of the way to some poses over a grid of 2 m with eight headings. It guides the search for a rig's way.

The combine's guide has no headings, since a combine can turn about almost anywhere. A rig that never backs would
follow that guide into alleys from the wrong end.
"""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Floats
from acres_ros.farm.ground import CELL_M
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.carts.rig import RigSpace, fresh_price, is_clear
from acres_ros.tasks.harvest.planning.guide import cell_price
from acres_ros.tasks.harvest.planning.space import COST, Space, is_too_steep, pose_of

Lattice = NDArray[np.float32]  # By row, column and heading: 0 where it has not been, and else the cost and 1

_CELL_M, _HEADINGS = 2, 8
_EIGHTH_RAD = math.tau / _HEADINGS
_STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])  # North and east, by heading
_RIM = 2  # Cells along the map's edge, which are closed
# A cell is open to a body so slim that some cells lie along any swath, and with a track so wide that no step jumps a
# field's boundary.
_WIDTH_M, _TRACK_M = 2.7, 3.3
_ASKEW = 1.08  # The weight of a step to either side of the heading, with which the lattice follows any bearing
_TURN_M = 2.0  # The further cost of an eighth of a turn
_STATE_BITS, _KEYS_PER_M = 36, 16.0  # The heap's entries hold the total above the state.


@compiled
def _cell(space: Space, pose: Pose) -> tuple[int, int]:
    return int((pose.y_m - space.ground.south_m) / _CELL_M), int((pose.x_m - space.ground.west_m) / _CELL_M)


@compiled
def _middle(space: Space, row: int, column: int) -> tuple[float, float]:
    return space.ground.west_m + _CELL_M * column + 0.5, space.ground.south_m + _CELL_M * row + 0.5


@compiled
def _heading(yaw_rad: float) -> int:
    return math.floor(yaw_rad / _EIGHTH_RAD + 0.5) % _HEADINGS


@compiled
def _is_inside(lattice: Lattice, row: int, column: int) -> bool:
    return _RIM <= row < lattice.shape[0] - _RIM and _RIM <= column < lattice.shape[1] - _RIM


@compiled_apart
def _price(space: RigSpace, slim: Space, row: int, column: int) -> float:
    x_m, y_m = _middle(slim, row, column)
    if not is_clear(space.boxes, Box(x_m, y_m, 1.0, 0.0, 0.0, 0.0), _WIDTH_M / 2.0):
        return math.inf
    price = cell_price(slim, _CELL_M * row, _CELL_M * column) * fresh_price(space, x_m, y_m)
    if is_hilly(space.tractor.ground.terrain) and price < math.inf:
        steep = 0
        for heading in range(_HEADINGS // 2):
            steep += is_too_steep(space.tractor, Pose(x_m, y_m, heading * _EIGHTH_RAD))
        return price * (1 + steep) if steep < _HEADINGS // 2 else math.inf
    return price


@compiled
def _left_m(rows: int, columns: int) -> float:
    return _CELL_M * (max(abs(rows), abs(columns)) + (math.sqrt(2.0) - 1.0) * min(abs(rows), abs(columns)))


@compiled
def _entry(lattice: Lattice, total: float, row: int, column: int, heading: int) -> int:
    return (int(total * _KEYS_PER_M) << _STATE_BITS) + (row * lattice.shape[1] + column) * _HEADINGS + heading


@compiled_allocating
def _fill(space: RigSpace, slim: Space, lattice: Lattice, prices: Lattice, goals: Floats, start: Pose) -> None:
    """A* backwards from the goals, which goes on a little when it has reached the start.

    A move is one cell ahead or to either side of that, or a turn by an eighth and some cells straight on.
    """
    (start_row, start_column), heap, most = _cell(slim, start), [0][:0], math.inf
    for goal in range(len(goals)):
        (row, column), heading, cost = _cell(slim, pose_of(goals, goal)), _heading(goals[goal, 2]), goals[goal, COST]
        if _is_inside(lattice, row, column) and not 0.0 < lattice[row, column, heading] < cost + 1.0:
            lattice[row, column, heading] = cost + 1.0
            total = cost + 1.0 + _left_m(row - start_row, column - start_column)
            heapq.heappush(heap, _entry(lattice, total, row, column, heading))
    while heap:
        key, state = divmod(heapq.heappop(heap), 1 << _STATE_BITS)
        (row, column), heading = divmod(state // _HEADINGS, lattice.shape[1]), state % _HEADINGS
        cost = lattice[row, column, heading]
        total = cost + _left_m(row - start_row, column - start_column)
        if total > most:
            break
        if key > total * _KEYS_PER_M + 1.0:
            continue
        if max(abs(row - start_row), abs(column - start_column)) <= 1 and heading == _heading(start.yaw_rad):
            most = min(most, total + space.ways.slack_m)
        for move in range(-2, 3):
            is_turn = abs(move) == 2
            way, before = (heading, heading + move // 2) if is_turn else (heading + move, heading)
            north, east, before = _STEPS[way % _HEADINGS, 0], _STEPS[way % _HEADINGS, 1], before % _HEADINGS
            step_m = _left_m(north, east) * (_ASKEW if abs(move) == 1 else 1.0)
            near_row, near_column, onward = row, column, cost + _TURN_M * is_turn
            for _ in range(max(round(space.radius_m * _EIGHTH_RAD / step_m), 1) if is_turn else 1):
                near_row, near_column = near_row - north, near_column - east
                if not _is_inside(lattice, near_row, near_column):
                    onward = math.inf
                    break
                if prices[near_row, near_column] == 0.0:
                    prices[near_row, near_column] = _price(space, slim, near_row, near_column)
                onward += step_m * prices[near_row, near_column]
            if onward < math.inf and not 0.0 < lattice[near_row, near_column, before] <= onward + 1.0 / _KEYS_PER_M:
                lattice[near_row, near_column, before] = onward
                total = onward + _left_m(near_row - start_row, near_column - start_column)
                heapq.heappush(heap, _entry(lattice, total, near_row, near_column, before))


def lattice_to(space: RigSpace, goals: Floats, start: Pose) -> Lattice:
    """Each goal is a pose and its `COST`."""
    vehicle = np.array([space.cart.vehicle])[0]
    vehicle["width_m"], vehicle["track_m"] = _WIDTH_M, _TRACK_M
    shape = [int(cells * CELL_M / _CELL_M) + 1 for cells in space.cart.ground.classes.shape]
    lattice = np.zeros((*shape, _HEADINGS), np.float32)
    _fill(space, space.cart._replace(vehicle=vehicle), lattice, np.zeros(shape, np.float32), goals, start)
    return lattice


@compiled_apart
def cost_from(space: RigSpace, lattice: Lattice, pose: Pose) -> float:
    """Infinite where the lattice has not been. The heading on the pose's other side serves at the cost of a turn."""
    (row, column), nearest, least = _cell(space.cart, pose), _heading(pose.yaw_rad), math.inf
    if not _is_inside(lattice, row, column):
        return least
    below = math.floor(pose.yaw_rad / _EIGHTH_RAD)
    for near_row in range(row - 1, row + 2):
        for near_column in range(column - 1, column + 2):
            x_m, y_m = _middle(space.cart, near_row, near_column)
            away_m = math.sqrt((x_m - pose.x_m) ** 2 + (y_m - pose.y_m) ** 2)
            for heading in (below % _HEADINGS, (below + 1) % _HEADINGS):
                if lattice[near_row, near_column, heading] > 0.0:
                    turn_m = space.radius_m * _EIGHTH_RAD * (heading != nearest)
                    least = min(least, lattice[near_row, near_column, heading] + away_m + turn_m)
    return least
