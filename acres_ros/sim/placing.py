"""Puts a scenario's things on the map, and draws seeded ones along a route."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Point

from acres_ros.core.errors import BadInput
from acres_ros.core.noise import Draws, Stream
from acres_ros.core.records import Rows, rows
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.farm.model import Farm
from acres_ros.geometry.boxes import distance_between
from acres_ros.geometry.lines import resample
from acres_ros.geometry.paths import SPACING_M, points_of
from acres_ros.geometry.poses import Pose, along_arc, beside
from acres_ros.routing.route import LegKind, Route
from acres_ros.sim.scenario import ScenarioPlace, ThingSpec
from acres_ros.sim.settings import ScenarioSettings
from acres_ros.sim.things import Thing, box_of
from acres_ros.vehicle.body import Vehicle, plan_box

_LEGS = {"goto": [LegKind.GOTO], "scout": [LegKind.SCOUT, LegKind.CUT], "return": [LegKind.RETURN, LegKind.UNLOAD]}


def _anchor(place: ScenarioPlace, routes: Sequence[Route], what: str) -> tuple[Route, float]:
    """The first route that has the place's leg, and how far along it the place is."""
    for route in (route for route in routes if route.legs[-1].end_m > SPACING_M):
        for from_m, leg in zip([0.0, *(leg.end_m for leg in route.legs)], route.legs, strict=False):
            if leg.kind in _LEGS[place.leg or ""] and place.field in (None, leg.field):
                return route, from_m + place.share * (leg.end_m - from_m)
    whose = f" of field {place.field!r}" if place.field else ""
    raise BadInput(f"{what} is on a {place.leg} leg{whose}, which this mission does not have.")


def _pose(place: ScenarioPlace, spec: ThingSpec, farm: Farm, routes: Sequence[Route], what: str) -> Pose | None:
    """None if it depends on a route that is not known yet."""
    anchor, ahead_m, left_m = place, place.ahead_m, place.left_m
    if not place.is_anchored:
        anchor, ahead_m, left_m = spec.at, spec.at.ahead_m + ahead_m, spec.at.left_m + left_m
    if anchor.leg and not routes:
        return None
    if anchor.leg:
        route, anchor_m = _anchor(anchor, routes, what)
        if not 0 <= (at_m := anchor_m + ahead_m) <= route.legs[-1].end_m + SPACING_M:
            raise BadInput(f"{what} is {at_m:.0f} m along the route, which is {route.legs[-1].end_m:.0f} m long.")
        pose = route.pose_at(at_m)
    elif anchor.x_m is not None and anchor.y_m is not None:
        pose = along_arc(Pose(anchor.x_m, anchor.y_m, 0.0), 0.0, ahead_m)
    else:
        x_m, y_m = farm.datum.to_wgs84().transform(anchor.lon_deg, anchor.lat_deg, direction="INVERSE")
        pose = Pose(x_m + ahead_m, y_m, 0.0)
    pose = beside(pose, left_m)
    if not farm.frame.covers(Point(pose[:2])):
        west, south, east, north = farm.frame.bounds
        raise BadInput(
            f"{what} is off the map, at x {pose.x_m:.0f} m, y {pose.y_m:.0f} m. "
            f"The map has x from {west:.0f} to {east:.0f} and y from {south:.0f} to {north:.0f}."
        )
    return pose


def place_things(
    specs: list[ThingSpec], farm: Farm, routes: Sequence[Route], settings: ScenarioSettings, vehicle: Vehicle
) -> Rows[Thing]:
    """Each vehicle has a route. With none, it only checks those places that need none."""
    things = rows(Thing, len(specs))
    for number, (spec, thing) in enumerate(zip(specs, things, strict=True), start=1):
        what, usual = f"Thing {number} of the scenario, a {spec.kind},", settings.kinds[spec.kind]
        start = _pose(spec.at, spec, farm, routes, what)
        stops = [_pose(place, spec, farm, routes, f"The path of thing {number}, a {spec.kind},") for place in spec.path]
        thing.cruise_mps = spec.speed_mps or usual.speed_mps
        if stops and not thing.cruise_mps:
            raise BadInput(f"{what} has a path and needs a speed_mps.")
        if start is None or None in stops:
            continue
        thing.present, thing.is_worker, thing.leaves = True, spec.kind == "worker", spec.leaves
        thing.x_m, thing.y_m, thing.yaw_rad = start.x_m, start.y_m, start.yaw_rad + spec.yaw_rad
        thing.length_m, thing.width_m = spec.length_m or usual.length_m, spec.width_m or usual.width_m
        thing.height_m = usual.height_m
        thing.start_within_m, thing.start_after_s = spec.start_within_m or math.inf, spec.start_after_s
        thing.from_x_m, thing.from_y_m, thing.patience_s = start.x_m, start.y_m, spec.gives_way_s or math.inf
        thing.waypoints = count = len(stops)
        thing.to_x_m[:count], thing.to_y_m[:count], _ = np.reshape(np.array(stops), (-1, 3)).T
        thing.waits_s[:count] = [place.wait_s for place in spec.path]
        starts = (plan_box(vehicle.packed(), *route.pose_at(0.0)) for route in routes)
        if any(distance_between(box, box_of(thing)) <= 0 for box in starts):
            raise BadInput(f"{what} stands on the vehicle at its start.")
    return things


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
