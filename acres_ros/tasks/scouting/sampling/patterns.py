"""The patterns in which agronomists sample a field. Their points share lines, so a vehicle in rows needs few passes."""

import math
from collections.abc import Callable

import numpy as np
import shapely
from shapely import Geometry, LineString, MultiLineString

from acres_ros.core.console import say
from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import coordinates, outline_points
from acres_ros.runtime.settings import PatternSettings, SamplingSettings
from acres_ros.tasks.scouting.sampling.points import SamplePoint, require_few
from acres_ros.tasks.scouting.sampling.rows import Guide, guide_of, planted

_OUTLINE_M = 5.0


def _inner(farm: Farm, field: Field, edge_m: float) -> Geometry:
    """Away from the boundary and from obstacles. A narrow field keeps its middle half."""
    free = planted(farm, field)
    if (kept_m := shapely.maximum_inscribed_circle(free).length / 2) < edge_m:
        say(f"note: field {field.id} is narrow, so its points keep {kept_m:.0f} m from its edge and not {edge_m:g} m")
    return free.buffer(-min(edge_m, kept_m))


def _lines_that_fit(guide: Guide, inner: Geometry, settings: PatternSettings) -> int:
    return int(np.ptp(guide.left_m(outline_points(inner, _OUTLINE_M))) // settings.least_step_m) + 1


def _middles(count: int) -> Floats:
    """Of so many equal parts of the span from 0 to 1."""
    return (np.arange(count) + 0.5) / count


def _at_shares(row: list[LineString], shares: Floats) -> Floats:
    return coordinates(shapely.line_interpolate_point(MultiLineString(row), shares, normalized=True))


def _rows_across(guide: Guide, inner: Geometry, shares: Floats) -> list[list[LineString]]:
    """A row that would pass between two parts of the field moves to the nearest that meets one."""
    lefts_m = guide.left_m(outline_points(inner, _OUTLINE_M))
    rows = []
    for left_m in lefts_m.min() + shares * np.ptp(lefts_m):
        tried = (guide.row(each, inner) for each in (left_m, *lefts_m[np.argsort(np.abs(lefts_m - left_m))]))
        rows.append(next(filter(None, tried)))
    return rows


def _w(guide: Guide, inner: Geometry, settings: PatternSettings) -> Floats:
    """Its four strokes cross the field's width, and follow each other along its length."""
    steps = max(min(_lines_that_fit(guide, inner, settings), settings.w_lines) - 1, 1)
    rows, numbers = _rows_across(guide, inner, _middles(steps + 1)), range(4 * steps + 1)
    return np.vstack([_at_shares(rows[abs(n % (2 * steps) - steps)], np.array([n / numbers[-1]])) for n in numbers])


def _to_and_fro(lines: list[Floats]) -> Floats:
    return np.vstack([np.empty((0, 2)), *(line[:: -1 if number % 2 else 1] for number, line in enumerate(lines))])


def _transects(guide: Guide, inner: Geometry, settings: PatternSettings) -> Floats:
    rows = _rows_across(guide, inner, _middles(min(settings.transects, _lines_that_fit(guide, inner, settings))))
    return _to_and_fro([_at_shares(row, _middles(settings.transect_points)) for row in rows])


def _centred(values_m: Floats, settings: PatternSettings) -> Floats:
    """The middles of the cells that fill the field best, as far as they keep off its edge."""
    spacing_m, span_m = settings.grid_spacing_m, float(np.ptp(values_m))
    count = max(min(round((span_m + 2 * settings.edge_m) / spacing_m), math.ceil(span_m / spacing_m)), 1)
    return (values_m.min() + values_m.max()) / 2 + spacing_m * (np.arange(count) - (count - 1) / 2)


def _grid(guide: Guide, inner: Geometry, settings: PatternSettings) -> Floats:
    """A field that no point of the grid falls in gets one in its middle."""
    outline, lines = outline_points(inner, _OUTLINE_M), []
    along_m = _centred(guide.along_m(outline), settings)
    for left_m in _centred(guide.left_m(outline), settings):
        for piece in guide.row(left_m, inner):
            first_m, last_m = guide.along_m(coordinates(piece)[[0, -1]])
            own_m = along_m[(along_m >= first_m) & (along_m < last_m)]
            lines += [_at_shares([piece], (own_m - first_m) / (last_m - first_m))] if len(own_m) else []
    return _to_and_fro(lines) if lines else coordinates(inner.point_on_surface())


PATTERNS: dict[str, Callable[[Guide, Geometry, PatternSettings], Floats]] = {
    "w": _w,
    "grid": _grid,
    "transects": _transects,
}


def laid_out(pattern: str, farm: Farm, fields: list[Field], settings: SamplingSettings) -> list[SamplePoint]:
    """Each is named after its field and its place in the pattern."""
    points, to_wgs84 = list[SamplePoint](), farm.datum.to_wgs84()
    for field in fields:
        places = PATTERNS[pattern](
            guide_of(farm, field), _inner(farm, field, settings.patterns.edge_m), settings.patterns
        )
        advice = "Choose fewer fields, or fewer points under `sampling.patterns` in a config file."
        require_few(len(points) + len(places), settings, f"The pattern {pattern}", advice)
        points += [
            SamplePoint(f"{field.id}-{number}", field.id, x_m, y_m, *to_wgs84.transform(x_m, y_m), settings.dwell_s)
            for number, (x_m, y_m) in enumerate(places.tolist(), start=1)
        ]
    return points
