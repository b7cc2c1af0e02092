"""All settings of a harvest, and their packed forms for compiled code."""

from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from acres_ros.control.combine_driver import Cab, Work, work_of
from acres_ros.control.combine_waypoints import WaypointSettings
from acres_ros.control.settings import CombineDriverSettings
from acres_ros.core.files import CONFIG
from acres_ros.core.settings import Count, NonNegative, Positive, Section, checked, overlay, read_yaml
from acres_ros.episode.settings import Settings, defaults, settings_with
from acres_ros.farm.job import Job
from acres_ros.farm.settings import GateSettings, RowSettings, SiteSettings
from acres_ros.farm.shapes import edges_of
from acres_ros.planning.harvest.power import PowerSettings
from acres_ros.planning.harvest.settings import PassSettings
from acres_ros.routing.route import Route
from acres_ros.routing.settings import OpeningSettings, SearchSettings
from acres_ros.sim.camera import CameraSettings
from acres_ros.sim.settings import CropSettings, Mismatch, WeatherSettings
from acres_ros.tasks.harvest.off_row import allowance_m2, spared_edges
from acres_ros.tasks.harvest.row_table import row_table
from acres_ros.tasks.harvest.settings import Limits, Prices, ScoreSettings
from acres_ros.tasks.harvest.state import HarvestRules
from acres_ros.vehicle.combine import Combine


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
    power: PowerSettings
    driver: CombineDriverSettings
    waypoints: WaypointSettings
    skills: SkillSettings
    camera: CameraSettings
    limits: Limits
    prices: Prices
    score: ScoreSettings
    seeds: Count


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

    def cab(self) -> Cab:
        vehicle, harvest = self.vehicle.packed(), self.harvest
        return Cab(
            self.driver.packed(), harvest.driver.packed(), vehicle, harvest.combine.packed(), self.wheel_deg_per_rad
        )

    def work(self, route: Route) -> Work:
        return work_of(route, self.driver, self.harvest.passes.least_speed_mps)

    def harvest_rules(self, job: Job) -> HarvestRules:
        site, harvest, area_m2 = job.site, self.harvest, job.site.crop.standing_m2()
        return HarvestRules(
            site.ground,
            job.permit,
            site.crop,
            area_m2,
            self.vehicle.packed(),
            self.task.packed(),
            harvest.limits.packed(),
            harvest.prices.packed(),
            self.chassis.fuel_j_per_l,
            row_table(job.rows, harvest.limits.row_overrun_m),
            spared_edges(job, self.vehicle.width_m),
            allowance_m2(harvest.limits, job, area_m2),
            edges_of(job.yards),
            edges_of(job.layout.lot),
            site.farm.assumed,
        )


@cache
def _harvest_defaults() -> dict[str, Any]:
    own = read_yaml(CONFIG / "harvest.yaml")
    return overlay(defaults() | {"harvest": own["harvest"]}, own)


def stored_harvest_settings(stored: dict[str, Any]) -> HarvestSettings:
    """Those of a log. It keeps its rows and routes, so it needs no planner's setting that this version lacks."""
    harvest, known = dict(stored.get("harvest", {})), _harvest_defaults()["harvest"]
    for name in harvest.keys() & {"rows", "passes", "search"}:
        harvest[name] = {key: value for key, value in harvest[name].items() if key in known[name]}
    return harvest_settings_with(stored | {"harvest": harvest})


def harvest_settings_with(changes: dict[str, Any]) -> HarvestSettings:
    return checked(HarvestSettings, overlay(_harvest_defaults(), changes), "config value")
