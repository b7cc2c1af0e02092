"""After which passes to unload, by dynamic programming over a fixed order."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.planning.passes import End, RowCourses, RowPass


def in_pieces(passes: list[RowPass], most_m2: float) -> list[RowPass]:
    """So that the machine can also leave a long row part of the way along. The pieces overlap a little."""
    pieces = []
    for each in passes:
        count = math.ceil(each.area_m2 / most_m2)
        ends = np.linspace(each.first, each.last, count + 1).round().astype(int).tolist()
        pieces += [
            RowPass(*each[:2], first, last, each.area_m2 / count, each.opening if first == each.first else None)
            for first, last in pairwise(ends)
        ]
    return pieces


def unload_costs(
    courses: RowCourses,
    passes: list[RowPass],
    grain: Floats,
    pit: Floats,
    load: float,
    rates: tuple[float, float, float],
    dues_m: Mapping[End, float],
) -> Floats:
    """The least cost of the rest of the job if the next unload comes after 1, 2, ... of the passes.

    Grain and load are shares of the tank, and costs are metres of the empty machine. The rates are those of a metre of
    the straight line to the pit, of carrying a full tank for a metre, and of a stop at the pit. The dues are added
    for leaving from the end of a pass.
    """
    detour, carrying, stop_m = rates
    starts, ends = (np.array([courses.poses_of(each)[end, :2] for each in passes]) for end in (0, -1))
    out_m, back_m = detour * np.hypot(*(ends - pit).T), detour * np.hypot(*(starts - pit).T)
    saved_m = np.append(np.hypot(*(starts[1:] - ends[:-1]).T), 0.0)
    lengths_m = np.array([(each.last - each.first) * SPACING_M for each in passes]) + saved_m
    breaks_m = (
        stop_m + out_m + np.append(back_m[1:], 0.0) - saved_m + np.array([dues_m.get(each.end, 0.0) for each in passes])
    )
    onward = np.zeros(len(passes) + 1)  # From an empty tank before each pass
    for first in range(len(passes) - 1, -1, -1):
        loads = np.cumsum(grain[first:]) + load * (first == 0)
        costs = (
            carrying * (np.cumsum(loads * lengths_m[first:]) + loads * out_m[first:])
            + breaks_m[first:]
            + onward[first + 1 :]
        )
        costs[1:][loads[1:] > 1] = math.inf  # If not even one pass fits, the driver stops when the tank is full.
        onward[first] = costs.min()
    return costs
