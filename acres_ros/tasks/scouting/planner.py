"""Plans missions on a cost table."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import REFERENCE, driver_names, users_driver
from acres_ros.farm.model import Farm
from acres_ros.routing.planners import REHEARSED, make_solver
from acres_ros.routing.route import Blocked, NoRoute, Route
from acres_ros.routing.solvers import Solver
from acres_ros.routing.tour_planner import TourPlan, TourPlanner
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.tasks.scouting.arguments import SCOUTING
from acres_ros.tasks.scouting.cost_tables import Table, cost_table, prices_of, removals, why_removed
from acres_ros.tasks.scouting.probes import SPECIFIED, ProbeDriver, Start, episode_of
from acres_ros.tasks.scouting.rehearsal import OWN_SEED, Rehearser


class TableKey(NamedTuple):
    """What sets one cost table apart from the others of a farm."""

    condition: str
    probe_driver: ProbeDriver = SPECIFIED

    @property
    def is_rehearsed(self) -> bool:
        return self.probe_driver != SPECIFIED

    def known(self, settings: Settings) -> Settings:
        return settings.nominal() if self.is_rehearsed else settings

    def table(self, farm: Farm, settings: Settings) -> Table:
        return cost_table(farm, self.known(settings), self.condition, self.probe_driver)


def table_key_for(condition: str, planner: str, driver: str) -> TableKey:
    """The reference driver stands in for a user's own in a rehearsal."""
    is_ours = driver in driver_names(SCOUTING) and not users_driver(driver, SCOUTING)
    rehearser = ProbeDriver(driver if is_ours else REFERENCE, OWN_SEED)
    return TableKey(condition, rehearser if planner == REHEARSED else SPECIFIED)


class Plans:
    """Any number of plans on one farm under one condition."""

    def __init__(
        self,
        farm: Farm,
        settings: Settings,
        condition: str,
        table: Table | None = None,
        probe_driver: ProbeDriver = SPECIFIED,
    ) -> None:
        key = TableKey(condition, probe_driver)
        self._farm = farm
        self._settings, self._condition = key.known(settings), condition
        self.table, self._rehearser = table or key.table(farm, settings), None
        if key.is_rehearsed:
            self._rehearser = Rehearser(farm, self._settings, condition, self.table, probe_driver)
            self.planner = self._rehearser.planner
        else:
            self.planner = TourPlanner(farm, prices_of(self.table, farm, settings), *settings.of_tours())

    def _too_close(self, route: Route) -> list[tuple[int, Blocked]]:
        """The first turn at which the reference driver strays too near an obstacle, as it may do after a cusp."""
        if (route.directions > 0).all():
            return []
        settings = self._settings.nominal()
        start = Start(with_times(route, settings), self._condition, OWN_SEED)
        for part in episode_of(self._farm, settings, start).traces():
            truth, legs = part["truth"], part["state"]["leg"]
            for step in np.flatnonzero(
                (truth["obstacle_distance_m"] < settings.routing.tried_room_m) & (legs % 2 == 0)
            ):
                place = np.array([truth["x_m"][step], truth["y_m"][step]])
                return [(int(legs[step]), Blocked(place, "the driver came too close to an obstacle"))]
        return []

    def _tried(self, names: list[str], solve: Solver) -> TourPlan:
        """Where every way has such a turn, the plan that fits on paper stands: another driver may hold it."""
        if self.planner.is_hemmed_in:
            with suppress(NoRoute):
                return self.planner.plan(names, solve, self._too_close)
        return self.planner.plan(names, solve)

    def plan(self, names: list[str], planner: str, t_ref_s: float = 0.0) -> TourPlan:
        settings = self._settings
        assert (planner == REHEARSED) == bool(self._rehearser), "these plans are of another planner's table"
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
