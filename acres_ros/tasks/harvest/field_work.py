"""A field's rows, headland and gate, for the exports."""

import shapely

from acres_ros.core.records import Floats
from acres_ros.exports.itinerary import Row, Work
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.farm.source import Guidance
from acres_ros.geometry.lines import beside_line
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.fields.swaths import as_followed, without_narrows
from acres_ros.tasks.harvest.settings import HarvestSettings

_ON_BOUNDARY_M = 1.0


def _curve(guidance: Guidance | None, swath_m: float) -> Floats | None:
    """Any row stands for a straight line."""
    if not guidance or len(guidance.line.coords) == 2:
        return None
    return beside_line(as_followed(guidance.line), swath_m / 2) if guidance.is_edge else coordinates(guidance.line)


def work_of(job: Job, number: int, settings: HarvestSettings) -> Work:
    shape, swath_m = job.site.shapes[number], settings.vehicle.width_m - settings.harvest.rows.overlap_m
    rows = [
        Row(line=row.line, rank=row.rank, is_headland=row.kind == RowKind.HEADLAND)
        for row in job.rows
        if row.field == number
    ]
    inner = shapely.union_all(polygons_of(shape - job.layout.headlands))
    gates = [gate for gate in coordinates(job.layout.gates) if shape.dwithin(shapely.Point(gate), _ON_BOUNDARY_M)]
    return Work(
        swath_m=swath_m,
        rows=rows,
        inner=without_narrows(inner, swath_m / 2),
        gates=[(x_m, y_m) for x_m, y_m in gates],
        guide=_curve(job.site.farm.guidance_of(job.site.fields[number].id), swath_m),
    )
