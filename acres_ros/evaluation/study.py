"""An evaluation whose arguments have all been checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.outputs import out_folder
from acres_ros.evaluation.pools import check_workers
from acres_ros.evaluation.references import NAME, Key, Reference, read_references, shipped_references
from acres_ros.evaluation.splits import Splits, splits_of
from acres_ros.evaluation.suite import SuiteMission, recovery_missions, single_field_missions, suite_missions
from acres_ros.farm.model import Farm
from acres_ros.recovery.modes.base import NONE
from acres_ros.routing.planners import BASELINES, OPTIMAL, make_solver
from acres_ros.runtime.arguments import names_in
from acres_ros.runtime.farms import built_folder, open_farm
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.resolving import checked_settings
from acres_ros.runtime.settings import Settings
from acres_ros.sim.scenario import RANDOM, load_scenario
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.mission import checked_mode

SINGLE_FIELD, SUITE, RECOVERY = "single-field", "suite", "recovery"


class Request(NamedTuple):
    """The flags of `acres eval`. Lists are comma-separated, and empty for the kind's own."""

    farm: str = "demo"
    out: str = ""
    config: str = ""
    planner: str = ""
    driver: str = "reference"
    condition: str = ""
    missions: str = ""
    seed: int | None = None
    references: str = ""
    freeze: bool = False
    fresh: bool = False
    log_episodes: bool = False
    workers: int | None = None
    scheduler: str = ""
    recovery_mode: str = ""
    scenario: str = ""
    model: str = ""
    model_url: str = ""
    vehicle: str = "ranger"


@dataclass(frozen=True)
class Study:
    kind: str
    request: Request
    out: Path
    settings: Settings
    farm: Farm
    splits: Splits
    seed: int
    missions: list[SuiteMission]
    planners: list[str]
    conditions: list[str]
    modes: list[str]  # "" is no shield
    scenario: str
    references: dict[Key, Reference]  # Those that are frozen
    references_file: Path
    notes: list[str]


def _frozen(request: Request, path: Path, farm: Farm, settings: Settings) -> tuple[dict[Key, Reference], list[str]]:
    """--freeze adds to the file, unless it is --fresh too."""
    if request.fresh:
        return {}, []
    if path.exists() or (request.references and not request.freeze):
        return read_references(path, farm, settings), []
    return ({}, []) if request.freeze else shipped_references(farm, settings)


def make_study(kind: str, request: Request) -> Study:
    shared = {name: getattr(request, name) for name in ("farm", "vehicle", "config", "driver", "model", "model_url")}
    shared["seed"] = request.seed or 0
    settings = checked_settings(ScoutingArguments.parse(shared))
    planners = names_in(request.planner) or ([*BASELINES] if kind == SUITE else [OPTIMAL])
    conditions = names_in(request.condition) or (settings.evaluation.conditions if kind == SUITE else ["dry"])
    for choice in (*({"planner": name} for name in planners), *({"condition": name} for name in conditions)):
        checked_settings(ScoutingArguments.parse(shared | choice))
    scenario = request.scenario or RANDOM * (kind == RECOVERY)
    modes = [
        checked_mode(
            ScoutingArguments.parse(shared | {"scenario": scenario, "recovery_mode": name}), load_scenario(scenario, 0)
        )
        for name in names_in(request.recovery_mode) or [""]
    ]
    if kind == RECOVERY:
        modes = list(dict.fromkeys([*modes, NONE]))
        if len(planners) > 1:
            raise BadInput("This evaluation compares recovery modes, with one planner.")
    elif len(modes) > 1:
        raise BadInput("Several recovery modes are compared by `acres eval recovery`.")
    check_workers(request.workers, request.scheduler)
    out, farm = out_folder(request.out, kind), open_farm(request.farm, settings.for_the_farm())
    names, (splits, notes) = [field.id for field in scoutable_fields(farm)], splits_of(farm, settings.evaluation)
    seed = settings.evaluation.seed if request.seed is None else request.seed
    if kind == RECOVERY:
        missions, notes = recovery_missions(names, splits, settings.evaluation, seed), []
    elif kind == SUITE:
        missions, more_notes = suite_missions(splits, settings.evaluation, seed)
        notes += more_notes
    else:
        seed = request.seed or 0
        asked = [farm.field(name).id for name in names_in(request.missions)]
        missions = single_field_missions(asked or names, splits, seed)
        notes = [f"Field {field.id} is not scoutable: {field.reason}." for field in farm.fields if field.reason]
    by_id = {mission.id: mission for mission in missions}
    if missing := [name for name in names_in(request.missions) if name not in by_id]:
        raise unknown("mission", missing[0], by_id)
    missions = [by_id[name] for name in names_in(request.missions)] or missions
    for planner in planners:
        make_solver(planner, max(len(mission.fields) for mission in missions), settings.planning)
    built = built_folder(request.farm, settings.for_the_farm())
    path = Path(request.references).expanduser() if request.references else built / NAME
    references, more_notes = _frozen(request, path, farm, settings)
    notes += more_notes
    return Study(
        kind,
        request,
        out,
        settings,
        farm,
        splits,
        seed,
        missions,
        planners,
        conditions,
        modes,
        scenario,
        references,
        path,
        notes,
    )
