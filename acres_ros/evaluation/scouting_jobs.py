"""A scouting mission as a job of an evaluation."""

import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import shapely

from acres_ros.control.drivers.base import Playback
from acres_ros.control.supervisor import Directive
from acres_ros.core.records import Floats, dtype_of
from acres_ros.evaluation.jobs import JobRunner, Line, Outcome, SharedInputs
from acres_ros.geometry.boxes import corners_of
from acres_ros.logs.recording import write_log
from acres_ros.recovery.plugins import load_plugins
from acres_ros.recovery.recovery_history import RecoveryHistory
from acres_ros.routing.reroute import Closure
from acres_ros.routing.route import Route
from acres_ros.routing.tour_planner import Shapes
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import Result, with_machine
from acres_ros.sim.scenario import load_scenario
from acres_ros.sim.things import box_of
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.tasks.scouting.planner import Plans, table_key_for
from acres_ros.tasks.scouting.results import make_result
from acres_ros.vehicle.signals import Commands

_TRACK_TOLERANCE_M = 0.15


def _thinned(points: np.ndarray) -> Line:
    line = shapely.simplify(shapely.linestrings(np.vstack([points, points[-1]])), _TRACK_TOLERANCE_M, False)
    return shapely.get_coordinates(line).round(1).tolist()


def reachable_fields(mission: ScoutMission, route: Route) -> list[str]:
    """The fields whose loop the lanes lead to, and back from, without meeting a thing that stays.

    A thing on the loop itself does not make its field unreachable.
    """
    closures = []
    for thing in mission.things(route):
        if not thing.leaves:
            shape = shapely.Polygon(corners_of(box_of(thing)))
            closures.append(Closure(shape.buffer(mission.settings.vehicle.width_m / 2), shapely.Polygon()))
    farm = mission.farm
    planner = mission.plans.planner.from_pose(farm.home, closures, farm.ground, mission.settings.recovery.attach_m)
    return planner.reachable(route.fields)


class Driven(NamedTuple):
    result: Result
    said: dict[int, Directive]  # By step
    track: Floats
    playback: Playback


def drive_job(mission: Mission, route: Route, keeps_requests: bool = True) -> Driven:
    episode, history, said = mission.episode(Plan(route)), RecoveryHistory(route), dict[int, Directive]()
    started_s, episode.said, parts, requests = time.perf_counter(), said, [], bytearray()
    is_shielded = mission.arguments.is_shielded
    for part in episode.traces("truth", *["state"] * is_shielded, *["request"] * keeps_requests):
        parts.append(np.column_stack([part["truth"]["x_m"], part["truth"]["y_m"]]))
        requests += part["request"].tobytes() if keeps_requests else b""
        if is_shielded:
            for number in np.unique(part["state"]["last_scouted"][part["state"]["fields_scouted"] > 0]):
                history.note_scouted(number)
    for directive in said.values():
        history.obey(directive)
    wall_s, tracker = time.perf_counter() - started_s, cast(ScoutingJudge, episode.judge).tracker
    ended = episode.step, episode.truth, tracker.state, float(tracker.assumed_ground_m), tracker.hills
    given: Any = np.frombuffer(requests, dtype_of(Commands))[:-1]
    playback = Playback(given, episode.driver.needs_filter)
    result = make_result(mission, history, *ended, wall_s, episode.ending)
    return Driven(with_machine(result, mission, episode.truth, tracker.waiting), said, np.vstack(parts), playback)


def _log(mission: Mission, route: Route, driven: Driven) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder, "log"), mission, Plan(route), driven.playback, driven.said, driven.result)
        return Path(folder, "log").read_bytes()


class ScoutingJobRunner(JobRunner):
    """It keeps the plans that it has made so far."""

    def __init__(self, shared: SharedInputs) -> None:
        super().__init__(shared)
        settings, tables, shapes = shared.settings, shared.tables, Shapes()
        self._plans = cache(
            lambda key: Plans(self.farm, settings, key.condition, tables[key], key.probe_driver, shapes)
        )

    def mission(self, job: Any) -> ScoutMission:
        shared, fields = self.shared, [self.farm.field(name) for name in job.field_names()]
        scenario = (shared.scenario if job.scenario else None) or load_scenario(job.scenario, job.seed)
        plans = self._plans(table_key_for(job.condition, job.planner, job.driver))
        return ScoutMission(job, shared.settings, self.farm, fields, scenario, shared.policy, shared_plans=plans)

    def drive(self, job: Any) -> Outcome:
        if job.recovery_mode:
            load_plugins(self.shared.harness_plugins)
        tour = (mission := self.mission(job)).plan_tour()
        result, _, track, _ = whole = drive_job(mission, tour.route, self.shared.logs)
        if job.scenario:
            result["reachable_fields"] = reachable_fields(mission, tour.route)
        shown = self.shared.all_tracks or not result["success"]
        planned, driven = (_thinned(points) if shown else [] for points in (tour.route.points, track))
        stops = [(stop.field, stop.port, stop.sense) for stop in tour.stops]
        return Outcome(result, stops, planned, driven, _log(mission, tour.route, whole) if self.shared.logs else b"")
