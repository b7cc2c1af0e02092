"""A comparison as a page with a map, and as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from acres_ros.comparison import words
from acres_ros.comparison.figures import Changes, Comparison, Measured
from acres_ros.comparison.runs import Plot, is_same_ground, shape_in_metres
from acres_ros.comparison.ways import way_of
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.pages import render_page
from acres_ros.farm.layers import BACKGROUND, Area, Layer, Lines, Marks
from acres_ros.farm.shapes import coordinates, rings_of, valid
from acres_ros.farm.source import Datum
from acres_ros.runtime.reports.maps import Data, bounds_round, layer_data, map_data

FORMAT = "acres-compare-1"
PAGE, FIGURES = FILES = ("compare.html", "compare.json")
# One for each of `LETTERS`. The first two differ for colour-blind readers too.
COLOURS = ("#d95f02", "#1f5fc4", "#1b9e77", "#a3338f", "#111111", "#c9a400", "#00a6c8", "#8c510a", "#e7298a", "#6b6b6b")


def _tracks(each: Measured, colour: str, datum: Datum) -> Iterator[Lines]:
    for track in each.run.tracks:
        name = f"{each.letter}: {each.run.name}" + f", {track.machine}" * bool(track.machine)
        yield Lines(name, way_of(track.logs, datum).lines, colour, 1.0 if track.is_helper else 1.5, track.is_helper)


def _fields(plots: list[Plot], datum: Datum) -> list[Layer]:
    """Each once, however many runs have it."""
    drawn = list[Plot]()
    for plot in plots:
        if not any(is_same_ground(plot.shape, own.shape) for own in drawn):
            drawn.append(plot)
    shapes = [valid(shape_in_metres(plot.shape, datum)) for plot in drawn]
    spots, names = coordinates([shape.point_on_surface() for shape in shapes]), [plot.name for plot in drawn]
    return [Area("field", shapes, "#e6e3a8", "#a8a465"), Marks("field", spots, "#000", "", labels=names)]


def _map(comparison: Comparison) -> Data:
    """In the frame of the first run that has a farm, with the fields of the other runs that this farm lacks."""
    runs, plot = [each.run for each in comparison.runs], comparison.plot
    farm = next((run.farm for run in runs if run.farm), None)
    datum = farm.datum if farm else Datum(*np.median(runs[0].places, axis=0))
    tracks = [line for own in zip(comparison.runs, COLOURS, strict=False) for line in _tracks(*own, datum)]
    plots = [own for run in runs for own in run.plots]
    if farm:
        mapped = [field.shape for field in farm.fields]
        spots = (shape_in_metres(valid(own.shape).point_on_surface(), datum) for own in plots)
        plots = [own for own, spot in zip(plots, spots, strict=True) if not spot.intersects(mapped).any()]
    layers, lines = [*_fields(plots, datum), *tracks], [line for track in tracks for line in track.lines]
    if plot:
        lines = rings_of(valid(shape_in_metres(plot.shape, datum)))
        layers.append(Lines("the boundary that counts", lines, "#000", 1.2))
    around = np.vstack(lines or [np.zeros((1, 2))])
    if farm:
        return map_data(farm, layers, around)
    return {"view": bounds_round(around), "background": BACKGROUND, "layers": [*filter(None, map(layer_data, layers))]}


def summary_of(comparison: Comparison) -> dict[str, Any]:
    plot, field = comparison.plot, comparison.field
    runs = [
        {
            "letter": each.letter,
            "name": each.run.name,
            "kind": each.run.kind.value,
            "outcome": each.run.outcome or None,
            "success": not each.run.has_failed if each.run.outcome else None,
            "about": each.run.about,
            "machines": len(each.run.tracks),
            "width_m": each.run.width_m,
            "on_field": each.on_field,
            "whole": each.run.totals,
            "changes": changes._asdict(),
        }
        for each, changes in zip(comparison.runs, [Changes({}, {}), *comparison.changes], strict=True)
    ]
    return {
        "format": FORMAT,
        "field": {"name": plot.name, "area_ha": field.area / 1e4} if plot and field else None,
        "runs": runs,
        "verdicts": words.verdicts(comparison),
        "cautions": words.cautions(comparison),
    }


def write_comparison(comparison: Comparison, output: Output) -> None:
    summary = summary_of(comparison)
    page = render_page(
        "comparison/page.html.j2",
        summary=summary,
        runs=[(each.letter, words.title_of(each), own) for each, own in zip(comparison.runs, COLOURS, strict=False)],
        sections=words.sections(comparison),
        map=_map(comparison),
    )
    (output.draft / PAGE).write_text(page, "utf-8")
    write_json(output.draft / FIGURES, summary)
    output.commit()
