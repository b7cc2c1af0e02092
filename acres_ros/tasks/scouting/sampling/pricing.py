"""What a way through a field costs, in metres of lane, and the cheapest curve between two poses."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.ground import GroundClass, class_at
from acres_ros.geometry.curves import CURVATURE, LENGTH, MAX_SEGMENTS, curves_between
from acres_ros.geometry.paths import Path, poses_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.checks import Misfit, Room, curve_score, misfit_at
from acres_ros.runtime.settings import WaySettings
from acres_ros.tasks.scouting.sampling.site import ROW_CELL_M, RowHeadings

_STEP_M = 1.0


class Pricing(NamedTuple):
    room: Room  # Its own price for crop is left at nothing.
    line_room: Room  # For loops and rows, which a driver holds more closely than a turn, and for a finished route
    rows: RowHeadings
    weights: WaySettings
    radius_m: float
    run_in_m: float
    shortest_m: float  # A driver takes a stop that is nearer as reached.


@compiled
def off_row_rad(rows: RowHeadings, pose: Pose) -> float:
    """NaN where there are no rows."""
    row, column = (pose.y_m - rows.south_m) / ROW_CELL_M, (pose.x_m - rows.west_m) / ROW_CELL_M
    if not (0.0 <= row < rows.headings_rad.shape[0] and 0.0 <= column < rows.headings_rad.shape[1]):
        return math.nan
    return abs((pose.yaw_rad - rows.headings_rad[int(row), int(column)] + math.pi / 2) % math.pi - math.pi / 2)


def off_row_m(rows: RowHeadings, path: Path, drift_rad: float) -> float:
    """How much of a path crosses rows."""
    is_across = [off_row_rad(rows, Pose(*pose)) > drift_rad for pose in poses_of(path)[1:].tolist()]
    return float(np.diff(path["s_m"])[is_across].sum())


@compiled_apart
def crop_weight(pricing: Pricing, pose: Pose) -> float:
    """The mean of the vehicle's two sides."""
    weights, vehicle, total = pricing.weights, pricing.room.vehicle, 0.0
    off_rad = off_row_rad(pricing.rows, pose)
    own = weights.row_weight + weights.off_row_weight * (off_rad if off_rad <= weights.row_rad else 1.0)
    own = weights.crop_weight if math.isnan(off_rad) else own
    east_m, north_m = -math.sin(pose.yaw_rad) * vehicle.width_m / 2, math.cos(pose.yaw_rad) * vehicle.width_m / 2
    for side in (-1.0, 1.0):
        kind = class_at(pricing.room.ground, pose.x_m + side * east_m, pose.y_m + side * north_m)
        if kind == GroundClass.HARVEST:
            total += own
        elif kind == GroundClass.CROP:
            total += weights.other_crop_weight
        elif kind == GroundClass.EDGE_BAND:
            total += weights.band_weight
    return total / 2.0


@compiled_apart
def mean_weight(pricing: Pricing, poses: Floats) -> float:
    """What a metre counts along a line, or infinity if the vehicle does not fit."""
    total = 0.0
    for index in range(len(poses)):
        pose = Pose(poses[index, 0], poses[index, 1], poses[index, 2])
        if misfit_at(pricing.line_room, pose) != Misfit.NONE:
            return math.inf
        total += 1.0 + crop_weight(pricing, pose)
    return total / len(poses)


@compiled_apart
def _curve_cost(pricing: Pricing, start: Pose, curve: Floats, to_beat: float) -> float:
    cost, pose = 0.0, start
    for segment in range(len(curve)):
        curvature, length_m = curve[segment, CURVATURE], curve[segment, LENGTH]
        steps = math.ceil(length_m / _STEP_M)
        for step in range(steps):
            cost += crop_weight(pricing, along_arc(pose, curvature, length_m * (step + 0.5) / steps)) * length_m / steps
            if cost >= to_beat:
                return math.inf
        pose = along_arc(pose, curvature, length_m)
    return cost + curve_score(pricing.room, start, curve, to_beat - cost)


@compiled
def _best_curve(pricing: Pricing, start: Pose, curves: Floats, halts: bool, to_beat: float) -> tuple[float, int]:
    """Before a halt a curve must be nearly straight, unless its last segment is a run-in."""
    best = -1
    for index in range(len(curves)):
        curve, length_m, turn_rad = curves[index], 0.0, 0.0
        for segment in range(MAX_SEGMENTS):
            length_m += curve[segment, LENGTH]
            turn_rad += abs(curve[segment, CURVATURE]) * curve[segment, LENGTH]
        is_abrupt = curve[MAX_SEGMENTS - 1, LENGTH] == 0.0 and turn_rad > pricing.weights.straight_rad
        if not (halts and (is_abrupt or length_m < pricing.shortest_m)):
            cost = _curve_cost(pricing, start, curve, to_beat)
            to_beat, best = (cost, index) if cost < to_beat else (to_beat, best)
    return to_beat, best


@compiled_allocating
def find_links(pricing: Pricing, words: Ints, ends: Floats, halts: Bools, costs: Floats, best: Floats) -> None:
    """Fills in the cost and the curve for each row of `ends`, which holds a start and a goal."""
    for link in range(len(ends)):
        start = Pose(ends[link, 0], ends[link, 1], ends[link, 2])
        goal = Pose(ends[link, 3], ends[link, 4], ends[link, 5])
        for run_ins in range(2 if halts[link] else 1):
            curves = curves_between(words, start, along_arc(goal, 0.0, -run_ins * pricing.run_in_m), pricing.radius_m)
            for curve in curves:
                curve[MAX_SEGMENTS - 1, LENGTH] = run_ins * pricing.run_in_m
            costs[link], index = _best_curve(pricing, start, curves, halts[link], costs[link])
            for segment in range(MAX_SEGMENTS if index >= 0 else 0):
                for column in (CURVATURE, LENGTH):
                    best[link, segment, column] = curves[index, segment, column]
