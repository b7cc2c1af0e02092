"""How much of the way ahead or behind the lidar has looked at. A direction with no measurement is not a clear one."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.estimation.perception import (
    SCANS,
    TRAIL,
    VIEWS,
    PerceptionParams,
    PerceptionState,
    is_empty,
    is_mapped,
    range_along,
    rays_towards,
    shows,
)
from acres_ros.geometry.boxes import Box, distance_to_point
from acres_ros.geometry.poses import Pose, along_arc, to_body
from acres_ros.vehicle.body import plan_box

_SPACING_M = 0.25  # Between the places that are tested


@compiled
def _is_in_view(perception: PerceptionParams, sight: PerceptionState, x_m: float, y_m: float) -> bool:
    """Real lidars drop single rays, so a ray beside the place will do, and so will the scan before the last."""
    is_measured = False
    for age in range(min(sight.scans, 2)):
        slot = (sight.scans - 1 - age) % SCANS
        middle, beside, _ = rays_towards(perception.settings, sight, slot, x_m, y_m)
        for ray in range(middle - beside, middle + beside + 1):
            if range_along(sight, slot, ray) == -math.inf:
                return False
            is_measured |= range_along(sight, slot, ray) >= 0.0
    return is_measured


@compiled
def _was_free(perception: PerceptionParams, sight: PerceptionState, x_m: float, y_m: float) -> bool:
    """Whether the vehicle has stood there or looked through there. The map answers for ground beside its outlines."""
    for slot in range(SCANS, SCANS + min(sight.views, VIEWS)):
        if is_empty(perception, sight, slot, x_m, y_m):
            return True
    for slot in range(min(sight.trail, TRAIL)):
        at_x_m, at_y_m = sight.trail_x_m[slot], sight.trail_y_m[slot]
        if abs(at_x_m - x_m) + abs(at_y_m - y_m) < 2.0 * perception.vehicle.length_m:
            box = plan_box(perception.vehicle, at_x_m, at_y_m, sight.trail_yaw_rad[slot])
            if distance_to_point(box, x_m, y_m) < _SPACING_M:
                return True
    return is_mapped(perception.ground, x_m, y_m, perception.settings.near_m)


@compiled
def _leading_place(box: Box, along_m: float, number: int, count: int) -> tuple[float, float]:
    """One of the places across the end of the box that leads, from its right corner to its left."""
    ahead_m, left_m = math.copysign(box.half_length_m, along_m), box.half_width_m * (2.0 * number / count - 1.0)
    east_m, north_m = to_body(ahead_m, left_m, box.cos_yaw, -box.sin_yaw)
    return box.x_m + east_m, box.y_m + north_m


@compiled_apart
def _is_known(
    perception: PerceptionParams, sight: PerceptionState, pose: Pose, curvature: float, along_m: float, recalls: bool
) -> bool:
    """Whether all of the vehicle's leading end, so far along an arc, is in view or, if it recalls, was free."""
    at, count = along_arc(pose, curvature, along_m), math.ceil(perception.vehicle.width_m / _SPACING_M)
    box = plan_box(perception.vehicle, at.x_m, at.y_m, at.yaw_rad)
    for number in range(count + 1):
        x_m, y_m = _leading_place(box, along_m, number, count)
        if not (_is_in_view(perception, sight, x_m, y_m) or (recalls and _was_free(perception, sight, x_m, y_m))):
            return False
    return True


@compiled
def in_view_m(
    perception: PerceptionParams, sight: PerceptionState, pose: Pose, curvature: float, wanted_m: float
) -> float:
    """How far the vehicle can go along an arc and stay on ground that is in view. `wanted_m` is negative backwards."""
    newest, box = (sight.scans - 1) % SCANS, plan_box(perception.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    range_m, most_m = min(float(sight.max_range_m), perception.settings.range_m), abs(wanted_m)
    for side in range(2):
        x_m, y_m = _leading_place(box, wanted_m, side, 1)
        most_m = min(most_m, range_m - math.hypot(x_m - sight.lidar_x_m[newest], y_m - sight.lidar_y_m[newest]))
    along_m = perception.settings.near_m
    while sight.gaps > 0 and along_m < most_m:
        if not _is_known(perception, sight, pose, curvature, math.copysign(along_m, wanted_m), False):
            return along_m - _SPACING_M
        along_m += _SPACING_M
    return most_m


@compiled
def _was_shown(perception: PerceptionParams, sight: PerceptionState, x_m: float, y_m: float) -> bool:
    """The body pitches whenever the speed changes, so any of the last scans will do."""
    for age in range(min(sight.scans, SCANS // 2)):
        if shows(perception, sight, (sight.scans - 1 - age) % SCANS, x_m, y_m):
            return True
    return False


@compiled_apart
def over_ground_m(
    perception: PerceptionParams, sight: PerceptionState, pose: Pose, curvature: float, wanted_m: float
) -> float:
    """As `in_view_m`, up to where a crest drops away under the scan, or a hillside rises into it."""
    along_m = 0.0
    while along_m < abs(wanted_m):
        at = along_arc(pose, curvature, math.copysign(along_m + 2.0 * _SPACING_M, wanted_m))
        box = plan_box(perception.vehicle, at.x_m, at.y_m, at.yaw_rad)
        for side in range(2):
            x_m, y_m = _leading_place(box, wanted_m, side, 1)
            if not _was_shown(perception, sight, x_m, y_m):
                return along_m
        along_m += 2.0 * _SPACING_M
    return abs(wanted_m)


@compiled
def was_seen_free(
    perception: PerceptionParams, sight: PerceptionState, pose: Pose, curvature: float, direction: float
) -> bool:
    """Whether the next bit of an arc that is out of view is known from before."""
    return _is_known(perception, sight, pose, curvature, direction * perception.settings.near_m, True)
