"""Holding a path closely, for the Ranger and the combine alike.

Pure pursuit cuts corners. These rules steer the path's own curvature, a little early, and correct the errors of the
axle that does not steer (Samson 1995).
"""

import math

from acres_ros.control.drivers.reference import DriverState, leave_stop, pace
from acres_ros.control.settings import DriverSettings, TrackingSettings
from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats
from acres_ros.geometry.paths import Path, Place, locate, to_stop_m
from acres_ros.geometry.poses import to_body, wrap
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Odometry, UlcReport, heading_of


@compiled
def tracking_curvature(path: Path, place: Place, odometry: Odometry, settle_m: float, delay_s: float) -> float:
    """An error dies away, critically damped, over a few `settle_m`."""
    cos_yaw, sin_yaw = heading_of(odometry)
    segment, share = locate(path, place.index, place.s_m)
    a, b = path[segment], path[segment + 1]
    yaw_rad = a.yaw_rad + share * wrap(b.yaw_rad - a.yaw_rad)
    east_m, north_m = odometry.x_m - a.x_m - share * (b.x_m - a.x_m), odometry.y_m - a.y_m - share * (b.y_m - a.y_m)
    left_m = to_body(east_m, north_m, math.cos(yaw_rad), math.sin(yaw_rad))[1] * a.direction
    turned_rad = wrap(math.atan2(sin_yaw, cos_yaw) - yaw_rad)
    segment, share = locate(path, place.index, place.s_m + delay_s * abs(odometry.speed_mps))
    ahead = path[segment].curvature + share * (path[segment + 1].curvature - path[segment].curvature)
    return a.direction * (ahead - left_m / settle_m**2 - 2.0 * turned_rad / settle_m)


@compiled
def pace_past_holds(
    driver: DriverSettings,
    settings: TrackingSettings,
    path: Path,
    profile_mps: Floats,
    state: DriverState,
    odometry: Odometry,
    ulc: UlcReport,
) -> bool:
    """As `pace`, and takes a stop as reached when the shield will not let the vehicle go as far as the plan does."""
    arrived, place = pace(driver, path, profile_mps, state, odometry), state.place
    is_short = abs(odometry.speed_mps) < driver.stopped_mps and to_stop_m(path, place) < settings.short_m
    state.held_steps = state.held_steps + 1 if is_short and ulc.vel_ref == 0.0 else 0
    if state.held_steps * STEP_S > settings.short_s and not arrived:
        arrived, state.speed_mps = not leave_stop(driver, path, state), 0.0
    return arrived


@compiled
def slowed_mps(driver: DriverSettings, settings: TrackingSettings, wanted_mps: float, behind: float) -> float:
    """For a steering that is so much curvature behind."""
    lagging = max(behind / settings.lagging_curvature, 1.0)
    return min(wanted_mps, max(wanted_mps / lagging**2, driver.creep_mps))
