"""AgOpenGPS fields: `Boundary.txt` in local metres with its origin in `Field.txt`, or the field's KML export.

Version 6 keeps its guidance lines in `TrackLines.txt`, and steers half a swath beside them. Version 5 keeps them in
`ABLines.txt` and `CurveLines.txt`, and steers on them. Headings are clockwise from north.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import shapely
from pyproj import Proj
from shapely import Geometry, LineString, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.guidance import DRAWN_M, left_out
from acres_ros.farm.readers.layer import SWATH_EDGE, WGS84, Layer, Part, layer_of, properties_of, text_of

FLAGS = "flags.txt"
_KML_FOLDERS = {"Boundaries", "AB_Lines", "Sections"}
_NO_NAME = re.compile(r"|\$.*|Field ?New|New ?Field|\w+ Derived|From ?Existing", re.I)  # How the field was made
LINE_FILES = _TRACKS, _AB_LINES, _CURVES = "tracklines.txt", "ablines.txt", "curvelines.txt"
_AB, _CURVE, _PIVOT = 2, 4, 64  # A track's modes. The others follow a boundary.
_STOCK_NAMES = {"Bound": 32, "Inner Bound": 32, "Piv": _PIVOT}  # How a name starts, where no mode is stored


class _Track(NamedTuple):
    name: str
    mode: int
    line: Geometry
    is_hidden: bool = False


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def _numbers(line: str, count: int) -> list[float]:
    """Some locales write a comma both between the numbers and within each."""
    parts = line.replace(" ", "").split(",")
    if len(parts) == 2 * count and "." not in line:
        parts = [f"{whole}.{fraction}" for whole, fraction in zip(parts[::2], parts[1::2], strict=True)]
    if len(parts) != count:
        raise ValueError(f"{line!r} is not {count} numbers")
    return [float(part) for part in parts]


def _origin(folder: Path) -> tuple[str, str]:
    """The field's name, and its plane: metres along the meridian and each parallel, so a sinusoidal projection."""
    path = next((path for path in folder.iterdir() if path.name.lower() == "field.txt"), None)
    if path is None:
        raise BadInput("its origin is in Field.txt, which is not beside it.")
    lines = _lines(path)
    after = {label.lstrip("$").lower(): value for label, value in pairwise(lines)}
    if after.get("offsets", "").strip("0,. "):
        raise BadInput("it has the UTM offsets of AgOpenGPS 4 or older. Give the field's KML file instead.")
    try:
        lat_deg, lon_deg = _numbers(after.get("startfix", ""), 2)
    except ValueError as error:
        raise BadInput(f"Field.txt has no latitude and longitude after StartFix: {error}.") from error
    plane = f"+proj=sinu +datum=WGS84 +lon_0={lon_deg}"
    name = after.get("fielddir", "")
    return folder.resolve().name if _NO_NAME.fullmatch(
        name
    ) else name, f"{plane} +y_0={-Proj(plane)(lon_deg, lat_deg)[1]}"


def _straight(east_m: float, north_m: float, heading_rad: float, length_m: float) -> list[list[float]]:
    end = [east_m + length_m * math.sin(heading_rad), north_m + length_m * math.cos(heading_rad), heading_rad]
    return [[east_m, north_m, heading_rad], end]


def _line(points: list[list[float]], nudge_m: float = 0.0) -> LineString:
    """Through points with headings, moved to their right by the nudge."""
    places = [(east + nudge_m * math.cos(rad), north - nudge_m * math.sin(rad)) for east, north, rad in points]
    if not all(math.isfinite(value) for place in places for value in place):
        raise ValueError("a coordinate is not a number")
    return LineString(places if len(places) > 1 else None)


def _number(line: str) -> float:
    return _numbers(line, 1)[0]


def _mode_by_name(name: str, usual: int) -> int:
    return next((mode for start, mode in _STOCK_NAMES.items() if name.startswith(start)), usual)


def _next_track(file: str, name: str, lines: Iterator[str]) -> _Track:
    """The track whose first line is `name`."""
    if file == _AB_LINES:
        name, _, numbers = name.partition(",")
        heading_deg, east_m, north_m = _numbers(numbers, 3)
        return _Track(name, _AB, _line(_straight(east_m, north_m, math.radians(heading_deg), DRAWN_M)))
    heading_rad = _number(next(lines))
    if file == _CURVES:
        points = [_numbers(next(lines), 3) for _ in range(int(next(lines)))]
        return _Track(name, _mode_by_name(name, _CURVE), _line(points))
    start, end, nudge_m = _numbers(next(lines), 2), _numbers(next(lines), 2), _number(next(lines))
    mode, is_hidden = int(next(lines)), next(lines).lower() == "false"
    points = [_numbers(next(lines), 3) for _ in range(int(next(lines)))]
    if mode == _AB:
        points = _straight(start[0], start[1], heading_rad, max(math.dist(start, end), DRAWN_M))
    return _Track(name, mode, _line(points, nudge_m), is_hidden)


def _tracks_in(path: Path, notes: list[str]) -> list[_Track]:
    """A damaged file does not keep the field from being read. A name may be an empty line."""
    file, tracks = path.name.lower(), []
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
        lines = (line.strip() for line in text.splitlines() if line.strip() or file != _AB_LINES)
        header = "" if file == _AB_LINES else next(lines, "")
        for name in lines:
            tracks.append(_next_track(file, name, lines))
            if header == "$TwolTracks":  # This variant has two more lines for each track.
                next(lines), next(lines)
    except (StopIteration, ValueError) as error:
        notes.append(
            f"{path.name} is cut short or damaged ({str(error) or 'it ends early'}), so its lines are left out"
        )
        return []
    return tracks


def _add_tracks(layer: Layer, tracks: list[_Track], are_edges: bool) -> None:
    """Hidden tracks come last, so that one which the farmer shows is used."""
    field = layer.properties[0].get("name", "") if layer.properties else ""
    for track in sorted(tracks, key=lambda track: track.is_hidden):
        name = text_of(track.name)
        if track.mode == _PIVOT:
            layer.notes.append(left_out(name, "it is a pivot"))
        elif track.mode not in (_AB, _CURVE):
            layer.notes.append(left_out(name, "it follows the boundary, as the headland rounds do anyway"))
        else:
            values = {"kind": "guidance", "name": name, "field": field, SWATH_EDGE: "yes" if are_edges else ""}
            layer.shapes.append(track.line)
            layer.properties.append(properties_of(values))


def _field(name: str, crs: str, rings: list[tuple[Polygon, bool]]) -> Layer:
    """The first ring is the boundary and the others are holes, closed unless marked as drive-through."""
    outline = [Polygon(rings[0][0].exterior, [ring.exterior for ring, _ in rings[1:]])] if rings else []
    closed = [(ring, {"kind": "no_go"}) for ring, drive_through in rings[1:] if not drive_through]
    return layer_of(name, crs, [*((shape, {"kind": "field", "name": name}) for shape in outline), *closed])


def _flags(folder: Path) -> Layer:
    """After their number, a line of each has the latitude and the longitude, five more values and its note."""
    lines = next((_lines(path)[2:] for path in folder.iterdir() if path.name.lower() == FLAGS), [])
    try:
        flags = [
            (Point(float(each[1]), float(each[0])), {"name": ",".join(each[7:])})
            for each in (line.split(",") for line in lines)
        ]
    except (IndexError, ValueError) as error:
        raise BadInput(f"its flags are damaged ({error}).") from error
    return layer_of(folder.resolve().name, WGS84, flags)


def read_boundary(path: Path, part: Part) -> list[Layer]:
    if part.places:
        return [_flags(path.parent)]
    name, plane = _origin(path.parent)
    lines, rings, drive_through = iter(_lines(path)[1:]), [], False
    try:
        for line in lines:
            if line.lower() in ("true", "false"):
                drive_through |= line.lower() == "true"
                continue
            if points := [_numbers(next(lines), 3)[:2] for _ in range(int(line))]:
                rings.append((Polygon(points), drive_through))
            drive_through = False
    except (StopIteration, ValueError) as error:
        raise BadInput(f"it is cut short or damaged ({str(error) or 'it has fewer points than it says'}).") from error
    layer = replace(_field(name, plane, rings), name=path.parent.resolve().name, is_agopengps=True)
    beside = {other.name.lower(): other for other in path.parent.iterdir()}
    files = [beside[file] for file in ((_TRACKS,) if _TRACKS in beside else (_AB_LINES, _CURVES)) if file in beside]
    if rings:
        _add_tracks(layer, [track for file in files for track in _tracks_in(file, layer.notes)], _TRACKS in beside)
    return [layer]


def name_copies_apart(layers: list[Layer]) -> None:
    """A copy of a field keeps the name in its Field.txt. AgOpenGPS itself goes by the folder."""
    fields = [layer for layer in layers if layer.is_agopengps and layer.properties]
    uses = Counter(layer.properties[0].get("name") for layer in fields)
    for layer in fields:
        if uses[layer.properties[0].get("name")] > 1:
            layer.properties[0]["name"] = text_of(layer.name)
            for values in layer.properties:
                if values["kind"] == "guidance":
                    values["field"] = text_of(layer.name)


def _kml_tracks(layer: Layer | None, mode: int) -> list[_Track]:
    names = [values.get("name", "") for values in layer.properties] if layer else []
    shapes = layer.shapes if layer else []
    return [
        _Track(name, _mode_by_name(name, mode), shape or LineString())
        for name, shape in zip(names, shapes, strict=True)
    ]


def without_working_layers(layers: list[Layer]) -> list[Layer]:
    """An AgOpenGPS KML also holds a recorded path, and polygons of the ground that was worked."""
    by_name = {layer.name: layer for layer in layers}
    if not by_name.keys() >= _KML_FOLDERS:
        return layers
    boundaries = by_name["Boundaries"]
    rings = [
        (shape, False) for shape in boundaries.shapes if shapely.get_type_id(shape) == shapely.GeometryType.POLYGON
    ]
    layer = _field(boundaries.properties[0].get("name", "") if rings else "", WGS84, rings)
    layer.notes.append("it is an AgOpenGPS export, so only its boundaries and guidance lines are read")
    straight, curved = _kml_tracks(by_name["AB_Lines"], _AB), _kml_tracks(by_name.get("Curve_Lines"), _CURVE)
    # Version 6 lists every track in both folders, and a straight one has no points in the second.
    is_paired = [track.name for track in straight] == [track.name for track in curved]
    if is_paired:
        straight, curved = [curve if curve.line else line for line, curve in zip(straight, curved, strict=True)], []
    if rings:
        _add_tracks(layer, straight + curved, is_paired)
    return [layer]
