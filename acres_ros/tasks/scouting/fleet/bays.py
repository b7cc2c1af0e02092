"""Each machine of a fleet starts and parks in a bay of its own near home, out of the others' way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.records import Floats, Ints
from acres_ros.farm.ground import GroundClass, classes_at, with_outlines
from acres_ros.farm.model import Farm
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.curves import REEDS_SHEPP, sample_curve
from acres_ros.geometry.lines import bearings
from acres_ros.geometry.paths import SPACING_M, Stretch, points_of, poses_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.checks import Misfit, Room, best_curve, curve_score, misfit_at
from acres_ros.routing.conflicts import sweep_of
from acres_ros.routing.reservations import Reservations
from acres_ros.routing.route import LegKind, NoRoute, Route, standing_at
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.outline import outline_of

_JOINT_STRIDE = 4  # Points of a path


def boxes_at(vehicle: Vehicle, poses: Floats, both_ways: bool = False) -> Floats:
    """The corners of each. A machine may park facing either way, with its axle at the same place."""
    tail_m = vehicle.length_m - vehicle.front_m
    front_m, back_m = [max(vehicle.front_m, tail_m)] * 2 if both_ways else (vehicle.front_m, tail_m)
    ahead_m, left_m = np.array([front_m, -back_m, -back_m, front_m]), np.array([1, 1, -1, -1]) * vehicle.width_m / 2
    x_m, y_m, yaw_rad = poses.T[:, :, None]
    cos_yaw, sin_yaw = np.cos(yaw_rad), np.sin(yaw_rad)
    return np.stack([x_m + ahead_m * cos_yaw - left_m * sin_yaw, y_m + ahead_m * sin_yaw + left_m * cos_yaw], axis=-1)


def _merged(first: Route, second: Route) -> Route:
    """The last leg of the one and the first of the other become one."""
    route, count = first.then(second, halts=False), len(first.legs)
    return replace(route, legs=route.legs[: count - 1] + route.legs[count:])


class Bays:
    def __init__(self, farm: Farm, settings: Settings) -> None:
        self._farm, self._settings, self._vehicle, routing = farm, settings, settings.vehicle, settings.routing
        margins = routing.obstacle_margin_m, routing.crop_depth_m, routing.slope_margin_rad
        self._room = Room(farm.ground, settings.vehicle.packed(), routing.packed(), *margins)
        self.poses = list[Pose]()

    def shape(self, bay: Pose) -> Geometry:
        return shapely.polygons(boxes_at(self._vehicle, np.array([bay]), both_ways=True))[0]

    def room_among(self, bays: Sequence[Geometry], wrecks: Sequence[Geometry] = ()) -> Room:
        """A route that fits in it keeps the gap of the reservations to each of these bays."""
        more_m = self._settings.traffic.gap_m + SPACING_M - self._room.obstacle_margin_m
        shapes = [*(bay.buffer(more_m, quad_segs=3) for bay in bays), *wrecks]
        obstacles = [Obstacle(ObstacleKind.BARRIER, shape) for shape in shapes]
        return self._room._replace(ground=with_outlines(self._farm.ground, obstacles))

    def _candidates(self) -> Floats:
        """Along the nearest lane, or across it. The best come first: near home, off the lanes and off the crop."""
        farm, settings = self._farm, self._settings.fleet
        steps_m = np.arange(-settings.bay_reach_m, settings.bay_reach_m, settings.bay_spacing_m)
        points = np.stack(np.meshgrid(steps_m, steps_m), axis=-1).reshape(-1, 2) + farm.home[:2]
        points = points[classes_at(farm.ground, points) < GroundClass.CROP]
        lines = [*(lane.line for lane in farm.lanes), *(field.loop for field in farm.fields if len(field.loop))]
        ends = np.vstack([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
        ways = shapely.STRtree(shapely.linestrings(ends))
        yaws_rad = bearings(np.diff(ends[ways.nearest(shapely.points(points))], axis=1)[:, 0]).round(3)
        poses = np.vstack([np.column_stack([points, yaws_rad + turn]) for turn in (0.0, math.pi / 2)])
        corners = boxes_at(self._vehicle, poses, both_ways=True)
        kinds = classes_at(farm.ground, corners.reshape(-1, 2)).reshape(-1, 4).max(axis=1)
        costs_m = np.hypot(*(poses[:, :2] - farm.home[:2]).T) + settings.on_band_m * (kinds == GroundClass.EDGE_BAND)
        reach_m = self._vehicle.width_m / 2 + self._settings.traffic.gap_m + SPACING_M
        costs_m[np.unique(ways.query(shapely.polygons(corners), "dwithin", reach_m)[0])] += settings.on_lane_m
        order = np.argsort(costs_m.round(3), kind="stable")
        return poses[order[kinds[order] < GroundClass.CROP]]

    def _joints(self, route: Route, bay: Pose, from_m: float, to_m: float) -> Ints:
        path = route.path
        indices = np.arange(route.index_at(from_m), route.index_at(to_m) + 1)
        is_inner = (indices + 2 < path["stop"][indices]) & (
            path["stop"][np.maximum(indices - 2, 0)] == path["stop"][indices]
        )
        indices = indices[is_inner & (path["direction"][indices] > 0)][::_JOINT_STRIDE]
        away_m = np.hypot(*(points_of(path)[indices] - bay[:2]).T)
        return indices[np.argsort(away_m.round(3), kind="stable")[: self._settings.fleet.joints]]

    def _best(self, room: Room, options: list[tuple[float, Pose, Pose]], bay: Pose) -> tuple[int, list[Stretch]]:
        """Of these ways from one pose to another, each with a further cost."""
        radius_m = self._settings.routing.three_point_turn_radii * self._vehicle.min_turn_radius_m
        curves = [best_curve(room, REEDS_SHEPP, radius_m, np.array([a]), np.array([b]), 0.0) for _, a, b in options]
        scores = [option[0] + curve[0] for option, curve in zip(options, curves, strict=True)]
        if math.isinf(min(scores, default=math.inf)):
            raise NoRoute(f"No drivable way joins the bay at ({bay.x_m:.0f}, {bay.y_m:.0f}) m to the route.")
        best = int(np.argmin(scores))
        return best, [Stretch(*segment) for segment in sample_curve(options[best][1], curves[best][-1], SPACING_M)]

    def _piece(self, kind: LegKind, stretches: list[Stretch]) -> Route:
        return assemble(
            [DraftLeg(kind, "", stretches)], self._farm.ground, self._settings.routing, kind == LegKind.RETURN
        )

    def from_bay(self, bay: Pose, route: Route, room: Room) -> Route:
        """A route that leaves from home, with a way from the bay onto its first leg in place of its start."""
        joints = self._joints(
            route, bay, 0.0, min(route.legs[0].end_m, self._settings.fleet.joint_reach_m)
        ).tolist() or [0]
        poses = poses_of(route.path)
        best, stretches = self._best(room, [(-route.path[at].s_m, bay, Pose(*poses[at])) for at in joints], bay)
        return _merged(self._piece(LegKind.GOTO, stretches), route.rest_from(joints[best], 0))

    def to_bay(self, bay: Pose, route: Route, room: Room) -> Route:
        """A route that leads home, with a way from its last leg into the bay in place of its end."""
        if math.dist(route.points[-1], bay[:2]) < SPACING_M:
            return route
        run_in_m, end_m, poses = self._settings.routing.run_in_m[-1], route.legs[-1].end_m, poses_of(route.path)
        from_m = max(route.spans_of(LegKind.RETURN)[-1][0], end_m - self._settings.fleet.joint_reach_m)
        goals = [along_arc(bay._replace(yaw_rad=bay.yaw_rad + turn), 0.0, -run_in_m) for turn in (0.0, math.pi)]
        run_ins = {goal: curve_score(room, goal, np.array([[0.0, run_in_m]]), math.inf) for goal in goals}
        joints = self._joints(route, bay, from_m, end_m).tolist() or [len(poses) - 1]
        ways = [(at, goal) for at in joints for goal in goals if run_ins[goal] < math.inf]
        options = [(route.path[at].s_m + run_ins[goal], Pose(*poses[at]), goal) for at, goal in ways]
        best, stretches = self._best(room, options, bay)
        at, goal = ways[best]
        piece = self._piece(LegKind.RETURN, [*stretches, Stretch(np.array([goal[:2], bay[:2]]), 1)])
        return _merged(route.until(route.path[at].s_m), piece)

    def _free(self, candidates: Floats, routes: Sequence[Route]) -> Iterator[Pose]:
        """Those where a machine fits with room to stray as it comes in, clear of the earlier bays and these routes."""
        room = self._room._replace(obstacle_margin_m=self._settings.routing.wary_margin_m)
        gap_m, home = self._settings.traffic.gap_m + SPACING_M, self._farm.home
        poses = np.vstack([[home], *(poses_of(route.path) for route in routes)])
        poses = poses[np.hypot(*(poses[:, :2] - home[:2]).T) < 2 * self._settings.fleet.bay_reach_m]
        taken = shapely.STRtree([*shapely.polygons(boxes_at(self._vehicle, poses)), *map(self.shape, self.poses)])
        for x_m, y_m, yaw_rad in candidates.tolist():
            both = [Pose(x_m, y_m, yaw_rad), Pose(x_m, y_m, yaw_rad + math.pi)]
            fits = all(misfit_at(room, pose) == Misfit.NONE for pose in both)
            if fits and not len(taken.query(self.shape(both[0]), "dwithin", gap_m)):
                yield both[0]

    def _with_bay(self, bay: Pose, route: Route | None, room: Room) -> tuple[Pose, Route]:
        """It faces the way in which it can leave forwards, and sooner. A machine with no route stays where it is."""
        if route is None:
            return bay, standing_at(bay)
        route, found = self.to_bay(bay, route, room), []
        for start in (bay, bay._replace(yaw_rad=bay.yaw_rad + math.pi)):
            try:
                found.append((start, self.from_bay(start, route, room)))
            except NoRoute:
                if not found and start != bay:
                    raise
        return min(found, key=lambda each: (each[1].directions[0] < 0, round(each[1].legs[-1].end_m, 3)))

    def _is_unlocked(self, routes: Sequence[Route]) -> bool:
        sweeps = [sweep_of(route, outline_of(self._vehicle), 0.0) for route in routes]
        return not Reservations(sweeps, self._settings.traffic.gap_m).locked()

    def choose(self, tours: Sequence[Route | None]) -> list[Route]:
        """Fills in `poses`, and returns each tour from its bay and back to it.

        Where no bay can be had off all routes, one on a route will do if the machines can still take turns.
        """
        candidates, routes, tries = self._candidates(), list[Route](), self._settings.fleet.bay_tries
        for number, tour in enumerate(tours):
            room, others = self.room_among([*map(self.shape, self.poses)]), [*routes, *filter(None, tours[number:])]
            bays = (bay for taken in (others, []) for bay, _ in zip(self._free(candidates, taken), range(tries)))  # noqa: B905
            for bay in bays:
                try:
                    start, route = self._with_bay(bay, tour, room)
                except NoRoute:
                    continue
                if self._is_unlocked([*routes, route]):
                    self.poses.append(start)
                    routes.append(route)
                    break
            else:
                raise NoRoute(
                    f"There is room near home for {number} machines to park and to pass each other, and not for "
                    f"{len(tours)}. Give the farm a yard or another home, or take a smaller fleet."
                )
        return routes
