"""The truth about a vehicle that another simulator moves, as far as its messages and our map tell it."""

import math

from acres_ros.core.records import clear, copy_of, new
from acres_ros.sim.drive_by_wire import take_steering
from acres_ros.sim.dynamics import conclude_step
from acres_ros.sim.state import Plant, Truth
from acres_ros.sim.world import World, needs_room
from acres_ros.vehicle.signals import Odometry, Senses, gear_direction, heading_of, is_usable

_OF_LEDGER = ("fuel_j", "compaction_j", "slip_loss_j", "slip", "rut_m")
_OF_MOTION = ("x_m", "y_m", "yaw_rad", "speed_mps", "distance_m")


class ExternalMotion:
    """Keeps a world up to date while another simulator, or a real vehicle, moves its first vehicle.

    The pose comes from outside. The crop, the implement and the weather stay ours.
    """

    def __init__(self, world: World) -> None:
        self._world, self._vehicle = world, world.vehicles[0]
        clear(world.compiled.marks)
        self._vehicle.plant = new(Plant, step=-1)
        for name in _OF_LEDGER:
            setattr(self._vehicle.plant.truth, name, math.nan)

    def _follow(self, senses: Senses, odometry: Odometry) -> None:
        plant = self._vehicle.plant
        truth, (cos_yaw, sin_yaw) = plant.truth, heading_of(odometry)
        if plant.step >= 0:  # Along the heading and with its sign, the noise of the positions cancels.
            ahead_m = (odometry.x_m - truth.x_m) * cos_yaw + (odometry.y_m - truth.y_m) * sin_yaw
            truth.distance_m += gear_direction(senses.gear.gear) * ahead_m
        truth.x_m, truth.y_m, truth.yaw_rad = odometry.x_m, odometry.y_m, math.atan2(sin_yaw, cos_yaw)
        truth.speed_mps = odometry.speed_mps

    def observe(self, senses: Senses, ledger: Truth | None, true: Odometry | None) -> None:
        """Takes the next step, to which the vehicle's `commands` have led. With no ledger the energies stay NaN.

        With no true pose either, so does the slip, and the odometry stands for the truth.
        """
        world, vehicle = self._world, self._vehicle
        plant, own, params = vehicle.plant, vehicle.senses, world.compiled.params
        before = copy_of(plant.truth)
        if ledger is not None:
            for name in (*_OF_MOTION, *_OF_LEDGER):
                setattr(plant.truth, name, getattr(ledger, name))
        elif true is not None and is_usable(true):
            self._follow(senses, true)
            wheels_mps = abs(senses.odometry.speed_mps)
            plant.truth.slip = max(1 - abs(true.speed_mps) / wheels_mps, 0.0) if wheels_mps > 0 else 0.0
        elif is_usable(senses.odometry):
            self._follow(senses, senses.odometry)
        if needs_room(world.compiled.marks, world.vehicles):
            world.make_room()
        plant.gearbox.gear = senses.gear.gear
        take_steering(params.kit, params.vehicle, plant.steering, vehicle.commands.steering, plant.truth.speed_mps)
        conclude_step(params, world.compiled.marks, plant, vehicle.commands)
        own.odometry, own.steering, own.gear, own.ulc = senses.odometry, senses.steering, senses.gear, senses.ulc
        own.step = plant.step
        world.work_implement(before if plant.step else plant.truth)
