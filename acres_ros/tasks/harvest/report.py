"""The page of one harvest: the coverage map, the tank and the rain, each constraint and the money."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from acres_ros.core.compiled import compiled
from acres_ros.core.pages import data_url, render_page
from acres_ros.core.records import Floats, new
from acres_ros.routing.route import Route
from acres_ros.runtime.figures import (
    BACKWARDS,
    DRIVEN,
    MACHINES,
    MOST_PIXELS,
    draw_assumed,
    draw_things,
    envelope,
    height_profile,
    map_round,
)
from acres_ros.runtime.results import Result
from acres_ros.runtime.team_report import speeds_figure
from acres_ros.tasks.harvest.fields.crop import CELL_M, Crop, Stand, cut, flatten
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.planning.survey import JobSetup
from acres_ros.tasks.harvest.results import harvest_scores, harvest_verdict
from acres_ros.tasks.harvest.score import TITLES
from acres_ros.tasks.harvest.signals import cutter_bar
from acres_ros.tasks.harvest.weather import weather_at
from acres_ros.vehicle.body import STEP_S, Vehicle, body_box
from acres_ros.vehicle.signals import Weather

X, Y, YAW, SPEED, HEADER, TANK, ROW_ERROR = range(7)  # The columns of a track
_STANDS = {
    Stand.STANDING: ("standing", "#1a7f37"),
    Stand.CUT: ("cut", "#f3dfa2"),
    Stand.TWICE: ("cut twice", "#e8913a"),
    Stand.CRUSHED: ("crushed", "#a4005b"),
}
STAND_COLOURS = ListedColormap(["#00000000", *(colour for _, colour in _STANDS.values())])
_WEATHER_SAMPLES = 400
_MOST_POINTS = 400_000  # Of the track on a map: on 400 ha they are about a pixel apart


@compiled
def _retrace(crop: Crop, vehicle: Vehicle, track: Floats) -> None:
    for step in range(1, len(track)):
        x_m, y_m, yaw_rad = track[step, X], track[step, Y], track[step, YAW]
        before = cutter_bar(vehicle, track[step - 1, X], track[step - 1, Y], track[step - 1, YAW])
        for field in range(len(crop.windows) if track[step, HEADER] else 0):
            cut(crop, field, before, cutter_bar(vehicle, x_m, y_m, yaw_rad))
        flatten(crop, body_box(vehicle, x_m, y_m, yaw_rad))


def draw_crop(axes: Axes, crop: Crop) -> None:
    for field, window in enumerate(crop.windows):
        stride, limits = math.ceil(max(window.height, window.width) / MOST_PIXELS), axes.axis()
        extent = (
            window.west_m,
            window.west_m + window.width * CELL_M,
            window.south_m,
            window.south_m + window.height * CELL_M,
        )
        turned = Affine2D().rotate(math.atan2(window.sin_yaw, window.cos_yaw)) + axes.transData
        cells = crop.stands(field)[::stride, ::stride]
        axes.imshow(
            cells,
            STAND_COLOURS,
            vmin=-0.5,
            vmax=len(Stand) - 0.5,
            origin="lower",
            extent=extent,
            transform=turned,
            zorder=1.5,
            interpolation_stage="rgba",
        )
        axes.axis(limits)


def _map(
    mission: HarvestMission,
    job_setup: JobSetup,
    route: Route,
    crop: Crop,
    track: Floats,
    around: Floats,
    motions: Mapping[str, Floats],
) -> Figure:
    figure, axes = map_round(mission.farm, around)
    draw_crop(axes, crop)
    for label, colour in _STANDS.values():
        axes.fill([], [], color=colour, label=label)
    axes.plot(track[:, X], track[:, Y], color=DRIVEN, linewidth=0.35, label=next(iter(motions), "driven"))
    axes.plot(
        *np.where(track[:, [SPEED]] < 0, track[:, :2], np.nan).T, color=BACKWARDS, linewidth=0.9, label="backwards"
    )
    for (name, motion), own in islice(zip(motions.items(), MACHINES, strict=False), 1, None):
        axes.plot(*motion[:: math.ceil(len(motion) / _MOST_POINTS), :2].T, color=own, linewidth=0.6, label=name)
        axes.plot(*motion[0, :2], "s", color=own, markersize=4)
        axes.plot(*motion[-1, :2], "X", color=own, markersize=7, label=f"{name} ended", zorder=9)
    draw_assumed(axes, mission, track[:, [X, Y, YAW]], *(motion[:, :3] for motion in islice(motions.values(), 1, None)))
    for spot, marker, label in (
        (job_setup.start or job_setup.job.start, "s", "start"),
        (job_setup.job.pit, "v", "pit"),
    ):
        axes.plot(*spot[:2], marker, color="#1f6fc4", label=label, zorder=9)
    draw_things(axes, mission, route)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def _series(mission: HarvestMission, job_setup: JobSetup, track: Floats) -> Figure:
    settings, weather, minutes = mission.settings, new(Weather), np.arange(len(track)) * STEP_S / 60
    at, skies = np.linspace(0, minutes[-1], _WEATHER_SAMPLES), []
    for minute in at:
        weather_at(settings.harvest.weather.packed(), job_setup.climate, settings.soil.water[-1], minute * 60, weather)
        skies.append((weather.rain_mm_per_h, weather.soil_water))
    curves = {
        "tank (t)": envelope(minutes, track[:, TANK] / 1e3),
        "rain (mm/h)": (at, np.array(skies)[:, 0]),
        "soil water": (at, np.array(skies)[:, 1]),
        "speed (km/h)": envelope(minutes, track[:, SPEED] * 3.6),
        "row error (m)": envelope(minutes, track[:, ROW_ERROR]),
    }
    figure = Figure(figsize=(10.5, 7.5), layout="constrained")
    for axes, (label, curve) in zip(figure.subplots(len(curves), sharex=True), curves.items(), strict=True):
        axes.plot(*curve, color=DRIVEN, linewidth=0.7)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.margins(x=0)
    figure.axes[-1].set_xlabel("time (min)")
    return figure


def _worded(value: float | None, unit: str) -> str:
    return "reported" if value is None else f"{value:.2%}" if unit == "share" else f"{round(value, 2):g} {unit}"


def render_report(
    mission: HarvestMission,
    job_setup: JobSetup,
    route: Route,
    track: Floats,
    result: Result,
    turns: Sequence[object] = (),
    motions: Mapping[str, Floats] | None = None,
) -> str:
    """`turns` are those of an agent. `motions` are those of a combine and its carts."""
    crop, corners = job_setup.crop(), np.reshape([shape.bounds for shape in mission.site.shapes], (-1, 2))
    _retrace(crop, mission.settings.vehicle.packed(), track)
    drawn = track[:: math.ceil(len(track) / _MOST_POINTS)]
    verdicts = [
        (name, TITLES[name], _worded(each["value"], each["unit"]), _worded(each["limit"], each["unit"]), each["ok"])
        for name, each in result["constraints"].items()
    ]
    return render_page(
        "tasks/harvest/report.html.j2",
        result=result,
        verdict=harvest_verdict(result),
        scores=harvest_scores(result),
        speeds=data_url(speeds_figure(motions)) if motions else "",
        verdicts=verdicts,
        turns=turns,
        maps=[
            data_url(_map(mission, job_setup, route, crop, drawn, around, motions or {}))
            for around in (corners, np.vstack([corners, drawn[:, :2]]))
        ],
        profile=height_profile(mission, track[:, [X, Y, YAW]]),
        series=data_url(_series(mission, job_setup, track)),
        command=mission.arguments.command(),
    )
