"""A harvest whose arguments have all been checked."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from shapely import Point

from acres_ros.control.drivers.base import Driver, route_follower
from acres_ros.control.drivers.policies import Policy, load_policy
from acres_ros.control.supervisor import Supervisor
from acres_ros.control.sweeps import ShieldParams
from acres_ros.core.console import Progress, say
from acres_ros.core.errors import BadInput
from acres_ros.core.noise import Draws, Stream
from acres_ros.core.outputs import Output
from acres_ros.core.records import rows
from acres_ros.farm.ground import Ground
from acres_ros.farm.model import Farm, Field
from acres_ros.geometry.poses import Pose
from acres_ros.recovery.scene import RecoveryContext
from acres_ros.routing.planners import REHEARSED
from acres_ros.routing.route import Route
from acres_ros.runtime.arguments import ALL
from acres_ros.runtime.checks import check_choices
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.results import GEOJSON, PICTURE, SUMMARY
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import sim_params
from acres_ros.runtime.team import Team
from acres_ros.sim.scenario import load_scenario
from acres_ros.tasks.harvest.arguments import CONTOUR, LEVELS, OPTIMAL, PLANNERS, ROWS, HarvestArguments, Level
from acres_ros.tasks.harvest.camera import Camera
from acres_ros.tasks.harvest.carts.hopper import Hopper
from acres_ros.tasks.harvest.combine import HarvestParams
from acres_ros.tasks.harvest.fields.job import Site
from acres_ros.tasks.harvest.fields.settings import SiteSettings
from acres_ros.tasks.harvest.observer import CONTRACT, Briefing
from acres_ros.tasks.harvest.planning.survey import HarvestProblem, JobSetup
from acres_ros.tasks.harvest.planning.underway import Underway
from acres_ros.tasks.harvest.policy import CombinePolicyDriver
from acres_ros.tasks.harvest.recovering.harness import HarvestHarness
from acres_ros.tasks.harvest.recovering.judge import RecoveryJudge
from acres_ros.tasks.harvest.recovering.modes import checked_mode, mode_of
from acres_ros.tasks.harvest.resuming import underway
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.state import harvest_rules
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor, HoldLimit
from acres_ros.tasks.harvest.weather import Climate, Day, draw_day
from acres_ros.tasks.harvest.wheels import combine_wheels
from acres_ros.tasks.harvest.world import HarvestWorld

if TYPE_CHECKING:
    from acres_ros.exports.itinerary import Work
    from acres_ros.runtime.reporter import Reporter

PLAN_PAGE = "plan.html"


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


@dataclass(frozen=True)
class HarvestMission(Mission):
    plan_files = (PICTURE, GEOJSON, PLAN_PAGE, SUMMARY)
    starts_anywhere = True

    arguments: HarvestArguments
    settings: HarvestSettings

    @classmethod
    def check(cls, arguments: Any, settings: Settings, policy_file: bytes = b"") -> None:
        if arguments.planner == REHEARSED:
            raise BadInput(f"{REHEARSED} is for scouting alone.")
        check_choices(arguments, planner=PLANNERS, level=LEVELS, rows=ROWS)
        if not (settings.vehicle.header_m and settings.vehicle.rear_steered):
            raise BadInput(
                f"The vehicle {arguments.vehicle} cannot harvest, which takes a header and rear steering. "
                "Start its file with `like: combine`."
            )
        super().check(arguments, settings, policy_file)
        if (kind := route_follower(arguments.driver, arguments.task)) and not kind.works_implement:
            raise BadInput(f"The driver {arguments.driver} works no header, so it is for scouting alone.")
        if arguments.carts and not LEVELS[arguments.level].has_tank:
            raise BadInput(
                f"At {arguments.level} the tank has no limit, so a cart has nothing to do. Take L1, or no carts."
            )
        if arguments.carts and arguments.planner != OPTIMAL:
            raise BadInput(f"The planner {arguments.planner} drives until the tank is full, and meets no cart.")
        checked_mode(arguments, load_scenario(arguments.scenario, arguments.seed).recovery, False)
        if arguments.is_external and LEVELS[arguments.level].is_busy:
            raise BadInput(
                f"The traffic of {arguments.level} is in our simulator, so it cannot be sim:={arguments.sim}."
            )

    @classmethod
    def load_policy(cls, arguments: Any, policy_file: bytes = b"") -> Policy | None:
        policy = load_policy(arguments.driver, arguments.task, CONTRACT, policy_file)
        if policy and policy.residual:
            raise BadInput(f"The driver {policy.name!r} is a residual. A harvest takes only plain Control actions.")
        if policy and arguments.carts:
            raise BadInput(f"The driver {policy.name!r} finds its own way, so no cart can know where to meet it.")
        if policy and arguments.resume:
            raise BadInput(f"The driver {policy.name!r} begins with a map of the whole crop, so it cannot resume.")
        if policy and arguments.planner != OPTIMAL:
            raise BadInput(
                f"The driver {policy.name!r} finds its own way, so the planner {arguments.planner} has no part."
            )
        return policy

    @classmethod
    def choose_fields(cls, farm: Farm, settings: Any, arguments: Any) -> list[Field]:
        check_choices(arguments, level=LEVELS)
        return _chosen_fields(farm, arguments.field_names(), LEVELS[arguments.level], settings.harvest.site)

    def completed(self) -> Self:
        if self.arguments.rows == CONTOUR and not self.farm.has_elevation:
            raise BadInput(
                f"{self.farm.name} has no elevation, so it has no contours. Give a raster of it as a source."
            )
        scenario, mode = self.scenario, checked_mode(self.arguments, self.scenario.recovery, bool(self.policy))
        if self.level.is_busy and scenario.random_seed is None:
            scenario = scenario.model_copy(update={"random_seed": self.arguments.seed})
        return replace(self, scenario=scenario, arguments=self.arguments.model_copy(update={"recovery_mode": mode}))

    @property
    def level(self) -> Level:
        return LEVELS[self.arguments.level]

    @cached_property
    def site(self) -> Site:
        site, ways = self.settings.harvest.site, self.settings.harvest.carts.ways
        if not self.arguments.carts:
            return Site(self.farm, self.fields, site)
        return Site(
            self.farm, self.fields, site.model_copy(update={"apron_m": max(site.apron_m, ways.apron_m)}), ways.wings_m
        )

    def make_team(self) -> Team:
        from acres_ros.tasks.harvest.carts.mission import Hauling

        return Hauling(self)

    @property
    def ground(self) -> Ground:
        return self.site.ground

    @cached_property
    def day(self) -> Day:
        level, water = self.level, self.settings.conditions[self.arguments.condition].soil_water
        draw = Draws(self.arguments.seed, Stream.HELD_OUT_WEATHER if level.is_held_out else Stream.WEATHER)
        day = draw_day(draw, self.settings.harvest.weather, water, level.rains, level.is_busy)
        is_soaked = water > self.settings.harvest.weather.start_water[1]
        return day._replace(climate=day.climate._replace(start_water=water)) if is_soaked else day

    @cached_property
    def problem(self) -> HarvestProblem:
        wheels = combine_wheels(self.settings, self.farm.soils)
        return HarvestProblem(
            self.settings,
            self.site,
            wheels,
            self.level,
            self.day,
            self.arguments.rows == CONTOUR,
            self.arguments.carts > 0,
        )

    def with_seed(self, seed: int) -> Self:
        """The site, which takes a while to make, stays."""
        arguments = HarvestArguments.parse(dict(self.arguments) | {"seed": seed})
        mission = self.on(self.farm, self.settings, arguments, self.out)
        vars(mission)["site"] = self.site
        return mission

    def driven_by(self, interface: str) -> Self:
        """For the log and the result of a harvest that an agent plans."""
        names = dict.fromkeys(("driver", "planner"), interface)
        mission = replace(self, arguments=self.arguments.model_copy(update=names | {"recovery_mode": ""}))
        vars(mission).update(site=self.site, policy=None)
        return mission

    def plan_trips(self, progress: Callable[[str], None] = lambda _: None) -> Plan:
        """As `plan`, with no notes for the user."""
        begun = Underway(self.start) if self.start else None
        if self.arguments.resume:
            begun = underway(self, self.settings, self.site.crop)
        with self.naming_slopes():
            supervisor = HarvestSupervisor(self.problem, self.arguments.planner, progress, begun)
        return Plan(supervisor.route, supervisor.job_setup, supervisor)

    def plan(self) -> Plan:
        gates = self.settings.harvest.gates
        for gate, away_m in self.site.stray_gates(gates):
            say(
                f"note: the gate at ({gate.x:.0f}, {gate.y:.0f}) m is not used. It lies {away_m:.0f} m from a "
                f"boundary, and must be within {gates.mapped_m:g} m"
            )
        progress = Progress("planning")
        progress("rows (on a new installation this compiles first)")
        plan = self.plan_trips(progress)
        progress.done()
        if (load := cast(HarvestSupervisor, plan.supervisor).survey.load) < 1:
            say(f"note: on this soil the steepest rows take {load:.0%} of a tank at most, so it unloads sooner there")
        return plan

    def encode_details(self, details: JobSetup) -> str:
        return details.as_json()

    def decode_details(self, text: str) -> JobSetup:
        return JobSetup.from_json(self.site, text)

    def briefing(self, job_setup: JobSetup, route: Route) -> Briefing:
        start_s = self.problem.forecast_start_s(job_setup.climate.rain_start_s)
        return Briefing(job_setup.job, route.time_limit_s, start_s, self.day.forecast_mm)

    def land(self, pit: Pose, climate: Climate) -> HarvestParams:
        harvest, crop, wheels = self.settings.harvest, self.site.crop, self.problem.wheels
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
        return HarvestParams(
            wheels.combine,
            wheels,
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
            harvest.carts.cart.packed(),
            rows(Hopper, 0),
        )

    @property
    def world_needs_plan(self) -> bool:
        """The plan places the start, the pit and the traffic, and times the rain."""
        return True

    def make_world(self, plan: Plan | None) -> HarvestWorld:
        assert plan
        setup, settings, arguments = plan.details, self.settings, self.arguments
        params, things = sim_params(settings, self.ground), self.things(plan.route)
        land, condition = self.land(setup.job.pit, setup.climate), settings.conditions[arguments.condition]
        world = HarvestWorld(params, land, things, [setup.start or setup.job.start], condition, arguments.seed)
        if setup.earlier:
            world.go_on_from(*setup.earlier)
        world.camera = Camera(settings.harvest.camera, world.compiled, self.farm, self.day.has_low_sun).picture
        return world

    def make_driver(self) -> Driver:
        if self.policy:
            return CombinePolicyDriver(self.settings, self.ground, self.policy, self.briefing)
        return super().make_driver()

    def shield_params(self, is_steered: bool = False) -> ShieldParams:
        """An agent that steers is not told the planned route, so its shield checks the steering's arcs alone."""
        params = super().shield_params()
        if is_steered or self.policy:
            params.settings.corridor_m = 0.0  # type: ignore[misc]
        return params

    def make_supervisor(self, plan: Plan) -> Supervisor | None:
        if self.policy:
            return HoldLimit(self.settings.harvest.passes)
        if not (self.arguments.recovery_mode and isinstance(plan.supervisor, HarvestSupervisor)):
            return plan.supervisor
        settings, mode = self.settings, mode_of(self.arguments, self.scenario.recovery)
        context = RecoveryContext(
            self.farm, self.shield_params(), settings.recovery, settings.routing, settings.coverage
        )
        return HarvestHarness(plan.supervisor, context, mode, settings.harvest)

    def make_judge(self, plan: Plan) -> RecoveryJudge:
        judge = RecoveryJudge(harvest_rules(self.settings, plan.details.job), plan.route, self.settings.harvest.detours)
        judge.monitors.has_carts = self.arguments.carts > 0
        # The reference's supervisor ends a job with carts. An agent's job ends by itself.
        judge.watchdog.is_led = self.arguments.carts > 0 and self.arguments.planner == OPTIMAL
        return judge

    def make_reporter(self, plan: Plan) -> "Reporter":
        from acres_ros.tasks.harvest.results import HarvestReporter

        return HarvestReporter(self, plan)

    def field_work(self, plan: Plan) -> "list[Work]":
        from acres_ros.tasks.harvest.field_work import work_of

        return [work_of(plan.details.job, number, self.settings) for number in range(len(self.fields))]

    def write_plan(self, output: Output) -> str:
        from acres_ros.tasks.harvest.plan_report import report_harvest_plan  # Matplotlib would delay a mission's start.

        return report_harvest_plan(self, output)


def resolve_harvest(arguments: HarvestArguments) -> HarvestMission:
    return cast(HarvestMission, resolve(arguments))
