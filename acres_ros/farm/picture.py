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
from acres_ros.farm.model import Farm
from acres_ros.farm.relief import contours_of
from acres_ros.farm.shapes import coordinates, rings_of
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.lines import points_at

ASSUMED, _CONTOUR = "#00b8c4", "#a0622d"
_OBSTACLE_COLOURS = {
    ObstacleKind.BUILDING: "#5b4a42",
    ObstacleKind.TREE: "#2f5d3a",
    ObstacleKind.WOOD: "#5d8a64",
    ObstacleKind.WATER: "#6aa7d8",
    ObstacleKind.BARRIER: "#3d3d3d",
    ObstacleKind.HIGHWAY: "#d98c4a",
    ObstacleKind.CLOSED: "#c9c9d4",
    ObstacleKind.NO_GO: "#b07aa1",
}


# Matplotlib's own font has no Chinese, Japanese or Korean. Without one of these, such a name is drawn as boxes.
_CJK = ("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS")
rcParams["font.family"] = ["DejaVu Sans", *sorted(set(_CJK) & set(fontManager.get_font_names()))]
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def fill(axes: Axes, shapes: list[Geometry], colour: str, label: str, edge: str = "none") -> None:
    rings = [Outline(ring, closed=True) for shape in shapes for ring in rings_of(shapely.orient_polygons(shape))]
    if rings:
        outline = Outline.make_compound_path(*rings)
        axes.add_artist(PathPatch(outline, facecolor=colour, edgecolor=edge, linewidth=0.4, label=label))


def stroke(axes: Axes, lines: list[Floats], colour: str, width: float, label: str, zorder: float = 2) -> None:
    if lines:
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, label=label, zorder=zorder))


def _draw_contours(axes: Axes, farm: Farm, bounds: tuple[float, ...]) -> None:
    contours = contours_of(farm.terrain, bounds)
    if len(contours) > 1:
        label = f"contour, every {min(np.diff(list(contours))):.3g} m"
        stroke(axes, [line for lines in contours.values() for line in lines], _CONTOUR, 0.4, label, zorder=1.6)
    for elevation_m, lines in contours.items():
        x_m, y_m = (line := max(lines, key=len))[len(line) // 2]
        axes.text(x_m, y_m, f"{elevation_m:g}", size=6, color=_CONTOUR, ha="center", va="center", clip_on=True)


def draw_farm(axes: Axes, farm: Farm, bounds: tuple[float, ...]) -> None:
    """The ground, lanes, names and home within (west, south, east, north)."""
    view = shapely.box(*bounds)
    unmapped = [thing.shape for thing in farm.obstacles if thing.kind == ObstacleKind.UNMAPPED]
    fill(axes, unmapped, "#e4e4e8", "unmapped, not driven")
    fill(axes, [shapely.union_all(farm.open_ground)], "#eef6e6", "open ground")
    fill(axes, [yard.shape for yard in farm.yards], "#d9d4cc", "yard")
    fill(axes, farm.neighbours, "#efeed8", "neighbours' crop", "#d2d0b0")
    fill(axes, [field.shape for field in farm.fields if field.scoutable], "#e6e3a8", "field", "#a8a465")
    fill(axes, [field.shape for field in farm.fields if not field.scoutable], "#f2b8b0", "not scoutable", "#c0392b")
    fill(axes, [zone.shape for zone in farm.soils], "#8c6d4655", "other soil")
    for kind, colour in reversed(_OBSTACLE_COLOURS.items()):
        fill(axes, [thing.shape for thing in farm.obstacles if thing.kind == kind], colour, kind.replace("_", "-"))
    _draw_contours(axes, farm, bounds)
    stroke(axes, [lane.line for lane in farm.lanes if lane.mapped], "#6b5b4b", 1.1, "mapped lane")
    stroke(axes, [lane.line for lane in farm.lanes if not lane.mapped], "#a9a198", 0.8, "derived lane")
    for field in farm.fields:
        if view.intersects(field.shape):
            spot = (field.shape & view).point_on_surface()
            axes.text(spot.x, spot.y, field.id, size=7, ha="center", va="center", parse_math=False, clip_on=True)
    axes.plot(*farm.home[:2], "*", color="#c2185b", markersize=12, markeredgecolor="white", label="home", zorder=9)
    axes.set(xlim=bounds[::2], ylim=bounds[1::2], aspect="equal", xlabel="east (m)", ylabel="north (m)")
    axes.set_facecolor("#f6f8f1")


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
