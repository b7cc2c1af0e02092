"""The harvest planner's settings."""

from pydantic import Field

from acres_ros.core.settings import NonNegative, Positive, Section


class PassSettings(Section):
    speed_mps: Positive
    least_speed_mps: Positive
    yard_speed_mps: Positive
    yard_reach_m: Positive
    lead_m: Positive
    exit_m: NonNegative
    run_m: float = Field(ge=8)
    run_step_m: float = Field(ge=1)
    snug_m: NonNegative
    hairline_m: NonNegative
    min_area_m2: Positive
    min_width_m: Positive
    reach_m: Positive
    speck_m2: NonNegative
    scrap_m2: NonNegative
    scrap_way_m: Positive
    gap_m: Positive
    ring_cost_m: NonNegative
    turn_depth_m: Positive
    detour: Positive
    unload_cost_m: NonNegative
    dead_end_m: Positive
    ramp_cost_m: Positive
    reserve: float = Field(ge=0, le=0.4)
    replan_gain_m: Positive
    waits_s: list[NonNegative] = Field(min_length=1)
    max_permuted_fields: int = Field(ge=1, le=7)
    wake_s: float = Field(ge=0.1)
    blocked_s: Positive
