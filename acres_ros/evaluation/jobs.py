"""One run of an evaluation, done wherever a worker is: all that it needs travels with it."""

from functools import lru_cache
from typing import Any, NamedTuple

from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import cannot_write, is_out_of_room
from acres_ros.core.plugins import describe
from acres_ros.evaluation.plugin_files import Versions, watcher
from acres_ros.evaluation.pools import require_same_code
from acres_ros.farm.store import unpack_farm
from acres_ros.routing.route import NoRoute
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import Result, result_without_drive
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.status import ERROR, NO_ROUTE
from acres_ros.sim.scenario import Scenario
from acres_ros.tasks.scouting.cost_tables import Table
from acres_ros.tasks.scouting.planner import TableKey

Line = list[list[float]]


class SharedInputs(NamedTuple):
    """What all jobs of an evaluation share."""

    runner: "type[JobRunner]"
    code: str
    packed_farm: bytes
    settings: Settings
    tables: dict[TableKey, Table]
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


class JobRunner:
    """A worker's farm, and the way in which one kind of evaluation drives a job on it."""

    def __init__(self, shared: SharedInputs) -> None:
        self.shared, self.farm = shared, unpack_farm(shared.packed_farm, "the evaluation")

    def mission(self, job: Any) -> Mission:
        raise NotImplementedError

    def drive(self, job: Any) -> Outcome:
        raise NotImplementedError

    def not_driven(self, job: Arguments, status: str, reason: str) -> Outcome:
        return Outcome(result_without_drive(self.mission(job), status, reason), [], [], [])

    def run(self, job: Arguments) -> Outcome:
        try:
            return self.drive(job)
        except NoRoute as refusal:
            return self.not_driven(job, NO_ROUTE, str(refusal))
        except BadInput as error:
            return self.not_driven(job, ERROR, str(error))
        except Exception as error:
            if isinstance(error, OSError) and is_out_of_room(error):  # No fault of this run
                raise cannot_write(error) from error
            return self.not_driven(job, ERROR, describe(error))


@lru_cache(1)
def _runner(shared: SharedInputs) -> JobRunner:
    return shared.runner(shared)


def run_job(shared: SharedInputs, job: Arguments) -> Outcome:
    require_same_code(shared.code)
    runner = _runner(shared)
    if not shared.watched:
        return runner.run(job)
    with watcher().watching(shared.evaluation, shared.watched) as files:
        outcome = runner.run(job)
    return outcome._replace(files=files)
