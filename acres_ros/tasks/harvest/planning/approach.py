"""How the machine gets onto a pass: over stubble if that is cheap, and else by an opening."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.shapes import coordinates
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, along_arc, turn_between
from acres_ros.tasks.harvest.fields.crop import Stand
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.openings import Opener
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import Skills

_WAYS_IN = 3  # Openings that are tried, if no way leads to where they start
_ON_BOUNDARY_M = 1.0


def gate_of(skills: Skills, field: int) -> Floats | None:
    gates = coordinates(skills.job.layout.gates)
    gates = gates[shapely.dwithin(skills.job.site.shapes[field], shapely.points(gates), _ON_BOUNDARY_M)]
    return gates[0] if len(gates) else None


def entrances(skills: Skills, field: int) -> list[RowPass]:
    """While a field is whole: its rounds from the gate on, either way."""
    if field in skills.begun or (gate := gate_of(skills, field)) is None:
        return []
    courses, vehicle, found = skills.courses, skills.space.vehicle, []
    for row in courses.of_kind(field, RowKind.HEADLAND):
        for whole in (each for sense in (1, -1) for each in courses.standing(skills.space.crop, row, sense)):
            each = whole.between(courses.index_near(whole, *gate) - round(vehicle.front_m / SPACING_M), whole.last)
            is_near = math.dist(courses.poses_of(each)[0, :2], gate) < skills.opening.near_m / 2
            if is_near and (each.last - each.first) * SPACING_M > vehicle.length_m:
                found.append(each)
    return found


def can_line_up(skills: Skills, each: RowPass) -> bool:
    """As the crop stands, or perhaps by an opening from here or from its field's gate."""
    if skills.goes_on_with(each) or skills.entries(each).indices:
        return True
    if (row := skills.courses.rows[each.row]).field not in skills.begun:
        return each in entrances(skills, row.field)
    return row.kind == RowKind.HEADLAND and skills.away_m(each) < skills.opening.near_m


def _may_open(skills: Skills, each: RowPass) -> bool:
    """Whether it starts near stubble or its field's gate. A search for an opening that cannot be is dear."""
    field, vehicle = skills.courses.rows[each.row].field, skills.space.vehicle
    start = skills.courses.poses_of(each)[0]
    if field in skills.begun:
        bar = np.array([along_arc(Pose(*start), 0.0, vehicle.front_m)[:2]])
        reach_m = skills.opening.stubble_widths * vehicle.width_m
        return bool((skills.space.crop.around(field, bar, reach_m) == Stand.CUT.value).any())
    return (gate := gate_of(skills, field)) is not None and math.dist(gate, start[:2]) < skills.opening.near_m / 2


def is_within_reach(skills: Skills, each: RowPass) -> bool:
    """Whether a way onto it is worth a search."""
    return skills.goes_on_with(each) or _may_open(skills, each) or bool(skills.entries(each).indices)


def _opener(skills: Skills) -> Opener:
    return Opener(skills.space, skills.courses, skills.opening, skills.settings)


def way_in(skills: Skills, targets: list[RowPass]) -> RowPass | None:
    """One of these passes, with an opening that starts near it or at the gate, and a way to there."""
    field, opener = skills.courses.rows[targets[0].row].field, _opener(skills)
    gate = None if field in skills.begun else gate_of(skills, field)
    place = skills.courses.poses_of(targets[0])[0, :2] if gate is None else gate
    if not len(exits := skills.exits().table):
        return None
    for faces in (True,) if gate is None else (True, False):
        starts = opener.starts_near(place, field, exits, skills.longest_way(place, field in skills.begun), faces)
        for _ in range(_WAYS_IN):
            if not (opened := opener.onto(targets, starts)):
                break
            start, each = opened
            if skills.way_to(each):
                return each
            starts = starts[turn_between(starts[:, 2], starts[start, 2]) > math.pi / 8]
    return None


def approach(skills: Skills, each: RowPass, most: float = math.inf, others: Sequence[RowPass] = ()) -> RowPass | None:
    """The pass as it can be cut from here, or None if the way would cost over `most`.

    Where no plain way leads onto it, an opening may lead onto one of the others.
    """
    away_m, plain = skills.away_m(each), skills.way_to(each, searches=False)
    is_round = skills.courses.rows[each.row].kind == RowKind.HEADLAND
    is_settled = plain and (plain.cost < away_m + skills.opening.plain_m or not is_round)
    may_open = not is_settled and _may_open(skills, each)
    if may_open and away_m < skills.opening.near_m and skills.begun:
        targets, to_beat = ([each], min(plain.cost, most)) if plain else ([each, *others], most)
        if opened := _opener(skills).onto(targets, skills.exits().table, to_beat):
            skills.leave_by(*opened)
            return opened[1]
    if way := plain or skills.way_to(each):
        return each if way.cost <= most else None
    is_worth_opening = may_open and math.isinf(most) and not skills.entries(each).indices
    return way_in(skills, [each]) if is_worth_opening and np.any(skills.space.headland) else None
