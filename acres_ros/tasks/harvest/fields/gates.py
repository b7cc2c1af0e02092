"""Where a harvester enters each field, and the unmapped ground that it needs to get there."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.links import cheapest_way
from acres_ros.farm.model import Farm
from acres_ros.farm.raster import Raster
from acres_ros.farm.shapes import Nearby, coordinates, polygons_of
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.lines import even_steps, headings_at, length_of, points_at
from acres_ros.geometry.poses import Pose
from acres_ros.tasks.harvest.fields.settings import GateSettings
from acres_ros.vehicle.body import Vehicle

_CELL_M, _SPACING_M = 1.0, 1.0
_AROUND_M = np.mgrid[-4:5, -4:5].reshape(2, -1).T  # A way may start this near the middle of a yard.
_WAY, _OPEN, _UNMAPPED, _CLOSED = range(4)


class FieldGate(NamedTuple):
    pose: Pose  # On the boundary, heading in
    approach: Geometry  # The ground outside it on which the machine may line up


def _ahead(poses: Floats, ahead_m: float) -> Floats:
    return poses[:, :2] + ahead_m * np.column_stack([np.cos(poses[:, 2]), np.sin(poses[:, 2])])


def _strips(poses: Floats, from_m: float, to_m: float, width_m: float) -> Geometry:
    lines = shapely.linestrings(np.stack([_ahead(poses, from_m), _ahead(poses, to_m)], axis=1))
    return shapely.buffer(lines, width_m / 2, cap_style="flat")


def _short_runs(flags: Bools, most: int) -> list[int]:
    """The middle of each run of at most so many, round a ring."""
    shift = int(np.argmin(flags))
    runs = np.flatnonzero(np.diff(np.roll(flags, -shift), prepend=False, append=False)).reshape(-1, 2)
    return [((first + end - 1) // 2 + shift) % len(flags) for first, end in runs if end - first <= most]


class GateFinder:
    def __init__(self, farm: Farm, obstacles: list[Geometry], vehicle: Vehicle, settings: GateSettings) -> None:
        self._farm, self._vehicle, self._settings = farm, vehicle, settings
        self._obstacles = shapely.STRtree(obstacles)
        self._ways = Nearby([*farm.ways, *(yard.shape for yard in farm.yards)])
        self._body_m = vehicle.width_m - 2 * vehicle.header_overhang_m
        self._may_link = farm.built_with.get("unmapped") != "blocked"
        self._prices = np.array([1.0, settings.open_weight, settings.unmapped_weight, math.inf])
        self._raster = raster = Raster(farm.frame, _CELL_M, _OPEN)
        self._unmapped = [each.shape for each in farm.obstacles if each.kind == ObstacleKind.UNMAPPED]
        for shape in self._unmapped:
            raster.paint(shape.buffer(vehicle.track_m / 2, quad_segs=2), _UNMAPPED if self._may_link else _CLOSED)
        for shape in (*farm.ways, *(yard.shape for yard in farm.yards)):
            raster.paint(shape, _WAY)
        for shape in farm.crops:
            raster.paint(shape.buffer(self._body_m / 2 - _CELL_M / 4, quad_segs=2), _CLOSED)
        for shape in obstacles:
            raster.paint(shape.buffer(vehicle.width_m / 2, quad_segs=2), _CLOSED)
        rim = math.ceil(vehicle.length_m / 2 / _CELL_M)
        raster.cells[:rim] = raster.cells[-rim:] = raster.cells[:, :rim] = raster.cells[:, -rim:] = _CLOSED

    def _cells(self, points: Floats) -> Ints:
        column, row = ((points - self._raster.corner) // _CELL_M).astype(np.int64).T
        return np.ravel_multi_index((row, column), self._raster.cells.shape, mode="clip")

    def _places(self, outline: Floats, shape: Geometry) -> tuple[Floats, Bools, Bools, Bools]:
        """The poses at which the machine could cross. Each may be mapped, face a way nearby, and have room inside."""
        settings, vehicle, lap_m = self._settings, self._vehicle, length_of(outline)
        at_m = even_steps(lap_m, _SPACING_M)[:-1]
        inwards_rad = headings_at(outline, at_m, vehicle.width_m, closed=True) + math.pi / 2
        poses = np.column_stack([points_at(outline, at_m), inwards_rad]).round(4)
        is_free = np.ones(len(poses), bool)
        strips = _strips(poses, -settings.approach_m, _SPACING_M, vehicle.width_m + 2 * settings.clearance_m)
        is_free[self._obstacles.query(strips, "intersects")[0]] = False
        gaps = _short_runs(is_free, round(settings.gap_m / _SPACING_M))
        points, is_mapped = shapely.points(poses[:, :2]), np.zeros(len(poses), bool)
        is_mapped[gaps] = True
        for gate in self._farm.gates:
            away_m = np.where(is_free, shapely.distance(points, gate), math.inf)
            is_mapped[np.argmin(away_m)] |= away_m.min() <= settings.mapped_m
        ways = shapely.union_all(self._ways.around(shape, settings.mapped_m))
        is_mapped |= shapely.dwithin(points, ways, _SPACING_M) & shapely.contains_xy(ways, *_ahead(poses, -2.0).T)
        faces_way = shapely.contains_xy(ways, *_ahead(poses, -settings.mapped_m).T)
        has_room = shapely.covers(shape, _strips(poses, 2.0, 1.5 * vehicle.length_m, vehicle.width_m))
        return poses[is_free], is_mapped[is_free], faces_way[is_free], has_room[is_free]

    def _way(self, start: Geometry, goals: Floats) -> tuple[int, Geometry] | None:
        """The goal that is cheapest to reach, and the link to it."""
        cells, is_goal = self._raster.cells, np.zeros(self._raster.cells.size, bool)
        is_goal[self._cells(goals)] = True
        starts = self._cells(coordinates(start.centroid) + _AROUND_M)
        starts = starts[cells.flat[starts] != _CLOSED]
        if not len(starts) or not len(way := cheapest_way(cells, self._prices, starts, is_goal)):
            return None
        row, column = np.divmod(way[cells.flat[way] == _UNMAPPED], cells.shape[1])
        linked = shapely.multipoints(self._raster.corner + (np.column_stack([column, row]) + 0.5) * _CELL_M)
        link = linked.buffer(self._vehicle.width_m / 2 + self._settings.link_room_m, quad_segs=3)
        return int(np.argmax(self._cells(goals) == way[0])), link

    def _outside(self, poses: Floats) -> Floats:
        return _ahead(poses, -self._vehicle.width_m / 2 - 2 * _CELL_M)

    def gate(self, shape: Geometry, home: Geometry) -> FieldGate | None:
        """A mapped one if any can be reached from home, and else the nearest place that can."""
        outlines = [coordinates(part.exterior) for part in polygons_of(shapely.orient_polygons(shape))]
        poses, is_mapped, faces_way, has_room = map(
            np.concatenate, zip(*(self._places(each, shape) for each in outlines), strict=True)
        )
        is_open = self._raster.cells.flat[self._cells(self._outside(poses))] != _CLOSED
        for chosen in (is_mapped & has_room, is_mapped, faces_way & has_room, has_room, is_open):
            if (chosen & is_open).any() and (found := self._way(home, self._outside(poses[chosen & is_open]))):
                pose = poses[chosen & is_open][found[0]]
                approach = Point(_ahead(pose[None], -self._vehicle.length_m)[0]).buffer(self._vehicle.length_m + 2.0)
                return FieldGate(Pose(*pose.tolist()), approach if self._may_link else Polygon())
        return None

    def link(self, yard: Geometry, gate: FieldGate) -> Geometry:
        found = self._way(yard, self._outside(np.array([gate.pose])))
        return found[1] if found else Polygon()
