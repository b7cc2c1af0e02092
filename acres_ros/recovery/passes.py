"""Puts a local planner's pass into the route."""

from dataclasses import replace

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.lines import length_of
from acres_ros.geometry.paths import Stretch, points_of
from acres_ros.recovery.lattice import Pass
from acres_ros.recovery.scene import Scene
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.checks import CAUSES, Misfit, first_misfit
from acres_ros.routing.route import Blocked, LegKind, Route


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
    route = replace(
        old,
        points=np.vstack([piece.points, points_of(old.path)[joint + 1 :]]),
        directions=np.concatenate([piece.directions, old.path["direction"][joint + 1 :]]).astype(np.int8),
        speed_limits_mps=np.concatenate([limits_mps, old.limits_on_path()[joint + 1 :]]).astype(np.float32),
        legs=[leg._replace(end_m=moved_m(leg.end_m)) for leg in old.legs[scene.leg :]],
    )
    return context.timed(route)
