"""The page of one mission: its track on the map, its speed and tracking, and its scores."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acres_ros.core.pages import data_url, render_page
from acres_ros.core.records import Floats
from acres_ros.farm.picture import draw_farm
from acres_ros.geometry.boxes import corners_of
from acres_ros.recovery.recovery_history import RecoveryHistory
from acres_ros.routing.left_out import missed_checkpoints
from acres_ros.routing.route import Route
from acres_ros.runtime.figures import (
    BACKWARDS,
    DRIVEN,
    PLANNED,
    THING,
    draw_things,
    draw_track,
    height_profile,
    map_round,
)
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import Result
from acres_ros.tasks.scouting.results import scores
from acres_ros.vehicle.body import STEP_S, plan_box

_MOST_PICTURES = 12  # Of recoveries


def draw_left_out(axes: Axes, mission: Mission, route: Route) -> None:
    if not mission.farm.has_elevation or mission.arguments.resume:
        return
    parts = missed_checkpoints(route, mission.farm, [field.id for field in mission.fields], mission.settings.coverage)
    if parts:
        axes.plot(*np.vstack([points for _, points in parts]).T, "x", color=BACKWARDS, markersize=4, label="left out")


def track_figure(mission: Mission, history: RecoveryHistory, track: Floats, success: bool) -> Figure:
    """`track` has a row for each step: x, y, speed, cross-track error, the number of the field being scouted, yaw."""
    route = history.routes[0]
    checkpoints = np.vstack([field.checkpoints for field in mission.fields])
    figure, axes = map_round(mission.farm, np.vstack([route.points, track[:, :2], checkpoints]))
    axes.plot(*checkpoints.T, ".", color="#e8710a", markersize=2.5, label="checkpoint")
    draw_left_out(axes, mission, route)
    draw_track(axes, mission, route, track[:, [0, 1, 5]], track[:, 2])
    for number, decision in enumerate(history.decisions, start=1):
        place = decision["report"]["place"]
        axes.annotate(
            str(number),
            (place["x_m"], place["y_m"]),
            (5, 5 + 9 * (number % 3)),
            textcoords="offset points",
            color=THING,
            weight="bold",
        )
    if not success:
        axes.plot(*track[-1, :2], "X", color=BACKWARDS, markersize=11, label="ended here", zorder=10)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def _series_figure(route: Route, track: Floats) -> Figure:
    figure = Figure(figsize=(10.5, 4.6), layout="constrained")
    minutes = np.arange(len(track)) * STEP_S / 60
    speed, error = figure.subplots(2, sharex=True)
    for axes, column, label in ((speed, 2, "speed (m/s)"), (error, 3, "cross-track error (m)")):
        axes.plot(minutes, track[:, column], color=DRIVEN, linewidth=0.6)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.margins(x=0)
    for number, name in enumerate(route.fields):
        if len(during := minutes[track[:, 4] == number]):
            for axes in (speed, error):
                axes.axvspan(during[0], during[-1], color="#e6e3a8", alpha=0.6, linewidth=0)
            above = speed.get_xaxis_transform()
            speed.text(during.mean(), 1.02, name, transform=above, ha="center", size=8, parse_math=False)
    error.set_xlabel("time (min); shaded while scouting")
    return figure


def _recovery_picture(mission: Mission, history: RecoveryHistory, track: Floats, number: int) -> str:
    """The stop, and the track from there to the next."""
    decision, radius_m = history.decisions[number], mission.settings.recovery.view_m
    x_m, y_m, yaw_rad = (decision["report"]["place"][name] for name in ("x_m", "y_m", "yaw_rad"))
    figure = Figure(figsize=(4.4, 4.4), layout="constrained")
    draw_farm(axes := figure.subplots(), mission.farm, (x_m - radius_m, y_m - radius_m, x_m + radius_m, y_m + radius_m))
    first, end = (
        round(each["report"]["time_s"] / STEP_S) if each else None
        for each in [*history.decisions, None][number : number + 2]
    )
    part = track[first:end]
    part = part[: np.argmax(np.append(np.hypot(*(part[:, :2] - (x_m, y_m)).T) > 2 * radius_m, True))]
    axes.plot(*history.routes[0].points.T, color=PLANNED, linewidth=3, zorder=1.9)
    axes.plot(*part[:, :2].T, color=DRIVEN, linewidth=1)
    axes.plot(*np.where(part[:, 2:3] < 0, part[:, :2], np.nan).T, color=BACKWARDS, linewidth=2)
    axes.fill(*corners_of(plan_box(mission.settings.vehicle.packed(), x_m, y_m, yaw_rad)).T, color=DRIVEN, alpha=0.6)
    draw_things(axes, mission, history.routes[0])
    axes.plot(*np.reshape(decision["returns"], (-1, 2)).T, ".", color=BACKWARDS, markersize=2, zorder=9)
    return data_url(figure, dpi=90)


def render_report(mission: Mission, history: RecoveryHistory, track: Floats, result: Result) -> str:
    return render_page(
        "tasks/scouting/report.html.j2",
        result=result,
        title="Scouting",
        scores=scores(result, mission.settings.sensors.obstacle_reach_m),
        map=data_url(track_figure(mission, history, track, result["success"])),
        profile=height_profile(mission, track[:, [0, 1, 5]]),
        series=data_url(_series_figure(history.routes[0], track)),
        recoveries=zip(history.decisions, result.get("recovery_log", ()), strict=True),
        pictures=[
            _recovery_picture(mission, history, track, n) for n in range(min(len(history.decisions), _MOST_PICTURES))
        ],
        command=mission.arguments.command(),
    )
