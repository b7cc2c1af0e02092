"""The judge of a sampling mission. It has scouting's endings and rewards, and counts points in place of fields."""

import math

from acres_ros.control.supervisor import Arrival, Directive
from acres_ros.core.records import rows
from acres_ros.farm.model import Farm
from acres_ros.routing.route import Route
from acres_ros.runtime.settings import Settings
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.sampling.point_plan import PointPlan
from acres_ros.tasks.scouting.state import FieldState
from acres_ros.vehicle.body import STEP_S


def miss_m(arrival: Arrival, truth: Truth) -> float:
    return math.hypot(truth.x_m - arrival.x_m, truth.y_m - arrival.y_m)


class SamplingJudge(ScoutingJudge):
    def __init__(
        self, settings: Settings, farm: Farm, route: Route, stall: tuple[float, float], plan: PointPlan
    ) -> None:
        """The farm is the one with the crop that the mission may enter."""
        super().__init__(settings, farm, route, stall)
        course = self.compiled.course._replace(fields=rows(FieldState, len(plan.points)))
        self.compiled, self._reach_m = self.compiled._replace(course=course), settings.sampling.reach_m
        self.tracker.leaves_out, self.tracker.filled_at_j = True, -plan.used_j
        self._stall_s, self._limit_s, self._waiting = stall[0], route.time_limit_s, dict[int, tuple[float, float]]()
        self.sampled = dict(plan.earlier)  # The miss at each point whose wait is over
        for number in self.sampled:
            self._count(number)

    def _count(self, number: int) -> None:
        self.state.fields_scouted, self.state.last_scouted = self.state.fields_scouted + 1, number
        self.state.coverage = self.state.fields_scouted / len(self.compiled.course.fields)

    def _end_wait(self) -> None:
        """The time that a user's node takes beyond the dwell does not count against the limit."""
        tracker = self.tracker
        for number, (missed_m, due_s) in self._waiting.items():
            self._limit_s += max(tracker.steps * STEP_S - due_s, 0.0)
            self.sampled |= {number: missed_m} if missed_m <= self._reach_m else {}
        tracker.time_limit_s, tracker.stall_s, tracker.stall_from_step = self._limit_s, self._stall_s, tracker.steps
        self._waiting.clear()

    def obey(self, directive: Directive) -> None:
        super().obey(directive)
        if self._waiting and (directive.route or directive.arrival):
            self._end_wait()
        if arrival := directive.arrival:
            tracker, missed_m = self.tracker, miss_m(arrival, self.tracker.previous)
            self._waiting[arrival.number] = missed_m, tracker.steps * STEP_S + arrival.dwell_s
            tracker.time_limit_s, tracker.stall_s = math.inf, 0.0
            if missed_m <= self._reach_m:
                self._count(arrival.number)
