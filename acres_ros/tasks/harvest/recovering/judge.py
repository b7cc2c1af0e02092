"""The judge of a harvest that may have to recover."""

from acres_ros.control.supervisor import Directive
from acres_ros.recovery.recovery_history import RecoveryHistory
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.judge import HarvestJudge
from acres_ros.tasks.harvest.planning.settings import DetourSettings
from acres_ros.tasks.harvest.state import HarvestRules


class RecoveryJudge(HarvestJudge):
    """It keeps the recoveries for the result, and allows time for each. A harvest with none keeps its time limit."""

    def __init__(self, rules: HarvestRules, route: Route, settings: DetourSettings) -> None:
        super().__init__(rules, route.time_limit_s)
        self.history, self._settings = RecoveryHistory(route), settings

    def obey(self, directive: Directive) -> None:
        super().obey(directive)
        if directive.decision:
            self.history.obey(directive)
            if len(self.history.decisions) <= self._settings.most_extras:
                self.watchdog.time_limit_s += self._settings.extra_s
