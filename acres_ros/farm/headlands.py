"""Headland rings, as the sides that a header can follow, and the ramps that lead onto them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from shapely import LinearRing, Polygon, normalize

from acres_ros.core.records import Floats
from acres_ros.farm.settings import RowSettings
from acres_ros.geometry.lines import (
    bearings,
    curvatures,
    distances_along,
    extended,
    length_of,
    resample,
    smooth,
    smooth_ring,
)
from acres_ros.geometry.paths import SPACING_M

_U_TURN_RAD = 2.4
_RAMP_START_M, _RAMP_LEAD_M = 2.0, 6.0  # It bends from this far before the side, after so much straight


class Side(NamedTuple):
    """The crop is on its left."""

    core: Floats
    line: Floats  # Lengthened to cover its corners


def _runs(ring: Floats, settings: RowSettings) -> list[Floats]:
    """The parts of a ring between its corners, each smoothed by itself."""
    smoothed = smooth_ring(ring, settings.smoothing_m)[:-1]
    bends = np.abs(curvatures(np.vstack([smoothed[-1:], smoothed, smoothed[:1]])))[1:-1]
    is_gentle = bends < 1 / settings.min_radius_m
    is_gentle[corner := int(np.argmax(bends))] = False
    points, is_gentle = np.roll(ring[:-1], -corner, axis=0), np.roll(is_gentle, -corner)
    ends = np.flatnonzero(np.diff(is_gentle, append=False)).reshape(-1, 2) + 1
    runs = [points[first:end] for first, end in ends if (end - first - 1) * SPACING_M >= settings.min_side_m]
    lines = [_gentle(run, settings) for run in runs]
    return [line for line in lines if np.abs(curvatures(line)).max() < 1.3 / settings.min_radius_m]


def _gentle(run: Floats, settings: RowSettings) -> Floats:
    return resample(smooth(resample(run, SPACING_M), settings.smoothing_m), SPACING_M)


def _overruns(before: Floats, after: Floats, depth_m: float, width_m: float, settings: RowSettings) -> Floats:
    """How far one side runs on past its end, and the next one before its start, so that the corner is covered."""
    out, into, gap = before[-1] - before[-2], after[1] - after[0], after[0] - before[-1]
    out, into, gap_m = out / np.hypot(*out), into / np.hypot(*into), float(np.hypot(*gap))
    turn_rad = math.remainder(float(bearings(into) - bearings(out)), math.tau)
    if abs(turn_rad) > _U_TURN_RAD:
        return np.full(2, gap_m + 2 * (depth_m + settings.smoothing_m + width_m))
    to_mitre_m = np.linalg.lstsq(np.column_stack([out, into]), gap, rcond=1e-2)[0]
    beyond_m = width_m / 2 * math.tan(min(abs(turn_rad), math.pi / 2) / 2) + SPACING_M
    if turn_rad > settings.through_rad:
        beyond_m = (depth_m + width_m / 2 * abs(math.cos(turn_rad))) / math.sin(turn_rad) + SPACING_M
    return np.clip(to_mitre_m, 0, 1.5 * gap_m) + beyond_m


def sides_of(ring: LinearRing, depth_m: float, width_m: float, settings: RowSettings) -> list[Side]:
    """Of a ring that lies `depth_m` inside the boundary."""
    if ring.length < 8 * settings.smoothing_m:
        return []
    cores = _runs(resample(np.array(ring.coords), SPACING_M), settings)
    corners = [_overruns(cores[n - 1], core, depth_m, width_m, settings) for n, core in enumerate(cores)]
    return [Side(core, extended(core, corners[n][1], corners[(n + 1) % len(cores)][0])) for n, core in enumerate(cores)]


def beside_line(line: Floats, left_m: Floats | float) -> Floats:
    yaws_rad = bearings(np.gradient(line, axis=0))
    return line + np.c_[left_m * -np.sin(yaws_rad), left_m * np.cos(yaws_rad)]


def round_island(hole: Polygon, width_m: float) -> list[Floats]:
    """The sides of a rectangle round a hole that is too small for a ring to follow."""
    corners = np.array(normalize(hole.oriented_envelope.buffer(width_m / 2, join_style="mitre")).exterior.coords)
    return [extended(np.array(side), width_m / 2, width_m / 2) for side in pairwise(corners)]


def ramps_onto(side: Floats, ring: int, width_m: float, settings: RowSettings) -> list[Floats]:
    """From either end, a curve from just outside the field onto this side of a ring, and on along it.

    A machine in an alley cannot line up with any row, since it would stand on crop. A planter comes in the same way.
    """
    shift_m, ramps = (ring + 1) * width_m + settings.ramp_clear_m, []
    length_m = math.pi * math.sqrt(shift_m * settings.ramp_radius_m / 2)
    for sense in (1, -1) if length_of(side) > length_m else ():
        line = resample(extended(side[::sense], _RAMP_START_M + _RAMP_LEAD_M, 0), SPACING_M)
        left = (1 + np.cos(np.pi * np.clip((distances_along(line) - _RAMP_LEAD_M) / length_m, 0, 1))) / 2
        ramps.append(beside_line(line, -sense * shift_m * left))
    return ramps
