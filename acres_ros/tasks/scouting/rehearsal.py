"""The rehearsed planner: it drives legs and then whole plans in the batch loop, before it commits to one."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.geometry.paths import Stretch
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.lane_graph import Stop, along_loop
from acres_ros.routing.planners import OPTIMAL, make_solver
from acres_ros.routing.route import Blocked, LegKind, NoRoute, Route
from acres_ros.routing.search import Vertices
from acres_ros.routing.tour_planner import KEPT_LEGS, TourPlan, TourPlanner
from acres_ros.runtime.judge import objective_j
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.cost_tables import Table, drive_of, objective_of, prices_of, why_removed
from acres_ros.tasks.scouting.probes import Probe, ProbeDriver, Start, episode_of, failure_of, probe_route
from acres_ros.tasks.scouting.refining import Refiner, Tour, Trial
from acres_ros.vehicle.body import STEP_S

OWN_SEED = -1  # No mission has it.


class Rehearsal(NamedTuple):
    tour: Tour
    route: Route
    drafts: list[DraftLeg]
    figures: dict[str, Any]
    surcharge: float  # For assumed ground


class Rehearser:
    """Give it nominal settings. No plan depends on those before it."""

    def __init__(self, farm: Farm, settings: Settings, condition: str, table: Table, probe_driver: ProbeDriver) -> None:
        self._settings = settings.model_copy(update={"routing": settings.routing.with_those_of(settings.rehearsal)})
        self._farm, self._condition, self._probe_driver, self._own = farm, condition, probe_driver, settings.rehearsal
        prices = prices_of(table, farm, settings, self._own.crop_j_per_m2)
        self.planner = TourPlanner(farm, prices, *self._settings.of_tours())
        self._lap_crop_m2 = {(drive.field, drive.sense): drive.crop_m2 for drive in table}
        self._try_leg = lru_cache(KEPT_LEGS)(self._drive_leg)

    def _on_loop(self, stop: Stop, from_m: float) -> list[DraftLeg]:
        """A flying start or finish. Home has none."""
        if not stop.field:
            return []
        field = self._farm.field(stop.field)
        from_m = field.ports[stop.port].s_m + stop.sense * from_m
        line = along_loop(field, from_m, stop.sense, self._settings.tables.flying_start_m)
        return [DraftLeg(LegKind.GOTO, "", [Stretch(line, 1)])]

    def _crushed(self, driven: Probe, loops: list[str]) -> Floats:
        truth = driven.truth
        areas_m2 = np.diff(truth["crop_crushed_m2"], prepend=truth["crop_crushed_m2"][0])
        crushed = np.column_stack([truth["x_m"], truth["y_m"], areas_m2 * self._own.crop_j_per_m2])[areas_m2 > 0]
        for name in filter(None, loops):
            loop = shapely.linestrings(self._farm.field(name).loop)
            shapely.prepare(loop)
            crushed = crushed[~shapely.dwithin(loop, shapely.points(crushed[:, :2]), self._own.on_loop_m)]
        return crushed

    def _drive_leg(self, start: Stop, way: Vertices, end: Stop) -> Trial | Blocked:
        settings, stretches = self._settings, self.planner.shaped(start, way, end)
        if isinstance(stretches, Blocked):
            return stretches
        before, after = self._on_loop(start, -settings.tables.flying_start_m), self._on_loop(end, 0.0)
        legs = [*before, DraftLeg(LegKind.RETURN, "", stretches), *after]  # The tracker never leaves such a leg.
        route = assemble(legs, self._farm.ground, settings.routing, ends_at_home=not after)
        from_m = route.legs[0].end_m if before else 0.0
        to_m = route.legs[len(before)].end_m - (0.0 if after else settings.task.home_reach_m)
        driven = probe_route(self._farm, settings, self._condition, route, (from_m, to_m), self._probe_driver)
        truth, drive = driven.truth, drive_of(driven, settings, [])
        places = np.column_stack([truth["x_m"], truth["y_m"]])
        if truth["obstacle_distance_m"].min() <= self._own.least_room_m:
            return Blocked(places[truth["obstacle_distance_m"].argmin()], "the rehearsal came too close to an obstacle")
        if why := why_removed(drive, settings):
            return Blocked(places[truth["rut_m"].argmax() if drive.arrived else -1], f"the rehearsal failed ({why})")
        crushed = self._crushed(driven, [start.field, end.field])
        return Trial(objective_of(drive, settings) + crushed[:, 2].sum() + self.planner.surcharge(way), crushed)

    def _rehearse(self, refiner: Refiner, tour: Tour) -> Rehearsal | None:
        """What does not fit, or fails, is closed."""
        settings, outcome = self._settings, self.planner.route(refiner.transits(tour))
        if isinstance(outcome, list):
            for leg, blocked in outcome:
                refiner.close(tour, leg, blocked)
            return None
        route = with_times(outcome[0], settings)
        surcharge = sum(self.planner.surcharge(way) for _, way, _ in refiner.transits(tour))
        start = Start(route, self._condition, self._probe_driver.seed, driver=self._probe_driver.name)
        (episode := episode_of(self._farm, settings, start)).run()
        truth, state = episode.truth, episode.judge.state
        loss_j, weight = truth.compaction_j + truth.slip_loss_j, settings.reward.ground_loss_weight
        figures = {
            "order": route.fields,
            "status": Status(state.status).name.lower(),
            "objective_j": objective_j(truth.fuel_j, loss_j, 0.0, weight),
            "crop_outside_m2": float(truth.crop_crushed_m2),
            "time_s": episode.step * STEP_S,
        }
        if state.status != Status.COMPLETE:
            refiner.close(tour, *failure_of(episode, route, "the rehearsal"))
        return Rehearsal(tour, route, outcome[1], figures, surcharge)

    def _price(self, rehearsal: Rehearsal) -> float:
        figures = rehearsal.figures
        price_j = figures["objective_j"] + self._own.crop_j_per_m2 * figures["crop_outside_m2"]
        return price_j + rehearsal.surcharge if figures["status"] == "complete" else math.inf

    def _chosen(self, refiner: Refiner, rehearsals: list[Rehearsal]) -> TourPlan:
        tour, route, drafts, figures, _ = min(rehearsals, key=self._price)
        stops, graph = [refiner.stops[number] for number in tour], refiner.graph
        for pair, transit in zip(pairwise((0, *tour, 0)), refiner.transits(tour), strict=True):
            if isinstance(trial := self._try_leg(*transit), Trial):
                graph.legs[pair] = trial.cost - trial.crushed[:, 2].sum() - self.planner.surcharge(transit[1])
        graph = graph._replace(laps=self.planner.lap_prices(refiner.stops))
        route = route.with_figures(planned_time_s=figures["time_s"])
        every = tuple(each.figures for each in rehearsals)
        return TourPlan(route, figures["objective_j"], stops, graph, list(tour), drafts, every)

    def plan(self, names: list[str]) -> TourPlan:
        """The plan's cost and graph are in J, without the prices of crop and assumed ground."""
        own, graph = self._own, self.planner.option_graph(names)
        crops_m2 = [self._lap_crop_m2[stop.field, stop.sense] for stop in self.planner.stops(names)[1:]]
        graph.laps[1:] += own.crop_j_per_m2 * np.array(crops_m2)
        refiner, rehearsals = Refiner(self.planner, graph, self._try_leg), list[Rehearsal]()
        first = make_solver(OPTIMAL, len(names), self._settings.planning)
        later = first if len(names) <= own.reordered_fields else refiner.in_the_last_order
        for number in range(own.rounds + self._settings.planning.max_replans):
            if refiner.refine(later if number else first) and number < own.rounds - 1:
                continue
            tours = refiner.finalists(later)[: own.finalists]
            rehearsals += filter(None, [self._rehearse(refiner, tour) for tour in tours])
            if any(math.isfinite(self._price(rehearsal)) for rehearsal in rehearsals):
                return self._chosen(refiner, rehearsals)
        raise NoRoute(f"No drivable route joins the fields {', '.join(names)}{refiner.reason}.")
