"""The harvest planner's settings."""

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section, Share


class PassSettings(Section):
    speed_mps: Positive
    least_speed_mps: Positive
    yard_speed_mps: Positive
    yard_reach_m: Positive
    lead_m: Positive
    exit_m: NonNegative
    run_m: float = Field(ge=8)
    run_step_m: float = Field(ge=1)
    hairline_m: NonNegative
    min_area_m2: Positive
    min_width_m: Positive
    speck_m2: NonNegative
    scrap_m2: NonNegative
    scrap_m_per_m2: Positive
    scrap_twice_weight: NonNegative
    backing_m: Positive
    thrifts: tuple[tuple[Share, NonNegative], ...]
    unseen_shares: tuple[Share, Share, Share]
    safe_strain: Positive
    left_aim: Share
    cares: list[Positive] = Field(min_length=1)
    misses: tuple[Count, Count]
    dead_end_m: Positive
    thrifty_twice: Share
    next_m: Positive
    bay_m: Positive
    dead_ends: int = Field(ge=0)
    gap_m: Positive
    round_cost_m: NonNegative
    about_cost_m: NonNegative
    land_rows: int = Field(ge=1, le=40)
    detour: Positive
    unload_cost_m: NonNegative
    hemmed_cost_m: Positive
    reserve: float = Field(ge=0, le=0.4)
    trip_s: NonNegative
    stage_share: float = Field(gt=0, le=0.5)
    replan_gain_m: Positive
    waits_s: list[NonNegative] = Field(min_length=1)
    max_permuted_fields: int = Field(ge=1, le=7)
    wake_s: float = Field(ge=0.1)
    blocked_s: Positive
