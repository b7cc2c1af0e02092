"""A scouting mission whose arguments have all been checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from acres_ros.control.drivers.base import REFERENCE, Driver, driver_names
from acres_ros.control.drivers.reference import ReferenceDriver
from acres_ros.control.supervisor import Supervisor
from acres_ros.core.cache import T, remembered
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import code_digest
from acres_ros.core.outputs import Output
from acres_ros.farm.ground import Ground, deep_in_crop
from acres_ros.geometry.poses import Pose
from acres_ros.llm.client import check_endpoint
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.modes import Mode
from acres_ros.recovery.modes.base import CLASSICAL, MENU, MODES, NONE, mode_params, options_for, require_modes
from acres_ros.recovery.plugins import LOCAL_PLANNERS, SKILLS, load_plugins
from acres_ros.recovery.scene import RecoveryContext
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.planners import make_solver, our_planners, users_planner
from acres_ros.routing.route import Route
from acres_ros.routing.tour_planner import TourPlan
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import PLAN_FILES
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.runtime.team import Team
from acres_ros.sim.scenario import Scenario, load_scenario
from acres_ros.sim.settings import Mismatch
from acres_ros.tasks.scouting.arguments import SCOUTING, ScoutingArguments
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.planner import Plans, stand_in_for, table_key_for
from acres_ros.tasks.scouting.results import ScoutingReporter
from acres_ros.tasks.scouting.resuming import resumed_route
from acres_ros.tasks.scouting.state import Outset
from acres_ros.tasks.scouting.supervisor import recovery_context, recovery_for


def checked_mode(arguments: ScoutingArguments, scenario: Scenario) -> str:
    """The mission's recovery mode. Empty stands for no shield and no harness."""
    usual = MENU if arguments.model or arguments.model_url else CLASSICAL if arguments.is_shielded else ""
    if not (name := arguments.recovery_mode or scenario.recovery.mode or usual):
        return ""
    load_plugins()
    require_modes(name, scenario.recovery.mode)
    if scenario.local_planner not in LOCAL_PLANNERS:
        raise unknown("local planner", scenario.local_planner, LOCAL_PLANNERS)
    LOCAL_PLANNERS[scenario.local_planner].skills()
    if arguments.model or arguments.model_url or (name != NONE and MODES[name].needs_model):
        check_endpoint(arguments.model_url, arguments.model)
    if name != NONE:
        mode_params(name, options_for(name, **dict(scenario.recovery)))
    return name


@dataclass(frozen=True)
class ScoutMission(Mission):
    plan_files = PLAN_FILES
    starts_anywhere = True

    arguments: ScoutingArguments
    shared_plans: Plans | None = None  # With other missions on this farm, in this condition

    @classmethod
    def check(cls, arguments: Any, settings: Settings, policy_file: bytes = b"") -> None:
        super().check(arguments, settings, policy_file)
        if arguments.wait_for_release and not arguments.visits_points:
            raise BadInput("`wait_for_release` is for a mission with `points` or a `pattern`.")
        make_solver(arguments.planner, len(arguments.field_names()), settings.planning)
        checked_mode(arguments, load_scenario(arguments.scenario, arguments.seed))

    def completed(self) -> Self:
        mode = checked_mode(self.arguments, self.scenario)
        return replace(self, arguments=self.arguments.model_copy(update={"recovery_mode": mode}))

    @property
    def stall(self) -> tuple[float, float]:
        """The seconds in which the vehicle must drive so many metres. With no recovery there is no such rule."""
        recovery, recovers = self.settings.recovery, self.arguments.recovery_mode not in ("", NONE)
        return (self.scenario.limits.stall_s or recovery.stall_s) if recovers else 0.0, recovery.stall_m

    @cached_property
    def plans(self) -> Plans:
        key = table_key_for(self.arguments.condition, self.arguments.planner, self.arguments.driver)
        return self.shared_plans or Plans(self.farm, self.settings, key.condition, probe_driver=key.probe_driver)

    def _planned(self, names: list[str], start: Pose | None, used_j: float = 0.0) -> TourPlan:
        arguments = self.arguments
        with self.naming_slopes():
            driver = stand_in_for(arguments.driver)
            return self.plans.plan(names, arguments.planner, arguments.t_ref_s, driver, start, used_j)

    def with_time_to_recover(self, route: Route) -> Route:
        recovery, t_ref_s = self.settings.recovery, self.arguments.t_ref_s or route.planned_time_s
        limit_s = recovery.time_limit_t_refs * t_ref_s + recovery.time_limit_extra_s
        return route.with_figures(time_limit_s=limit_s) if self.stall[0] else route

    def plan_tour(self) -> TourPlan:
        tour = self._planned([field.id for field in self.fields], self.start)
        return tour._replace(route=self.with_time_to_recover(tour.route))

    def _resumed(self) -> Plan:
        route, outset = resumed_route(self, self.plans, lambda *job: self._planned(*job).route)
        route = with_times(route, self.settings, self.arguments.t_ref_s)
        route = route.with_figures(
            planned_objective_j=self.plans.planner.per_m * route.legs[-1].end_m,
            time_limit_s=max(route.time_limit_s, self.settings.resume.least_limit_s),
        )
        return Plan(self.with_time_to_recover(route), outset)

    def make_team(self) -> Team:
        from acres_ros.tasks.scouting.fleet.team import Fleet

        return Fleet(self)

    def note_faults(self) -> None:
        arguments, settings = self.arguments, self.settings
        condition = settings.conditions[arguments.condition]
        if arguments.is_external and (condition != condition.with_sound_vehicle() or settings.mismatch != Mismatch()):
            say("note: a condition's faults and a mismatch are not passed to an external simulator")

    def check_start(self, ground: Ground) -> None:
        if self.start and deep_in_crop(ground, *self.start[:2], self.settings.routing.route_crop_depth_m):
            raise BadInput("The start lies deep in crop, where a scout may not drive.")

    def _announced(self, work: Callable[[], T]) -> T:
        _ = self.plans  # Its table reports its own progress.
        say("planning")
        return work()

    def _route(self) -> Route:
        """Runs that differ only in their seed share it. A recovery needs the planner, so that is made now."""
        arguments, driver = self.arguments, stand_in_for(self.arguments.driver)
        if self.shared_plans or arguments.is_shielded or users_planner(arguments.planner):
            return self._announced(self.plan_tour).route
        job = [field.id for field in self.fields], self.start, arguments.condition, arguments.planner, arguments.t_ref_s
        code = (place.partition(":")[0] for place in (__name__, *our_planners(), driver_names(SCOUTING)[driver]))
        inputs = self.farm.hash, self.settings.hash(), repr((*job, driver)), *map(code_digest, dict.fromkeys(code))
        return remembered("routes", lambda: self._announced(self.plan_tour).route, *inputs)

    def plan(self) -> Plan:
        self.note_faults()
        self.check_start(self.ground)
        outset = Outset(self.start) if self.start else None
        plan = self._announced(self._resumed) if self.arguments.resume else Plan(self._route(), outset)
        self.things(plan.route)  # Refuses a scenario that does not fit it.
        return plan

    def decode_details(self, text: str) -> Outset | list[Pose] | None:
        """Those of a fleet are its bays."""
        stored = super().decode_details(text)
        if self.arguments.fleet > 1:
            return [Pose(*bay) for bay in stored]
        return Outset(Pose(*stored[0]), *stored[1:]) if stored else None

    def start_of(self, plan: Plan | None) -> Pose:
        if plan and self.machine:
            return plan.details[self.number]
        return plan.details.start if plan and plan.details else self.farm.home

    def make_driver(self) -> Driver:
        """A local planner may bring a learned skill for some kinds of leg."""
        skills = LOCAL_PLANNERS[self.scenario.local_planner].skills() if self.arguments.is_shielded else {}
        if not (policies := {kind: policy for kind in SKILLS if (policy := skills.get(kind, self.policy))}):
            return ReferenceDriver(self.settings, self.ground) if self.policy else super().make_driver()
        if not self.policy and (name := self.arguments.driver) != REFERENCE:
            raise BadInput(f"Learned skills hand over to the reference driver, so they cannot run with {name}.")
        return self.route_policy_driver(policies)

    def make_supervisor(self, plan: Plan) -> Supervisor | None:
        return self.make_harness(self.recovery_context(), plan.route) if self.arguments.is_shielded else None

    def recovery_context(self) -> RecoveryContext:
        return recovery_context(self.farm, self.settings, self.arguments.planner, lambda: self.plans)

    def recovery(self, context: RecoveryContext) -> tuple[Mode | None, PassSource]:
        arguments, scenario = self.arguments, self.scenario
        options = options_for(arguments.recovery_mode, **dict(scenario.recovery))
        return recovery_for(arguments, context, options, scenario.local_planner, self.settings.model)

    def make_harness(self, context: RecoveryContext, route: Route) -> Harness:
        return Harness(context, route, *self.recovery(context))

    def make_judge(self, plan: Plan) -> ScoutingJudge:
        wanted = [field.id for field in self.fields if self.farm.has_elevation or self.machine]
        if self.machine:
            return ScoutingJudge(self.settings, self.farm, plan.route, (0, 0), wanted=wanted, bay=self.start_of(plan))
        return ScoutingJudge(self.settings, self.farm, plan.route, self.stall, outset=plan.details, wanted=wanted)

    def make_reporter(self, plan: Plan) -> Reporter:
        return ScoutingReporter(self, plan)

    def write_plan(self, output: Output) -> str:
        from acres_ros.tasks.scouting.fleet.plan_report import report_fleet_plan
        from acres_ros.tasks.scouting.plan_report import report_plan  # Matplotlib would delay a mission's start.

        return report_fleet_plan(self.team, output) if self.team else report_plan(self, output)
