"""A scouting mission with several machines."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from acres_ros.control.traffic_control import TrafficControl
from acres_ros.core.console import say
from acres_ros.runtime.judge import Judge
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.status import MissionState, Status
from acres_ros.runtime.team import Team
from acres_ros.tasks.scouting.fleet.planning import FleetPlanner
from acres_ros.tasks.scouting.fleet.results import FleetReporter
from acres_ros.tasks.scouting.fleet.scout import Scout
from acres_ros.tasks.scouting.fleet.supervisor import FleetSupervisor
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.mission import ScoutMission


class Fleet(Team):
    mission: ScoutMission

    def plan(self) -> Plan:
        """The time limit is that of one machine that does it all, since all others may fail."""
        mission, settings = self.mission, self.mission.settings
        planner = FleetPlanner(mission, [member.arguments.driver for member in self.members])
        say("planning")
        with mission.naming_slopes():
            routes = planner.first_routes()
        whole_s = sum(route.planned_time_s for route in routes)
        whole = routes[0].with_figures(planned_time_s=whole_s, time_limit_s=settings.task.time_limit_factor * whole_s)
        routes = [route.with_figures(time_limit_s=mission.with_time_to_recover(whole).time_limit_s) for route in routes]
        mission.things(*routes)  # Refuses a scenario that does not fit it.
        scouts = []
        for number, route in enumerate(routes):
            context = mission.recovery_context()._replace(timed=partial(planner.to_bay, number))
            scouts.append(Scout(self.names[number], settings, route, mission.make_harness(context, route)))
        control = TrafficControl(settings.traffic, self.make_traffic(), routes, planner.bays.poses)
        supervisor = FleetSupervisor(settings, mission.ground, planner, control, scouts)
        return Plan(routes[0], planner.bays.poses, supervisor, tuple(routes))

    def tally(self, judges: Sequence[Judge], state: MissionState) -> None:
        """A checkpoint counts whichever machine has passed it, and a field once any machine has scouted it."""
        courses = [cast(ScoutingJudge, judge).compiled.course for judge in judges]
        covered, fields = np.any([course.checkpoints["covered"] for course in courses], axis=0), courses[0].fields
        state.coverage = min(np.add.reduceat(covered, fields["first_checkpoint"], dtype=int) / fields["checkpoints"])
        state.fields_scouted = np.any([course.fields["scouted"] for course in courses], axis=0).sum()

    def outcome(self, judges: Sequence[Judge], state: MissionState) -> Status:
        if all(judge.state.status == Status.FAILED for judge in judges):
            return Status.BLOCKED
        return Status.COMPLETE if state.fields_scouted == len(self.mission.fields) else Status.PARTIAL

    def make_reporter(self, plan: Plan) -> Reporter:
        return FleetReporter(self, plan)
