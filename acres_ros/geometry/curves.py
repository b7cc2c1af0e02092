"""Dubins (1957) and Reeds-Shepp (1990) curves.

Every word is a first arc, a middle with one unknown length, and a last arc. The distance between the centres of the
first and last circles fixes that length; the two arcs then only turn the middle into place. So one solver serves all
words, and a family of words is a row of data.
"""

import math
from enum import IntEnum

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.poses import Pose, along_arc, to_body

MAX_SEGMENTS = 5
CURVATURE, LENGTH = 0, 1  # The columns of a curve, which has a row for each segment. Lengths are negative backwards.
_ROUNDING = 1e-9


class _Middle(IntEnum):
    """The shapes between the first and the last arc."""

    OUTER_TANGENT = 0
    INNER_TANGENT = 1
    SHORT_ARC = 2
    LONG_ARC = 3
    ARCS_ACROSS_CUSP = 4
    ARCS_BETWEEN_CUSPS = 5
    QUARTER_AND_INNER = 6
    QUARTER_AND_OUTER = 7
    TWO_QUARTERS = 8


def _words(families: dict[str, _Middle], gears: tuple[int, ...]) -> Ints:
    """Each family mirrored and in each gear. A word's columns are (turn, gear, is a quarter turn, middle shape)."""
    words = []
    for family, middle in families.items():
        for side in (1, -1):
            for gear in gears:
                word = np.zeros((MAX_SEGMENTS, 4), np.int64)
                for row, text in zip(word, family.split(), strict=False):
                    row[:] = side * ("RSL".index(text[0]) - 1), gear if "+" in text else -gear, "q" in text, middle
                words.append(word)
    return np.array(words)


_SHARED = {"L+ S+ L+": _Middle.OUTER_TANGENT, "L+ S+ R+": _Middle.INNER_TANGENT}
DUBINS = _words({**_SHARED, "L+ R+ L+": _Middle.LONG_ARC}, gears=(1,))
REEDS_SHEPP = _words(
    {
        **_SHARED,
        "L+ R- L+": _Middle.SHORT_ARC,
        "L+ R- L-": _Middle.SHORT_ARC,
        "L+ R+ L-": _Middle.SHORT_ARC,
        "L+ R+ L- R-": _Middle.ARCS_ACROSS_CUSP,
        "L+ R- L- R+": _Middle.ARCS_BETWEEN_CUSPS,
        "L+ R-q S- L-": _Middle.QUARTER_AND_INNER,
        "L+ S+ R+q L-": _Middle.QUARTER_AND_INNER,
        "L+ R-q S- R-": _Middle.QUARTER_AND_OUTER,
        "L+ S+ L+q R-": _Middle.QUARTER_AND_OUTER,
        "L+ R-q S- L-q R+": _Middle.TWO_QUARTERS,
    },
    gears=(1, -1),
)


@compiled
def _middle_length(middle: int, apart: float) -> float:
    """The unknown length, in radii, for end circles whose centres are `apart`. NaN or negative if there is none."""
    if middle == _Middle.OUTER_TANGENT:
        return apart
    if middle == _Middle.QUARTER_AND_OUTER:
        return apart - 2.0
    if middle == _Middle.SHORT_ARC:
        return 2.0 * math.asin(apart / 4.0)
    if middle == _Middle.LONG_ARC:
        return math.tau - 2.0 * math.asin(apart / 4.0)
    if middle == _Middle.ARCS_ACROSS_CUSP:
        return math.acos((2.0 + apart) / 4.0)
    if middle == _Middle.ARCS_BETWEEN_CUSPS:
        return math.acos((20.0 - apart * apart) / 16.0)
    tangent = 0.0 if abs(apart - 2.0) < _ROUNDING**1.5 else math.sqrt(apart * apart - 4.0)
    if middle == _Middle.INNER_TANGENT:
        return tangent
    return tangent - (2.0 if middle == _Middle.QUARTER_AND_INNER else 4.0)


@compiled
def _arc(turn_rad: float) -> float:
    """A turn in [0, 2 pi), where a whole circle less a rounding error is no turn."""
    turn_rad %= math.tau
    return 0.0 if turn_rad > math.tau - _ROUNDING else turn_rad


@compiled
def _between_centres(end: Pose, first_turn: int, last_turn: int) -> tuple[float, float]:
    """From the centre of the circle that leaves the origin to that of the circle that reaches `end`."""
    return end.x_m - last_turn * math.sin(end.yaw_rad), end.y_m + last_turn * math.cos(end.yaw_rad) - first_turn


@compiled
def _solve(word: Ints, goal: Pose, radius_m: float, curve: Floats) -> bool:
    """Fills `curve` with the word's way from the origin to a goal given in radii, if the word has one."""
    last = MAX_SEGMENTS - 1
    while word[last, 1] == 0:
        last -= 1
    first_turn, first_gear, _, middle = word[0, 0], word[0, 1], word[0, 2], word[0, 3]
    last_turn, last_gear = word[last, 0], word[last, 1]
    goal_x, goal_y = _between_centres(goal, first_turn, last_turn)
    apart = math.hypot(goal_x, goal_y)
    unknown = _middle_length(middle, apart)
    if not unknown >= 0.0:
        return False
    end = Pose(0.0, 0.0, 0.0)
    for index in range(1, last):
        turn, gear, quarter = word[index, 0], word[index, 1], word[index, 2]
        length = gear * (math.pi / 2.0 if quarter else unknown)
        end = along_arc(end, float(turn), length)
        curve[index, CURVATURE], curve[index, LENGTH] = turn / radius_m, length * radius_m
    middle_x, middle_y = _between_centres(end, first_turn, last_turn)
    swing = 0.0 if apart < _ROUNDING else math.atan2(goal_y, goal_x) - math.atan2(middle_y, middle_x)
    rest = goal.yaw_rad - swing - end.yaw_rad
    curve[0, CURVATURE], curve[last, CURVATURE] = first_turn / radius_m, last_turn / radius_m
    curve[0, LENGTH] = first_gear * _arc(swing * first_turn * first_gear) * radius_m
    curve[last, LENGTH] = last_gear * _arc(rest * last_turn * last_gear) * radius_m
    for index in range(last + 1):
        if abs(curve[index, LENGTH]) < _ROUNDING:
            curve[index, LENGTH] = 0.0
    return True


@compiled_allocating
def curves_between(words: Ints, start: Pose, goal: Pose, radius_m: float) -> Floats:
    """The curve of every word of `DUBINS` or `REEDS_SHEPP` that joins two poses."""
    dx_m, dy_m = goal.x_m - start.x_m, goal.y_m - start.y_m
    ahead_m, left_m = to_body(dx_m, dy_m, math.cos(start.yaw_rad), math.sin(start.yaw_rad))
    relative = Pose(ahead_m / radius_m, left_m / radius_m, goal.yaw_rad - start.yaw_rad)
    curves = np.zeros((len(words), MAX_SEGMENTS, 2))
    found = 0
    for word in words:
        found += _solve(word, relative, radius_m, curves[found])
    return curves[:found]


def curve_lengths(curves: Floats) -> Floats:
    return np.abs(curves[..., LENGTH]).sum(axis=-1)


@compiled_allocating
def _poses_along(start: Pose, curvature: float, steps_m: Floats) -> Floats:
    poses = np.empty((len(steps_m), 3))
    for index in range(len(steps_m)):
        poses[index, 0], poses[index, 1], poses[index, 2] = along_arc(start, curvature, steps_m[index])
    return poses


def sample_curve(start: Pose, curve: Floats, spacing_m: float) -> list[tuple[Floats, int]]:
    """The points and the direction of each segment that has any length."""
    segments, start = [], Pose(*map(float, start))
    for curvature, length_m in curve[curve[:, LENGTH] != 0.0].tolist():
        poses = _poses_along(start, curvature, np.linspace(0.0, length_m, math.ceil(abs(length_m) / spacing_m) + 1))
        segments.append((poses[:, :2], 1 if length_m > 0 else -1))
        start = Pose(*poses[-1].tolist())
    return segments
