"""A mission whose arguments have all been checked. Each task has a subclass, which makes the stages of its loop."""

import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from acres_ros.control.drivers.base import Driver, DriverStart, needs_filter, route_follower
from acres_ros.control.drivers.observations import ROUTE_CONTRACT
from acres_ros.control.drivers.policies import Policy, load_policy
from acres_ros.control.drivers.route_policy import RoutePolicyDriver
from acres_ros.control.drivers.users import UsersDriver
from acres_ros.control.gears import GearManager
from acres_ros.control.shield import Shield, shield_params
from acres_ros.control.supervisor import Supervisor
from acres_ros.control.sweeps import ShieldParams
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import has_users_methods, users_code
from acres_ros.core.records import Rows
from acres_ros.estimation.estimator import Estimator
from acres_ros.farm.ground import Ground
from acres_ros.farm.model import TOO_STEEP, Farm, Field
from acres_ros.farm.relief import steepness_in_words
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.runtime.arguments import ALL, Arguments, TeamArguments, listed
from acres_ros.runtime.checks import check_choices, check_scenario
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.field_choice import chosen_fields
from acres_ros.runtime.judge import Judge, UsersJudge
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import (
    estimator_for,
    map_palette,
    needs_estimator,
    observer_params,
    simulated_world,
    with_times,
)
from acres_ros.runtime.start import given_start, require_room, start_in
from acres_ros.runtime.task import Task, load_task
from acres_ros.runtime.team import Team
from acres_ros.runtime.topics import IMU, STATE, TRAFFIC, TRUTH, Topic, Topics, Wiring
from acres_ros.sim.placing import generate, place_things
from acres_ros.sim.scenario import Scenario, ThingSpec, load_scenario
from acres_ros.sim.things import Thing
from acres_ros.sim.world import World
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.outline import Outline, outline_of
from acres_ros.vehicle.traffic import Traffic

if TYPE_CHECKING:
    from acres_ros.runtime.reporter import Reporter


class Stop(NamedTuple):
    """A halt at a sample point."""

    name: str
    at_m: float  # Along the route
    dwell_s: float


class Plan(NamedTuple):
    route: Route  # The first. A supervisor may replace it on the way.
    details: Any = None  # What else the task's stages need. It travels as JSON: see `Mission.encode_details`.
    supervisor: Supervisor | None = None  # One that goes on from the planner's own state, and so stays in its process
    routes: tuple[Route, ...] = ()  # The first of each machine of a team. `route` is then that of the first machine.

    def of(self, number: int) -> "Plan":
        """As one machine of a team has it."""
        return Plan(self.routes[number], self.details, routes=self.routes) if self.routes else self


@dataclass(frozen=True)
class Mission:
    """A task must write `plan` and `make_judge`. The rest gives it every vehicle and driver and a plain report."""

    plan_files: ClassVar[tuple[str, ...]] = ()  # What its `write_plan` writes, if it has one
    starts_anywhere: ClassVar[bool] = False  # Its `plan` and its `make_world` heed `start` and `resume`.

    arguments: Arguments  # With every default filled in, so that any process finds the same mission from them
    settings: Settings
    farm: Farm
    fields: list[Field]
    scenario: Scenario
    policy_file: bytes = b""  # The driver's ONNX file, for a worker that may not have it
    found_start: Pose | None = None  # Where an outside vehicle stands, for start:=here
    machine: str = ""  # Its name, if this is the mission as one machine of a team has it

    @classmethod
    def check(cls, arguments: Arguments, settings: Settings, policy_file: bytes = b"") -> None:
        """Refuses what it can without a farm, since a farm may have to be built."""
        check_choices(arguments, condition=settings.conditions)
        if isinstance(arguments, TeamArguments):
            arguments.check_team()
        cls.load_policy(arguments, policy_file)
        if (given_start(arguments) or arguments.resume) and not cls.starts_anywhere:
            raise BadInput(f"The task {arguments.task!r} always starts afresh from home. Leave out start and resume.")
        check_scenario(arguments)

    @classmethod
    def load_policy(cls, arguments: Arguments, policy_file: bytes = b"") -> Policy | None:
        return load_policy(arguments.driver, arguments.task, ROUTE_CONTRACT, policy_file)

    @classmethod
    def choose_fields(cls, farm: Farm, settings: Settings, arguments: Arguments) -> list[Field]:
        if any(field.reason == TOO_STEEP for field in farm.fields) and arguments.field_names() in ([], [ALL]):
            from acres_ros.runtime.building import with_own_limits

            farm = with_own_limits(farm, settings)
        return chosen_fields(farm, arguments.field_names())

    @classmethod
    def on(cls, farm: Farm, settings: Settings, arguments: Arguments, out: Path, policy_file: bytes = b"") -> Self:
        fields = cls.choose_fields(farm, settings, arguments)
        filled = arguments.model_copy(update={"fields": listed(field.id for field in fields), "out": str(out)})
        cls.check(filled, settings, policy_file)
        scenario = load_scenario(arguments.scenario, arguments.seed)
        mission = cls(filled, settings, farm, fields, scenario, policy_file).completed()
        mission.things()  # Refuses those that are off the map.
        for member in mission.team.members if mission.team else ():
            member.check(member.arguments, member.settings, policy_file)
        if mission.start:
            require_room(mission.ground, settings.vehicle, mission.start)
        return mission

    @contextmanager
    def naming_slopes(self) -> Iterator[None]:
        """Round a planner, whose refusal then says how steep the ground is."""
        try:
            yield
        except NoRoute as refusal:
            if words := steepness_in_words(self.farm, [field.shape for field in self.fields], self.settings.vehicle):
                raise NoRoute(f"{refusal} {words}") from None
            raise

    def completed(self) -> Self:
        """With the defaults of the task's own arguments filled in."""
        return self

    @property
    def task(self) -> Task:
        return load_task(self.arguments.task)

    @property
    def wiring(self) -> Wiring:
        return self.task.wiring_of(self.machine)

    @cached_property
    def team(self) -> Team | None:
        return self.make_team() if self.arguments.machine_names() and not self.machine else None

    def make_team(self) -> Team:
        """For a task whose arguments can name several machines."""
        raise NotImplementedError

    def for_machine(self, name: str) -> "Mission":
        settings = self.task.settings_of(name, self.settings)
        return replace(self, arguments=self.arguments.of_machine(name), settings=settings, machine=name)

    @property
    def members(self) -> "list[Mission]":
        """The mission of each machine. One that works alone has this one."""
        return self.team.members if self.team else [self]

    @cached_property
    def number(self) -> int:
        """Of its machine in the team."""
        return self.arguments.machine_names().index(self.machine) if self.machine else 0

    def of_each(self, choose: Callable[["Mission"], Collection[Topic]]) -> Topics:
        """These topics of every machine."""
        return tuple(dict.fromkeys(topic.of(member.machine) for member in self.members for topic in choose(member)))

    @property
    def state_topic(self) -> Topic:
        """Its status ends the mission."""
        return STATE if self.team else self.wiring.state

    @property
    def step_topic(self) -> Topic:
        """A log that has a step's message on it has the whole step."""
        return STATE if self.team else TRUTH

    @property
    def team_topics(self) -> Topics:
        """Those that only a whole team has."""
        return (STATE, TRAFFIC) if self.team else ()

    @property
    def outline(self) -> Outline:
        return outline_of(self.settings.vehicle)

    @property
    def out(self) -> Path:
        return Path(self.arguments.out)

    @property
    def ground(self) -> Ground:
        return self.farm.ground

    @cached_property
    def start(self) -> Pose | None:
        """Where the user says that the vehicle stands, or where it has been found."""
        return self.found_start or start_in(self.farm.datum, self.arguments)

    def found_at(self, pose: Pose) -> Self:
        require_room(self.ground, self.settings.vehicle, pose)
        return replace(self, found_start=pose)

    @property
    def needs_filter(self) -> bool:
        return needs_filter(self.arguments.driver, self.arguments.task)

    @property
    def is_estimated(self) -> bool:
        return is_estimated(self.arguments, self.settings)

    @property
    def imu_topics(self) -> Topics:
        """Our simulator publishes an IMU on a farm with elevation."""
        return (IMU,) if self.farm.has_elevation and not self.arguments.is_external else ()

    def make_estimator(self, start: Pose, for_driver: bool) -> Estimator:
        """`for_driver` is the driver's `needs_filter`."""
        return estimator_for(self.settings, self.ground, self.arguments.condition, for_driver, start)

    @cached_property
    def policy(self) -> Policy | None:
        return self.load_policy(self.arguments, self.policy_file)

    def thing_specs(self, route: Route | None) -> list[ThingSpec]:
        seed = self.scenario.random_seed
        drawn = generate(seed, self.farm, route, self.settings.scenarios) if route and seed is not None else []
        return self.scenario.things + drawn

    def things(self, *routes: Route) -> Rows[Thing]:
        """Along the routes of its vehicles. Those that are drawn by chance stand on the longest."""
        specs = self.thing_specs(max(routes, key=lambda route: route.legs[-1].end_m, default=None))
        return place_things(specs, self.farm, routes, self.settings.scenarios, self.settings.vehicle)

    def plan(self) -> Plan:
        """Raises `BadInput` with the place and the cause if there is no valid plan."""
        raise BadInput(f"The mission of the task {self.arguments.task!r} has no method `plan`.")

    def checked_plan(self) -> Plan:
        """A user's plan that has no time limit gets the usual one."""
        if self.team:
            return self.team.plan()
        if not has_users_methods(type(self), "plan"):
            return self.plan()
        with users_code(who := f"The planner of {self.arguments.task!r}"):
            plan = self.plan()
            if not (isinstance(plan, Plan) and isinstance(plan.route, Route)):
                raise BadInput(f"{who} must return a Plan that holds a Route, not {plan!r:.80}.")
            self.encode_details(plan.details)
        return (
            plan
            if 0 < plan.route.time_limit_s < math.inf
            else plan._replace(route=with_times(plan.route, self.settings))
        )

    def stops(self, plan: Plan) -> list[Stop]:
        """Where the plan's route halts to take a sample, in order."""
        return []

    def omissions(self, plan: Plan) -> list[str]:
        """What was asked for and is not in the plan, for the notes of an export."""
        return []

    def encode_details(self, details: Any) -> str:
        return "" if details is None else json.dumps(details)

    def decode_details(self, text: str) -> Any:
        return json.loads(text) if text else None

    @property
    def world_needs_plan(self) -> bool:
        """If it does not, the vehicle's node starts without waiting for the planner."""
        arguments = self.arguments
        return bool(arguments.start or arguments.resume or (arguments.scenario and not arguments.is_external))

    def start_of(self, plan: Plan | None) -> Pose:
        return self.farm.home

    def make_world(self, plan: Plan | None) -> World:
        routes = (plan.routes or [plan.route]) if plan and not self.number else ()
        arguments, things = self.arguments, self.things(*routes)
        seed = arguments.seed + self.number
        world = simulated_world(self.settings, self.farm, arguments.condition, seed, [self.start_of(plan)], things)
        if times_s := [each.at_s for each in self.scenario.breakdowns if each.machine == self.machine]:
            world.vehicles[0].plant.breaks_at_step = max(round(min(times_s) / STEP_S), 1)
        return world

    def route_policy_driver(self, policies: Mapping[LegKind, Policy]) -> Driver:
        palette = map_palette(self.settings, self.farm, self.arguments.condition)
        return RoutePolicyDriver(self.settings, observer_params(self.settings, self.farm), palette, policies)

    def make_driver(self) -> Driver:
        """It has not been started yet."""
        if self.policy:
            return self.route_policy_driver(dict.fromkeys(LegKind, self.policy))
        kind = route_follower(self.arguments.driver, self.arguments.task)
        assert kind, "an external driver is a node of the user's"
        if not has_users_methods(kind, "step"):
            return kind(self.settings, self.ground)
        name, state = self.arguments.driver, self.wiring.driver_state
        with users_code(f"The driver {name!r}"):
            return UsersDriver(name, kind(self.settings, self.ground), state.record if state else None)

    def shield_params(self) -> ShieldParams:
        return shield_params(self.settings, self.ground)

    def make_supervisor(self, plan: Plan) -> Supervisor | None:
        """There must be one if the arguments' `is_supervised` says so."""
        return plan.supervisor

    def make_judge(self, plan: Plan) -> Judge:
        raise BadInput(f"The mission of the task {self.arguments.task!r} has no method `make_judge`.")

    def checked_judge(self, plan: Plan) -> Judge:
        if not has_users_methods(type(self), "make_judge"):
            return self.make_judge(plan)
        with users_code(who := f"The judge of {self.arguments.task!r}"):
            return UsersJudge(
                who, self.make_judge(plan), plan.route.time_limit_s, self.farm.terrain, self.settings.vehicle
            )

    def make_reporter(self, plan: Plan) -> "Reporter":
        from acres_ros.runtime.reporter import Reporter

        return Reporter(self, plan)

    def reporter(self, plan: Plan) -> "Reporter":
        return (self.team or self).make_reporter(plan)

    def make_episode(
        self, plan: Plan, driver: Driver, supervisor: Supervisor | None, shield: ShieldParams | None = None
    ) -> Episode:
        return self.episode_in(self.make_world(plan), plan, driver, supervisor, shield)

    def episode_in(
        self,
        world: World,
        plan: Plan,
        driver: Driver,
        supervisor: Supervisor | None,
        shield: ShieldParams | None = None,
        traffic: Traffic | None = None,
    ) -> Episode:
        judge, settings, traffic = (
            self.checked_judge(plan),
            self.settings,
            traffic and traffic._replace(number=self.number),
        )
        own = Shield(shield or self.shield_params(), plan.route, None, traffic) if self.arguments.is_shielded else None
        held = own.state if own else None
        driver.start(DriverStart(plan.route, plan.details, judge.state, held, world.camera))
        is_needed = needs_estimator(settings, self.arguments.condition, driver.needs_filter)
        estimator = self.make_estimator(world.starts[0], driver.needs_filter) if is_needed else None
        return Episode(world, driver, GearManager(settings.gears), judge, own, supervisor, estimator)

    def episode(self, plan: Plan) -> Episode:
        """With the driver and the supervisor that the arguments name."""
        return self.make_episode(plan, self.make_driver(), self.make_supervisor(plan))


def is_estimated(arguments: Arguments, settings: Settings) -> bool:
    """Whether the mission has an estimator. Only the bridge learns what an outside vehicle's sensors are."""
    for_driver = needs_filter(arguments.driver, arguments.task)
    return arguments.is_external or needs_estimator(settings, arguments.condition, for_driver)


def graph_is_estimated(arguments: Arguments, settings: Settings) -> bool:
    """A serving graph has an estimator in any case, since a goal may name a condition that needs one."""
    return arguments.serve or is_estimated(arguments, settings)
