"""New routes from the pose: a pass round an obstacle, the escape search, and the other way round a blocked loop."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.model import Field
from acres_ros.geometry.lines import headings_at, length_of
from acres_ros.geometry.paths import Stretch, points_of
from acres_ros.geometry.poses import Pose, turn_between
from acres_ros.recovery.lattice import Pass
from acres_ros.recovery.scene import Scene
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.checks import CAUSES, Misfit, first_misfit
from acres_ros.routing.lane_graph import along_loop
from acres_ros.routing.manoeuvres import Shaper
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import Blocked, LegKind, NoRoute, Route
from acres_ros.routing.slopes import is_too_steep
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.routing.ways import Way


def check_clear(scene: Scene, route: Route, from_m: float, to_m: float, crop_depth_m: float) -> None:
    """The check of every route from a pose: against the map, all that has been seen, and the crop."""
    part, routing = route.path[route.index_at(from_m) : route.index_at(to_m)], scene.context.routing
    things = scene.room(scene.things_alone, scene.context.shield.settings.route_margin_m)
    for room in (
        things._replace(crop_depth_m=crop_depth_m),
        scene.room(scene.context.farm.ground, routing.route_margin_m)._replace(crop_depth_m=crop_depth_m),
    ):
        index, misfit = first_misfit(room, part)
        if misfit != Misfit.NONE:
            raise Blocked(points_of(part)[index], CAUSES[Misfit(misfit)])


def with_pass(scene: Scene, track: Floats, found: Pass) -> Route:
    """Back along the track, through the pass at a walking speed, and on along the route from where it rejoins."""
    context, old = scene.context, scene.route
    joint = min(
        old.index_at(found.rejoins_m + context.routing.smoothing_m), old.path[old.index_at(found.rejoins_m)].stop - 1
    )
    onward = points_of(old.path[old.index_at(found.rejoins_m) : joint + 1])
    stretches = [Stretch(track, -1), Stretch(np.vstack([found.points, onward]), 1)]
    piece = assemble([DraftLeg(LegKind.GOTO, "", stretches)], context.farm.ground, context.routing, ends_at_home=False)
    back_m, piece_m, joint_m = length_of(track), piece.legs[0].end_m, old.path[joint].s_m
    check_clear(scene, piece, back_m, piece_m, context.routing.crop_depth_m)

    def moved_m(s_m: float) -> float:
        return float(np.interp(s_m, [scene.progress_m, joint_m], [back_m, piece_m]) + max(s_m - joint_m, 0.0))

    limits_mps = np.where(piece.directions > 0, context.settings.pass_speed_mps, piece.speed_limits_mps)
    points, directions, old_limits_mps = old.columns_from(joint + 1)
    route = replace(
        old,
        points=np.vstack([piece.points, points]),
        directions=np.concatenate([piece.directions, directions]),
        speed_limits_mps=np.concatenate([limits_mps, old_limits_mps]).astype(np.float32),
        legs=[leg._replace(end_m=moved_m(leg.end_m)) for leg in old.legs[scene.leg :]],
    )
    return context.timed(route)


_TANGENT_M = 2.0


class Escape(NamedTuple):
    route: Route
    reverse_m: float


def closure_of(scene: Scene) -> Closure:
    settings, vehicle = scene.context.settings, scene.context.shield.vehicle
    shape = scene.outline(scene.blocker) if scene.blocker else scene.contact
    return Closure(shape.buffer(vehicle.width_m / 2 + settings.close_margin_m), shape.buffer(settings.close_entries_m))


def _other_way_round(scene: Scene, field: Field, start: Pose) -> tuple[DraftLeg, Pose]:
    """Turns, and drives the loop back as far as the thing's other side."""
    context, loop, lap_m = scene.context, shapely.linestrings(field.loop), length_of(field.loop)
    from_m, thing_m = loop.project(shapely.Point(start[:2])), loop.project(shapely.Point(scene.abreast[:2]))
    heading_rad = headings_at(field.loop, np.array([thing_m]), _TANGENT_M, closed=True)[0]
    sense = -1 if turn_between(heading_rad, scene.abreast.yaw_rad) < math.pi / 2 else 1
    line = along_loop(field, from_m, sense, (sense * (thing_m - from_m)) % lap_m)
    if loop.distance(shapely.Point(start[:2])) > context.settings.attach_m or length_of(line) < lap_m / 2:
        raise Blocked(np.array(start[:2]), "the track leaves the loop")
    gap_m = context.shield.vehicle.front_m + context.settings.turn_gap_m
    near = shapely.dwithin(
        shapely.points(line), scene.outline(scene.blocker) if scene.blocker else scene.contact, gap_m
    )
    line = line[1 : np.flatnonzero(~near)[-1] + 1] if not near.all() else line[:0]
    if len(line) < 2:
        raise Blocked(np.array(start[:2]), "the loop is too short")
    if is_too_steep(context.farm.terrain, context.shield.vehicle, context.routing.slope_margin_rad, line):
        raise Blocked(np.array(start[:2]), CAUSES[Misfit.SLOPE])
    line = np.vstack([start[:2], line])
    yaw_rad = headings_at(line, np.array([length_of(line)]), _TANGENT_M)[0]
    end = Pose(float(line[-1, 0]), float(line[-1, 1]), float(yaw_rad))
    shaper = Shaper(
        scene.room(scene.ground, context.routing.obstacle_margin_m),
        context.shield.vehicle.min_turn_radius_m,
        context.routing,
    )
    return DraftLeg(LegKind.SCOUT, field.id, shaper.shape(Way(start, line, end, context.routing))), end


class Escapes:
    def __init__(self, scene: Scene, closures: list[Closure], least_reverse_m: float) -> None:
        """`closures` are the earlier ones. The thing's own is added."""
        self._scene, self._least_reverse_m = scene, least_reverse_m
        self._closures, self._planners = [*closures, closure_of(scene)], dict[Pose, TourPlanner]()

    def planner(self, start: Pose) -> TourPlanner:
        if start not in self._planners:
            scene, context = self._scene, self._scene.context
            self._planners[start] = context.planner().from_pose(
                start, self._closures, scene.ground, context.settings.attach_m
            )
        return self._planners[start]

    def _drafts(self, start: Pose, names: list[str], needed: list[str], finishing: Field | None) -> list[DraftLeg]:
        first = []
        if finishing:
            lap, start = _other_way_round(self._scene, finishing, start)
            first.append(lap)
        planner = self.planner(start)
        names = planner.reachable(names)
        if missing := [name for name in needed if name not in names]:
            raise NoRoute(f"No open lane leads to field {missing[0]!r} and back.")
        return first + planner.plan(names, self._scene.context.solver(len(planner.parts(names)))).drafts

    def search(self, names: list[str], needed: list[str], finishing: Field | None = None) -> Escape:
        """Tries ever longer reverses. It scouts those of `names` that can be reached, which must include `needed`.

        Fields that the present route leaves for later trips stay there. The reserve must pay for the detour.
        """
        scene, context, reason = self._scene, self._scene.context, "There is no driven track to reverse along."
        refill_m = next((at_m for at_m in scene.route.refills_m if at_m > scene.progress_m), math.inf)
        after = {leg.field for leg in scene.route.legs if leg.end_m > refill_m}
        later, names, needed = (
            [name for name in each if (name in after) == is_later]
            for each, is_later in ((names, True), (names, False), (needed, False))
        )
        for reverse_m in context.settings.escape_reverses_m:
            if reverse_m < self._least_reverse_m or not (back := scene.track_back(reverse_m)):
                continue
            try:
                first, *others = self._drafts(back[1], names, needed, finishing)
                first = first._replace(stretches=[Stretch(back[0], -1), *first.stretches])
                route = assemble([first, *others], context.farm.ground, context.routing)
                # Manoeuvres have been held to the lesser depth of crop already. A loop may lie deeper.
                check_clear(
                    scene,
                    route,
                    reverse_m,
                    min(route.legs[0].end_m, 2 * reverse_m + 2 * context.settings.view_m),
                    context.routing.route_crop_depth_m,
                )
                if later:
                    route = route.then(context.trips(later, route.pose_at(math.inf)), halts=True)
            except (NoRoute, Blocked) as refusal:
                reason = str(refusal)
                continue
            return Escape(context.timed(route), reverse_m)
        raise NoRoute(reason)
