"""Where a tractor and its cart fit as the crop stands, and what a curve costs them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Bools, Floats
from acres_ros.farm.ground import with_outlines
from acres_ros.farm.source import Obstacle
from acres_ros.farm.terrain import FLAT
from acres_ros.geometry.boxes import Box, distance_between
from acres_ros.geometry.curves import CURVATURE, LENGTH
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.tasks.harvest.carts.settings import WaySettings
from acres_ros.tasks.harvest.carts.tractor import towed_vehicle, tractor_settings
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, stand_at
from acres_ros.tasks.harvest.planning.space import Space, fits, price_at
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.vehicle.outline import (
    Outline,
    Rig,
    boxes_of,
    cart_box,
    moved_to,
    outline_of,
    rig_of,
    tractor_pose,
)

CLEAR = 6  # The column of a table of boxes that has the distance to keep from each
_SAMPLE_M = 0.71
_NOWHERE = Pose(math.inf, math.inf, 0.0)


class RigSpace(NamedTuple):
    tractor: Space
    cart: Space  # Its vehicle has no wheelbase.
    outline: Outline
    ways: WaySettings
    radius_m: float  # Of the tightest turn that is planned
    boxes: Floats  # The rig keeps clear of these.
    earlier: Crop  # Ground on which this stands is cut only just in time.
    start: Pose  # The rig may be snug near here.

    def on(self, crop: Crop, earlier: Crop | None = None) -> "RigSpace":
        tractor, cart = self.tractor._replace(crop=crop), self.cart._replace(crop=crop)
        return self._replace(tractor=tractor, cart=cart, earlier=earlier or crop)

    def avoiding(self, boxes: Iterable[Box], clear_m: float) -> "RigSpace":
        return self._replace(boxes=np.vstack([self.boxes, *([*box, clear_m] for box in boxes)]))

    def with_obstacles(self, obstacles: list[Obstacle]) -> "RigSpace":
        ground = with_outlines(self.tractor.ground, obstacles)
        cart = self.cart._replace(ground=ground._replace(terrain=FLAT))
        return self._replace(tractor=self.tractor._replace(ground=ground), cart=cart)


def rig_space(settings: HarvestSettings, space: Space) -> RigSpace:
    """On the combine's ground. What is too soft for the combine is closed, and the tractor sets the slope limits."""
    own, carts = tractor_settings(settings), settings.harvest.carts
    vehicle, trailer, ways = own.vehicle, carts.trailer, carts.ways
    margins = {"obstacle_m": ways.obstacle_m, "crop_m": ways.crop_m, "wheel_m": ways.wheel_m}
    tractor = space._replace(
        vehicle=vehicle.packed(),
        rules=own.routing.packed(),
        search=settings.harvest.search.model_copy(update=margins | {"tight_weight": ways.tight_weight}).packed(),
        prices=np.where(np.isinf(space.prices), math.inf, 1.0),
        tail_m=vehicle.length_m - vehicle.front_m,
    )
    towed = towed_vehicle(own)
    cart = tractor._replace(vehicle=towed.packed(), ground=space.ground._replace(terrain=FLAT), tail_m=towed.front_m)
    radius_m, boxes = ways.turn_radii * vehicle.min_turn_radius_m, np.zeros((0, CLEAR + 1))
    return RigSpace(tractor, cart, outline_of(vehicle, trailer), ways.packed(), radius_m, boxes, space.crop, _NOWHERE)


@compiled
def straight_at(pose: Pose) -> Rig:
    return Rig(pose.x_m, pose.y_m, pose.yaw_rad, pose.yaw_rad)


@compiled
def box_of(boxes: Floats, index: int) -> Box:
    return Box(boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3], boxes[index, 4], boxes[index, 5])


@compiled
def are_within(box: Box, other: Box, reach_m: float) -> bool:
    far_m = reach_m + box.half_length_m + box.half_width_m + other.half_length_m + other.half_width_m
    is_near = (box.x_m - other.x_m) ** 2 + (box.y_m - other.y_m) ** 2 < far_m**2
    return is_near and distance_between(box, other) < reach_m


@compiled_apart
def is_clear(boxes: Floats, box: Box, more_m: float) -> bool:
    index = 0
    while index < len(boxes) and not are_within(box, box_of(boxes, index), boxes[index, CLEAR] + more_m):
        index += 1
    return index == len(boxes)


@compiled_apart
def _on_firm_ground(space: RigSpace, rig: Rig, more_m: float, all_cut: bool) -> bool:
    box = cart_box(space.outline, tractor_pose(rig), rig.cart_yaw_rad)
    return (
        price_at(space.cart, box.x_m, box.y_m) + price_at(space.tractor, rig.x_m, rig.y_m) < math.inf
        and fits(space.cart, Pose(box.x_m, box.y_m, rig.cart_yaw_rad), more_m, all_cut)
        and fits(space.tractor, tractor_pose(rig), more_m, all_cut)
    )


@compiled_apart
def rig_fits(space: RigSpace, rig: Rig, more_m: float, all_cut: bool) -> bool:
    """With wider margins, or narrower ones. The distance from a box is never less than its own."""
    tractor, cart = boxes_of(space.outline, rig)
    drift_m = max(space.ways.drift_m + more_m, 0.0)
    is_free = is_clear(space.boxes, tractor, drift_m) and is_clear(space.boxes, cart, drift_m)
    return is_free and _on_firm_ground(space, rig, more_m, all_cut)


@compiled_allocating
def rig_mask(space: RigSpace, rigs: Floats, more_m: float, all_cut: bool) -> Bools:
    mask = np.empty(len(rigs), np.bool_)
    for index in range(len(rigs)):
        mask[index] = rig_fits(space, rig_of(rigs, index), more_m, all_cut)
    return mask


@compiled
def fresh_price(space: RigSpace, x_m: float, y_m: float) -> float:
    return space.ways.fresh_weight if stand_at(space.earlier, x_m, y_m) == Stand.STANDING else 1.0


@compiled_apart
def _price(space: RigSpace, rig: Rig) -> float:
    """Of a metre. At its start the rig may even touch a few stalks, or it could never leave them."""
    ways, weight = space.ways, 1.0
    if not rig_fits(space, rig, ways.roomy_m, False):
        weight = ways.tight_weight
        if not rig_fits(space, rig, 0.0, False):
            is_near = math.hypot(rig.x_m - space.start.x_m, rig.y_m - space.start.y_m) < ways.snug_within_m
            if not (is_near and rig_fits(space, rig, -ways.snug_m, True)):
                return math.inf
            weight = ways.snug_weight if rig_fits(space, rig, -ways.snug_m, False) else ways.snug_weight**3
    return weight * price_at(space.tractor, rig.x_m, rig.y_m) * fresh_price(space, rig.x_m, rig.y_m)


@compiled
def arc_cost(space: RigSpace, before: float, curvature: float, length_m: float) -> float:
    """On the cheapest ground, after an arc with the curvature `before`."""
    steering = space.ways.steer_cost_m * space.radius_m * abs(curvature - before) * min(length_m, 1.0)
    return length_m * (1.0 + space.ways.bend_weight * (curvature * space.radius_m) ** 2) + steering


@compiled
def curve_cost(space: RigSpace, curve: Floats) -> float:
    cost, before = 0.0, 0.0
    for segment in range(len(curve)):
        if curve[segment, LENGTH] > 0.0:
            cost += arc_cost(space, before, curve[segment, CURVATURE], curve[segment, LENGTH])
            before = curve[segment, CURVATURE]
    return cost


@compiled_apart
def towed_along(outline: Outline, rig: Rig, curvature: float, length_m: float) -> Rig:
    start, steps = tractor_pose(rig), math.ceil(length_m / _SAMPLE_M)
    for step in range(1, steps + 1):
        rig = moved_to(outline, rig, along_arc(start, curvature, length_m * step / steps))
    return rig


@compiled_apart
def drive_arc(space: RigSpace, rig: Rig, curvature: float, length_m: float, most: float) -> tuple[float, Rig]:
    """The surcharge for dear ground and little room, and the end. It is infinite for a misfit, and over `most`."""
    start, steps, total = tractor_pose(rig), math.ceil(length_m / _SAMPLE_M), 0.0
    for step in range(1, steps + 1):
        rig = moved_to(space.outline, rig, along_arc(start, curvature, length_m * step / steps))
        total += (_price(space, rig) - 1.0) * length_m / steps
        if total >= most:
            return math.inf, rig
    return total, rig


@compiled_apart
def drive_curve(space: RigSpace, rig: Rig, curve: Floats, most: float) -> tuple[float, Rig]:
    """As `drive_arc`."""
    total = 0.0
    for segment in range(len(curve)):
        surcharge, rig = drive_arc(space, rig, curve[segment, CURVATURE], curve[segment, LENGTH], most - total)
        total += surcharge
        if math.isinf(total):
            break
    return total, rig
