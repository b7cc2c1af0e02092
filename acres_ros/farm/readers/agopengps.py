"""AgOpenGPS fields: `Boundary.txt` in local metres with its origin in `Field.txt`, or the field's KML export."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import shapely
from pyproj import Proj
from shapely import Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of, text_of

_KML_FOLDERS = {"Boundaries", "AB_Lines", "Sections"}
_NO_NAME = re.compile(r"|\$.*|Field ?New|New ?Field|\w+ Derived|From ?Existing", re.I)  # How the field was made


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


def _field(name: str, crs: str, rings: list[tuple[Polygon, bool]]) -> Layer:
    """The first ring is the boundary and the others are holes, closed unless marked as drive-through."""
    outline = [Polygon(rings[0][0].exterior, [ring.exterior for ring, _ in rings[1:]])] if rings else []
    closed = [(ring, {"kind": "no_go"}) for ring, drive_through in rings[1:] if not drive_through]
    return layer_of(name, crs, [*((shape, {"kind": "field", "name": name}) for shape in outline), *closed])


def read_boundary(path: Path, _: Part) -> list[Layer]:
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
    return [replace(_field(name, plane, rings), name=path.parent.resolve().name, is_agopengps=True)]


def name_copies_apart(layers: list[Layer]) -> None:
    """A copy of a field keeps the name in its Field.txt. AgOpenGPS itself goes by the folder."""
    fields = [layer for layer in layers if layer.is_agopengps and layer.properties]
    uses = Counter(layer.properties[0].get("name") for layer in fields)
    for layer in fields:
        if uses[layer.properties[0].get("name")] > 1:
            layer.properties[0]["name"] = text_of(layer.name)


def without_working_layers(layers: list[Layer]) -> list[Layer]:
    """An AgOpenGPS KML also holds guidance lines, and polygons of the ground that was worked."""
    by_name = {layer.name: layer for layer in layers}
    if not by_name.keys() >= _KML_FOLDERS:
        return layers
    boundaries = by_name["Boundaries"]
    rings = [
        (shape, False) for shape in boundaries.shapes if shapely.get_type_id(shape) == shapely.GeometryType.POLYGON
    ]
    layer = _field(boundaries.properties[0].get("name", "") if rings else "", WGS84, rings)
    layer.notes.append("it is an AgOpenGPS export, so only its Boundaries folder is read")
    return [layer]
