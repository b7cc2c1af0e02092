"""The action of the harvest's Waypoints interface, and the controller that carries it out."""

import math

import numpy as np
import scipy

from acres_ros.control.drivers.reference import speed_profile
from acres_ros.core.records import Floats, new
from acres_ros.geometry.curves import REEDS_SHEPP, curve_lengths, curves_between, sample_curve
from acres_ros.geometry.lines import distances_along, even_steps
from acres_ros.geometry.paths import Path, Place, Stretch, make_path
from acres_ros.geometry.poses import Pose, turn_between
from acres_ros.tasks.harvest.driver import TOP_MPS, CombineDriverParams, CombineDriverState, WorkRoute, drive_combine
from acres_ros.tasks.harvest.settings import WaypointSettings
from acres_ros.vehicle.signals import Commands, Odometry, Senses, heading_of, pose_in

_WAYPOINTS, _REACH_M = 16, 32.0  # These are part of the interface's version.
WAYPOINT_ACTIONS = 2 * _WAYPOINTS + 5

_APART_M = 0.02  # A waypoint nearer than this to the one before it repeats it.
_SAMPLE_M = 0.1


def _frame_of(odometry: Odometry) -> tuple[Floats, Floats]:
    """The machine's place, and its axes ahead and left as rows."""
    cos_yaw, sin_yaw = heading_of(odometry)
    return np.array([odometry.x_m, odometry.y_m]), np.array([[cos_yaw, sin_yaw], [-sin_yaw, cos_yaw]])


def waypoints_for(
    odometry: Odometry, points: Floats, speed_mps: float, cut_m: tuple[float, float], auger_on: bool
) -> Floats:
    """The action that drives these points of the map, with the header down between two distances along them."""
    place, axes = _frame_of(odometry)
    lengths_m = [*((points - place) @ axes.T).ravel(), *cut_m]
    return np.array([*np.divide(lengths_m, _REACH_M), speed_mps / TOP_MPS, 1.0 if auger_on else -1.0, -1.0])


def _spline_through(points: Floats, direction: int) -> list[Stretch]:
    """Empty if they are all one point."""
    kept = [points[0]]
    for point in points[1:]:
        if math.dist(point, kept[-1]) > _APART_M:
            kept.append(point)
    if len(kept) < 2:
        return []
    along_m = distances_along(np.array(kept))
    return [Stretch(scipy.interpolate.CubicSpline(along_m, kept)(even_steps(along_m[-1], _SAMPLE_M)), direction)]


class WaypointTracker:
    """Holds each short path with the combine's scripted driver, and stops at its end unless a new one has come."""

    def __init__(self, params: CombineDriverParams, settings: WaypointSettings) -> None:
        self._params, self._settings, self._driver = params, settings, new(CombineDriverState)
        self._target: Pose | None = None

    def _follow(self, stretches: list[Stretch], odometry: Odometry) -> None:
        with np.errstate(invalid="ignore", divide="ignore"):  # A path may double back on itself.
            path = make_path(stretches)
        self._is_stop = not len(path)
        if self._is_stop:
            place, axes = _frame_of(odometry)
            path = make_path([Stretch(np.array([place, place + _APART_M * axes[0]]), 1)])
        path["curvature"] = np.nan_to_num(path["curvature"], posinf=0.0, neginf=0.0)
        self._path: Path = path
        self._driver.pacing.place = new(Place)

    def _aim(self, target: Pose, odometry: Odometry) -> None:
        """A target that is given again keeps its curve: a new one would shunt to mend each small error."""
        settings, last = self._settings, self._target
        is_near = last is not None and math.dist(last[:2], target[:2]) < settings.same_m
        if last and is_near and turn_between(last.yaw_rad, target.yaw_rad) < settings.same_rad:
            return
        start = pose_in(odometry)
        curves = curves_between(
            REEDS_SHEPP, start, target, settings.turn_radii * self._params.vehicle.min_turn_radius_m
        )
        segments = sample_curve(start, curves[np.argmin(curve_lengths(curves))], _SAMPLE_M)
        self._follow([Stretch(*segment) for segment in segments], odometry)
        self._target = target

    def take(self, action: Floats, odometry: Odometry) -> None:
        (place, axes), (speed, auger, is_target) = _frame_of(odometry), action[-3:]
        points, cuts_m = place + _REACH_M * action[:-5].reshape(_WAYPOINTS, 2) @ axes, _REACH_M * action[-5:-3]
        if is_target > 0:
            yaw_rad = math.atan2(axes[0, 1], axes[0, 0]) + math.pi * float(action[2])
            self._aim(Pose(float(points[0, 0]), float(points[0, 1]), yaw_rad), odometry)
        else:
            self._follow(_spline_through(points, -1 if speed < 0 else 1), odometry)
            self._target = None
        pacing, speeds_mps = self._driver.pacing, np.full(len(self._path), TOP_MPS * abs(speed) * (not self._is_stop))
        # A path's speed is the agent's to choose. On the way to a target the controller slows down for its own turns.
        profile_mps = speed_profile(self._path, speeds_mps, self._params.driver, speeds_mps * (is_target <= 0))
        cuts_m = cuts_m + pacing.place.s_m if cuts_m[0] < cuts_m[1] else np.empty(0)
        self._work = WorkRoute(self._path, profile_mps, cuts_m, False)
        self._auger_on, self._driver.must_stop, self._stands = auger > 0, False, speed == 0
        pacing.speed_mps = min(pacing.speed_mps, speeds_mps[0])

    def drive(self, senses: Senses, request: Commands) -> None:
        drive_combine(self._params, self._work, self._driver, senses, request)
        request.implement.auger_on = self._auger_on
        if self._stands:  # The driver would nudge the machine on to a stop just ahead.
            request.ulc.cmd = 0.0
