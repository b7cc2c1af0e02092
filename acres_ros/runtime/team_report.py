"""The page of a team's mission: all tracks on one map, a line for each machine, and when each one moved."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from acres_ros.core.pages import data_url, render_page
from acres_ros.core.records import Floats
from acres_ros.runtime.figures import BACKWARDS, MACHINES, draw_assumed, draw_things, envelope, map_round
from acres_ros.runtime.results import Result
from acres_ros.runtime.team_reporter import TeamReporter
from acres_ros.vehicle.body import STEP_S


def speeds_figure(motions: Mapping[str, Floats]) -> Figure:
    figure = Figure(figsize=(10.5, 0.8 + 0.9 * len(motions)), layout="constrained")
    rows = figure.subplots(len(motions), sharex=True, sharey=True)
    for axes, (name, motion), colour in zip(rows, motions.items(), MACHINES, strict=False):
        axes.plot(*envelope(np.arange(len(motion)) * STEP_S / 60, motion[:, 3]), color=colour, linewidth=0.6)
        axes.set_ylabel(name)
        axes.grid(alpha=0.3)
        axes.margins(x=0)
    figure.axes[-1].set_xlabel("time (min); speeds are in m/s")
    return figure


def track_figure(reporter: TeamReporter, motions: dict[str, Floats], result: Result) -> Figure:
    mission = reporter.mission
    figure, axes = map_round(mission.farm, np.vstack([motion[:, :2] for motion in motions.values()]))
    reporter.draw(axes)
    for machine, motion, colour in zip(result["machines"], motions.values(), MACHINES, strict=False):
        axes.plot(*motion[:, :2].T, color=colour, linewidth=0.8, label=machine["name"])
        axes.plot(*motion[0, :2], "s", color=colour, markersize=4)
        if machine["status"] != "complete":
            axes.plot(*motion[-1, :2], "X", color=BACKWARDS, markersize=10, label=f"{machine['name']} ended", zorder=10)
    draw_assumed(axes, mission, *(motion[:, :3] for motion in motions.values()))
    draw_things(axes, mission, *reporter.plan.routes)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def render_report(reporter: TeamReporter, result: Result) -> str:
    motions = {own.mission.machine: own.motion for own in reporter.reporters}
    return render_page(
        "runtime/team_report.html.j2",
        result=result,
        title=reporter.mission.arguments.task.capitalize(),
        scores={name: text for name, text in reporter.scores(result).items() if name not in motions},
        map=data_url(track_figure(reporter, motions, result)),
        profile="",
        speeds=data_url(speeds_figure(motions)),
        command=reporter.mission.arguments.command(),
    )
