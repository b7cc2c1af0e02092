"""ISO 11783-10 task data, as terminals and farm software export it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import shapely
from pyproj import Geod
from shapely import Geometry, LineString, MultiPolygon, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.guidance import DRAWN_M, left_out
from acres_ros.farm.readers.columns import number
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of, properties_of, text_of, xml_root
from acres_ros.farm.shapes import valid

# The type codes, in attribute A, of polygons (PLN), lines (LSG) and points (PNT)
_BOUNDARY, _FIELD_PARTS = "1", ("9", "10")  # The main field and its headland stand in for a missing boundary.
_SHELL, _HOLE, _GUIDANCE, _DRAINAGE = "1", "2", "5", "6"
_POLYGON_KINDS = {"3": "water", "4": "building", "5": "yard", "6": "obstacle", "12": "wood"}
_LINE_KINDS = {"7": "barrier", "9": "obstacle"}
_POINT_KINDS = {"3": "gate", "5": "obstacle", "11": "dock"}
_MARKS = ("1", "2")  # A flag, and a point of no other type
_NEEDED = {"PFD": "fields", "TSK": "tasks"}  # External files that nothing can stand in for
_AB, _A_PLUS, _PIVOT, _SPIRAL = "1", "2", "4", "5"  # In attribute C of a guidance pattern. A curve is 3.
_GEOD = Geod(ellps="WGS84")

Feature = tuple[Geometry, dict[str, str]]


def files_beside(path: Path) -> dict[str, Path]:
    """By their names in capitals, since terminals differ in case."""
    return {other.name.upper(): other for other in path.parent.iterdir()}


def elements_of(path: Path, tags: tuple[str, ...] = ("PFD", "CTP")) -> list[Element]:
    """The top-level elements, with those of the external files for these tags."""
    beside, elements = files_beside(path), list(xml_root(path))
    for name in [f"{element.get('A')}.XML".upper() for element in elements if element.tag == "XFR"]:
        if name.startswith(tags) and name[:3] in _NEEDED and name not in beside:
            raise BadInput(
                f"its {_NEEDED[name[:3]]} are in {name}, which is not beside it. Give the whole TASKDATA folder."
            )
        if name.startswith(tags) and name in beside:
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
    """Terminals give an obstacle's only ring the type of a hole, since it is one in the field."""
    lines = [line for polygon in polygons for line in polygon.findall("LSG")]
    rings = [(line.get("A"), Polygon(places)) for line in lines if len(places := _places(line)) > 2]
    holes = [ring for code, ring in rings if code == _HOLE]
    shells = [ring for code, ring in rings if code == _SHELL] or [ring for code, ring in rings if code != _HOLE]
    if not shells:
        return MultiPolygon(holes)
    return MultiPolygon(
        [Polygon(shell.exterior, [hole.exterior for hole in holes if _is_cut_from(hole, shell)]) for shell in shells]
    )


def _is_cut_from(hole: Polygon, shell: Polygon) -> bool:
    """It may cross the edge. One that covers the shell belongs to another, in which this one is an island."""
    return valid(hole).intersects(valid(shell)) and not valid(hole).covers(valid(shell))


def _line_features(line: Element, kind: str, field: Geometry) -> Iterator[Feature]:
    places, values = _places(line), {"kind": kind}
    if width_mm := number(properties_of({"width in mm": line.get("C")}), "width in mm"):
        values["width_m"] = str(width_mm / 1000)
    if places:
        yield LineString(places) if len(set(places)) > 1 else Point(places[0]), values
    is_ring = len(places) > 3 and places[0] == places[-1]
    if kind == "obstacle" and is_ring and Polygon(places).area < field.area / 2:
        yield Polygon(places), values


def boundary_of(field: Element) -> Geometry:
    return _areas(field.findall(f"PLN[@A='{_BOUNDARY}']")) or shapely.union_all(
        [valid(_areas([polygon])) for polygon in field.findall("PLN") if polygon.get("A") in _FIELD_PARTS]
    )


def _name_of(field: Element) -> str:
    return field.get("C") or field.get("B") or field.get("A", "")


def _features(field: Element, crops: dict[str, str]) -> Iterator[Feature]:
    shape = boundary_of(field)
    yield shape, {"kind": "field", "name": _name_of(field), "crop": crops.get(field.get("G", ""), "")}
    for polygon in field.findall("PLN"):
        kind = _POLYGON_KINDS.get(polygon.get("A", ""))
        if kind and (area := _areas([polygon])):
            yield area, {"kind": kind}
        elif kind:  # Too few points for a ring
            for line in polygon.findall("LSG"):
                yield from _line_features(line, "lane" if kind == "yard" else kind, shape)
    for line in (*field.findall("LSG"), *field.findall("PLN/LSG")):
        if kind := _LINE_KINDS.get(line.get("A", "")):
            yield from _line_features(line, kind, shape)
    for point in field.findall("PNT"):
        if kind := _POINT_KINDS.get(point.get("A", "")):
            yield Point(_place(point)), {"kind": kind}


def _pattern_line(pattern: Element) -> LineString:
    """Of a guidance pattern (GPN), or of a bare line as version 3 has it."""
    line, code = (pattern, "") if pattern.tag == "LSG" else (pattern.find("LSG"), pattern.get("C"))
    if code in (_PIVOT, _SPIRAL):
        raise BadInput(f"it is a {'pivot' if code == _PIVOT else 'spiral'}, whose rows no headland leads onto.")
    if line is None or not (places := _places(line)):
        raise BadInput("it has no points.")
    if not all(abs(lon_deg) <= 180 and abs(lat_deg) <= 90 for lon_deg, lat_deg in places):
        raise BadInput("its points are not latitudes and longitudes.")
    if code == _A_PLUS or len(places) == 1:
        heading_deg = number(properties_of({"heading": pattern.get("G", "").replace(",", ".")}), "heading")
        if heading_deg is not None:
            return LineString([places[0], _GEOD.fwd(*places[0], heading_deg, DRAWN_M)[:2]])
    if len(places) == 1:
        raise BadInput("it has one point and no heading.")
    return LineString([places[0], places[-1]] if code == _AB else places)


def _guidance(field: Element, notes: list[str]) -> Iterator[Feature]:
    """A pattern that cannot be used does not keep the field from being read."""
    patterns = [(each, group) for group in field.findall("GGP") for each in group.findall("GPN")]
    for pattern, group in patterns + [(line, line) for line in field.findall(f"LSG[@A='{_GUIDANCE}']")]:
        name = text_of(pattern.get("B") or group.get("B"))
        try:
            yield _pattern_line(pattern), {"kind": "guidance", "name": name, "field": _name_of(field)}
        except BadInput as error:
            notes.append(left_out(name, str(error)))


def read_isoxml(path: Path, part: Part) -> list[Layer]:
    elements = elements_of(path)
    if part.places:
        marks = (point for field in elements if field.tag == "PFD" for point in field.findall("PNT"))
        flags = ((Point(_place(point)), {"name": point.get("B")}) for point in marks if point.get("A") in _MARKS)
        return [layer_of(path.stem, WGS84, flags)]
    crops = {element.get("A", ""): element.get("B", "") for element in elements if element.tag == "CTP"}
    fields = [element for element in elements if element.tag == "PFD"]
    notes: list[str] = []
    features = [feature for field in fields for feature in (*_features(field, crops), *_guidance(field, notes))]
    layer = layer_of(path.stem, WGS84, features)
    layer.notes += notes
    if drains := sum(len(field.findall(f"LSG[@A='{_DRAINAGE}']")) for field in fields):
        layer.notes.append(f"{drains} drainage lines are taken to be buried; give an open ditch as `kind: water`")
    return [layer]
