"""Hybrid A* for a tractor and its cart: forwards only, and with the cart's yaw in its state."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Record, Rows, rows
from acres_ros.geometry.curves import CURVATURE, DUBINS, LENGTH, MAX_SEGMENTS, curves_between
from acres_ros.geometry.poses import Pose, along_arc, wrap
from acres_ros.tasks.harvest.carts.lattice import Lattice, cost_from, lattice_to
from acres_ros.tasks.harvest.carts.rig import (
    RigSpace,
    arc_cost,
    curve_cost,
    drive_arc,
    drive_curve,
    rig_fits,
    towed_along,
)
from acres_ros.tasks.harvest.planning.hybrid import pose_key
from acres_ros.tasks.harvest.planning.space import COST, pose_of
from acres_ros.vehicle.outline import Rig, moved_to, tractor_pose

_STEERS = np.array([0.0, 0.06, -0.06, 0.4, -0.4, 1.0, -1.0])  # Of the tightest turn. The slight ones keep to an alley.
_HITCH_RAD, _HITCHES = 0.4, 16  # The angles at the hitch within one such step count as one.
_RUN_IN = 4  # The column of an entry after its pose and its cost
_RUN_IN_SHARES = (1.0, 0.5, 0.0)  # A rig that is nearly straight already needs less.
_PATIENCE = 40  # Poses after the first way, for a better one
_CURVES = 4  # That one shot drives
_SHOTS, _RAREST_SHOT = 30, 25  # A shot is dear, so it is tried less often as the search goes on.
_DETOUR, _DETOUR_M = 1.5, 20.0  # A shot may cost so many times the estimate, and this.
_WIDER = (1.0, 2.0, 4.0)  # The radii of a short cut, against the tightest
_PIECE_M = 5.0
_SETTLED_DRAWBARS = 6.0  # After so many, a cart's yaw no longer depends on what it was.


class Goals(NamedTuple):
    """The rig arrives at one of the poses along a straight, with its cart within `hitch_rad` of its tractor."""

    poses: Floats
    costs: Floats  # Of going on from each
    run_in_m: float
    hitch_rad: float

    def entries(self, share: float = 1.0) -> Floats:
        """Where each straight starts if it has this share of its length, with the cost from there and the length."""
        (x_m, y_m, yaw_rad), run_m = self.poses.T, np.full(len(self.poses), share * self.run_in_m)
        x_m, y_m = x_m - run_m * np.cos(yaw_rad), y_m - run_m * np.sin(yaw_rad)
        return np.column_stack([x_m, y_m, yaw_rad, self.costs + run_m, run_m])


class RigWay(NamedTuple):
    start: Rig
    curve: Floats
    end: Rig
    goal: int


class _RigNode(Record):
    x_m: float
    y_m: float
    yaw_rad: float
    cart_yaw_rad: float
    cost: float
    left: float  # The estimate
    curvature: float  # Of the arc that led here
    key: int
    parent: int


@compiled
def _rig_in(node: _RigNode) -> Rig:
    return Rig(node.x_m, node.y_m, node.yaw_rad, node.cart_yaw_rad)


@compiled
def _key(rig: Rig, is_wide: bool) -> int:
    hitch = math.floor(wrap(rig.yaw_rad - rig.cart_yaw_rad) / _HITCH_RAD + 0.5) % _HITCHES
    return pose_key(tractor_pose(rig), is_wide) * _HITCHES + hitch


@compiled
def _is_straight(rig: Rig, hitch_rad: float) -> bool:
    return abs(wrap(rig.yaw_rad - rig.cart_yaw_rad)) <= hitch_rad


@compiled_allocating
def _shot(space: RigSpace, rig: Rig, entries: Floats, hitch_rad: float, to_beat: float) -> tuple[float, int, Floats]:
    """The cheapest Dubins curve to an entry, with its straight as the last segment; else an infinite cost."""
    curves, costs = np.zeros((len(entries) * len(DUBINS), MAX_SEGMENTS, 2)), np.full(len(entries) * len(DUBINS), np.inf)
    for entry in range(len(entries)):
        for word, curve in enumerate(
            curves_between(DUBINS, tractor_pose(rig), pose_of(entries, entry), space.radius_m)
        ):
            index = entry * len(DUBINS) + word
            costs[index] = curve_cost(space, curve) + entries[entry, COST]
            for segment in range(MAX_SEGMENTS):
                curves[index, segment, CURVATURE] = curve[segment, CURVATURE]
                curves[index, segment, LENGTH] = curve[segment, LENGTH]
            curves[index, -1, LENGTH] = entries[entry, _RUN_IN]
    best_cost, best, tries = math.inf, 0, _CURVES
    while tries:
        index, end = int(np.argmin(costs)), rig
        cost, costs[index] = costs[index], math.inf
        if cost >= to_beat:
            break
        for segment in range(MAX_SEGMENTS):
            end = towed_along(space.outline, end, curves[index, segment, CURVATURE], curves[index, segment, LENGTH])
        if _is_straight(end, hitch_rad):
            cost, tries = cost + drive_curve(space, rig, curves[index], math.inf)[0], tries - 1
            if cost < best_cost:
                best_cost, best, to_beat = cost, index, min(cost, to_beat)
    return best_cost, best // len(DUBINS), curves[best]


@compiled_allocating
def _grow(
    space: RigSpace, lattice: Lattice, entries: Floats, hitch_rad: float, nodes: Rows[_RigNode]
) -> tuple[int, int, Floats]:
    """From the first node. Returns the last node or -1, the entry, and the curve between those two.

    An arc is tested only when its end leaves the heap, since most never do.
    """
    ways, heap, closed, count, shots, patience = space.ways, [(0.0, 0)], {-1: False}, 1, 0, _PATIENCE
    best_cost, best_node, best_entry, best = math.inf, -1, 0, np.zeros((MAX_SEGMENTS, 2))
    near = ways.shot_m + entries[:, COST].min()
    while heap and patience > 0 and count + len(_STEERS) <= len(nodes):
        index = heapq.heappop(heap)[1]
        node = nodes[index]
        rig, surcharge = _rig_in(node), 0.0
        if index:
            if node.key in closed:
                continue
            surcharge, rig = drive_arc(space, _rig_in(nodes[node.parent]), node.curvature, ways.step_m, math.inf)
            if math.isinf(surcharge):
                continue
            closed[node.key], node.cart_yaw_rad, node.cost = True, rig.cart_yaw_rad, node.cost + surcharge
        patience -= best_cost < math.inf
        if not index or (node.left < near and len(closed) % min(1 + shots // _SHOTS, _RAREST_SHOT) == 0):
            to_beat, shots = min(best_cost - node.cost, _DETOUR * min(node.left, near) + _DETOUR_M), shots + 1
            cost, entry, curve = _shot(space, rig, entries, hitch_rad, to_beat)
            if node.cost + cost < best_cost:
                best_cost, best_node, best_entry, best = node.cost + cost, index, entry, curve
        is_wide = rig_fits(space, rig, ways.roomy_m, False)
        for steer in _STEERS:
            curvature = steer / space.radius_m
            end = moved_to(space.outline, rig, along_arc(tractor_pose(rig), curvature, ways.step_m))
            key, left = _key(end, is_wide), cost_from(space, lattice, tractor_pose(end))
            if left < math.inf and key not in closed:
                child = nodes[count]
                child.x_m, child.y_m, child.yaw_rad, child.cart_yaw_rad = end
                child.cost = node.cost + arc_cost(space, node.curvature, curvature, ways.step_m)
                child.left, child.curvature, child.key, child.parent = left, curvature, key, index
                heapq.heappush(heap, (child.cost + ways.greed * left, count))
                count += 1
    return best_node, best_entry, best


@compiled
def _goes_on(space: RigSpace, rig: Rig, rest: Floats, hitch_rad: float) -> bool:
    """Whether the rest of a way still serves, now that the cart comes to it at another angle."""
    left_m = _SETTLED_DRAWBARS * space.outline.drawbar_m
    for segment in range(len(rest)):
        surcharge, rig = drive_arc(space, rig, rest[segment, CURVATURE], rest[segment, LENGTH], math.inf)
        left_m -= rest[segment, LENGTH]
        if math.isinf(surcharge) or (left_m < 0.0 and segment < len(rest) - 1):
            return surcharge < math.inf
    return _is_straight(rig, hitch_rad)


@compiled_allocating
def _short_cut(space: RigSpace, rig: Rig, goal: Pose, rest: Floats, hitch_rad: float, to_beat: float) -> Floats:
    """The cheapest of each radius is tried. It has no segments if none will do."""
    best = np.zeros((0, 2))
    for wider in _WIDER:
        curves = curves_between(DUBINS, tractor_pose(rig), goal, wider * space.radius_m)
        cost, curve = math.inf, best
        for each in curves:
            if curve_cost(space, each) < cost:
                cost, curve = curve_cost(space, each), each
        if cost < to_beat:
            surcharge, end = drive_curve(space, rig, curve, to_beat - cost)
            if surcharge < math.inf and _goes_on(space, end, rest, hitch_rad):
                best, to_beat = curve, cost + surcharge
    return best


def _straightened(space: RigSpace, start: Rig, curve: Floats, hitch_rad: float) -> tuple[Floats, Rig]:
    """With one curve in place of as many arcs as it can stand for at no more cost, and the rig at the end."""
    poses, costs = _stations(space, start, curve)
    parts, at, rig = [], 0, start
    while at < len(curve):
        reach, part = len(curve) - 1 - at, curve[:0]
        while reach > 1 and not len(part):
            to_beat = costs[at + reach] - costs[at] + space.ways.steer_cost_m
            part = _short_cut(space, rig, Pose(*poses[at + reach]), curve[at + reach :], hitch_rad, to_beat)
            reach = reach if len(part) else reach * 2 // 3
        part, at = (part, at + reach) if len(part) else (curve[at : at + 1], at + 1)
        for curvature, length_m in part.tolist():
            rig = towed_along(space.outline, rig, curvature, length_m)
        parts.append(part)
    return np.vstack(parts), rig


@compiled_allocating
def _stations(space: RigSpace, rig: Rig, curve: Floats) -> tuple[Floats, Floats]:
    """The pose at the start of each segment, and the cost up to there."""
    poses, costs, cost, before = np.empty((len(curve), 3)), np.empty(len(curve)), 0.0, 0.0
    for segment in range(len(curve)):
        (poses[segment, 0], poses[segment, 1], poses[segment, 2]), costs[segment] = tractor_pose(rig), cost
        curvature, length_m = curve[segment, CURVATURE], curve[segment, LENGTH]
        # An arc that only just fitted may not do so at other samples.
        cost += min(drive_arc(space, rig, curvature, length_m, math.inf)[0], space.ways.snug_weight * length_m)
        cost += arc_cost(space, before, curvature, length_m)
        rig, before = towed_along(space.outline, rig, curvature, length_m), curvature
    return poses, costs


def _in_pieces(curve: Floats) -> Floats:
    """The last segment, which is the run-in, stays whole."""
    counts = np.append(np.ceil(curve[:-1, LENGTH] / _PIECE_M).astype(np.int64), 1)
    return np.column_stack([curve[:, CURVATURE], curve[:, LENGTH] / np.maximum(counts, 1)]).repeat(counts, axis=0)


def way_to(space: RigSpace, start: Rig, goals: Goals, lattice: Lattice | None = None) -> RigWay | None:
    """A lattice that is given must lead to the goals' entries."""
    if lattice is None:
        lattice = lattice_to(space, goals.entries(), tractor_pose(start))
    nodes, entries = rows(_RigNode, len(_STEERS) * space.ways.poses), np.vstack([*map(goals.entries, _RUN_IN_SHARES)])
    root = nodes[0]
    (root.x_m, root.y_m, root.yaw_rad, root.cart_yaw_rad) = start
    root.left = cost_from(space, lattice, tractor_pose(start))
    last, entry, shot = _grow(space, lattice, entries, goals.hitch_rad, nodes)
    if last < 0:
        return None
    arcs, parents, curvatures = [], nodes["parent"], nodes["curvature"]
    while last:
        arcs.append((curvatures[last], space.ways.step_m))
        last = parents[last]
    curve, _ = _straightened(space, start, np.vstack([*arcs[::-1], shot]), goals.hitch_rad)
    curve, end = _straightened(space, start, _in_pieces(curve), goals.hitch_rad)  # This cuts the first one's corners.
    return RigWay(start, curve, end, entry % len(goals.poses))


@compiled_allocating
def can_leave(space: RigSpace, start: Rig) -> bool:
    """Whether some way leads `escape_m` on. It is a quick test for a dead end, depth first."""
    stack, seen = [(start, 0.0)], {-1: False}
    while stack:
        rig, driven_m = stack.pop()
        if driven_m >= space.ways.escape_m:
            return True
        for steer in _STEERS[::-1]:
            surcharge, end = drive_arc(space, rig, steer / space.radius_m, space.ways.step_m, math.inf)
            if surcharge < math.inf and _key(end, True) not in seen:
                seen[_key(end, True)] = True
                stack.append((end, driven_m + space.ways.step_m))
    return False
