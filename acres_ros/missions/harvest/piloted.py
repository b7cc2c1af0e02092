"""A user's driver at the controls of a harvest."""

from collections.abc import Iterator

from acres_ros.control.combine_actions import take_controls
from acres_ros.control.plugins import Driver, DriverFault
from acres_ros.missions.harvest.steered import SteeredHarvest
from acres_ros.recovery.directive import Directive


def drive_with(driver: Driver, harvest: SteeredHarvest) -> Iterator[Directive]:
    """Pauses when each stamp has been answered. If the driver fails, it stops the machine and raises `DriverFault`."""
    act, cab, senses = driver.start(), harvest.mission.settings.cab(), harvest.own.senses
    fault: DriverFault | None = None
    while harvest.batch.running:
        if fault is None:
            try:
                action = act(harvest.observer.observe(driver.observations))
                take_controls(cab, action, harvest.request, harvest.tools)
            except DriverFault as error:
                fault = error
        if fault:
            harvest.brake()
        yield harvest.decide()
        if fault and max(abs(senses.odometry.speed_mps), abs(senses.ulc.vel_ref)) < cab.driver.stopped_mps:
            raise fault
        harvest.move()
