"""One run of a sweep, done wherever a worker is. Its mission has been checked, and travels without its farm."""

import dataclasses
import math
import pickle
from contextlib import nullcontext
from functools import lru_cache
from typing import NamedTuple

from acres_ros.control.drivers.base import is_onnx, users_driver
from acres_ros.control.drivers.policies import read_policy
from acres_ros.core.console import as_library
from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest
from acres_ros.core.outputs import as_refusal
from acres_ros.core.plugins import describe, users_class
from acres_ros.evaluation.plugin_files import watcher
from acres_ros.evaluation.pools import require_same_code
from acres_ros.farm.model import Farm
from acres_ros.farm.store import unpack_farm
from acres_ros.logs.drive import Drive
from acres_ros.logs.recording import run_mission
from acres_ros.recovery.modes.base import MODES
from acres_ros.recovery.plugins import load_plugins, named_plugins
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import ERROR
from acres_ros.runtime.task import load_task

REFUSED = "refused"  # The status of a run for which the command would exit with 2


class SweepInputs(NamedTuple):
    code: str
    packed_farms: dict[str, bytes]  # By their digests, since farms of two names may have one hash
    writes: bool  # Each run leaves its files in its `out`.
    plugins: tuple[str, ...]
    name: str  # No other sweep has it.


class SweepJob(NamedTuple):
    number: int
    task: str
    farm_digest: str
    settings_hash: str
    harness_modules: tuple[str, ...]  # Importing them registers the user's recovery modes.
    parts: bytes  # The mission's other fields. They may name a user's classes, so a worker unpickles them late.


def _harness_modules(mission: Mission) -> list[str]:
    if not (mode := getattr(mission.arguments, "recovery_mode", "")):
        return []
    own = users_class(f"{MODES[mode].__module__}:") if mode in MODES else ""
    return [*named_plugins(), *filter(None, [own.removesuffix(":")])]


def plugins_of(mission: Mission) -> list[str]:
    """The user's modules and `module:Class` names that its worker must import."""
    arguments = mission.arguments
    drivers = [users_driver(member.arguments.driver, arguments.task) for member in mission.members]
    named = [users_class(arguments.task), users_class(arguments.planner), *drivers]
    return [*filter(None, named), *_harness_modules(mission)]


def job_of(number: int, mission: Mission) -> SweepJob:
    arguments = mission.arguments
    parts = {each.name: getattr(mission, each.name) for each in dataclasses.fields(mission) if each.name != "farm"}
    parts["fields"] = {field.id: field.reason for field in mission.fields}
    if is_onnx(arguments.driver) and all(own.arguments.driver == arguments.driver for own in mission.members):
        parts["policy_file"] = read_policy(arguments.driver)
    hashes = digest(mission.farm.packed), mission.settings.hash()
    return SweepJob(number, arguments.task, *hashes, tuple(_harness_modules(mission)), pickle.dumps(parts))


def not_driven(status: str, reason: str) -> Result:
    return {"status": status, "success": False, "reason": reason}


@lru_cache(1)
def _farm_in(packed: bytes) -> Farm:
    return unpack_farm(packed, "the sweep")


def _mission_on(farm: Farm, job: SweepJob) -> Mission:
    """Its fields are that farm's own objects, since a task may tell them apart by identity."""
    task = load_task(job.task)  # Before the parts are read, since it finds the user's module
    parts, fields = pickle.loads(job.parts), []
    for name, reason in parts.pop("fields").items():
        field = farm.any_field(name)
        fields.append(field if field.reason == reason else dataclasses.replace(field, reason=reason))
    return task.mission_type_for(parts["arguments"])(farm=farm, fields=fields, **parts)


def run_sweep_job(shared: SweepInputs, job: SweepJob) -> Result:
    require_same_code(shared.code)
    try:
        with as_library(progress_after_s=math.inf):
            if job.harness_modules:
                load_plugins(job.harness_modules)
            mission = _mission_on(_farm_in(shared.packed_farms[job.farm_digest]), job)
            return run_mission(mission) if shared.writes else Drive(mission).run()
    except (BadInput, OSError) as error:
        return not_driven(REFUSED, str(as_refusal(error)))
    except Exception as error:
        return not_driven(ERROR, describe(error))


def run_sweep_job_on_dask(shared: SweepInputs, job: SweepJob) -> Result:
    """A cluster's worker outlives a sweep, so it refuses the next if a plugin that it has imported has changed."""
    with watcher().watching(shared.name, shared.plugins) if shared.plugins else nullcontext():
        return run_sweep_job(shared, job)
