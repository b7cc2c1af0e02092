"""The map of a farm, to look at."""

import warnings
from pathlib import Path

import numpy as np
import shapely
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.farm.layers import ASSUMED as ASSUMED
from acres_ros.farm.layers import BACKGROUND, HOME, Marks, contour_layers, field_names, ground_layers, lane_layers
from acres_ros.farm.model import Farm
from acres_ros.farm.shapes import coordinates, rings_of
from acres_ros.geometry.lines import points_at

# Matplotlib's own font has no Chinese, Japanese or Korean. Without one of these, such a name is drawn as boxes.
_CJK = ("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS")


def use_our_fonts() -> None:
    rcParams["font.family"] = ["DejaVu Sans", *sorted(set(_CJK) & set(fontManager.get_font_names()))]
    warnings.filterwarnings("ignore", "Glyph .* missing from font")


use_our_fonts()


def fill(axes: Axes, shapes: list[Geometry], colour: str, label: str, edge: str = "none") -> None:
    rings = [Outline(ring, closed=True) for shape in shapes for ring in rings_of(shapely.orient_polygons(shape))]
    if rings:
        outline = Outline.make_compound_path(*rings)
        axes.add_artist(PathPatch(outline, facecolor=colour, edgecolor=edge, linewidth=0.4, label=label))


def stroke(axes: Axes, lines: list[Floats], colour: str, width: float, label: str, zorder: float = 2) -> None:
    if lines:
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, label=label, zorder=zorder))


def _write(axes: Axes, marks: Marks, size: float) -> None:
    for (x_m, y_m), label in zip(marks.points, marks.labels, strict=True):
        axes.text(
            x_m, y_m, label, size=size, color=marks.colour, ha="center", va="center", parse_math=False, clip_on=True
        )


def draw_farm(axes: Axes, farm: Farm, bounds: tuple[float, ...]) -> None:
    """The ground, lanes, names and home within (west, south, east, north)."""
    for area in ground_layers(farm):
        fill(axes, area.shapes, area.colour, area.name, area.edge or "none")
    contours, elevations = contour_layers(farm, bounds)
    stroke(axes, contours.lines, contours.colour, contours.width, contours.name, zorder=1.6)
    _write(axes, elevations, 6)
    for lanes in lane_layers(farm):
        stroke(axes, lanes.lines, lanes.colour, lanes.width, lanes.name)
    _write(axes, field_names(farm, bounds), 7)
    axes.plot(*farm.home[:2], "*", color=HOME, markersize=12, markeredgecolor="white", label="home", zorder=9)
    axes.set(xlim=bounds[::2], ylim=bounds[1::2], aspect="equal", xlabel="east (m)", ylabel="north (m)")
    axes.set_facecolor(BACKGROUND)


def map_figure(farm: Farm) -> Figure:
    west, south, east, north = farm.frame.bounds
    figure = Figure(figsize=(13, np.clip(12 * (north - south) / (east - west), 4, 15) + 1), layout="constrained")
    axes = figure.subplots()
    draw_farm(axes, farm, farm.frame.bounds)
    scoutable = [field for field in farm.fields if field.scoutable]
    stroke(axes, [field.loop for field in scoutable], "#1f6fc4", 0.5, "loop")
    stroke(axes, [coordinates(link) for link in farm.links], ASSUMED, 2.5, "link over unmapped ground")
    used = [each for each in farm.guidance if each is farm.guidance_of(each.field)]
    others = [each for each in farm.guidance if each not in used]
    stroke(axes, [coordinates(each.line) for each in others], "#b9a0d9", 0.8, "other guidance line")
    stroke(axes, [coordinates(each.line) for each in used], "#6a1b9a", 1.6, "guidance line in use")
    entries = [points_at(field.loop, [port.s_m for port in field.ports if port.is_entry]) for field in scoutable]
    axes.plot(*np.vstack([np.empty((0, 2)), *entries]).T, ".", color="#e8710a", markersize=3, label="entry")
    axes.set_title(f"{farm.name}: {len(scoutable)} of {len(farm.fields)} fields scoutable", parse_math=False)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    return figure


def save_map(farm: Farm, path: Path) -> None:
    map_figure(farm).savefig(path, dpi=150, format="png")
