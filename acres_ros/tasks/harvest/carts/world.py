"""A tractor and its cart in a harvest's world."""

from typing import NamedTuple

from acres_ros.core.compiled import compiled_method
from acres_ros.core.records import Rows, rows
from acres_ros.geometry.poses import Pose
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.marks import FIRST_CAPACITY, Patch
from acres_ros.sim.readings import read_sensors
from acres_ros.sim.sensors import sense
from acres_ros.sim.settings import Condition
from acres_ros.sim.things import Thing
from acres_ros.sim.world import SimulatedVehicle, World
from acres_ros.tasks.harvest.carts.cart import CartParams, place_hopper, step_cart
from acres_ros.tasks.harvest.carts.signals import CartTruth
from acres_ros.tasks.harvest.combine import sense_weather
from acres_ros.tasks.harvest.world import scan_in
from acres_ros.vehicle.signals import Ranges


class CompiledCartWorld(NamedTuple):
    """It has one vehicle, and only a `SharedWorld` steps it."""

    params: SimParams
    cart: CartParams
    number: int  # Of its hopper
    marks: Rows[Patch]
    things: Rows[Thing]
    vehicles: Rows[SimulatedVehicle]

    @compiled_method
    def move(self) -> None:
        vehicle, hopper = self.vehicles[0], self.cart.land.hoppers[self.number]
        step_cart(self.cart, self.marks, vehicle.plant, hopper, vehicle.senses.weather.soil_water, vehicle.commands)

    @compiled_method
    def step(self) -> bool:
        """The loop of a team's machine returns before it would call this."""
        return False

    @compiled_method
    def sense(self, index: int) -> None:
        """The cart stands on load cells."""
        vehicle, report = self.vehicles[index], self.vehicles[index].senses.implement
        sense(self.params.sensors, self.params.ground.terrain, vehicle.plant, vehicle.commands, vehicle.senses)
        sense_weather(self.cart.land, vehicle.plant, vehicle.senses.weather)
        report.auger_on, report.tank_kg = vehicle.commands.implement.auger_on, self.work(index).load_kg

    @compiled_method
    def read(self, index: int) -> None:
        vehicle = self.vehicles[index]
        read_sensors(self.params, vehicle.plant, vehicle.senses.odometry, vehicle.readings)

    @compiled_method
    def scan(self, index: int, ranges_m: Ranges) -> None:
        vehicle = self.vehicles[index]
        scan_in(self.params, self.things, vehicle.plant, vehicle.senses.weather, ranges_m)

    @compiled_method
    def work(self, index: int) -> CartTruth:
        return self.cart.land.hoppers[self.number].truth


class CartWorld(World):
    compiled: CompiledCartWorld

    def __init__(self, params: CartParams, number: int, start: Pose, condition: Condition, seed: int) -> None:
        parts = rows(Patch, FIRST_CAPACITY), rows(Thing, 0), rows(SimulatedVehicle, 1)
        super().__init__(CompiledCartWorld(params.sim, params, number, *parts), [start], condition, seed)
        place_hopper(params, self.vehicles[0].plant, params.land.hoppers[number])

    def work(self, index: int) -> CartTruth:
        return self.compiled.cart.land.hoppers[self.compiled.number].truth
