"""What an evaluation leaves: every run, every aggregate, and the same for a reader."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

from acres_ros.core.files import write_json
from acres_ros.core.pages import data_url, render_page
from acres_ros.core.text_tables import TextTable, as_markdown
from acres_ros.evaluation.jobs import Outcome
from acres_ros.evaluation.pictures import contact_sheet, failure_view, farm_backdrop, score_plots
from acres_ros.evaluation.runner import Evaluation
from acres_ros.evaluation.scores import GROUPINGS, SCORES, Group, grouped, in_words
from acres_ros.evaluation.study import SINGLE_FIELD, Study
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import MODEL
from acres_ros.runtime.status import ERROR

RESULTS, RESULTS_FORMAT, REPORT_FORMAT = "results.json", "acres-results-1", "acres-report-1"
CONTACT_SHEET = "contact_sheet.png"
_HEADLINE = (
    "success",
    "regret",
    "objective_mj",
    "time_over_t_ref",
    "fuel_l_per_km",
    "crop_outside_m2",
    "collisions_per_100",
)
_FIELD_COLUMNS = {
    "time_s": ("Time (s)", 0),
    "coverage": ("Coverage", 3),
    "crop_outside_m2": ("Crop outside (m2)", 1),
    "cross_track_max_m": ("Cross-track max (m)", 2),
    "closest_obstacle_m": ("Closest obstacle (m)", 2),
    "gear_changes": ("Gear changes", 0),
}


def _score_table(title: str, by: tuple[str, ...], groups: list[Group], names: tuple[str, ...]) -> TextTable:
    rows = [
        [*(str(group[key]) for key in (*by, "runs")), *(in_words(name, group["scores"][name]) for name in names)]
        for group in groups
    ]
    return TextTable(title, [*map(str.capitalize, by), "Runs", *(SCORES[name].title for name in names)], rows)


def _every_score(groups: list[Group]) -> TextTable:
    rows = [
        [score.title, *(in_words(name, group["scores"][name]) for group in groups)] for name, score in SCORES.items()
    ]
    return TextTable("Every score", ["Score", *(group["planner"] for group in groups)], rows)


def _medians(runs: list[Result]) -> dict[str, float]:
    driven = [run for run in runs if run["time_s"] is not None]
    return {name: median(run[name] for run in driven) for name in _FIELD_COLUMNS if driven}


def _field_table(study: Study, runs: list[Result]) -> TextTable:
    keys = [
        "mission",
        *(["planner"] if len(study.planners) > 1 else []),
        *(["condition"] if len(study.conditions) > 1 else []),
        "status",
    ]
    rows = [
        [
            *(str(run.get(key, "")) for key in keys),
            *(
                "-" if run.get(name) is None else f"{run[name]:.{digits}f}"
                for name, (_, digits) in _FIELD_COLUMNS.items()
            ),
        ]
        for run in (*runs, {"mission": "Median", **_medians(runs)})
    ]
    header = ["Field", *map(str.capitalize, keys[1:]), *(title for title, _ in _FIELD_COLUMNS.values())]
    return TextTable("Each field alone", header, rows)


def _failures(study: Study, runs: list[Result]) -> tuple[dict[str, dict[str, int]], list[TextTable]]:
    causes = {
        planner: Counter(run["status"] for run in runs if run["planner"] == planner and not run["success"])
        for planner in study.planners
    }
    names = sorted({name for counts in causes.values() for name in counts} - {ERROR})
    rows = [[planner, *(str(counts[name]) for name in names)] for planner, counts in causes.items()]
    stored = {planner: {name: counts[name] for name in names if counts[name]} for planner, counts in causes.items()}
    return stored, [TextTable("Failures by cause", ["Planner", *names], rows)] if names else []


def _markdown(title: str, lines: list[str], tables: list[TextTable], failed: list[Result]) -> str:
    parts = [f"# {as_markdown(title)}", "\n".join(f"- {as_markdown(line)}" for line in lines)]
    parts += [table.markdown() for table in tables] + (["## Runs that did not complete"] if failed else [])
    for run in failed:
        what = f"{run['mission']}, {run['planner']}, {run['condition']}: {run['status']}. {run.get('reason', '')}"
        parts += [as_markdown(what), f"    {' '.join(run['command'].splitlines())}"]
    return "\n\n".join(parts) + "\n"


def head_of(study: Study) -> dict[str, Any]:
    return {
        "kind": study.kind,
        "farm": study.farm.name,
        "farm_hash": study.farm.hash,
        "config_hash": study.settings.hash(),
        "model": MODEL,
        "seed": study.seed,
        "splits": study.splits._asdict(),
        "notes": study.notes,
    }


def write_pages(
    folder: Path,
    study: Study,
    title: str,
    lines: list[str],
    tables: list[TextTable],
    failed: list[Outcome],
    picture: str = "",
) -> None:
    backdrop = farm_backdrop(study.farm) if any(outcome.driven for outcome in failed) else None
    values = {"title": title, "lines": lines, "picture": picture, "tables": tables, "backdrop": backdrop}
    page = render_page("evaluation/report.html.j2", failed=[*map(failure_view, failed)], **values)
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "report.md").write_text(_markdown(title, lines, tables, [each.result for each in failed]), "utf-8")


def write_reports(study: Study, evaluation: Evaluation, draft: Path) -> str:
    """Returns the summary for the terminal."""
    runs, farm, is_single = [outcome.result for outcome in evaluation.outcomes], study.farm, study.kind == SINGLE_FIELD
    head = head_of(study)
    errors = [run for run in runs if run["status"] == ERROR]
    groups = {by: grouped(runs, by, study.settings.evaluation.bootstrap_samples) for by in GROUPINGS}
    causes, cause_tables = _failures(study, runs)
    aggregates = {
        "removed": evaluation.removed,
        "failures": causes,
        "errors": len(errors),
        "medians": _medians(runs),
        "groups": {"_and_".join(by): members for by, members in groups.items()},
    }
    tables = [_score_table(f"By {' and '.join(by)}", by, groups[by], _HEADLINE) for by in GROUPINGS[1:]]
    tables = [
        *([_field_table(study, runs)] if is_single else tables),
        *cause_tables,
        _every_score(groups[GROUPINGS[0]]),
    ]
    title = f"{study.kind.capitalize()} evaluation of {farm.name}"
    verdict = [f"{sum(run['success'] for run in runs)} of {len(runs)} runs complete.", *study.notes]
    if errors:
        verdict.append(f"{len(errors)} runs ended in an error, and count in no score. The first: {errors[0]['reason']}")
    lines = [
        *verdict,
        *(f"The cost table of {name} removes {removed}." for name, removed in evaluation.removed.items()),
        "Each score is a mean with its 95 % interval. Regret counts complete missions only.",
        f"Driver {study.request.driver}, seed {study.seed}.",
        f"Farm hash {farm.hash}, config hash {head['config_hash']}, {MODEL}.",
    ]
    failed = [outcome for outcome in evaluation.outcomes if not outcome.result["success"]]
    figure = contact_sheet(farm, evaluation.outcomes) if is_single else score_plots(groups)
    picture = data_url(figure, also_to=draft / CONTACT_SHEET if is_single else None)
    write_pages(draft, study, title, lines, tables, failed, picture)
    write_json(draft / "report.json", {"format": REPORT_FORMAT, **head, **aggregates})
    write_json(draft / RESULTS, {"format": RESULTS_FORMAT, **head, "runs": runs})
    first = tables[0] if is_single else _score_table(title, GROUPINGS[1], groups[GROUPINGS[1]], _HEADLINE[:3])
    return "\n\n".join(
        [
            *(table.plain() for table in (first, *cause_tables)),
            "\n".join([*verdict, f"Report: {study.out / 'report.html'}"]),
        ]
    )
