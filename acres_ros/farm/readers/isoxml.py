"""ISO 11783-10 task data, as terminals and farm software export it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from shapely import Geometry, LineString, MultiPolygon, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of
from acres_ros.farm.readers.markup import xml_root

# The type codes, in attribute A, of polygons (PLN), lines (LSG) and points (PNT)
_BOUNDARY, _HOLE, _OBSTACLE_POINT = "1", "2", "5"
_POLYGON_KINDS = {"3": "water", "4": "building", "5": "yard", "6": "obstacle", "12": "wood"}
_LINE_KINDS = {"7": "barrier", "9": "obstacle"}


def _elements(path: Path) -> list[Element]:
    """The top-level elements, with those of the external files in place of each reference."""
    beside = {other.name.upper(): other for other in path.parent.iterdir()}
    elements = list(xml_root(path))
    for name in [f"{element.get('A')}.XML".upper() for element in elements if element.tag == "XFR"]:
        if name.startswith("PFD") and name not in beside:
            raise BadInput(f"its fields are in {name}, which is not beside it. Give the whole TASKDATA folder.")
        if name.startswith(("PFD", "CTP")) and name in beside:
            try:
                elements += xml_root(beside[name])
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from error
    return elements


def _place(point: Element) -> tuple[float, float]:
    try:
        return float(point.get("D", "").replace(",", ".")), float(point.get("C", "").replace(",", "."))
    except ValueError:
        raise BadInput(f"a point has no numbers for C and D, or is in a binary file: {point.attrib}.") from None


def _places(line: Element) -> list[tuple[float, float]]:
    return [_place(point) for point in line.findall("PNT")]


def _areas(polygons: list[Element]) -> MultiPolygon:
    rings = [(line.get("A"), _places(line)) for polygon in polygons for line in polygon.findall("LSG")]
    holes = [ring for code, ring in rings if code == _HOLE and len(ring) > 2]
    shells = [Polygon(ring) for code, ring in rings if code != _HOLE and len(ring) > 2]
    return MultiPolygon(
        [Polygon(shell.exterior, [hole for hole in holes if shell.intersects(Point(hole[0]))]) for shell in shells]
    )


def _features(field: Element, crops: dict[str, str]) -> Iterator[tuple[Geometry, dict[str, str]]]:
    name, crop = field.get("C") or field.get("B") or field.get("A", ""), crops.get(field.get("G", ""), "")
    yield _areas(field.findall(f"PLN[@A='{_BOUNDARY}']")), {"kind": "field", "name": name, "crop": crop}
    for polygon in field.findall("PLN"):
        if kind := _POLYGON_KINDS.get(polygon.get("A", "")):
            yield _areas([polygon]), {"kind": kind}
    for line in field.findall("LSG"):
        if (kind := _LINE_KINDS.get(line.get("A", ""))) and len(places := _places(line)) > 1:
            yield LineString(places), {"kind": kind}
    for point in field.findall(f"PNT[@A='{_OBSTACLE_POINT}']"):
        yield Point(_place(point)), {"kind": "obstacle"}


def read_isoxml(path: Path, _: Part) -> list[Layer]:
    elements = _elements(path)
    crops = {element.get("A", ""): element.get("B", "") for element in elements if element.tag == "CTP"}
    features = (feature for field in elements if field.tag == "PFD" for feature in _features(field, crops))
    return [layer_of(path.stem, WGS84, features)]
