"""What a machine covers, seen from above: its own box, and that of a one-axle cart that it may tow."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating
from acres_ros.core.records import Floats, Record, new
from acres_ros.core.settings import NonNegative, Positive, Section
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.vehicle.body import Vehicle, plan_box


class Trailer(Section):
    """Its box is centred on its axle."""

    hitch_m: NonNegative  # Behind the tractor's base_footprint
    drawbar_m: Positive  # From the hitch to the axle
    length_m: Positive
    width_m: Positive
    track_m: Positive
    height_m: Positive


class Outline(Record):
    """`plan_box` takes it for a vehicle."""

    front_m: float
    length_m: float
    width_m: float
    height_m: float
    hitch_m: float
    drawbar_m: float  # 0 with no cart
    cart_length_m: float
    cart_width_m: float
    cart_height_m: float


class Rig(NamedTuple):
    """The pose of the tractor's rear axle, and the yaw of its cart."""

    x_m: float
    y_m: float
    yaw_rad: float
    cart_yaw_rad: float


def outline_of(vehicle: Vehicle, trailer: Trailer | None = None) -> Outline:
    outline = new(Outline, **{name: getattr(vehicle, name) for name in ("front_m", "length_m", "width_m", "height_m")})
    if trailer:
        outline.hitch_m, outline.drawbar_m, outline.cart_height_m = trailer.hitch_m, trailer.drawbar_m, trailer.height_m
        outline.cart_length_m, outline.cart_width_m = trailer.length_m, trailer.width_m
    return outline


@compiled
def _hitch_of(outline: Outline, pose: Pose) -> tuple[float, float]:
    return pose.x_m - outline.hitch_m * math.cos(pose.yaw_rad), pose.y_m - outline.hitch_m * math.sin(pose.yaw_rad)


@compiled
def towed_yaw_rad(outline: Outline, cart_yaw_rad: float, before: Pose, after: Pose) -> float:
    """The cart's yaw once its tractor has moved. It is exact if the hitch moves in a straight line: a tractrix."""
    if outline.drawbar_m == 0.0:
        return after.yaw_rad
    (from_x_m, from_y_m), (to_x_m, to_y_m) = _hitch_of(outline, before), _hitch_of(outline, after)
    moved_m, course_rad = (
        math.hypot(to_x_m - from_x_m, to_y_m - from_y_m),
        math.atan2(to_y_m - from_y_m, to_x_m - from_x_m),
    )
    lag = math.tan(wrap(cart_yaw_rad - course_rad) / 2.0) * math.exp(-moved_m / outline.drawbar_m)
    return wrap(course_rad + 2.0 * math.atan(lag)) if moved_m > 0.0 else cart_yaw_rad


@compiled
def cart_box(outline: Outline, pose: Pose, cart_yaw_rad: float) -> Box:
    """Behind a tractor at this pose."""
    (x_m, y_m), cos_yaw, sin_yaw = _hitch_of(outline, pose), math.cos(cart_yaw_rad), math.sin(cart_yaw_rad)
    x_m, y_m = x_m - outline.drawbar_m * cos_yaw, y_m - outline.drawbar_m * sin_yaw
    return Box(x_m, y_m, cos_yaw, sin_yaw, outline.cart_length_m / 2.0, outline.cart_width_m / 2.0)


@compiled
def tractor_pose(rig: Rig) -> Pose:
    return Pose(rig.x_m, rig.y_m, rig.yaw_rad)


@compiled
def rig_of(rigs: Floats, index: int) -> Rig:
    return Rig(rigs[index, 0], rigs[index, 1], rigs[index, 2], rigs[index, 3])


@compiled
def boxes_of(outline: Outline, rig: Rig) -> tuple[Box, Box]:
    """The tractor's and the cart's."""
    tractor = plan_box(outline, rig.x_m, rig.y_m, rig.yaw_rad)
    return tractor, cart_box(outline, tractor_pose(rig), rig.cart_yaw_rad)


@compiled
def moved_to(outline: Outline, rig: Rig, pose: Pose) -> Rig:
    return Rig(pose.x_m, pose.y_m, pose.yaw_rad, towed_yaw_rad(outline, rig.cart_yaw_rad, tractor_pose(rig), pose))


@compiled_allocating
def rigs_along(outline: Outline, poses: Floats, cart_yaw_rad: float) -> Floats:
    """A row for each of the tractor's poses, at the first of which the cart has this yaw."""
    rigs, rig = np.empty((len(poses), 4)), Rig(poses[0, 0], poses[0, 1], poses[0, 2], cart_yaw_rad)
    for index in range(len(poses)):
        rig = moved_to(outline, rig, Pose(poses[index, 0], poses[index, 1], poses[index, 2]))
        rigs[index, 0], rigs[index, 1], rigs[index, 2], rigs[index, 3] = rig
    return rigs
