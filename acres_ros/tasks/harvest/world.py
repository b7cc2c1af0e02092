"""A world of combines, among their crop, the weather and traffic."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from acres_ros.core.compiled import compiled, compiled_method
from acres_ros.core.records import Bytes, Rows, new, rows
from acres_ros.geometry.poses import Pose
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.lidar import scan
from acres_ros.sim.marks import FIRST_CAPACITY, Patch
from acres_ros.sim.readings import read_sensors
from acres_ros.sim.sensors import sense
from acres_ros.sim.settings import Condition
from acres_ros.sim.state import Plant, Truth
from acres_ros.sim.things import Thing, step_things
from acres_ros.sim.world import SimulatedVehicle, World, needs_room
from acres_ros.tasks.harvest.combine import (
    CombineState,
    HarvestParams,
    sense_combine,
    step_combine,
    take_implement,
    work_crop,
)
from acres_ros.tasks.harvest.fields.crop import Stand
from acres_ros.tasks.harvest.signals import HarvestTruth, cutter_bar
from acres_ros.vehicle.signals import RAYS, Ranges, Weather


@compiled
def scan_in(params: SimParams, things: Rows[Thing], plant: Plant, weather: Weather, ranges_m: Ranges) -> None:
    """Nothing returns from beyond the visibility."""
    scan(params, things, plant, ranges_m)
    for ray in range(RAYS):
        if ranges_m[ray] > weather.visibility_m:
            ranges_m[ray] = math.inf


class CompiledHarvestWorld(NamedTuple):
    params: SimParams
    land: HarvestParams
    marks: Rows[Patch]
    things: Rows[Thing]
    vehicles: Rows[SimulatedVehicle]
    machines: Rows[CombineState]

    @compiled_method
    def move(self) -> None:
        for index in range(len(self.vehicles)):
            vehicle = self.vehicles[index]
            step_combine(self.params, self.land, self.marks, vehicle.plant, self.machines[index], vehicle.commands)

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
        vehicle, machine = self.vehicles[index], self.machines[index]
        sense(self.params.sensors, self.params.ground.terrain, vehicle.plant, vehicle.commands, vehicle.senses)
        vehicle.senses.implement, vehicle.senses.weather = machine.report, machine.weather

    @compiled_method
    def read(self, index: int) -> None:
        vehicle = self.vehicles[index]
        read_sensors(self.params, vehicle.plant, vehicle.senses.odometry, vehicle.readings)

    @compiled_method
    def scan(self, index: int, ranges_m: Ranges) -> None:
        scan_in(self.params, self.things, self.vehicles[index].plant, self.machines[index].weather, ranges_m)

    @compiled_method
    def work(self, index: int) -> HarvestTruth:
        return self.machines[index].truth


class HarvestWorld(World):
    compiled: CompiledHarvestWorld

    def __init__(
        self,
        params: SimParams,
        land: HarvestParams,
        things: Rows[Thing],
        starts: Sequence[Pose],
        condition: Condition,
        seed: int,
    ) -> None:
        vehicles, self.machines = rows(SimulatedVehicle, len(starts)), rows(CombineState, len(starts))
        compiled = CompiledHarvestWorld(params, land, rows(Patch, FIRST_CAPACITY), things, vehicles, self.machines)
        super().__init__(compiled, starts, condition, seed)
        for vehicle, machine in zip(vehicles, self.machines, strict=True):
            sense_combine(land, vehicle.plant, machine)

    def go_on_from(self, cells: Bytes, sums: Mapping[str, Any]) -> None:
        """With the crop and the first machine's grain as an earlier mission left them."""
        land, machine = self.compiled.land, self.machines[0]
        land.crop.cells[:], machine.truth = cells, new(HarvestTruth, **sums)
        for field, own in enumerate(land.yields):
            own[4] = land.crop.area_m2(field, Stand.CUT) + land.crop.area_m2(field, Stand.TWICE)
        sense_combine(land, self.vehicles[0].plant, machine)

    def work(self, index: int) -> HarvestTruth:
        return self.machines[index].truth

    def work_implement(self, before: Truth) -> None:
        (params, land, marks, *_), vehicle, machine = self.compiled, self.vehicles[0], self.machines[0]
        bar = cutter_bar(params.vehicle, before.x_m, before.y_m, before.yaw_rad)
        take_implement(land.combine, machine, vehicle.commands.implement)
        work_crop(params, land, marks, vehicle.plant, machine, bar, before.distance_m)
        sense_combine(land, vehicle.plant, machine)
        vehicle.senses.implement, vehicle.senses.weather = machine.report, machine.weather
