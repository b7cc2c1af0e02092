"""Plans missions on a cost table."""

from typing import NamedTuple

from acres_ros.control.plugins import PRECISE
from acres_ros.episode.probes import SPECIFIED, Tester, with_times
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.missions.rehearsal import OWN_SEED, Rehearser
from acres_ros.missions.tables import Table, cost_table, prices_of, removals, why_removed
from acres_ros.planning.planners import REHEARSED, make_solver
from acres_ros.planning.scouting import NoRoute, Plan


class Survey(NamedTuple):
    """What sets one cost table apart from the others of a farm."""

    condition: str
    tester: Tester = SPECIFIED

    @property
    def is_rehearsed(self) -> bool:
        return self.tester != SPECIFIED

    def known(self, settings: Settings) -> Settings:
        return settings.nominal() if self.is_rehearsed else settings

    def table(self, farm: Farm, settings: Settings) -> Table:
        return cost_table(farm, self.known(settings), self.condition, self.tester)


def survey_for(condition: str, planner: str, driver: str) -> Survey:
    """The reference driver stands in for a user's own in a rehearsal."""
    return Survey(condition, Tester(driver == PRECISE, OWN_SEED) if planner == REHEARSED else SPECIFIED)


class Plans:
    """Any number of plans on one farm under one condition."""

    def __init__(
        self, farm: Farm, settings: Settings, condition: str, table: Table | None = None, tester: Tester = SPECIFIED
    ) -> None:
        survey = Survey(condition, tester)
        self._settings, self._condition = survey.known(settings), condition
        self.table, self._rehearser = table or survey.table(farm, settings), None
        if survey.is_rehearsed:
            self._rehearser = Rehearser(farm, self._settings, condition, self.table, tester)
            self.planner = self._rehearser.planner
        else:
            self.planner = settings.planner(farm, prices_of(self.table, farm, settings))

    def plan(self, names: list[str], planner: str, t_ref_s: float = 0.0) -> Plan:
        settings = self._settings
        assert (planner == REHEARSED) == bool(self._rehearser), "these plans are of another planner's survey"
        for name in names:
            reasons = {why_removed(drive, settings) for drive in self.table if drive.field == name}
            if all(reasons):
                raise NoRoute(
                    f"Field {name!r} cannot be scouted in the condition {self._condition}: both directions of its "
                    f"loop are removed ({', '.join(sorted(map(str, reasons)))})."
                )
        try:
            solve = make_solver(planner, len(names), settings.planning)
            plan = self._rehearser.plan(names) if self._rehearser else self.planner.plan(names, solve)
        except NoRoute as refusal:
            raise NoRoute(
                f"{refusal} The condition {self._condition} removes {removals(self.table, settings)}."
            ) from None
        route = plan.route.with_figures(planned_objective_j=plan.cost - sum(plan.surcharges))
        return plan._replace(route=with_times(route, settings, t_ref_s, route.planned_time_s))
