"""Plans the tours of a fleet: from home at first, and from wherever the machines stand once one has failed."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.console import Progress
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, along_arc, beside
from acres_ros.recovery.modes.base import NONE
from acres_ros.routing.checks import Misfit, Room, misfit_at
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import NoRoute, Route
from acres_ros.routing.solvers import OptionGraph
from acres_ros.routing.tour_planner import TourPlanner, reached
from acres_ros.runtime.stages import with_times
from acres_ros.tasks.scouting.fleet.bays import Bays, boxes_at
from acres_ros.tasks.scouting.fleet.sharing import Outlook, share_fields
from acres_ros.tasks.scouting.planner import stand_in_for

if TYPE_CHECKING:
    from acres_ros.tasks.scouting.mission import ScoutMission


class Standing(NamedTuple):
    """A machine that can take on fields."""

    pose: Pose  # Where it will be free for them,
    busy_s: float  # and when
    used_j: float  # Of its charge, by then


class FleetPlanner:
    def __init__(self, mission: "ScoutMission", drivers: Sequence[str]) -> None:
        self._mission, self._settings, self._plans = mission, mission.settings, mission.plans
        self._drivers, self.bays = [*map(stand_in_for, drivers)], Bays(mission.farm, mission.settings)
        self._wrecks, self.per_m = dict[int, Geometry](), self._plans.by_energy.per_m
        self._in_the_way = list[Geometry]()  # The wrecks that close their lanes

    def _in_seconds(self, graph: OptionGraph) -> OptionGraph:
        """A lap takes as long as it did when it was driven for the cost table."""
        per_s = self._plans.planner.per_m * self._settings.driver.cruise_mps
        driven_s = {drive.field: drive.time_s for drive in self._plans.table if drive.field and not drive.stuck}
        laps_s = np.array([0.0, *(driven_s.get(graph.fields[group], np.nan) for group in graph.groups[1:])])
        is_driven = np.isfinite(graph.laps + laps_s)
        return graph._replace(legs=graph.legs / per_s, laps=np.where(is_driven, laps_s, graph.laps / per_s))

    def _shares(self, names: list[str], graphs: Sequence[OptionGraph], busy_s: Sequence[float]) -> list[list[str]]:
        """Each machine has a graph from its own start. A field in several parts goes with its first."""
        graphs, planner = [*map(self._in_seconds, graphs)], self._plans.planner
        outlooks = [Outlook(time_s, graph.legs[0]) for graph, time_s in zip(graphs, busy_s, strict=True)]
        shares = [
            {graphs[0].fields[part] for part in parts}
            for parts in share_fields(graphs[0], outlooks, self._settings.fleet)
        ]
        return [[name for name in names if share.intersection(planner.parts([name])[:1])] for share in shares]

    def first_routes(self) -> list[Route]:
        """It also chooses the bays."""
        mission, planner, count = self._mission, self._plans.planner, len(self._drivers)
        names, progress = [field.id for field in mission.fields], Progress("planning")
        reachable = planner.reachable(names)
        if len(reachable) < len(names) and not (reachable and mission.farm.has_elevation):
            self._plans.plan(names, mission.arguments.planner)  # Its refusal names the field and the cause.
        progress("sharing the fields")
        tours = list[Route | None]()
        for number, share in enumerate(
            self._shares(reachable, [planner.option_graph(reachable)] * count, [0.0] * count)
        ):
            progress(f"tour {number + 1} of {count}")
            plan = self._plans.plan(share, mission.arguments.planner, driver=self._drivers[number]) if share else None
            tours.append(plan.route if plan else None)
        progress.done()
        return [
            with_times(route, self._settings).with_figures(
                planned_objective_j=tour.planned_objective_j if tour else 0.0
            )
            for route, tour in zip(self.bays.choose(tours), tours, strict=True)
        ]

    def note_wreck(self, machine: int, pose: Pose) -> None:
        self._wrecks[machine] = shapely.polygons(boxes_at(self._settings.vehicle, np.array([pose])))[0]
        if self._mission.arguments.recovery_mode == NONE or not self._can_be_passed(pose):
            self._in_the_way.append(self._wrecks[machine])

    def _can_be_passed(self, wreck: Pose) -> bool:
        """Whether another fits beside it, off the crop, with room before and after to swing out and back."""
        settings, room = self._settings, self.bays.room_among([], [*self._wrecks.values()])
        reach_m = settings.fleet.passing_lengths * settings.vehicle.length_m
        for side in (1, -1):
            abreast = beside(wreck, side * (settings.vehicle.width_m + settings.routing.wary_margin_m))
            poses = [along_arc(abreast, 0.0, at_m) for at_m in np.arange(-reach_m, reach_m, SPACING_M)]
            corners = boxes_at(settings.vehicle, np.array(poses)).reshape(-1, 2)
            is_off_crop = classes_at(room.ground, corners).max() < GroundClass.EDGE_BAND
            if is_off_crop and all(misfit_at(room, pose) == Misfit.NONE for pose in poses):
                return True
        return False

    def _room_of(self, machine: int) -> Room:
        others = [
            self.bays.shape(bay) for number, bay in enumerate(self.bays.poses) if number not in (machine, *self._wrecks)
        ]
        return self.bays.room_among(others, [*self._wrecks.values()])

    def _is_in_bay(self, machine: int, pose: Pose) -> bool:
        return math.dist(pose[:2], self.bays.poses[machine][:2]) < self._settings.task.home_reach_m

    def to_bay(self, machine: int, route: Route) -> Route:
        """With its times. A machine whose bay is blocked parks at home."""
        with suppress(NoRoute):
            route = self.bays.to_bay(self.bays.poses[machine], route, self._room_of(machine))
        return with_times(route, self._settings)

    def _planner(self, goes_round: bool) -> TourPlanner:
        """It may go round the wrecks that close their lanes by other lanes. It leaves all others to the recovery."""
        recovery, reach_m = self._settings.recovery, self._settings.vehicle.width_m / 2
        wrecks = self._in_the_way if goes_round else []
        closures = [
            Closure(wreck.buffer(reach_m + recovery.close_margin_m), wreck.buffer(recovery.close_entries_m))
            for wreck in wrecks
        ]
        return self._plans.by_energy.avoiding(closures, self.bays.room_among([], wrecks).ground)

    def _graph_from(self, pose: Pose, names: list[str]) -> OptionGraph | None:
        def attempt(planner: TourPlanner) -> OptionGraph:
            graph = planner.option_graph(names)
            if np.isinf(graph.legs[0, 0]) or len(reached(graph)) < len(graph.fields):
                raise NoRoute("No way leads to every field and home.")
            return graph

        with suppress(NoRoute):
            return self._planner(goes_round=False).starting_at(pose, attempt)
        return None

    def shares_from(self, machines: dict[int, Standing], names: list[str]) -> dict[int, list[str]]:
        """A machine that finds no way onto the lanes is left out."""
        found = {machine: self._graph_from(standing.pose, names) for machine, standing in machines.items()}
        graphs = {machine: graph for machine, graph in found.items() if graph}
        busy_s = [machines[machine].busy_s for machine in graphs]
        return dict(zip(graphs, self._shares(names, [*graphs.values()], busy_s), strict=True)) if graphs else {}

    def route_from(self, machine: int, standing: Standing, names: list[str]) -> Route:
        """Round the machines that have failed, if other lanes lead there. Raises `NoRoute`."""

        mission, is_in_bay = self._mission, self._is_in_bay(machine, standing.pose)

        def planned(goes_round: bool) -> Route:
            plans, driver = self._plans.with_planner(self._planner(goes_round)), self._drivers[machine]
            start = (mission.farm.home if goes_round else None) if is_in_bay else standing.pose
            route = plans.plan(names, mission.arguments.planner, 0.0, driver, start, standing.used_j).route
            if is_in_bay:
                route = self.bays.from_bay(standing.pose, route, self._room_of(machine))
            return self.to_bay(machine, route)

        with suppress(NoRoute):
            return planned(goes_round=True)
        return planned(goes_round=False)
