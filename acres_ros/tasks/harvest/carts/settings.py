"""The settings of a harvest's grain carts. config/carts.yaml gives each value and its reason."""

from typing import Any

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section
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


class WaySettings(Section):
    apron_m: Positive
    wings_m: NonNegative
    turn_radii: float = Field(ge=1)
    smoothing_m: Positive
    obstacle_m: Positive
    crop_m: NonNegative
    wheel_m: Positive
    snug_m: NonNegative
    snug_within_m: Positive
    snug_weight: float = Field(ge=1)
    combine_clear_m: Positive
    bay_clear_m: Positive
    drift_m: NonNegative
    roomy_m: NonNegative
    tight_weight: float = Field(ge=1)
    fresh_m: NonNegative
    fresh_weight: float = Field(ge=1)
    steer_cost_m: NonNegative
    bend_weight: NonNegative
    step_m: float = Field(ge=1.5)
    greed: float = Field(ge=1)
    shot_m: Positive
    poses: int = Field(ge=100, le=10**6)
    slack_m: Positive
    escape_m: Positive
    meeting_m: Positive
    least_cut_share: NonNegative
    shortest_meeting_m: Positive
    end_m: Positive
    earlier_m: NonNegative
    nearer_m: list[NonNegative] = Field(min_length=1)
    across_m: Positive
    along_m: Positive
    most_curvature: Positive
    run_in_m: Positive
    straight_rad: Positive
    front_m: NonNegative
    near_pit_m: NonNegative
    stops_apart_m: Positive
    tries: tuple[Count, Count, Count]
    gate_m: NonNegative
    wait_short_m: NonNegative
    over_pit_m: Positive
    pit_run_in_m: Positive
    old_route_tries: Count
    pit_tries: Count
    bay_run_in_m: Positive
    bay_rad: Positive
    bay_apart_m: Positive
    bay_pit_m: Positive
    bay_reach_m: NonNegative
    outside_cost_m: NonNegative
    bay_tries: Count


class MeetingSettings(Section):
    notice_m: Positive
    tries: Count
    slowness: Positive
    retry_s: Positive
    room_tanks: NonNegative
    behind_m: Positive
    lead_m: Positive
    near_m: Positive
    gain_per_s: Positive
    closing_mps2: Positive
    edge_m: NonNegative
    start_m: NonNegative
    deviations: NonNegative
    auger_s: NonNegative
    standing_mps: Positive
    empty_kg: Positive
    full_kg: Positive
    missed_s: Positive
    late_s: Positive
    past_pit_m: NonNegative
    held_s: Positive
    thing_m: Positive
    hidden_m: NonNegative


class CartSettings(Section):
    tractor: dict[str, dict[str, Any]]
    trailer: Trailer
    cart: Cart
    meetings: MeetingSettings
    ways: WaySettings
