"""What `acres agent` leaves of a waypoint task: scores, tracks and transcripts."""

import math
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from acres_ros.agents.turns.playing import FORMAT, RESULTS, Played
from acres_ros.agents.turns.rollout import instructions
from acres_ros.agents.turns.task import ECONOMY, WaypointTask
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.pages import data_url, render_page
from acres_ros.core.text_tables import TextTable
from acres_ros.runtime.results import REPORT

FILES = (REPORT, RESULTS)
_COLUMNS, _INCHES, _MOST_TRACKS = 4, 2.7, 48


def _tracks(played: list[Played]) -> Figure:
    rows, columns = math.ceil(len(played) / _COLUMNS), min(len(played), _COLUMNS)
    figure = Figure((_COLUMNS * _INCHES, rows * _INCHES * min(_COLUMNS / columns, 2)), layout="constrained")
    for number, (rollout, result) in enumerate(played, start=1):
        axes, track = figure.add_subplot(rows, columns, number), np.array(rollout.track)
        low, high = (end(np.vstack([track, rollout.body.goal]), axis=0) for end in (np.min, np.max))
        (x_m, y_m), half_m = (low + high) / 2, 0.65 * max(*(high - low), 1)
        view = {"xlim": (x_m - half_m, x_m + half_m), "ylim": (y_m - half_m, y_m + half_m)}
        axes.set(**view)
        rollout.body.draw(axes)
        turns = np.minimum(np.cumsum([0, *(turn.decision.hold for turn in rollout.turns)]), rollout.steps)
        axes.plot(*track.T, "-o", color="#111111", linewidth=1.2, markersize=2.5, markevery=turns.tolist(), zorder=9)
        axes.plot(*track[0], "s", color="#0969da", zorder=9)
        axes.plot(*rollout.body.goal, "*", color="#cf222e", markersize=12, zorder=9)
        axes.set(**view, aspect="equal", xticks=[], yticks=[], xlabel=f"{2 * half_m:.0f} m across", ylabel="")
        axes.set_title(f"{result['scenario']} {result['seed']}: {result['status']}", fontsize=9, parse_math=False)
    return figure


def write_report(task: WaypointTask, model: str, played: list[Played], output: Output, is_whole: bool) -> str:
    """Returns the text for the terminal. Unless all episodes were played, an earlier report is kept aside."""
    runs, names = [each.result for each in played], (task.body.reward_name, ECONOMY)
    scored = [run for run in runs if run["rewards"]]
    means = {name: fmean(run["rewards"][name] for run in scored) for name in names if scored}
    rows = [
        [
            *(str(run[key]) for key in ("scenario", "seed", "status")),
            *(f"{run['rewards'][name]:.3f}" if run["rewards"] else "" for name in names),
            f"{run['return']:.3f}",
            str(len(run["turns"])),
            str(sum(bool(turn["decision"]["problem"]) for turn in run["turns"])),
            "yes" if run["replay_ok"] else "no",
        ]
        for run in runs
    ]
    header = ["Scenario", "Seed", "Status", *map(str.capitalize, names), "Return", "Turns", "Unread", "Replays"]
    table = TextTable(f"{task.name}: {model}", header, rows)
    lines = [
        f"{sum(run['gate'] for run in scored):.0f} of {len(scored)} scored episodes arrive, with at most "
        f"{task.budget.turns} replies of {task.budget.max_hold} steps.",
        *(f"Mean {name}: {mean:.3f}" for name, mean in means.items()),
        *(
            ["This is not the body's own budget, so the scores are of another task."]
            if task.budget != task.body.budget
            else []
        ),
        *(f"The model failed, and no further episode was played: {run['reason']}." for run in runs if run["reason"]),
    ]
    head = {"format": FORMAT, "body": task.name, "farm": task.farm, "model": model, **task.budget._asdict()}
    page = render_page(
        "agents/turns/report.html.j2",
        title=table.title,
        lines=lines,
        tables=[table],
        picture=data_url(_tracks(played[:_MOST_TRACKS]), dpi=100),
        instructions=instructions(task.body, task.budget),
        runs=runs,
    )
    write_json(output.draft / RESULTS, head | {"means": means, "runs": runs})
    (output.draft / REPORT).write_text(page, "utf-8")
    output.commit(keep_earlier=not is_whole)
    return "\n".join([table.plain(), "", *lines, f"Report: {output.folder / REPORT}"])
