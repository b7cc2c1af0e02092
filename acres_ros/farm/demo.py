"""The demo farm: a seeded source of 59 fields on five by five blocks, as awkward as a real one.

It is only a source. The builder treats it like any other.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import shapely
from shapely import Geometry, LineString, Point, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.shapes import largest, opened, polygons_of
from acres_ros.farm.source import Boundary, Datum, GivenHome, Obstacle, ObstacleKind, SoilZone, Source, Track, Yard
from acres_ros.farm.terrain import nodes_over, terrain_over

_BLOCKS, _BLOCK_M = 5, 304.0
_YARD_BLOCK, _HARVEST_BLOCK, _DITCH_ROW = (2, 2), (3, 2), 0
_HARVEST_NAMES = ("F53", "F54", "F49")
_CROPS = ("corn", "soybean", "wheat")
_HILL_CELL_M, _HILL_BASE_M, _SHELF_M = 8.0, 200.0, 110.0
_WAVES_M, _WAVE_SLOPE = (1500.0, 1050.0, 730.0, 520.0, 370.0), 0.055  # Their lengths, and the steepest of each
_KNOLLS, _KNOLL_SHAPE = 8, 0.45  # Their height over their radius
_DECIMALS = 6  # The last bit of a sine or a matrix product depends on the processor, and the farm's hash must not.


class _Block:
    """The ground between four roads, addressed from (0, 0) at one corner to (1, 1) at the opposite one."""

    def __init__(self, corners: Floats, verge_m: float) -> None:
        self._corners = corners
        self.land = self.part(0, 0, 1, 1).buffer(-verge_m, join_style="mitre")

    def at(self, u: float, v: float) -> Floats:
        weights = np.c_[[(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v]]
        return (weights * self._corners).sum(axis=0).round(_DECIMALS)

    def part(self, u0: float, v0: float, u1: float, v1: float) -> Polygon:
        return Polygon([self.at(u0, v0), self.at(u1, v0), self.at(u1, v1), self.at(u0, v1)])

    def line(self, *places: tuple[float, float]) -> LineString:
        return LineString([self.at(u, v) for u, v in places])


class _Generator:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.source = Source("demo", Datum(-87.0, 40.5))
        # All its obstacles are mapped, so the rest is open. Its frozen references were driven without shortcuts.
        self.source.open_ground, self.source.takes_shortcuts = [Point(0, 0).buffer(2 * _BLOCKS * _BLOCK_M)], False
        self.fields: list[Geometry] = []
        self.harvest_fields: list[Geometry] = []

    def obstacle(self, kind: ObstacleKind, shape: Geometry) -> None:
        self.source.obstacles.append(Obstacle(kind, shape))

    def blob(self, centre: Floats, radius_m: float) -> Polygon:
        angles = np.linspace(0, math.tau, 90, endpoint=False)
        lobes = sum(self.random.uniform(0.05, 0.11) * np.cos(n * angles + self.random.uniform(0, 6)) for n in (2, 3))
        offsets = radius_m * (1 + np.c_[lobes]) * np.column_stack([np.cos(angles), np.sin(angles)])
        return Polygon((centre + offsets).round(_DECIMALS))

    def divide(self, land: Geometry, dividers: list[LineString], gap_m: tuple[float, float]) -> None:
        for divider in dividers:
            land -= divider.buffer(self.random.uniform(*gap_m) / 2)
        self.fields += sorted(polygons_of(opened(land, 1.0)), key=lambda part: -part.area)[: len(dividers) + 1]

    def split_line(self, block: _Block, u: float, sway: float = 0.0) -> LineString:
        u, phase = u + self.random.uniform(-0.04, 0.04), self.random.uniform(0, 6)
        return block.line(*((u + sway * math.sin(6 * v + phase), v) for v in np.linspace(0, 1, 60)))

    def thirds(self, block: _Block) -> None:
        self.divide(block.land, [self.split_line(block, 0.33), self.split_line(block, 0.67)], (3.5, 8))

    def hedged_halves(self, block: _Block) -> None:
        """Two fields with a curved hedge hard against both."""
        line = self.split_line(block, 0.5, sway=0.06)
        self.divide(block.land, [line], (8, 9))
        self.obstacle(ObstacleKind.WOOD, (line & block.land.buffer(-18)).buffer(1.5))

    def copse_corner(self, block: _Block) -> None:
        """One field wraps round a copse, and trees stand along the other."""
        copse = self.blob(block.at(0.13, 0.5), 42) & block.land.buffer(-8)
        self.obstacle(ObstacleKind.WOOD, opened(copse, 6))
        bay = (copse | block.part(0, 0.42, 0.1, 0.58)).convex_hull.buffer(4.5)
        line = self.split_line(block, 0.6)
        self.divide(block.land - bay, [line], (11, 12))
        for share in np.linspace(0.2, 0.8, 7):
            self.obstacle(ObstacleKind.TREE, line.interpolate(share, normalized=True))

    def plots(self, block: _Block) -> None:
        """Five strips that touch, so the loops of the inner ones run on edge bands."""
        cuts = np.linspace(0, 1, 6) + np.r_[0, self.random.uniform(-0.02, 0.02, 4), 0]
        self.fields += [block.land & block.part(u0, 0, u1, 1) for u0, u1 in pairwise(cuts)]

    def clearing(self, block: _Block) -> None:
        """A field in a wood with one track to it, and an open field behind."""
        centre = block.at(0.5, 0.33)
        field = self.blob(centre, self.random.uniform(42, 54))
        way = LineString([block.at(0.5, -0.001), centre]) - field.buffer(1.0)
        wood = (block.part(0, 0, 1, 0.62) & block.land.buffer(-4)) - field.buffer(self.random.uniform(2, 6))
        self.obstacle(ObstacleKind.WOOD, opened(wood - way.buffer(4.5), 9))
        self.source.tracks.append(Track(way))
        self.fields += [field, block.land & block.part(0, 0.66, 1, 1)]

    def meadow(self, block: _Block) -> None:
        """A short cut through a hollow that holds water."""
        self.source.tracks.append(Track(block.line((0, 0), (1, 1))))
        self.source.soils.append(SoilZone(self.blob(block.at(0.5, 0.5), 45), dry_strength=0.25, wet_strength=0.035))
        self.obstacle(ObstacleKind.WATER, self.blob(block.at(0.74, 0.27), 28))

    def farmyard(self, block: _Block, harvest_block: _Block) -> None:
        """Home in front of the garage; lot A; and 250 to 310 m east of it 1.8 ha of corn beside the bin yard."""
        x, y = block.at(0.16, 0.5).round()
        self.source.home = GivenHome(x, y, math.pi / 2)
        self.source.yards.append(Yard("farmyard", shapely.box(x - 32, y - 3, x + 30, y + 36)))
        self.obstacle(ObstacleKind.BUILDING, shapely.box(x - 9, y - 15, x + 9, y - 3))
        self.obstacle(ObstacleKind.BUILDING, shapely.box(x + 31, y + 4, x + 53, y + 34))
        gate = LineString([(x - 12, y + 16), (x - 90, y + 16)]) & block.part(-0.001, 0, 1, 1)
        self.source.tracks += [Track(gate), Track(LineString([(x, y), (x - 12, y + 16)]))]
        x, y = harvest_block.at(0, 0.5).round()
        self.source.yards.append(Yard("lot A", shapely.box(x - 215, y + 45, x - 165, y + 85)))
        self.source.tracks.append(Track(LineString([(x - 190, y + 65), block.at(0.38, 1.001)]), 6.0))
        self.harvest_fields = [
            shapely.box(x + 22, y + 69, x + 142, y + 119),
            shapely.box(x + 22, y + 11, x + 142, y + 61),
            shapely.box(x + 22, y - 47, x + 142, y + 3),
        ]
        self.source.yards.append(Yard("bin yard", shapely.box(x + 150, y - 50, x + 215, y + 5)))
        self.source.tracks.append(Track(harvest_block.line((0.6, 0.43), (1.001, 0.43)), 6.0))
        for east_m in (165, 181, 197):
            self.obstacle(ObstacleKind.BUILDING, Point(x + east_m, y + 13).buffer(6, quad_segs=4))
        self.fields.append(harvest_block.land & harvest_block.part(0, 0, 1, 0.26))

    def ditch(self, blocks: list[_Block]) -> None:
        """It winds through a row of blocks and leaves a curved field on each bank. The roads bridge it."""
        shares, phase = np.linspace(0, 1, 50), self.random.uniform(0, 6)
        places = [
            block.at(u, 0.5 + 0.11 * math.sin(5.1 * (number + u) + phase))
            for number, block in enumerate(blocks)
            for u in shares[:-1]
        ]
        line = LineString([*places, blocks[-1].at(1, 0.5 + 0.11 * math.sin(5.1 * len(blocks) + phase))])
        self.obstacle(ObstacleKind.WATER, (line.buffer(1.5) & shapely.union_all([b.land for b in blocks]).buffer(-9)))
        for block in blocks:
            self.divide(block.land, [line], (12, 15))

    def generate(self) -> Source:
        sides = range(_BLOCKS + 1)
        crossings = (np.array(list(product(sides, sides))).reshape(len(sides), -1, 2) - _BLOCKS / 2) * _BLOCK_M
        sway = self.random.uniform(-22, 22, crossings.shape)
        sway[2:5, 2:4] *= 0.1  # The buildings and the harvest fields are square to the map.
        crossings += sway
        self.source.tracks += [Track(LineString(road)) for road in (*crossings, *crossings.transpose(1, 0, 2))]

        def block(column: int, row: int, quarter_turns: int = 0) -> _Block:
            corners = crossings[[column, column + 1, column + 1, column], [row, row, row + 1, row + 1]]
            return _Block(np.roll(corners, quarter_turns, axis=0), self.random.uniform(3.0, 4.5))

        self.farmyard(block(*_YARD_BLOCK), block(*_HARVEST_BLOCK))
        self.ditch([block(column, _DITCH_ROW) for column in range(_BLOCKS)])
        counts: dict[Callable[[_Block], None], int] = {
            self.clearing: 5,
            self.plots: 4,
            self.meadow: 2,
            self.thirds: 1,
            self.hedged_halves: 3,
            self.copse_corner: 3,
        }
        kinds = [kind for kind, count in counts.items() for _ in range(count)]
        free = [
            p for p in product(sides[:-1], repeat=2) if p not in (_YARD_BLOCK, _HARVEST_BLOCK) and p[1] != _DITCH_ROW
        ]
        for place, kind in zip(free, self.random.permutation(len(kinds)), strict=True):
            kinds[kind](block(place[0], place[1], int(self.random.integers(4))))
        self.name_fields()
        return self.source

    def name_fields(self) -> None:
        count = len(self.fields) + len(self.harvest_fields)
        names = [name for number in range(1, count + 1) if (name := f"F{number:02}") not in _HARVEST_NAMES]
        in_order = sorted(self.fields, key=lambda shape: (-round(shape.centroid.y / _BLOCK_M), shape.centroid.x))
        named = [Boundary(n, str(self.random.choice(_CROPS)), largest(f)) for n, f in zip(names, in_order, strict=True)]
        named += [Boundary(n, "corn", f) for n, f in zip(_HARVEST_NAMES, self.harvest_fields, strict=True)]
        self.source.boundaries = sorted(named, key=lambda boundary: boundary.name)


def demo_source(seed: int) -> Source:
    return _Generator(seed).generate()


def with_hills(source: Source, frame: Polygon, seed: int) -> Source:
    """Rolling ground, with some knolls whose flanks are too steep to drive across. The farmyard lies on a shelf."""
    random, (x_m, y_m) = np.random.default_rng([seed, _BLOCKS]), nodes_over(frame, _HILL_CELL_M)
    heights_m = np.zeros(x_m.shape)
    for length_m in _WAVES_M:
        bearing_rad, phase = random.uniform(0, math.tau, 2)
        along_m = x_m * math.cos(bearing_rad) + y_m * math.sin(bearing_rad)
        heights_m += _WAVE_SLOPE * length_m / math.tau * np.sin(math.tau * along_m / length_m + phase)
    for _ in range(_KNOLLS):
        (east_m, north_m), radius_m = random.uniform(-0.45, 0.45, 2) * _BLOCKS * _BLOCK_M, random.uniform(45, 70)
        heights_m += _KNOLL_SHAPE * radius_m * np.exp(-((x_m - east_m) ** 2 + (y_m - north_m) ** 2) / radius_m**2 / 2)
    assert source.home
    shelf = np.exp(-((x_m - source.home.x_m) ** 2 + (y_m - source.home.y_m) ** 2) / _SHELF_M**2 / 2)
    heights_m += shelf * (heights_m.flat[np.argmax(shelf)] - heights_m)
    terrain = terrain_over(frame, _HILL_CELL_M, _HILL_BASE_M + heights_m.round(_DECIMALS))
    return replace(source, name=f"{source.name}_hills", terrain=terrain)
