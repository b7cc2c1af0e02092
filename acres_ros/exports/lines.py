"""The guidance lines that a terminal gets for a field's rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.exports.files import counted
from acres_ros.exports.itinerary import Itinerary, Row, Work
from acres_ros.exports.settings import export_settings
from acres_ros.geometry.lines import beside_line, extended, length_of, resample, smooth

_STEP_M = 2.0  # Between the points at which two lines are compared
_SMOOTHING_M = 2.0  # A stored row has slight kinks, which an offset of many swaths would enlarge.
_FAR_M = 5e3


class GuidanceLine(NamedTuple):
    name: str
    line: Floats  # Down the middle of a swath. It is straight if it has two points.
    is_implied: bool = False  # The terminal finds it as a parallel of another line.


class Guidance(NamedTuple):
    reference: list[GuidanceLine]  # One, whose parallels are the rows, unless the headland fills the field
    rows: list[GuidanceLine]
    rounds: list[GuidanceLine]


def _lengthened(line: Floats, other: Floats) -> Floats:
    """With what the other line, which lies on it, has beyond its ends."""
    path = LineString(line)
    along_m = shapely.line_locate_point(path, shapely.points(other))
    beside = np.flatnonzero((along_m > 0) & (along_m < path.length - 1e-6))
    if not len(beside) or shapely.distance(shapely.points(other[beside]), path).max() > export_settings().parallel_m:
        return line
    return np.vstack([other[: max(beside[0] - 1, 0)], line, other[beside[-1] + 2 :]])


def _reference(rows: list[Row], swath_m: float) -> Floats:
    """The longest row. A terminal runs a curve on straight, so it is lengthened by the curves of its neighbours."""
    longest = max(rows, key=lambda row: length_of(row.line))
    line = longest.line
    if len(line) > 2:
        for row in sorted(rows, key=lambda row: abs(row.rank - longest.rank)):
            even = smooth(resample(row.line, _STEP_M / 2), _SMOOTHING_M)
            line = _lengthened(line, beside_line(even, (longest.rank - row.rank) * swath_m))
    return line


def _is_parallel(row: Floats, reference: Floats, swath_m: float) -> bool:
    away_m = shapely.distance(shapely.points(resample(row, _STEP_M)), LineString(extended(reference, _FAR_M, _FAR_M)))
    return bool(np.abs(away_m - np.round(away_m[0] / swath_m) * swath_m).max() <= export_settings().parallel_m)


def _rounds(rows: list[Row]) -> Iterator[GuidanceLine]:
    for rank in sorted({row.rank for row in rows}):
        for side, row in enumerate((row for row in rows if row.rank == rank), start=1):
            yield GuidanceLine(f"Headland {rank + 1} side {side}", row.line)


def guidance_of(work: Work) -> Guidance:
    rounds = list(_rounds([row for row in work.rows if row.is_headland]))
    if not (inner := sorted((row for row in work.rows if not row.is_headland), key=lambda row: row.rank)):
        return Guidance([], [], rounds)
    candidates = [line for line in (work.guide, _reference(inner, work.swath_m)) if line is not None]
    reference, implied = max(
        ((line, [_is_parallel(row.line, line, work.swath_m) for row in inner]) for line in candidates),
        key=lambda candidate: sum(candidate[1]),
    )
    rows = [GuidanceLine(f"Row {index + 1}", row.line, implied[index]) for index, row in enumerate(inner)]
    return Guidance([GuidanceLine(f"Rows {work.swath_m:.3f} m", reference)], rows, rounds)


def terminal_summary(itinerary: Itinerary) -> str:
    rows = sum(len(plot.work.rows) for plot in itinerary.plots if plot.work)
    fields = counted(len(itinerary.plots), "field")
    return f"{fields} with {counted(rows, 'row')}" if rows else fields


def terminal_notes(itinerary: Itinerary) -> list[str]:
    """Refuses a mission that has nothing for a terminal."""
    if not itinerary.plots:
        raise BadInput("A terminal keeps everything by its field, and this mission has none. Use --format gpx or kml.")
    if not (swaths_m := sorted({plot.work.swath_m for plot in itinerary.plots if plot.work})):
        return []
    return [
        f"set the working width less the overlap to {swaths_m[0]:.3f} m, or the terminal's lines will miss the rows",
        "the order of the passes, the turns, the speeds, the header and the trips to unload are left to the operator",
    ]
