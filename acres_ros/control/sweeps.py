"""The shield's sweeps: how far the vehicle's box is free along an arc, in a turn on the spot and along the route."""

import math
from typing import NamedTuple

from acres_ros.control.settings import ShieldSettings
from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.estimation.perception import PerceptionParams, PerceptionState, Seen
from acres_ros.estimation.visibility import in_view_m
from acres_ros.farm.ground import obstacle_distance_m
from acres_ros.geometry.boxes import Box, distance_to_point
from acres_ros.geometry.paths import (
    Path,
    Place,
)
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.vehicle.body import Vehicle, plan_box
from acres_ros.vehicle.outline import Outline, cart_box, towed_yaw_rad

_SWEEP_M = 0.25
_NEARER_M = 1e-3


class ShieldParams(NamedTuple):
    perception: PerceptionParams
    vehicle: Vehicle
    settings: ShieldSettings
    wheel_deg_per_rad: float


class Hit(NamedTuple):
    free_m: float
    cause: int
    x_m: float
    y_m: float


@compiled
def stopping_m(settings: ShieldSettings, speed_mps: float) -> float:
    return settings.rest_m + speed_mps * (settings.reaction_s + speed_mps / (2.0 * settings.braking_mps2))


@compiled
def margin_for(settings: ShieldSettings, seen: int, still_m: float, speed_mps: float) -> float:
    """What moves gets the room that it can cross while the vehicle stops."""
    stopping_s = settings.reaction_s + speed_mps / settings.braking_mps2
    if seen == Seen.MOVING_PERSON:
        return max(settings.mover_margin_m + settings.person_speed_mps * stopping_s, settings.person_margin_m)
    if seen == Seen.MOVING_THING:
        return settings.mover_margin_m + settings.mover_speed_mps * stopping_s
    return settings.person_margin_m if seen == Seen.PERSON else still_m


@compiled
def _has_come_up(settings: ShieldSettings, sight: PerceptionState, now: Box, x_m: float, y_m: float) -> bool:
    """Whether the person with this return stands nearer than the shield would have let the vehicle go."""
    for index in range(sight.count):
        is_same = math.hypot(sight.x_m[index] - x_m, sight.y_m[index] - y_m) < settings.person_beside_m
        if is_same and distance_to_point(now, sight.x_m[index], sight.y_m[index]) < settings.person_came_m:
            return True
    return False


@compiled_apart
def _touched(
    settings: ShieldSettings,
    sight: PerceptionState,
    now: Box,
    box: Box,
    still_m: float,
    speed_mps: float,
    is_route: bool,
) -> int:
    """The first return within its margin of the box, or -1. The speed is signed.

    The vehicle may always draw away from one that is still, and may back out past one that it already stands beside.
    It may also leave a person who has come up to it and stands, or each would wait for the other. The planner
    keeps the route clear of the team's other machines.
    """
    for index in range(sight.count):
        x_m, y_m, seen = sight.x_m[index], sight.y_m[index], sight.seen[index]
        distance_m = distance_to_point(box, x_m, y_m)
        if distance_m >= margin_for(settings, seen, still_m, abs(speed_mps)) or (is_route and seen == Seen.MACHINE):
            continue
        now_m = distance_to_point(now, x_m, y_m)
        least_m = now_m - _NEARER_M
        if seen == Seen.THING and speed_mps < 0.0 and now_m < settings.route_margin_m:
            least_m = min(least_m, settings.backing_margin_m)
        if seen == Seen.PERSON and _has_come_up(settings, sight, now, x_m, y_m):
            least_m = min(least_m, settings.person_beside_m)
        if Seen.MOVING_THING <= seen <= Seen.MOVING_PERSON or distance_m < least_m:
            return index
    return -1


@compiled_apart
def on_arc(params: ShieldParams, sight: PerceptionState, pose: Pose, curvature: float, speed_mps: float) -> Hit:
    """Up to the stopping distance from this signed speed."""
    settings, ground = params.settings, params.perception.ground
    now, reach_m = plan_box(params.vehicle, pose.x_m, pose.y_m, pose.yaw_rad), stopping_m(settings, abs(speed_mps))
    # No corner of the box goes twice as far as the axle.
    mapped_m = obstacle_distance_m(ground, now, 2.0 * reach_m + settings.mapped_margin_m)
    near_map = mapped_m < 2.0 * reach_m + settings.mapped_margin_m
    least_m = min(settings.mapped_margin_m, mapped_m - _NEARER_M)
    steps = math.ceil(reach_m / _SWEEP_M) if near_map or sight.count > 0 else 0
    for step in range(1, steps + 1):
        free_m = reach_m * (step - 1) / steps
        at = along_arc(pose, curvature, math.copysign(reach_m * step / steps, speed_mps))
        box = plan_box(params.vehicle, at.x_m, at.y_m, at.yaw_rad)
        index = _touched(settings, sight, now, box, settings.thing_margin_m, speed_mps, False)
        if index >= 0:
            return Hit(free_m, sight.seen[index], sight.x_m[index], sight.y_m[index])
        if near_map and obstacle_distance_m(ground, box, settings.mapped_margin_m) < max(least_m, _NEARER_M):
            ahead_m = math.copysign(box.half_length_m, speed_mps)
            return Hit(free_m, Seen.MAPPED.value, box.x_m + ahead_m * box.cos_yaw, box.y_m + ahead_m * box.sin_yaw)
    return Hit(math.inf, Seen.NOTHING.value, 0.0, 0.0)


@compiled_apart
def behind_on_arc(
    settings: ShieldSettings,
    sight: PerceptionState,
    outline: Outline,
    rig: tuple[Pose, float],
    arc: tuple[float, float],
) -> Hit:
    """As `on_arc`, for a cart. `rig` has the tractor's pose and the cart's yaw, and `arc` a curvature and a speed."""
    (pose, cart_yaw_rad), (curvature, speed_mps) = rig, arc
    now, reach_m, before = cart_box(outline, pose, cart_yaw_rad), stopping_m(settings, abs(speed_mps)), pose
    steps = math.ceil(reach_m / _SWEEP_M) if sight.count > 0 else 0
    for step in range(1, steps + 1):
        at = along_arc(pose, curvature, math.copysign(reach_m * step / steps, speed_mps))
        cart_yaw_rad, before = towed_yaw_rad(outline, cart_yaw_rad, before, at), at
        box = cart_box(outline, at, cart_yaw_rad)
        index = _touched(settings, sight, now, box, settings.thing_margin_m, speed_mps, False)
        if index >= 0:
            return Hit(reach_m * (step - 1) / steps, sight.seen[index], sight.x_m[index], sight.y_m[index])
    return Hit(math.inf, Seen.NOTHING.value, 0.0, 0.0)


@compiled
def lidar_works(params: ShieldParams, sight: PerceptionState, pose: Pose) -> bool:
    settings, margin_m = params.settings, params.settings.person_margin_m
    view_m = in_view_m(params.perception, sight, pose, 0.0, stopping_m(settings, settings.max_speed_mps) + margin_m)
    return view_m > stopping_m(settings, settings.creep_mps) + margin_m


@compiled_apart
def on_spot(params: ShieldParams, sight: PerceptionState, pose: Pose, rate_radps: float) -> Hit:
    """The next part of a turn on the spot."""
    settings, ground = params.settings, params.perception.ground
    now = plan_box(params.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    least_m = obstacle_distance_m(ground, now, settings.mapped_margin_m + _NEARER_M) - _NEARER_M
    steps = math.ceil(settings.spin_ahead_rad * params.vehicle.length_m / _SWEEP_M)
    for step in range(1, steps + 1):
        yaw_rad = pose.yaw_rad + math.copysign(settings.spin_ahead_rad * step / steps, rate_radps)
        box = plan_box(params.vehicle, pose.x_m, pose.y_m, yaw_rad)
        index = _touched(settings, sight, now, box, settings.thing_margin_m, 0.0, False)
        if index >= 0:
            return Hit(0.0, sight.seen[index], sight.x_m[index], sight.y_m[index])
        if obstacle_distance_m(ground, box, settings.mapped_margin_m) < max(least_m - _NEARER_M, _NEARER_M):
            return Hit(0.0, Seen.MAPPED.value, pose.x_m, pose.y_m)
    if not lidar_works(params, sight, pose):
        return Hit(0.0, Seen.UNSEEN.value, pose.x_m, pose.y_m)
    return Hit(math.inf, Seen.NOTHING.value, 0.0, 0.0)


@compiled
def on_route(params: ShieldParams, sight: PerceptionState, path: Path, place: Place, now: Box, speed_mps: float) -> Hit:
    """Up to the next stop, and as far as gentle braking needs."""
    settings = params.settings
    reach_m = (
        settings.standoff_m + settings.resume_m + speed_mps * (1.0 + speed_mps / (2.0 * settings.gentle_braking_mps2))
    )
    for index in range(place.index + 1, path[place.index].stop + 1):
        point = path[index]
        if point.s_m - place.s_m > reach_m:
            break
        box = plan_box(params.vehicle, point.x_m, point.y_m, point.yaw_rad)
        found = _touched(settings, sight, now, box, settings.route_margin_m, point.direction * settings.creep_mps, True)
        if found >= 0:
            return Hit(point.s_m - place.s_m, sight.seen[found], sight.x_m[found], sight.y_m[found])
    return Hit(math.inf, Seen.NOTHING.value, 0.0, 0.0)
