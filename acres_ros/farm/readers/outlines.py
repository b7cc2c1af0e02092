"""Boundaries that come as a closed line, a walk, or a list of corners."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import shapely
from shapely import Geometry, LineString, MultiPoint, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.columns import titled
from acres_ros.farm.readers.coordinates import Plane
from acres_ros.farm.readers.layer import Layer, Properties
from acres_ros.farm.readers.names import Vocabulary
from acres_ros.farm.recordings import ground_within
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import coordinates, lines_of

_MIN_TRACE = 20  # Points. Fewer are corners, however close they lie.
_SERIAL = re.compile(r"([\W_]+([a-z]|[ns][ew])|[\W_]*\d+)$", re.IGNORECASE)
_NO_NAME = re.compile(r"(.{0,3}|corner|point|waypoint|punkt|ecke)", re.IGNORECASE)


def _group_names(rows: list[Properties], settings: FarmSettings) -> list[str]:
    """From a column whose values repeat or stand in a group's first row alone, or names such as `North 1`."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    columns = titled(columns, settings.readers.name_columns + settings.names.group_columns)
    for column in columns:
        names: list[str] = []
        for row in rows:
            names.append(row.get(column, names[-1] if names else ""))
        if len(set(names)) <= len(rows) / 2:
            return names
    for column in columns:
        names = [_SERIAL.sub("", row.get(column, "")) for row in rows]
        if len(set(names)) <= len(rows) / 3:
            return [""] * len(rows) if len(set(names)) == 1 and _NO_NAME.fullmatch(names[0]) else names
    return [""] * len(rows)


def _is_numbered(values: Properties) -> bool:
    return bool(_NO_NAME.fullmatch(_SERIAL.sub("", name := values.get("name", "")))) and name.isascii()


def with_points_grouped(layer: Layer, words: Vocabulary, settings: FarmSettings, least: int) -> Layer:
    """One feature for the points of each thing, in their order, with the properties on which they agree."""
    singles, rows, names = [], [], settings.names
    uses = Counter(values.get("name") for values in layer.properties)
    mostly_numbered = sum("name" in values and _is_numbered(values) for values in layer.properties) > uses.total() / 2
    for shape, values in zip(layer.shapes, layer.properties, strict=True):
        noun = words.noun_in(values, names.class_columns) or words.noun_in(values, names.name_columns)
        # Several rows of `Oak Tree` are corners, and among `001` to `009` one with a name of its own is not.
        is_once = uses[values.get("name")] == 1
        stands_out = mostly_numbered and is_once and not _is_numbered(values) and "corner" not in values["name"].lower()
        if stands_out or (noun and words.is_point(noun) and (noun.stands_alone or is_once)):
            singles.append((shape, values))
        else:
            rows.append((shape, values))
    if len(rows) < least:
        return layer
    groups = defaultdict(list)
    for name, (shape, values) in zip(_group_names([values for _, values in rows], settings), rows, strict=True):
        noun = words.noun_in(values, names.class_columns)
        groups[name, noun and not name and noun.kind].append((shape, values))
    for (name, _), members in groups.items():
        shared = {
            column: value
            for column, value in members[0][1].items()
            if all(values.get(column, value) == value for _, values in members)
        }
        singles.append((MultiPoint([shape for shape, _ in members]), shared | ({"name": name} if name else {})))
    return replace(layer, shapes=[shape for shape, _ in singles], properties=[values for _, values in singles])


def is_trace(shape: Geometry, settings: FarmSettings) -> bool:
    """Whether its points are a receiver's fixes, and not corners that someone chose."""
    steps_m = np.hypot(*np.diff(coordinates(Plane(shape).in_metres(shape)), axis=0).T)
    return len(steps_m) >= _MIN_TRACE and bool(np.median(steps_m) < settings.recordings.zigzag_step_m)


def area_of_corners(shape: Geometry) -> Polygon | None:
    points = coordinates(shape)
    area = Polygon(points) if len(np.unique(points, axis=0)) > 2 else None
    return area if area and area.is_valid else None


def area_within(shape: Geometry, layer: Layer, settings: FarmSettings) -> Geometry | None:
    """The ground that a line or a list of points goes round, if it does."""
    if layer.lists_points and isinstance(shape, MultiPoint):
        if not is_trace(shape, settings):
            return area_of_corners(shape)
        shape = LineString(coordinates(shape))
    if shapely.get_dimensions(shape) != 1:
        return None
    plane = Plane(shape)
    lines = [line for line in lines_of(plane.in_metres(shape)) if line.length > 0]
    areas = [ground_within(line, settings.recordings) for line in lines]
    if len(lines) > 1 and not any(areas):  # A receiver starts a new part where it lost its fix.
        ends = np.array([coordinates(line)[[0, -1]] for line in lines])
        gaps_m = np.hypot(*(ends[1:, 0] - ends[:-1, 1]).T)
        if gaps_m.max() <= settings.recordings.closing_m:
            areas = [ground_within(LineString(coordinates(lines)), settings.recordings)]
    return plane.in_degrees(shapely.union_all(areas)) if areas and all(areas) else None


def with_points_joined(shape: Geometry, is_area: bool, where: str) -> Geometry:
    """A list of points as the line or the polygon that its kind needs."""
    points = coordinates(shape)
    if not is_area:
        return LineString(points) if len(points) > 1 else shape
    if len(np.unique(points, axis=0)) < 3:
        raise BadInput(f"{where}: a field needs three corners, and it has {len(points)}. Is a name mistyped?")
    if area := area_of_corners(shape):
        return area
    raise BadInput(f"{where}: the line through its points crosses itself. List them in their order round the edge.")
