"""The crop as it will stand later on a combine's trip, and how long a rig must wait for its ground."""

import math

import numpy as np

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Floats, Ints
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.paths import poses_of
from acres_ros.routing.route import CUTTING, LegKind, Route
from acres_ros.tasks.harvest.carts.rig import RigSpace, are_within, rig_mask
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.planning.passes import brush, sweep
from acres_ros.tasks.harvest.signals import cutter_bar
from acres_ros.vehicle.body import Vehicle, plan_box
from acres_ros.vehicle.outline import Outline, boxes_of, rig_of

_WAIT_STEP_M = 10.0  # Of the combine's trip. Waits that differ by less are merged.


@compiled_allocating
def _last_cuts(outline: Outline, rigs: Floats, combine: Vehicle, poses: Floats, reach_m: float) -> Ints:
    """For each rig, the last of the poses at which the cutter bar comes within reach of it, or -1."""
    lasts = np.full(len(rigs), -1)
    for cut in range(len(poses)):
        bar = cutter_bar(combine, poses[cut, 0], poses[cut, 1], poses[cut, 2])
        far_m = reach_m + bar.half_width_m + outline.length_m + outline.drawbar_m + outline.cart_length_m
        for index in range(len(rigs)):
            if abs(rigs[index, 0] - bar.x_m) < far_m and abs(rigs[index, 1] - bar.y_m) < far_m:
                tractor, cart = boxes_of(outline, rig_of(rigs, index))
                if are_within(bar, tractor, reach_m) or are_within(bar, cart, reach_m):
                    lasts[index] = cut
    return lasts


class TripAhead:
    """`crop` stands as it does with the combine at `at_m`. Places on the trip are indices of its path."""

    def __init__(self, trip: Route, at_m: float, crop: Crop, combine: Vehicle, hairline_m: float) -> None:
        self.trip, self.at_m, self.crop, self.combine, self.hairline_m = trip, at_m, crop, combine, hairline_m
        self.poses = poses_of(trip.path)

    def box_at(self, index: int) -> Box:
        return plan_box(self.combine, *self.poses[index])

    def cuts(self, first: int, last: int, *kinds: LegKind) -> list[slice]:
        """The parts of the legs of these kinds that lie between two places."""
        spans = (
            (self.trip.index_at(from_m) - 1, self.trip.index_at(to_m)) for from_m, to_m in self.trip.spans_of(*kinds)
        )
        return [slice(max(low, first), min(high, last) + 1) for low, high in spans if max(low, first) < min(high, last)]

    def cutting(self) -> "Cutting":
        return Cutting(self)

    def waits(self, space: RigSpace, rigs: Floats, along_m: Floats, last: int) -> list[tuple[float, float]]:
        """For rigs at these distances along a route, on ground that is free when the combine is at `last`."""
        ways, s_m, now = space.ways, self.trip.path["s_m"], space.on(self.crop)
        cuts = np.r_[0:0, *self.cuts(max(self.trip.index_at(self.at_m) - 1, 0), last, *CUTTING)]
        blocked = np.flatnonzero(~rig_mask(now, rigs, -ways.drift_m, False))
        lasts = _last_cuts(space.outline, rigs[blocked], self.combine, self.poses[cuts], ways.crop_m + self.hairline_m)
        waits = list[tuple[float, float]]()
        for index, cut in zip(blocked[lasts >= 0], cuts[lasts[lasts >= 0]], strict=True):
            passed_m = min(_WAIT_STEP_M * math.ceil((s_m[cut] + self.combine.length_m) / _WAIT_STEP_M), s_m[last])
            if not waits or passed_m > waits[-1][1]:
                waits.append((float(max(along_m[index] - ways.wait_short_m, along_m[0])), float(passed_m)))
        return waits


class Cutting:
    """A copy of the crop that is cut ever further along the trip."""

    def __init__(self, ahead: TripAhead) -> None:
        self._ahead, self._crop, self._at = ahead, ahead.crop.copy(), max(ahead.trip.index_at(ahead.at_m) - 1, 0)

    def up_to(self, last: int) -> Crop:
        """It is the same crop each time, so copy one that must stay."""
        ahead = self._ahead
        for part in ahead.cuts(self._at, last, *CUTTING):
            sweep(self._crop, ahead.combine, ahead.poses[part], ahead.hairline_m)
        for part in ahead.cuts(self._at, last, LegKind.OPEN):
            brush(self._crop, ahead.combine, ahead.poses[part])
        self._at = max(self._at, last)
        return self._crop
