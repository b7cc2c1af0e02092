"""The charts of one machine over time, as data for `charts.js`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats, Ints
from acres_ros.runtime.reports.maps import Data, packed
from acres_ros.runtime.reports.thinning import lasting, thinned

_LEVELS = 300  # A curve is kept to its range divided by this.


class Curve(NamedTuple):
    title: str
    unit: str
    values: Floats
    decimals: int = 1
    limit: float = 0.0  # Drawn on either side of 0
    steps: Ints | None = None  # Those of the values, if there is not one for each step


class States(NamedTuple):
    title: str
    changes: list[tuple[int, str]]  # Each state with its first step
    colours: Mapping[str, str]
    other_colour: str  # Of the states that `colours` lacks


Chart = Curve | States


def chart_data(chart: Chart, end: int, most: int, wanted: Ints) -> Data:
    """It keeps the `wanted` steps, and at most `most` others up to the step `end`."""
    if isinstance(chart, States):
        steps = np.array([step for step, _ in chart.changes])
        kept = lasting(steps, end, most, wanted)
        names = {name: number for number, name in enumerate(dict.fromkeys(name for _, name in chart.changes))}
        states = [{"name": name, "colour": chart.colours.get(name, chart.other_colour)} for name in names]
        values = packed([names[chart.changes[number][1]] for number in kept])
        return {"title": chart.title, "states": states, "steps": packed(steps[kept]), "values": values}
    if chart.steps is None:
        tolerance = max(np.ptp(np.nan_to_num(chart.values)) / _LEVELS, 1e-6)
        kept = thinned(chart.values[:, None], tolerance, most, wanted)
        chart = chart._replace(values=chart.values[kept], steps=kept)
    return chart._asdict() | {"values": packed(chart.values), "steps": packed(np.asarray(chart.steps))}
