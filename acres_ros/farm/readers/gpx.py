"""GPX: the tracks, routes and waypoints of a handheld receiver or a phone."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from shapely import MultiLineString, Point

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of, xml_root


def _place(point: Element) -> tuple[float, float]:
    try:
        return float(point.get("lon", "").replace(",", ".")), float(point.get("lat", "").replace(",", "."))
    except ValueError:
        raise BadInput(f"a point has no numbers for lat and lon: {point.attrib}.") from None


def _values(element: Element) -> dict[str, str | None]:
    values = {name: element.findtext(f"{{*}}{name}") for name in ("name", "type")}
    return values | {"dwell_s": element.findtext("{*}extensions//{*}dwell_s")}


def _line(parts: list[list[Element]]) -> MultiLineString:
    return MultiLineString([[_place(point) for point in part] for part in parts if len(part) > 1])


def read_gpx(path: Path, part: Part) -> list[Layer]:
    """Waypoints are the corners of a field only in a file with no track or route."""
    root = xml_root(path)
    tracks = [
        (_line([segment.findall("{*}trkpt") for segment in track.findall("{*}trkseg")]), _values(track))
        for track in root.findall("{*}trk")
    ]
    routes = [(_line([route.findall("{*}rtept")]), _values(route)) for route in root.findall("{*}rte")]
    waypoints = [(Point(_place(point)), _values(point)) for point in root.findall("{*}wpt")]
    if part.places and not waypoints:
        waypoints = [(Point(_place(point)), _values(point)) for point in root.findall("{*}rte/{*}rtept")]
    layer = layer_of(path.stem, WGS84, tracks + routes + waypoints)
    return [replace(layer, is_recorded=True, lists_points=not tracks and not routes)]
