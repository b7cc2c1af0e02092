"""The speed at which the reference driver takes each point of a path."""

import numpy as np

from acres_ros.control.settings import DriverSettings
from acres_ros.core.records import Floats
from acres_ros.geometry.paths import SPACING_M, Path
from acres_ros.routing.route import Route


def speed_profile(path: Path, limits_mps: Floats, settings: DriverSettings, floors_mps: Floats | None = None) -> Floats:
    """Unsigned speeds within the limits, the corners and the steering's rate, braking to 0 at each stop.

    `floors_mps` are for a driver that steers at rest, and at some points must not slow down for the steering.
    """
    # The steering starts straight, and must swing across at a cusp as it must anywhere else.
    steered = path["curvature"] * path["direction"]
    change = np.abs(np.diff(steered, prepend=0.0)) / np.maximum(np.diff(path["s_m"], prepend=0.0), SPACING_M)
    if floors_mps is not None:
        change[np.diff(path["stop"], prepend=0) > 0] = 0.0
    change[1:] = np.maximum(change[1:], change[:-1])  # A limit at a point alone would hold for no time.
    caps_mps = np.minimum(limits_mps, np.where(path["direction"] > 0, settings.cruise_mps, settings.reverse_mps))
    with np.errstate(divide="ignore"):
        cornering_mps = np.sqrt(settings.lateral_accel_mps2 / np.abs(steered))
        steering_mps = np.maximum(settings.curvature_rate_per_ms / change, settings.creep_mps)
    allowed_mps = np.minimum(caps_mps, np.minimum(cornering_mps, steering_mps))
    allowed_mps = allowed_mps if floors_mps is None else np.maximum(allowed_mps, floors_mps)
    profile = []
    for indices in np.split(np.arange(len(path)), np.unique(path["stop"])[:-1] + 1):
        along_m, speeds = path["s_m"][indices], allowed_mps[indices]
        speeds[-1] = 0.0
        # v(s)^2 <= v(t)^2 + 2 a (t - s) for every later t: a running minimum from the far end.
        run_up = 2 * settings.braking_mps2 * (along_m - along_m[-1])
        profile.append(np.sqrt(np.maximum(np.minimum.accumulate((speeds**2 + run_up)[::-1])[::-1] - run_up, 0.0)))
    return np.concatenate(profile)


def driving_time_s(path: Path, profile_mps: Floats) -> float:
    """The time that the profile takes, without the waits at its stops."""
    lengths_m, means_mps = np.diff(path["s_m"]), (profile_mps[1:] + profile_mps[:-1]) / 2
    moving = means_mps > 0
    return float(np.sum(lengths_m[moving] / means_mps[moving]))


def route_profile(route: Route, settings: DriverSettings) -> Floats:
    return speed_profile(route.path, route.limits_on_path(), settings)
