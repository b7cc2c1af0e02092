"""How a slope shares a rigid vehicle's weight among its wheels, and when it tips."""

from typing import NamedTuple

from acres_ros.core.compiled import compiled
from acres_ros.geometry.tilt import Tilt
from acres_ros.vehicle.body import Vehicle

_LEAST_SHARE = 0.01  # On an axle or a side that is about to lift


class Balance(NamedTuple):
    """Where the centre of gravity is."""

    front_share: float  # Of the weight, on level ground
    height_m: float


@compiled
def usual_balance(vehicle: Vehicle) -> Balance:
    return Balance(0.5, vehicle.cg_height_m)


@compiled
def _shares(vehicle: Vehicle, balance: Balance, tilt: Tilt, turning_g: float) -> tuple[float, float]:
    """Of the load on the front axle, and on the left side."""
    lever_m = balance.height_m / tilt.up
    return (
        balance.front_share - lever_m * tilt.ahead / vehicle.wheelbase_m,
        0.5 - lever_m * (tilt.left + turning_g) / vehicle.track_m,
    )


@compiled
def load_share(vehicle: Vehicle, balance: Balance, tilt: Tilt, wheel: int) -> float:
    """Of the load on the ground. Wheels have the numbers of `wheel_position`."""
    front, left = _shares(vehicle, balance, tilt, 0.0)
    axle, side = front if (wheel < 2) == vehicle.rear_steered else 1.0 - front, 1.0 - left if wheel % 2 else left
    return max(axle, _LEAST_SHARE) * max(side, _LEAST_SHARE)


@compiled
def is_tipped(vehicle: Vehicle, balance: Balance, tilt: Tilt, turning_g: float) -> bool:
    """Whether an axle or a side carries nothing. `turning_g` is the acceleration to the left."""
    front, left = _shares(vehicle, balance, tilt, turning_g)
    return not (0.0 < front < 1.0 and 0.0 < left < 1.0)
