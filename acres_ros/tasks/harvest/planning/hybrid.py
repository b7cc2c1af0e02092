"""Hybrid A* (Dolgov and others 2008): a drivable way over open ground and stubble, between two lists of gates.

The lanes are laid for a narrow vehicle, and a harvester's ground changes with each pass. So it cannot use their graph.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Ints, Record, Rows, rows
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.curves import MAX_SEGMENTS
from acres_ros.geometry.poses import Pose, along_arc, to_body
from acres_ros.tasks.harvest.planning.guide import Guide, blank_guide, estimate, fill_guide
from acres_ros.tasks.harvest.planning.space import (
    COST,
    DIRECTION,
    Space,
    arc_surcharge,
    backed_after,
    best_direct,
    best_shot,
    fits,
    is_too_steep_to_face,
    pose_of,
)

_STEERS = np.array([0.0, 0.05, -0.05, 0.3, -0.3, 1.0, -1.0])  # Of the tightest turn. The slight ones keep to an alley.
_ALONG_M, _ACROSS_M, _HEADINGS = 1.5, 0.3, 180  # The poses of one cell count as one. An alley needs it narrow.
_WIDE_M, _WIDE_HEADINGS = 1.2, 36
_PATIENCE = 80  # Poses after the first way, for a better one
_DIRECT_GATES = 16
_SHOTS, _RAREST_SHOT = 300, 11  # A curve to a goal is dear, so it is tried less often as the search goes on.


class Found(NamedTuple):
    cost: float
    start: int
    goal: int
    curve: Floats


class _HybridNode(Record):
    x_m: float
    y_m: float
    yaw_rad: float
    cost: float
    curvature: float  # Of the arc that led here
    direction: float
    backed_m: float
    steep_cusps: int
    key: int
    parent: int  # Or, for a root, -1 less its gate


@compiled
def pose_key(pose: Pose, is_wide: bool) -> int:
    """Of its cell. In the open they are coarse, or the search would drown there before it has solved a tight turn."""
    headings, across_m = (_WIDE_HEADINGS, _ALONG_M) if is_wide else (_HEADINGS, _ACROSS_M)
    heading = int(pose.yaw_rad % math.tau / math.tau * headings)
    yaw_rad = (heading + 0.5) * math.tau / headings
    ahead_m, left_m = to_body(pose.x_m, pose.y_m, math.cos(yaw_rad), math.sin(yaw_rad))
    return ((math.floor(ahead_m / _ALONG_M) << 24) + math.floor(left_m / across_m)) * 512 + 256 * is_wide + heading


@compiled
def _target(space: Space, goals: Floats, pose: Pose, turn: int) -> int:
    """The goals within reach take turns. -1 if there is none."""
    near = 0
    for goal in range(len(goals)):
        near += (goals[goal, 0] - pose.x_m) ** 2 + (goals[goal, 1] - pose.y_m) ** 2 < space.search.shot_m**2
    left = turn % max(near, 1)
    for goal in range(len(goals)):
        left -= (goals[goal, 0] - pose.x_m) ** 2 + (goals[goal, 1] - pose.y_m) ** 2 < space.search.shot_m**2
        if left < 0:
            return goal
    return -1


@compiled_allocating
def _grow(
    space: Space, guide: Guide, starts: Floats, goals: Floats, clock: float, nodes: Rows[_HybridNode]
) -> tuple[float, int, int, Floats]:
    """The cost, the last node, the goal, and the curve between those two."""
    search, rules, radius_m = space.search, space.rules, space.search.turn_radii * space.vehicle.min_turn_radius_m
    heap, closed, count, patience = [(0.0, 0)][:0], {-1: False}, len(starts), _PATIENCE
    best_cost, best_node, best_goal, best = math.inf, 0, 0, np.zeros((MAX_SEGMENTS, 2))
    queued = {-1: 0.0}  # The least cost at which each cell has been reached
    for index in range(count):
        node = nodes[index]
        node.x_m, node.y_m, node.yaw_rad = pose_of(starts, index)
        node.key = pose_key(pose_of(starts, index), False)
        node.cost, node.direction, node.parent = starts[index, COST], clock * starts[index, DIRECTION], -1 - index
        node.backed_m = node.cost / rules.backward_weight * (starts[index, DIRECTION] < 0.0)
        heapq.heappush(heap, (node.cost + search.greed * estimate(space, guide, pose_of(starts, index)), index))
    while heap and patience > 0 and count + 2 * len(_STEERS) <= len(nodes):
        index = heapq.heappop(heap)[1]
        node = nodes[index]
        pose = Pose(node.x_m, node.y_m, node.yaw_rad)
        if node.key in closed:
            continue
        closed[node.key], is_wide = True, fits(space, pose, _WIDE_M, False)
        patience -= best_cost < math.inf
        shoots = len(closed) % min(1 + len(closed) // _SHOTS, _RAREST_SHOT) == 0
        goal = _target(space, goals, pose, len(closed) * 7919) if shoots else -1
        if goal >= 0:
            dues, after = node.cost + goals[goal, COST], clock * goals[goal, DIRECTION]
            cost, curve = best_shot(space, pose, pose_of(goals, goal), node.direction, after, clock, best_cost - dues)
            if cost < math.inf:
                best_cost, best_node, best_goal, best = cost + dues, index, goal, curve
        is_steep = is_hilly(space.ground.terrain) and is_too_steep_to_face(space, pose)
        for direction in (1.0, -1.0):
            steep_cusps = node.steep_cusps + (is_steep and direction * node.direction < 0.0)
            if steep_cusps > search.steep_cusps:
                continue
            for steer in _STEERS:
                curvature, length_m = steer / radius_m, direction * search.step_m
                end = along_arc(pose, curvature, length_m)
                backed_m = backed_after(node.backed_m, length_m * clock)
                key = pose_key(end, is_wide)
                if backed_m > search.longest_backing_m or key in closed:
                    continue
                cost = node.cost + search.step_m * (rules.backward_weight if direction * clock < 0.0 else 1.0)
                cost += search.step_m * search.backing_weight * (backed_m > max(search.backing_m, node.backed_m))
                cost += rules.cusp_cost_m * (direction * node.direction < 0.0)
                cost += search.steer_cost_m * radius_m * abs(curvature - node.curvature)
                most, left = min(best_cost, queued.get(key, math.inf)), estimate(space, guide, end)
                if cost >= most or math.isinf(left):
                    continue
                cost += arc_surcharge(space, pose, curvature, length_m, clock, most - cost)
                if cost < math.inf:
                    child = nodes[count]
                    child.x_m, child.y_m, child.yaw_rad = end
                    child.key, child.backed_m, child.steep_cusps, queued[key] = key, backed_m, steep_cusps, cost
                    child.cost, child.curvature, child.direction, child.parent = cost, curvature, direction, index
                    heapq.heappush(heap, (cost + search.greed * left, count))
                    count += 1
    return best_cost, best_node, best_goal, best


@compiled_allocating
def _straightened(space: Space, nodes: Rows[_HybridNode], chain: Ints, last_direction: float, clock: float) -> Floats:
    """The chain's arcs, with one curve in place of as many as it can stand for at no more cost."""
    parts, at, before = [np.zeros((0, 2))], 0, nodes[chain[0]].direction
    while at < len(chain) - 1:
        here, reach, curve = nodes[chain[at]], len(chain) - 1 - at, np.zeros((1, 2))
        while reach > 1:
            there = nodes[chain[at + reach]]
            after = nodes[chain[at + reach + 1]].direction if at + reach + 1 < len(chain) else last_direction
            budget = (
                there.cost
                - here.cost
                + space.rules.cusp_cost_m * (after * there.direction < 0.0)
                + space.search.steer_cost_m
            )
            start, goal = Pose(here.x_m, here.y_m, here.yaw_rad), Pose(there.x_m, there.y_m, there.yaw_rad)
            cost, curve = best_shot(space, start, goal, before, after, clock, budget)
            if cost < math.inf:
                break
            reach = reach * 3 // 4
        if reach == 1:
            curve = np.array([[nodes[chain[at + 1]].curvature, nodes[chain[at + 1]].direction * space.search.step_m]])
        for segment in range(len(curve)):
            before = math.copysign(1.0, curve[segment, 1]) if curve[segment, 1] else before
        parts.append(curve)
        at += reach
    whole, count = np.zeros((len(parts) * MAX_SEGMENTS, 2)), 0
    for part in parts:
        for segment in range(len(part)):
            whole[count, 0], whole[count, 1] = part[segment, 0], part[segment, 1]
            count += 1
    return whole[:count]


def _traced(space: Space, nodes: Rows[_HybridNode], last: int, shot: Floats, clock: float) -> tuple[int, Floats]:
    """The root that leads to this node, and the whole curve from there."""
    chain, parents = [last], nodes["parent"]
    while parents[chain[-1]] >= 0:
        chain.append(parents[chain[-1]])
    first_direction = next((math.copysign(1, length_m) for length_m in shot[:, 1] if length_m), 0.0)
    curve = np.vstack([_straightened(space, nodes, np.array(chain[::-1]), first_direction, clock), shot])
    return -1 - int(parents[chain[-1]]), curve


def direct_way(space: Space, starts: Floats, goals: Floats) -> Found | None:
    """One curve between the first few gates, if it is no great detour."""
    most = space.search.direct_detour * math.dist(starts[0, :2], goals[0, :2]) + space.search.direct_m
    found = Found(*best_direct(space, starts[:_DIRECT_GATES], goals[:_DIRECT_GATES], most))
    return found if math.isfinite(found.cost) else None


def searched_way(
    space: Space, starts: Floats, goals: Floats, goals_first: bool, poses: int, most: float
) -> Found | None:
    """From one end and then from the other, since it is quick only from the one with less room.

    It gives up once it has been everywhere that can be reached from one end.
    """
    for from_goals in (goals_first, not goals_first):
        roots, targets, clock = (goals, starts, -1.0) if from_goals else (starts, goals, 1.0)
        if not fill_guide(space, guide := blank_guide(space), targets, Pose(*roots[0, :3]), most, clock):
            return None
        nodes = rows(_HybridNode, 6 * poses + len(roots))
        cost, last, target, shot = _grow(space, guide, roots, targets, clock, nodes)
        if math.isfinite(cost):
            root, curve = _traced(space, nodes, last, shot, clock)
            return Found(cost, target, root, curve[::-1] * (1, -1)) if from_goals else Found(cost, root, target, curve)
        if not nodes[-2 * len(_STEERS)].cost:
            break
    return None
