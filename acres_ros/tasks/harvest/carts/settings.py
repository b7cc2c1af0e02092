"""The settings of a harvest's grain carts. config/carts.yaml gives each value and its reason."""

from typing import Any

from acres_ros.core.settings import Positive, Section
from acres_ros.vehicle.outline import Trailer


class Cart(Section):
    mass_kg: Positive
    tanks: Positive
    empties_s: Positive
    opening_length_m: Positive
    opening_width_m: Positive
    spout_left_m: Positive
    spout_behind_m: float
    tyre_diameter_m: Positive
    tyre_width_m: Positive
    hitch_share: Positive
    cg_height_m: Positive
    stubble_mps: Positive
    road_mps: Positive
    full_share: Positive


class CartSettings(Section):
    tractor: dict[str, dict[str, Any]]
    trailer: Trailer
    cart: Cart
