"""The settings of routes."""

from typing import Annotated

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section

TurnRadii = Annotated[float, Field(ge=1)]


class RoutingSettings(Section):
    max_turn_rad: Positive
    heading_over_m: Positive
    u_turn_cost_m: NonNegative
    turn_cost_m_per_rad: NonNegative
    shortcut_turn_cost_m_per_rad: NonNegative
    roomy_u_turn_share: NonNegative
    roomy_turn_width_m: Positive
    reversal_over_m: Positive
    manoeuvre_reach_m: Positive
    pose_spacing_m: float = Field(ge=0.5)
    pose_apart_rad: NonNegative
    pose_calm_rad: Positive
    pose_calm_over_m: Positive
    turnaround_turn_radii: TurnRadii
    three_point_turn_radii: TurnRadii
    backward_weight: float = Field(ge=1)
    cusp_cost_m: NonNegative
    crop_weight: float = Field(ge=1)
    nose_crop_weight: NonNegative
    obstacle_margin_m: Positive
    wary_margin_m: Positive
    wary_weight: NonNegative
    unmapped_wary_margin_m: Positive
    tried_room_m: NonNegative
    map_margin_m: NonNegative
    crop_depth_m: NonNegative
    smoothing_m: Positive
    departure_turn_rad: Positive
    departure_nearest_m: Positive
    departure_turn_radii: list[TurnRadii]
    run_in_m: list[Positive] = Field(min_length=1)
    guard_clearance_m: Positive
    home_short_m: NonNegative
    home_slow_m: NonNegative
    home_speed_mps: Positive
    open_speed_mps: Positive
    field_speed_mps: Positive
    slope_margin_rad: NonNegative
    driven_margin_rad: NonNegative
    steep_rad: float = Field(gt=0, lt=1)
    downhill_mps: Positive
    slope_turn_mps2: Positive
    corner_rad: Positive
    corner_group_m: NonNegative
    cut_tolerance_m: NonNegative
    route_margin_m: Positive
    route_crop_depth_m: NonNegative


class PlanningSettings(Section):
    max_exact_fields: int = Field(ge=1, le=20)
    max_brute_force_fields: int = Field(ge=1, le=10)
    max_replans: int = Field(ge=0)
    stop_allowance_s: NonNegative
    tries_plans: bool
    start_reaches_m: list[Positive] = Field(min_length=1)
    range_shares: list[Positive] = Field(min_length=1)
    search_solutions: Count
    search_seed: int = Field(ge=0)
    polish_rounds: int = Field(ge=0)
    polish_fields: Count
    polish_slack: NonNegative
    bound_rounds: Count


class FleetSettings(Section):
    search_solutions: Count
    span_weight: Count
    bay_reach_m: float = Field(gt=0, le=500)
    bay_spacing_m: float = Field(ge=0.5)
    on_lane_m: NonNegative
    on_band_m: NonNegative
    bay_tries: Count
    joint_reach_m: Positive
    joints: Count
    failed_s: Positive
    failed_m: Positive
    passing_lengths: Positive
    mate_held_s: Positive
    back_offs_m: list[Positive]
    refusals: Count
