"""The one rule by which every run is measured, from its receiver's fixes. docs/compare.md gives it in words."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.comparison.runs import in_metres
from acres_ros.comparison.settings import compare_settings
from acres_ros.core.records import Floats
from acres_ros.farm.readers.time_logs import TimeLog
from acres_ros.farm.source import Datum

_SWATH_TOLERANCE_M = 0.1


class Way(NamedTuple):
    lines: list[Floats]  # In metres. A line ends where a log does, and at a jump.
    time_s: float
    standing_s: float

    @property
    def steps(self) -> Floats:
        """The two ends of each."""
        return np.concatenate([np.empty((0, 2, 2)), *(np.stack([line[:-1], line[1:]], 1) for line in self.lines)])

    @property
    def distance_m(self) -> float:
        return float(_lengths_m(self.steps).sum())

    def outside_m(self, field: Geometry) -> float:
        steps = self.steps
        is_inside = shapely.dwithin(field, shapely.points(steps.mean(axis=1)), compare_settings().way.outside_m)
        return float(_lengths_m(steps)[~is_inside].sum())

    def covered_share(self, field: Geometry, width_m: float) -> float:
        """Of the field, within half the width of the way."""
        lines = (shapely.LineString(line).simplify(_SWATH_TOLERANCE_M, preserve_topology=False) for line in self.lines)
        return float((shapely.union_all([line.buffer(width_m / 2) for line in lines]) & field).area / field.area)


def _lengths_m(steps: Floats) -> Floats:
    return np.hypot(*(steps[:, 1] - steps[:, 0]).T)


def _fixes(log: TimeLog, datum: Datum) -> Floats:
    """Rows of the time, x and y: the first of each second, so that a faster receiver does not make a longer way."""
    is_first = np.diff(np.floor(log.times_s), prepend=-math.inf) != 0
    return np.column_stack([log.times_s[is_first], in_metres(log.places[is_first], datum)])


def _on_field(logs: list[Floats], field: Geometry) -> list[Floats]:
    """From the first fix inside it to the last."""
    starts = np.cumsum([0, *map(len, logs)])
    inside = np.flatnonzero(shapely.contains_xy(field, np.vstack([np.empty((0, 3)), *logs])[:, 1:]))
    first, end = (inside[0], inside[-1] + 1) if len(inside) else (0, 0)
    return [log[max(first - start, 0) : max(end - start, 0)] for log, start in zip(logs, starts, strict=False)]


def _lines(fixes: Floats) -> list[Floats]:
    rule, lines, last_s = compare_settings().way, list[list[list[float]]](), 0.0
    for time_s, *place in fixes.tolist():
        step_m = math.dist(lines[-1][-1], place) if lines else math.inf
        if step_m > rule.least_step_m + rule.jump_mps * abs(time_s - last_s):
            lines.append([place])
        elif step_m >= rule.least_step_m:
            lines[-1].append(place)
        last_s = time_s
    return [np.array(line) for line in lines if len(line) > 1]


def way_of(logs: Sequence[TimeLog], datum: Datum, field: Geometry | None = None) -> Way:
    """Of one machine: all of it, or its part on a field that is given in metres from the datum."""
    parts = [_fixes(log, datum) for log in logs]
    parts = parts if field is None else _on_field(parts, field)
    changes = np.vstack([np.empty((0, 3)), *(np.diff(part, axis=0) for part in parts)])
    periods_s = changes[:, 0].clip(0)  # A terminal's clock may be set back.
    stands = np.hypot(*changes[:, 1:].T) < compare_settings().way.standing_mps * periods_s
    lines = [line for part in parts for line in _lines(part)]
    return Way(lines, float(periods_s.sum()), float(periods_s[stands].sum()))


def joined(ways: Iterable[Way]) -> Way:
    """Of several machines, whose times add up as machine hours do."""
    lines, times_s, standing_s = zip(*ways, strict=True)
    return Way([line for own in lines for line in own], sum(times_s), sum(standing_s))
