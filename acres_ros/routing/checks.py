"""Whether the vehicle fits at a pose, and what a curve costs if it fits all along."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Ints
from acres_ros.farm.ground import Ground, GroundClass, class_at, deep_in_crop, inside_map_m, obstacle_distance_m
from acres_ros.farm.terrain import is_hilly, steepness, tilt_at
from acres_ros.geometry.curves import CURVATURE, LENGTH, MAX_SEGMENTS, curves_between
from acres_ros.geometry.paths import SPACING_M, Path
from acres_ros.geometry.poses import Pose, along_arc, to_body, wrap
from acres_ros.routing.settings import RoutingSettings
from acres_ros.vehicle.body import Vehicle, plan_box

NO_SPIN_RAD, NO_STRAIGHT_M = 0.05, 1e-3
_SPIN_SAMPLES = 12


class Misfit(IntEnum):
    NONE = 0
    OBSTACLE = 1
    MAP_EDGE = 2
    CROP = 3
    SLOPE = 4


CAUSES = {
    Misfit.OBSTACLE: "the vehicle would come too close to an obstacle",
    Misfit.MAP_EDGE: "the vehicle would come too close to the map's edge",
    Misfit.CROP: "the vehicle would go too deep into crop",
    Misfit.SLOPE: "the ground is too steep for the vehicle",
}


class Room(NamedTuple):
    """The ground, the vehicle, and the margins that it must keep."""

    ground: Ground
    vehicle: Vehicle
    rules: RoutingSettings
    obstacle_margin_m: float
    crop_depth_m: float
    slope_margin_rad: float = 0.0


@compiled
def misfit_at(room: Room, pose: Pose) -> int:
    box = plan_box(room.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    if inside_map_m(room.ground, pose.x_m, pose.y_m) < room.rules.map_margin_m:
        return Misfit.MAP_EDGE.value
    if obstacle_distance_m(room.ground, box, room.obstacle_margin_m) < room.obstacle_margin_m:
        return Misfit.OBSTACLE.value
    if deep_in_crop(room.ground, box.x_m, box.y_m, room.crop_depth_m):
        return Misfit.CROP.value
    if is_hilly(room.ground.terrain):
        tilt = tilt_at(room.ground.terrain, room.vehicle, pose.x_m, pose.y_m, box.cos_yaw, box.sin_yaw)
        if steepness(room.vehicle, tilt) > -room.slope_margin_rad:
            return Misfit.SLOPE.value
    return Misfit.NONE.value


@compiled
def first_misfit(room: Room, path: Path) -> tuple[int, int]:
    """The first point of the path where the vehicle does not fit, and why."""
    for index in range(len(path)):
        misfit = misfit_at(room, Pose(path[index].x_m, path[index].y_m, path[index].yaw_rad))
        if misfit != Misfit.NONE:
            return index, misfit
    return 0, Misfit.NONE.value


@compiled
def plain_score(rules: RoutingSettings, curve: Floats) -> float:
    """Length, with backward metres weighted and each cusp priced. The vehicle comes and goes on forwards."""
    score, backwards = 0.0, False
    for segment in range(len(curve)):
        length_m = curve[segment, LENGTH]
        if length_m != 0.0:
            score += (rules.backward_weight if length_m < 0.0 else 1.0) * abs(length_m)
            score += rules.cusp_cost_m * (backwards != (length_m < 0.0))
            backwards = length_m < 0.0
    return score + rules.cusp_cost_m * backwards


@compiled
def _surcharge(room: Room, pose: Pose) -> float:
    """How many times more a metre counts here: on crop, or near an obstacle."""
    rules, box = room.rules, plan_box(room.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    nearness = 1.0 - obstacle_distance_m(room.ground, box, rules.wary_margin_m) / rules.wary_margin_m
    on_crop = class_at(room.ground, pose.x_m, pose.y_m) == GroundClass.CROP
    surcharge = (rules.crop_weight - 1.0) * on_crop + rules.wary_weight * nearness**2
    for side in range(2 if rules.nose_crop_weight > 0.0 else 0):
        east_m, north_m = to_body(box.half_length_m, (2 * side - 1) * box.half_width_m, box.cos_yaw, -box.sin_yaw)
        if class_at(room.ground, box.x_m + east_m, box.y_m + north_m) == GroundClass.CROP:
            surcharge += rules.nose_crop_weight
    return surcharge


@compiled
def curve_score(room: Room, start: Pose, curve: Floats, to_beat: float) -> float:
    """The score with its surcharges, or infinity if the curve does not fit or is no better than `to_beat`."""
    score = plain_score(room.rules, curve)
    for segment in range(len(curve)):
        curvature, length_m = curve[segment, CURVATURE], curve[segment, LENGTH]
        steps = math.ceil(abs(length_m) / SPACING_M)
        for step in range(1, steps + 1):
            pose = along_arc(start, curvature, length_m * step / steps)
            if score >= to_beat or misfit_at(room, pose) != Misfit.NONE:
                return math.inf
            score += _surcharge(room, pose) * abs(length_m) / steps
        start = along_arc(start, curvature, length_m)
    return score if score < to_beat else math.inf


@compiled_allocating
def best_curve(
    room: Room, words: Ints, radius_m: float, starts: Floats, goals: Floats, apart_rad: float
) -> tuple[float, int, int, Floats]:
    """The score, start, goal and curve of the best fit between two lists of poses at least `apart_rad` apart."""
    best_score, best_start, best_goal, best = math.inf, 0, 0, np.zeros((MAX_SEGMENTS, 2))
    for i in range(len(starts)):
        start = Pose(starts[i, 0], starts[i, 1], starts[i, 2])
        for j in range(len(goals)):
            goal = Pose(goals[j, 0], goals[j, 1], goals[j, 2])
            too_far = math.hypot(goal.x_m - start.x_m, goal.y_m - start.y_m) >= best_score
            if too_far or abs(wrap(goal.yaw_rad - start.yaw_rad)) < apart_rad:
                continue
            for curve in curves_between(words, start, goal, radius_m):
                score = curve_score(room, start, curve, best_score)
                if score < best_score:
                    best_score, best_start, best_goal, best = score, i, j, curve
    return best_score, best_start, best_goal, best


@compiled
def _spin_score(room: Room, x_m: float, y_m: float, turn_rad: float) -> float:
    """A driver may take either way round, so the whole circle must fit."""
    score = 0.0
    for step in range(_SPIN_SAMPLES if abs(wrap(turn_rad)) > NO_SPIN_RAD else 0):
        pose = Pose(x_m, y_m, math.tau * step / _SPIN_SAMPLES)
        if misfit_at(room, pose) != Misfit.NONE:
            return math.inf
        score += (room.rules.cusp_cost_m + _surcharge(room, pose)) / _SPIN_SAMPLES
    return score


@compiled_allocating
def best_spins(room: Room, starts: Floats, goals: Floats, apart_rad: float) -> tuple[float, int, int]:
    """As `best_curve`, for a turn on the spot, a straight and another such turn. Any of the three may be left out."""
    best_score, best_start, best_goal, straight = math.inf, 0, 0, np.zeros((1, 2))
    for i in range(len(starts)):
        for j in range(len(goals)):
            (x_m, y_m, yaw_rad), (to_x_m, to_y_m, to_rad) = starts[i], goals[j]
            straight[0, LENGTH] = length_m = math.hypot(to_x_m - x_m, to_y_m - y_m)
            if length_m >= best_score or abs(wrap(to_rad - yaw_rad)) < apart_rad:
                continue
            bearing = math.atan2(to_y_m - y_m, to_x_m - x_m) if length_m > NO_STRAIGHT_M else yaw_rad
            first, second = (
                _spin_score(room, x_m, y_m, bearing - yaw_rad),
                _spin_score(room, to_x_m, to_y_m, to_rad - bearing),
            )
            if first == 0.0 or second == 0.0 or length_m >= 2.0 * SPACING_M:
                score = first + second + curve_score(room, Pose(x_m, y_m, bearing), straight, best_score)
                if score < best_score:
                    best_score, best_start, best_goal = score, i, j
    return best_score, best_start, best_goal


@compiled
def least_room_m(ground: Ground, vehicle: Vehicle, path: Path, reach_m: float) -> float:
    """Between the swept box and any obstacle, up to `reach_m`."""
    for point in path:
        reach_m = obstacle_distance_m(ground, plan_box(vehicle, point.x_m, point.y_m, point.yaw_rad), reach_m)
    return reach_m
