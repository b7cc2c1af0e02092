"""Runs an evaluation: the reference runs first, and then the others against them."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

from acres_ros.control.drivers.base import REFERENCE, is_onnx, users_driver
from acres_ros.control.drivers.policies import read_policy
from acres_ros.core.console import say
from acres_ros.core.files import digest, package_digest, require_writable
from acres_ros.core.outputs import Output
from acres_ros.evaluation.jobs import Outcome, SharedInputs
from acres_ros.evaluation.references import NAME, Key, Reference, freeze, write_references
from acres_ros.evaluation.scouting_jobs import ScoutingJobRunner
from acres_ros.evaluation.study import SINGLE_FIELD, Study
from acres_ros.evaluation.suite import SuiteMission
from acres_ros.evaluation.workers import open_workers
from acres_ros.recovery.plugins import named_plugins
from acres_ros.routing.planners import OPTIMAL, users_planner
from acres_ros.runtime.arguments import listed
from acres_ros.runtime.status import ERROR
from acres_ros.sim.scenario import RANDOM, load_scenario
from acres_ros.tasks.scouting.arguments import SCOUTING, ScoutingArguments
from acres_ros.tasks.scouting.cost_tables import removals
from acres_ros.tasks.scouting.planner import TableKey, table_key_for

_EPISODES, _LOG_NAMES = "episodes", f"*_{'[0-9a-f]' * 6}.mcap"


class Evaluation(NamedTuple):
    outcomes: list[Outcome]
    removed: dict[str, str]  # By the cost table of each condition


class Runner:
    """Use it as a context. Its journal goes only if the block ends well, so draft the results and commit within."""

    def __init__(self, study: Study, output: Output) -> None:
        self._study, self._output, self._resources = study, output, ExitStack()
        self._logs: dict[str, Path] = {}
        request = study.request
        if request.freeze:
            with Output(study.references_file.parent, [study.references_file.name], wait=True, merges=True):
                output.check([] if self._freezes_into_out else [NAME])
        if request.log_episodes:
            require_writable(study.out / _EPISODES)
            output.check(f"{_EPISODES}/{path.name}" for path in (study.out / _EPISODES).glob(_LOG_NAMES))

    @property
    def _freezes_into_out(self) -> bool:
        return self._study.references_file.resolve() == (self._study.out / NAME).resolve()

    def commit(self) -> None:
        self._output.commit(self._logs)

    def __enter__(self) -> "Runner":
        study, request = self._study, self._study.request
        harness_plugins = named_plugins() if any(study.modes) else []
        plugins = [
            *filter(None, (*map(users_planner, study.planners), users_driver(request.driver, SCOUTING))),
            *harness_plugins,
        ]
        policy = read_policy(request.driver) if is_onnx(request.driver) else b""
        scenario = None if study.scenario in ("", RANDOM) else load_scenario(study.scenario, 0)

        def make_shared() -> SharedInputs:
            choices = product(study.conditions, [OPTIMAL, *study.planners], [request.driver])
            tables = {
                key: key.table(study.farm, study.settings) for key in dict.fromkeys(starmap(table_key_for, choices))
            }
            all_tracks = study.kind == SINGLE_FIELD
            return SharedInputs(
                ScoutingJobRunner,
                package_digest(),
                study.farm.packed,
                study.settings,
                tables,
                all_tracks,
                request.log_episodes,
                scenario,
                tuple(harness_plugins),
                policy,
            )

        of_study = (study.kind, study.farm.hash, study.farm.name, study.settings.hash(), str(request.log_episodes))
        inputs = (*of_study, repr(scenario), policy)
        self._workers = self._resources.enter_context(
            open_workers(self._output, inputs, plugins, request.driver, make_shared, request.workers, request.scheduler)
        )
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.__exit__(*error)  # type: ignore[arg-type]

    def _job(
        self,
        mission: SuiteMission,
        condition: str,
        planner: str,
        driver: str,
        t_ref_s: float | None = None,
        mode: str = "",
    ) -> ScoutingArguments:
        is_reference, request = (planner, driver, mode) == (OPTIMAL, REFERENCE, ""), self._study.request
        recovery = {
            "scenario": self._study.scenario,
            "recovery_mode": mode,
            "model": request.model,
            "model_url": request.model_url,
        }
        return ScoutingArguments(
            farm=self._study.request.farm,
            vehicle=self._study.request.vehicle,
            config=self._study.request.config,
            fields=listed(mission.fields),
            planner=planner,
            driver=driver,
            condition=condition,
            seed=mission.seed,
            t_ref_s=0.0 if is_reference else t_ref_s or 0.0,
            out="",
        ).model_copy(update=recovery if mode else {})

    def _keep_log(self, job: ScoutingArguments, outcome: Outcome) -> Outcome:
        if not outcome.log:
            return outcome
        words = re.sub(
            r"\W+", "_", f"{job.fields[:60]} {job.planner} {job.condition} {job.recovery_mode}", flags=re.ASCII
        )
        name = f"{words}_{digest(job.model_dump_json(exclude={'farm', 'config'}))[:6]}.mcap"
        self._workers.journal.log_of(name).write_bytes(outcome.log)
        return outcome._replace(result=outcome.result | {"log": f"{_EPISODES}/{name}"}, log=b"")

    def _run(self, title: str, jobs: Iterable[ScoutingArguments]) -> dict[ScoutingArguments, Outcome]:
        outcomes = self._workers.run(title, jobs, self._keep_log)
        names = [outcome.result["log"] for outcome in outcomes.values() if "log" in outcome.result]
        self._logs |= {name: self._workers.journal.log_of(name) for name in names}
        return outcomes

    def _references(self) -> tuple[dict[Key, Reference], dict[ScoutingArguments, Outcome]]:
        study, references = self._study, dict(self._study.references)
        jobs = {
            key: self._job(mission, condition, OPTIMAL, REFERENCE)
            for condition, mission in product(study.conditions, study.missions)
            if (key := (mission.fields, condition, mission.seed)) not in references or study.request.freeze
        }
        outcomes = self._run("reference runs", jobs.values())
        for (fields, condition, seed), job in jobs.items():
            result, plan = outcomes[job][:2]
            t_ref_s, j_star_j = (result["time_s"], result["objective_j"]) if result["success"] else (None, None)
            if result["status"] != ERROR:
                references[fields, condition, seed] = Reference(
                    fields=fields, condition=condition, seed=seed, t_ref_s=t_ref_s, j_star_j=j_star_j, plan=plan
                )
        if study.request.freeze:
            freeze(study.references_file, study.farm, study.settings, references, adds=not study.request.fresh)
            if not self._freezes_into_out:
                write_references(self._output.draft / NAME, study.farm, study.settings, references)
            say(f"froze {len(references)} references in {study.references_file}")
        return references, outcomes

    def evaluate(self) -> Evaluation:
        study, (references, outcomes) = self._study, self._references()
        runs = []
        for condition, mission, planner, mode in product(study.conditions, study.missions, study.planners, study.modes):
            reference = references.get((mission.fields, condition, mission.seed))
            t_ref_s, j_star_j = (reference.t_ref_s, reference.j_star_j) if reference else (None, None)
            job = self._job(mission, condition, planner, study.request.driver, t_ref_s, mode)
            runs.append((job, mission, t_ref_s, j_star_j))
        outcomes |= self._run("runs", (job for job, *_ in runs if job not in outcomes))
        scored = []
        for job, mission, t_ref_s, j_star_j in runs:
            result = outcomes[job].result
            regret = result["objective_j"] / j_star_j - 1 if j_star_j and result["success"] else None
            against = {"t_ref_s": t_ref_s, "j_star_j": j_star_j, "regret": regret, "command": job.command()}
            scored.append(outcomes[job]._replace(result={"mission": mission.id, "mix": mission.mix} | result | against))
        return Evaluation(
            scored,
            {name: removals(self._workers.shared.tables[TableKey(name)], study.settings) for name in study.conditions},
        )
