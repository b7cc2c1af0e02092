"""A boundary as the sides that a header can follow, with a corner between each and the next."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.lines import (
    bearings,
    beside_line,
    curvatures,
    headings_at,
    length_of,
    resample,
    smooth,
    smooth_ring,
)
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import turn_between
from acres_ros.tasks.harvest.fields.settings import RowSettings

_STATION_M = 2.0  # Between the points at which a side is fitted
_BASE_M = 8.0  # The smoothing of the line from which it is measured
_OVERHANG_COST = 0.15  # Of a square metre beyond the boundary, against one of crop that is left
_FRAYED_RAD, _FRAYED_M = 0.3, 8.0  # Up to this much of an end that turns away so far is no part of a side.


class Reach(NamedTuple):
    """What the machine can follow."""

    radius_m: float
    swing_m2: float  # Times the curvature: how far the tail swings out beyond the header's path
    tail_m: float
    slack_m: Callable[[Floats], Floats]  # How far the header may overhang these points of the boundary


def _turns(ring: Floats, over_m: float) -> Floats:
    """From the chord before each point of a closed, even line to the chord after it."""
    count = max(min(round(over_m / SPACING_M), len(ring) // 6), 1)
    return turn_between(bearings(ring - np.roll(ring, count, axis=0)), bearings(np.roll(ring, -count, axis=0) - ring))


def _unfrayed(piece: Floats, settings: RowSettings) -> Floats:
    for _ in range(2):
        at_m = np.arange(0.0, min(_FRAYED_M, length_of(piece) / 3), SPACING_M)
        near = headings_at(piece, at_m + SPACING_M, 2 * SPACING_M)
        frayed = turn_between(near, headings_at(piece, at_m + settings.corner_m / 2, settings.corner_m)) > _FRAYED_RAD
        piece = piece[int(np.cumprod(frayed).sum()) :][::-1]
    return piece


def _hugging(
    edge_m: Floats, least_m: Floats, bends: Floats, step_m: float, reach: Reach, settings: RowSettings
) -> Floats:
    """The offsets from a base line that leave the least crop, by a linear programme.

    The unknowns are how far the line is inside the edge and outside it, and how much it bends left and right.
    """
    count, eye = len(edge_m), scipy.sparse.eye_array
    second = scipy.sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(count - 2, count)) / step_m**2
    tail = min(round(reach.tail_m / step_m), count - 3)
    swings = [
        [-eye(count), eye(count), reach.swing_m2 * eye(count, count - 2, k=shift - 1), 0 * eye(count, count - 2)]
        for shift in (-tail, 0, tail)
    ]
    found = scipy.optimize.linprog(
        np.repeat([1.0, _OVERHANG_COST, settings.bend_m2], [count, count, 2 * count - 4]),
        scipy.sparse.block_array(swings),
        np.tile(edge_m - least_m, 3),
        scipy.sparse.hstack([second, -second, -eye(count - 2), eye(count - 2)]),
        -bends[1:-1] - second @ edge_m,
        [(0, None)] * (2 * count) + [(0, 1 / reach.radius_m)] * (2 * count - 4),
    ).x
    return edge_m + found[:count] - found[count : 2 * count]


def _fitted(piece: Floats, reach: Reach, settings: RowSettings) -> tuple[Floats, Floats]:
    """The path of the header's outer end, and the width of crop that it leaves at each point of the piece."""
    base = resample(smooth(resample(piece, SPACING_M), _BASE_M), min(_STATION_M, length_of(piece) / 4))
    stations: Ints = scipy.spatial.KDTree(base).query(piece)[1]
    left_m = ((piece - base[stations]) * (beside_line(base, 1.0) - base)[stations]).sum(axis=1)
    edge_m, least_m = np.full((2, len(base)), -math.inf)
    np.maximum.at(edge_m, stations, left_m)
    np.maximum.at(least_m, stations, left_m - reach.slack_m(piece))
    known = np.flatnonzero(np.isfinite(edge_m))
    edge_m, least_m = (np.interp(np.arange(len(base)), known, each[known]) for each in (edge_m, least_m))
    offsets_m = _hugging(edge_m, least_m, curvatures(base), length_of(base) / (len(base) - 1), reach, settings)
    line = smooth(resample(beside_line(base, offsets_m), SPACING_M), _STATION_M)
    return line, np.maximum(offsets_m[stations] - left_m, 0.0)


def _split(piece: Floats, reach: Reach, settings: RowSettings) -> list[Floats]:
    """A bend that would leave much crop becomes a corner."""
    if length_of(piece) < settings.min_side_m or length_of(piece := _unfrayed(piece, settings)) < settings.min_side_m:
        return []
    line, left_m = _fitted(piece, reach, settings)
    window = round(2 * settings.corner_m / SPACING_M)
    left_m2 = scipy.ndimage.uniform_filter1d(left_m, window, mode="constant") * window * SPACING_M
    if left_m2.max() < settings.corner_m2:
        return [line]
    at_m = np.arange(len(piece)) * SPACING_M
    before, after = (headings_at(piece, at_m + side * _STATION_M, 2 * _STATION_M) for side in (-1, 1))
    is_near = np.abs(np.arange(len(piece)) - np.argmax(left_m2)) <= window
    corner = 2 + int(np.argmax((turn_between(before, after) * is_near)[2:-2].round(4)))
    return _split(piece[: corner + 1], reach, settings) + _split(piece[corner:], reach, settings)


def sides_of(outline: Floats, reach: Reach, settings: RowSettings) -> list[Floats]:
    """The path of the header's outer end along each side, in order. The crop is on the left of the outline."""
    ring = resample(outline, SPACING_M)[:-1]
    turns_rad = _turns(ring, settings.corner_m)
    sharpness = (turns_rad + _turns(smooth_ring(np.vstack([ring, ring[:1]]), SPACING_M)[:-1], _STATION_M)).round(4)
    peaks = sharpness == scipy.ndimage.maximum_filter1d(sharpness, round(settings.corner_m / SPACING_M), mode="wrap")
    corners = np.flatnonzero(peaks & (turns_rad > settings.corner_rad)).tolist() or [int(np.argmax(sharpness))]
    twice = np.vstack([ring, ring, ring[:1]])
    pieces = [twice[first : last + 1] for first, last in pairwise([*corners, corners[0] + len(ring)])]
    return [side for piece in pieces for side in _split(piece, reach, settings)]
