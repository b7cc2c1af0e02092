"""The order of the rows inside a headland: block by block, and each block in lands.

A land is cut from one side and from its middle in turn, so that each turn skips half of its rows. For a grain
cart it may instead be cut as a clockwise spiral inwards, which keeps stubble on the auger's side.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from shapely import LineString

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Bools, Floats
from acres_ros.geometry.curves import LENGTH, REEDS_SHEPP, curves_between
from acres_ros.geometry.paths import SPACING_M
from acres_ros.geometry.poses import Pose, along_arc, relative
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.passes import CART_SWATHS, RowCourses, RowPass
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import Space, plain_cost, pose_of

_CANNOT_M = 1e3
_OUTLINE_STRIDE = 20

Land = list[tuple[int, int]]  # Rows in order, each with the way in which it is driven


class AugerSide(NamedTuple):
    way: int  # A row that is driven this way has the rows before it on its left.
    cost_m: float  # Of a pass that has no room for a cart on its left


def blocks_of(courses: RowCourses, passes: list[RowPass], width_m: float) -> list[list[RowPass]]:
    """Runs of passes that lie side by side, each with one neighbour on either side."""
    lines, by_rank = {}, dict[int, list[RowPass]]()
    for each in passes:
        poses = courses.poses_of(each)
        lines[each] = LineString([*poses[::_OUTLINE_STRIDE, :2], poses[-1, :2]])
        by_rank.setdefault(courses.rows[each.row].rank, []).append(each)
    blocks, block_of = list[list[RowPass]](), dict[RowPass, list[RowPass]]()
    for rank, own in sorted(by_rank.items()):
        pairs = [(a, b) for a in by_rank.get(rank - 1, []) for b in own if lines[a].dwithin(lines[b], 1.5 * width_m)]
        for each in own:
            before = [a for a, b in pairs if b == each]
            if len(before) == 1 and sum(a == before[0] for a, _ in pairs) == 1:
                block_of[each] = block_of[before[0]]
            else:
                blocks.append(block_of.setdefault(each, []))
            block_of[each].append(each)
    return blocks


@compiled_allocating
def _turn_costs(space: Space, exits: Floats, entries: Floats, is_shallow: Bools, reach: int) -> Floats:
    """In the open, but with backing where the headland is shallow. Rows over `reach` apart get none."""
    costs = np.full((len(exits), len(entries)), math.inf)
    radius_m = space.search.turn_radii * space.vehicle.min_turn_radius_m
    for i in range(len(exits)):
        for j in range(max(i - reach, 0), min(i + reach + 1, len(entries))):
            for curve in curves_between(REEDS_SHEPP, pose_of(exits, i), pose_of(entries, j), radius_m):
                cost = plain_cost(space, curve, 1.0, 1.0, 1.0)
                if is_shallow[i] and min(curve[:, LENGTH]) >= 0.0:
                    cost += 2.0 * space.rules.cusp_cost_m + radius_m
                costs[i, j] = min(costs[i, j], cost)
    return costs


def _lands(first: int, most_rows: int, way: int, may_spiral: bool) -> Iterator[Land]:
    """Those of each size that begin with this row, driven this way."""
    for size in range(1, most_rows + 1):
        steps, half = range(size), (size + 1) // 2
        yield [(first + step // 2 + half * (step % 2), (way + step) % 2) for step in steps]
        if may_spiral:
            yield [(first + (size - 1 - step // 2 if step % 2 else step // 2), (way + step) % 2) for step in steps]


def _blind_passes(land: Land, count: int, auger: AugerSide) -> int:
    """How many have crop where a cart would run. The rows before the land, and the ground beside the block, are cut."""
    standing, blind = set(range(land[0][0], count)), 0
    for row, way in land:
        standing.remove(row)
        left = -1 if way == auger.way else 1
        blind += any(row + left * (swath + 1) in standing for swath in range(CART_SWATHS))
    return blind


def cheapest_lands(turns: Floats, starts: Floats, most_rows: int, auger: AugerSide | None = None) -> tuple[float, Land]:
    """The cost, and the rows in order.

    `turns[way, i, j]` is the cost from row i, driven that way, onto row j, and `starts[way]` that of beginning with
    row 0. A state is the number of rows done, the last of them, and its way.
    """
    count = turns.shape[1]
    states: list[dict[tuple[int, int], tuple[float, Land]]] = [{} for _ in range(count + 1)]
    for done in range(count):
        for way in (0, 1):
            arrivals = (
                [(starts[way], [])]
                if done == 0
                else [
                    (cost + turns[last_way, last, done], order)
                    for (last, last_way), (cost, order) in states[done].items()
                    if last_way != way
                ]
            )
            cost, order = min(arrivals, key=lambda arrival: arrival[0], default=(math.inf, []))
            for land in _lands(done, min(most_rows, count - done), way, auger is not None):
                total = cost + sum(turns[before[1], before[0], after[0]] for before, after in pairwise(land))
                if auger:
                    total += auger.cost_m * _blind_passes(land, count, auger)
                if round(total, 3) < round(states[done + len(land)].get(land[-1], (math.inf,))[0], 3):
                    states[done + len(land)][land[-1]] = total, order + land
    return min(states[count].values(), key=lambda state: state[0], default=(math.inf, []))


def _auger_side(skills: Skills, block: list[RowPass]) -> AugerSide:
    """A pass that no cart can serve costs as much as a stop at the pit."""
    first, second = (skills.courses.poses_of(each) for each in block[:2])
    middle = first[len(first) // 2]
    beside = second[np.argmin(np.hypot(*(second[:, :2] - middle[:2]).T))]
    return AugerSide(int(relative(Pose(*middle), Pose(*beside)).y_m > 0), skills.settings.unload_cost_m)


def _in_lands(skills: Skills, block: list[RowPass], most_rows: int, unloads_left: bool) -> list[RowPass]:
    """From the side of the block that is cheaper from where the machine is."""
    courses, space, settings = skills.courses, skills.space, skills.settings
    ways = [block, [*map(courses.reversed, block)]]
    entries, exits = (
        np.array([[along_arc(Pose(*courses.poses_of(each)[end]), 0.0, on_m) for each in way] for way in ways])
        for end, on_m in ((0, -settings.lead_m), (-1, space.vehicle.length_m - settings.lead_m))
    )
    room_m = np.array([[skills.room_m(each) for each in way] for way in ways])
    dues = np.array([[_CANNOT_M * (not skills.entries(each).indices) for each in way] for way in ways])
    deep_m = space.vehicle.length_m + space.search.turn_radii * space.vehicle.min_turn_radius_m - settings.lead_m
    reach = most_rows if unloads_left else most_rows // 2 + 1
    apart = np.abs(np.subtract.outer(*[np.arange(len(block))] * 2))
    turns = np.array(
        [
            _turn_costs(space, exits[way], entries[1 - way], room_m[way] < deep_m, reach)
            + dues[1 - way]
            # From a dead end it turns on the stubble beside it.
            + _CANNOT_M * (room_m[way, :, None] < space.vehicle.length_m) * (apart > 1)
            for way in (0, 1)
        ]
    )
    away_m = np.hypot(*(entries[..., :2] - skills.pose[:2]).T).T + dues
    options = []
    for side in (1, -1):
        auger = _auger_side(skills, block[::side]) if unloads_left and block[1:] else None
        cost, order = cheapest_lands(turns[:, ::side, ::side], away_m[:, ::side][:, 0], most_rows, auger)
        options.append((round(cost, 3), [ways[way][::side][row] for row, way in order]))
    return min(options, key=lambda option: option[0])[1]


def _faces_a_round(draft: Draft, field: int) -> bool:
    """Whether the last row has ended at a headland that still stands, as one round a hole does until it is reached."""
    skills = draft.skills
    if skills.room_after(draft.passes[-1]) * SPACING_M >= skills.space.vehicle.length_m:
        return False
    sides = draft.standing(field, RowKind.HEADLAND)
    return any(skills.away_m(each) < skills.opening.near_m / 2 and draft.may_try(each) for each in sides)


def cut_lands(draft: Draft, field: int, long_m2: float, side_by_side: bool, unloads_left: bool) -> None:
    """The nearest block first. A row that cannot be entered at one end is tried from the other.

    It stops early where a round can be cut, since that gives room to turn.
    """
    skills, courses, settings = draft.skills, draft.skills.courses, draft.skills.settings

    def away_m(block: list[RowPass]) -> float:
        return min(draft.turning_m(way) for each in (block[0], block[-1]) for way in (each, courses.reversed(each)))

    def take(wanted: RowPass) -> bool:
        standing = draft.on(wanted.row, wanted.sense)
        return any(draft.take(each) for each in standing if each.first <= wanted.last and wanted.first <= each.last)

    blocks = blocks_of(courses, draft.standing(field, RowKind.STRAIGHT, (1,)), skills.space.vehicle.width_m)
    while blocks:
        blocks.remove(block := min(blocks, key=away_m))
        # To leave a row part of the way along for the pit, the machine needs stubble beside it.
        is_long = max(each.area_m2 for each in block) > long_m2
        for each in _in_lands(skills, block, 1 if is_long or side_by_side else settings.land_rows, unloads_left):
            count = len(draft.passes)
            if not take(each):
                take(courses.reversed(each))
            if len(draft.passes) > count and _faces_a_round(draft, field):
                return
