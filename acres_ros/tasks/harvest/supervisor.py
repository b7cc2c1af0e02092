"""Plans a harvest, and then answers the machine's reports with its further routes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from acres_ros.control.supervisor import NEVER, Alarm, Directive, Supervisor, View
from acres_ros.core.console import say
from acres_ros.core.records import new
from acres_ros.routing.route import NoRoute
from acres_ros.tasks.harvest.arguments import BASELINE
from acres_ros.tasks.harvest.fields.crop import CELL_M2, Crop
from acres_ros.tasks.harvest.fields.job import Site
from acres_ros.tasks.harvest.planning.detours import DetourPlanner
from acres_ros.tasks.harvest.planning.reference import reference_plan
from acres_ros.tasks.harvest.planning.relief import ReliefPlanner
from acres_ros.tasks.harvest.planning.scraps import patches_in
from acres_ros.tasks.harvest.planning.settings import PassSettings
from acres_ros.tasks.harvest.planning.survey import FieldSurvey, HarvestProblem, JobSetup
from acres_ros.tasks.harvest.planning.trip_planner import MachineStatus
from acres_ros.tasks.harvest.planning.underway import Underway
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import pose_in


def listed_patches(site: Site, crop: Crop, least_m2: float) -> Iterator[dict[str, Any]]:
    """Of standing crop, each with its area and a place in it."""
    for number, field in enumerate(site.fields):
        for points in patches_in(crop, number, least_m2):
            x_m, y_m = points[np.argmin(np.hypot(*(points - points.mean(axis=0)).T))].tolist()
            yield {"field": field.id, "area_m2": round(len(points) * CELL_M2), **site.farm.datum.place(x_m, y_m)}


class HoldLimit(Supervisor):
    """Ends a harvest that the shield has held for too long. An agent that finds its own way has no other supervisor."""

    def __init__(self, settings: PassSettings) -> None:
        self._passes, self.wake_steps = settings, round(settings.wake_s / STEP_S)
        self.alarm = new(Alarm, step=self.wake_steps, held_steps=NEVER)

    def set_alarm(self, view: View) -> None:
        self.alarm.step = (view.step // self.wake_steps + 1) * self.wake_steps

    def is_held_too_long(self, view: View) -> bool:
        """Also sets the alarm for the next look."""
        self.set_alarm(view)
        return bool(view.shield.held_steps * STEP_S > self._passes.blocked_s)

    def notice(self, view: View) -> Directive | None:
        return Directive(ends=self.is_held_too_long(view))


class HarvestSupervisor(HoldLimit):
    """The rain's start and the time limit follow from the reference's plan in the dry, whichever planner drives."""

    def __init__(
        self,
        problem: HarvestProblem,
        planner: str,
        progress: Callable[[str], None] = lambda _: None,
        begun: Underway | None = None,
    ) -> None:
        settings, day, rains, survey = problem.settings.harvest, problem.day, problem.level.rains, FieldSurvey(problem)
        super().__init__(settings.passes)
        dry, rain_s = survey.forecast(math.inf), math.inf
        inputs, self.trips, outlook = reference_plan(survey, survey.inputs(progress), settings.passes)
        limit_s = settings.limits.time_limit_factor * outlook.time_s
        if rains:
            rain_s = float(np.interp(day.rain_at_share, [0, *outlook.shares], [0, *outlook.times_s]))
            limit_s += dry.rain_s
        if planner == BASELINE:
            self.trips = DetourPlanner(survey.skills(), inputs, dry, is_naive=True)
        self.trips.expect(survey.forecast(problem.forecast_start_s(rain_s)), limit_s)
        self._elapsed_s = begun.elapsed_s if begun else 0.0
        if begun:
            self.trips.begin_at(begun)
        if rains or planner == BASELINE or begun:
            outlook = self.trips.outlook()
        if begun:
            limit_s = max(settings.limits.time_limit_factor * outlook.time_s, problem.settings.resume.least_limit_s)
            limit_s += dry.rain_s if rains else 0.0
        if not (route := (begun and begun.rest) or self.trips.next_trip()):
            raise NoRoute("All that the machine can reach has been cut, and it stands on the lot.")
        self.route = route.with_figures(
            planned_time_s=outlook.time_s, planned_objective_j=outlook.fuel_j, time_limit_s=limit_s
        )
        self.outlook, self.survey = outlook, survey
        climate = day.climate._replace(rain_start_s=rain_s, elapsed_s=self._elapsed_s)
        self.job_setup = JobSetup(survey.job, climate, *(begun[:2] if begun else ()))
        if crop := self.trips.left_crop:
            self.job_setup = self.job_setup._replace(
                left_out=tuple(listed_patches(problem.site, crop, settings.hills.listed_m2))
            )

    def notice(self, view: View) -> Directive | None:
        """A moving machine is answered at once, since a new route would start where it is now."""
        if self.is_held_too_long(view) or self.trips.is_over:
            return Directive(ends=True)
        return None if view.driver_state.is_done or view.driver_state.is_full else self.decide(view)

    @property
    def relief(self) -> ReliefPlanner:
        """The trips of a harvest with carts."""
        assert isinstance(self.trips, ReliefPlanner)
        return self.trips

    def status_in(self, view: View) -> MachineStatus:
        senses, work = view.senses, view.driver_state
        return MachineStatus(
            self._elapsed_s + view.step * STEP_S,
            pose_in(senses.odometry),
            float(work.progress_m),
            bool(work.is_done),
            bool(work.is_full),
            float(senses.implement.tank_kg),
            bool(senses.weather.rain_mm_per_h),
        )

    def decide(self, view: View) -> Directive:
        try:
            return Directive(route=self.trips.wake(self.status_in(view)))
        except NoRoute as refusal:
            say(f"the harvest is given up: {refusal}")
            return Directive(ends=True)
