"""The last stage before the vehicle. It turns the sign of a requested speed into a gear: stop, shift at standstill, go.

A kit releases the brake on a command that is not enabled, so whatever is not a valid request becomes an enabled stop.
"""

import math
from typing import NamedTuple

from acres_ros.control.settings import GearSettings, ShiftSettings
from acres_ros.core.compiled import Stage, compiled, compiled_method
from acres_ros.vehicle.signals import (
    Commands,
    Gear,
    GearReject,
    Odometry,
    Senses,
    UlcMode,
    gear_direction,
    has_fix,
    is_spinning,
    stop_spinning,
)


@compiled
def brake(commands: Commands) -> None:
    commands.ulc.cmd, commands.ulc.cmd_type, commands.ulc.enable = 0.0, UlcMode.VELOCITY.value, True
    stop_spinning(commands.steering)


@compiled
def is_lost(settings: GearSettings, odometry: Odometry) -> bool:
    """Whether the driver would steer on a pose that is not to be trusted."""
    return not (has_fix(odometry) or settings.driver_has_estimator)


@compiled
def manage_gear(settings: GearSettings, request: Commands, senses: Senses, commands: Commands) -> None:
    """`commands` holds the last ones. A requested gear, such as PARK, counts only while no speed is asked.

    Only the engaged gear is read: a kit may go on reporting a shift's command after the shift has ended or failed.
    """
    commands.ulc, commands.gear.cmd, commands.implement = request.ulc, Gear.NONE.value, request.implement
    if is_lost(settings, senses.odometry):
        brake(commands)
        return
    commands.steering = request.steering
    if not (request.ulc.enable and request.ulc.cmd_type == UlcMode.VELOCITY and math.isfinite(request.ulc.cmd)):
        brake(commands)
    wanted, engaged = request.gear.cmd, senses.gear.gear
    if commands.ulc.cmd > 0.0:
        wanted = engaged if gear_direction(engaged) > 0 else Gear.LOW.value
    elif commands.ulc.cmd < 0.0:
        wanted = Gear.REVERSE.value
    elif is_spinning(commands.steering) and gear_direction(engaged) == 0:
        wanted = Gear.LOW.value
    if wanted != Gear.NONE and wanted != engaged:
        commands.ulc.cmd = 0.0
        if abs(senses.ulc.vel_meas) < settings.standstill_mps:
            commands.gear.cmd = wanted


class CompiledGearManager(NamedTuple):
    settings: GearSettings

    @compiled_method
    def step(self, request: Commands, senses: Senses, commands: Commands) -> None:
        manage_gear(self.settings, request, senses, commands)


class GearManager(Stage):
    def __init__(self, settings: GearSettings) -> None:
        self.compiled = CompiledGearManager(settings.packed())

    def step(self, request: Commands, senses: Senses, commands: Commands) -> None:
        self.call_compiled("step", request, senses, commands)


class ShiftMonitor:
    """Follows each shift of a kit, which may refuse it or never answer.

    Call `check` with each command before it is sent. `failure` then names a shift that will not happen.
    """

    def __init__(self, settings: ShiftSettings) -> None:
        self._settings, self._has_low, self._checked_s = settings, True, math.inf
        self._follow(Gear.NONE)
        self.failure = ""

    def _follow(self, gear: int) -> None:
        self._asked, self._asked_for_s, self._reject = gear, 0.0, int(GearReject.NONE)

    def _failure(self, reject: int) -> str:
        gear = next((each.name for each in Gear if each == self._asked), f"gear {self._asked}")
        why = next((each.name for each in GearReject if each == self._reject), f"reason {self._reject}")
        is_late = self._asked_for_s > self._settings.within_s
        is_refused = reject not in (GearReject.NONE, GearReject.SHIFT_IN_PROGRESS)
        if (is_refused and self._asked_for_s > self._settings.rejected_s) or (is_late and self._reject):
            return f"the vehicle rejected the shift to {gear}: {why}"
        return f"the vehicle did not shift to {gear} within {self._settings.within_s:g} s" if is_late else ""

    def check(self, senses: Senses, commands: Commands, now_s: float) -> None:
        """A platform that has no LOW is asked for DRIVE. The clock runs only while the kit listens."""
        passed_s, self._checked_s = max(now_s - self._checked_s, 0.0), now_s
        if self._asked and senses.gear.gear == self._asked:
            self._follow(Gear.NONE)
        if not commands.gear.cmd:
            return
        reject = int(senses.gear.reject)
        if self._asked == Gear.LOW and reject == GearReject.UNSUPPORTED:
            self._has_low = False
        if commands.gear.cmd == Gear.LOW and not self._has_low:
            commands.gear.cmd = Gear.DRIVE
        if commands.gear.cmd != self._asked:
            self._follow(int(commands.gear.cmd))
        elif senses.ulc.enabled or reject:
            self._asked_for_s, self._reject = self._asked_for_s + passed_s, reject or self._reject
            self.failure = self.failure or self._failure(reject)
