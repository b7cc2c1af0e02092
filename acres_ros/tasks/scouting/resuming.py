"""What an interrupted scouting mission has done, and the route for what it has left."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import copy_of
from acres_ros.geometry.poses import Pose
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.resuming import Stopped, earlier_of, nothing_left, place_on_route, rest_of, steps_of
from acres_ros.logs.routes import directive_in
from acres_ros.logs.steps import MessageJudge
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.planner import Plans
from acres_ros.tasks.scouting.state import Outset


def judged_again(mission: Mission) -> tuple[LoggedMission, ScoutingJudge, Stopped, Truth]:
    logged = earlier_of(mission)
    judging, route, directive = MessageJudge(logged.mission, logged.plan), logged.plan.route, Directive()
    judge = cast(ScoutingJudge, judging.judge)
    for messages in steps_of(logged, ()):
        judging.take(messages, directive)
        route, directive = directive.route or route, directive_in(messages)
    if judge.state.status == Status.COMPLETE:
        raise nothing_left(mission)
    truth = judging.step.truth
    pose = Pose(float(truth.x_m), float(truth.y_m), float(truth.yaw_rad))
    return logged, judge, Stopped(route, int(judge.tracker.place.index), pose), copy_of(truth)


def _drive_on(judge: ScoutingJudge, stopped: Stopped, truth: Truth, point: int) -> None:
    """Credits the part of the route that the vehicle drove after its log ended."""
    path = stopped.route.path
    for before, at in zip(path[stopped.point : point], path[stopped.point + 1 : point + 1], strict=True):
        truth.x_m, truth.y_m, truth.yaw_rad, truth.speed_mps = at.x_m, at.y_m, at.yaw_rad, at.direction
        truth.distance_m += at.s_m - before.s_m
        judge.step(truth, None)


def resumed_route(
    mission: Mission, plans: Plans, plan: Callable[[list[str], Pose, float], Route]
) -> tuple[Route, Outset]:
    """A vehicle that still stands on its route goes on along it. From elsewhere it first drives to its unfinished lap.

    `plan` gives a route through fields from a pose, with so much of the charge used.
    """
    (_, judge, stopped, truth), settings = judged_again(mission), mission.settings
    start, old = mission.start or stopped.pose, stopped.route
    if (point := place_on_route(settings.resume, stopped, start)) is not None:
        _drive_on(judge, stopped, truth, point)
    leg = int(judge.state.leg)
    outset = judge.outset(start, float(truth.fuel_j))
    if point is None and math.dist(start[:2], mission.farm.home[:2]) <= settings.task.home_reach_m:
        outset = outset._replace(used_j=0.0)  # Whoever has brought it home has filled it up.
    left = [field.id for field in mission.fields if field.id not in outset.scouted]
    if point is not None and (set(left) <= {each.field for each in old.legs[leg:] if each.kind == LegKind.SCOUT}):
        return rest_of(settings.resume, old, point, leg), outset
    if old.legs[leg].kind != LegKind.SCOUT or old.legs[leg].field not in left:
        return plan(left, start, outset.used_j), outset
    lap = rest_of(settings.resume, old, stopped.point if point is None else point, leg).up_to(1)
    if point is None:
        lap = plans.planner.lead_in(start, lap.legs[0].field, lap.pose_at(0.0)).then(lap, halts=False)
    used_j = outset.used_j + plans.planner.per_m * lap.legs[-1].end_m
    rest = plan([name for name in left if name != old.legs[leg].field], lap.pose_at(np.inf), used_j)
    return lap.then(rest, halts=False), outset
