"""A cart's hopper in the simulator. Grain goes into it only while the combine's spout is over its opening."""

import math

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Record, Rows
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.carts.settings import Cart
from acres_ros.tasks.harvest.carts.signals import CartTruth, spout_over


class Hopper(Record):
    truth: CartTruth
    capacity_kg: float
    x_m: float  # Of its middle
    y_m: float


@compiled
def pour(cart: Cart, hoppers: Rows[Hopper], combine: Pose, grain_kg: float) -> float:
    """Returns how much of the grain lands in a cart. One that is full runs over."""
    for hopper in hoppers:
        yaw_rad = hopper.truth.cart_yaw_rad
        ahead_m, left_m = spout_over(
            cart, combine, Box(hopper.x_m, hopper.y_m, math.cos(yaw_rad), math.sin(yaw_rad), 0.0, 0.0)
        )
        if abs(ahead_m) <= cart.opening_length_m / 2.0 and abs(left_m) <= cart.opening_width_m / 2.0:
            taken_kg = min(grain_kg, hopper.capacity_kg - hopper.truth.load_kg)
            hopper.truth.load_kg += taken_kg
            return taken_kg
    return 0.0
