"""Maps of a mission, which the reports and plans of every task draw on."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acres_ros.core.pages import data_url
from acres_ros.core.records import Floats
from acres_ros.farm.assumed import Stretches, stretches_on
from acres_ros.farm.model import Farm
from acres_ros.farm.picture import ASSUMED, draw_farm, stroke
from acres_ros.farm.terrain import attitudes_at, heights_at
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.lines import distances_along
from acres_ros.routing.route import Route
from acres_ros.runtime.mission import Mission
from acres_ros.sim.things import box_of

_MARGIN_M = 40.0
MOST_PIXELS = 2500  # Along a side of a picture
PLANNED, DRIVEN, BACKWARDS, THING = "#7fb2e5", "#111111", "#d1242f", "#8250df"
MACHINES = (DRIVEN, *map(colormaps["tab20"], (0, 2, 8, 12, 18, 10, 6, 14, 4, *range(1, 20, 2))))


def map_round(farm: Farm, points: Floats) -> tuple[Figure, Axes]:
    low, high = points.min(axis=0) - _MARGIN_M, points.max(axis=0) + _MARGIN_M
    height = float(np.clip(10 * (high - low)[1] / (high - low)[0], 4, 10))
    half = np.array([10, height]) * max((high - low) / (10, height)) / 2
    figure = Figure(figsize=(10.5, height + 1), layout="constrained")
    axes = figure.subplots()
    draw_farm(axes, farm, (*((low + high) / 2 - half), *((low + high) / 2 + half)))
    return figure, axes


def draw_things(axes: Axes, mission: Mission, *routes: Route) -> None:
    """Where they stood at the start, and the paths of those that move."""
    for number, thing in enumerate(mission.things(*routes)):
        axes.fill(*corners_of(box_of(thing)).T, color=THING, zorder=8, label=None if number else "not on the map")
        path = [
            [start, *places[: thing.waypoints]]
            for start, places in ((thing.x_m, thing.to_x_m), (thing.y_m, thing.to_y_m))
        ]
        axes.plot(*path, ":", color=THING, linewidth=1)


def assumed_along(mission: Mission, way: Route | Floats) -> Stretches:
    """Of a route, or of a track as rows of x, y and yaw."""
    if isinstance(way, Route):
        way = np.column_stack([way.path[name] for name in ("x_m", "y_m", "yaw_rad")])
    return stretches_on(mission.farm.assumed, mission.settings.vehicle, way)


def draw_assumed(axes: Axes, mission: Mission, *ways: Route | Floats) -> None:
    """As a broad band under each way's own line."""
    lines = [line for way in ways for line in assumed_along(mission, way).lines]
    stroke(axes, lines, ASSUMED, 6, "on assumed ground", zorder=1.8)


def draw_track(axes: Axes, mission: Mission, route: Route, poses: Floats, speeds_mps: Floats) -> None:
    """The planned and the driven way, with the things that were not on the map. `poses` are rows of x, y and yaw."""
    backwards = np.where(speeds_mps[:, None] < 0, poses[:, :2], np.nan)
    axes.plot(*route.points.T, color=PLANNED, linewidth=3, label="planned", zorder=1.9)
    axes.plot(*poses[:, :2].T, color=DRIVEN, linewidth=0.7, label="driven")
    axes.plot(*backwards.T, color=BACKWARDS, linewidth=2, label="backwards")
    draw_assumed(axes, mission, poses)
    draw_things(axes, mission, route)


def envelope(along: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value in each pixel's stretch, so that a long job's peaks still show."""
    firsts = np.arange(0, len(values), math.ceil(len(values) / MOST_PIXELS))
    extremes = np.column_stack([np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)])
    return along[firsts].repeat(2), extremes.ravel()


def height_profile(mission: Mission, poses: Floats) -> str:
    """A picture for a page, of a track as rows of x, y and yaw. A flat farm has none."""
    if not mission.farm.has_elevation:
        return ""
    terrain, vehicle, along_km = mission.farm.terrain, mission.settings.vehicle, distances_along(poses[:, :2]) / 1e3
    rolls_deg, pitches_deg = np.degrees(attitudes_at(terrain, vehicle.packed(), poses))
    curves = (
        ("elevation (m)", terrain.base_m + heights_at(terrain, poses[:, :2].copy()), 0.0),
        ("grade (°), nose up", -pitches_deg, vehicle.max_grade_rad),
        ("side slope (°), left up", rolls_deg, vehicle.max_side_slope_rad),
    )
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    for axes, (label, values, limit_rad) in zip(figure.subplots(len(curves), sharex=True), curves, strict=True):
        axes.plot(*envelope(along_km, values), color=DRIVEN, linewidth=0.7)
        for side in (1, -1) if limit_rad else ():
            axes.axhline(side * math.degrees(limit_rad), color=BACKWARDS, linestyle="--", linewidth=0.8)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.margins(x=0)
    figure.axes[-1].set_xlabel("distance (km); the dashes are the vehicle's limits")
    return data_url(figure)
