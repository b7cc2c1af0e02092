"""One simulated combine among its crop, weather and traffic."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, pinned
from acres_ros.core.records import Record, Rows, new, rows
from acres_ros.geometry.poses import Pose
from acres_ros.sim.combine import Land, Machine, sense_combine, step_combine
from acres_ros.sim.dynamics import World, place_plant
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown, is_crowded
from acres_ros.sim.sensors import scan, sense
from acres_ros.sim.settings import Condition
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, step_things
from acres_ros.vehicle.combine import CombineCmd
from acres_ros.vehicle.signals import RAYS, Commands, Ranges, Senses


class HarvesterWorld(NamedTuple):
    world: World
    land: Land
    marks: Rows[Patch]
    things: Rows[Thing]


class HarvesterState(Record):
    plant: Plant
    machine: Machine
    senses: Senses
    commands: Commands
    tools: CombineCmd


@compiled
def _observe(all_of: HarvesterWorld, own: HarvesterState) -> None:
    step_things(all_of.world.actors, all_of.world.vehicle, all_of.things, own.plant)
    sense(all_of.world.sensors, own.plant, own.commands, own.senses)


@compiled
def step_harvester(all_of: HarvesterWorld, own: HarvesterState) -> None:
    step_combine(all_of.world, all_of.land, all_of.marks, own.plant, own.machine, own.commands, own.tools)
    _observe(all_of, own)


@compiled
def hazy_scan(all_of: HarvesterWorld, own: HarvesterState, ranges_m: Ranges) -> None:
    """Nothing returns from beyond the visibility."""
    scan(all_of.world, all_of.things, own.plant, ranges_m)
    for ray in range(RAYS):
        if ranges_m[ray] > own.machine.weather.visibility_m:
            ranges_m[ray] = math.inf


class Harvester:
    """Fill the commands and tools of `own`, call `step`, and read the rest of it."""

    def __init__(
        self, world: World, land: Land, things: Rows[Thing], pose: Pose, condition: Condition, seed: int
    ) -> None:
        self.world, self.own = HarvesterWorld(world, land, rows(Patch, FIRST_CAPACITY), things), new(HarvesterState)
        self._step, self._scan = pinned(step_harvester), pinned(hazy_scan)
        place_plant(world, self.world.marks, self.own.plant, pose, condition, seed)
        sense_combine(land, self.own.plant, self.own.machine)
        _observe(self.world, self.own)

    def make_room(self) -> None:
        if is_crowded(self.world.marks, self.own.plant):
            self.world = self.world._replace(marks=grown(self.world.marks))

    def step(self) -> None:
        self.make_room()
        self._step(self.world, self.own)

    def scan(self) -> Ranges:
        self._scan(self.world, self.own, ranges_m := np.empty(RAYS, np.float32))
        return ranges_m
