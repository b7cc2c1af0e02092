"""The places on a combine's trip at which a cart has room under the spout, best first."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import distances_along
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import LegKind
from acres_ros.tasks.harvest.carts.cutting import TripAhead
from acres_ros.tasks.harvest.carts.rig import RigSpace, rig_mask
from acres_ros.tasks.harvest.carts.search import can_leave
from acres_ros.tasks.harvest.carts.settings import CartSettings
from acres_ros.tasks.harvest.planning.passes import spans_of
from acres_ros.vehicle.outline import Rig, rigs_along

_STRIDE = 8  # Poses of a trip, by which a meeting's end is moved or its start put off


class Lane(NamedTuple):
    """Where the rig runs beside the combine. It has one pose for a standing meeting."""

    first: int  # On the trip's path
    rigs: Floats  # One for each pose of the combine

    @property
    def last(self) -> int:
        return self.first + len(self.rigs) - 1

    @property
    def length_m(self) -> float:
        return SPACING_M * (len(self.rigs) - 1)

    def between(self, first: int, last: int) -> "Lane":
        return Lane(first, self.rigs[first - self.first : last - self.first + 1])


def _ahead_and_left(poses: Floats, ahead_m: float, left_m: float) -> Floats:
    cos_yaw, sin_yaw = np.cos(poses[:, 2]), np.sin(poses[:, 2])
    east_m, north_m = ahead_m * cos_yaw - left_m * sin_yaw, ahead_m * sin_yaw + left_m * cos_yaw
    return np.column_stack([poses[:, 0] + east_m, poses[:, 1] + north_m, poses[:, 2]])


class Alongside:
    def __init__(self, settings: CartSettings, space: RigSpace, ahead: TripAhead, from_m: float) -> None:
        self._cart, self._ways, self._space, self._ahead = settings.cart, settings.ways, space, ahead
        self._trailer, self._path = settings.trailer, ahead.trip.path
        self._first = int(np.searchsorted(self._path["s_m"], max(from_m, ahead.at_m)))
        self._lead_m = self._trailer.hitch_m + self._trailer.drawbar_m - self._cart.spout_behind_m

    def _passes(self) -> list[tuple[int, int]]:
        """The first and last pose of each. Legs that go on from each other are one pass."""
        is_cut = np.zeros(len(self._path), bool)
        for from_m, to_m in self._ahead.trip.spans_of(LegKind.CUT):
            is_cut |= (from_m <= self._path["s_m"]) & (self._path["s_m"] <= to_m)
        return spans_of(np.flatnonzero(is_cut & (self._path["direction"] > 0)), 1)

    def _misses_m(self, lane: Lane, rigs: Floats) -> tuple[Floats, Floats]:
        """How far the spout is ahead and left of the cart's axle, with these rigs in place of the lane's."""
        poses = self._ahead.poses[lane.first : lane.last + 1]
        spouts = _ahead_and_left(poses, -self._cart.spout_behind_m, self._cart.spout_left_m)
        hitches = _ahead_and_left(rigs, -self._trailer.hitch_m, 0.0)
        (east_m, north_m), cos_yaw, sin_yaw = (spouts - hitches)[:, :2].T, np.cos(rigs[:, 3]), np.sin(rigs[:, 3])
        return east_m * cos_yaw + north_m * sin_yaw + self._trailer.drawbar_m, north_m * cos_yaw - east_m * sin_yaw

    def _lanes_beside(self, space: RigSpace, first: int, last: int, nearer_m: float) -> Iterator[Lane]:
        """Each run of these poses of a pass along which the rig fits, less its run-in."""
        ways, s_m = self._ways, self._path["s_m"]
        on_m, own = (
            s_m[first : last + 1] + self._lead_m,
            slice(first, self._ahead.trip.index_at(s_m[last] + self._lead_m) + 1),
        )
        x_m, y_m, yaw_rad = self._ahead.poses[own].T
        columns = x_m, y_m, np.unwrap(yaw_rad), self._path["curvature"][own]
        *poses, curvatures = (np.interp(on_m, s_m[own], column) for column in columns)
        beside = _ahead_and_left(np.column_stack(poses), 0.0, self._cart.spout_left_m - nearer_m)
        lane = Lane(first, rigs_along(space.outline, beside, beside[0, 2]))
        serves = (np.abs(curvatures) <= ways.most_curvature) & (
            np.abs(self._misses_m(lane, lane.rigs)[1]) <= ways.across_m
        )
        for low, high in spans_of(first + np.flatnonzero(serves & rig_mask(space, lane.rigs, 0.0, False)), 1):
            if (low := max(low + round(ways.run_in_m / SPACING_M), self._first)) <= high:
                yield lane.between(low, high)

    def _keeps_pace(self, lane: Lane) -> bool:
        """Whether the spout stays over the cart if both advance in proportion, as they do not round a bend."""
        along_m = distances_along(lane.rigs[:, :2])
        even_m = np.linspace(0.0, along_m[-1], len(along_m))
        columns = (*lane.rigs[:, :3].T, np.unwrap(lane.rigs[:, 3]))
        rigs = np.column_stack([np.interp(even_m, along_m, column) for column in columns])
        return bool(np.abs(self._misses_m(lane, rigs)[0]).max() <= self._ways.along_m)

    def _has_way_on(self, space: RigSpace, lane: Lane) -> bool:
        combine: Box = self._ahead.box_at(lane.last)
        return can_leave(space.avoiding([combine], self._ways.combine_clear_m), Rig(*lane.rigs[-1]))

    def _trimmed(self, space: RigSpace, lane: Lane) -> Lane | None:
        """To the latest meeting on it that ends in no dead end."""
        earliest = max(lane.last - round(self._ways.earlier_m / SPACING_M), lane.first)
        for last in range(lane.last, earliest - 1, -_STRIDE):
            first = max(last - round(self._ways.meeting_m / SPACING_M), lane.first)
            if self._has_way_on(space, lane.between(first, last)):
                while first < last and not self._keeps_pace(lane.between(first, last)):
                    first += _STRIDE
                is_short = SPACING_M * (last - first) < self._ways.shortest_meeting_m
                return lane.between(last if is_short else first, last)
        return None

    def _on_passes(self) -> list[tuple[float, Lane]]:
        """Each with its worth: the share of a tank that it could take, or the share of the trip's crop that is cut."""
        ways, passes, found = self._ways, self._passes(), list[tuple[float, Lane]]()
        whole, done, crop = sum(last - first + 1 for first, last in passes), 0, self._ahead.cutting()
        for first, last in passes:
            end, before, done = last - math.ceil(ways.end_m / SPACING_M), done, done + last - first + 1
            if end <= first or end < self._first:
                continue
            space, lanes = self._space.on(crop.up_to(first)), list[Lane]()
            for nearer_m in ways.nearer_m:
                for lane in self._lanes_beside(space, first, end, nearer_m):
                    known = [each for each in lanes if each.first <= lane.last and lane.first <= each.last]
                    if all(lane.length_m > each.length_m + ways.shortest_meeting_m for each in known):
                        lanes = [each for each in lanes if each.last < lane.first or lane.last < each.first] + [lane]
            for lane in filter(None, (self._trimmed(space, each) for each in lanes)):
                if (cut_share := (before + lane.last - first) / whole) >= ways.least_cut_share:
                    found.append((min(lane.length_m / ways.meeting_m, cut_share), lane))
        return sorted(found, key=lambda each: (-round(each[0], 2), -each[1].last))

    def _on_way_to_pit(self, pit: Pose) -> Iterator[Lane]:
        ways, s_m, poses = self._ways, self._path["s_m"], self._ahead.poses
        for from_m, to_m in self._ahead.trip.spans_of(LegKind.UNLOAD)[-1:]:
            may_stand = (from_m <= s_m) & (s_m <= to_m) & (self._path["direction"] > 0)
            may_stand &= np.hypot(*(poses[:, :2] - pit[:2]).T) > ways.near_pit_m
            space, next_m = self._space.on(self._ahead.cutting().up_to(len(s_m))), s_m[min(self._first, len(s_m) - 1)]
            for index in np.flatnonzero(may_stand)[::_STRIDE].tolist():
                for nearer_m in ways.nearer_m if s_m[index] >= next_m else ():
                    left_m, aheads_m = (
                        self._cart.spout_left_m - nearer_m,
                        self._lead_m - ways.run_in_m * np.linspace(0, 1, 4),
                    )
                    rigs = np.vstack(
                        [_ahead_and_left(poses[index : index + 1], ahead_m, left_m) for ahead_m in aheads_m]
                    )
                    lane = Lane(index, (rigs := rigs[:, [0, 1, 2, 2]].copy())[:1])
                    if rig_mask(space, rigs, 0.0, False).all() and self._has_way_on(space, lane):
                        next_m = s_m[index] + ways.stops_apart_m
                        yield lane
                        break

    def lanes(self, pit: Pose) -> Iterator[Lane]:
        """Those on the move, then standing ones on a pass, and then standing ones on the way to the pit."""
        on_passes, (moving, standing, hauling) = [lane for _, lane in self._on_passes()], self._ways.tries
        yield from [lane for lane in on_passes if lane.length_m][:moving]
        yield from [lane for lane in on_passes if not lane.length_m][:standing]
        yield from islice(self._on_way_to_pit(pit), hauling)
