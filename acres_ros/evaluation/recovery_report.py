"""The report of a recovery evaluation: each mode beside no recovery."""

from collections import Counter
from pathlib import Path
from typing import Any, get_args

import numpy as np

from acres_ros.core.files import write_json
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.report import REPORT_FORMAT, RESULTS, RESULTS_FORMAT, head_of, write_pages
from acres_ros.evaluation.runner import Evaluation
from acres_ros.evaluation.scores import bootstrap, interval, wilson
from acres_ros.evaluation.study import Study
from acres_ros.recovery.documents import Kind
from acres_ros.recovery.modes.base import NONE
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import ERROR

_HOME = ("complete", "partial")


def _scores(runs: list[Result], samples: int) -> dict[str, Any]:
    """Time lost is against the same mission with nothing in the way, over the runs that are complete."""
    driven = [run for run in runs if run["time_s"] is not None]
    reachable = [name not in run["skipped_fields"] for run in driven for name in run["reachable_fields"]]
    lost_s = [run["time_s"] - run["t_ref_s"] if run["success"] and run["t_ref_s"] else np.nan for run in runs]
    log = [entry for run in driven for entry in run["recovery_log"]]
    return {
        "runs": len(runs),
        "home": wilson(sum(run["status"] in _HOME for run in runs), len(runs)),
        "complete": wilson(sum(run["success"] for run in runs), len(runs)),
        "fields_scouted": sum(run["fields_scouted"] for run in driven),
        "fields": sum(len(run["fields"]) for run in runs),
        "reachable_fields_scouted": sum(reachable),
        "reachable_fields": len(reachable),
        "time_lost_s": bootstrap(np.array(lost_s)[:, None], [run["mission"] for run in runs], samples)[0],
        "contacts": sum(run["collisions"] for run in driven),
        "closest_worker_m": min(
            (run["closest_worker_m"] for run in driven if run["closest_worker_m"] is not None), default=None
        ),
        "recoveries": len(log),
        "fallbacks": sum(run["fallbacks"] for run in driven),
        "chosen": dict(Counter(entry["option"] for entry in log)),
        "cleared": dict(Counter(entry["option"] for entry in log if entry["result"] == "cleared")),
        "statuses": dict(Counter(run["status"] for run in runs)),
    }


def _row(scores: dict[str, Any]) -> dict[str, str]:
    worker_m = scores["closest_worker_m"]
    return {
        "Runs": str(scores["runs"]),
        "Home": interval(scores["home"], 3),
        "Complete": interval(scores["complete"], 3),
        "Fields": "{fields_scouted} of {fields}".format(**scores),
        "Reachable fields": "{reachable_fields_scouted} of {reachable_fields}".format(**scores),
        "Time lost (s)": interval(scores["time_lost_s"], 0),
        "Contacts": str(scores["contacts"]),
        "Closest worker (m)": "-" if worker_m is None else f"{worker_m:.1f}",
        "Fallbacks": "{fallbacks} of {recoveries}".format(**scores),
    }


def _tables(title: str, by_mode: dict[str, dict[str, Any]]) -> list[TextTable]:
    rows, kinds = {mode: _row(scores) for mode, scores in by_mode.items()}, get_args(Kind)
    statuses = sorted({status for scores in by_mode.values() for status in scores["statuses"]})
    choices = [
        [mode, *(f"{scores['cleared'].get(kind, 0)} of {scores['chosen'].get(kind, 0)}" for kind in kinds)]
        for mode, scores in by_mode.items()
        if mode != NONE
    ]
    ends = [
        [mode, *(str(scores["statuses"].get(status, 0)) for status in statuses)] for mode, scores in by_mode.items()
    ]
    return [
        TextTable(
            title, ["Mode", *next(iter(rows.values()), ())], [[mode, *row.values()] for mode, row in rows.items()]
        ),
        TextTable("Choices that cleared the stop", ["Mode", *kinds], choices),
        TextTable("How the runs ended", ["Mode", *statuses], ends),
    ]


def write_recovery_reports(study: Study, evaluation: Evaluation, draft: Path) -> str:
    """Returns the summary for the terminal."""
    runs, head = [outcome.result for outcome in evaluation.outcomes], head_of(study)
    scored = {
        mode: [run for run in runs if run["recovery_mode"] == mode and run["status"] != ERROR] for mode in study.modes
    }
    by_mode = {mode: _scores(own, study.settings.evaluation.bootstrap_samples) for mode, own in scored.items() if own}
    title, errors = f"Recovery evaluation of {study.farm.name}", [run for run in runs if run["status"] == ERROR]
    tables, verdict = _tables(title, by_mode), [*study.notes]
    if errors:
        verdict.append(f"{len(errors)} runs ended in an error, and count in no score. The first: {errors[0]['reason']}")
    lines = [
        *verdict,
        "Intervals are 95 %. Time lost is against the same mission with nothing in the way, over complete runs.",
        "A field is reachable if lanes lead to its loop and back without meeting a thing that stays.",
        f"Scenario {study.scenario}, seed {study.seed}.",
        f"Farm hash {study.farm.hash}, config hash {head['config_hash']}.",
    ]
    failed = [
        each for each in evaluation.outcomes if not each.result["success"] and each.result["recovery_mode"] != NONE
    ]
    write_pages(draft, study, title, lines, tables, failed)
    write_json(draft / "report.json", {"format": REPORT_FORMAT, **head, "errors": len(errors), "modes": by_mode})
    write_json(draft / RESULTS, {"format": RESULTS_FORMAT, **head, "runs": runs})
    return "\n\n".join(
        [*(table.plain() for table in tables), "\n".join([*verdict, f"Report: {study.out / 'report.html'}"])]
    )
