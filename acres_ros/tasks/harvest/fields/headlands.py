"""Headland rounds: the sides of a field's boundary, and each further round beside the last."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.shapes import coordinates, polygons_of, without_holes
from acres_ros.geometry.lines import bearings, beside_line, extended, length_of, part_of
from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.fields.settings import RowSettings
from acres_ros.tasks.harvest.fields.sides import Reach, sides_of
from acres_ros.tasks.harvest.fields.swaths import Ranked, covering, inset, parallels, uncovered, without_narrows

_SHARPEST_RAD = 2.0  # Round a sharper point, the sides run on no further than round this one.


class Corner(NamedTuple):
    turn_rad: float
    out_m: float  # From the end of one side to where the two would meet,
    in_m: float  # and from there to the start of the next


class Side(NamedTuple):
    line: Floats  # Of the header's centre on the outer round, with the crop on its left
    before: Corner
    after: Corner
    is_of_hole: bool


def _corner(before: Floats, after: Floats) -> Corner:
    out, into, gap = before[-1] - before[-2], after[1] - after[0], after[0] - before[-1]
    turn_rad = math.remainder(float(bearings(into) - bearings(out)), math.tau)
    to_mitre_m = np.linalg.lstsq(np.column_stack([out / np.hypot(*out), into / np.hypot(*into)]), gap, rcond=0.1)[0]
    if abs(turn_rad) > _SHARPEST_RAD:
        to_mitre_m = np.full(2, math.inf)
    return Corner(turn_rad, *np.clip(to_mitre_m, 0, 1.5 * np.hypot(*gap)).tolist())


def _round_island(hole: Polygon, width_m: float) -> list[Floats]:
    """The sides of a rectangle round a hole that is too small for a round to follow."""
    corners = coordinates(shapely.normalize(hole.oriented_envelope.buffer(width_m / 2, join_style="mitre")))
    return [extended(np.array(side), width_m / 2, width_m / 2) for side in pairwise(corners)]


class Rounds:
    """Those of one field, and of its holes. A small hole, such as a pole, gets one at most."""

    def __init__(
        self, area: Geometry, reach: Reach, width_m: float, row_radius_m: float, settings: RowSettings
    ) -> None:
        self._area, self._width_m, self._radius_m, self._settings = area, width_m, row_radius_m, settings
        self.holes = holes = polygons_of(without_holes(area) - area)
        islands = [hole for hole in holes if 2 * shapely.minimum_bounding_radius(hole) < settings.island_m]
        self._islands = [line for island in islands for line in _round_island(island, width_m)]
        self.sides = list[Side]()
        filled = shapely.union_all([area, *islands])
        followed = without_narrows(filled, width_m)
        for part in polygons_of(shapely.orient_polygons(shapely.normalize(followed))):
            for number, outline in enumerate(shapely.get_rings(part)):
                edges = sides_of(coordinates(outline), reach, settings)
                corners = [_corner(edges[index - 1], edge) for index, edge in enumerate(edges)]
                self.sides += [
                    Side(beside_line(edge, width_m / 2), corners[index], corners[(index + 1) % len(edges)], number > 0)
                    for index, edge in enumerate(edges)
                ]
        self._rounds, self._rests = list[Ranked](), [area]

    @property
    def corners(self) -> int:
        """Those that are sharper than the machine can follow."""
        return sum(abs(side.before.turn_rad) > self._settings.corner_rad / 2 for side in self.sides)

    def _overrun_m(self, turn_rad: float, to_mitre_m: float, ring: int) -> float:
        """Up to where the two swaths meet at the outside of the corner."""
        turn_rad = min(max(turn_rad, -_SHARPEST_RAD), math.pi / 2)
        return to_mitre_m + SPACING_M - (ring + (turn_rad < 0)) * self._width_m * math.tan(turn_rad / 2)

    def _lines(self, sides: list[Side], ring: int, rest: Geometry) -> list[Floats]:
        width_m, lines = self._width_m, list[Floats]()
        for line, before, after, _ in sides:
            before_m = self._overrun_m(before.turn_rad, before.in_m, ring)
            after_m = self._overrun_m(after.turn_rad, after.out_m, ring)
            whole = parallels(line, ring * width_m, self._radius_m, width_m)
            for number, part in enumerate(whole):
                from_m, to_m = -before_m * (number == 0), length_of(part) + after_m * (number == len(whole) - 1)
                if to_m - from_m > width_m:
                    part = part_of(extended(part, abs(from_m), abs(after_m)), from_m + abs(from_m), to_m + abs(from_m))
                    lines += covering(part, rest, width_m, self._settings.sliver_m, 2 * width_m)
        return lines

    def _without(self, rest: Geometry, rows: Ranked) -> Geometry:
        rest = uncovered(rest, rows, self._width_m + self._settings.overlap_m, self._settings.sliver_m)
        core = inset(self._area, self._width_m / 2)  # Crop between the outer round and the boundary gets no row.
        return shapely.union_all([part for part in polygons_of(rest) if (part & core).area > self._width_m])

    def laid(self, count: int, round_holes: int) -> tuple[Ranked, Geometry]:
        """The rows of so many rounds, and the crop inside them. Those round holes rank after the others."""
        for ring in range(len(self._rounds), count):
            lines = self._lines([side for side in self.sides if not side.is_of_hole], ring, self._rests[ring])
            self._rounds.append([(ring, line) for line in lines])
            self._rests.append(self._without(self._rests[ring], self._rounds[ring]))
        rows, rest = [row for own in self._rounds[:count] for row in own], self._rests[count]
        for ring in range(round_holes if self.holes else 0):
            lines = self._lines([side for side in self.sides if side.is_of_hole], ring, rest)
            for line in self._islands if ring == 0 else ():
                lines += covering(line, rest, self._width_m, 0.0, math.inf)
            rows += (own := [(max(count, 1) + ring, line) for line in lines])
            rest = self._without(rest, own)
        return rows, rest
