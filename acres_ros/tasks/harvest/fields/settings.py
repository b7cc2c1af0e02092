"""The settings of a harvest's rows, gates and yards."""

from pydantic import Field

from acres_ros.core.settings import NonNegative, Positive, Section, Share


class RowSettings(Section):
    angle_rad: float | None
    overlap_m: NonNegative
    max_rounds: int = Field(ge=1, le=10)
    tolerance_m: Positive
    obstacle_m: Positive
    swing_m: Positive
    turn_radii: float = Field(ge=1)
    lead_m: NonNegative
    corner_rad: Positive
    corner_m: float = Field(ge=2)
    corner_m2: Positive
    bend_m2: NonNegative
    min_side_m: float = Field(ge=3)
    island_m: Positive
    sliver_m: Positive
    turn_costs_m: tuple[Positive, Positive, Positive]
    corner_cost_m: NonNegative
    twice_weight: NonNegative
    risk_share: NonNegative
    twice_shares: tuple[Share, Share]
    opening_m2: NonNegative
    headings: int = Field(ge=0, le=90)
    contours: int = Field(ge=1, le=50)
    contour_smoothings_m: list[Positive] = Field(min_length=1)
    contour_weight: NonNegative


class GateSettings(Section):
    clearance_m: Positive
    approach_m: Positive
    gateway_m: Positive
    mapped_m: NonNegative
    gap_m: Positive
    open_weight: float = Field(ge=1)
    unmapped_weight: float = Field(ge=1)
    link_room_m: NonNegative


class SiteSettings(Section):
    lot_words: list[str]
    pit_words: list[str]
    apron_m: Positive
    pit_m: Positive
    max_fields: int = Field(ge=1)
    max_area_ha: Positive
    blocks: dict[str, dict[str, list[str]]]
    block_fields: int = Field(ge=1)
