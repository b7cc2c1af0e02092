"""What the harness knows at a stop, made from the map, the route and the memory of returns."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np
import shapely
from shapely import Geometry, Point

from acres_ros.control.settings import ShieldSettings
from acres_ros.control.supervisor import View
from acres_ros.control.sweeps import ShieldParams
from acres_ros.core.records import Floats
from acres_ros.estimation.perception import (
    SCANS,
    TRAIL,
    PerceptionState,
    Seen,
    is_on_wreck,
    still_for_s,
    unmapped_return,
)
from acres_ros.estimation.settings import PerceptionSettings
from acres_ros.farm.ground import Ground, GroundClass, classes_at, with_outlines
from acres_ros.farm.model import Farm
from acres_ros.farm.settings import Coverage
from acres_ros.farm.shapes import polygons_of
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.boxes import distance_to_point
from acres_ros.geometry.lines import distances_along
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, beside, turn_between
from acres_ros.recovery.documents import Blocker, Motion
from acres_ros.recovery.settings import RecoverySettings
from acres_ros.routing.checks import Misfit, Room, misfit_at
from acres_ros.routing.route import NoRoute, Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.solvers import Solver
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.vehicle.body import STEP_S, plan_box
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, RAYS, pose_in

_SKIN_M = 0.03  # Gives a row of returns an area
_SAME_TRACK_M, _SAME_TRACK_RAD = 1.0, 0.4


def _no_tour(*_: object) -> NoReturn:
    raise NoRoute("This task drives no tour of fields.")


class RecoveryContext(NamedTuple):
    """All that the harness is given for a mission. None of it tells of unmapped things.

    Only a tour of fields needs the four functions.
    """

    farm: Farm
    shield: ShieldParams
    settings: RecoverySettings
    routing: RoutingSettings
    coverage: Coverage
    planner: Callable[[], TourPlanner] = _no_tour  # Made when it is first needed
    solver: Callable[[int], Solver] = _no_tour  # For so many fields
    timed: Callable[[Route], Route] = _no_tour  # Fills in the planned time
    trips: Callable[[list[str], Pose], Route] = _no_tour  # For these fields, from home with a full charge


class Sighting(NamedTuple):
    """Returns that belong together."""

    points: Floats
    hull: Geometry
    is_small: bool


def _sightings(sight: PerceptionState, settings: PerceptionSettings) -> list[Sighting]:
    x_m = np.concatenate([sight.kept_x_m[: sight.remembered], sight.x_m[: sight.count]])
    y_m = np.concatenate([sight.kept_y_m[: sight.remembered], sight.y_m[: sight.count]])
    found = []
    for blob in polygons_of(
        shapely.union_all(shapely.buffer(shapely.points(x_m, y_m), settings.join_m / 2, quad_segs=2))
    ):
        points = np.column_stack([x_m, y_m])[shapely.contains_xy(blob, x_m, y_m)]
        hull = shapely.multipoints(points).convex_hull
        is_small = 2 * shapely.minimum_bounding_radius(hull) < settings.person_size_m
        is_small = is_small and not is_on_wreck(settings, sight, *points.mean(axis=0))
        found.append(Sighting(points, hull.buffer(_SKIN_M, quad_segs=1), is_small))
    # A stray return beside a large thing is part of it, as it is for the shield.
    large = shapely.union_all([each.hull for each in found if not each.is_small])
    return [
        each._replace(is_small=each.is_small and not shapely.dwithin(each.hull, large, settings.same_thing_m))
        for each in found
    ]


class Scene:
    def __init__(self, context: RecoveryContext, route: Route, view: View) -> None:
        assert view.sight is not None
        self.context, self.route, self.step, self._sight = context, route, view.step, view.sight
        odometry, state = view.senses.odometry, view.shield
        self.pose = pose_in(odometry)
        self.index, self.progress_m = int(state.index), float(state.progress_m)
        self.leg = min(sum(leg.end_m <= self.progress_m for leg in route.legs), len(route.legs) - 1)
        self.contact = Point(state.x_m, state.y_m)  # What the shield stopped for
        self.cause = int(state.cause)
        self.sightings = _sightings(view.sight, context.shield.perception.settings)
        nearest = min(self.sightings, key=lambda each: each.hull.distance(self.contact), default=None)
        self.blocker = None if state.cause == Seen.MAPPED else nearest
        self.driven_m = view.sight.trail * SPACING_M

    def outline(self, sighting: Sighting) -> Geometry:
        """Grown so that the planners' margin becomes the shield's for a person."""
        shield: ShieldSettings = self.context.shield.settings
        return (
            sighting.hull.buffer(shield.person_margin_m - shield.route_margin_m, quad_segs=3)
            if sighting.is_small
            else sighting.hull
        )

    def ground_with(self, shapes: list[Geometry]) -> Ground:
        return with_outlines(self.context.farm.ground, [Obstacle(ObstacleKind.BARRIER, shape) for shape in shapes])

    @cached_property
    def ground(self) -> Ground:
        """The map, and all that has been seen."""
        return self.ground_with([self.outline(each) for each in self.sightings])

    @cached_property
    def seen_ground(self) -> Ground:
        """As `ground`, with people at their own size."""
        return self.ground_with([each.hull for each in self.sightings])

    @cached_property
    def things_alone(self) -> Ground:
        """As `ground`, without the map's outlines."""
        bare = self.context.farm.ground._replace(edges=self.context.farm.ground.edges[:0])
        return with_outlines(bare, [Obstacle(ObstacleKind.BARRIER, self.outline(each)) for each in self.sightings])

    def room(self, ground: Ground, margin_m: float) -> Room:
        routing = self.context.routing
        return Room(ground, self.context.shield.vehicle, routing.packed(), margin_m, routing.crop_depth_m)

    @cached_property
    def abreast(self) -> Pose:
        """The pose of the route that is nearest the thing, within the shield's view."""
        end = self.route.index_at(self.progress_m + self.context.shield.perception.settings.range_m)
        ahead = self.route.path[self.index : min(end, self.route.path[self.index].stop) + 1]
        point = ahead[int(np.argmin(np.hypot(ahead["x_m"] - self.contact.x, ahead["y_m"] - self.contact.y)))]
        return Pose(float(point.x_m), float(point.y_m), float(point.yaw_rad))

    @cached_property
    def _track(self) -> Floats:
        """The way that the vehicle came forwards, from the pose back. A part that it has reversed along is left out."""
        sight = self._sight
        order = np.arange(sight.trail - 1, max(sight.trail - TRAIL, 0) - 1, -1) % TRAIL
        points, yaws_rad = np.column_stack([sight.trail_x_m, sight.trail_y_m])[order], sight.trail_yaw_rad[order]
        track, yaw_rad, first = [np.array(self.pose[:2])], self.pose.yaw_rad, 0
        while True:
            offsets = track[-1] - points[first:]
            ahead_m = offsets @ (math.cos(yaw_rad), math.sin(yaw_rad))
            fits = (ahead_m > SPACING_M / 2) & (np.hypot(*offsets.T) < SPACING_M + _SAME_TRACK_M)
            fits &= turn_between(yaws_rad[first:], yaw_rad) < _SAME_TRACK_RAD
            if not fits.any():
                return np.array(track)
            first += int(np.argmax(fits))
            track.append(points[first])
            yaw_rad, first = yaws_rad[first], first + 1

    def track_back(self, length_m: float) -> tuple[Floats, Pose] | None:
        """The driven track over about this length, and the pose at its end. None if there is not so much."""
        if length_m == 0:
            return self._track[:1], self.pose
        end = int(np.searchsorted(distances_along(self._track), length_m))
        if not 2 <= end < len(self._track):
            return None
        x_m, y_m = self._track[end]
        east_m, north_m = self._track[end - 2] - self._track[min(end + 2, len(self._track) - 1)]
        return self._track[: end + 1], Pose(float(x_m), float(y_m), math.atan2(north_m, east_m))

    def share_in_crop(self, points: Floats) -> float:
        return float(np.mean(classes_at(self.context.farm.ground, points) == GroundClass.CROP))

    def scan_points(self) -> tuple[Floats, Floats]:
        """All returns of the last scan, to the right of the rear axle and ahead of it."""
        ranges_m = self._sight.ranges_m.reshape(-1, RAYS)[(self._sight.scans - 1) % SCANS]
        hit, sight = np.isfinite(ranges_m), self._sight
        return -sight.left_m - ranges_m[hit] * RAY_LEFT[hit], sight.ahead_m + ranges_m[hit] * RAY_AHEAD[hit]

    def _motion(self, thing: Sighting) -> Motion:
        """Its speed is that of the middle of its returns. The vehicle stands, so the view of it is the same."""
        perception = self.context.shield.perception
        sight = self._sight
        horizon_s = self.context.settings.recent_motion_s
        still_s = min(
            still_for_s(perception.settings, sight, x_m, y_m, horizon_s) for x_m, y_m in thing.points.tolist()
        )
        moving = still_s <= perception.settings.moving_for_s
        near = thing.hull.buffer(perception.settings.same_thing_m)
        middles = []
        for slot in (sight.scans % SCANS, (sight.scans - 1) % SCANS) if moving else ():
            returns = (unmapped_return(perception, sight, slot, ray) for ray in range(RAYS))
            if points := [(x_m, y_m) for found, x_m, y_m in returns if found and shapely.contains_xy(near, x_m, y_m)]:
                middles.append(np.mean(points, axis=0))
        speed_mps = math.dist(*middles) / ((SCANS - 1) * STEP_S) if len(middles) == 2 else 0.0
        return Motion(
            moving=moving, speed_mps=round(speed_mps, 1), last_moved_s=round(still_s, 1) if still_s < math.inf else None
        )

    def _free_m(self, edge_m: float, side: int) -> float:
        """The width over which the box fits beside the thing, or 0."""
        room, width_m = self.room(self.seen_ground, _SKIN_M), self.context.shield.vehicle.width_m
        for free_m in np.arange(width_m + SPACING_M / 2, self.context.settings.pass_offsets_m[-1], SPACING_M / 2):
            if misfit_at(room, beside(self.abreast, edge_m + side * (free_m - width_m / 2))) != Misfit.NONE:
                return round(free_m - SPACING_M / 2, 1) if free_m > width_m + SPACING_M else 0.0
        return self.context.settings.pass_offsets_m[-1]

    @cached_property
    def description(self) -> Blocker:
        thing, settings, frame = self.blocker, self.context.shield.perception.settings, self.abreast
        points = thing.points if thing else shapely.get_coordinates(self.contact)
        cos_yaw, sin_yaw = math.cos(frame.yaw_rad), math.sin(frame.yaw_rad)
        along_m, across_m = ((points - frame[:2]) @ axis for axis in ((cos_yaw, sin_yaw), (-sin_yaw, cos_yaw)))
        size_m = max(np.ptp(along_m), np.ptp(across_m))
        kinds = {
            "mapped": not thing,
            "person": thing and thing.is_small,
            "object": size_m < settings.vehicle_size_m,
            "vehicle": size_m < settings.barrier_size_m,
        }
        box = plan_box(self.context.shield.vehicle, *self.pose)
        return Blocker.model_validate(
            {
                "class": next((kind for kind, fits in kinds.items() if fits), "barrier"),
                "distance_m": round(min(distance_to_point(box, x_m, y_m) for x_m, y_m in points.tolist()), 1),
                "along_m": round(np.ptp(along_m), 1),
                "across_m": round(np.ptp(across_m), 1),
                "free_left_m": self._free_m(across_m.max(), 1),
                "free_right_m": self._free_m(across_m.min(), -1),
                "motion": self._motion(thing) if thing else Motion(moving=False, speed_mps=0, last_moved_s=None),
            }
        )
