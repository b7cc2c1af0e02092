"""ISO 11783-10 task data, versions 3 and 4: each field with its boundary, headland and guidance lines."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import count, groupby
from xml.etree.ElementTree import Element

import shapely
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.exports.files import Export, child, distinct, lon_lat, renamings, xml_bytes
from acres_ros.exports.itinerary import Itinerary, Plot, Work
from acres_ros.exports.lines import GuidanceLine, guidance_of, terminal_notes, terminal_summary
from acres_ros.exports.settings import Options
from acres_ros.exports.waypoints import line_of
from acres_ros.farm.readers.layer import text_of
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.farm.source import ObstacleKind

TASKDATA = "TASKDATA/TASKDATA.XML"
_NAME_LENGTH = 32
# The type codes, in attribute A, of polygons (PLN), lines (LSG) and points (PNT). Version 3 has only the first few.
_BOUNDARY, _OBSTACLE, _OTHER_AREA, _HEADLAND = "1", "6", "8", "10"
_HAZARDS = {ObstacleKind.WATER: "3", ObstacleKind.BUILDING: "4"}
_SHELL, _HOLE, _SAMPLING_ROUTE, _GUIDANCE = "1", "2", "4", "5"
_FLAG, _OTHER_POINT, _ACCESS, _POINT_A, _POINT_B, _ON_CURVE = "1", "2", "3", "6", "7", "9"
_AB, _CURVE = "1", "3"  # In attribute C of a guidance pattern (GPN)
_BOTH, _NEITHER = "1", "4"  # The sides to which it has parallels (E), and the ends at which it runs on (F)
_FROM_DESKTOP = "16"


def _short(name: str) -> str:
    return text_of(name)[:_NAME_LENGTH].rstrip()


class _Writer:
    def __init__(self, itinerary: Itinerary, is_v4: bool) -> None:
        self._to_wgs84, self._is_v4 = itinerary.datum.to_wgs84(), is_v4
        self._groups, self._patterns = count(1), count(1)

    def point(self, parent: Element, code: str, place: tuple[float, float], name: str) -> None:
        self._points(parent, lon_lat(self._to_wgs84, [place]), [code], B=_short(name))

    def _points(self, parent: Element, places: Floats, codes: list[str], **more: str) -> None:
        for (lon_deg, lat_deg), code in zip(places, codes, strict=True):
            child(parent, "PNT", A=code, **more, C=f"{lat_deg:.9f}", D=f"{lon_deg:.9f}")

    def line(self, parent: Element, code: str, points: Floats, **more: str) -> None:
        codes = [_OTHER_POINT] * len(points)
        if self._is_v4 and code == _GUIDANCE:
            codes = [_POINT_A, *[_ON_CURVE] * (len(points) - 2), _POINT_B]
        self._points(child(parent, "LSG", A=code, **more), lon_lat(self._to_wgs84, points), codes)

    def area(self, field: Element, code: str, shape: Geometry, name: str) -> None:
        for part in polygons_of(shape):
            polygon = child(field, "PLN", A=code, B=_short(name), C=f"{part.area:.0f}")
            for number, ring in enumerate(shapely.get_rings(part)):
                self.line(polygon, _HOLE if number else _SHELL, coordinates(ring))

    def _group(self, field: Element, name: str, lines: list[GuidanceLine], swath_m: float, reach: str) -> None:
        group = child(field, "GGP", A=f"GGP{next(self._groups)}", B=name) if self._is_v4 and lines else field
        for each in lines:
            parent = group
            if self._is_v4:
                form, number = _AB if len(each.line) == 2 else _CURVE, f"GPN{next(self._patterns)}"
                parent = child(group, "GPN", A=number, B=each.name, C=form, E=reach, F=_BOTH, I=_FROM_DESKTOP)
            self.line(parent, _GUIDANCE, each.line, B=each.name, C=f"{swath_m * 1000:.0f}")

    def work(self, field: Element, work: Work) -> None:
        guidance = guidance_of(work)
        if guidance.rounds:
            self.area(field, _HEADLAND if self._is_v4 else _OTHER_AREA, work.inner, "Headland")
        for gate in work.gates:
            self.point(field, _ACCESS if self._is_v4 else _FLAG, gate, "Gate")
        self._group(field, "Rows", guidance.reference, work.swath_m, _BOTH)
        self._group(field, "Headland", guidance.rounds, work.swath_m, _NEITHER)
        self._group(field, "Each row", guidance.rows, work.swath_m, _NEITHER)


def _routes(itinerary: Itinerary, tolerance_m: float) -> Iterator[tuple[str, str, Floats]]:
    """Each leg with its field and a name."""
    for machine in itinerary.machines:
        legs = (list(own) for trip in machine.trips for _, own in groupby(trip.pieces, lambda piece: piece.leg))
        for number, pieces in enumerate(legs, start=1):
            name = f"{machine.name} {number} {pieces[0].kind.name.lower()}"
            yield pieces[0].field, _short(name), line_of(pieces, tolerance_m)


def _root(major: int) -> Element:
    return Element(
        "ISO11783_TaskData",
        VersionMajor=str(major),
        VersionMinor="3",
        ManagementSoftwareManufacturer="acres_ros",
        ManagementSoftwareVersion=_short(version("acres_ros")),
        DataTransferOrigin="1",
    )


def _field(root: Element, number: int, name: str, plot: Plot, crops: list[str]) -> Element:
    crop = {"G": f"CTP{crops.index(plot.crop) + 1}"} if plot.crop else {}
    return child(root, "PFD", A=f"PFD{number}", C=name, D=f"{plot.shape.area:.0f}", F="FRM1", **crop)


def isoxml(itinerary: Itinerary, options: Options) -> Export:
    root, writer, plots = (
        _root(options.isoxml_version),
        _Writer(itinerary, options.isoxml_version == 4),
        itinerary.plots,
    )
    names = distinct((plot.name for plot in plots), _NAME_LENGTH)
    notes = terminal_notes(itinerary) + renamings((plot.name for plot in plots), names)
    child(root, "FRM", A="FRM1", B=_short(itinerary.farm))
    for number, crop in enumerate(crops := sorted({plot.crop for plot in plots if plot.crop}), start=1):
        child(root, "CTP", A=f"CTP{number}", B=_short(crop))
    fields: dict[str, Element] = {}
    for number, (name, plot) in enumerate(zip(names, plots, strict=True), start=1):
        field = fields[plot.name] = _field(root, number, name, plot, crops)
        writer.area(field, _BOUNDARY, plot.shape, name)
        for hazard in plot.hazards:
            writer.area(field, _HAZARDS.get(hazard.kind, _OBSTACLE), hazard.shape, hazard.kind.value)
        if plot.work:
            writer.work(field, plot.work)
    for sample in itinerary.samples:
        writer.point(fields[itinerary.plot_at(sample.place).name], _FLAG, sample.place, sample.name)
    if itinerary.samples:
        notes.append(f"sample points are flags, with {_NAME_LENGTH} characters of their names and no waiting time")
    if not any(plot.work for plot in plots):
        for own, name, line in _routes(itinerary, options.tolerance_m):
            nearest = own if own in fields else itinerary.plot_at(tuple(line[0])).name
            writer.line(fields[nearest], _SAMPLING_ROUTE, line, B=name)
        notes.append(
            f"this task has no rows. Its route is a sampling route, thinned to {options.tolerance_m:g} m, for an "
            "operator to follow: it has no speeds, reversing or waits"
        )
    elif options.isoxml_version == 3:
        notes.append("version 3 has no headland or gate. They are a polygon of the type Other and a flag")
    return Export(
        {TASKDATA: xml_bytes(root)}, f"{terminal_summary(itinerary)}, version {options.isoxml_version}", notes
    )
