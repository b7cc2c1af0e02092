"""A harvest that does not begin whole and on the lot: which of its planned passes are left."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from acres_ros.core.records import Bytes
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import Skills

_LEAST_POSES = 4  # In a row, of a pass that has been begun. Fewer are what any driving leaves.
_LEAST_SHARE = 0.5  # Of the width that a pass was to cut at a pose


class Harvested(NamedTuple):
    """By the missions that this one resumes."""

    cells: Bytes  # Of the job's `Crop`
    sums: dict[str, Any]  # The values of their last `HarvestTruth`


class Underway(NamedTuple):
    start: Pose
    earlier: Harvested | None = None
    rest: Route | None = None  # Of the trip on which the machine stands
    elapsed_s: float = 0.0


def passes_left(skills: Skills, passes: list[RowPass], crop: Crop) -> list[RowPass]:
    """Those on which this crop stands. `skills` has the whole crop, and takes all the others to be cut as planned."""
    planned, left = skills.fork(), []
    for each in passes:
        meant_m, standing_m = (skills.courses.widths_m(own, each) for own in (planned.space.crop, crop))
        planned.note_cut(each)
        stands = standing_m >= _LEAST_SHARE * meant_m
        runs = scipy.ndimage.binary_opening(stands, np.ones(min(_LEAST_POSES, len(stands)))) & (meant_m > 0)
        if not len(found := np.flatnonzero(runs)):
            skills.note_cut(each)
            continue
        first = each.first + (0 if stands[: found[0]].all() else int(found[0]))
        last = each.last if stands[found[-1] :].all() else each.first + int(found[-1])
        if first > each.first:
            skills.note_cut(each.between(each.first, first - 1))
        if last < each.last:
            skills.note_cut(each.between(last + 1, each.last))
        left.append(each if (first, last) == (each.first, each.last) else each.between(first, last))
    return left
