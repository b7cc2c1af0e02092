"""A world of vehicles, among the crop and the things that they share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from acres_ros.core.compiled import Stage, compiled, compiled_method
from acres_ros.core.records import Bytes, Record, Rows, rows
from acres_ros.farm.soil import Surface
from acres_ros.geometry.poses import Pose
from acres_ros.sim.dynamics import SimParams, place_plant, step_plant
from acres_ros.sim.lidar import scan
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown, is_crowded
from acres_ros.sim.readings import read_sensors
from acres_ros.sim.sensors import sense
from acres_ros.sim.settings import Condition
from acres_ros.sim.state import Plant, Truth
from acres_ros.sim.things import Thing, step_things
from acres_ros.vehicle.signals import RAYS, Commands, Ranges, Readings, Senses


class SimulatedVehicle(Record):
    plant: Plant
    senses: Senses
    commands: Commands
    readings: Readings  # Only in a mission that has an estimator


@compiled
def needs_room(marks: Rows[Patch], vehicles: Rows[SimulatedVehicle]) -> bool:
    patches = 0
    for index in range(len(vehicles)):
        patches += vehicles[index].plant.marked_patches
    return is_crowded(marks, patches)


class CompiledWorld(NamedTuple):
    """Of vehicles with four driven wheels and no implement."""

    params: SimParams
    surfaces: Rows[Surface]
    marks: Rows[Patch]
    things: Rows[Thing]
    vehicles: Rows[SimulatedVehicle]

    @compiled_method
    def move(self) -> None:
        for index in range(len(self.vehicles)):
            vehicle = self.vehicles[index]
            step_plant(self.params, self.surfaces, self.marks, vehicle.plant, vehicle.commands)

    @compiled_method
    def step(self) -> bool:
        if needs_room(self.marks, self.vehicles):
            return False
        self.move()
        for index in range(len(self.vehicles)):
            step_things(self.params.actors, self.params.vehicle, self.things, self.vehicles[index].plant, index == 0)
        return True

    @compiled_method
    def sense(self, index: int) -> None:
        vehicle = self.vehicles[index]
        sense(self.params.sensors, self.params.ground.terrain, vehicle.plant, vehicle.commands, vehicle.senses)

    @compiled_method
    def read(self, index: int) -> None:
        vehicle = self.vehicles[index]
        read_sensors(self.params, vehicle.plant, vehicle.senses.odometry, vehicle.readings)

    @compiled_method
    def scan(self, index: int, ranges_m: Ranges) -> None:
        scan(self.params, self.things, self.vehicles[index].plant, ranges_m)

    @compiled_method
    def work(self, index: int) -> None:
        return None


def place_vehicles(
    params: SimParams,
    marks: Rows[Patch],
    things: Rows[Thing],
    vehicles: Rows[SimulatedVehicle],
    starts: Sequence[Pose],
    condition: Condition,
    seed: int,
) -> None:
    """Parks new vehicles, whose records are all zeros. Each has noise of its own."""
    for index, start in enumerate(starts):
        place_plant(params, marks, vehicles[index].plant, start, condition, seed + index)
        step_things(params.actors, params.vehicle, things, vehicles[index].plant, index == 0)


class World(Stage):
    """Fill each vehicle's `commands`, call `step` and `sense`, and read its `senses` and its `plant.truth`.

    `compiled` has the methods of `CompiledWorld`, and its `params`, `marks`, `things` and `vehicles`.
    """

    camera: Callable[..., Bytes] | None = None

    def __init__(self, compiled: Any, starts: Sequence[Pose], condition: Condition, seed: int) -> None:
        self.compiled, self.starts = compiled, starts
        self.vehicles: Rows[SimulatedVehicle] = compiled.vehicles
        place_vehicles(compiled.params, compiled.marks, compiled.things, self.vehicles, starts, condition, seed)

    def compile(self) -> None:
        """Before it is urgent. A world with no vehicles has the same types, and nothing to move."""
        if not self.vehicles[0].plant.machine:  # A team runs only in lockstep.
            type(self.compiled).step(self.compiled._replace(vehicles=self.vehicles[:0]))
        self.ranges()

    def make_room(self) -> None:
        """For more crushed crop."""
        self.compiled = self.compiled._replace(marks=grown(self.compiled.marks))

    def step(self) -> bool:
        """Moves every vehicle by its commands. The compiled method does nothing, and says so, if it needs room."""
        while not self.call_compiled("step"):
            self.make_room()
        return True

    def sense(self, index: int) -> None:
        """Call once at each step, the first too."""
        self.call_compiled("sense", index)

    def read(self, index: int) -> None:
        """Fills in the `readings` for an estimator. Call after `sense`."""
        self.call_compiled("read", index)

    def scan(self, index: int, ranges_m: Ranges) -> None:
        self.call_compiled("scan", index, ranges_m)

    def ranges(self, index: int = 0) -> Ranges:
        self.scan(index, ranges_m := np.empty(RAYS, np.float32))
        return ranges_m

    def work(self, index: int) -> Any:
        """The truth about what a vehicle's implement has done, as a record. None if it has no implement."""

    def work_implement(self, before: Truth) -> None:
        """Does the first vehicle's work along a step that an external simulator has driven."""


def wheeled_world(
    params: SimParams,
    surfaces: Rows[Surface],
    things: Rows[Thing],
    starts: Sequence[Pose],
    condition: Condition,
    seed: int,
) -> World:
    compiled = CompiledWorld(params, surfaces, rows(Patch, FIRST_CAPACITY), things, rows(SimulatedVehicle, len(starts)))
    return World(compiled, starts, condition, seed)
