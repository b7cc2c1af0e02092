"""A crow as a point with momentum. x is east, y north and z up. Figures marked "specified" are Tera's."""

import math
from dataclasses import dataclass
from typing import NamedTuple

STEP_S = 0.1
SLOWEST_MPS, FASTEST_MPS, GLIDE_MPS = 4.0, 16.0, 7.5  # specified
TURN_RADPS, PITCH_RAD, CLIMB_MPS = 1.75, 0.72, 5.0  # specified
_DRAG_PER_M, _GRAVITY_MPS2, _SINK_MPS = 0.05, 9.81, 0.9
_BANK_RAD, _BANK_TURN = 0.7, 0.12  # A full bank turns the bird so much more.
_LAG_S = 0.25  # Of bank, pitch and climb
_TIRED = 0.55  # The share of its power that is left to a bird with no energy
_DRAIN_PER_S, _RECOVERY_PER_S = 0.06, 0.05


class Thermal(NamedTuple):
    x_m: float
    y_m: float
    radius_m: float
    lift_mps: float


@dataclass
class Crow:
    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    speed_mps: float
    energy: float  # From 0 to 1
    pitch_rad: float = 0.0
    bank_rad: float = 0.0
    climb_mps: float = 0.0  # What flapping, sinking and the air add
    vertical_mps: float = 0.0

    def fly(
        self, thermals: list[Thermal], forward: float, turn: float, pitch: float, climb: float, glide: bool
    ) -> None:
        """One step."""
        authority, lag = _TIRED + (1 - _TIRED) * self.energy, 1 - math.exp(-STEP_S / _LAG_S)
        power = 0.0 if glide else (forward + 1) / 2
        wanted_mps = GLIDE_MPS if glide else SLOWEST_MPS + (FASTEST_MPS - SLOWEST_MPS) * power * authority
        lift_mps = sum(
            one.lift_mps * math.exp(-((math.dist(one[:2], (self.x_m, self.y_m)) / one.radius_m) ** 2))
            for one in thermals
        )
        self.pitch_rad += lag * (pitch * PITCH_RAD - self.pitch_rad)
        self.bank_rad += lag * (turn * _BANK_RAD - self.bank_rad)
        self.climb_mps += lag * (lift_mps + (-_SINK_MPS if glide else climb * CLIMB_MPS * authority) - self.climb_mps)

        gain_mps2 = _DRAG_PER_M * (wanted_mps**2 - self.speed_mps**2) - _GRAVITY_MPS2 * math.sin(self.pitch_rad)
        self.speed_mps = max(self.speed_mps + gain_mps2 * STEP_S, 0.0)
        turn_radps = (
            TURN_RADPS * (1 + self.speed_mps / FASTEST_MPS) / 2 * (turn + _BANK_TURN * self.bank_rad / _BANK_RAD)
        )
        self.yaw_rad = math.remainder(self.yaw_rad + turn_radps * STEP_S, math.tau)
        level_m = self.speed_mps * math.cos(self.pitch_rad) * STEP_S
        self.vertical_mps = self.speed_mps * math.sin(self.pitch_rad) + self.climb_mps
        self.x_m += level_m * math.cos(self.yaw_rad)
        self.y_m += level_m * math.sin(self.yaw_rad)
        self.z_m += self.vertical_mps * STEP_S

        spent_per_s = -_RECOVERY_PER_S if glide else _DRAIN_PER_S * (power**2 + max(climb, 0.0))
        self.energy = min(max(self.energy - spent_per_s * STEP_S, 0.0), 1.0)
