"""The pictures of an evaluation's report."""

import base64
import io
import math
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from acres_ros.evaluation.jobs import Line, Outcome
from acres_ros.evaluation.scores import SCORES, Group
from acres_ros.farm.model import Farm
from acres_ros.farm.picture import draw_farm, fill
from acres_ros.farm.shapes import rings_of
from acres_ros.runtime.figures import BACKWARDS, DRIVEN

_PLOTS = (("success", "condition"), ("regret", "size"), ("time_over_t_ref", "size"), ("crop_outside_m2", "condition"))
_PANEL_INCHES, _MOST_PANELS = 2.0, 400
_MARGIN_M, _CLOSE_M = 30.0, 35.0


def score_plots(groups: dict[tuple[str, ...], list[Group]]) -> Figure:
    figure = Figure(figsize=(10.5, 6.5), layout="constrained")
    planners = [group["planner"] for group in groups["planner",]]
    for axes, (name, by) in zip(figure.subplots(2, 2).flat, _PLOTS, strict=True):
        labels = list(dict.fromkeys(group[by] for group in groups["planner", by]))
        for number, planner in enumerate(planners):
            own = [group for group in groups["planner", by] if group["planner"] == planner and group["scores"][name]]
            places = np.array([labels.index(group[by]) for group in own]) + 0.1 * (number - (len(planners) - 1) / 2)
            mean, low, high = ([group["scores"][name][part] for group in own] for part in ("mean", "low", "high"))
            axes.vlines(places, low, high, color=f"C{number}")
            axes.plot(places, mean, "o", color=f"C{number}")
        axes.set_xticks(range(len(labels)), map(str, labels))
        axes.set(title=SCORES[name].title, xlabel="fields" if by == "size" else "", xlim=(-0.5, len(labels) - 0.5))
        axes.grid(alpha=0.3, axis="y")
    figure.legend(figure.axes[0].lines, planners, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _bare_map(farm: Farm, inches_per_m: float) -> Figure:
    west, south, east, north = farm.frame.bounds
    figure = Figure(figsize=((east - west) * inches_per_m, (north - south) * inches_per_m), facecolor="#f6f8f1")
    draw_farm(axes := figure.add_axes((0, 0, 1, 1)), farm, farm.frame.bounds)
    axes.set_axis_off()
    return figure


def _square_round(points: Any, margin_m: float) -> tuple[float, float, float]:
    """West, south and side."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    side_m = max(high - low) + 2 * margin_m
    west, south = (low + high - side_m) / 2
    return west, south, side_m


def contact_sheet(farm: Farm, outcomes: list[Outcome]) -> Figure:
    """A panel for each run. Of very many, the failed ones come first."""
    if len(outcomes) > _MOST_PANELS:
        outcomes = sorted(outcomes, key=lambda outcome: outcome.result["success"])[:_MOST_PANELS]
    west, south, east, north = farm.frame.bounds
    bare = _bare_map(farm, 16 / max(east - west, north - south))
    for label in list(bare.axes[0].texts):
        label.remove()
    (canvas := FigureCanvasAgg(bare)).draw()
    image = np.asarray(canvas.buffer_rgba())[::-1]
    pixel_m, columns = (east - west) / image.shape[1], min(math.ceil(math.sqrt(len(outcomes))), 8)
    rows = math.ceil(len(outcomes) / columns)
    figure = Figure(figsize=np.array([columns, 1.1 * rows]) * max(_PANEL_INCHES, 8 / columns))
    for number, (result, _, _, driven, *_) in enumerate(outcomes):
        row, column = divmod(number, columns)
        axes = figure.add_axes(((column + 0.02) / columns, 1 - (row + 0.99) / rows, 0.96 / columns, 0.88 / rows))
        rings = rings_of(shape := farm.field(result["fields"][0]).shape)
        left, bottom, side_m = _square_round(np.vstack([*rings, *driven]), _MARGIN_M)
        x0, y0 = (max(int(offset_m / pixel_m), 0) for offset_m in (left - west, bottom - south))
        part = image[y0 : y0 + int(side_m / pixel_m) + 2, x0 : x0 + int(side_m / pixel_m) + 2]
        x_m, y_m = west + x0 * pixel_m, south + y0 * pixel_m
        axes.imshow(part, origin="lower", extent=(x_m, x_m + part.shape[1] * pixel_m, y_m, y_m + len(part) * pixel_m))
        fill(axes, [shape], "#e8710a55", "")
        axes.plot(*np.reshape(driven, (-1, 2)).T, color=DRIVEN, linewidth=0.7)
        colour = DRIVEN if result["success"] else BACKWARDS
        if driven and not result["success"]:
            axes.plot(*driven[-1], "X", color=colour)
        axes.set_title(f"{result['mission']:.20}: {result['status']}", size=8, pad=2, color=colour, parse_math=False)
        axes.set(xlim=(left, left + side_m), ylim=(bottom, bottom + side_m), xticks=[], yticks=[])
    return figure


def farm_backdrop(farm: Farm) -> dict[str, Any]:
    """The attributes of an SVG image of the map, in metres east and south. A page holds it once for all its views."""
    west, south, east, north = farm.frame.bounds
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "", "path.simplify": False}):
        _bare_map(farm, 1 / 72).savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    href = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
    return {"x": west, "y": -north, "width": east - west, "height": north - south, "href": href}


def _svg_points(line: Line) -> str:
    return " ".join(f"{x_m:g},{-y_m:g}" for x_m, y_m in line)


def _view_box(line: Line, margin_m: float) -> str:
    west, south, side_m = _square_round(line, margin_m)
    return f"{west:.0f} {-south - side_m:.0f} {side_m:.0f} {side_m:.0f}"


def failure_view(outcome: Outcome) -> dict[str, Any]:
    result, _, planned, driven, *_ = outcome
    lines = {"planned": _svg_points(planned), "driven": _svg_points(driven), "end": _svg_points(driven[-1:])}
    boxes = (
        {"whole": _view_box(planned + driven, _MARGIN_M), "close": _view_box(driven[-1:], _CLOSE_M)} if driven else {}
    )
    return {"result": result, **lines, **boxes}
