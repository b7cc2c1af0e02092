"""Seeded things that block a mission's route, on any farm."""

import math

import numpy as np
import shapely

from acres_ros.core.noise import Draws, Stream
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import resample
from acres_ros.geometry.paths import SPACING_M, points_of
from acres_ros.geometry.poses import Pose, beside
from acres_ros.routing.route import Route
from acres_ros.sim.scenario import ThingSpec
from acres_ros.sim.settings import ScenarioSettings

_TRIES = 200


def _place(pose: Pose) -> dict[str, float]:
    return {"x_m": round(pose.x_m, 2), "y_m": round(pose.y_m, 2)}


def _crossing(farm: Farm, pose: Pose, settings: ScenarioSettings, draw: Draws) -> dict[str, object] | None:
    """From beside the route onto it, and after a stay on to the other side, or back. It keeps off obstacles."""
    rules, side = settings.generator, math.copysign(1, draw.between(-1, 1))
    ends = [beside(pose, sign * rules.beside_m) for sign in (side, -side)]
    ends = [
        end
        for end in ends
        if farm.frame.contains(shapely.Point(end[:2]))
        and GroundClass.OBSTACLE not in classes_at(farm.ground, resample(np.array([pose[:2], end[:2]]), SPACING_M))
    ]
    if not ends:
        return None
    return {
        "at": _place(ends[0]),
        "yaw_rad": math.atan2(pose.y_m - ends[0].y_m, pose.x_m - ends[0].x_m),
        "path": [_place(pose) | {"wait_s": round(draw.between(*rules.stays_s))}, _place(ends[-1])],
        "start_within_m": round(draw.between(*rules.start_within_m)),
        "leaves": True,
        "gives_way_s": rules.gives_way_s or None,
    }


def generate(seed: int, farm: Farm, route: Route, settings: ScenarioSettings) -> list[ThingSpec]:
    """Each is on the route, at a place drawn evenly along it."""
    rules, draw, points = settings.generator, Draws(seed, Stream.SCENARIO), points_of(route.path)
    free = np.hypot(*(points - farm.home[:2]).T) >= rules.from_home_m
    wanted, things = int(draw.between(rules.least_things, rules.most_things + 1)), list[ThingSpec]()
    for _ in range(_TRIES):
        if len(things) == wanted or not free.any():
            break
        kind, index = draw.weighted(rules.weights), np.flatnonzero(free)[int(draw.between(0, free.sum()))]
        usual, scale = settings.kinds[kind], draw.between(*rules.scale)
        pose = beside(route.pose_at(route.path[index].s_m), draw.between(-rules.aside_m, rules.aside_m))
        standing = {"at": _place(pose), "yaw_rad": pose.yaw_rad + draw.between(-rules.askew_rad, rules.askew_rad)}
        if values := _crossing(farm, pose, settings, draw) if usual.speed_mps else standing:
            size = {"length_m": round(usual.length_m * scale, 2), "width_m": round(usual.width_m * scale, 2)}
            things.append(ThingSpec.model_validate({"kind": kind, **size, **values}))
            free &= np.hypot(*(points - pose[:2]).T) >= rules.apart_m
    return things
