"""Plans missions on a cost table."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from acres_ros.control.plugins import PRECISE
from acres_ros.episode.batch import Batch, Start, steps_of
from acres_ros.episode.probes import SPECIFIED, Tester, with_times
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.missions.rehearsal import OWN_SEED, Rehearser
from acres_ros.missions.tables import Table, cost_table, prices_of, removals, why_removed
from acres_ros.planning.planners import REHEARSED, make_solver
from acres_ros.planning.scouting import NoRoute, Plan
from acres_ros.planning.solvers import Solver
from acres_ros.routing.route import Blocked, Route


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
        self._farm = farm
        self._settings, self._condition = survey.known(settings), condition
        self.table, self._rehearser = table or survey.table(farm, settings), None
        if survey.is_rehearsed:
            self._rehearser = Rehearser(farm, self._settings, condition, self.table, tester)
            self.planner = self._rehearser.planner
        else:
            self.planner = settings.planner(farm, prices_of(self.table, farm, settings))

    def _too_close(self, route: Route) -> list[tuple[int, Blocked]]:
        """The first turn at which the reference driver strays too near an obstacle, as it may do after a cusp."""
        if (route.directions > 0).all():
            return []
        settings = self._settings.nominal()
        batch = Batch(self._farm, settings, [Start(with_times(route, settings), self._condition, OWN_SEED)])
        for part in steps_of(batch):
            truth, legs = part["plant"]["truth"], part["tracker"]["state"]["leg"]
            for step in np.flatnonzero(
                (truth["obstacle_distance_m"] < settings.routing.tried_room_m) & (legs % 2 == 0)
            ):
                place = np.array([truth["x_m"][step], truth["y_m"][step]])
                return [(int(legs[step]), Blocked(place, "the driver came too close to an obstacle"))]
        return []

    def _tried(self, names: list[str], solve: Solver) -> Plan:
        """Where every way has such a turn, the plan that fits on paper stands: another driver may hold it."""
        if self.planner.is_hemmed_in:
            with suppress(NoRoute):
                return self.planner.plan(names, solve, self._too_close)
        return self.planner.plan(names, solve)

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
            plan = self._rehearser.plan(names) if self._rehearser else self._tried(names, solve)
        except NoRoute as refusal:
            raise NoRoute(
                f"{refusal} The condition {self._condition} removes {removals(self.table, settings)}."
            ) from None
        route = plan.route.with_figures(planned_objective_j=plan.cost - sum(plan.surcharges))
        return plan._replace(route=with_times(route, settings, t_ref_s, route.planned_time_s))
