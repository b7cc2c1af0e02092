"""In real time, what stands between the driver's requests and the vehicle, and how the vehicle is stopped."""

import math

from acres_ros.control.gears import GearManager, brake, is_lost
from acres_ros.control.settings import GearSettings, RealTimeSettings
from acres_ros.core.records import new
from acres_ros.vehicle.signals import Commands, Gear, Senses, halt_implement, is_usable

OVERRIDE = "a person has taken over"
FAULT = "the drive-by-wire reports a fault, so the vehicle may coast"
DISABLED = "the vehicle is disabled, so it coasts"
OVER = "the mission is over"


def is_overridden(senses: Senses) -> bool:
    return bool(senses.steering.override_active or senses.ulc.override_active)


def is_standing(gears: GearSettings, senses: Senses) -> bool:
    return bool(abs(senses.ulc.vel_meas) < gears.standstill_mps)


def is_parked(gears: GearSettings, senses: Senses) -> bool:
    return is_standing(gears, senses) and senses.gear.gear == Gear.PARK


def fill_stop(settings: RealTimeSettings, commands: Commands, is_taken_over: bool) -> None:
    """Turns the last commands into a stop along the same curve. A person who has taken over is not fought."""
    brake(commands)
    halt_implement(commands)
    commands.gear.cmd, commands.ulc.limit_decel = Gear.NONE, settings.stop_decel_mps2
    if is_taken_over:
        commands.steering.enable = commands.ulc.enable = False


def add_park(gears: GearSettings, senses: Senses, commands: Commands) -> None:
    """Adds the shift to PARK to a stop, once the vehicle stands."""
    if commands.ulc.enable and is_standing(gears, senses) and senses.gear.gear != Gear.PARK:
        commands.gear.cmd = Gear.PARK


class SafetyGate:
    """An override, a fault or a disable holds the vehicle until it has passed and the operator enables again.

    Any other reason holds it for as long as it lasts.
    """

    def __init__(self, gears: GearSettings, timeouts_s: dict[str, float]) -> None:
        self._gears, self._timeouts_s = gears, timeouts_s
        self._heard_s = dict.fromkeys(timeouts_s, -math.inf)
        self.latched = ""

    def hear(self, name: str, now_s: float) -> None:
        self._heard_s[name] = now_s

    def is_stale(self, name: str, now_s: float) -> bool:
        return now_s - self._heard_s[name] > self._timeouts_s[name]

    def reason_to_stop(self, senses: Senses, request: Commands, now_s: float) -> str:
        if is_overridden(senses):
            self.latched = OVERRIDE
        elif senses.steering.fault and self.latched != OVERRIDE:
            self.latched = FAULT
        if self.latched:
            return f"{self.latched}; publish on vehicle/enable to go on"
        if stale := next((name for name in self._timeouts_s if self.is_stale(name, now_s)), None):
            return f"{stale} is stale"
        if not is_usable(senses.odometry):
            return "the odometry is not a number"
        if not math.isfinite(senses.ulc.vel_meas):
            return "the measured speed is not a number"
        if is_lost(self._gears, senses.odometry):
            return "the fix is lost"
        return "" if math.isfinite(request.steering.cmd + request.ulc.cmd) else "a request is not a number"


class GatedCommands:
    """The commands of a vehicle in real time: the latest request, through the safety gate and the gear manager.

    Keep `request`, `senses` and `is_enabled` up to date, tell `gate` of each message, and call `update` at the
    command rate. It reads no clock.
    """

    def __init__(
        self, settings: RealTimeSettings, gears: GearManager, timeouts_s: dict[str, float], speed: str
    ) -> None:
        """`timeouts_s` are by the names of the inputs. `speed` is the name of the speed loop's report."""
        self._settings, self._gears, self._speed = settings, gears, speed
        self.gate = SafetyGate(gears.compiled.settings, timeouts_s)
        self.request, self.senses, self.commands = new(Commands), new(Senses), new(Commands)
        self.is_enabled = True  # Unless the vehicle says otherwise
        self.asks_to_enable, self._must_enable = False, settings.enable_at_start
        self._compile()

    def _compile(self) -> None:
        """Before it is urgent."""
        senses, spare = new(Senses), new(Commands)
        senses.odometry.quaternion_w = 1.0
        SafetyGate(self._gears.compiled.settings, {}).reason_to_stop(senses, spare, 0.0)
        self._gears.step(self.request, senses, spare)
        fill_stop(self._settings, spare, is_taken_over=False)

    def _reason_to_stop(self, is_over: bool, now_s: float) -> str:
        reason, self.asks_to_enable = self.gate.reason_to_stop(self.senses, self.request, now_s), False
        if is_over:
            return OVER
        # Only the first enable is ours. After that a person decides.
        self._must_enable &= not (self.senses.ulc.enabled or self.gate.latched)
        self.asks_to_enable = self._must_enable and not reason
        return reason or ("" if self.is_enabled else DISABLED)

    def update(self, is_over: bool, now_s: float) -> str:
        """Fills `commands`. Returns why they are a stop, if they are."""
        if reason := self._reason_to_stop(is_over, now_s):
            fill_stop(self._settings, self.commands, self.gate.latched == OVERRIDE)
        else:
            self._gears.step(self.request, self.senses, self.commands)
        if is_over and self.is_enabled and not self.gate.is_stale(self._speed, now_s):
            add_park(self._gears.compiled.settings, self.senses, self.commands)
        return reason
