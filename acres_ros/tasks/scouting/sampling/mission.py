"""A scouting mission that halts at sample points."""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from acres_ros.control.supervisor import Supervisor
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output
from acres_ros.core.records import Rows
from acres_ros.farm.model import Farm, Field
from acres_ros.geometry.poses import Pose
from acres_ros.logs.resuming import nothing_left
from acres_ros.routing.planners import REHEARSED, make_solver
from acres_ros.routing.route import Leg, LegKind, NoRoute, Route
from acres_ros.routing.solvers import Solver
from acres_ros.runtime.arguments import ALL
from acres_ros.runtime.checks import check_choices
from acres_ros.runtime.mission import Plan, Stop
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.sim.things import Thing
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.tasks.scouting.planner import stand_in_for
from acres_ros.tasks.scouting.probes import ProbeDriver
from acres_ros.tasks.scouting.rehearsal import OWN_SEED
from acres_ros.tasks.scouting.resuming import judged_again
from acres_ros.tasks.scouting.sampling.job import Job
from acres_ros.tasks.scouting.sampling.judge import SamplingJudge
from acres_ros.tasks.scouting.sampling.patterns import PATTERNS, laid_out
from acres_ros.tasks.scouting.sampling.planner import Planned, PointPlanner
from acres_ros.tasks.scouting.sampling.point_plan import PointPlan, joined, pieces_of
from acres_ros.tasks.scouting.sampling.points import SamplePoint, read_points
from acres_ros.tasks.scouting.sampling.recovering import PointHarness
from acres_ros.tasks.scouting.sampling.results import SamplingReporter, left_out_in_words, planned_points
from acres_ros.tasks.scouting.sampling.site import row_fields, row_headings, with_open_crop
from acres_ros.tasks.scouting.sampling.supervisor import PointSupervisor
from acres_ros.tasks.scouting.supervisor import recovery_context


def _with_scout_legs(route: Route) -> Route:
    """For a scenario, whose `scout` leg is the way from a field's first point to its last."""
    legs = list[Leg]()
    for (kind, field), run in groupby(route.legs, lambda leg: leg[:2]):
        first, *others = run
        legs += [first, *(Leg(LegKind.SCOUT if field else kind, field, leg.end_m) for leg in others[-1:])]
    return route.with_figures(legs=legs)


@dataclass(frozen=True)
class SamplingMission(ScoutMission):
    @classmethod
    def check(cls, arguments: Any, settings: Settings, policy_file: bytes = b"") -> None:
        if arguments.points and arguments.pattern:
            raise BadInput("Give either `points` or `pattern`: a pattern lays out points of its own.")
        if arguments.fleet > 1 or arguments.planner == REHEARSED:
            unfit = "fleet" if arguments.fleet > 1 else f"the planner {REHEARSED}"
            raise BadInput(f"One vehicle visits the points, and each plan is driven on trial. Leave out {unfit}.")
        if arguments.pattern:
            check_choices(arguments, pattern=PATTERNS)
        super().check(arguments.model_copy(update={"fields": ""}), settings, policy_file)

    @classmethod
    def choose_fields(cls, farm: Farm, settings: Settings, arguments: Any) -> list[Field]:
        """Those that have points. A field needs no loop of its own for that."""
        names = arguments.field_names()
        is_all = names in ([], [ALL]) and not any(field.id in names for field in farm.fields)
        if is_all and (arguments.pattern or arguments.resume):
            return super().choose_fields(farm, settings, arguments)
        given = farm.fields if is_all else [farm.any_field(name) for name in names]
        if arguments.pattern or arguments.resume:
            return given
        theirs = {point.field for point in read_points(Path(arguments.points).expanduser(), farm, settings.sampling)}
        if not is_all and (empty := [name for name in names if name not in theirs]):
            raise BadInput(f"{arguments.points} has no point in or beside field {empty[0]!r}.")
        return [field for field in given if field.id in theirs]

    @cached_property
    def open_farm(self) -> Farm:
        return with_open_crop(self.farm, self.fields)

    def _points(self) -> list[SamplePoint]:
        arguments, settings = self.arguments, self.settings.sampling
        if arguments.pattern:
            return laid_out(arguments.pattern, self.farm, self.fields, settings)
        points, names = read_points(Path(arguments.points).expanduser(), self.farm, settings), arguments.field_names()
        names.append("")
        if others := sum(point.field not in names for point in points):
            say(f"note: the points in other fields than those given are left out: {others}")
        return [point for point in points if point.field in names]

    def job(self, points: list[SamplePoint]) -> Job:
        arguments, rows = self.arguments, row_fields(self.farm, self.fields, self.settings)
        driver, lanes = ProbeDriver(stand_in_for(arguments.driver), OWN_SEED), self.plans.by_energy
        settings = self.settings.nominal()
        return Job(
            self.farm, self.open_farm, rows, row_headings(rows), settings, arguments.condition, driver, lanes, points
        )

    def _outset(self) -> PointPlan:
        """With no route yet. A resumed mission takes its points from the earlier log."""
        if not self.arguments.resume:
            return PointPlan(self.start or self.farm.home, self._points(), [], [], [], 0.0)
        logged, judge, stopped, truth = judged_again(self)
        if any(
            getattr(logged.mission.arguments, name) != getattr(self.arguments, name) for name in ("points", "pattern")
        ):
            raise BadInput(
                f"A resumed mission keeps the work of {self.arguments.resume}. Leave out points and pattern."
            )
        start = self.start or stopped.pose
        is_home = math.dist(start[:2], self.farm.home[:2]) <= self.settings.task.home_reach_m
        used_j = 0.0 if is_home else judge.outset(start, float(truth.fuel_j)).used_j
        return PointPlan(
            start, logged.plan.details.points, [], [], list(cast(SamplingJudge, judge).sampled.items()), used_j
        )

    def _solver(self, halts: int) -> Solver:
        planning, most = self.settings.planning, self.settings.sampling.ways.full_search_points
        if halts > most:
            say(f"ordering {halts} points")
            rounds = {
                name: math.ceil(getattr(planning, name) * most / halts)
                for name in ("polish_rounds", "search_solutions")
            }
            planning = planning.model_copy(update=rounds)
        return make_solver(self.arguments.planner, halts, planning)

    def planned(self) -> tuple[Plan, Planned, Job]:
        arguments, outset, settings = self.arguments, self._outset(), self.settings
        job, numbers = self.job(outset.points), sorted({*range(len(outset.points))} - dict(outset.earlier).keys())
        self.check_start(self.open_farm.ground)
        say("planning")
        start: Pose | None = outset.start if self.start or arguments.resume else None
        with self.naming_slopes():
            planned = PointPlanner(job, numbers, outset.start).plan(self._solver, start, outset.used_j)
            reasons = [planned.reasons.get(number, "") for number in range(len(outset.points))]
            left_out = left_out_in_words(planned_points(outset._replace(reasons=reasons))).get("Not reached")
            if len(planned.reasons) == len(outset.points):
                raise NoRoute(f"No point can be reached. {left_out}.")
        if len(planned.pieces) <= 1 and math.dist(outset.start[:2], self.farm.home[:2]) <= settings.task.home_reach_m:
            raise nothing_left(self) if not numbers else NoRoute(f"No point is left that can be reached. {left_out}.")
        if left_out:
            say(f"note: the plan leaves out {len(planned.reasons)} of {len(reasons)} points. {left_out}")
        route, halts = joined(planned.pieces)
        details = outset._replace(reasons=reasons, halts=halts)
        route = self.with_time_to_recover(with_times(route, settings, arguments.t_ref_s))
        dwell_s = sum(outset.points[number].dwell_s for number in details.order)
        limit_s = route.time_limit_s + (0.0 if arguments.t_ref_s else dwell_s)
        route = route.with_figures(
            planned_time_s=route.planned_time_s + dwell_s,
            time_limit_s=max(limit_s, settings.resume.least_limit_s) if arguments.resume else limit_s,
            planned_objective_j=planned.objective_j,
        )
        return Plan(route, details), planned, job

    def plan(self) -> Plan:
        self.note_faults()
        plan = self.planned()[0]
        self.things(plan.route)  # Refuses a scenario that does not fit it.
        return plan

    def things(self, *routes: Route) -> Rows[Thing]:
        return super().things(*map(_with_scout_legs, routes))

    def omissions(self, plan: Plan) -> list[str]:
        points = zip(plan.details.points, plan.details.reasons, strict=True)
        return [f"the point {point.name}, since {reason}" for point, reason in points if reason]

    def stops(self, plan: Plan) -> list[Stop]:
        points, legs = plan.details.points, plan.route.legs
        return [
            Stop(points[number].name, legs[halt.legs - 1].end_m, points[number].dwell_s)
            for halt in plan.details.halts
            for number in halt.numbers
        ]

    def decode_details(self, text: str) -> Any:
        return PointPlan.stored(json.loads(text))

    def make_supervisor(self, plan: Plan) -> Supervisor:
        arguments, (_, points, _, halts, *_) = self.arguments, plan.details
        own = PointSupervisor(self.settings, points, pieces_of(plan.route, halts), arguments.wait_for_release)
        if not arguments.is_shielded:
            return own
        context = recovery_context(self.open_farm, self.settings, arguments.planner, lambda: self.plans)
        return PointHarness(context, plan.route, *self.recovery(context), own, cache(partial(self.job, points)))

    def make_judge(self, plan: Plan) -> SamplingJudge:
        return SamplingJudge(self.settings, self.open_farm, plan.route, self.stall, plan.details)

    def make_reporter(self, plan: Plan) -> Reporter:
        return SamplingReporter(self, plan)

    def write_plan(self, output: Output) -> str:
        from acres_ros.tasks.scouting.sampling.plan_report import report_plan  # Matplotlib would delay a mission.

        return report_plan(self, output)
