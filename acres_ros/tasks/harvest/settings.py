"""All settings of a harvest."""

from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from acres_ros.control.settings import TrackingSettings
from acres_ros.core.settings import Count, NonNegative, Positive, Section, Share, overlay, read_shipped
from acres_ros.runtime.settings import Settings, defaults, layered, settings_with
from acres_ros.sim.settings import Mismatch
from acres_ros.tasks.harvest.arguments import COMBINE
from acres_ros.tasks.harvest.carts.settings import CartSettings
from acres_ros.tasks.harvest.fields.settings import GateSettings, RowSettings, SiteSettings
from acres_ros.tasks.harvest.planning.settings import (
    DetourSettings,
    HillSettings,
    OpeningSettings,
    PassSettings,
    PowerSettings,
    SearchSettings,
)


class Combine(Section):
    tank_kg: float = Field(ge=500)
    unload_kg_per_s: Positive
    header_s: float = Field(ge=0.1, le=2)
    front_share: float = Field(gt=0, lt=1)
    full_cg_rise_m: NonNegative
    rear_tyre_diameter_m: Positive
    rear_tyre_width_m: Positive
    thresher_w: NonNegative
    thresh_j_per_kg: NonNegative
    auger_w: NonNegative
    locked_turn_share: Share


class HarvestLimits(Section):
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


class HarvestPrices(Section):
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


class CropSettings(Section):
    yield_kg_per_m2: Positive
    field_spread: float = Field(ge=0, lt=0.5)
    patch_spread: float = Field(ge=0, lt=0.5)
    patch_m: Positive

    @property
    def heaviest_kg_per_m2(self) -> float:
        return self.yield_kg_per_m2 * (1 + self.field_spread) * (1 + self.patch_spread)


class WeatherSettings(Section):
    clock: Positive
    start_water: tuple[NonNegative, NonNegative]
    rain_s: Positive
    rain_mm: tuple[Positive, Positive]
    rain_at_share: tuple[Share, Share]
    forecast_start_s: NonNegative
    forecast_share: Share
    layer_mm: Positive
    drain_s: Positive
    dry_mm_per_day: NonNegative
    moisture_pct: tuple[Positive, Positive]
    dry_pct_per_day: NonNegative
    rewet_pct: tuple[NonNegative, NonNegative]
    clear_m: Positive
    rain_visibility_m: Positive
    fog_m: tuple[Positive, Positive]
    low_sun_m: tuple[Positive, Positive]

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name, value in self:
            if isinstance(value, tuple) and value[0] > value[1]:
                raise ValueError(f"{name} must give its lower end first")
        return self


class CameraSettings(Section):
    height_m: Positive
    ahead_m: float
    view_rad: Annotated[float, Field(gt=0, lt=3)]
    horizon: Share
    range_m: Positive
    sun_rad: float
    low_sun_light: Share
    rain_light: Share
    heavy_rain_mm_per_h: Positive


class WaypointSettings(Section):
    turn_radii: Positive
    same_m: Positive
    same_rad: Positive


class CombineDriverSettings(TrackingSettings):
    early_m: NonNegative = Field(description="The header is down this far before and after a pass")
    lift_m: NonNegative = Field(description="The header goes up this far before a stop")
    crawl_mps: Positive = Field(description="Below this speed the machine counts as crawling")
    crawl_s: Positive = Field(description="The header goes up after crawling for this long")
    stroke_m: NonNegative = Field(description="Within this distance of a stop, stroke_mps replaces crawl_mps")
    stroke_mps: Positive = Field(description="The crawling speed in a short stroke")
    start_mps: Positive = Field(description="The speed that is asked for while crawling in crop")
    standing_mps: Positive = Field(description="Below this speed, a machine just short of a stop is nudged on")
    nudge_mps: Positive = Field(description="The speed that is asked for in such a nudge")
    full_kg: Positive = Field(description="The machine stops with this much room left in the tank")
    lock_curvature: NonNegative = Field(description="The differential is locked while cutting straighter, in 1/m")
    crab_rad_per_g: NonNegative = Field(description="A first guess of the crab angle, for each g of side force")
    crab_learning_m: Positive = Field(description="The distance over which the crab angle is learnt")
    slip_learning_m: Positive = Field(description="The distance over which the wheels' slip is learnt")
    fast_mps: Positive = Field(description="On hills, a faster cut is braked")
    overspeed_gain: NonNegative = Field(description="So many times the excess is taken off the speed that it asks for")
    understeer_share: NonNegative = Field(description="The share of the crab angle that is steered uphill")
    sight_share: Positive = Field(description="The machine can stop within this share of the visibility")


class SkillSettings(Section):
    wake_s: Positive
    waking_events: list[Literal["rain_started", "rain_ended", "field_cut", "job_cut", "held", "rule_broken"]]
    handover_m: Positive
    handover_kg: Positive
    there_m: Positive
    listed_passes: Count
    map_pixels: int = Field(ge=16, le=2048)
    camera_zoom: int = Field(ge=1, le=8)
    max_turns: Count
    max_tokens: Count
    kept_turns: Count
    max_faults: Count
    retry_s: NonNegative


class HarvestSection(Section):
    combine: Combine
    crop: CropSettings
    site: SiteSettings
    gates: GateSettings
    rows: RowSettings
    weather: WeatherSettings
    search: SearchSettings
    opening: OpeningSettings
    passes: PassSettings
    detours: DetourSettings
    power: PowerSettings
    hills: HillSettings
    driver: CombineDriverSettings
    waypoints: WaypointSettings
    skills: SkillSettings
    camera: CameraSettings
    limits: HarvestLimits
    prices: HarvestPrices
    score: ScoreSettings
    seeds: Count
    carts: CartSettings


class HarvestSettings(Settings):
    harvest: HarvestSection

    @model_validator(mode="after")
    def _has_no_mismatch(self) -> Self:
        if self.mismatch != Mismatch():
            raise ValueError("mismatch is for scouting alone")
        return self

    def for_the_farm(self) -> Settings:
        """One built farm serves both tasks."""
        return settings_with({"farm": self.farm.model_dump(mode="json")})


@cache
def _harvest_defaults() -> dict[str, Any]:
    own = read_shipped("harvest")
    own["harvest"]["carts"] = read_shipped("carts")
    return overlay(defaults() | {"harvest": own["harvest"]}, own)


def stored_harvest_settings(stored: dict[str, Any]) -> HarvestSettings:
    """Those of a log. It keeps its rows and routes, so it needs no planner's setting that this version lacks."""
    harvest, known = dict(stored.get("harvest", {})), _harvest_defaults()["harvest"]
    for name in harvest.keys() & {"rows", "passes", "search"}:
        harvest[name] = {key: value for key, value in harvest[name].items() if key in known[name]}
    return harvest_settings_with(stored | {"harvest": harvest})


def harvest_settings_with(changes: dict[str, Any], vehicle: str = COMBINE) -> HarvestSettings:
    return layered(HarvestSettings, _harvest_defaults(), vehicle, changes)
