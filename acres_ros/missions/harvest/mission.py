"""A harvest whose arguments have all been checked."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from shapely import Point

from acres_ros.control.plugins import PRECISE, Driver, load_driver
from acres_ros.control.shield import Guard
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import out_folder
from acres_ros.core.settings import read_yaml
from acres_ros.episode.harvest_observer import CONTRACT, Briefing
from acres_ros.episode.harvest_settings import HarvestSettings, harvest_settings_with
from acres_ros.farm.job import Job, Site
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.settings import SiteSettings
from acres_ros.geometry.poses import Pose
from acres_ros.missions.arguments import ALL, HarvestArguments, listed
from acres_ros.missions.mission import Mission, check_choices, open_farm
from acres_ros.planning.planners import REHEARSED
from acres_ros.routing.route import Route
from acres_ros.sim.combine import Land, soil_tables
from acres_ros.sim.dynamics import World
from acres_ros.sim.harvester import Harvester
from acres_ros.sim.noise import Draws, Stream
from acres_ros.sim.scenario import Scenario, load_scenario
from acres_ros.sim.weather import Climate, Day, draw_day
from acres_ros.wire.topics import HARVEST

DRIVERS = ("reference",)
PLANNERS = REFERENCE, BASELINE = "optimal", "baseline"


class Level(NamedTuple):
    has_tank: bool = True
    rains: bool = False
    is_busy: bool = False  # Traffic, workers, and low sun or fog
    is_held_out: bool = False


LEVELS = {
    "L0": Level(has_tank=False),
    "L1": Level(),
    "L2": Level(rains=True),
    "L3": Level(rains=True, is_busy=True),
    "held_out": Level(rains=True, is_held_out=True),
}


class Sheet(NamedTuple):
    """What the planner settles before anything moves, for the simulator and the judge."""

    job: Job
    climate: Climate

    def as_json(self) -> str:
        climate = [value if math.isfinite(value) else None for value in self.climate]
        return json.dumps(self.job.as_json() | {"climate": dict(zip(Climate._fields, climate, strict=True))})


@dataclass(frozen=True)
class HarvestMission(Mission):
    WIRING = HARVEST

    arguments: HarvestArguments
    settings: HarvestSettings

    @property
    def level(self) -> Level:
        return LEVELS[self.arguments.level]

    @property
    def is_shielded(self) -> bool:
        return self.level.is_busy or bool(self.arguments.scenario)

    @property
    def has_directives(self) -> bool:
        return True

    @cached_property
    def driver(self) -> Driver | None:
        return _harvest_driver(self.arguments, self.policy)

    @cached_property
    def site(self) -> Site:
        return Site(self.farm, self.fields, self.settings.harvest.site)

    @cached_property
    def day(self) -> Day:
        level, water = self.level, self.settings.conditions[self.arguments.condition].soil_water
        draw = Draws(self.arguments.seed, Stream.HELD_OUT_WEATHER if level.is_held_out else Stream.WEATHER)
        day = draw_day(draw, self.settings.harvest.weather, water, level.rains, level.is_busy)
        is_soaked = water > self.settings.harvest.weather.start_water[1]
        return day._replace(climate=day.climate._replace(start_water=water)) if is_soaked else day

    def sheet_in(self, text: str) -> Sheet:
        stored = json.loads(text)
        climate = Climate(**{name: math.inf if value is None else value for name, value in stored["climate"].items()})
        return Sheet(Job.from_json(self.site, stored), climate)

    def with_seed(self, seed: int) -> "HarvestMission":
        """The site, which takes a while to make, stays."""
        arguments = HarvestArguments.parse(
            self.arguments.model_dump(exclude=set(self.arguments.UNUSED)) | {"seed": seed}
        )
        mission = harvest_on(self.farm, self.settings, arguments, self.out)
        vars(mission)["site"] = self.site
        return mission

    def driven_by(self, interface: str) -> "HarvestMission":
        """For the log and the result of a harvest that an agent plans."""
        names = dict.fromkeys(("driver", "planner"), interface)
        mission = replace(self, arguments=self.arguments.model_copy(update=names))
        vars(mission).update(site=self.site, driver=None)
        return mission

    def forecast_start_s(self, rain_start_s: float) -> float:
        return max(rain_start_s + self.day.forecast_late_s / self.settings.harvest.weather.clock, 0.0)

    def briefing(self, sheet: Sheet, route: Route) -> Briefing:
        start_s = self.forecast_start_s(sheet.climate.rain_start_s)
        return Briefing(sheet.job, route.time_limit_s, start_s, self.day.forecast_mm)

    def guard(self, is_steered: bool = False) -> Guard:
        """An agent that steers is not told the planned route, so its shield checks the steering's arcs alone."""
        guard = super().guard()
        if is_steered:
            guard.settings.corridor_m = 0.0  # type: ignore[misc]
        return guard._replace(eyes=guard.eyes._replace(ground=self.site.ground))

    def world(self) -> World:
        return self.settings.world(self.farm)._replace(ground=self.site.ground)

    def land(self, pit: Pose, climate: Climate) -> Land:
        harvest, soil, crop = self.settings.harvest, self.settings.soil, self.site.crop
        draw, spread = Draws(self.arguments.seed, Stream.YIELD), harvest.crop.field_spread
        yields = [
            [
                harvest.crop.yield_kg_per_m2 * draw.between(1 - spread, 1 + spread),
                *(draw.between(0, math.tau) for _ in "xy"),
                crop.area_m2(field),
                0.0,
            ]
            for field in range(len(self.fields))
        ]
        return Land(
            harvest.combine.packed(),
            soil.packed(),
            *soil_tables(self.farm.soils, soil),
            crop.copy(),
            harvest.crop.packed(),
            np.array(yields),
            pit,
            harvest.site.pit_m,
            not self.level.has_tank,
            harvest.weather.packed(),
            climate,
            harvest.limits.rut_m,
            harvest.limits.wet_water,
        )

    def harvester(self, sheet: Sheet, route: Route) -> Harvester:
        """Traffic is placed along the first route."""
        condition, land = self.settings.conditions[self.arguments.condition], self.land(sheet.job.pit, sheet.climate)
        return Harvester(self.world(), land, self.things(route), sheet.job.start, condition, self.arguments.seed)


def _harvest_driver(arguments: HarvestArguments, policy: bytes = b"") -> Driver | None:
    driver = load_driver(arguments.driver, CONTRACT, DRIVERS, policy)
    if driver and driver.residual:
        raise BadInput(f"The driver {driver.name!r} is a residual. A harvest takes only plain Control actions.")
    if driver and arguments.planner != REFERENCE:
        raise BadInput(f"The driver {driver.name!r} finds its own way, so the planner {arguments.planner} has no part.")
    return driver


def _chosen_fields(farm: Farm, names: list[str], level: Level, settings: SiteSettings) -> list[Field]:
    if names == [ALL] and all(field.id != ALL for field in farm.fields):
        names = [field.id for field in farm.fields]
    if not names:
        block = settings.blocks.get(farm.name, {}).get("held_out" if level.is_held_out else "usual", [])
        if not (block and set(block) <= {field.id for field in farm.fields}):
            usable = [field for field in farm.fields if field.scoutable] or farm.fields
            nearest = sorted(usable, key=lambda field: round(field.shape.distance(Point(farm.home[:2])), 2))
            block = [
                field.id for field in nearest[settings.block_fields * level.is_held_out :][: settings.block_fields]
            ]
        if not (names := block if level.has_tank else block[:1]):
            raise BadInput(f"{farm.name} has too few fields to hold some out. Name the fields, or choose other levels.")
    fields = [farm.any_field(name) for name in names]
    area_ha = sum(field.shape.area for field in fields) / 1e4
    if len(fields) > settings.max_fields or area_ha > settings.max_area_ha:
        raise BadInput(
            f"A harvest takes at most {settings.max_fields} fields and {settings.max_area_ha:g} ha, and this one has "
            f"{len(fields)} and {area_ha:.1f} ha. Split the {'job' if fields[1:] else 'field in its source'}."
        )
    return fields


def harvest_settings_of(arguments: HarvestArguments) -> HarvestSettings:
    """After all the checks that need no farm."""
    settings = harvest_settings_with(read_yaml(Path(arguments.config).expanduser()) if arguments.config else {})
    for name in {arguments.driver, arguments.planner} & {PRECISE, REHEARSED}:
        raise BadInput(f"{name} is for scouting alone.")
    check_choices(arguments, settings, planner=PLANNERS, level=LEVELS)
    _harvest_driver(arguments)
    return settings


def harvest_on(
    farm: Farm, settings: HarvestSettings, arguments: HarvestArguments, out: Path, scenario: Scenario | None = None
) -> HarvestMission:
    level, scenario = LEVELS[arguments.level], scenario or load_scenario(arguments.scenario, arguments.seed)
    if scenario.recovery.mode:
        raise BadInput("A harvest has no recovery modes: the machine waits until its way is free.")
    if level.is_busy and scenario.random_seed is None:
        scenario = scenario.model_copy(update={"random_seed": arguments.seed})
    fields = _chosen_fields(farm, arguments.field_names(), level, settings.harvest.site)
    filled = arguments.model_copy(update={"fields": listed(field.id for field in fields), "out": str(out)})
    mission = HarvestMission(filled, settings, farm, fields, scenario)
    mission.things(None)
    return mission


def resolve_harvest(arguments: HarvestArguments, built: str = "") -> HarvestMission:
    settings, out = harvest_settings_of(arguments), out_folder(arguments.out, arguments.TASK)
    return harvest_on(open_farm(arguments.farm, settings.for_the_farm(), built), settings, arguments, out)
