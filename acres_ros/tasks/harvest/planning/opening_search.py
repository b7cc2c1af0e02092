"""A way that cuts its own room: through a gate, or round a corner of standing crop.

It is an A* search over strokes, each an arc forwards or backwards. The header cuts on those that go forwards, and the
body may stand on what they have cut. So what is free at a pose depends on the strokes that led to it.
"""

import heapq
import math

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Floats, Record, Rows, rows
from acres_ros.farm.ground import GroundClass, cells_around, class_at
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.curves import CURVATURE, DUBINS, LENGTH, MAX_SEGMENTS, curves_between
from acres_ros.geometry.poses import Pose, along_arc, to_body, wrap
from acres_ros.tasks.harvest.fields.crop import Stand, stand_at
from acres_ros.tasks.harvest.planning.hybrid import Found
from acres_ros.tasks.harvest.planning.settings import OpeningSettings
from acres_ros.tasks.harvest.planning.slope_table import Gait
from acres_ros.tasks.harvest.planning.space import (
    COST,
    DIRECTION,
    Space,
    backed_after,
    climb_price,
    is_open,
    pose_of,
    room_m,
)

_BEND, _RUN = 4, 5  # The columns of a goal after its pose and its cost: the arc that its row follows from there
_FORWARDS = np.array([0.0, 0.06, -0.06, 0.2, -0.2, 0.4, -0.4, 0.65, -0.65, 1.0, -1.0])  # Of the tightest turn
_BACKWARDS = np.array([0.0, 0.15, -0.15, 0.5, -0.5, 1.0, -1.0])
_SHOTS = np.array([0.2, 0.38, 0.65, 1.0])
_WORDS = DUBINS[:4].copy()
_SAMPLE_M, _SAMPLES, _CHILD_EVERY = 0.8, 22, 2  # Along a stroke
_BAR_SAMPLES, _MOST_STROKES = 7, 24
_FEW_GOALS, _WIDEST_STRIDE = 12, 6
_CELL_M, _CELL_RAD = 0.8, 0.06
_SIDE = np.array([0.0, 0.857, 1.0, 0.3, 0.6])  # Shares of the body's length from its tail, and
_END = np.array([0.0, 0.5, -0.5])  # of its half width: the points of its outline that can be the first to meet crop
_BRUSH_M = 0.12  # The step in which it is found how far a side is in crop


class _OpeningNode(Record):
    x_m: float
    y_m: float
    yaw_rad: float
    cost: float
    curvature: float  # Of the stroke that led here
    length_m: float
    direction: float
    cusps: int
    depth: int
    backed_m: float
    crowd: int  # The poses that had been tried in its region when it was last queued
    parent: int  # Or, for a root, -1 less its gate


@compiled
def _set_length(strokes: Floats, index: int, length_m: float) -> None:
    """With the cosine of the stroke's turn."""
    strokes[index, 5], strokes[index, 6] = length_m, math.cos(min(max(abs(strokes[index, 4]) * length_m, 0.0), math.pi))


@compiled
def _set_stroke(strokes: Floats, index: int, start: Pose, curvature: float, length_m: float) -> None:
    strokes[index, 0], strokes[index, 1] = start.x_m, start.y_m
    strokes[index, 2], strokes[index, 3] = math.cos(start.yaw_rad), math.sin(start.yaw_rad)
    strokes[index, 4] = curvature
    _set_length(strokes, index, length_m)


@compiled_apart
def _is_swept(strokes: Floats, count: int, front_m: float, half_m: float, x_m: float, y_m: float) -> bool:
    """Whether the cutter bar has passed over the point on one of the strokes."""
    for index in range(count - 1, -1, -1):
        ahead_m, left_m = to_body(
            x_m - strokes[index, 0], y_m - strokes[index, 1], strokes[index, 2], strokes[index, 3]
        )
        curvature, length_m = strokes[index, 4], strokes[index, 5]
        if abs(curvature) < 1e-5:
            if abs(left_m) <= half_m and 0.0 <= ahead_m - front_m <= length_m:
                return True
            continue
        radius_m = 1.0 / abs(curvature)
        out_m = radius_m - left_m * math.copysign(1.0, curvature)
        abreast_m2 = ahead_m**2 + out_m**2 - front_m**2
        if (radius_m - half_m) ** 2 <= abreast_m2 <= (radius_m + half_m) ** 2:
            abreast_m, cos_turn = math.sqrt(abreast_m2), strokes[index, 6]
            is_ahead = ahead_m * abreast_m >= out_m * front_m
            if is_ahead and out_m * abreast_m + ahead_m * front_m >= cos_turn * (ahead_m**2 + out_m**2):
                return True
    return False


@compiled
def _is_clear(space: Space, strokes: Floats, count: int, axle: Box, ahead_m: float, left_m: float) -> bool:
    x_m = axle.x_m + ahead_m * axle.cos_yaw - left_m * axle.sin_yaw
    y_m = axle.y_m + ahead_m * axle.sin_yaw + left_m * axle.cos_yaw
    return is_open(space, x_m, y_m, False) or (
        class_at(space.ground, x_m, y_m) == GroundClass.HARVEST
        and _is_swept(strokes, count, space.vehicle.front_m, space.vehicle.width_m / 2.0, x_m, y_m)
    )


@compiled
def _cutting_price(
    space: Space, settings: OpeningSettings, strokes: Floats, count: int, axle: Box, on_row: bool
) -> float:
    """For what the bar meets. `count` strokes have gone before."""
    vehicle, standing, stubble, is_foreign = space.vehicle, 0, 0, False
    half_m = vehicle.width_m / 2.0
    bar_x_m, bar_y_m = axle.x_m + vehicle.front_m * axle.cos_yaw, axle.y_m + vehicle.front_m * axle.sin_yaw
    for sample in range(_BAR_SAMPLES):
        left_m = (half_m - settings.inset_m) * (2.0 * sample / (_BAR_SAMPLES - 1) - 1.0)
        x_m, y_m = bar_x_m - left_m * axle.sin_yaw, bar_y_m + left_m * axle.cos_yaw
        stand = stand_at(space.crop, x_m, y_m)
        if stand == Stand.NONE:
            is_foreign |= not is_open(space, x_m, y_m, True)
        elif stand == Stand.STANDING and not _is_swept(strokes, count, vehicle.front_m, half_m, x_m, y_m):
            standing += 1
        else:
            stubble += 1
    if standing == 0 or on_row:
        return 0.0
    row, _, column, _ = cells_around(space.ground, bar_x_m, bar_y_m, 0.0, 0.0)
    if is_foreign or not space.headland[row, column]:
        return math.inf
    return (settings.off_row_weight * standing + settings.twice_weight * stubble) / _BAR_SAMPLES


@compiled_apart
def _price(space: Space, settings: OpeningSettings, strokes: Floats, count: int, pose: Pose, gear: float) -> float:
    """Of a metre at this pose, beyond its length. The last stroke is the present one if the gear is forwards.

    A gear of 2 is forwards on the row.
    """
    vehicle, search = space.vehicle, space.search
    axle = Box(pose.x_m, pose.y_m, math.cos(pose.yaw_rad), math.sin(pose.yaw_rad), 0.0, 0.0)
    length_m = space.tail_m + vehicle.front_m - vehicle.header_m
    side_m, brushed_m = vehicle.width_m / 2.0 - vehicle.header_overhang_m + settings.crop_m, 0.0
    for side in (0.0, 1.0, -1.0):  # First the end that leads, which may brush nothing
        depth_m = 0.0
        for share in _SIDE if side else _END:
            ahead_m = length_m * (share if side else gear > 0.0) - space.tail_m
            while not _is_clear(space, strokes, count, axle, ahead_m, (side or share) * (side_m - depth_m)):
                depth_m += _BRUSH_M
                if depth_m > settings.brush_m * abs(side):
                    return math.inf
        brushed_m += max(depth_m - _BRUSH_M / 2.0, 0.0)
    spare_m = room_m(space, pose, -search.snug_m, 0.0)
    if spare_m < -search.snug_m:
        return math.inf
    price = settings.brush_weight * brushed_m - search.snug_weight * spare_m / search.snug_m
    price += climb_price(space, pose, Gait.CUTTING.value if gear > 0.0 else Gait.BACKING.value)
    if gear > 0.0:
        price += _cutting_price(space, settings, strokes, count - 1, axle, gear > 1.0)
    return price


@compiled
def _change_cost(space: Space, node: _OpeningNode, curvature: float, direction: float, radius_m: float) -> float:
    """The wheels are turned at rest at a cusp."""
    if direction * node.direction < 0.0:
        return space.rules.cusp_cost_m
    return space.search.steer_cost_m * (1.0 + 2.0 * radius_m * abs(curvature - node.curvature))


@compiled
def _strokes_to(
    settings: OpeningSettings, nodes: Rows[_OpeningNode], index: int, direction: float, strokes: Floats
) -> int:
    """Fills in those that have cut, if the machine goes on from the node in this direction. Returns their number."""
    count = 0
    while nodes[index].parent >= 0:
        node, parent = nodes[index], nodes[nodes[index].parent]
        if node.direction > 0.0:
            length_m = node.length_m - settings.lift_m * (direction < 0.0)
            _set_stroke(strokes, count, Pose(parent.x_m, parent.y_m, parent.yaw_rad), node.curvature, length_m)
            count += 1
        index, direction = node.parent, node.direction
    return count


@compiled
def _best_of(
    settings: OpeningSettings, goals: Floats, pose: Pose, span: tuple[int, int, int], least: float, best: int
) -> tuple[float, int]:
    for goal in range(span[0], span[1], span[2]):
        east_m, north_m = goals[goal, 0] - pose.x_m, goals[goal, 1] - pose.y_m
        cost = goals[goal, COST] + math.sqrt(east_m**2 + north_m**2)
        if cost + settings.turning_m_per_rad * abs(wrap(goals[goal, 2] - pose.yaw_rad)) < least:
            bearing_rad = math.atan2(north_m, east_m)
            first_rad, last_rad = wrap(bearing_rad - pose.yaw_rad), wrap(goals[goal, 2] - bearing_rad)
            cost += settings.turning_m_per_rad * (abs(first_rad) + abs(last_rad) + abs(first_rad - last_rad) / 2.0)
            if cost < least:
                least, best = cost, goal
    return least, best


@compiled_apart
def _estimate(settings: OpeningSettings, goals: Floats, pose: Pose, likely: int) -> tuple[float, int]:
    """The cost to the goal that looks best, and that goal. It tries some, and then the best one's neighbours."""
    stride = min(1 + len(goals) // _FEW_GOALS, _WIDEST_STRIDE)
    least, best = _best_of(settings, goals, pose, (likely, likely + 1, 1), math.inf, likely)
    least, best = _best_of(settings, goals, pose, (0, len(goals), stride), least, best)
    return _best_of(settings, goals, pose, (max(best - stride + 1, 0), min(best + stride, len(goals)), 1), least, best)


@compiled
def _shot_cost(
    space: Space, settings: OpeningSettings, strokes: Floats, count: int, pose: Pose, curve: Floats, most: float
) -> float:
    """Of a curve forwards, whose last segment lies on the row and shows that the machine can go on along it."""
    cost = 0.0
    for segment in range(len(curve)):
        curvature, length_m, on_row = curve[segment, CURVATURE], curve[segment, LENGTH], segment == len(curve) - 1
        steps = math.ceil(length_m / _SAMPLE_M)
        _set_stroke(strokes, count, pose, curvature, 0.0)
        for step in range(1, steps + 1):
            _set_length(strokes, count, length_m * step / steps)
            at = along_arc(pose, curvature, length_m * step / steps)
            price = _price(space, settings, strokes, count + 1, at, 1.0 + on_row)
            cost += (1.0 + price) * length_m / steps if not on_row or math.isinf(price) else 0.0
            if cost >= most:
                return math.inf
        count += steps > 0
        pose = along_arc(pose, curvature, length_m)
    return cost


@compiled_allocating
def _best_shot(
    space: Space, settings: OpeningSettings, strokes: Floats, count: int, pose: Pose, goal: Floats, most: float
) -> tuple[float, Floats]:
    end, best_cost, best = Pose(goal[0], goal[1], goal[2]), math.inf, np.zeros((MAX_SEGMENTS, 2))
    longest_m = min(settings.shot_detour * math.hypot(end.x_m - pose.x_m, end.y_m - pose.y_m) + 0.1, most)
    for steer in _SHOTS:
        for curve in curves_between(
            _WORDS, pose, end, space.search.turn_radii * space.vehicle.min_turn_radius_m / steer
        ):
            if curve[0, LENGTH] + curve[1, LENGTH] + curve[2, LENGTH] < longest_m:
                curve[-1, CURVATURE], curve[-1, LENGTH] = goal[_BEND], goal[_RUN]
                steering = settings.joining_m * steer
                cost = steering + _shot_cost(space, settings, strokes, count, pose, curve, most - steering)
                if cost < most:
                    best_cost, best, most = cost, curve, cost
    return best_cost, best[:-1].copy()


@compiled
def _key(node: _OpeningNode) -> int:
    place = (math.floor(node.x_m / _CELL_M) << 20) + math.floor(node.y_m / _CELL_M)
    return ((place * 128 + int(node.yaw_rad % math.tau / _CELL_RAD)) * 32 + node.cusps) * 2 + (node.direction > 0.0)


@compiled
def _region(settings: OpeningSettings, node: _OpeningNode) -> int:
    place = (math.floor(node.x_m / settings.region_m) << 20) + math.floor(node.y_m / settings.region_m)
    return (place * 128 + int(node.yaw_rad % math.tau / settings.region_rad)) * 2 + (node.direction > 0.0)


@compiled
def _children(
    space: Space,
    settings: OpeningSettings,
    strokes: Floats,
    nodes: Rows[_OpeningNode],
    index: int,
    count: int,
    most: float,
) -> int:
    """Adds the nodes that one stroke from this one leads to, and returns the new count."""
    node, radius_m = nodes[index], space.search.turn_radii * space.vehicle.min_turn_radius_m
    pose = Pose(node.x_m, node.y_m, node.yaw_rad)
    for direction in (1.0, -1.0):
        cuts = _strokes_to(settings, nodes, index, direction, strokes)
        weight = 1.0 if direction > 0.0 else space.rules.backward_weight
        for steer in _FORWARDS if direction > 0.0 else _BACKWARDS:
            curvature = steer / radius_m
            is_same = node.parent >= 0 and direction == node.direction and curvature == node.curvature
            if is_same and abs(node.length_m) < (_SAMPLES - 0.5) * _SAMPLE_M:
                continue
            cost = node.cost + _change_cost(space, node, curvature, direction, radius_m)
            _set_stroke(strokes, cuts, pose, curvature, 0.0)
            for step in range(1, _SAMPLES + 1):
                length_m = direction * step * _SAMPLE_M
                end = along_arc(pose, curvature, length_m)
                _set_length(strokes, cuts, length_m)
                cost += _SAMPLE_M * (
                    weight + _price(space, settings, strokes, cuts + (direction > 0.0), end, direction)
                )
                backed_m = backed_after(node.backed_m, length_m)
                cost += _SAMPLE_M * space.search.backing_weight * (backed_m > max(settings.backing_m, node.backed_m))
                if cost >= most or backed_m > space.search.longest_backing_m:
                    break
                if step % _CHILD_EVERY == 0:
                    child = nodes[count]
                    child.x_m, child.y_m, child.yaw_rad = end
                    child.cost, child.curvature, child.length_m, child.direction = cost, curvature, length_m, direction
                    child.cusps, child.depth = node.cusps + (direction * node.direction < 0.0), node.depth + 1
                    child.parent, child.backed_m = index, backed_m
                    count += 1
    return count


@compiled_allocating
def _grow(
    space: Space,
    settings: OpeningSettings,
    starts: Floats,
    goals: Floats,
    nodes: Rows[_OpeningNode],
    tries: int,
    most: float,
) -> tuple[float, int, int, Floats]:
    """The cost, the last node, the goal, and the curve between those two."""
    heap, closed, crowds, count = [(0.0, 0)][:0], {-1: False}, {-1: 0}, len(starts)
    strokes = np.zeros((_MOST_STROKES + MAX_SEGMENTS + 1, 7))
    best_cost, best_node, best_goal, best = math.inf, 0, 0, np.zeros((MAX_SEGMENTS - 1, 2))
    for index in range(count):
        node = nodes[index]
        node.x_m, node.y_m, node.yaw_rad = pose_of(starts, index)
        node.cost, node.direction, node.parent = starts[index, COST], starts[index, DIRECTION], -1 - index
        node.backed_m = node.cost / space.rules.backward_weight * (node.direction < 0.0)
        heapq.heappush(
            heap, (node.cost + settings.greed * _estimate(settings, goals, pose_of(starts, index), 0)[0], index)
        )
    while heap and tries > 0 and count + _SAMPLES * len(_FORWARDS) < len(nodes):
        rank, index = heapq.heappop(heap)
        node = nodes[index]
        if _key(node) in closed or node.depth >= _MOST_STROKES or node.cost >= most:
            continue
        crowd = crowds.get(_region(settings, node), 0)
        if crowd > node.crowd:  # Or the search would drown in the many ways to one promising pose.
            heapq.heappush(heap, (rank + settings.crowd_m * (crowd - node.crowd), index))
            node.crowd = crowd
            continue
        crowds[_region(settings, node)] = crowd + 1
        closed[_key(node)], pose, tries = True, Pose(node.x_m, node.y_m, node.yaw_rad), tries - 1
        cuts, likely = _strokes_to(settings, nodes, index, 1.0, strokes), _estimate(settings, goals, pose, 0)[1]
        for goal in range(likely, min(likely + 4, len(goals))):
            dues = node.cost + goals[goal, COST] + space.rules.cusp_cost_m * (node.direction < 0.0)
            cost, curve = _best_shot(space, settings, strokes, cuts, pose, goals[goal], most - dues)
            if cost < math.inf:
                tries = min(tries, settings.patience)
                best_cost, best_node, best_goal, best, most = cost + dues, index, goal, curve, cost + dues
        first, count = count, _children(space, settings, strokes, nodes, index, count, most)
        for child in range(first, count):
            end = Pose(nodes[child].x_m, nodes[child].y_m, nodes[child].yaw_rad)
            left, likely = _estimate(settings, goals, end, likely)
            if nodes[child].cost + settings.hope * left < most:
                heapq.heappush(heap, (nodes[child].cost + settings.greed * left, child))
    return best_cost, best_node, best_goal, best


def opening_way(
    space: Space, settings: OpeningSettings, starts: Floats, goals: Floats, tries: int, most: float
) -> Found | None:
    """From a list of gates onto a row, after trying strokes from at most so many poses."""
    nodes = rows(_OpeningNode, len(starts) + (tries + 1) * _SAMPLES * len(_FORWARDS))
    cost, last, goal, shot = _grow(space, settings, starts, goals, nodes, tries, most)
    if math.isinf(cost):
        return None
    strokes = []
    while (node := nodes[last]).parent >= 0:
        strokes.append((node.curvature, node.length_m))
        last = node.parent
    return Found(cost, -1 - int(node.parent), goal, np.vstack([np.reshape(strokes[::-1], (-1, 2)), shot]))
