"""Plans missions on a cost table."""

import copy
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import REFERENCE, driver_names, users_driver
from acres_ros.farm.model import Farm
from acres_ros.geometry.poses import Pose
from acres_ros.routing.planners import REHEARSED, make_solver
from acres_ros.routing.route import Blocked, NoRoute, Route
from acres_ros.routing.slopes import are_steep
from acres_ros.routing.solvers import Solver
from acres_ros.routing.tour_planner import Shapes, TourPlan, TourPlanner
from acres_ros.routing.trips import OutOfRange, energy_of, in_trips
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.arguments import SCOUTING
from acres_ros.tasks.scouting.cost_tables import Table, cost_table, prices_of, removals, why_removed
from acres_ros.tasks.scouting.probes import SPECIFIED, ProbeDriver, Start, episode_of, failure_of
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


def stand_in_for(driver: str) -> str:
    """The reference driver stands in for a user's own in a rehearsal or a trial drive."""
    return driver if driver in driver_names(SCOUTING) and not users_driver(driver, SCOUTING) else REFERENCE


def table_key_for(condition: str, planner: str, driver: str) -> TableKey:
    return TableKey(condition, ProbeDriver(stand_in_for(driver), OWN_SEED) if planner == REHEARSED else SPECIFIED)


class Plans:
    """Any number of plans on one farm under one condition."""

    def __init__(
        self,
        farm: Farm,
        settings: Settings,
        condition: str,
        table: Table | None = None,
        probe_driver: ProbeDriver = SPECIFIED,
        shapes: Shapes | None = None,
    ) -> None:
        key = TableKey(condition, probe_driver)
        self._farm = farm
        self._settings, self._condition = key.known(settings), condition
        self._tries = settings.planning.tries_plans or farm.has_elevation
        self.table, self._rehearser = table or key.table(farm, settings), None
        self.planner = self.by_energy = TourPlanner(
            farm, prices_of(self.table, farm, self._settings), *self._settings.of_tours(), shapes
        )
        if key.is_rehearsed:
            self._rehearser = Rehearser(farm, self._settings, condition, self.table, probe_driver)
            self.planner = self._rehearser.planner

    def with_planner(self, planner: TourPlanner) -> "Plans":
        """For plans from a start."""
        plans = copy.copy(self)
        plans.by_energy = planner
        return plans

    def _trial(self, route: Route, driver: str, pose: Pose | None, room_m: float) -> list[tuple[int, Blocked]]:
        """The first turn that leaves less room than this, as one after a cusp may, or else the failure of the drive.

        If it asks for room, a turn must also keep within the slope limits.
        """
        settings, tries = self._settings.nominal(), self._tries
        if not tries and (route.directions > 0).all():
            return []
        start = Start(with_times(route, settings), self._condition, OWN_SEED, pose, driver=driver)
        vehicle = settings.vehicle.packed()
        for part in (episode := episode_of(self._farm, settings, start)).traces("truth", "state"):
            truth, legs = part["truth"], part["state"]["leg"]
            poses = np.column_stack([truth[name] for name in Pose._fields])
            faults = {"the driver came too close to an obstacle": truth["obstacle_distance_m"] < room_m}
            if room_m and self._farm.has_elevation:
                faults["the driver passed a slope limit"] = are_steep(self._farm.terrain, vehicle, 0.0, poses)
            for fault, is_at_fault in faults.items():
                for step in np.flatnonzero(is_at_fault & (legs % 2 == 0)):
                    return [(int(legs[step]), Blocked(poses[step, :2], fault))]
        has_failed = tries and episode.judge.state.status not in (Status.COMPLETE, Status.PARTIAL)
        return [failure_of(episode, route, "a trial drive")] if has_failed else []

    def _tried(
        self, planner: TourPlanner, names: list[str], solve: Solver, driver: str, start: Pose | None
    ) -> TourPlan:
        """Where every way has a tight turn, one that fits stands: another driver may hold it."""
        tries = self._tries
        check = partial(self._trial, driver=driver if tries else REFERENCE, pose=start)
        if planner.is_hemmed_in or tries:
            with suppress(NoRoute):
                return planner.plan(names, solve, partial(check, room_m=self._settings.routing.tried_room_m))
        return planner.plan(names, solve, partial(check, room_m=0.0) if tries else None)

    def _trip(self, start: Pose | None, names: list[str], planner: str, driver: str) -> TourPlan:
        """Only a trip from home with whole laps is rehearsed. A tour that is split needs costs of energy alone."""
        solve = make_solver(planner, len(self.by_energy.parts(names)), self._settings.planning)
        if start:
            return self.by_energy.starting_at(start, lambda own: self._tried(own, names, solve, driver, start))
        is_whole = not self._farm.has_elevation or self.by_energy.parts(self.by_energy.reachable(names)) == names
        if (
            self._rehearser
            and is_whole
            and energy_of(plan := self._rehearser.plan(names)) <= self._settings.chassis.range_j
        ):
            return plan
        return self._tried(self.by_energy, names, solve, driver, None)

    def _uses_reserve(self, route: Route, driver: str, start: Pose | None, used_j: float) -> bool:
        """By more than half, in a trial drive. A table leaves out what manoeuvres and stops take."""
        settings, chassis = self._settings.nominal(), self._settings.chassis
        if not settings.planning.tries_plans:
            return False
        capacity_j = (chassis.capacity_j + chassis.range_j) / 2
        trial = Start(with_times(route, settings), self._condition, OWN_SEED, start, 0.0, driver, capacity_j, used_j)
        (episode := episode_of(self._farm, settings, trial)).run()
        return episode.judge.state.status == Status.EMPTY

    def _in_trips(self, names: list[str], planner: str, driver: str, start: Pose | None, used_j: float) -> TourPlan:
        chassis = self._settings.chassis
        for share in self._settings.planning.range_shares:
            trips = in_trips(
                lambda pose, own: self._trip(pose or start, own, planner, driver), names, chassis, share, used_j
            )
            if energy_of(trips) + used_j < chassis.range_j / 2 or not self._uses_reserve(
                trips.route, driver, start, used_j
            ):
                return trips
        raise OutOfRange(f"The vehicle would run empty: a trip may use {chassis.in_words(chassis.range_j)}.")

    def plan(
        self,
        names: list[str],
        planner: str,
        t_ref_s: float = 0.0,
        driver: str = REFERENCE,
        start: Pose | None = None,
        used_j: float = 0.0,
    ) -> TourPlan:
        """`driver` makes the trial drives. With no start it leaves from home. `used_j` is gone from the charge."""
        settings = self._settings
        assert (planner == REHEARSED) == bool(self._rehearser), "these plans are of another planner's table"
        for name in names:
            reasons = {why_removed(drive, settings) for drive in self.table if drive.field == name}
            if reasons and all(reasons):
                raise NoRoute(
                    f"Field {name!r} cannot be scouted in the condition {self._condition}: both directions of its "
                    f"loop are removed ({', '.join(sorted(map(str, reasons)))})."
                )
        try:
            plan = self._in_trips(names, planner, driver, start, used_j)
        except OutOfRange:
            raise
        except NoRoute as refusal:
            if not any(why_removed(drive, settings) for drive in self.table):
                raise
            raise NoRoute(
                f"{refusal} The condition {self._condition} removes {removals(self.table, settings)}."
            ) from None
        route = plan.route.with_figures(planned_objective_j=energy_of(plan))
        return plan._replace(route=with_times(route, settings, t_ref_s, route.planned_time_s))
