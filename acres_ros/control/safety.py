"""In real time, what stands between the driver's requests and the vehicle."""

import math

from acres_ros.control.settings import RealTimeSettings
from acres_ros.vehicle.signals import Commands, Gear, Senses, UlcMode, is_usable

OVERRIDE, FAULT, DISABLED = "a person has taken over", "the drive-by-wire reports a fault", "the vehicle is disabled"


class SafetyGate:
    """An override, a fault or a disable holds the vehicle until it has passed and the operator enables again.

    Any other reason holds it for as long as it lasts.
    """

    def __init__(self, settings: RealTimeSettings, timeouts_s: dict[str, float]) -> None:
        self._settings, self._timeouts_s = settings, timeouts_s
        self._heard_s = dict.fromkeys(timeouts_s, -math.inf)
        self.latched = ""

    def hear(self, name: str, now_s: float) -> None:
        self._heard_s[name] = now_s

    def reason_to_stop(self, senses: Senses, request: Commands, now_s: float) -> str:
        if senses.steering.override_active or senses.ulc.override_active:
            self.latched = OVERRIDE
        elif senses.steering.fault and self.latched != OVERRIDE:
            self.latched = FAULT
        if self.latched:
            return f"{self.latched}; publish on vehicle/enable to go on"
        for name, timeout_s in self._timeouts_s.items():
            if now_s - self._heard_s[name] > timeout_s:
                return f"{name} is stale"
        if not is_usable(senses.odometry):
            return "the odometry is not a number"
        return "" if math.isfinite(request.steering.cmd + request.ulc.cmd) else "a request is not a number"

    def stop(self, commands: Commands) -> None:
        """Turns the last commands into a stop along the same curve. A person who has taken over is not fought."""
        commands.gear.cmd = Gear.NONE
        commands.ulc.cmd, commands.ulc.cmd_type = 0.0, UlcMode.VELOCITY
        commands.ulc.limit_decel, commands.ulc.enable = self._settings.stop_decel_mps2, self.latched != OVERRIDE
        commands.steering.enable = commands.steering.enable and commands.ulc.enable
