"""Users' drivers and tasks that subclass ours, with the usual mistakes."""

from mowing import Mowing, MowingMission

from acres_ros.control.drivers.base import Driver
from acres_ros.control.drivers.reference import ReferenceDriver
from acres_ros.core.records import new
from acres_ros.runtime.judge import Judge
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.status import MissionState
from acres_ros.runtime.task import Task
from acres_ros.tasks.harvest.driver import CombineDriver


class Slower(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        super().step(senses, ranges_m, request)
        request.ulc.cmd *= 0.7


class Raises(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        super().step(senses, ranges_m, request)
        if senses.step == 200:
            raise ValueError("a fault of the user's")


class Stateless(Driver):
    works_implement = True

    def follow(self, route):
        self.reference = CombineDriver(self.settings, self.ground)
        self.reference.follow(route)

    def step(self, senses, ranges_m, request):
        self.reference.step(senses, ranges_m, request)


class Delegating(Stateless):
    """It declares no senses, and has a new state for each route."""

    def follow(self, route):
        super().follow(route)
        self.state = self.reference.state


class Idle(Judge):
    def __init__(self):
        self.state = new(MissionState)

    def step(self, truth, work):
        pass


class Failing(Idle):
    def step(self, truth, work):
        if truth.distance_m > 5:
            raise ValueError("a fault of the user's")


def task_with(**methods):
    mission = type("Own", (MowingMission,), methods)
    return type("Own", (Mowing,), {"mission_type": lambda self: mission})


NoMission = type("NoMission", (Task,), {})
NoJudge = task_with(make_judge=Mission.make_judge)
PlansNothing = task_with(plan=lambda self: None)
PlanRaises = task_with(plan=lambda self: 1 / 0)
JudgeWithoutState = task_with(make_judge=lambda self, plan: Judge())
JudgeRaises = task_with(make_judge=lambda self, plan: Failing())
NeverEnds = task_with(make_judge=lambda self, plan: Idle())
