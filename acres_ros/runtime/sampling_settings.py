"""The settings of missions that visit points. `config/sampling.yaml` explains them."""

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section


class PatternSettings(Section):
    edge_m: NonNegative
    w_lines: int = Field(ge=2, le=100)
    w_least_step_m: Positive
    grid_spacing_m: float = Field(ge=1)
    transects: int = Field(ge=1, le=100)
    transect_points: int = Field(ge=1, le=500)


class WaySettings(Section):
    follow_rows: bool
    headings: int = Field(ge=4, le=16)
    neighbours: int = Field(ge=1, le=50)
    run_in_lookaheads: Positive
    straight_rad: NonNegative
    approach_mps: Positive
    back_out_m: NonNegative
    loop_spacing_m: float = Field(ge=2)
    loop_slack_m: Positive
    headland_m: NonNegative
    row_rad: Positive
    full_search_points: Count
    band_weight: NonNegative
    crop_weight: NonNegative
    row_weight: NonNegative
    off_row_weight: NonNegative
    other_crop_weight: float = Field(ge=1)


class SamplingSettings(Section):
    most_points: Count
    dwell_s: NonNegative
    longest_dwell_s: Positive
    reach_m: Positive
    same_place_m: Positive
    settle_s: NonNegative
    release_within_s: Positive
    patterns: PatternSettings
    ways: WaySettings
