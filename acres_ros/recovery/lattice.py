"""The local planner: a lattice of poses beside the route, joined by Dubins curves and checked with the swept box."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate

from acres_ros.core.records import Floats
from acres_ros.geometry.curves import DUBINS, curve_lengths, sample_curve
from acres_ros.geometry.paths import SPACING_M, points_of
from acres_ros.geometry.poses import Pose, beside
from acres_ros.recovery.scene import Scene
from acres_ros.routing.checks import best_curve


class Pass(NamedTuple):
    points: Floats  # Driven forwards, from the start
    rejoins_m: float  # The distance along the route at which they end


class _Hop(NamedTuple):
    score: float
    goal: int
    start: Pose
    curve: Floats


class Lattice:
    """For one stop. Every pass holds one offset from before the thing until it is behind."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._settings, vehicle = scene, scene.context.settings, scene.context.shield.vehicle
        self._radius_m = self._settings.pass_turn_radii * vehicle.min_turn_radius_m
        shapes = [*map(scene.outline, scene.sightings)]
        if scene.blocker and scene.description.kind == "vehicle":
            depth_m, yaw_rad = self._settings.hidden_depth_m - scene.description.along_m, scene.abreast.yaw_rad
            back = translate(
                scene.blocker.hull, max(depth_m, 0) * math.cos(yaw_rad), max(depth_m, 0) * math.sin(yaw_rad)
            )
            shapes.append(scene.blocker.hull.union(back).convex_hull)
        self._room = scene.room(scene.ground_with(shapes), self._settings.pass_margin_m)

        path, reach_m = scene.route.path, vehicle.width_m + self._settings.pass_margin_m
        ahead = path[
            scene.index : min(
                scene.route.index_at(scene.progress_m + scene.context.shield.perception.settings.range_m),
                path[scene.index].stop,
            )
            + 1
        ]
        near = shapely.distance(shapely.points(points_of(ahead)), shapely.union_all([*shapes, scene.contact]))
        blocked_m = ahead["s_m"][near <= max(reach_m, near.min())]
        gaps = np.flatnonzero(np.diff(blocked_m) > self._settings.pass_rejoins_m[0] + vehicle.length_m)
        first_m, last_m = blocked_m[0], blocked_m[gaps[0] if len(gaps) else -1]
        inset_m = min(reach_m, (last_m - first_m) / 2)
        self._first_m, self._last_m = first_m + inset_m, last_m - inset_m  # Where the rear axle is abreast of it
        self._stop_m = path[path[scene.index].stop].s_m
        rejoins = (scene.route.index_at(self._last_m + after_m) for after_m in self._settings.pass_rejoins_m)
        self._rejoins_m = [
            path[i].s_m
            for i in rejoins
            if path[i].direction > 0 and path[path[i].stop].s_m - path[i].s_m > vehicle.length_m
        ]

    def _hop(self, start: Pose, goals: list[Pose]) -> _Hop | None:
        score, _, goal, curve = best_curve(self._room, DUBINS, self._radius_m, np.array([start]), np.array(goals), 0.0)
        if math.isinf(score) or curve_lengths(curve) > self._settings.pass_detour * math.dist(
            start[:2], goals[goal][:2]
        ):
            return None
        return _Hop(score, goal, start, curve)

    def _at(self, s_m: float, offset_m: float) -> Pose:
        return beside(self._scene.route.pose_at(min(s_m, self._stop_m)), offset_m)

    def plan(self, start: Pose, side: int) -> Pass | None:
        """The best on the left (1) or the right (-1)."""
        settings, route = self._settings, self._scene.route
        goals, best, best_score = [route.pose_at(s_m) for s_m in self._rejoins_m], list[_Hop](), math.inf
        for offset_m in settings.pass_offsets_m if goals else ():
            ins = {
                lead_m: self._hop(start, [self._at(self._first_m - lead_m, side * offset_m)])
                for lead_m in settings.pass_leads_m
            }
            if not any(ins.values()):
                continue
            outs = {
                tail_m: self._hop(self._at(self._last_m + tail_m, side * offset_m), goals)
                for tail_m in settings.pass_tails_m
            }
            for (lead_m, into), (tail_m, out) in product(ins.items(), outs.items()):
                if not (into and out) or self._last_m + tail_m < self._first_m - lead_m + SPACING_M:
                    continue
                so_far = into.score + out.score - self._rejoins_m[out.goal]
                along = so_far < best_score and self._hop(
                    self._at(self._first_m - lead_m, side * offset_m), [out.start]
                )
                if along and so_far + along.score < best_score:
                    best, best_score = [into, along, out], so_far + along.score
        if not best:
            return None
        parts = [points for hop in best for points, _ in sample_curve(hop.start, hop.curve, SPACING_M / 2)]
        return Pass(np.vstack(parts), float(self._rejoins_m[best[-1].goal]))
