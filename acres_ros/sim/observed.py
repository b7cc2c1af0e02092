"""The truth about a vehicle that another simulator moves, as far as its messages and our map tell it."""

import math

from acres_ros.core.records import new, rows
from acres_ros.sim.drive_by_wire import take_steering
from acres_ros.sim.dynamics import World, conclude_step
from acres_ros.sim.marks import FIRST_CAPACITY, Patch, grown, is_crowded
from acres_ros.sim.state import Plant, Truth
from acres_ros.vehicle.signals import Commands, Senses, gear_direction, heading_of, is_usable

_OF_LEDGER = ("fuel_j", "compaction_j", "slip_loss_j", "slip", "rut_m")
_OF_MOTION = ("x_m", "y_m", "yaw_rad", "speed_mps", "distance_m")


class ObservedVehicle:
    def __init__(self, world: World) -> None:
        self._world, self._marks = world, rows(Patch, FIRST_CAPACITY)
        self.plant = new(Plant, step=-1)
        for name in _OF_LEDGER:
            setattr(self.plant.truth, name, math.nan)

    def _follow(self, senses: Senses) -> None:
        truth, odometry = self.plant.truth, senses.odometry
        cos_yaw, sin_yaw = heading_of(odometry)
        if self.plant.step >= 0:  # Along the heading and with its sign, the noise of the positions cancels.
            ahead_m = (odometry.x_m - truth.x_m) * cos_yaw + (odometry.y_m - truth.y_m) * sin_yaw
            truth.distance_m += gear_direction(senses.gear.gear) * ahead_m
        truth.x_m, truth.y_m, truth.yaw_rad = odometry.x_m, odometry.y_m, math.atan2(sin_yaw, cos_yaw)
        truth.speed_mps = odometry.speed_mps

    def observe(self, senses: Senses, commands: Commands, ledger: Truth | None) -> None:
        """Takes the next step, and the commands that led to it. With no ledger the energies stay NaN."""
        world, plant = self._world, self.plant
        if ledger is not None:
            for name in (*_OF_MOTION, *_OF_LEDGER):
                setattr(plant.truth, name, getattr(ledger, name))
        elif is_usable(senses.odometry):
            self._follow(senses)
        if is_crowded(self._marks, plant):
            self._marks = grown(self._marks)
        plant.gearbox.gear = senses.gear.gear
        take_steering(world.kit, world.vehicle, plant.steering, commands.steering)
        conclude_step(world, self._marks, plant, commands)
