"""One simulated vehicle, for Python callers."""

import numpy as np

from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.core.records import Rows, new, rows
from acres_ros.geometry.poses import Pose
from acres_ros.sim.dynamics import World, place_plant, step_plant
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown, is_crowded
from acres_ros.sim.sensors import scan, sense
from acres_ros.sim.settings import Condition
from acres_ros.sim.soil import Surface
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, step_things
from acres_ros.vehicle.signals import RAYS, Commands, Ranges, Senses


@compiled_apart
def _step(
    world: World,
    surfaces: Rows[Surface],
    marks: Rows[Patch],
    things: Rows[Thing],
    plant: Plant,
    commands: Commands,
    senses: Senses,
) -> bool:
    """Returns whether the marks need room."""
    step_plant(world, surfaces, marks, plant, commands)
    step_things(world.actors, world.vehicle, things, plant)
    sense(world.sensors, plant, commands, senses)
    return is_crowded(marks, plant)


class Simulator:
    """Fill `commands`, call `step`, and read `plant` and `senses`."""

    def __init__(
        self, world: World, surfaces: Rows[Surface], things: Rows[Thing], pose: Pose, condition: Condition, seed: int
    ) -> None:
        self._things, self._step, self._scan = things, pinned(_step), pinned(scan)
        self.world, self._surfaces, self._marks = world, surfaces, rows(Patch, FIRST_CAPACITY)
        self.plant, self.commands, self.senses = new(Plant), new(Commands), new(Senses)
        # Compiles it.
        self._step(world, surfaces, rows(Patch, FIRST_CAPACITY), things[:0], new(Plant), self.commands, new(Senses))
        place_plant(world, self._marks, self.plant, pose, condition, seed)
        step_things(world.actors, world.vehicle, things, self.plant)
        sense(world.sensors, self.plant, self.commands, self.senses)

    def step(self) -> None:
        if self._step(self.world, self._surfaces, self._marks, self._things, self.plant, self.commands, self.senses):
            self._marks = grown(self._marks)

    def scan(self) -> Ranges:
        self._scan(self.world, self._things, self.plant, ranges_m := np.empty(RAYS, np.float32))
        return ranges_m
