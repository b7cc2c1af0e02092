"""Lays a field's rows: the number of rounds and the line of the rows inside them that make its harvest cheapest."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.shapes import coordinates, polygons_of, without_holes
from acres_ros.farm.source import Guidance
from acres_ros.farm.terrain import Terrain, heights_at
from acres_ros.geometry.lines import beside_line, curvatures, length_of, resample, smooth
from acres_ros.tasks.harvest.fields.contours import Hillside, contour_guides, level_chord
from acres_ros.tasks.harvest.fields.headlands import Rounds
from acres_ros.tasks.harvest.fields.settings import RowSettings
from acres_ros.tasks.harvest.fields.sides import Reach
from acres_ros.tasks.harvest.fields.swaths import KEPT_M, Ranked, as_followed, inset, rows_along, swath, uncovered
from acres_ros.vehicle.body import Vehicle


class RowKind(IntEnum):
    STRAIGHT = 0  # Inside the headland. It may follow a curve.
    HEADLAND = 1


class Row(NamedTuple):
    """The line of the header's centre over one pass."""

    field: int
    kind: RowKind
    rank: int  # Its round, from the boundary inwards, or its place across the field
    line: Floats


_CANNOT_M = 1e3  # Of a row that can be lined up with at neither end
_GUIDES = 4  # The longest sides, along which rows are tried
_COVERED = 0.9  # Rows whose swaths add up to less of the crop have missed some.
_GUIDANCE_SMOOTHING_M = 3.0  # Of a curve that was recorded


class Surroundings(NamedTuple):
    obstacles: Geometry
    crops: Geometry  # Of other fields
    ways: Geometry  # Mapped ground, on which the machine may turn too
    guidance: Guidance | None
    hillside: Hillside | None = None


class Planting(NamedTuple):
    rows: list[Row]
    headland: Geometry  # With the ground just outside it, which the header's centre may be over
    corners: int


class _Choice(NamedTuple):
    depth: int  # In rounds along the boundary
    rounds: Ranked
    crop: Geometry  # Inside them
    rows: Ranked


class _Depths(NamedTuple):
    """What the machine needs between a row's end and a limit."""

    limit: Geometry
    to_line_up_m: float
    to_turn_m: float  # In one go


def _flush_guides(chord: Floats, crop: Geometry, width_m: float) -> list[Floats]:
    """Straight along the chord, with a swath's edge on one side of the crop or on the other."""
    corners = coordinates(crop)
    across_m = corners @ (-chord[1], chord[0])
    return [
        beside_line(corners[np.argmin(side * across_m)] + np.outer((0, 1), chord), side * width_m / 2)
        for side in (1, -1)
    ]


class _Planter:
    """Weighs the ways to plant one field by the metres that its harvest would take."""

    def __init__(self, area: Geometry, around: Surroundings, vehicle: Vehicle, settings: RowSettings) -> None:
        self._area, self._around, self._settings = area, around, settings
        self._width_m, tail_m = vehicle.width_m - settings.overlap_m, vehicle.length_m - vehicle.front_m
        self._overhang_m = max((vehicle.width_m - vehicle.track_m) / 2 - settings.obstacle_m, 0.0)
        turn_m, lead_m = settings.turn_radii * vehicle.min_turn_radius_m, vehicle.front_m + settings.lead_m
        # In the first round the tail must swing no further than the header has cut. Later it has stubble beside it.
        first_m = max(tail_m**2 / 2 / (vehicle.header_overhang_m + settings.swing_m), turn_m + 2 * self._width_m)
        self._radius_m = max(turn_m, first_m / 2)
        reach = Reach(first_m, (tail_m**2 - vehicle.front_m**2 / 2) / 2, tail_m, self._slack_m)
        self.rounds = Rounds(area, reach, self._width_m, self._radius_m, settings)
        whole = without_holes(area)
        ground = (whole | around.ways).buffer(settings.obstacle_m) - around.crops
        self._depths = [
            _Depths(limit, lead_m + back_m, lead_m + math.hypot(turn_m + half_m, back_m))
            for limit, half_m, back_m in (
                (ground.boundary, vehicle.track_m / 2, vehicle.wheelbase_m),
                (around.obstacles & ground.buffer(tail_m), vehicle.width_m / 2, tail_m),
                (around.crops & whole.buffer(tail_m), vehicle.width_m / 2 - vehicle.header_overhang_m, tail_m),
            )
            if not limit.is_empty
        ]

    def _slack_m(self, points: Floats) -> Floats:
        slack_m = np.full(len(points), self._overhang_m)
        for shape, margin_m in ((self._around.obstacles, self._settings.obstacle_m), (self._around.crops, 0.0)):
            slack_m = np.fmin(slack_m, shapely.distance(shapely.points(points), shape) - margin_m)
        return np.maximum(slack_m, 0.0)

    def _counts(self) -> list[int]:
        """Of rounds that may pay: enough to line up or to turn, or fewer beside a mapped way."""
        needed = {
            min(math.ceil(depth_m / self._width_m), self._settings.max_rounds)
            for depths in self._depths
            for depth_m in depths[1:]
        }
        return [*range(max(needed) + 1)] if self._area.dwithin(self._around.ways, 1.0) else sorted(needed)

    def _along(self, guide: Floats, crop: Geometry) -> Ranked:
        return rows_along(guide, crop, self._width_m, self._radius_m, self._settings.sliver_m)

    def _own_rows(self, crop: Geometry) -> list[Ranked]:
        """Along each of the longest sides, and straight along its chord if it is curved."""
        if (angle_rad := self._settings.angle_rad) is not None:
            guides, chords = list[Floats](), [np.array([math.cos(angle_rad), math.sin(angle_rad)])]
        else:
            longest = sorted((side.line for side in self.rounds.sides), key=lambda line: -round(length_of(line), 2))
            guides = [as_followed(LineString(line)) for line in longest[:_GUIDES]]
            chords = [guide[-1] - guide[0] for guide in guides if len(guide) > 2]
            if not guides:
                chords = [*np.diff(coordinates(self._area.oriented_envelope), axis=0)[:2]]
            if self._around.hillside:
                angles_rad = np.arange(self._settings.headings) * math.pi / max(self._settings.headings, 1)
                chords += [*np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]).round(6)]
        options = []
        for guide in guides + [guide for chord in chords for guide in _flush_guides(chord, crop, self._width_m)]:
            rows, bends = self._along(guide, crop), curvatures(guide)
            is_gentle = all(
                (np.abs(bends) * self._radius_m <= 1 - bends * rank * self._width_m).all() for rank, _ in rows
            )
            if len(guide) == 2 or (is_gentle and self._width_m * _length_m(rows) > _COVERED * crop.area):
                options.append(rows)
        return options

    def _guided_rows(self, guidance: Guidance, crop: Geometry) -> Ranked:
        line = as_followed(guidance.line)
        if len(line) > 2:
            line = smooth(line, _GUIDANCE_SMOOTHING_M)
        return self._beside(beside_line(line, self._width_m / 2) if guidance.is_edge else line, crop)

    def _contour_rows(self, terrain: Terrain, crop: Geometry) -> list[Ranked]:
        straight = _flush_guides(level_chord(terrain, crop), crop, self._width_m)
        return [self._beside(guide, crop) for guide in straight + contour_guides(terrain, crop, self._settings)]

    def _beside(self, guide: Floats, crop: Geometry) -> Ranked:
        """What they miss inside a tight bend gets rows of its own."""
        rows = self._along(guide, crop)
        rest = uncovered(crop, rows, self._width_m + self._settings.overlap_m, self._settings.sliver_m)
        if rest.is_empty:
            return rows
        more, after = min(self._own_rows(rest), key=_length_m), max((rank for rank, _ in rows), default=0) + 2
        return rows + [(after + rank - more[0][0], line) for rank, line in more]

    def _cost_m(self, count: int, rounds: Ranked, rows: Ranked) -> float:
        settings, area_m2, cut_m = self._settings, self._area.area, _length_m(rounds + rows)
        twice_m2 = cut_m * self._width_m - area_m2 if count else 0.0
        opened_m2 = settings.opening_m2 * (self.rounds.corners + 1) if count else 0.0
        risk = np.interp((twice_m2 + opened_m2) / area_m2, settings.twice_shares, (0.0, 1.0))  # Of breaking C3
        ends = shapely.points(np.reshape([line[[0, -1]] for _, line in rows], (-1, 2)))
        lacks = [(shapely.distance(ends, each.limit)[:, None] < each[1:]).sum(axis=1) for each in self._depths]
        lacks_at = np.max(lacks, axis=0).reshape(-1, 2)
        return float(
            cut_m
            + (settings.twice_weight * twice_m2 + settings.risk_share * risk * area_m2) / self._width_m
            + settings.corner_cost_m * len(rounds)
            + np.take(settings.turn_costs_m, lacks_at).sum() / 2
            + _CANNOT_M * np.count_nonzero((lacks_at == 2).all(axis=1))
            + self._on_hills_m([line for _, line in rounds + rows])
        )

    def _on_hills_m(self, lines: list[Floats]) -> float:
        if not (hillside := self._around.hillside):
            return 0.0
        climbs_m = (
            np.abs(np.diff(heights_at(hillside.terrain, resample(line, self._width_m)))).sum() for line in lines
        )
        return hillside.cost_m(lines) + (
            self._settings.contour_weight * sum(climbs_m) if hillside.follows_contours else 0.0
        )

    def best(self) -> _Choice:
        options, guidance = list[tuple[float, _Choice]](), self._around.guidance
        counts = [(count, round_holes) for count in self._counts() for round_holes in {1, max(count, 1)}]
        for count, round_holes in sorted(each for each in counts if each[1] == 1 or self.rounds.holes):
            rounds, crop = self.rounds.laid(count, round_holes)
            if crop.is_empty:
                choices = [Ranked()]
            elif (hillside := self._around.hillside) and hillside.follows_contours:
                choices = self._contour_rows(hillside.terrain, crop)
            elif guidance and self._settings.angle_rad is None:
                choices = [self._guided_rows(guidance, crop)]
            else:
                choices = self._own_rows(crop)
            for rows in choices:
                options.append((round(self._cost_m(count, rounds, rows)), _Choice(count, rounds, crop, rows)))
        return min(options, key=lambda option: option[0])[1]


def _length_m(rows: Ranked) -> float:
    return sum(length_of(line) for _, line in rows)


def lay_rows(number: int, shape: Geometry, around: Surroundings, vehicle: Vehicle, settings: RowSettings) -> Planting:
    clear = shapely.normalize(shape) - inset(around.obstacles.simplify(settings.tolerance_m), -settings.obstacle_m)
    area = shapely.normalize(shapely.normalize(clear).simplify(settings.tolerance_m))
    if not polygons_of(area):
        return Planting([], Polygon(), 0)
    planter = _Planter(area, around, vehicle, settings)
    count, rounds, crop, inner = planter.best()
    rows = [Row(number, RowKind.HEADLAND, *each) for each in rounds]
    rows += [Row(number, RowKind.STRAIGHT, rank - inner[0][0], line) for rank, line in inner]
    holes = [hole.buffer(vehicle.width_m) - crop for hole in planter.rounds.holes]
    headland = shapely.union_all([*holes, *(swath(line, vehicle.width_m) for _, line in rounds)])
    if count:
        whole = without_holes(area)
        headland |= whole.buffer(vehicle.width_m) - (inset(whole, count * vehicle.width_m) & crop)
    kept = [row._replace(line=coordinates(LineString(row.line).simplify(KEPT_M)).round(4)) for row in rows]
    return Planting(kept, headland, planter.rounds.corners if rounds else 0)
