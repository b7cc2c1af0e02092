"""GPX, KML and shapefiles: a route to look at, on a phone or in a GIS."""

import tempfile
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyogrio.raw
import shapely
from shapely import Geometry, LineString, Point

from acres_ros.core.records import Floats
from acres_ros.exports.files import Export, child, counted, lon_lat, xml_bytes
from acres_ros.exports.itinerary import Itinerary
from acres_ros.exports.settings import Options
from acres_ros.exports.waypoints import line_of, thinned
from acres_ros.farm.geojson import Feature
from acres_ros.farm.readers.layer import text_of
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.geometry.lines import length_of

SHAPEFILES = [f"route{layer}.{part}" for layer in ("", "_points") for part in ("cpg", "dbf", "prj", "shx", "shp")]
_DBF_BYTES = 254
# A KML colour is alpha, blue, green and red.
_STYLES = {"travel": "ffc46f1f", "work": "ff0a71e8", "backwards": "ff2828d6", "field": "ff377f1a"}


def _pieces(itinerary: Itinerary, tolerance_m: float) -> Iterator[Feature]:
    """The names of the values are short enough for a shapefile."""
    to_wgs84 = itinerary.datum.to_wgs84()
    for machine in itinerary.machines:
        for number, trip in enumerate(machine.trips, start=1):
            for piece in trip.pieces:
                values = {
                    "machine": machine.name,
                    "trip": number,
                    "leg": piece.leg,
                    "kind": piece.kind.name.lower(),
                    "field": text_of(piece.field),
                    "direction": piece.direction,
                    "speed_mps": round(float(piece.speeds_mps.max()), 2),
                    "length_m": round(length_of(piece.points), 1),
                }
                yield LineString(lon_lat(to_wgs84, thinned(piece.points, tolerance_m))), values


def _samples(itinerary: Itinerary) -> list[Feature]:
    to_wgs84 = itinerary.datum.to_wgs84()
    return [
        (
            Point(lon_lat(to_wgs84, [sample.place])[0]),
            {"name": text_of(sample.name), "order": order, "dwell_s": sample.dwell_s, "machine": machine.name},
        )
        for machine in itinerary.machines
        for order, sample in enumerate(machine.samples, start=1)
    ]


def _export(files: dict[str, bytes], itinerary: Itinerary, options: Options, notes: list[str]) -> Export:
    trips = [trip for machine in itinerary.machines for trip in machine.trips]
    if any(trip.is_later for trip in trips):
        notes.append("a machine plans each later trip on the way, so it may leave one before its end")
    if itinerary.is_team:
        notes.append("the machines' waits for each other are left out, and so is any route that is not planned yet")
    length_m = sum(length_of(piece.points) for trip in trips for piece in trip.pieces)
    samples = f" and {counted(len(itinerary.samples), 'sample point')}" if itinerary.samples else ""
    summary = f"{length_m:.0f} m in {counted(len(trips), 'trip')}{samples}, thinned to {options.tolerance_m:g} m"
    return Export(files, summary, notes)


def gpx(itinerary: Itinerary, options: Options) -> Export:
    def point(parent: Element, tag: str, place: Floats) -> Element:
        return child(parent, tag, lat=f"{place[1]:.8f}", lon=f"{place[0]:.8f}")

    root = Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="acres_ros")
    for shape, values in _samples(itinerary):
        child(waypoint := point(root, "wpt", coordinates(shape)[0]), "name", values["name"])
        child(waypoint, "desc", f"Sample point {values['order']}: wait {values['dwell_s']:g} s")
        child(child(waypoint, "extensions"), "dwell_s", f"{values['dwell_s']:.10g}", xmlns="urn:acres_ros")
    for machine in itinerary.machines:
        for number, trip in enumerate(machine.trips, start=1):
            name = (machine.name or text_of(itinerary.farm)) + (f", trip {number}" if machine.trips[1:] else "")
            child(track := child(root, "trk"), "name", name)
            segment = child(track, "trkseg")
            for place in lon_lat(itinerary.datum.to_wgs84(), line_of(trip.pieces, options.tolerance_m)):
                point(segment, "trkpt", place)
    notes = ["GPX has no speeds, reversing, header or fields. It is for a person to follow, and not for an autopilot"]
    return _export({"route.gpx": xml_bytes(root)}, itinerary, options, notes)


def _placemark(folder: Element, name: str, style: str, values: dict[str, Any]) -> Element:
    """Viewers show the values as HTML."""
    child(placemark := child(folder, "Placemark"), "name", name)
    if style:
        child(placemark, "styleUrl", f"#{style}")
    data = child(placemark, "ExtendedData")
    for key, value in values.items():
        child(child(data, "Data", name=key), "value", escape(str(value), quote=False))
    return placemark


def _coordinates(parent: Element, places: Floats) -> None:
    child(parent, "coordinates", " ".join(f"{lon_deg:.8f},{lat_deg:.8f}" for lon_deg, lat_deg in places))


def kml(itinerary: Itinerary, options: Options) -> Export:
    def folder(name: str) -> Element:
        child(made := child(document, "Folder"), "name", name)
        return made

    document = child(root := Element("kml", xmlns="http://www.opengis.net/kml/2.2"), "Document")
    child(document, "name", text_of(itinerary.farm))
    for name, colour in _STYLES.items():
        child(line := child(style := child(document, "Style", id=name), "LineStyle"), "color", colour)
        child(line, "width", "2")
        child(child(style, "PolyStyle"), "fill", "0")
    route = folder("Route")
    for shape, values in _pieces(itinerary, options.tolerance_m):
        look = "travel" if values["kind"] in ("goto", "return", "unload") else "work"
        name = " ".join(filter(None, (values[key] for key in ("machine", "kind", "field"))))
        line = child(_placemark(route, name, look if values["direction"] > 0 else "backwards", values), "LineString")
        child(line, "tessellate", "1")  # Or a long line would run under a hill.
        _coordinates(line, coordinates(shape))
    fields, to_wgs84 = folder("Fields"), itinerary.datum.to_wgs84()
    for plot in itinerary.plots:
        for part in polygons_of(shapely.orient_polygons(plot.shape)):
            polygon = child(_placemark(fields, text_of(plot.name), "field", {"crop": text_of(plot.crop)}), "Polygon")
            for number, ring in enumerate(shapely.get_rings(part)):
                side = child(polygon, "innerBoundaryIs" if number else "outerBoundaryIs")
                _coordinates(child(side, "LinearRing"), lon_lat(to_wgs84, coordinates(ring)))
    if samples := _samples(itinerary):
        points = folder("Sample points")
        for shape, values in samples:
            _coordinates(child(_placemark(points, values.pop("name"), "", values), "Point"), coordinates(shape))
    notes = ["each line has only its highest speed. It is for a person to look at, and not for an autopilot"]
    return _export({"route.kml": xml_bytes(root)}, itinerary, options, notes)


def _column(values: list[Any]) -> Any:
    if not isinstance(values[0], str):
        return np.array(values, np.int32 if isinstance(values[0], int) else float)
    return np.array([value.encode()[:_DBF_BYTES].decode(errors="ignore") for value in values], object)


def _write_layer(path: Path, features: Sequence[Feature]) -> None:
    shapes: list[Geometry] = [shape for shape, _ in features]
    names = list(features[0][1])
    columns = [_column([values[name] for _, values in features]) for name in names]
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        columns,
        names,
        geometry_type=shapes[0].geom_type,
        crs="EPSG:4326",
        encoding="UTF-8",
    )


def shapefile(itinerary: Itinerary, options: Options) -> Export:
    with tempfile.TemporaryDirectory() as scratch:
        _write_layer(Path(scratch, "route.shp"), list(_pieces(itinerary, options.tolerance_m)))
        if samples := _samples(itinerary):
            _write_layer(Path(scratch, "route_points.shp"), samples)
        files = {name: path.read_bytes() for name in SHAPEFILES if (path := Path(scratch, name)).exists()}
    return _export(files, itinerary, options, ["each line has only its highest speed, and the fields are left out"])
