"""The harvest planner's settings."""

from typing import Annotated, Self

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
    hopeless_strain: Positive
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
    staged_load: Positive
    careful_backing_m: Positive
    joining_m: Positive
    joined_ways: int = Field(ge=0)
    stage_scales: list[Positive]
    abreast_m: Positive
    hemmed_share: Positive
    stage_share: float = Field(gt=0, le=0.5)
    replan_gain_m: Positive
    waits_s: list[NonNegative] = Field(min_length=1)
    max_permuted_fields: int = Field(ge=1, le=7)
    wake_s: float = Field(ge=0.1)
    blocked_s: Positive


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
    strain_weight: NonNegative
    steep_weight: NonNegative
    steep_cusps: int = Field(ge=0)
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
    stubble_widths: Positive

    def with_care(self, care: float) -> Self:
        """Leaving crop costs so many times more, and crushing it the square of that. The search looks longer too."""
        names = ("left_weight", "patience", "tries", "inner_tries")
        changes = {name: type(value := getattr(self, name))(value * care) for name in names}
        return self.model_copy(update=changes | {"brush_weight": self.brush_weight * care**2})


class DetourSettings(Section):
    held_s: Positive
    patience_s: Positive
    bale_m: Positive
    margin_m: NonNegative
    nose_m: NonNegative
    rough_m: NonNegative
    growth_m: Positive
    stubble_widths: Positive
    retraces_m: list[Positive]
    unload_share: Share
    enough_share: Share
    cares: list[Positive] = Field(min_length=1)
    left_aim: Share
    leads_m: list[NonNegative]
    wading_gain: Positive
    off_row_share: Share
    crushed_share: Share
    stray_share: Share
    extra_s: NonNegative
    most_extras: int = Field(ge=0)
    listed_m2: Positive


class PowerSettings(Section):
    reserve: float = Field(ge=0, le=0.5)
    slowest_mps: Positive
    climbing_slip: float = Field(gt=0, lt=1)


class HillSettings(Section):
    loads: list[Annotated[float, Field(ge=0.02, le=1)]] = Field(min_length=1)
    least_haul: float = Field(ge=0.1, le=1)
    spare_grip: NonNegative
    slowest_mps: Positive
    most_crab_rad: Positive
    climb_weight: NonNegative
    crush_m_per_m2: NonNegative
    steep_weight: NonNegative
    listed_m2: Positive
