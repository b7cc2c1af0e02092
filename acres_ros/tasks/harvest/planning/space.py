"""Where a harvester fits as the crop now stands, and what a curve costs there."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Bools, Bytes, Floats
from acres_ros.farm.ground import (
    Ground,
    GroundClass,
    cells_around,
    class_at,
    inside_map_m,
    is_all_bare,
    obstacle_distance_m,
    surface_index,
)
from acres_ros.farm.terrain import is_hilly, steepness, tilt_at
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.curves import CURVATURE, DUBINS, LENGTH, MAX_SEGMENTS, REEDS_SHEPP, curves_between
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.geometry.tilt import Tilt
from acres_ros.routing.settings import RoutingSettings
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, stand_at
from acres_ros.tasks.harvest.fields.permit import Permit, Use, is_permitted
from acres_ros.tasks.harvest.planning.settings import SearchSettings
from acres_ros.tasks.harvest.planning.slope_table import Gait, strain
from acres_ros.vehicle.body import Vehicle, plan_box

WORDS = np.concatenate([REEDS_SHEPP, DUBINS[-2:]])  # The last two are the bulb turns.
COST, DIRECTION = 3, 4  # The columns of a gate after its pose: what it costs to use it, and the gear on its far side
_SAMPLE_M = 0.55


class Space(NamedTuple):
    ground: Ground
    crop: Crop
    permit: Permit
    headland: Bytes  # See `Job.headland`.
    vehicle: Vehicle
    rules: RoutingSettings
    search: SearchSettings
    prices: Floats  # Of a metre, by `surface_index`, against the cheapest ground. Infinity closes it.
    tail_m: float  # So much of the machine behind its front axle must keep off crop.
    climbs: Floats  # See `slope_table`. It is empty on a flat farm.


@compiled
def is_open(space: Space, x_m: float, y_m: float, all_cut: bool) -> bool:
    kind = class_at(space.ground, x_m, y_m)
    if kind == GroundClass.HARVEST:
        return all_cut or stand_at(space.crop, x_m, y_m) != Stand.STANDING
    return kind <= GroundClass.VERGE


@compiled
def use_at(space: Space, x_m: float, y_m: float) -> int:
    """A `Use`. In a field of the job it is -1, unless that is a way too."""
    row, _, column, _ = cells_around(space.ground, x_m, y_m, 0.0, 0.0)
    use = space.permit[row, column]
    return -1 if use != Use.WAY and space.ground.classes[row, column] == GroundClass.HARVEST else use


@compiled
def price_at(space: Space, x_m: float, y_m: float) -> float:
    price = space.prices[surface_index(space.ground, x_m, y_m)]
    return price * space.search.travel_weight if use_at(space, x_m, y_m) == Use.TRAVEL else price


@compiled
def _wheels_fit(space: Space, axle: Box, margin_m: float) -> bool:
    for out_m in (margin_m, -margin_m):
        if not is_permitted(space.ground, space.permit, space.crop, space.vehicle, axle, out_m):
            return False
    return True


@compiled_apart
def _climb_price(space: Space, pose: Pose, gait: int) -> float:
    tilt = tilt_at(
        space.ground.terrain, space.vehicle, pose.x_m, pose.y_m, math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    )
    share = strain(space.climbs, surface_index(space.ground, pose.x_m, pose.y_m), gait, tilt)
    return space.search.strain_weight * share**2 if share <= 1.0 else math.inf


@compiled
def climb_price(space: Space, pose: Pose, gait: int) -> float:
    """What a way up adds to the price of a metre. Infinite if the laden machine would not get up it."""
    return _climb_price(space, pose, gait) if is_hilly(space.ground.terrain) else 0.0


@compiled_apart
def is_too_steep_to_face(space: Space, pose: Pose) -> bool:
    """Whether the laden machine would not get straight up the slope there."""
    tilt = tilt_at(space.ground.terrain, space.vehicle, pose.x_m, pose.y_m, 1.0, 0.0)
    uphill = Tilt(math.hypot(tilt.ahead, tilt.left), 0.0, tilt.up)
    return strain(space.climbs, surface_index(space.ground, pose.x_m, pose.y_m), Gait.DRIVING.value, uphill) > 1.0


@compiled
def gait_of(direction: float) -> int:
    return Gait.BACKING.value if direction < 0.0 else Gait.DRIVING.value


@compiled_allocating
def climb_mask(space: Space, poses: Floats, gait: int) -> Bools:
    mask = np.empty(len(poses), np.bool_)
    for index in range(len(poses)):
        mask[index] = climb_price(space, Pose(poses[index, 0], poses[index, 1], poses[index, 2]), gait) < math.inf
    return mask


@compiled_apart
def is_too_steep(space: Space, pose: Pose) -> bool:
    cos_yaw, sin_yaw = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    tilt = tilt_at(space.ground.terrain, space.vehicle, pose.x_m, pose.y_m, cos_yaw, sin_yaw)
    return steepness(space.vehicle, tilt) > -space.rules.slope_margin_rad


@compiled_apart
def room_m(space: Space, pose: Pose, least_m: float, most_m: float) -> float:
    """To spare beyond the margins to obstacles and to ground that a wheel may not use: `most_m` if there is that much.

    It is minus infinity if there is under `least_m`, and on ground that is too steep.
    """
    vehicle, search = space.vehicle, space.search
    box = plan_box(vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    axle = Box(pose.x_m, pose.y_m, box.cos_yaw, box.sin_yaw, 0.0, 0.0)
    if inside_map_m(space.ground, box.x_m, box.y_m) < box.half_length_m + box.half_width_m:
        return -math.inf
    if is_hilly(space.ground.terrain) and is_too_steep(space, pose):
        return -math.inf
    spare_m = most_m
    while not _wheels_fit(space, axle, search.wheel_m + spare_m):
        if spare_m == least_m:
            return -math.inf
        spare_m = least_m
    most_m = (spare_m + most_m) / 2.0
    distance_m = obstacle_distance_m(space.ground, box, search.obstacle_m + most_m)
    if distance_m < search.obstacle_m + least_m:
        return -math.inf
    return min(max(distance_m - search.obstacle_m, least_m), most_m)


@compiled_apart
def fits(space: Space, pose: Pose, more_m: float, all_cut: bool) -> bool:
    """The whole machine is tested against obstacles, its wheels against the permit, and its body against crop."""
    vehicle, margin_m = space.vehicle, space.search.crop_m + more_m
    cos_yaw, sin_yaw = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    back_m, front_m = -space.tail_m - margin_m, vehicle.front_m - vehicle.header_m + margin_m
    side_m = vehicle.width_m / 2.0 - vehicle.header_overhang_m + margin_m
    along, across = math.ceil((front_m - back_m) / _SAMPLE_M), math.ceil(2.0 * side_m / _SAMPLE_M)
    middle_m = (back_m + front_m) / 2.0
    body = Box(
        pose.x_m + middle_m * cos_yaw, pose.y_m + middle_m * sin_yaw, cos_yaw, sin_yaw, front_m - middle_m, side_m
    )
    for index in range(0 if is_all_bare(space.ground, body) else along + across):
        for sign in (-1.0, 1.0):
            ahead_m, left_m = back_m + (front_m - back_m) * index / along, sign * side_m
            if index > along:
                ahead_m, left_m = back_m if sign < 0.0 else front_m, side_m * (2.0 * (index - along) / across - 1.0)
            x_m, y_m = pose.x_m + ahead_m * cos_yaw - left_m * sin_yaw, pose.y_m + ahead_m * sin_yaw + left_m * cos_yaw
            if not is_open(space, x_m, y_m, all_cut):
                return False
    return room_m(space, pose, more_m, more_m) > -math.inf


@compiled_allocating
def fit_mask(space: Space, poses: Floats, more_m: float, all_cut: bool) -> Bools:
    mask = np.empty(len(poses), np.bool_)
    for index in range(len(poses)):
        mask[index] = fits(space, Pose(poses[index, 0], poses[index, 1], poses[index, 2]), more_m, all_cut)
    return mask


@compiled
def fitting_run(space: Space, poses: Floats) -> int:
    """How many of the poses fit, and can be driven forwards, from the first on."""
    for index in range(len(poses)):
        if not fits(space, pose_of(poses, index), -space.search.snug_m / 2.0, False):
            return index
        if math.isinf(climb_price(space, pose_of(poses, index), Gait.DRIVING.value)):
            return index
    return len(poses)


@compiled
def arc_surcharge(space: Space, start: Pose, curvature: float, length_m: float, clock: float, most: float) -> float:
    """For dear ground, climbs and little room. Infinite if the machine does not fit, or it would be over `most`."""
    steps, total = math.ceil(abs(length_m) / _SAMPLE_M), 0.0
    for step in range(steps, 0, -1):
        pose = along_arc(start, curvature, length_m * step / steps)
        price = price_at(space, pose.x_m, pose.y_m)
        if not fits(space, pose, space.search.roomy_m, False):
            if not fits(space, pose, -space.search.snug_m, False):
                return math.inf
            price *= space.search.tight_weight if fits(space, pose, 0.0, False) else space.search.snug_weight
        price += climb_price(space, pose, gait_of(length_m * clock))
        total += (price - 1.0) * abs(length_m) / steps
        if total >= most:
            return math.inf
    return total


@compiled
def backed_after(backed_m: float, length_m: float) -> float:
    """How far the machine has backed after this signed length. A short way forwards does not end a long reversal."""
    return max(backed_m - length_m, 0.0)


@compiled
def plain_cost(space: Space, curve: Floats, before: float, after: float, clock: float) -> float:
    """Length, reversing, cusps and steering. `clock` is -1 for a curve that will be driven from its end to its start.

    `before` and `after` are the directions of travel on either side of it, in its own order; 0 is a stop.
    """
    rules, radius_m = space.rules, space.search.turn_radii * space.vehicle.min_turn_radius_m
    cost, direction, steered, run_m = 0.0, 0.0, 0.0, 0.0
    for segment in range(len(curve)):
        curvature, length_m = curve[segment, CURVATURE], curve[segment, LENGTH]
        if length_m == 0.0:
            continue
        if length_m * direction < 0.0:
            if run_m < space.search.min_stretch_m:
                return math.inf
            run_m = 0.0
        cost += abs(length_m) * (rules.backward_weight if length_m * clock < 0.0 else 1.0)
        cost += rules.cusp_cost_m * (length_m * (direction if direction else before) < 0.0)
        cost += space.search.steer_cost_m * radius_m * abs(curvature - steered) * min(abs(length_m), 1.0)
        run_m += abs(length_m) + (space.search.min_stretch_m if direction == 0.0 and length_m * before > 0.0 else 0.0)
        direction, steered = math.copysign(1.0, length_m), curvature
        if length_m * clock < 0.0 and run_m > space.search.backing_m:
            return math.inf
    if direction != 0.0 and direction != after and run_m < space.search.min_stretch_m:
        return math.inf
    return cost + rules.cusp_cost_m * ((direction if direction else before) * after < 0.0)


@compiled_allocating
def best_shot(
    space: Space, start: Pose, goal: Pose, before: float, after: float, clock: float, to_beat: float
) -> tuple[float, Floats]:
    """The cheapest single curve that fits and costs less than `to_beat`; else infinity."""
    curves = curves_between(WORDS, start, goal, space.search.turn_radii * space.vehicle.min_turn_radius_m)
    costs, best, best_cost = np.empty(len(curves)), np.zeros((MAX_SEGMENTS, 2)), math.inf
    for index in range(len(curves)):
        costs[index] = plain_cost(space, curves[index], before, after, clock)
    for _ in range(len(curves)):
        index, pose = 0, start
        for other in range(len(costs)):  # For `np.argmin`, every run would import SciPy's linear algebra.
            index = other if costs[other] < costs[index] else index
        cost, costs[index] = costs[index], math.inf
        if cost >= to_beat:
            break
        for segment in range(MAX_SEGMENTS):
            curvature, length_m = curves[index, segment, CURVATURE], curves[index, segment, LENGTH]
            if cost < to_beat:
                cost += arc_surcharge(space, pose, curvature, length_m, clock, to_beat - cost)
            pose = along_arc(pose, curvature, length_m)
        if cost < to_beat:
            best, best_cost, to_beat = curves[index], cost, cost
    return best_cost, best


@compiled
def pose_of(gates: Floats, index: int) -> Pose:
    return Pose(gates[index, 0], gates[index, 1], gates[index, 2])


@compiled_allocating
def best_direct(space: Space, starts: Floats, goals: Floats, to_beat: float) -> tuple[float, int, int, Floats]:
    """The cheapest single curve between two lists of gates."""
    best_cost, best_start, best_goal, best = math.inf, 0, 0, np.zeros((MAX_SEGMENTS, 2))
    for i in range(len(starts)):
        for j in range(len(goals)):
            start, goal, dues = pose_of(starts, i), pose_of(goals, j), starts[i, COST] + goals[j, COST]
            if dues + math.hypot(goal.x_m - start.x_m, goal.y_m - start.y_m) < to_beat:
                cost, curve = best_shot(
                    space, start, goal, starts[i, DIRECTION], goals[j, DIRECTION], 1.0, to_beat - dues
                )
                if cost < math.inf:
                    best_cost, best_start, best_goal, best, to_beat = cost + dues, i, j, curve, cost + dues
    return best_cost, best_start, best_goal, best
