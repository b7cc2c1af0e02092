"""What the scan shows that the map does not, and the memory of it. Nothing here knows the truth."""

import math
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Float32, Floats, Ints, Record, fixed
from acres_ros.estimation.ground_returns import is_on_ground, level_scan, would_show
from acres_ros.estimation.machines import Neighbours, is_on_neighbour
from acres_ros.estimation.settings import PerceptionSettings
from acres_ros.farm.ground import Ground, buckets_around
from acres_ros.farm.scan_plane import ScanPlane, scan_plane
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.boxes import squared_distance_to_segment
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.geometry.tilt import Tilt
from acres_ros.vehicle.body import STEP_S, Vehicle, is_on_body
from acres_ros.vehicle.signals import (
    RAY_AHEAD,
    RAY_LEFT,
    RAY_RAD,
    RAYS,
    Lidar,
    Odometry,
    Ranges,
    has_pose,
    heading_of,
    tilt_of,
)

SCANS = 9  # The oldest is compared with the newest.
VIEWS = 32  # Earlier scans, some metres apart. Their slots follow those of the last scans.
RECALLED = 512  # The most remembered returns that stand in for what is out of view
REMEMBERED, SIGNS, TRAIL = 2048, 128, 1024
_BESIDE = 2  # The fewest rays on either side that must agree that a place is empty


class PerceptionParams(NamedTuple):
    ground: Ground
    settings: PerceptionSettings
    vehicle: Vehicle
    lidar: Lidar


class Seen(IntEnum):
    NOTHING = 0
    THING = 1
    PERSON = 2
    MOVING_THING = 3
    MOVING_PERSON = 4
    MAPPED = 5
    UNSEEN = 6
    NO_POSE = 7
    MACHINE = 8


class PerceptionState(Record):
    """All in the map's frame. Rings are indexed by a count, modulo their length."""

    scans: int
    views: int
    ranges_m: Annotated[Ranges, fixed((SCANS + VIEWS) * RAYS, np.float32)]  # As seen from above
    tilted_m: Annotated[Ranges, fixed(RAYS, np.float32)]  # The newest scan as it came, on hills
    lidar_x_m: Annotated[Floats, fixed(SCANS + VIEWS)]
    lidar_y_m: Annotated[Floats, fixed(SCANS + VIEWS)]
    lidar_z_m: Annotated[Floats, fixed(SCANS + VIEWS)]  # With these three it is a `ScanPlane`.
    rise_east: Annotated[Floats, fixed(SCANS + VIEWS)]
    rise_north: Annotated[Floats, fixed(SCANS + VIEWS)]
    lidar_cos: Annotated[Floats, fixed(SCANS + VIEWS)]
    lidar_sin: Annotated[Floats, fixed(SCANS + VIEWS)]
    ahead_m: float  # The newest scan's `Lidar`
    left_m: float
    min_range_m: Float32
    max_range_m: Float32
    gaps: int  # Its rays that measured nothing
    count: int  # Of its unmapped returns, and of the remembered ones that are out of view
    x_m: Annotated[Floats, fixed(RAYS + RECALLED)]
    y_m: Annotated[Floats, fixed(RAYS + RECALLED)]
    seen: Annotated[Ints, fixed(RAYS + RECALLED, np.int64)]
    remembered: int  # Returns of things that stood still, until a ray passes through their place
    kept_x_m: Annotated[Floats, fixed(REMEMBERED)]
    kept_y_m: Annotated[Floats, fixed(REMEMBERED)]
    signs: int  # Of motion: places that have filled or emptied
    sign_x_m: Annotated[Floats, fixed(SIGNS)]
    sign_y_m: Annotated[Floats, fixed(SIGNS)]
    sign_scan: Annotated[Ints, fixed(SIGNS, np.int64)]
    trail: int  # The driven track
    trail_x_m: Annotated[Floats, fixed(TRAIL)]
    trail_y_m: Annotated[Floats, fixed(TRAIL)]
    trail_yaw_rad: Annotated[Floats, fixed(TRAIL)]
    neighbours: Neighbours


@compiled
def is_mapped(ground: Ground, x_m: float, y_m: float, reach_m: float) -> bool:
    first_row, end_row, first_column, end_column = buckets_around(ground, x_m, y_m, reach_m)
    for row in range(first_row, end_row):
        for index in range(ground.bucket_starts[row, first_column], ground.bucket_starts[row, end_column]):
            edge = ground.edges[index]
            if (
                edge.stands_up
                and squared_distance_to_segment(x_m, y_m, edge.x0_m, edge.y0_m, edge.x1_m, edge.y1_m) < reach_m**2
            ):
                return True
    return False


@compiled
def range_along(sight: PerceptionState, slot: int, ray: int) -> float:
    return sight.ranges_m[slot * RAYS + (ray + RAYS) % RAYS]


@compiled
def _place_along(sight: PerceptionState, slot: int, ray: int, range_m: float) -> tuple[float, float]:
    east, north = to_body(RAY_AHEAD[ray], RAY_LEFT[ray], sight.lidar_cos[slot], -sight.lidar_sin[slot])
    return sight.lidar_x_m[slot] + range_m * east, sight.lidar_y_m[slot] + range_m * north


@compiled
def _plane_of(sight: PerceptionState, slot: int) -> ScanPlane:
    x_m, y_m, z_m = sight.lidar_x_m[slot], sight.lidar_y_m[slot], sight.lidar_z_m[slot]
    return ScanPlane(x_m, y_m, z_m, sight.rise_east[slot], sight.rise_north[slot])


@compiled
def shows(perception: PerceptionParams, sight: PerceptionState, slot: int, x_m: float, y_m: float) -> bool:
    """Whether the hills let a kept scan show what stands at this place."""
    terrain, lidar_m = perception.ground.terrain, perception.lidar.height_m
    return would_show(perception.settings, terrain, _plane_of(sight, slot), lidar_m, x_m, y_m)


@compiled
def unmapped_return(
    perception: PerceptionParams, sight: PerceptionState, slot: int, ray: int
) -> tuple[bool, float, float]:
    """Whether a ray of a kept scan has one, and where."""
    settings, range_m = perception.settings, sight.ranges_m[slot * RAYS + ray]
    if not 0.0 <= range_m <= settings.range_m:
        return False, 0.0, 0.0
    x_m, y_m = _place_along(sight, slot, ray, range_m)
    if is_on_ground(settings, perception.ground.terrain, _plane_of(sight, slot), x_m, y_m):
        return False, x_m, y_m
    return (
        not is_mapped(perception.ground, x_m, y_m, settings.mapped_reach_m + settings.mapped_reach_per_m * range_m),
        x_m,
        y_m,
    )


@compiled
def rays_towards(
    settings: PerceptionSettings, sight: PerceptionState, slot: int, x_m: float, y_m: float
) -> tuple[int, int, float]:
    """A kept scan's ray to a place, how many on either side pass near it, and its range."""
    east_m, north_m = x_m - sight.lidar_x_m[slot], y_m - sight.lidar_y_m[slot]
    ahead_m, left_m = to_body(east_m, north_m, sight.lidar_cos[slot], sight.lidar_sin[slot])
    range_m = math.sqrt(east_m**2 + north_m**2)
    beside = math.ceil(math.atan2(settings.see_beside_m, range_m) / RAY_RAD)
    return int((math.atan2(left_m, ahead_m) + math.pi) / RAY_RAD + 0.5), beside, range_m


@compiled
def _is_within(sight: PerceptionState, slot: int, x_m: float, y_m: float, reach_m: float) -> bool:
    return (x_m - sight.lidar_x_m[slot]) ** 2 + (y_m - sight.lidar_y_m[slot]) ** 2 <= reach_m**2


@compiled
def is_empty(perception: PerceptionParams, sight: PerceptionState, slot: int, x_m: float, y_m: float) -> bool:
    """Whether a kept scan looked through this place. A ray that measured nothing proves nothing."""
    settings = perception.settings
    if not _is_within(sight, slot, x_m, y_m, min(settings.motion_range_m, sight.max_range_m - settings.see_through_m)):
        return False
    middle, beside, range_m = rays_towards(settings, sight, slot, x_m, y_m)
    for ray in range(middle - max(beside, _BESIDE), middle + max(beside, _BESIDE) + 1):
        if not range_along(sight, slot, ray) >= range_m + settings.see_through_m:
            return False
    return range_m >= sight.min_range_m and shows(perception, sight, slot, x_m, y_m)


@compiled
def _note_motion(sight: PerceptionState, x_m: float, y_m: float) -> None:
    last = (sight.signs + SIGNS - 1) % SIGNS
    if sight.sign_scan[last] != sight.scans or math.hypot(sight.sign_x_m[last] - x_m, sight.sign_y_m[last] - y_m) > 1.0:
        slot = sight.signs % SIGNS
        sight.sign_x_m[slot], sight.sign_y_m[slot], sight.sign_scan[slot] = x_m, y_m, sight.scans
        sight.signs += 1


@compiled
def still_for_s(
    settings: PerceptionSettings, sight: PerceptionState, x_m: float, y_m: float, at_most_s: float
) -> float:
    """The time since the last sign of motion near a place; infinite if that is longer than `at_most_s`."""
    for number in range(sight.signs - 1, max(sight.signs - SIGNS, 0) - 1, -1):
        slot = number % SIGNS
        age_s = (sight.scans - sight.sign_scan[slot]) * STEP_S
        if age_s > at_most_s:
            break
        if (sight.sign_x_m[slot] - x_m) ** 2 + (sight.sign_y_m[slot] - y_m) ** 2 < settings.same_thing_m**2:
            return age_s
    return math.inf


@compiled
def _is_small(settings: PerceptionSettings, sight: PerceptionState, index: int) -> bool:
    """By the extent of the returns around one. Remembered ones count: a tree seen end on is still a tree."""
    x_m, y_m = sight.x_m[index], sight.y_m[index]
    end_x_m, end_y_m, far_x_m, far_y_m = x_m, y_m, x_m, y_m
    for _ in range(2):  # To the furthest return, and from there to the furthest again
        most_m2 = 0.0
        for other in range(sight.count + sight.remembered):
            kept = other - sight.count
            if kept < 0 and sight.seen[other] == Seen.MACHINE:
                continue
            other_x_m = sight.x_m[other] if kept < 0 else sight.kept_x_m[kept]
            other_y_m = sight.y_m[other] if kept < 0 else sight.kept_y_m[kept]
            apart_m2 = (other_x_m - end_x_m) ** 2 + (other_y_m - end_y_m) ** 2
            if apart_m2 > most_m2 and (other_x_m - x_m) ** 2 + (other_y_m - y_m) ** 2 < settings.same_thing_m**2:
                if apart_m2 > settings.person_size_m**2:
                    return False
                most_m2, far_x_m, far_y_m = apart_m2, other_x_m, other_y_m
        end_x_m, end_y_m = far_x_m, far_y_m
    return True


@compiled
def is_on_wreck(settings: PerceptionSettings, sight: PerceptionState, x_m: float, y_m: float) -> bool:
    """A machine of the team that has been given up is a thing like any other, and no person however small it is."""
    return is_on_neighbour(sight.neighbours, x_m, y_m, settings.machine_reach_m, False)


@compiled
def _remember(settings: PerceptionSettings, sight: PerceptionState, x_m: float, y_m: float) -> None:
    for kept in range(sight.remembered - 1, -1, -1):
        if (sight.kept_x_m[kept] - x_m) ** 2 + (sight.kept_y_m[kept] - y_m) ** 2 < settings.memory_spacing_m**2:
            return
    slot = sight.remembered if sight.remembered < REMEMBERED else sight.scans % REMEMBERED
    sight.kept_x_m[slot], sight.kept_y_m[slot] = x_m, y_m
    sight.remembered = min(sight.remembered + 1, REMEMBERED)


@compiled
def _extend_trail(sight: PerceptionState, odometry: Odometry, cos_yaw: float, sin_yaw: float) -> None:
    last, slot = (sight.trail + TRAIL - 1) % TRAIL, sight.trail % TRAIL
    if (
        sight.trail == 0
        or math.hypot(odometry.x_m - sight.trail_x_m[last], odometry.y_m - sight.trail_y_m[last]) >= SPACING_M
    ):
        sight.trail_x_m[slot], sight.trail_y_m[slot] = odometry.x_m, odometry.y_m
        sight.trail_yaw_rad[slot] = math.atan2(sin_yaw, cos_yaw)
        sight.trail += 1


@compiled
def _add_return(sight: PerceptionState, x_m: float, y_m: float) -> None:
    sight.x_m[sight.count], sight.y_m[sight.count], sight.seen[sight.count] = x_m, y_m, Seen.NOTHING.value
    sight.count += 1


@compiled
def _is_on_the_vehicle(perception: PerceptionParams, ray: int, range_m: float) -> bool:
    ahead_m = perception.lidar.ahead_m + range_m * RAY_AHEAD[ray]
    left_m = perception.lidar.left_m + range_m * RAY_LEFT[ray]
    return is_on_body(perception.vehicle, ahead_m, left_m)


@compiled_apart
def _level(perception: PerceptionParams, sight: PerceptionState, slot: int, pose: Pose, tilt: Tilt) -> None:
    plane, kept_m = scan_plane(perception.ground.terrain, perception.lidar, pose, tilt), sight.ranges_m[slot * RAYS :]
    sight.lidar_x_m[slot], sight.lidar_y_m[slot], sight.lidar_z_m[slot] = plane.x_m, plane.y_m, plane.z_m
    sight.rise_east[slot], sight.rise_north[slot] = plane.east, plane.north
    for ray in range(RAYS):
        sight.tilted_m[ray] = kept_m[ray]
    level_scan(tilt, sight.tilted_m[:], kept_m)


@compiled
def _keep_scan(
    perception: PerceptionParams, sight: PerceptionState, slot: int, odometry: Odometry, ranges_m: Ranges
) -> None:
    """A return from the vehicle itself, such as a mast or mud on the window, hides all behind it."""
    lidar, (cos_yaw, sin_yaw) = perception.lidar, heading_of(odometry)
    east_m, north_m = to_body(lidar.ahead_m, lidar.left_m, cos_yaw, -sin_yaw)
    sight.lidar_x_m[slot], sight.lidar_y_m[slot] = odometry.x_m + east_m, odometry.y_m + north_m
    sight.lidar_cos[slot], sight.lidar_sin[slot] = cos_yaw, sin_yaw
    sight.ahead_m, sight.left_m, sight.min_range_m, sight.max_range_m, _ = lidar
    sight.gaps = 0
    for ray in range(RAYS):
        is_own = ranges_m[ray] >= 0.0 and _is_on_the_vehicle(perception, ray, ranges_m[ray])
        sight.ranges_m[slot * RAYS + ray] = math.nan if is_own else ranges_m[ray]
        sight.gaps += is_own or not ranges_m[ray] >= 0.0
    if is_hilly(perception.ground.terrain):
        _level(
            perception, sight, slot, Pose(odometry.x_m, odometry.y_m, math.atan2(sin_yaw, cos_yaw)), tilt_of(odometry)
        )


@compiled
def _keep_view(settings: PerceptionSettings, sight: PerceptionState, slot: int) -> None:
    last, view = SCANS + (sight.views + VIEWS - 1) % VIEWS, SCANS + sight.views % VIEWS
    x_m, y_m = sight.lidar_x_m[slot], sight.lidar_y_m[slot]
    if sight.views == 0 or not _is_within(sight, last, x_m, y_m, settings.view_spacing_m):
        sight.lidar_x_m[view], sight.lidar_y_m[view], sight.lidar_z_m[view] = x_m, y_m, sight.lidar_z_m[slot]
        sight.rise_east[view], sight.rise_north[view] = sight.rise_east[slot], sight.rise_north[slot]
        sight.lidar_cos[view], sight.lidar_sin[view] = sight.lidar_cos[slot], sight.lidar_sin[slot]
        for ray in range(RAYS):
            sight.ranges_m[view * RAYS + ray] = sight.ranges_m[slot * RAYS + ray]
        sight.views += 1


@compiled
def _add_the_unmeasured(perception: PerceptionParams, sight: PerceptionState, slot: int) -> None:
    """What is too close to measure stands at the least range, and what is out of view stands where it was last seen."""
    for ray in range(RAYS):
        if range_along(sight, slot, ray) == -math.inf and not _is_on_the_vehicle(perception, ray, sight.min_range_m):
            x_m, y_m = _place_along(sight, slot, ray, sight.min_range_m)
            _add_return(sight, x_m, y_m)
    for kept in range(sight.remembered - 1, -1, -1):
        x_m, y_m = sight.kept_x_m[kept], sight.kept_y_m[kept]
        if sight.count < RAYS + RECALLED and _is_within(sight, slot, x_m, y_m, perception.settings.motion_range_m):
            ray, _, _ = rays_towards(perception.settings, sight, slot, x_m, y_m)
            if not (range_along(sight, slot, ray) >= 0.0 and shows(perception, sight, slot, x_m, y_m)):
                _add_return(sight, x_m, y_m)


@compiled_apart
def look(perception: PerceptionParams, sight: PerceptionState, odometry: Odometry, ranges_m: Ranges) -> None:
    """Takes the next scan. One with no pose cannot be placed."""
    if not has_pose(odometry):
        return
    settings, slot, oldest = perception.settings, sight.scans % SCANS, (sight.scans + 1) % SCANS
    _keep_scan(perception, sight, slot, odometry, ranges_m)
    _keep_view(settings, sight, slot)
    _extend_trail(sight, odometry, sight.lidar_cos[slot], sight.lidar_sin[slot])
    sight.scans += 1
    sight.count = 0
    for ray in range(RAYS):
        found, x_m, y_m = unmapped_return(perception, sight, slot, ray)
        if found:
            _add_return(sight, x_m, y_m)
            reach_m = settings.machine_reach_m + settings.mapped_reach_per_m * range_along(sight, slot, ray)
            if is_on_neighbour(sight.neighbours, x_m, y_m, reach_m, True):
                sight.seen[sight.count - 1] = Seen.MACHINE.value
            elif sight.scans >= SCANS and is_empty(perception, sight, oldest, x_m, y_m):
                _note_motion(sight, x_m, y_m)
    for kept in range(sight.remembered - 1, -1, -1):
        if is_empty(perception, sight, slot, sight.kept_x_m[kept], sight.kept_y_m[kept]):
            sight.remembered -= 1
            sight.kept_x_m[kept] = sight.kept_x_m[sight.remembered]
            sight.kept_y_m[kept] = sight.kept_y_m[sight.remembered]
    measured = sight.count
    if sight.gaps > 0 or is_hilly(perception.ground.terrain):
        _add_the_unmeasured(perception, sight, slot)
    for index in range(sight.count):
        if sight.seen[index] == Seen.MACHINE:
            continue
        x_m, y_m = sight.x_m[index], sight.y_m[index]
        is_moving = still_for_s(settings, sight, x_m, y_m, settings.moving_for_s) < math.inf
        is_small = _is_small(settings, sight, index) and not is_on_wreck(settings, sight, x_m, y_m)
        sight.seen[index] = Seen.THING.value + is_small + 2 * is_moving
        is_near = math.hypot(x_m - odometry.x_m, y_m - odometry.y_m) < settings.motion_range_m
        if index < measured and is_near and not is_moving:
            _remember(settings, sight, x_m, y_m)
