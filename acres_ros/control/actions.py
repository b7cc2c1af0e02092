"""From a scouting policy's two numbers to the driver's requests."""

from typing import NamedTuple

from acres_ros.control.observations import BACKWARD_MPS, FORWARD_MPS
from acres_ros.control.reference_driver import DriverState, drive, fill_request
from acres_ros.control.settings import DriverSettings
from acres_ros.core.compiled import compiled_apart
from acres_ros.core.records import Floats
from acres_ros.geometry.paths import Path
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.signals import Commands, Odometry


class Reins(NamedTuple):
    driver: DriverSettings
    vehicle: Vehicle
    is_residual: bool = False
    curvature: float = 0.0  # What a residual may add,
    speed_share: float = 0.0  # and by what share it may change the speed. So a stop stays a stop.

    def correcting(self, residual: tuple[float, float] | None) -> "Reins":
        return Reins(self.driver, self.vehicle, residual is not None, *(residual or ()))


@compiled_apart
def act(
    reins: Reins,
    path: Path,
    profile_mps: Floats,
    reference: DriverState,
    odometry: Odometry,
    action: Floats,
    request: Commands,
) -> None:
    """One step. The action lies in [-1, 1]."""
    if reins.is_residual:
        drive(reins.driver, reins.vehicle, path, profile_mps, reference, odometry, request)
        curvature = request.steering.cmd + reins.curvature * action[0]
        is_moving = abs(odometry.speed_mps) >= reins.driver.stopped_mps  # At rest, a falling command holds the brake.
        speed_mps = request.ulc.cmd * (1.0 + is_moving * reins.speed_share * action[1])
    else:
        curvature = action[0] / reins.vehicle.min_turn_radius_m
        speed_mps = action[1] * (FORWARD_MPS if action[1] > 0.0 else BACKWARD_MPS)
    fill_request(reins.driver, reins.vehicle, curvature, speed_mps, request)
