"""One run of an evaluation, done wherever a worker is: all that it needs travels with it."""

import tempfile
import time
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import shapely

from acres_ros.core.errors import BadInput
from acres_ros.core.files import code_digest
from acres_ros.core.outputs import cannot_write, is_out_of_room
from acres_ros.core.plugins import describe
from acres_ros.core.records import Floats, Rows, dtype_of
from acres_ros.episode.harvest_settings import HarvestSettings
from acres_ros.episode.settings import Settings
from acres_ros.evaluation.plugin_files import Versions, watcher
from acres_ros.evaluation.reach import reachable_fields
from acres_ros.farm.store import unpack_farm
from acres_ros.missions.arguments import Arguments, HarvestArguments
from acres_ros.missions.harvest.mission import HarvestMission, harvest_on
from acres_ros.missions.harvest.run import harvest_run
from acres_ros.missions.mission import Mission
from acres_ros.missions.plans import Plans, Survey, survey_for
from acres_ros.missions.results import DRIVER_FAILED, ERROR, NO_ROUTE, Ending, Result, make_result, result_without_drive
from acres_ros.missions.run import batch_of, drive_mission, write_log
from acres_ros.missions.story import Story
from acres_ros.missions.tables import Table
from acres_ros.planning.scouting import NoRoute
from acres_ros.recovery.directive import Directive
from acres_ros.recovery.plugins import load_plugins
from acres_ros.routing.route import Route
from acres_ros.sim.scenario import Scenario, load_scenario
from acres_ros.vehicle.signals import Commands

_TRACK_TOLERANCE_M = 0.15
Line = list[list[float]]


class Kit(NamedTuple):
    """What all jobs of an evaluation share."""

    code: str
    packed_farm: bytes
    settings: Settings
    tables: dict[Survey, Table]
    all_tracks: bool  # Else only those of failed runs
    logs: bool
    scenario: Scenario | None = None  # From a file, which a worker may not have
    harness_plugins: tuple[str, ...] = ()
    policy: bytes = b""  # The ONNX file of the driver under test
    watched: tuple[str, ...] = ()  # The users' plugins, whose files a worker reports
    evaluation: str = ""  # A name that no other has, since a cluster's workers outlive one

    def __hash__(self) -> int:
        return hash(self.packed_farm)


class Outcome(NamedTuple):
    result: Result
    plan: list[tuple[str, int, int]]  # Field, port and sense
    planned: Line
    driven: Line
    log: bytes = b""
    files: Versions | None = None  # Those that its worker has read since its last job


def _thinned(points: np.ndarray) -> Line:
    line = shapely.simplify(shapely.linestrings(np.vstack([points, points[-1]])), _TRACK_TOLERANCE_M, False)
    return shapely.get_coordinates(line).round(1).tolist()


class Driven(NamedTuple):
    result: Result
    said: dict[int, Directive]  # By stamp
    track: Floats
    requests: Rows[Commands]


def _log(mission: Mission, route: Route, driven: Driven) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder, "log"), mission, route, driven.said, driven.requests, driven.result)
        return Path(folder, "log").read_bytes()


def drive_job(mission: Mission, route: Route) -> Driven:
    batch, story, said = batch_of(mission, route), Story(route), dict[int, Directive]()
    started_s, parts, requests = time.perf_counter(), [], []
    for part in drive_mission(mission, batch, route, said):
        truth, state = part["plant"]["truth"], part["tracker"]["state"]
        parts.append(np.column_stack([truth["x_m"], truth["y_m"]]))
        requests.append(part["request"].copy())
        for number in np.unique(state["last_scouted"][state["fields_scouted"] > 0]):
            story.note_scouted(number)
    for directive in said.values():
        story.obey(directive)
    end, wall_s, ending = batch.episodes[0], time.perf_counter() - started_s, Ending(DRIVER_FAILED, batch.fault)
    step, assumed_m = int(end.plant.step), float(end.tracker.assumed_ground_m)
    result = make_result(mission, story, step, end.plant.truth, end.tracker.state, assumed_m, wall_s, ending)
    return Driven(result, said, np.vstack(parts), cast(Any, np.concatenate(requests, dtype=dtype_of(Commands))[:-1]))


class Bench:
    """A worker's farm, with the plans that it has made so far."""

    def __init__(self, kit: Kit) -> None:
        self._kit, self._farm = kit, unpack_farm(kit.packed_farm, "the evaluation")
        self._plans = cache(lambda key: Plans(self._farm, kit.settings, key.condition, kit.tables[key], key.tester))

    def _harvest(self, job: HarvestArguments) -> HarvestMission:
        assert isinstance(self._kit.settings, HarvestSettings)
        return replace(harvest_on(self._farm, self._kit.settings, job, Path()), policy=self._kit.policy)

    def _mission(self, job: Arguments) -> Mission:
        if isinstance(job, HarvestArguments):
            return self._harvest(job)
        fields = [self._farm.field(name) for name in job.field_names()]
        scenario = (self._kit.scenario if job.scenario else None) or load_scenario(job.scenario, job.seed)
        plans = self._plans(survey_for(job.condition, job.planner, job.driver))
        return Mission(job, self._kit.settings, self._farm, fields, scenario, plans, self._kit.policy)

    def not_driven(self, job: Arguments, status: str, reason: str) -> Outcome:
        return Outcome(result_without_drive(self._mission(job), status, reason), [], [], [])

    def _driven(self, job: Arguments) -> Outcome:
        if job.recovery_mode:
            load_plugins(self._kit.harness_plugins)
        if isinstance(job, HarvestArguments):
            return Outcome(harvest_run(self._harvest(job)), [], [], [])
        plan = (mission := self._mission(job)).make_plan()
        result, _, track, _ = whole = drive_job(mission, plan.route)
        if job.scenario:
            result["reachable_fields"] = reachable_fields(mission, plan.route)
        shown = self._kit.all_tracks or not result["success"]
        planned, driven = (_thinned(points) if shown else [] for points in (plan.route.points, track))
        stops = [(stop.field, stop.port, stop.sense) for stop in plan.stops]
        log = _log(mission, plan.route, whole) if self._kit.logs else b""
        return Outcome(result, stops, planned, driven, log)

    def run(self, job: Arguments) -> Outcome:
        try:
            return self._driven(job)
        except NoRoute as refusal:
            return self.not_driven(job, NO_ROUTE, str(refusal))
        except BadInput as error:
            return self.not_driven(job, ERROR, str(error))
        except Exception as error:
            if isinstance(error, OSError) and is_out_of_room(error):  # No fault of this run
                raise cannot_write(error) from error
            return self.not_driven(job, ERROR, describe(error))


def own_code() -> str:
    return code_digest(__name__)


_bench = lru_cache(1)(Bench)


def run_job(kit: Kit, job: Arguments) -> Outcome:
    if kit.code != own_code():
        raise BadInput("A worker has another version of acres_ros. Install the same one on every machine.")
    bench = _bench(kit)
    if not kit.watched:
        return bench.run(job)
    with watcher().watching(kit.evaluation, kit.watched) as files:
        outcome = bench.run(job)
    return outcome._replace(files=files)
