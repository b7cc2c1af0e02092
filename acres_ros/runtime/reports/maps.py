"""A farm's map that pans and zooms, as data for `map.js`. However large the farm, its size is bounded."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from acres_ros.core.records import Floats
from acres_ros.farm.layers import (
    BACKGROUND,
    HOME,
    Area,
    Layer,
    Lines,
    Marks,
    contour_layers,
    field_names,
    ground_layers,
    lane_layers,
)
from acres_ros.farm.model import Farm
from acres_ros.farm.shapes import rings_of

Data = dict[str, Any]  # For a page's script, as JSON

MOST_POINTS = 12_000  # Of one layer
_TOLERANCES_M = (0.01, 0.03, 0.1, 0.3, 1.0)
_MARGIN_M, _SURROUNDINGS_M = 20.0, 600.0


def packed(values: ArrayLike) -> Data:
    """The page reads it as a Float32Array. Unlike JSON it can hold NaN, which breaks a line."""
    return {"float32": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def _simplified(lines: Sequence[Floats], most: int) -> Floats:
    """As one line with a NaN after each. If a tolerance of 1 m leaves too many points, the shortest are left out."""
    lines = [line[:, :2] for line in lines if len(line) > 1]
    if not lines:
        return np.empty((0, 2))
    shapes: Any = shapely.linestrings(np.vstack(lines), indices=np.repeat(range(len(lines)), [*map(len, lines)]))
    for tolerance_m in _TOLERANCES_M:
        simple = shapely.simplify(shapes, tolerance_m, preserve_topology=False)
        counts = shapely.get_num_coordinates(simple) + 1
        if counts.sum() <= most:
            break
    order = np.argsort(-shapely.length(simple), kind="stable")
    kept = np.sort(order[: max(np.searchsorted(np.cumsum(counts[order]), most, side="right"), 1)])
    return np.insert(shapely.get_coordinates(simple[kept]), np.cumsum(counts[kept] - 1), np.nan, axis=0)


def layer_data(layer: Layer, most: int = MOST_POINTS) -> Data:
    style: Data
    if isinstance(layer, Area):
        rings = [ring for shape in layer.shapes for ring in rings_of(shapely.orient_polygons(shape))]
        points, style = _simplified(rings, most), {"kind": "area", "edge": layer.edge}
    elif isinstance(layer, Lines):
        points = _simplified(layer.lines, most)
        style = {"kind": "lines", "width": layer.width, "is_dotted": layer.is_dotted}
    else:
        points = np.reshape(layer.points, (-1, 2))
        style = {"kind": "marks", "symbol": layer.symbol, "size": layer.size, "labels": [*map(str, layer.labels)]}
    x_m, y_m = map(packed, points.T)
    return {"name": layer.name, "colour": layer.colour, "x": x_m, "y": y_m, **style} if len(points) else {}


def bounds_round(points: Floats, margin_m: float = _MARGIN_M) -> tuple[float, ...]:
    """West, south, east and north."""
    return *(np.nanmin(points, axis=0) - margin_m).tolist(), *(np.nanmax(points, axis=0) + margin_m).tolist()


def map_data(farm: Farm, layers: Iterable[Layer | Data], around: Floats) -> Data:
    """The farm with these layers on it, from the bottom up. It opens on the points `around`, rows of x and y."""
    bounds = bounds_round(around, _SURROUNDINGS_M)
    window = shapely.box(*bounds)
    ground = (
        area._replace(shapes=[shape for shape in area.shapes if window.intersects(shape)])
        for area in ground_layers(farm)
    )
    known = window & farm.frame
    below = [*ground, *(() if known.is_empty else contour_layers(farm, known.bounds)), *lane_layers(farm)]
    above = [field_names(farm, bounds), Marks("home", np.array([farm.home[:2]]), HOME, "star", 13)]
    every = (layer if isinstance(layer, dict) else layer_data(layer) for layer in (*below, *layers, *above))
    return {"view": bounds_round(around), "background": BACKGROUND, "layers": [*filter(None, every)]}
