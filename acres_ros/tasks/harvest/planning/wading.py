"""Gets onto a row that is closed at both ends, as one is between two bales.

Inside the headland nothing may be cut across the rows, so the machine lines up on standing crop and crushes it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from acres_ros.geometry.paths import SPACING_M, make_path, poses_of
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.damage import crushed_in
from acres_ros.tasks.harvest.planning.passes import RowPass, brush, sweep
from acres_ros.tasks.harvest.planning.skills import HarvestWay, Skills


class Wade(NamedTuple):
    onto: RowPass
    way: HarvestWay
    crop: Crop  # As it stands when the header goes down
    crushed_m2: float


def _closed_rows(skills: Skills, least_m2: float) -> list[list[RowPass]]:
    """The passes that can be entered at neither end, each in both senses. The largest comes first."""
    courses, crop, found = skills.courses, skills.space.crop, []
    for row in (number for number, row in enumerate(skills.job.rows) if row.kind == RowKind.STRAIGHT):
        for each in (each for each in courses.standing(crop, row, 1) if each.area_m2 >= least_m2):
            back = courses.reversed(each)
            others = courses.standing(crop, row, -1)
            senses = [each, *(other for other in others if other.first <= back.last and back.first <= other.last)]
            if not any(skills.entries(one).indices for one in senses):
                found.append(senses)
    return sorted(found, key=lambda senses: -round(senses[0].area_m2, 2))


def _wade(skills: Skills, each: RowPass, lead_m: float) -> Wade | None:
    """The search takes the row to be stubble from a machine's length before the pass to this far into it."""
    trial, vehicle, first = skills.fork(), skills.space.vehicle, each.first + round(lead_m / SPACING_M)
    if first >= each.last:
        return None
    poses, rest = skills.courses.course(each.row, each.sense).poses, each.between(first, each.last)
    behind = max(each.first - round(vehicle.length_m / SPACING_M) - 1, 0)
    sweep(trial.space.crop, vehicle, poses[behind:first], skills.settings.hairline_m)
    trial.ways = {}
    if not (way := trial.way_to(rest)):
        return None
    trial.note_cut(rest)
    if not trial.can_go_home():
        return None
    path, crop = make_path(way.stretches), skills.space.crop.copy()
    skills.cut_in(whole := crop.copy(), rest, 0.0)
    driven = np.vstack([poses_of(path), skills.courses.poses_of(rest)])
    brush(whole, vehicle, driven)
    brush(crop, vehicle, driven[: len(path)])
    return Wade(rest, way, crop, crushed_in(whole) - crushed_in(skills.space.crop))


def wades(skills: Skills, leads_m: list[float], gain: float) -> Iterator[Wade]:
    """For each closed row, the way that crushes least, if the pass then cuts so many times as much as that."""
    vehicle = skills.space.vehicle
    for senses in _closed_rows(skills, gain * vehicle.length_m * vehicle.track_m):
        for lead_m in leads_m:
            if found := [*filter(None, (_wade(skills, each, lead_m) for each in senses))]:
                best = min(found, key=lambda wade: wade.crushed_m2)
                if best.onto.area_m2 >= gain * best.crushed_m2:
                    yield best
                break
