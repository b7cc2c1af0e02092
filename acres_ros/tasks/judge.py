"""The tracker of one vehicle, for Python callers."""

from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.farm.model import Farm
from acres_ros.recovery.directive import Directive
from acres_ros.routing.route import Route
from acres_ros.sim.state import Truth
from acres_ros.tasks.state import Rules, Status, Tracker, legs_of, make_course
from acres_ros.tasks.tracker import leave_route, track


class Judge:
    """Fill `truth`, call `judge`, and read `state`."""

    def __init__(self, rules: Rules, farm: Farm, route: Route, stall: tuple[float, float]) -> None:
        self._rules, self._course, self._names = rules, make_course(farm, route), route.fields
        self._tracker = new(Tracker, time_limit_s=route.time_limit_s, stall_s=stall[0], stall_m=stall[1])
        self.truth, self.state = new(Truth), self._tracker.state
        self._track = pinned(track)

    def obey(self, directive: Directive) -> None:
        self._tracker.given_up = directive.ends
        if route := directive.route:
            leave_route(self._rules, self._course, self._tracker)
            self._course = self._course._replace(path=route.path, legs=legs_of(route, self._names))

    @property
    def has_ended(self) -> bool:
        return int(self.state.status) != Status.RUNNING

    def judge(self) -> None:
        self._track(self._rules, self._course, self._tracker, self.truth)
