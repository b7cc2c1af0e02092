"""The settings of routes."""

from typing import Annotated, Self

from pydantic import Field

from acres_ros.core.settings import NonNegative, Positive, Section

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
    corner_rad: Positive
    corner_group_m: NonNegative
    cut_tolerance_m: NonNegative
    route_margin_m: Positive
    route_crop_depth_m: NonNegative


class SearchSettings(Section):
    turn_radii: float = Field(ge=1)
    obstacle_m: Positive
    crop_m: NonNegative
    wheel_m: Positive
    snug_m: Positive
    snug_weight: float = Field(ge=1)
    travel_weight: float = Field(ge=1)
    backing_m: Positive
    longest_backing_m: Positive
    backing_weight: NonNegative
    roomy_m: NonNegative
    tight_weight: float = Field(ge=1)
    steer_cost_m: NonNegative
    min_stretch_m: Positive
    step_m: float = Field(ge=1.5)
    greed: float = Field(ge=1)
    shot_m: Positive
    near_nodes: int = Field(ge=100, le=10**7)
    far_nodes: int = Field(ge=100, le=10**7)
    slack_m: Positive
    direct_detour: Positive
    direct_m: Positive
    max_rut_m: Positive


class OpeningSettings(Section):
    crop_m: NonNegative
    brush_m: NonNegative
    brush_weight: NonNegative
    region_m: Positive
    region_rad: float = Field(ge=0.05)
    crowd_m: NonNegative
    hope: NonNegative
    inset_m: NonNegative
    lift_m: NonNegative
    off_row_weight: NonNegative
    twice_weight: NonNegative
    left_weight: Positive
    backing_m: Positive
    rank_m: NonNegative
    joining_m: NonNegative
    join_within_m: Positive
    shot_detour: float = Field(ge=1)
    turning_m_per_rad: NonNegative
    greed: float = Field(ge=1)
    patience: int = Field(ge=0)
    tries: int = Field(ge=1, le=10**5)
    inner_tries: int = Field(ge=1, le=10**5)
    plain_m: NonNegative
    near_m: Positive

    def with_care(self, care: float) -> Self:
        """Leaving crop costs so many times more, and crushing it the square of that. The search looks longer too."""
        names = ("left_weight", "patience", "tries", "inner_tries")
        changes = {name: type(value := getattr(self, name))(value * care) for name in names}
        return self.model_copy(update=changes | {"brush_weight": self.brush_weight * care**2})
