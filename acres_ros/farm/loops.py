"""A field's checkpoints, and a loop that a vehicle can drive past them.

The loop is the outline of a region. The region starts as the field with a rim, gives way to neighbours, obstacles and
the map's edge, and is then rounded with a disc of the turning radius, from inside and from outside.
"""

from dataclasses import dataclass

import numpy as np
import scipy
import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.core.records import Bools, Floats
from acres_ros.farm.settings import Coverage, FarmSettings
from acres_ros.farm.shapes import Nearby, closed, coordinates, largest, opened, outline_points, without_holes
from acres_ros.geometry.lines import curvatures, resample, smooth_ring

LOOP_SPACING_M = 1.0
_SURVEY_NOISE_M = 0.25  # Wobbles of a recorded boundary that the loop does not follow
_SITE_SPACING_M = 0.5
_BISECTIONS = 8
_SLACK_M = 0.15  # Chords of arcs and smoothing move a loop by less than this
_MAX_CARVES = 12
_MAX_CARVES_BY_UNMAPPED = 80  # The loop must follow a narrow inlet of it to its end, a few metres with each carve.
_MAX_BULGES = 2


def outer_boundary(shape: Geometry, notch_m: float) -> Polygon:
    """The field with its holes filled and its narrow notches closed, anticlockwise."""
    outer = largest(without_holes(closed(shape, notch_m / 2) | shape))
    return shapely.orient_polygons(shapely.normalize(outer))


def checkpoints_on(outer: Polygon, spacing_m: float) -> Floats:
    return resample(coordinates(outer.exterior), spacing_m)[:-1].round(3)


@dataclass(frozen=True)
class LoopMaker:
    settings: FarmSettings
    coverage: Coverage
    turn_radius_m: float
    fields: Nearby
    obstacles: Nearby
    unmapped: Nearby
    drivable_frame: Polygon

    @property
    def _radius_m(self) -> float:
        return self.settings.loops.turn_radii * self.turn_radius_m

    def loop_round(self, outer: Polygon, checkpoints: Floats) -> Floats | None:
        """The loop with the most clearance that covers the checkpoints, if there is one."""
        plain = outer.simplify(_SURVEY_NOISE_M)
        obstacles = shapely.union_all(self.obstacles.around(outer, 4 * self._radius_m))
        # Room to spare is welcome, but not at the price of crop: the middle of the edge band is as far as it pushes.
        wary_of = obstacles.buffer(self.settings.loops.preferred_clearance_m) - plain.buffer(
            -self.settings.edge_band_m / 2
        )
        rimmed = self._rimmed(plain) - wary_of
        if unmapped := self.unmapped.around(outer, 4 * self._radius_m):
            obstacles = shapely.union_all([obstacles, *unmapped])
        carves = _MAX_CARVES_BY_UNMAPPED if unmapped else _MAX_CARVES
        for clearance_m in self.settings.loops.clearances_m:
            region, best, best_covered = rimmed, None, 0.0
            for _ in range(_MAX_BULGES + 1):
                loop = self._rounded(region, obstacles, clearance_m, carves)
                covered = np.zeros(len(checkpoints), bool) if loop is None else self._covered(loop, checkpoints)
                if covered.mean() > best_covered:
                    best, best_covered = loop, covered.mean()
                if best_covered >= self.coverage.share:
                    return best
                region |= self._bulges(plain, checkpoints[~covered])
        return None

    def _covered(self, loop: Floats, checkpoints: Floats) -> Bools:
        distances_m, _ = scipy.spatial.KDTree(loop).query(checkpoints)
        return distances_m <= self.coverage.radius_m - self.settings.loops.tracking_allowance_m

    def _rimmed(self, outer: Polygon) -> Geometry:
        """The field and a rim, which ends half-way between its crop and a neighbour's."""
        band_m, offset_m = self.settings.edge_band_m, self.settings.loops.offset_m
        rimmed = outer.buffer(offset_m, join_style="mitre", mitre_limit=1.5)
        reach_m = 3 * offset_m + band_m
        others = [field.buffer(-band_m) - outer for field in self.fields.around(outer, reach_m)]
        theirs = outline_points(shapely.union_all(others), _SITE_SPACING_M)
        ours = outline_points(outer.buffer(-band_m), _SITE_SPACING_M)
        if len(theirs) == 0 or len(ours) == 0:
            return rimmed
        # Each point of the rim is drawn towards our crop until it is no nearer to theirs, by bisection.
        rim = resample(coordinates(rimmed.exterior), LOOP_SPACING_M)
        lengths_m, nearest = scipy.spatial.KDTree(ours).query(rim)
        their_tree, share = scipy.spatial.KDTree(theirs), np.ones(len(rim))
        for halvings in range(1, _BISECTIONS + 1):
            points = ours[nearest] + share[:, None] * (rim - ours[nearest])
            too_far = their_tree.query(points)[0] < share * lengths_m
            share = np.minimum(share + np.where(too_far, -1, 1) * 0.5**halvings, 1.0)
        drawn_in = shapely.make_valid(Polygon(points), method="structure")
        return (drawn_in | outer.buffer(-band_m / 2)).simplify(_SURVEY_NOISE_M)

    def _bulges(self, outer: Polygon, missed: Floats) -> Geometry:
        """Room to turn round the tips and narrow ends that rounding has cut off."""
        reach_m = self.settings.loops.checkpoint_spacing_m
        tips = outer & shapely.multipoints(missed).buffer(reach_m)
        inner = (tips.buffer(-self._radius_m / 2) | (tips - opened(outer, self._radius_m / 2))).simplify(0.1)
        return inner.buffer(self._radius_m + _SLACK_M)

    def _rounded(self, region: Geometry, obstacles: Geometry, clearance_m: float, carves: int) -> Floats | None:
        region = largest(without_holes((region & self.drivable_frame) - obstacles.buffer(clearance_m + _SLACK_M)))
        for _ in range(carves):
            rounded = largest(without_holes(closed(opened(region, self._radius_m), self._radius_m)))
            if rounded.is_empty:
                return None
            ring = coordinates(shapely.orient_polygons(shapely.normalize(rounded)).exterior)
            loop = smooth_ring(resample(ring, LOOP_SPACING_M), LOOP_SPACING_M)
            bites = self._bites(loop, obstacles, clearance_m) + self._eased(loop)
            if not bites:
                return loop.round(3)
            region = largest(region - shapely.union_all(bites))
        return None

    def _bite(self, loop: Floats, index: int, place: Floats, depth_m: float) -> Polygon:
        """A disc of the turning radius that reaches `depth_m` past a place, from outside the loop."""
        east, north = loop[index + 1] - loop[index]
        outward = np.array([north, -east]) / np.hypot(east, north)
        radius_m = self._radius_m + _SLACK_M
        return Point(place + outward * (radius_m - depth_m)).buffer(radius_m)

    def _bites(self, loop: Floats, obstacles: Geometry, clearance_m: float) -> list[Polygon]:
        """Rounding from outside draws the loop towards an obstacle's corner. A wide bite there is left alone."""
        if obstacles.is_empty:
            return []
        shapely.prepare(obstacles)
        points = shapely.points(loop[:-1])
        close = np.flatnonzero(shapely.dwithin(obstacles, points, clearance_m))
        bites = []
        for run in np.split(close, np.flatnonzero(np.diff(close) > 1) + 1) if len(close) else []:
            worst = run[np.argmin(shapely.distance(obstacles, points[run]))]
            corner = coordinates(shapely.shortest_line(obstacles, points[worst]))[0]
            bites.append(self._bite(loop, worst, corner, clearance_m + 2 * _SLACK_M))
        return bites

    def _eased(self, loop: Floats) -> list[Polygon]:
        """A bite at the tightest place, if a narrow neck has left the loop too tight there."""
        tightness = np.abs(curvatures(np.vstack([loop[-2], loop]))[1:-1])
        worst = int(np.argmax(tightness))
        too_tight = tightness[worst] * self.settings.loops.min_turn_radii * self.turn_radius_m > 1
        return [self._bite(loop, worst, loop[worst], self._radius_m / 4)] if too_tight else []
