"""Follows each shift of a kit, which may refuse it or never answer."""

import math

from acres_ros.control.settings import ShiftSettings
from acres_ros.vehicle.signals import Commands, Gear, GearReject, Senses


class ShiftMonitor:
    """Call `check` with each command before it is sent. `failure` then names a shift that will not happen."""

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
