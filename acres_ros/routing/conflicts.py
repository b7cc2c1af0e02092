"""Where the routes of two machines come too close for both to be there at once."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.boxes import distance_between
from acres_ros.geometry.paths import SPACING_M, poses_of
from acres_ros.routing.route import Route
from acres_ros.vehicle.outline import Outline, boxes_of, rig_of, rigs_along

_STRIDE = 2  # Points of the path
PLACE_M = _STRIDE * SPACING_M  # From one place to the next
_NOISE_M = 0.1


class Sweep(NamedTuple):
    """A machine's places along its route."""

    outline: Outline
    s_m: Floats
    rigs: Floats  # Rows of x, y, yaw and the yaw of its cart

    def index_at(self, s_m: float) -> int:
        """Of the last place at or before this distance."""
        return max(int(np.searchsorted(self.s_m, s_m, side="right")) - 1, 0)


def sweep_of(route: Route, outline: Outline, cart_yaw_rad: float) -> Sweep:
    path = route.path
    rigs, stops = rigs_along(outline, poses_of(path), cart_yaw_rad), np.unique(path["stop"])
    taken = np.unique(np.concatenate([np.arange(0, len(path), _STRIDE), stops, stops[:-1] + 1]))
    return Sweep(outline, path["s_m"][taken], rigs[taken])


@compiled_allocating
def _distances(one: Sweep, other: Sweep, firsts: Ints, seconds: Ints) -> Floats:
    distances_m = np.full(len(firsts), math.inf)
    for pair in range(len(firsts)):
        boxes = boxes_of(one.outline, rig_of(one.rigs, firsts[pair]))
        others = boxes_of(other.outline, rig_of(other.rigs, seconds[pair]))
        for part in range(1 + (one.outline.drawbar_m > 0.0)):
            for theirs in range(1 + (other.outline.drawbar_m > 0.0)):
                distances_m[pair] = min(distances_m[pair], distance_between(boxes[part], others[theirs]))
    return distances_m


def _reach_m(outline: Outline) -> float:
    """From base_footprint to the furthest corner."""
    own_m = math.hypot(max(outline.front_m, outline.length_m - outline.front_m), outline.width_m / 2)
    return max(own_m, outline.hitch_m + outline.drawbar_m + math.hypot(outline.cart_length_m, outline.cart_width_m) / 2)


def conflicts_of(one: Sweep, other: Sweep, at: tuple[int, int], gap_m: float) -> tuple[Ints, Ints]:
    """The pairs of places, from those that they are `at` on, with less than the gap between the machines.

    Two that are too close already may each draw away from the other.
    """
    trees = [scipy.spatial.KDTree(own.rigs[first:, :2]) for own, first in zip((one, other), at, strict=True)]
    reach_m = _reach_m(one.outline) + _reach_m(other.outline) + gap_m
    near = trees[0].sparse_distance_matrix(trees[1], reach_m, output_type="ndarray")
    firsts, seconds = np.append(near["i"] + at[0], at[0]), np.append(near["j"] + at[1], at[1])
    distances_m = _distances(one, other, firsts, seconds)
    is_present = (firsts == at[0]) | (seconds == at[1])
    is_close = distances_m < np.where(is_present, min(gap_m, distances_m[-1] - _NOISE_M), gap_m)
    return firsts[is_close], seconds[is_close]
