"""The crop on a report's map: a swath that grows with the slider, and at the end the crop as the judge has it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from contourpy import contour_generator

from acres_ros.core.records import Floats
from acres_ros.farm.layers import Area, Layer, Lines
from acres_ros.runtime.reports.drives import Drive
from acres_ros.runtime.reports.maps import Data, layer_data
from acres_ros.runtime.reports.page import track_layer
from acres_ros.runtime.reports.thinning import spans_of
from acres_ros.tasks.harvest.fields.crop import Crop, Stand
from acres_ros.tasks.harvest.results import CUT, HarvestReporter

STANDS = {
    Stand.STANDING: ("standing", "#4c9a52"),
    Stand.CUT: ("cut", "#f3dfa2"),
    Stand.TWICE: ("cut twice", "#e8913a"),
    Stand.CRUSHED: ("crushed", "#a4005b"),
}
_MOST_CELLS = 8_000_000  # 50 ha. Of a larger job, only every second or third row and column is traced.
_MOST_RINGS, _MOST_POINTS = 4000, 25_000  # Of each stand
_PAUSE_STEPS = 10  # A slow header does not reach a new cell at every step.


def rings_round(crop: Crop, stand: Stand) -> list[Floats]:
    """The longest outlines of these cells. A hole runs the other way round."""
    stride, rings = math.ceil(math.sqrt(len(crop.cells) / _MOST_CELLS)), []
    for field in range(len(crop.windows)):
        if (cells := crop.stands(field)[::stride, ::stride] == stand.value).any():
            tracer: Any = contour_generator(z=np.pad(cells, 1), line_type="ChunkCombinedOffset")
            (corners,), (offsets,) = tracer.lines(0.5)
            points = crop.points_at(field, *((corners - 1) * stride).T[::-1])
            longest = np.argsort(-np.diff(offsets.astype(int)), kind="stable")[:_MOST_RINGS]
            rings += [points[offsets[ring] : offsets[ring + 1]] for ring in longest]
    return sorted(rings, key=len, reverse=True)[:_MOST_RINGS]


def _patches(crop: Crop, stand: Stand) -> Data:
    name, colour = STANDS[stand]
    outlines = layer_data(Lines(name, rings_round(crop, stand), colour), _MOST_POINTS)
    return outlines and outlines | {"kind": "area", "edge": colour}


def crop_layers(reporter: HarvestReporter, combine: Drive, at_end: Crop) -> Iterator[Layer | Data]:
    setup, vehicle = reporter.plan.details, reporter.mission.settings.vehicle
    name, colour = STANDS[Stand.STANDING]
    yield Area(name, reporter.mission.site.shapes, colour)
    if setup.earlier:
        yield from (_patches(setup.crop(), stand) for stand in (Stand.CUT, Stand.TWICE, Stand.CRUSHED))
    name, colour = STANDS[Stand.CUT]
    swath = track_layer(name, combine, colour, 0, spans_of(np.diff(combine.track[:, CUT]) > 0, _PAUSE_STEPS, 10_000))
    yield swath | {"kind": "area", "edge": colour, "bar": {"ahead_m": vehicle.front_m, "width_m": vehicle.width_m}}
    for stand in (Stand.TWICE, Stand.CRUSHED, Stand.STANDING):
        if patches := _patches(at_end, stand):
            yield patches | {"is_final": True}
