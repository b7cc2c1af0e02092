"""Polylines, as arrays of shape (points, 2)."""

import math

import numpy as np
import scipy

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats


def distances_along(line: Floats) -> Floats:
    steps, along_m = line[1:] - line[:-1], np.zeros(max(len(line), 1))
    np.hypot(steps[:, 0], steps[:, 1]).cumsum(out=along_m[1:])
    return along_m


def length_of(line: Floats) -> float:
    return float(distances_along(line)[-1])


def points_at(line: Floats, at_m: Floats | list[float], along_m: Floats | None = None) -> Floats:
    """The points at these distances along the line, held at its ends. `along_m` are its `distances_along`, if known."""
    along_m = distances_along(line) if along_m is None else along_m
    return np.column_stack([np.interp(at_m, along_m, line[:, 0]), np.interp(at_m, along_m, line[:, 1])])


def even_steps(length_m: float, spacing_m: float) -> Floats:
    """Equal steps of at most the spacing, from 0 to the length."""
    return np.linspace(0.0, length_m, max(1, math.ceil(length_m / spacing_m - 1e-6)) + 1)


def resample(line: Floats, spacing_m: float) -> Floats:
    along_m = distances_along(line)
    return points_at(line, even_steps(along_m[-1], spacing_m), along_m)


def part_of(line: Floats, from_m: float, to_m: float) -> Floats:
    along_m = distances_along(line)
    first, last = points_at(line, [from_m, to_m], along_m)
    return np.vstack([first, line[(along_m > from_m + 1e-6) & (along_m < to_m - 1e-6)], last])


def bearings(offsets: Floats) -> Floats:
    return np.arctan2(offsets[..., 1], offsets[..., 0])


def headings_at(
    line: Floats, at_m: Floats, over_m: float, closed: bool = False, along_m: Floats | None = None
) -> Floats:
    """The headings of chords of length `over_m` centred on these distances."""
    before_m, after_m = at_m - over_m / 2, at_m + over_m / 2
    along_m = distances_along(line) if along_m is None else along_m
    if closed:
        before_m, after_m = before_m % along_m[-1], after_m % along_m[-1]
    return bearings(points_at(line, after_m, along_m) - points_at(line, before_m, along_m))


def curvatures(line: Floats) -> Floats:
    """The signed curvature at each point; the ends repeat their neighbours'."""
    if len(line) < 3:
        return np.zeros(len(line))
    steps = np.diff(line, axis=0)
    lengths_m = np.hypot(*steps.T)
    return np.pad(np.diff(np.unwrap(bearings(steps))) / ((lengths_m[1:] + lengths_m[:-1]) / 2), 1, mode="edge")


def smooth_ring(ring: Floats, sigma_m: float) -> Floats:
    """A Gaussian along an evenly spaced line that ends where it starts."""
    smoothed = scipy.ndimage.gaussian_filter1d(
        ring[:-1], sigma_m * (len(ring) - 1) / length_of(ring), axis=0, mode="wrap"
    )
    return np.vstack([smoothed, smoothed[:1]])


def smooth(line: Floats, sigma_m: float) -> Floats:
    """A Gaussian along an evenly spaced line. Each end keeps its place, its heading and its curvature."""
    along_m = distances_along(line)
    spacing_m = along_m[-1] / (len(line) - 1)
    reach = min(math.ceil(4 * sigma_m / spacing_m), 4 * len(line))
    # Beyond each end the line goes on as its mirror image, so an arc goes on round its circle.
    headings = np.pad(np.unwrap(bearings(np.diff(line, axis=0))), reach, mode="reflect", reflect_type="odd")
    headings = np.concatenate([headings[:reach], headings[-reach:]])
    steps = spacing_m * np.column_stack([np.cos(headings), np.sin(headings)])
    before, after = line[0] - np.cumsum(steps[reach - 1 :: -1], axis=0), line[-1] + np.cumsum(steps[-reach:], axis=0)
    padded = np.vstack([before[::-1], line, after])
    smoothed = scipy.ndimage.gaussian_filter1d(padded, sigma_m / spacing_m, axis=0, radius=reach)[reach:-reach]
    # The Gaussian draws an arc inwards. The ends are moved back, and the line near them follows without a kink.
    for end, from_end_m in ((0, along_m), (-1, along_m[-1] - along_m)):
        near = 1 - from_end_m / min(along_m[-1], 6 * sigma_m)
        near = near[moved := np.flatnonzero(near > 0)]
        smoothed[moved] += np.outer(near**2 * (3 - 2 * near), line[end] - smoothed[end])
    return smoothed


def extended(line: Floats, before_m: float, after_m: float) -> Floats:
    """Lengthened straight on at both ends."""
    back, on = line[0] - line[1], line[-1] - line[-2]
    first, last = line[0] + before_m * back / np.hypot(*back), line[-1] + after_m * on / np.hypot(*on)
    return np.vstack([*([first] if before_m else []), line, *([last] if after_m else [])])


def beside_line(line: Floats, left_m: Floats | float) -> Floats:
    yaws_rad = bearings(np.gradient(line, axis=0))
    return line + np.c_[left_m * -np.sin(yaws_rad), left_m * np.cos(yaws_rad)]


@compiled
def is_inside(edges: Floats, x_m: float, y_m: float) -> bool:
    inside = False
    for edge in range(len(edges)):
        x0_m, y0_m, x1_m, y1_m = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        if (y0_m > y_m) != (y1_m > y_m) and x_m < x0_m + (y_m - y0_m) * (x1_m - x0_m) / (y1_m - y0_m):
            inside = not inside
    return inside
