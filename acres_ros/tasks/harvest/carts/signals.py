"""The records and topics of a tractor with a grain cart."""

import math

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Record
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.runtime.topics import MAP_FRAME, Topic, Wiring
from acres_ros.tasks.harvest.carts.settings import Cart
from acres_ros.tasks.harvest.signals import WEATHER


class CartTruth(Record):
    """The fields of acres_msgs/CartTruth, which describes them."""

    cart_yaw_rad: float
    load_kg: float
    unloaded_kg: float
    lost_kg: float
    crushed_m2: float
    rut_m2: float


class CartState(Record):
    """The fields of acres_msgs/CartState, which describes them."""

    status: int
    unloads: int
    closest_obstacle_m: float
    closest_worker_m: float
    cost_c8: float
    cost_c10: float


@compiled
def spout_over(cart: Cart, combine: Pose, box: Box) -> tuple[float, float]:
    """How far the combine's spout is ahead of the middle of the cart with this box, and to its left."""
    east_m, north_m = to_body(
        -cart.spout_behind_m, cart.spout_left_m, math.cos(combine.yaw_rad), -math.sin(combine.yaw_rad)
    )
    return to_body(combine.x_m + east_m - box.x_m, combine.y_m + north_m - box.y_m, box.cos_yaw, box.sin_yaw)


CART_REPORT = Topic("vehicle/cart/report", "acres_msgs/msg/CombineReport", "implement")
CART_TRUTH = Topic("sim/cart", "acres_msgs/msg/CartTruth", record=CartTruth)
CART_STATE = Topic("cart/state", "acres_msgs/msg/CartState", record=CartState, frame=MAP_FRAME)
CART_WIRING = Wiring(CART_STATE, (CART_REPORT, WEATHER), "cart", CART_TRUTH)
