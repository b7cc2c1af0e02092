"""Turns the sign of a requested speed into a gear: stop, shift at standstill, wait for the shift, go."""

from acres_ros.control.settings import GearSettings
from acres_ros.core.compiled import compiled
from acres_ros.vehicle.signals import Commands, Gear, GearReport, UlcReport, gear_direction


@compiled
def manage_gear(
    settings: GearSettings, request: Commands, gear: GearReport, ulc: UlcReport, commands: Commands
) -> None:
    """Fills the vehicle's `commands`. A requested gear, such as PARK, counts only while no speed is asked."""
    commands.steering = request.steering
    commands.ulc = request.ulc
    commands.gear.cmd = Gear.NONE.value
    wanted = request.gear.cmd
    if request.ulc.cmd > 0.0:
        wanted = gear.gear if gear_direction(gear.gear) > 0 else Gear.LOW.value
    elif request.ulc.cmd < 0.0:
        wanted = Gear.REVERSE.value
    shifting = gear.cmd != Gear.NONE
    if shifting or (wanted != Gear.NONE and wanted != gear.gear):
        commands.ulc.cmd = 0.0
        if not shifting and abs(ulc.vel_meas) < settings.standstill_mps:
            commands.gear.cmd = wanted
