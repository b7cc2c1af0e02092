"""A harvest's plan as a driver needs it: the passes in order, and the way between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from acres_ros.core.records import Floats
from acres_ros.farm.picture import ASSUMED, draw_farm, stroke
from acres_ros.farm.shapes import coordinates, rings_of
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.lines import points_at
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.figures import BACKWARDS, MOST_PIXELS
from acres_ros.tasks.harvest.fields.crop import Crop, Stand
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.plan_figures import PlannedLeg, legs_of

_PASS, _OPENING, _TRAVEL, _UNLOAD, _GUIDANCE = "#14532d", "#f08c00", "#8b97a3", "#1f6fc4", "#6a1b9a"
_LEFT = "#e8a0a8"
_MARGIN_M, _MARGIN_SHARE = 8.0, 0.03
_WIDTH_IN = 12.0
_CHARACTER_EMS, _LINE_EMS = 0.64, 1.25  # The room that a number takes
_SHARES = (0.5, 0.38, 0.62, 0.26, 0.74, 0.14, 0.86)  # Of a pass: where its number may stand, best first
_MOST_NUMBERED = 80  # Of more passes, every second, fifth or tenth has its number.
_DENSE_PT = 4.5  # Where passes lie closer, only the numbered ones have arrows, and a heavier line.
_STRIDES = (1, 2, 5, 10, 20, 50, 100)


def view_of(points: Floats) -> tuple[float, ...]:
    """West, south, east and north, with a margin."""
    margin_m = _MARGIN_M + _MARGIN_SHARE * np.ptp(points, axis=0).max()
    return (*(points.min(axis=0) - margin_m), *(points.max(axis=0) + margin_m))


def whole_view(job: Job, trips: list[Route]) -> tuple[float, ...]:
    return view_of(np.vstack([coordinates(job.site.shapes), *(route.points for route in trips)]))


class _Labels:
    """Writes labels so that none covers another."""

    def __init__(self, axes: Axes, view: tuple[float, ...]) -> None:
        box, (west, south, east, north) = axes.get_position(original=True), view
        figure_box = axes.figure.bbox
        points_per_pixel = 72 / axes.figure.dpi
        width_pt, height_pt = box.width * figure_box.width, box.height * figure_box.height
        self.m_per_pt = max((east - west) / width_pt, (north - south) / height_pt) / points_per_pixel
        self._axes, self._view, self._taken = axes, view, np.empty((0, 4))

    def is_shown(self, place: Floats) -> bool:
        west, south, east, north = self._view
        return bool(west < place[0] < east and south < place[1] < north)

    def take(self, place: Floats, width_pt: float, height_pt: float) -> bool:
        """Whether that room was free."""
        half_m = np.array([width_pt, height_pt]) * self.m_per_pt / 2
        if (np.abs(self._taken[:, :2] - place) < self._taken[:, 2:] + half_m).all(axis=1).any():
            return False
        self._taken = np.vstack([self._taken, [*place, *half_m]])
        return True

    def write(self, text: str, places: Floats, size_pt: float, colour: str) -> None:
        """At the first of these places that is free, if any is."""
        for place in filter(self.is_shown, places):
            if self.take(place, (len(text) * _CHARACTER_EMS + 0.5) * size_pt, _LINE_EMS * size_pt):
                box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none", "alpha": 0.9}
                style = {"size": size_pt, "color": colour, "weight": "bold", "ha": "center", "va": "center_baseline"}
                self._axes.text(
                    place[0], place[1], text, fontdict=style, bbox=box, parse_math=False, clip_on=True, zorder=10
                )
                return

    def write_beside(self, text: str, place: Floats, size_pt: float, colour: str) -> None:
        across_pt = (len(text) * _CHARACTER_EMS / 2 + 1.2) * size_pt
        sides = np.array([(0, 1.5 * size_pt), (0, -1.5 * size_pt), (across_pt, 0), (-across_pt, 0)]) * self.m_per_pt
        self.write(text, place + np.vstack([sides, 2 * sides]), size_pt, colour)


def _backwards(route: Route) -> Iterator[Floats]:
    starts = np.flatnonzero(np.diff(route.directions, prepend=0))
    for start, points in zip(starts, np.split(route.points, starts[1:]), strict=True):
        if route.directions[start] < 0:
            yield points


def _draw_ground(axes: Axes, job: Job, view: tuple[float, ...]) -> None:
    """The farm's map without what is for scouting, and without the names that would lie under the passes."""
    site, farm = job.site, job.site.farm
    opened = shapely.union_all([job.layout.links, job.layout.gateways, job.yards])
    obstacles = [
        each._replace(shape=each.shape - opened) if each.kind == ObstacleKind.UNMAPPED else each
        for each in farm.obstacles
    ]
    fields, lanes = [replace(field, reason=None) for field in farm.fields], [lane for lane in farm.lanes if lane.mapped]
    draw_farm(axes, replace(farm, fields=fields, lanes=lanes, obstacles=obstacles), view)
    homes, own = [line for line in axes.lines if line.get_label() == "home"], {field.id for field in site.fields}
    for artist in [*homes, *(text for text in axes.texts if text.get_text() in own)]:
        artist.remove()


def _draw_arrows(axes: Axes, passes: list[PlannedLeg], size_m: float, m_per_pt: float) -> None:
    """One near the start of each pass, and more along a long one."""
    heads = []
    for leg in passes:
        first_m = min(0.3 * leg.length_m, 22 * m_per_pt)
        count = 1 + int((leg.length_m - 2 * first_m) / (130 * m_per_pt))
        at_m = np.linspace(first_m, leg.length_m - first_m, count + count % 2 * (count > 1))
        for back, front in zip(points_at(leg.points, at_m - 0.5), points_at(leg.points, at_m + 0.5), strict=True):
            ahead = size_m * (front - back) / max(math.dist(front, back), 1e-9)
            left = 0.38 * np.array([-ahead[1], ahead[0]])
            heads.append([back + ahead / 2, back - ahead / 2 + left, back - ahead / 2 - left])
    axes.add_collection(PolyCollection(heads, facecolors=_PASS, linewidths=0, zorder=5))


def _draw_places(axes: Axes, job: Job, legs: list[PlannedLeg], labels: _Labels, size_pt: float) -> None:
    unloads = [leg for leg in legs if leg.kind == LegKind.UNLOAD]
    marks = {
        "gate": (coordinates(job.layout.gates), "D", "#111111"),
        "lot": (np.array([job.start[:2]]), "s", "#c2185b"),
        "pit": (np.array([job.pit[:2]] if unloads else []), "v", _UNLOAD),
        "leaves to unload": (np.array([leg.points[0] for leg in unloads]), "o", _UNLOAD),
    }
    for label, (places, marker, colour) in marks.items():
        if len(places):
            axes.plot(*places.T, marker, color=colour, mec="white", markersize=size_pt, label=label, zorder=9)
        for place in places:
            labels.take(place, size_pt, size_pt)
    for label in ("gate", "lot", "pit"):
        for place in marks[label][0]:
            labels.write_beside(label, place, size_pt, marks[label][2])
    for leg in unloads:
        labels.write_beside(f"U{leg.number}", leg.points[0], size_pt, _UNLOAD)


def _thinned(passes: list[PlannedLeg]) -> list[PlannedLeg]:
    """Those to number. The first and the last come first, to have the first choice of room."""
    stride = next((each for each in _STRIDES if len(passes) <= each * _MOST_NUMBERED), _STRIDES[-1])
    return [*passes[:1], *passes[1:][-1:], *(leg for leg in passes[1:-1] if (leg.number or 0) % stride == 0)]


def draw_plan(
    axes: Axes, job: Job, trips: list[Route], view: tuple[float, ...] | None = None, assumed: Sequence[Floats] = ()
) -> None:
    """The whole job, or what lies within (west, south, east, north). Lines and text suit the size of the axes.

    `assumed` are the stretches of the trips that have a wheel on assumed ground.
    """
    site, view, legs = job.site, view or whole_view(job, trips), list(legs_of(trips))
    _draw_ground(axes, job, view)
    labels = _Labels(axes, view)
    passes = [leg for leg in legs if leg.kind == LegKind.CUT]
    swath_pt = sum(shape.area for shape in site.shapes) / sum(leg.length_m for leg in passes) / labels.m_per_pt
    line_pt, size_pt = float(np.clip(swath_pt / 7, 0.45, 1.8)), float(np.clip(swath_pt, 6.5, 9))
    stroke(axes, [ring for shape in site.shapes for ring in rings_of(shape)], "#6f6b2f", 0.9, "", 2)
    stroke(axes, list(assumed), ASSUMED, 3.5 * line_pt, "on assumed ground", 1.8)
    guidance = filter(None, (site.farm.guidance_of(field.id) for field in site.fields))
    stroke(axes, [coordinates(each.line) for each in guidance], f"{_GUIDANCE}55", 3 * line_pt, "guidance line", 2)
    stroke(axes, [leg.points for leg in passes], _PASS, line_pt, "pass", 4)
    openings = [leg.points for leg in legs if leg.is_cutting and leg.kind != LegKind.CUT]
    stroke(axes, openings, _OPENING, 1.3 * line_pt, "opening cut", 4.5)
    travel = [leg.points for leg in legs if not leg.is_cutting and leg.kind != LegKind.UNLOAD]
    stroke(axes, travel, _TRAVEL, 0.6 * line_pt, "turn or travel", 3)
    to_pit = [leg.points for leg in legs if leg.kind == LegKind.UNLOAD]
    stroke(axes, to_pit, f"{_UNLOAD}99", 0.6 * line_pt, "to the pit", 3)
    stroke(axes, [line for route in trips for line in _backwards(route)], BACKWARDS, 0.8 * line_pt, "backwards", 4.6)
    in_view = [leg for leg in passes if any(map(labels.is_shown, leg.points[::10]))]
    numbered = _thinned(in_view)
    is_dense = swath_pt < _DENSE_PT and len(numbered) < len(in_view)
    if is_dense:
        stroke(axes, [leg.points for leg in numbered], _PASS, 2.4 * line_pt, "", 4)
    arrow_pt = size_pt if is_dense else float(np.clip(swath_pt, 3.5, 9))
    _draw_arrows(axes, numbered if is_dense else in_view, arrow_pt * labels.m_per_pt, labels.m_per_pt)
    _draw_places(axes, job, legs, labels, size_pt)
    for field, shape in zip(site.fields, site.shapes, strict=True):
        if len(site.fields) > 1:
            labels.write(field.id, coordinates(shapely.point_on_surface(shape)), size_pt + 2, "#111111")
    for leg in numbered:
        labels.write(str(leg.number), points_at(leg.points, np.array(_SHARES) * leg.length_m), size_pt, _PASS)


def _draw_left(axes: Axes, crop: Crop) -> None:
    """What stays standing."""
    for field in range(len(crop.windows)):
        stride = math.ceil(max(crop.stands(field).shape) / MOST_PIXELS)
        is_left = crop.stands(field)[::stride, ::stride] == Stand.STANDING.value
        points = crop.points_at(field, *stride * np.indices(is_left.shape).reshape(2, -1))
        axes.contourf(*points.T.reshape(2, *is_left.shape), is_left, [0.5, 1.5], colors=_LEFT, zorder=1.7)
    axes.fill([], [], color=_LEFT, label="left out")


def plan_figure(
    job: Job,
    trips: list[Route],
    title: str,
    view: tuple[float, ...] | None = None,
    assumed: Sequence[Floats] = (),
    left: Crop | None = None,
) -> Figure:
    west, south, east, north = view = view or whole_view(job, trips)
    shape = np.array([east - west, north - south])
    map_in = np.maximum(_WIDTH_IN * shape / shape.max(), (8.5, 3))
    width_in, height_in = np.add(map_in, (1.1, 1.8))
    figure = Figure(figsize=(width_in, height_in))
    axes = figure.add_axes((0.85 / width_in, 1.25 / height_in, map_in[0] / width_in, map_in[1] / height_in))
    middle, half = np.array([west + east, south + north]) / 2, map_in * (shape / map_in).max() / 2
    draw_plan(axes, job, trips, (*(middle - half), *(middle + half)), assumed)
    if left:
        _draw_left(axes, left)
    axes.set_title(title, size=11, parse_math=False)
    figure.legend(loc="lower center", ncols=6, frameon=False, fontsize=8)
    return figure
