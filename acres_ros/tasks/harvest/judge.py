"""The monitors of one harvest, for Python callers."""

from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.recovery.directive import Directive
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.monitors import monitor
from acres_ros.tasks.harvest.state import HarvestRules, Monitors
from acres_ros.tasks.state import Status


class HarvestJudge:
    """Fill `truth` and `crop`, call `judge`, and read `state` and `tally`."""

    def __init__(self, rules: HarvestRules, time_limit_s: float) -> None:
        self._rules, self._monitors = rules, new(Monitors)
        self._monitors.tracker.time_limit_s = time_limit_s
        self.truth, self.crop, self.state = new(Truth), new(Yield), self._monitors.state
        self.tally, self._monitor = self._monitors.tally, pinned(monitor)

    def obey(self, directive: Directive) -> None:
        self._monitors.tracker.given_up = directive.ends

    @property
    def has_ended(self) -> bool:
        return int(self.state.status) != Status.RUNNING

    def judge(self) -> None:
        self._monitor(self._rules, self._monitors, self.truth, self.crop)
