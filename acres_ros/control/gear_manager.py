"""The last stage before the vehicle. It turns the sign of a requested speed into a gear: stop, shift at standstill, go.

A kit releases the brake on a command that is not enabled, so whatever is not a valid request becomes an enabled stop.
"""

import math

from acres_ros.control.settings import GearSettings
from acres_ros.core.compiled import compiled
from acres_ros.vehicle.signals import Commands, Gear, Odometry, Senses, UlcCmd, UlcMode, gear_direction, has_fix


@compiled
def brake(ulc: UlcCmd) -> None:
    ulc.cmd, ulc.cmd_type, ulc.enable = 0.0, UlcMode.VELOCITY.value, True


@compiled
def is_lost(settings: GearSettings, odometry: Odometry, has_estimator: bool) -> bool:
    """Whether the driver would steer on the last pose that was known."""
    return not (has_fix(odometry) or has_estimator or settings.driver_has_estimator)


@compiled
def manage_gear(
    settings: GearSettings, request: Commands, senses: Senses, has_estimator: bool, commands: Commands
) -> None:
    """`commands` holds the last ones. A requested gear, such as PARK, counts only while no speed is asked.

    Only the engaged gear is read: a kit may go on reporting a shift's command after the shift has ended or failed.
    """
    commands.ulc, commands.gear.cmd = request.ulc, Gear.NONE.value
    if is_lost(settings, senses.odometry, has_estimator):
        brake(commands.ulc)
        return
    commands.steering = request.steering
    if not (request.ulc.enable and request.ulc.cmd_type == UlcMode.VELOCITY and math.isfinite(request.ulc.cmd)):
        brake(commands.ulc)
    wanted, engaged = request.gear.cmd, senses.gear.gear
    if commands.ulc.cmd > 0.0:
        wanted = engaged if gear_direction(engaged) > 0 else Gear.LOW.value
    elif commands.ulc.cmd < 0.0:
        wanted = Gear.REVERSE.value
    if wanted != Gear.NONE and wanted != engaged:
        commands.ulc.cmd = 0.0
        if abs(senses.ulc.vel_meas) < settings.standstill_mps:
            commands.gear.cmd = wanted
