"""The line of a leg between two poses: where it turns, and where a manoeuvre may leave and rejoin it."""

import math

import numpy as np

from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.lines import bearings, distances_along, even_steps, headings_at, length_of, part_of, points_at
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, along_arc, turn_between
from acres_ros.routing.settings import RoutingSettings

_LEAD_M = 20.0  # Of straight before the start and after the end, so that a turn against either pose is measured
_TANGENT_M = 2.0


class Way:
    """Its places are numbered samples, half a metre apart."""

    def __init__(self, start: Pose, line: Floats, end: Pose, settings: RoutingSettings) -> None:
        self.start, self.line, self.end, self._settings = start, line, end, settings
        self._extended = np.vstack([along_arc(start, 0.0, -_LEAD_M)[:2], line, along_arc(end, 0.0, _LEAD_M)[:2]])
        self._extended_m, self.at_m = distances_along(self._extended), even_steps(length_of(line), SPACING_M)
        self.last = len(self.at_m) - 1
        self.poses = np.column_stack([points_at(line, self.at_m), self._headings(self.at_m)])
        self.poses[[0, -1]] = start, end
        self.turns_rad = self.turn_at(self.at_m, settings.pose_calm_over_m / 2)
        self.corners = np.flatnonzero(self.turns_rad > settings.corner_rad)

    def _headings(self, at_m: Floats) -> Floats:
        return headings_at(self._extended, at_m + _LEAD_M, _TANGENT_M, along_m=self._extended_m)

    def _points(self, at_m: Floats) -> Floats:
        return points_at(self._extended, at_m + _LEAD_M, self._extended_m)

    def turn_at(self, at_m: Floats, chord_m: float) -> Floats:
        """The angle between the chords before and after each distance."""
        here = self._points(at_m)
        return turn_between(
            bearings(here - self._points(at_m - chord_m)), bearings(self._points(at_m + chord_m) - here)
        )

    def reverses_at(self, corner: int) -> bool:
        """Whether the turn that begins at this corner is sharper than a route may be."""
        ahead_m = self.at_m[corner] + even_steps(2 * self._settings.reversal_over_m, SPACING_M)
        before = self._headings(self.at_m[[corner]] - _TANGENT_M / 2)
        return bool(turn_between(before, self._headings(ahead_m)).max() > self._settings.max_turn_rad)

    def departs_at_an_angle(self) -> bool:
        chord = points_at(self.line, [self._settings.reversal_over_m])[0] - self.line[0]
        return bool(turn_between(self.start.yaw_rad, bearings(chord)) > self._settings.departure_turn_rad)

    def calm_places(self, from_m: float, to_m: float) -> Bools:
        """Where a manoeuvre may start or end within these distances. The two end poses always qualify."""
        stride = max(round(self._settings.pose_spacing_m / SPACING_M), 1)
        calm = (self.turns_rad < self._settings.pose_calm_rad) & (np.arange(len(self.at_m)) % stride == 0)
        calm[[0, -1]] = True
        return calm & (self.at_m >= from_m) & (self.at_m <= to_m)

    def clear_of_corners(self, side: int) -> Bools:
        """Places with room for the next corner's own turn ahead (1), or for the last one's behind (-1)."""
        at_m = side * self.at_m
        corners_m = np.append(np.sort(at_m[self.corners]), np.inf)
        clear: Bools = corners_m[np.searchsorted(corners_m, at_m)] - at_m >= self._settings.corner_group_m
        clear[-1 if side > 0 else 0] = True
        return clear

    def between(self, first: int, last: int) -> Floats:
        return part_of(self.line, self.at_m[first], self.at_m[last])

    def up_to(self, place: int) -> "Way":
        return Way(self.start, self.between(0, place), Pose(*self.poses[place]), self._settings)

    def without_spurs(self) -> "Way":
        """With each part cut out that only goes out and back along one line, unless that leaves a reversal."""
        settings = self._settings
        for apex_m in self.at_m[self.turns_rad > settings.max_turn_rad]:
            reach_m = even_steps(min(apex_m, self.at_m[-1] - apex_m), SPACING_M)
            apart_m = np.hypot(*(self._points(apex_m - reach_m) - self._points(apex_m + reach_m)).T)
            cut_m = reach_m[np.cumprod(apart_m <= settings.cut_tolerance_m).sum() - 1]
            if cut_m < SPACING_M:
                continue
            line = np.vstack([part_of(self.line, 0, apex_m - cut_m), part_of(self.line, apex_m + cut_m, math.inf)])
            shorter = Way(self.start, line, self.end, settings)
            near_cut_m = apex_m - cut_m + np.array([0.0, settings.cut_tolerance_m / 2, settings.cut_tolerance_m])
            if shorter.turn_at(near_cut_m, settings.heading_over_m).max() <= settings.max_turn_rad:
                return shorter.without_spurs()
        return self
