"""Where the carts park, and their ways through the pit to there."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.curves import DUBINS, LENGTH, curves_between
from acres_ros.geometry.paths import poses_of
from acres_ros.geometry.poses import Pose, along_arc, turn_between
from acres_ros.routing.reservations import SHORT_M
from acres_ros.routing.route import NoRoute, Route
from acres_ros.tasks.harvest.carts.lattice import cost_from, lattice_to
from acres_ros.tasks.harvest.carts.rig import RigSpace, is_clear, rig_mask, straight_at
from acres_ros.tasks.harvest.carts.search import Goals, RigWay, can_leave, way_to
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.planning.space import pose_of
from acres_ros.vehicle.body import Vehicle, plan_box
from acres_ros.vehicle.outline import Outline, Rig, boxes_of

_PIT_HEADINGS = 16
_SAME_M, _SAME_RAD = 0.2, 0.03  # Poses of the combine that differ by less sweep the same ground.
_LIKE_M, _LIKE_RAD = 4.0, 0.5  # A bay this near one that has been tried is not tried.
_ARRIVAL_M = 30.0  # The combine's place this far before the pit shows from where the carts will come.
_BRANCHES = 12  # So many places are tried for a later bay before an earlier one is moved.


@compiled
def bay_box(outline: Outline, bay: Pose) -> Box:
    """Round a straight rig."""
    tail_m = outline.hitch_m + outline.drawbar_m + outline.cart_length_m / 2.0
    middle, width_m = along_arc(bay, 0.0, (outline.front_m - tail_m) / 2.0), max(outline.width_m, outline.cart_width_m)
    cos_yaw, sin_yaw = math.cos(bay.yaw_rad), math.sin(bay.yaw_rad)
    return Box(middle.x_m, middle.y_m, cos_yaw, sin_yaw, (outline.front_m + tail_m) / 2.0, width_m / 2.0)


def beside_bays(space: RigSpace, bays: list[Pose], own: int) -> RigSpace:
    """Another cart counts as parked some way short of its bay, and must never be in this one's way there."""
    others = [along_arc(bay, 0.0, -short_m) for bay in bays[:own] + bays[own + 1 :] for short_m in (0.0, SHORT_M)]
    return space.avoiding([bay_box(space.outline, bay) for bay in others], space.ways.bay_clear_m)


def _parking(space: RigSpace, bays: Floats) -> Goals:
    return Goals(bays, np.zeros(len(bays)), space.ways.bay_run_in_m, space.ways.bay_rad)


def _can_arrive(space: RigSpace, goals: Goals) -> Bools:
    """Whether a straight rig fits at each goal, and its tractor where the straight before that starts."""
    behind = min((space.outline.hitch_m + space.outline.drawbar_m) / goals.run_in_m, 1.0)
    at, before = (goals.entries(share)[:, [0, 1, 2, 2]].copy() for share in (0.0, 1.0 - behind))
    mask = rig_mask(space, at, 0.0, False)
    mask[mask] = rig_mask(space, before[mask], 0.0, False)
    return mask


def ways_home(space: RigSpace, start: Rig, pit: Pose, bay: Pose) -> tuple[RigWay, RigWay] | None:
    """To where the cart is over the pit, and from there to the bay. The cost of the second decides the heading."""
    ways, outline = space.ways, space.outline
    parking, cart = _parking(space, np.array([bay])), boxes_of(outline, start)[1]
    if math.dist(cart[:2], pit[:2]) <= ways.over_pit_m and (onward := way_to(space, start, parking)):
        return RigWay(start, np.zeros((0, 2)), start, 0), onward
    yaws_rad = pit.yaw_rad + np.arange(_PIT_HEADINGS) * math.tau / _PIT_HEADINGS
    poses = [along_arc(pit._replace(yaw_rad=yaw_rad), 0.0, outline.hitch_m + outline.drawbar_m) for yaw_rad in yaws_rad]
    lattice = lattice_to(space, parking.entries(), max(poses, key=lambda pose: math.dist(pose[:2], bay[:2])))
    costs = np.array([cost_from(space, lattice, pose) for pose in poses])
    over_pit = Goals(np.array(poses), costs, ways.pit_run_in_m, ways.over_pit_m / outline.drawbar_m)
    left = np.flatnonzero(np.isfinite(costs) & _can_arrive(space, over_pit)).tolist()
    for _ in range(ways.pit_tries):
        if not (
            left and (there := way_to(space, start, over_pit._replace(poses=np.array(poses)[left], costs=costs[left])))
        ):
            return None
        if onward := way_to(space, there.end, parking, lattice):
            return there, onward
        del left[there.goal]
        left = [goal for goal in left if way_to(space, straight_at(poses[goal]), parking, lattice)]
    return None


@compiled_allocating
def _clear_mask(outline: Outline, boxes: Floats, bays: Floats) -> Bools:
    mask = np.empty(len(bays), np.bool_)
    for index in range(len(bays)):
        mask[index] = is_clear(boxes, bay_box(outline, pose_of(bays, index)), 0.0)
    return mask


def _swept(combine: Vehicle, trips: list[Route], region: shapely.Geometry) -> list[Box]:
    """The combine's boxes in the region."""
    poses = np.vstack([poses_of(trip.path) for trip in trips])
    poses = poses[shapely.contains_xy(region, *poses[:, :2].T)]
    _, kept = np.unique((poses / (_SAME_M, _SAME_M, _SAME_RAD)).round(), axis=0, return_index=True)
    return [plan_box(combine, *pose) for pose in poses[kept].tolist()]


@compiled_allocating
def _shortest_m(starts: Floats, goals: Floats, radius_m: float) -> Floats:
    """From each start to its goal, in the open."""
    lengths_m = np.full(len(starts), np.inf)
    for index in range(len(starts)):
        for curve in curves_between(DUBINS, pose_of(starts, index), pose_of(goals, index), radius_m):
            lengths_m[index] = min(lengths_m[index], curve[:, LENGTH].sum())
    return lengths_m


def _rounds_m(space: RigSpace, pit: Pose, trip: Route, bays: Goals) -> Floats:
    """The way of a cart that has crossed the pit, through each bay and back towards the fields."""
    x_m, y_m, _ = trip.pose_at(trip.legs[-1].end_m - _ARRIVAL_M)
    yaw_rad = math.atan2(pit.y_m - y_m, pit.x_m - x_m)
    crossed = along_arc(pit._replace(yaw_rad=yaw_rad), 0.0, space.outline.hitch_m + space.outline.drawbar_m)
    starts, ends = (np.tile(pose, (len(bays.poses), 1)) for pose in (crossed, (x_m, y_m, yaw_rad + math.pi)))
    return _shortest_m(starts, bays.entries(), space.radius_m) + _shortest_m(bays.poses, ends, space.radius_m)


def _places(space: RigSpace, job: Job, combine: Vehicle, trips: list[Route]) -> Floats:
    """The poses at which a bay is clear of the combine and the pit, those on the shortest round first."""
    ways, outline, yards = space.ways, space.outline, [job.layout.pit_yard, job.layout.lot]
    regions = [yard.buffer(ways.bay_reach_m) for yard in dict.fromkeys(yards)]
    poses = np.vstack([job.site.poses_in(region, job.pit.yaw_rad) for region in regions])
    poses = poses[_can_arrive(space, _parking(space, poses))]
    box = bay_box(outline, Pose(0.0, 0.0, 0.0))
    swept = _swept(combine, trips, shapely.union_all(regions).buffer(2 * box.half_length_m + combine.length_m))
    taken = space.avoiding([Box(*job.pit[:2], 1.0, 0.0, 0.0, 0.0)], ways.bay_pit_m)
    poses = poses[_clear_mask(outline, taken.avoiding(swept, ways.bay_apart_m + 2 * _SAME_M).boxes, poses)]
    middles = poses[:, :2] + box.x_m * np.column_stack([np.cos(poses[:, 2]), np.sin(poses[:, 2])])
    is_outside = ~shapely.contains_xy(shapely.union_all(yards), *middles.T)
    costs = _rounds_m(space, job.pit, trips[0], _parking(space, poses)) + ways.outside_cost_m * is_outside
    return poses[np.argsort(costs.round(2), kind="stable")]


def _unlike(places: Floats) -> Iterator[Pose]:
    while len(places):
        yield (place := Pose(*places[0].tolist()))
        is_near = np.hypot(*(places[:, :2] - place[:2]).T) < _LIKE_M
        places = places[~(is_near & (turn_between(places[:, 2], place.yaw_rad) < _LIKE_RAD))]


def choose_bays(space: RigSpace, job: Job, combine: Vehicle, trips: list[Route], count: int) -> list[Pose]:
    """Depth first, with all the crop standing. Each new bay must leave every cart its loop through the pit."""
    tries = space.ways.bay_tries

    def has_loop(bays: list[Pose], own: int) -> bool:
        return bool(ways_home(beside_bays(space, bays, own), straight_at(bays[own]), job.pit, bays[own]))

    def completed(bays: list[Pose], places: Floats) -> list[Pose] | None:
        nonlocal tries
        if len(bays) == count:
            return bays
        last_try = max(tries - _BRANCHES, 0) if bays else 0
        for bay in _unlike(places):
            if tries <= last_try:
                break
            more = [*bays, bay]
            if not can_leave(beside_bays(space, more, len(bays)), straight_at(bay)):
                continue
            tries -= 1
            if all(has_loop(more, own) for own in reversed(range(len(more)))):
                taken = space.avoiding([bay_box(space.outline, bay)], space.ways.bay_apart_m)
                if found := completed(more, places[_clear_mask(space.outline, taken.boxes, places)]):
                    return found
        return None

    places = _places(space, job, combine, trips)
    if bays := completed([], places):
        return bays
    cause = (
        "no loop through the pit leads back to each"
        if len(places)
        else "no firm, open ground lies clear of the combine's ways"
    )
    raise NoRoute(
        f"{count} cart{'s' * (count > 1)} cannot park near the pit at ({job.pit.x_m:.0f}, {job.pit.y_m:.0f}) m: "
        f"{cause}. A cart never backs, so give the farm a larger yard{', or use fewer carts' * (count > 1)}."
    )
