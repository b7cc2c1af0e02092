"""A harvest with carts as its team has it, and as each cart does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, cast

from acres_ros.control.drivers.base import EXTERNAL_DRIVER, route_follower
from acres_ros.control.traffic_control import TrafficControl
from acres_ros.core.errors import BadInput
from acres_ros.core.records import rows
from acres_ros.farm.ground import Ground
from acres_ros.routing.route import standing_at
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.judge import Judge
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import sim_params
from acres_ros.runtime.status import MissionState, Status
from acres_ros.runtime.team import Team
from acres_ros.sim.world import World
from acres_ros.tasks.harvest.carts.cart import CartParams
from acres_ros.tasks.harvest.carts.dispatcher import Dispatcher
from acres_ros.tasks.harvest.carts.hopper import Hopper
from acres_ros.tasks.harvest.carts.judge import CartJudge, CartRules
from acres_ros.tasks.harvest.carts.planner import CartPlanner
from acres_ros.tasks.harvest.carts.supervisor import HaulingSupervisor
from acres_ros.tasks.harvest.carts.tractor import towed_vehicle
from acres_ros.tasks.harvest.carts.world import CartWorld
from acres_ros.tasks.harvest.combine import HarvestParams
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.planning.survey import JobSetup
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.state import harvest_rules
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor
from acres_ros.vehicle.outline import Outline, outline_of


@dataclass(frozen=True)
class CartMission(Mission):
    settings: HarvestSettings
    harvest: HarvestMission = field(kw_only=True)

    @classmethod
    def check(cls, arguments: Arguments, settings: Settings, policy_file: bytes = b"") -> None:
        if arguments.driver != EXTERNAL_DRIVER and not route_follower(arguments.driver, arguments.task):
            raise BadInput(f"A cart takes a driver that follows a route, and {arguments.driver} is a policy.")

    @property
    def ground(self) -> Ground:
        return self.harvest.ground

    @property
    def outline(self) -> Outline:
        return outline_of(self.settings.vehicle, self.settings.harvest.carts.trailer)

    def decode_details(self, text: str) -> JobSetup:
        return self.harvest.decode_details(text)

    def world_on(self, land: HarvestParams, setup: JobSetup) -> CartWorld:
        settings, arguments = self.settings, self.arguments
        params = CartParams(
            sim_params(settings, self.ground), land, self.outline, settings.harvest.carts.trailer.track_m
        )
        condition, seed = settings.conditions[arguments.condition], arguments.seed + self.number
        return CartWorld(params, self.number - 1, setup.bays[self.number - 1], condition, seed)

    def make_judge(self, plan: Plan) -> CartJudge:
        settings, carts = self.settings, self.settings.harvest.carts
        wheels = towed_vehicle(settings)
        body = wheels.model_copy(update={"wheelbase_m": carts.trailer.drawbar_m, "cg_height_m": carts.cart.cg_height_m})
        job, bay = harvest_rules(settings, plan.details.job), plan.details.bays[self.number - 1]
        return CartJudge(CartRules(job, self.outline, wheels.packed(), body.packed(), bay))

    def make_reporter(self, plan: Plan) -> Reporter:
        from acres_ros.tasks.harvest.carts.results import CartReporter

        return CartReporter(self, plan)


class Hauling(Team):
    """The combine comes first."""

    mission: HarvestMission

    @cached_property
    def members(self) -> list[Mission]:
        combine, *carts = (self.mission.for_machine(name) for name in self.names)
        vars(combine).update(site=self.mission.site, policy=None)
        given: list[dict[str, Any]] = [
            {each.name: getattr(cart, each.name) for each in fields(Mission)} for cart in carts
        ]
        return [combine, *(CartMission(**own, harvest=self.mission) for own in given)]

    def dispatch(self, plan: Plan) -> tuple[Plan, Dispatcher, TrafficControl]:
        """From the combine's own plan. The plan that it returns has no supervisor."""
        own, settings = cast(HarvestSupervisor, plan.supervisor), self.mission.settings
        planner = CartPlanner(settings, own.survey.job, own.survey.space, own.outlook.trips, len(self.names) - 1)
        routes = plan.route, *map(standing_at, planner.bays)
        control = TrafficControl(settings.traffic, self.make_traffic(), routes, [own.survey.job.start, *planner.bays])
        dispatcher = Dispatcher(settings, planner, control, self.names, own.relief.crop)
        return Plan(plan.route, plan.details._replace(bays=tuple(planner.bays)), None, routes), dispatcher, control

    def plan(self) -> Plan:
        alone = (combine := self.members[0]).plan()
        own, (plan, dispatcher, control) = cast(HarvestSupervisor, alone.supervisor), self.dispatch(alone)
        own.relief.keep_off(dispatcher.kept_free)
        leader = combine.make_supervisor(alone)
        assert leader
        return plan._replace(supervisor=HaulingSupervisor(own, leader, dispatcher, control))

    def make_worlds(self, plan: Plan) -> list[World]:
        settings, combine = self.mission.settings.harvest, self.members[0].make_world(plan)
        hoppers = rows(Hopper, len(self.names) - 1, capacity_kg=settings.carts.cart.tanks * settings.combine.tank_kg)
        combine.compiled = combine.compiled._replace(land=(land := combine.compiled.land._replace(hoppers=hoppers)))
        return [combine, *(cast(CartMission, cart).world_on(land, plan.details) for cart in self.members[1:])]

    def tally(self, judges: Sequence[Judge], state: MissionState) -> None:
        state.coverage = judges[0].state.coverage

    def outcome(self, judges: Sequence[Judge], state: MissionState) -> Status:
        """Grain that stays in a cart has not been brought in."""
        is_stranded = any(cast(CartJudge, judge).monitors.before.load_kg > 0 for judge in judges[1:])
        return Status.PARTIAL if is_stranded else Status(judges[0].state.status)

    def make_reporter(self, plan: Plan) -> Reporter:
        from acres_ros.tasks.harvest.carts.results import HaulingReporter

        return HaulingReporter(self, plan)
