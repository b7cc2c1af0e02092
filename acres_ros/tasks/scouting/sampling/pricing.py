"""What a way through a field costs, in metres of lane, and the cheapest curve between two poses."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Ints
from acres_ros.farm.ground import GroundClass, class_at
from acres_ros.geometry.curves import CURVATURE, LENGTH, MAX_SEGMENTS, curves_between
from acres_ros.geometry.paths import Path, poses_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.checks import Misfit, Room, curve_score, misfit_at
from acres_ros.runtime.sampling_settings import WaySettings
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


def off_row_m(rows: RowHeadings, path: Path, row_rad: float) -> float:
    """How much of a path crosses rows."""
    is_across = [off_row_rad(rows, Pose(*pose)) > row_rad for pose in poses_of(path)[1:].tolist()]
    return float(np.diff(path["s_m"])[is_across].sum())


@compiled
def _crop_weight(pricing: Pricing, pose: Pose) -> float:
    """The mean of the vehicle's two sides."""
    weights, vehicle, total = pricing.weights, pricing.room.vehicle, 0.0
    off_rad = off_row_rad(pricing.rows, pose)
    own = weights.row_weight if off_rad <= weights.row_rad else weights.off_row_weight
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


@compiled_allocating
def weights_at(pricing: Pricing, poses: Floats) -> Floats:
    """What a metre counts at each pose of a line. It is infinite where the vehicle does not fit."""
    weights = np.full(len(poses), math.inf)
    for index in range(len(poses)):
        pose = Pose(poses[index, 0], poses[index, 1], poses[index, 2])
        if misfit_at(pricing.line_room, pose) == Misfit.NONE:
            weights[index] = 1.0 + _crop_weight(pricing, pose)
    return weights


@compiled
def _curve_cost(pricing: Pricing, start: Pose, curve: Floats, to_beat: float) -> float:
    cost, pose = 0.0, start
    for segment in range(len(curve)):
        curvature, length_m = curve[segment, CURVATURE], curve[segment, LENGTH]
        steps = math.ceil(length_m / _STEP_M)
        for step in range(steps):
            cost += (
                _crop_weight(pricing, along_arc(pose, curvature, length_m * (step + 0.5) / steps)) * length_m / steps
            )
            if cost >= to_beat:
                return math.inf
        pose = along_arc(pose, curvature, length_m)
    return cost + curve_score(pricing.room, start, curve, to_beat - cost)


@compiled_allocating
def best_links(pricing: Pricing, words: Ints, starts: Floats, goals: Floats, halts: Ints) -> tuple[Floats, Floats]:
    """The cost and the curve from each start to its goal. One that `halts` is nearly straight or has a run-in."""
    costs, best = np.full(len(starts), math.inf), np.zeros((len(starts), MAX_SEGMENTS, 2))
    for link in range(len(starts)):
        start, goal = (
            Pose(starts[link, 0], starts[link, 1], starts[link, 2]),
            Pose(goals[link, 0], goals[link, 1], goals[link, 2]),
        )
        for run_in_m in (0.0, pricing.run_in_m):
            if run_in_m > 0.0 and not halts[link]:
                continue
            curves = curves_between(words, start, along_arc(goal, 0.0, -run_in_m), pricing.radius_m)
            curves[:, -1, LENGTH] = run_in_m
            lengths_m = curves[:, :, LENGTH].sum(axis=1)
            for index in np.argsort(lengths_m):
                curve = curves[index]
                turn_rad = np.abs(curve[:, CURVATURE] * curve[:, LENGTH]).sum()
                is_abrupt = halts[link] and run_in_m == 0.0 and turn_rad > pricing.weights.straight_rad
                if is_abrupt or (halts[link] and lengths_m[index] < pricing.shortest_m):
                    continue
                cost = _curve_cost(pricing, start, curve, costs[link])
                if cost < costs[link]:
                    costs[link], best[link] = cost, curve
    return costs, best
