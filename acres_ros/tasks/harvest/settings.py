"""The limits, prices and weights of a harvest."""

from typing import Self

from pydantic import Field, model_validator

from acres_ros.core.settings import NonNegative, Positive, Section, Share


class Limits(Section):
    row_m: Positive
    row_rad: Positive
    standing: Share
    twice: Share
    crushed: Share
    row_overrun_m: NonNegative
    off_row_share: Share
    off_row_place_m2: NonNegative
    header_reach_m: NonNegative
    least_harvest_mps: NonNegative
    most_harvest_mps: Positive
    road_mps: Positive
    yard_mps: Positive
    standstill_mps: Positive
    speed_grace_s: NonNegative
    rut_m: Positive
    wet_water: NonNegative
    empty_kg: Positive
    time_limit_factor: float = Field(ge=1)


class Prices(Section):
    grain_per_kg: NonNegative
    fuel_per_l: NonNegative
    drying_per_kg_point: NonNegative
    dry_pct: NonNegative
    crushed_per_m2: NonNegative
    rut_per_m2: NonNegative
    time_per_s: NonNegative


class Quality(Section):
    weight: Positive
    best: float
    worst: float

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if self.worst <= self.best:
            raise ValueError("worst must be above best")
        return self


class ScoreSettings(Section):
    gate: Share
    gate_scales: dict[str, Positive]
    qualities: dict[str, Quality]
