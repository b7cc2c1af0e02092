"""Things that are not on the map: boxes that stand, or follow a path and leave."""

import math
from typing import Annotated

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, Rows, fixed
from acres_ros.geometry.boxes import Box, distance_between
from acres_ros.sim.settings import ActorSettings
from acres_ros.sim.state import Plant
from acres_ros.vehicle.body import STEP_S, Vehicle, plan_box

MAX_WAYPOINTS = 16


class Thing(Record):
    present: bool
    is_worker: bool
    x_m: float  # The centre
    y_m: float
    yaw_rad: float
    length_m: float
    width_m: float
    height_m: float
    cruise_mps: float
    start_within_m: float  # It sets off when the vehicle is this near,
    start_after_s: float  # and the mission this old
    leaves: bool  # It is gone at the end of its path
    waypoints: int
    to_x_m: Annotated[Floats, fixed(MAX_WAYPOINTS)]
    to_y_m: Annotated[Floats, fixed(MAX_WAYPOINTS)]
    waits_s: Annotated[Floats, fixed(MAX_WAYPOINTS)]  # What is left of the wait at each
    from_x_m: float
    from_y_m: float
    patience_s: float  # What is left of it
    started: bool
    next: int
    speed_mps: float
    halted: bool  # For the vehicle
    machine: int  # In a shared world, the number of the machine whose body it is; else 0
    is_cart: bool


@compiled
def box_of(thing: Thing) -> Box:
    cos_yaw, sin_yaw = math.cos(thing.yaw_rad), math.sin(thing.yaw_rad)
    return Box(thing.x_m, thing.y_m, cos_yaw, sin_yaw, thing.length_m / 2.0, thing.width_m / 2.0)


@compiled
def _is_in_the_way(settings: ActorSettings, thing: Thing, yaw_rad: float, vehicle: Box, ahead_m: float) -> bool:
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    x_m, y_m = thing.x_m + cos_yaw * ahead_m / 2.0, thing.y_m + sin_yaw * ahead_m / 2.0
    way = Box(x_m, y_m, cos_yaw, sin_yaw, (thing.length_m + ahead_m) / 2.0, thing.width_m / 2.0)
    return distance_between(vehicle, way) <= settings.side_m


@compiled_apart
def walk(settings: ActorSettings, thing: Thing, vehicle: Box, is_stopped: bool) -> None:
    east_m, north_m = thing.to_x_m[thing.next] - thing.x_m, thing.to_y_m[thing.next] - thing.y_m
    left_m = math.hypot(east_m, north_m)
    if left_m < 1e-6:
        thing.waits_s[thing.next] -= STEP_S
        if thing.waits_s[thing.next] > 0.0:
            thing.speed_mps = 0.0
        else:
            thing.next += 1
            thing.present = thing.next < thing.waypoints or not thing.leaves
        return
    yaw_rad = math.atan2(north_m, east_m)
    if is_stopped or thing.halted:
        ahead_m = min(settings.resume_m if thing.halted else settings.halt_m, left_m + settings.side_m)
        thing.halted = _is_in_the_way(settings, thing, yaw_rad, vehicle, ahead_m)
    if thing.halted:
        thing.speed_mps = 0.0
        thing.patience_s -= STEP_S
        if thing.patience_s <= 0.0:
            thing.next, thing.patience_s = thing.waypoints - 1, math.inf
            thing.to_x_m[thing.next], thing.to_y_m[thing.next] = thing.from_x_m, thing.from_y_m
        return
    thing.speed_mps = min(thing.speed_mps + settings.accel_mps2 * STEP_S, thing.cruise_mps)
    share = min(thing.speed_mps * STEP_S / left_m, 1.0)
    thing.x_m, thing.y_m, thing.yaw_rad = thing.x_m + share * east_m, thing.y_m + share * north_m, yaw_rad


@compiled
def note_distance(thing: Thing, box: Box, plant: Plant) -> None:
    """Adds the thing to the distances in the truth of the machine that has this box. It may set off for that."""
    truth, distance_m = plant.truth, distance_between(box, box_of(thing))
    thing.started |= distance_m <= thing.start_within_m and plant.step * STEP_S >= thing.start_after_s
    truth.obstacle_distance_m = min(truth.obstacle_distance_m, distance_m)
    if thing.is_worker:
        truth.worker_distance_m = min(truth.worker_distance_m, distance_m)


@compiled
def step_things(settings: ActorSettings, vehicle: Vehicle, things: Rows[Thing], plant: Plant, moves: bool) -> None:
    """Call after the step of a vehicle that has the world to itself."""
    truth = plant.truth
    for thing in things:
        if thing.present:
            box = plan_box(vehicle, truth.x_m, truth.y_m, truth.yaw_rad)
            if moves and thing.started and thing.next < thing.waypoints:
                walk(settings, thing, box, abs(truth.speed_mps) < settings.stopped_mps)
            note_distance(thing, box, plant)
