"""Plans a cart's sorties: to the combine, beside it, through the pit and to its bay."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.boxes import Box, corners_of, distance_between
from acres_ros.geometry.curves import sample_curve
from acres_ros.geometry.paths import SPACING_M, Stretch, poses_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.route import LegKind, Route
from acres_ros.tasks.harvest.carts.alongside import Alongside, Lane
from acres_ros.tasks.harvest.carts.bays import bay_box, beside_bays, choose_bays, ways_home
from acres_ros.tasks.harvest.carts.cutting import TripAhead
from acres_ros.tasks.harvest.carts.rig import RigSpace, rig_mask, rig_space
from acres_ros.tasks.harvest.carts.search import Goals, RigWay, way_to
from acres_ros.tasks.harvest.carts.tractor import tractor_settings
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.planning.space import Space
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.vehicle.outline import Rig, boxes_of, rigs_along, tractor_pose


class Meeting(NamedTuple):
    """Distances along the two routes. At both pairs, and in proportion between them, the spout is over the cart."""

    combine_from_m: float
    combine_to_m: float  # The same as `combine_from_m` for a standing meeting
    cart_from_m: float
    cart_to_m: float


class Sortie(NamedTuple):
    route: Route  # One stretch forwards, with the speed limits of an empty cart
    meeting: Meeting | None
    pit_m: float  # Where the cart's axle is over the pit
    # The rig may not pass the first distance before the combine has passed the second.
    waits: list[tuple[float, float]]


def _leg(kind: LegKind, way: RigWay) -> DraftLeg:
    return DraftLeg(kind, "", [Stretch(*each) for each in sample_curve(tractor_pose(way.start), way.curve, SPACING_M)])


def _distance_m(space: RigSpace, rig: Rig, box: Box) -> float:
    return min(distance_between(own, box) for own in boxes_of(space.outline, rig))


def _time_s(route: Route, from_m: float, to_m: float) -> float:
    """At its speed limits."""
    return float(np.sum(SPACING_M / route.limits_on_path()[route.index_at(from_m) : route.index_at(to_m)]))


def is_worth_the_wait(sortie: Sortie, trip: Route, at_m: float, slowness: float) -> bool:
    """A standing meeting saves only the rest of the haul, there and back. The cart may not be later than that."""
    assert sortie.meeting
    from_m, to_m, cart_m, _ = sortie.meeting
    if from_m < to_m:
        return True
    starts = [(0.0, at_m), *(wait for wait in sortie.waits if wait[0] < cart_m)]
    late_s = max(
        slowness * _time_s(sortie.route, own_m, cart_m) - _time_s(trip, passed_m, from_m) for own_m, passed_m in starts
    )
    haul_m = max([to_m, *(span[0] for span in trip.spans_of(LegKind.UNLOAD))])
    return late_s <= 2 * _time_s(trip, haul_m, trip.legs[-1].end_m)


class CartPlanner:
    """`space` is the combine's, and `trips` are all that it plans. Raises `NoRoute` if the carts cannot park."""

    def __init__(self, settings: HarvestSettings, job: Job, space: Space, trips: list[Route], count: int) -> None:
        self._job, self._combine, self._space = job, space.vehicle, rig_space(settings, space)
        self._carts, self._passes = settings.harvest.carts, settings.harvest.passes
        cart, self._ways = self._carts.cart, self._carts.ways
        changes = {"open_speed_mps": cart.road_mps, "field_speed_mps": cart.stubble_mps}
        self._routing = tractor_settings(settings).routing.model_copy(
            update=changes | {"smoothing_m": self._ways.smoothing_m}
        )
        self.pit = job.pit
        self._yards = job.yards.buffer(self._passes.yard_reach_m)
        self.bays: list[Pose] = choose_bays(self._space.on(job.site.crop), job, self._combine, trips, count)
        self.bay_shapes = [Polygon(corners_of(bay_box(self._space.outline, bay))) for bay in self.bays]
        room_m = self._ways.bay_apart_m - space.search.obstacle_m  # The combine's own margin adds the rest.
        self.kept_free = [shape.buffer(room_m, quad_segs=3) for shape in self.bay_shapes]

    def with_obstacles(self, shapes: list[Geometry]) -> None:
        """Later routes keep clear of these, and of all that were given before."""
        self._space = self._space.with_obstacles([Obstacle(ObstacleKind.NO_GO, shape) for shape in shapes])

    def meetings(self, cart: int, start: Rig, trip: Route, at_m: float, from_m: float, crop: Crop) -> Iterator[Sortie]:
        """The best first. Each meeting begins at or after `from_m`.

        `crop` stands as it does with the combine at `at_m` of its trip, and must stay so while the iterator is in use.
        """
        start = Rig(*map(float, start))
        ahead, space = TripAhead(trip, at_m, crop, self._combine, self._passes.hairline_m), self._space_of(cart, start)
        for lane in Alongside(self._carts, space, ahead, from_m).lanes(self._job.pit):
            if sortie := self._sortie(space, self.bays[cart], start, ahead, lane):
                yield sortie

    def home(self, cart: int, start: Rig, crop: Crop, avoid: list[Box], ahead: Floats | None = None) -> Sortie | None:
        """Through the pit to the bay. A box that is too near already is passed with less room.

        With the poses that lie `ahead` on its present route, it first follows some of those.
        """
        start = Rig(*map(float, start))
        space = self._space_of(cart, start).on(crop)
        for box in avoid:
            room_m = max(_distance_m(space, start, box) - self._ways.snug_m, self._ways.drift_m)
            space = space.avoiding([box], min(self._ways.combine_clear_m, room_m))
        rigs = np.array([start]) if ahead is None else self._as_far_as_fits(space, start, ahead)
        for count in np.unique(np.linspace(len(rigs), 1, self._ways.old_route_tries, endpoint=False).round()):
            lead = rigs[: int(count)]
            if ways := ways_home(space, Rig(*lead[-1].tolist()), self._job.pit, self.bays[cart]):
                there, onward = map(_leg, (LegKind.UNLOAD, LegKind.RETURN), ways)
                there.stretches[:0] = [Stretch(lead[:, :2], 1)][: len(lead) - 1]
                if self._checked(space, start, route := self._route_of([there, onward])) is not None:
                    return Sortie(route, None, route.legs[0].end_m, [])
        return None

    def _as_far_as_fits(self, space: RigSpace, start: Rig, poses: Floats) -> Floats:
        rigs = rigs_along(space.outline, np.vstack([start[:3], poses]), start.cart_yaw_rad)
        fits = rig_mask(space, rigs[1:], -self._ways.snug_m - self._ways.drift_m, False)
        return rigs[: 1 + int(np.argmin([*fits, False]))]

    def _space_of(self, cart: int, start: Rig) -> RigSpace:
        return beside_bays(self._space, self.bays, cart)._replace(start=tractor_pose(start))

    def _behind_combine(self, space: RigSpace, start: Rig, ahead: TripAhead, lane: Lane) -> RigSpace:
        """With the combine's track closed where a meeting starts, so that the rig does not cross its front."""
        box = ahead.box_at(lane.first)
        middle = along_arc(Pose(box.x_m, box.y_m, ahead.poses[lane.first, 2]), 0.0, self._ways.front_m / 2)
        track = box._replace(x_m=middle.x_m, y_m=middle.y_m, half_length_m=box.half_length_m + self._ways.front_m / 2)
        clear_m = self._ways.combine_clear_m
        return space.avoiding([track] if _distance_m(space, start, track) > clear_m else [], clear_m)

    def _sortie(self, space: RigSpace, bay: Pose, start: Rig, ahead: TripAhead, lane: Lane) -> Sortie | None:
        ways, cutting = self._ways, ahead.cutting()
        space = space.avoiding([ahead.box_at(lane.last)], ways.combine_clear_m)
        earlier = cutting.up_to(lane.first - round(ways.fresh_m / SPACING_M)).copy()
        before = self._behind_combine(space.on(cutting.up_to(lane.first), earlier), start, ahead, lane)
        if not (
            there := way_to(before, start, Goals(lane.rigs[:1, :3], np.zeros(1), ways.run_in_m, ways.straight_rad))
        ):
            return None
        end = Rig(*rigs_along(space.outline, lane.rigs, there.end.cart_yaw_rad)[-1])
        if not (onward := ways_home(space := space.on(cutting.up_to(lane.last)), end, self._job.pit, bay)):
            return None
        beside = DraftLeg(LegKind.GOTO, "", [Stretch(lane.rigs[:, :2], 1)])
        route = self._route_of(
            [_leg(LegKind.GOTO, there), beside, *map(_leg, (LegKind.UNLOAD, LegKind.RETURN), onward)]
        )
        if (rigs := self._checked(space, start, route)) is None:
            return None
        (from_m, to_m, pit_m, _), along_m = (leg.end_m for leg in route.legs), route.path["s_m"]
        waits = ahead.waits(space, rigs[along_m < to_m], along_m[along_m < to_m], lane.first)
        if waits and self._may_block_gate(space.on(ahead.crop), Rig(*rigs[along_m <= waits[0][0]][-1]), bay):
            waits[0] = 0.0, waits[0][1]
        later = ahead.waits(space, rigs[along_m >= to_m], along_m[along_m >= to_m], lane.last)
        waits += [wait for wait in later if not waits or wait[1] > waits[-1][1]]
        combine_from_m, combine_to_m = ahead.trip.path["s_m"][[lane.first, lane.last]].tolist()
        return Sortie(route, Meeting(combine_from_m, combine_to_m, from_m, to_m), pit_m, waits)

    def _may_block_gate(self, space: RigSpace, rig: Rig, bay: Pose) -> bool:
        """If the combine's trip changed, a rig that waited there with no way home would shut the combine in."""
        is_near = self._job.layout.gates.dwithin(Point(rig[:2]), self._ways.gate_m)
        return is_near and not ways_home(space, rig, self._job.pit, bay)

    def _route_of(self, legs: list[DraftLeg]) -> Route:
        route = assemble(legs, self._space.tractor.ground, self._routing, ends_at_home=False)
        in_yards_mps = np.where(shapely.contains_xy(self._yards, *route.points.T), self._passes.yard_speed_mps, np.inf)
        return route.with_figures(speed_limits_mps=np.minimum(route.speed_limits_mps, in_yards_mps).astype(np.float32))

    def _checked(self, space: RigSpace, start: Rig, route: Route) -> Floats | None:
        """The rig at each point of the smoothed route, if it keeps clear of obstacles and on permitted ground."""
        poses = poses_of(route.path)
        rigs = rigs_along(space.outline, poses, start.cart_yaw_rad)
        return rigs if rig_mask(space, rigs, -self._ways.snug_m - self._ways.drift_m, True).all() else None
