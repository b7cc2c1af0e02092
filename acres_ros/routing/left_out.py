"""What a scouting route does not reach of its fields, since the ground there or on the way is too steep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from acres_ros.core.records import Bools, Floats
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.settings import Coverage
from acres_ros.geometry.lines import length_of, part_of, resample
from acres_ros.geometry.paths import SPACING_M
from acres_ros.routing.route import LegKind, Route

_WHOLE_LAP_M = 10.0  # The ends of a lap lie nearer to each other.


def _passes(field: Field, lines: list[Floats], coverage: Coverage) -> Bools:
    """For each checkpoint, whether a drive along these lines covers it."""
    driven = scipy.spatial.KDTree(np.vstack([np.empty((0, 2)), *(resample(line, SPACING_M) for line in lines)]))
    return np.asarray(driven.query(field.checkpoints)[0] <= coverage.radius_m)


def missed_checkpoints(route: Route, farm: Farm, names: Sequence[str], coverage: Coverage) -> list[tuple[str, Floats]]:
    """Each run of them with its field. Those in a corner that the field's whole loop would miss too do not count."""
    fields, runs = [leg.field for leg in route.legs if leg.kind == LegKind.SCOUT], []
    laps = [part_of(route.points, *span_m) for span_m in route.spans_of(LegKind.SCOUT)]
    for field in map(farm.field, names):
        own = [lap for name, lap in zip(fields, laps, strict=True) if name == field.id]
        if sum(map(length_of, own)) > length_of(field.loop) - _WHOLE_LAP_M:
            continue
        is_missed = _passes(field, [field.loop], coverage) & ~_passes(field, own, coverage)
        shift = -np.argmin(is_missed)
        points, is_missed = np.roll(field.checkpoints, shift, axis=0), np.roll(is_missed, shift)
        ends = np.flatnonzero(np.diff(is_missed, prepend=False, append=False)).reshape(-1, 2)
        runs += [(field.id, points[first:end]) for first, end in ends]
    return runs


def left_out_by(route: Route, farm: Farm, names: Sequence[str], coverage: Coverage) -> list[dict[str, Any]]:
    """Each stretch of boundary with its length and its middle."""
    parts = []
    for name, points in missed_checkpoints(route, farm, names, coverage):
        every = farm.field(name).checkpoints
        length_m = length_of(np.vstack([every, every[:1]])) * len(points) / len(every)
        parts.append(
            {"field": name, "length_m": round(length_m), **farm.datum.place(*points[len(points) // 2].tolist())}
        )
    return parts
