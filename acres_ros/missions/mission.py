"""A mission whose arguments have all been checked."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from shapely import LineString, Point

from acres_ros.control import observations
from acres_ros.control.pilots import Pilot, PluginPilot
from acres_ros.control.plugins import PRECISE, REFERENCE, Driver, load_driver
from acres_ros.control.shield import Guard
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.outputs import out_folder
from acres_ros.core.records import Rows
from acres_ros.episode.settings import Settings, load_settings
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.store import read_farm
from acres_ros.missions.arguments import ALL, EXTERNAL, Arguments, GraphArguments, listed
from acres_ros.missions.console import say
from acres_ros.missions.farms import built_folder
from acres_ros.missions.plans import Plans, survey_for
from acres_ros.missions.recovering import checked_mode, make_harness
from acres_ros.planning.planners import make_solver
from acres_ros.planning.scouting import Plan
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.modes.base import NONE
from acres_ros.recovery.plugins import LOCAL_PLANNERS, SKILLS
from acres_ros.routing.route import Route
from acres_ros.sim.generator import generate
from acres_ros.sim.placing import place_things
from acres_ros.sim.scenario import Scenario, ThingSpec, load_scenario
from acres_ros.sim.settings import Mismatch
from acres_ros.sim.simulator import Simulator
from acres_ros.sim.things import Thing
from acres_ros.tasks.judge import Judge
from acres_ros.wire.topics import SCOUTING, Wiring


@dataclass(frozen=True)
class Mission:
    WIRING: ClassVar[Wiring] = SCOUTING

    arguments: Arguments  # With every default filled in, so that any process finds the same mission from them
    settings: Settings
    farm: Farm
    fields: list[Field]
    scenario: Scenario
    shared_plans: Plans | None = None  # With other missions on this farm, in this condition
    policy: bytes = b""  # The driver's ONNX file, for a worker that may not have it

    @property
    def out(self) -> Path:
        return Path(self.arguments.out)

    @property
    def is_shielded(self) -> bool:
        return bool(self.arguments.recovery_mode)

    @property
    def is_precise(self) -> bool:
        return self.arguments.driver == PRECISE

    @property
    def has_directives(self) -> bool:
        """Whether its route may change on the way."""
        return self.is_shielded

    def guard(self) -> Guard:
        return self.settings.guard(self.farm)

    @property
    def stall(self) -> tuple[float, float]:
        """The seconds in which the vehicle must drive so many metres. With no recovery there is no such rule."""
        recovery, recovers = self.settings.recovery, self.arguments.recovery_mode not in ("", NONE)
        return (self.scenario.limits.stall_s or recovery.stall_s) * recovers, recovery.stall_m

    def thing_specs(self, route: Route | None) -> list[ThingSpec]:
        seed = self.scenario.random_seed
        return self.scenario.things + (
            generate(seed, self.farm, route, self.settings.scenarios) if route and seed is not None else []
        )

    def things(self, route: Route | None) -> Rows[Thing]:
        return place_things(self.thing_specs(route), self.farm, route, self.settings.scenarios, self.settings.vehicle)

    def simulator(self, route: Route | None) -> Simulator:
        """With the vehicle at home."""
        farm, settings, condition = self.farm, self.settings, self.arguments.condition
        world, surfaces = settings.world(farm), settings.surfaces(farm, condition)
        return Simulator(
            world, surfaces, self.things(route), farm.home, settings.conditions[condition], self.arguments.seed
        )

    @cached_property
    def driver(self) -> Driver | None:
        """A user's own."""
        return scouting_driver(self.arguments, self.policy)

    def pilot(self) -> Pilot | None:
        """None if no user's driver and no learned skill has a part."""
        skills = LOCAL_PLANNERS[self.scenario.local_planner].skills() if self.is_shielded else {}
        if not (drivers := {kind: driver for kind in SKILLS if (driver := skills.get(kind, self.driver))}):
            return None
        if self.is_precise:
            raise BadInput("Learned skills hand over to the reference driver, so they cannot run with precise.")
        settings, farm = self.settings, self.farm
        return PluginPilot(
            settings.driver, settings.lens(farm), settings.palette(farm, self.arguments.condition), drivers
        )

    def judge(self, route: Route) -> Judge:
        return Judge(self.settings.rules(self.farm), self.farm, route, self.stall)

    @cached_property
    def plans(self) -> Plans:
        condition, tester = survey_for(self.arguments.condition, self.arguments.planner, self.arguments.driver)
        return self.shared_plans or Plans(self.farm, self.settings, condition, tester=tester)

    def harness(self, route: Route) -> Harness:
        return make_harness(self.arguments, self.scenario, self.farm, self.settings, route, lambda: self.plans.planner)

    def make_plan(self) -> Plan:
        arguments, recovery = self.arguments, self.settings.recovery
        plan = self.plans.plan([field.id for field in self.fields], arguments.planner, arguments.t_ref_s)
        if not self.stall[0]:
            return plan
        limit_s = (
            recovery.time_limit_t_refs * (arguments.t_ref_s or plan.route.planned_time_s) + recovery.time_limit_extra_s
        )
        return plan._replace(route=plan.route.with_figures(time_limit_s=limit_s))

    def _note_faults(self) -> None:
        arguments, settings = self.arguments, self.settings
        condition = settings.conditions[arguments.condition]
        if arguments.is_external and (condition != condition.with_sound_vehicle() or settings.mismatch != Mismatch()):
            say("note: a condition's faults and a mismatch are not passed to an external simulator")
        elif arguments.driver == REFERENCE and condition != condition.with_sound_gnss():
            say("note: the reference driver trusts the degraded receiver, and will probably fail; precise does not")

    def plan(self) -> Route:
        self._note_faults()
        _ = self.plans  # Its table reports its own progress.
        say("planning")
        self.things(route := self.make_plan().route)  # Refuses a scenario that does not fit it.
        return route


def scouting_driver(arguments: Arguments, policy: bytes = b"") -> Driver | None:
    if arguments.driver == EXTERNAL and not isinstance(arguments, GraphArguments):
        raise BadInput("The driver external is a ROS node of your own, so it needs the graph: acres launch.")
    return load_driver(arguments.driver, observations.SCOUTING, (REFERENCE, PRECISE, EXTERNAL), policy)


def scoutable_fields(farm: Farm) -> list[Field]:
    scoutable = [field for field in farm.fields if field.scoutable]
    if not scoutable:
        reasons = sorted({str(field.reason) for field in farm.fields})
        raise BadInput(f"No field of {farm.name} can be scouted: {'; '.join(reasons)}.")
    return scoutable


def _chosen_fields(farm: Farm, names: list[str]) -> list[Field]:
    if not names:
        return [min(scoutable_fields(farm), key=lambda field: Point(farm.home[:2]).distance(LineString(field.loop)))]
    if names == [ALL] and any(field.id == ALL for field in farm.fields):
        say(f"note: the farm has a field named {ALL!r}, so only that one is meant")
    elif names == [ALL]:
        if left_out := [field.id for field in farm.fields if not field.scoutable]:
            say(f"note: these fields cannot be scouted, and are left out: {listed(left_out)}")
        return scoutable_fields(farm)
    return [farm.field(name) for name in names]


def check_choices(arguments: Arguments, settings: Settings, **more: Collection[str]) -> None:
    choices: dict[str, Collection[str]] = {"condition": settings.conditions}
    for name, valid in (choices | more).items():
        if getattr(arguments, name) not in valid:
            raise unknown(name, getattr(arguments, name), valid)


def _check_names(arguments: Arguments, settings: Settings, fields: int) -> None:
    check_choices(arguments, settings)
    scouting_driver(arguments)
    make_solver(arguments.planner, fields, settings.planning)


def checked_settings(arguments: Arguments) -> Settings:
    """The settings, after all the checks that need no farm."""
    settings = load_settings(Path(arguments.config).expanduser() if arguments.config else None)
    _check_names(arguments, settings, len(arguments.field_names()))
    checked_mode(arguments, load_scenario(arguments.scenario, arguments.seed))
    return settings


def open_farm(name: str, settings: Settings, built: str = "") -> Farm:
    """`built` is its folder, if a launch has found and checked that."""
    farm = read_farm(Path(built) if built else built_folder(name, settings))
    usual = load_settings().farm.model_dump(mode="json")
    for key, value in settings.farm.model_dump(mode="json").items():
        if value != usual[key] and value != farm.built_with.get(key, value):
            raise BadInput(
                f"The config sets farm.{key}, and {name} was built otherwise. Build it again with that config."
            )
    if farm.loop_radius_m < settings.vehicle.min_turn_radius_m:
        raise BadInput(
            f"The loops of {name} turn as tightly as {farm.loop_radius_m:g} m, which this vehicle cannot. "
            "Build the farm again with the same config."
        )
    return farm


def mission_on(farm: Farm, settings: Settings, arguments: Arguments, out: Path) -> Mission:
    fields = _chosen_fields(farm, arguments.field_names())
    _check_names(arguments, settings, len(fields))
    scenario = load_scenario(arguments.scenario, arguments.seed)
    filled = {
        "fields": listed(field.id for field in fields),
        "out": str(out),
        "recovery_mode": checked_mode(arguments, scenario),
    }
    mission = Mission(arguments.model_copy(update=filled), settings, farm, fields, scenario)
    mission.things(None)
    return mission


def resolve(arguments: Arguments, kind: str = "scouting", built: str = "") -> Mission:
    """Checks the quick things first, since a farm may have to be built. `built` is its folder, if that is known."""
    settings, out = checked_settings(arguments), out_folder(arguments.out, kind)
    return mission_on(open_farm(arguments.farm, settings, built), settings, arguments, out)
