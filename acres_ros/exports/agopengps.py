"""Field folders for AgOpenGPS 6. Its headings are clockwise from north, and it steers half a swath beside a track."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry, LineString, Point, Polygon

from acres_ros.core.records import Floats
from acres_ros.exports.files import Export, counted, distinct, folder_name, lon_lat, renamings
from acres_ros.exports.itinerary import Itinerary, Plot, Sample, Work
from acres_ros.exports.lines import GuidanceLine, guidance_of, terminal_notes, terminal_summary
from acres_ros.exports.settings import Options, export_settings
from acres_ros.exports.waypoints import Run, runs_of
from acres_ros.farm.readers.layer import text_of
from acres_ros.farm.shapes import coordinates, largest, polygons_of
from acres_ros.farm.source import Datum
from acres_ros.geometry.lines import beside_line, resample
from acres_ros.routing.route import LegKind

_AB, _CURVE = 2, 4  # A track's modes
_RED = 0  # Of a flag
_NAME_LENGTH = 60  # At four bytes a character, it still fits every file system.
_KMH_PER_MPS = 3.6


class _Plane:
    """A field's own metres. AgOpenGPS scales latitude at the origin, and longitude at each point's own latitude."""

    def __init__(self, datum: Datum, shape: Geometry) -> None:
        self.to_wgs84 = datum.to_wgs84()
        self.lon_deg, self.lat_deg = lon_lat(self.to_wgs84, coordinates(shape.centroid))[0].round(7)

    def of(self, points: Floats) -> Floats:
        lons_deg, lats_deg = lon_lat(self.to_wgs84, points).T
        north_m = np.cos(np.multiply([0, 2, 4, 6], math.radians(self.lat_deg))) @ (111132.92, -559.82, 1.175, -0.0023)
        east_m = np.cos(np.outer(np.radians(lats_deg), [1, 3, 5])) @ (111412.84, -93.5, 0.118)
        return np.column_stack([(lons_deg - self.lon_deg) * east_m, (lats_deg - self.lat_deg) * north_m])


def _headings(steps: Floats) -> Floats:
    return np.arctan2(steps[:, 0], steps[:, 1]) % math.tau


def _listed(points: Floats, steps: Floats) -> list[str]:
    rows = zip(points, _headings(steps), strict=True)
    return [str(len(points)), *(f"{east:.3f},{north:.3f},{heading:.5f}" for (east, north), heading in rows)]


def _ring(ring: Geometry, is_outer: bool, plane: _Plane) -> list[str]:
    """It takes a ring's corners from the changes of heading between close points, and wants the crop on the left."""
    oriented = shapely.orient_polygons(Polygon(ring), exterior_cw=not is_outer).exterior
    points = plane.of(coordinates(oriented.segmentize(export_settings().agopengps.spacing_m))[:-1])
    return _listed(points, np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0))


def _track(guidance: GuidanceLine, swath_m: float, plane: _Plane) -> list[str]:
    is_straight = len(guidance.line) == 2
    line = guidance.line if is_straight else resample(guidance.line, export_settings().agopengps.spacing_m)
    points = plane.of(beside_line(line, swath_m / 2))
    return [
        guidance.name,
        f"{_headings(points[-1:] - points[:1])[0]:.9f}",
        *(f"{east:.3f},{north:.3f}" for east, north in points[[0, -1]]),
        "0",  # The nudge
        str(_AB if is_straight else _CURVE),
        str(not guidance.is_implied),
        *(["0"] if is_straight else _listed(points, np.gradient(points, axis=0))),
    ]


def _tracks(work: Work | None, part: Polygon, plane: _Plane) -> Iterator[str]:
    if work:
        guidance = guidance_of(work)
        own = [each for each in guidance.rounds + guidance.rows if part.dwithin(LineString(each.line), work.swath_m)]
        for each in guidance.reference + own:
            yield from _track(each, work.swath_m, plane)


def _headland(work: Work | None, part: Polygon, plane: _Plane) -> Iterator[str]:
    """A line for each ring of the boundary. All that lies outside the first is headland."""
    if not (work and any(row.is_headland for row in work.rows)) or (inner := largest(work.inner & part)).is_empty:
        return
    yield from _ring(inner.exterior, True, plane)
    for hole in part.interiors:
        around = [ring for ring in inner.interiors if Polygon(ring).contains(Polygon(hole).point_on_surface())]
        yield from _ring(around[0], False, plane) if around else ["0"]


def _flags(samples: list[Sample], plane: _Plane) -> Iterator[str]:
    yield str(len(samples))
    for number, sample in enumerate(samples, start=1):
        (lon_deg, lat_deg), (east, north) = (
            lon_lat(plane.to_wgs84, [sample.place])[0],
            plane.of(np.array(sample.place))[0],
        )
        name = text_of(sample.name).replace(",", ";")
        yield f"{lat_deg:.9f},{lon_deg:.9f},{east:.3f},{north:.3f},0,{_RED},{number},{name}"


def _path_in(itinerary: Itinerary, plot: Plot) -> Run | None:
    """The route's work in this field, if it is one forward run. A recorded path cannot reverse, wait or jump."""
    travel = (LegKind.GOTO, LegKind.RETURN)
    pieces = [piece for piece in itinerary.pieces if piece.field == plot.name and piece.kind not in travel]
    is_whole = all(math.dist(a.points[-1], b.points[0]) < 0.01 for a, b in pairwise(pieces))
    runs = list(runs_of(pieces))
    return runs[0] if is_whole and len(runs) == 1 and runs[0].direction > 0 and not itinerary.is_cutting else None


def _recorded(run: Run | None, plane: _Plane) -> list[str]:
    if not run:
        return ["0"]
    count, *rows = _listed(points := plane.of(run.points), np.gradient(points, axis=0))
    return [count, *(f"{row},{mps * _KMH_PER_MPS:.1f},False" for row, mps in zip(rows, run.speeds_mps, strict=True))]


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\r\n" for line in lines).encode()


def _folder(itinerary: Itinerary, plot: Plot, part: Polygon, notes: list[str]) -> dict[str, bytes]:
    plane, name = _Plane(itinerary.datum, part), text_of(plot.name)
    inside = [hazard.shape for hazard in plot.hazards if part.contains_properly(hazard.shape)]
    if on_edge := sum(part.intersects(hazard.shape) for hazard in plot.hazards) - len(inside):
        notes.append(f"{name}: an inner boundary cannot cross the edge, so {counted(on_edge, 'obstacle')} left out")
    part = largest(part - shapely.union_all(inside)) if inside else part
    rings = (["False", *_ring(ring, not number, plane)] for number, ring in enumerate(shapely.get_rings(part)))
    if plot.work and len(polygons_of(plot.work.inner & part)) > 1:
        notes.append(f"{name}: the headland cuts the rows in parts, and AgOpenGPS takes only the largest one's line")
    samples = [
        sample
        for sample in itinerary.samples
        if itinerary.plot_at(sample.place) is plot
        and min(polygons_of(plot.shape), key=Point(sample.place).distance).intersects(part)
    ]
    if not (path := _path_in(itinerary, plot)) and not plot.work:
        notes.append(f"{name}: its recorded path is empty, since that can hold only one forward run with no halt")
    origin = f"{plane.lat_deg:.7f},{plane.lon_deg:.7f}"
    written = time.strftime("%Y-%B-%d %I:%M:%S %p")
    return {
        "Boundary.txt": _text(["$Boundary", *(line for ring in rings for line in ring)]),
        "Headland.txt": _text(["$Headland", *_headland(plot.work, part, plane)]),
        "TrackLines.txt": _text(["$TrackLines", *_tracks(plot.work, part, plane)]),
        "Flags.txt": _text(["$Flags", *_flags(samples, plane)]),
        "RecPath.txt": _text(["$RecPath", *_recorded(path, plane)]),
        "Field.txt": _text([written, "$FieldDir", name, "$Offsets", "0,0", "Convergence", "0", "StartFix", origin]),
    }


def agopengps(itinerary: Itinerary, _: Options) -> Export:
    """A field has one outer boundary there, so each part of ours gets a folder."""
    parts = [(plot, part) for plot in itinerary.plots for part in polygons_of(plot.shape)]
    names = distinct((folder_name(plot.name, _NAME_LENGTH) for plot, _ in parts), _NAME_LENGTH)
    notes = terminal_notes(itinerary) or ["this task has no rows, so a field gets a recorded path in place of tracks"]
    notes.append("the ways between the fields and home are left out")
    if itinerary.samples:
        notes.append("sample points are flags, with no waiting time")
    if parts[1:]:
        notes += renamings((plot.name for plot, _ in parts), names)
    files = {
        f"{name}/{file}" if parts[1:] else file: content
        for name, (plot, part) in zip(names, parts, strict=True)
        for file, content in _folder(itinerary, plot, part, notes).items()
    }
    return Export(files, terminal_summary(itinerary), notes)
