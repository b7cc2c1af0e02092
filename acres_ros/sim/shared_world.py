"""One world for several machines of any kinds. They share its crop, its things and its clock, and can collide."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart, pinned
from acres_ros.core.records import Rows, rows
from acres_ros.geometry.boxes import Box, distance_between
from acres_ros.geometry.poses import Pose
from acres_ros.sim.marks import copy_marks, grown
from acres_ros.sim.settings import ActorSettings
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, box_of, note_distance, walk
from acres_ros.sim.world import SimulatedVehicle, World, needs_room
from acres_ros.vehicle.body import plan_box
from acres_ros.vehicle.outline import Outline, cart_box
from acres_ros.vehicle.traffic import Traffic


@compiled
def _place(body: Thing, outline: Outline, plant: Plant) -> None:
    truth = plant.truth
    box = plan_box(outline, truth.x_m, truth.y_m, truth.yaw_rad)
    if body.is_cart:
        box = cart_box(outline, Pose(truth.x_m, truth.y_m, truth.yaw_rad), plant.cart_yaw_rad)
    body.x_m, body.y_m, body.yaw_rad = box.x_m, box.y_m, plant.cart_yaw_rad if body.is_cart else truth.yaw_rad
    body.length_m, body.width_m, body.speed_mps = 2.0 * box.half_length_m, 2.0 * box.half_width_m, truth.speed_mps
    body.height_m = outline.cart_height_m if body.is_cart else outline.height_m


@compiled
def _nearest(bodies: Rows[Thing], box: Box) -> Thing:
    nearest, nearest_m = 0, np.inf
    for index in range(len(bodies)):
        distance_m = distance_between(box_of(bodies[index]), box)
        if distance_m < nearest_m:
            nearest, nearest_m = index, distance_m
    return bodies[nearest]


@compiled_apart
def _meet(
    actors: ActorSettings, things: Rows[Thing], first: int, outlines: Rows[Outline], vehicles: Rows[SimulatedVehicle]
) -> None:
    """Call when all have moved. The things from `first` on are their bodies. An actor heeds the nearest of those."""
    bodies = things[first:]
    for body in bodies:
        _place(body, outlines[body.machine - 1], vehicles[body.machine - 1].plant)
    for thing in things[:first]:
        if thing.present and thing.started and thing.next < thing.waypoints:
            body = _nearest(bodies, box_of(thing))
            walk(actors, thing, box_of(body), abs(body.speed_mps) < actors.stopped_mps)
    for body in bodies:
        plant, box = vehicles[body.machine - 1].plant, box_of(body)
        for thing in things:
            apart_m = max(abs(thing.x_m - body.x_m), abs(thing.y_m - body.y_m)) - thing.length_m - thing.width_m
            is_far = thing.machine > 0 and apart_m - body.length_m > plant.truth.obstacle_distance_m
            if thing.present and thing.machine != body.machine and not is_far:
                note_distance(thing, box, plant)


def _bodies(outlines: Rows[Outline]) -> Rows[Thing]:
    towing = np.flatnonzero(outlines["drawbar_m"])
    machines = np.concatenate([np.arange(len(outlines)), towing]) + 1
    return rows(Thing, len(machines), present=True, machine=machines, is_cart=np.arange(len(machines)) >= len(outlines))


class SharedWorld:
    """It joins worlds of one machine each. Those go on sensing for their machines, and this one steps them all."""

    def __init__(self, worlds: Sequence[World], traffic: Traffic) -> None:
        """The things are the first world's."""
        self.worlds, first = worlds, worlds[0].compiled
        self._vehicles, self._marks = rows(SimulatedVehicle, len(worlds)), first.marks
        things: Any = np.concatenate(cast(Any, [first.things, _bodies(traffic.outlines)]), dtype=first.things.dtype)
        for number, world in enumerate(worlds):
            self._vehicles[number] = world.vehicles[0]
            self._vehicles[number].plant.machine = number + 1
            world.vehicles = self._vehicles[number : number + 1]
            copy_marks(world.compiled.marks, self._marks)
            world.compiled = world.compiled._replace(vehicles=world.vehicles, things=things, marks=self._marks)
        self._meeting = first.params.actors, things, len(first.things), traffic.outlines, self._vehicles
        self._meet, self._needs_room = pinned(_meet), pinned(needs_room)
        self._meet(*self._meeting)

    def step(self) -> None:
        """Moves every machine by its commands."""
        while self._needs_room(self._marks, self._vehicles):
            self._marks = grown(self._marks)
            for world in self.worlds:
                world.compiled = world.compiled._replace(marks=self._marks)
        for world in reversed(self.worlds):  # The first finds the others where they will be, as a spout must its cart.
            world.call_compiled("move")
        self._meet(*self._meeting)
