"""The colours of a mission's maps, and the pictures that plans draw on. Only drawing one imports matplotlib."""

from typing import TYPE_CHECKING

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.assumed import Stretches, stretches_on
from acres_ros.farm.layers import ASSUMED, Lines
from acres_ros.farm.model import Farm
from acres_ros.routing.route import Route
from acres_ros.runtime.mission import Mission

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARGIN_M = 40.0
MOST_PIXELS = 2500  # Along a side of a picture
PLANNED, DRIVEN, BACKWARDS, THING = "#7fb2e5", "#111111", "#d1242f", "#8250df"
MACHINES = (
    *(DRIVEN, "#1f77b4", "#ff7f0e", "#9467bd", "#e377c2", "#17becf", "#8c564b", "#d62728", "#7f7f7f", "#2ca02c"),
    *("#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#c7c7c7", "#dbdb8d", "#9edae5"),
)


def map_round(farm: Farm, points: Floats) -> "tuple[Figure, Axes]":
    from matplotlib.figure import Figure

    from acres_ros.farm.picture import draw_farm

    low, high = points.min(axis=0) - _MARGIN_M, points.max(axis=0) + _MARGIN_M
    height = float(np.clip(10 * (high - low)[1] / (high - low)[0], 4, 10))
    half = np.array([10, height]) * max((high - low) / (10, height)) / 2
    figure = Figure(figsize=(10.5, height + 1), layout="constrained")
    axes = figure.subplots()
    draw_farm(axes, farm, (*((low + high) / 2 - half), *((low + high) / 2 + half)))
    return figure, axes


def assumed_along(mission: Mission, way: Route | Floats) -> Stretches:
    """Of a route, or of a track as rows of x, y and yaw."""
    if isinstance(way, Route):
        way = np.column_stack([way.path[name] for name in ("x_m", "y_m", "yaw_rad")])
    return stretches_on(mission.farm.assumed, mission.settings.vehicle, way)


def assumed_band(mission: Mission, *ways: Route | Floats) -> Lines:
    """It is broad, to lie under each way's own line."""
    return Lines("on assumed ground", [line for way in ways for line in assumed_along(mission, way).lines], ASSUMED, 6)


def draw_assumed(axes: "Axes", mission: Mission, *ways: Route | Floats) -> None:
    from acres_ros.farm.picture import stroke

    band = assumed_band(mission, *ways)
    stroke(axes, band.lines, band.colour, band.width, band.name, zorder=1.8)
