"""Lines side by side across a field: its rows, or else lines along its longest side."""

from typing import NamedTuple

import numpy as np
import scipy
import shapely
from shapely import Geometry, LineString, Point

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import coordinates, lines_of
from acres_ros.geometry.lines import bearings, extended, headings_at, resample

_SAMPLE_M = 2.0


class Guide(NamedTuple):
    line: LineString  # It reaches past the field at both ends.

    def along_m(self, places: Floats) -> Floats:
        return shapely.line_locate_point(self.line, shapely.points(places))

    def left_m(self, places: Floats) -> Floats:
        along_m = self.along_m(places)
        offsets = places - coordinates(shapely.line_interpolate_point(self.line, along_m))
        side = np.sin(bearings(offsets) - headings_at(coordinates(self.line), along_m, _SAMPLE_M))
        return np.copysign(np.hypot(*offsets.T), side)

    def headings_rad(self, places: Floats) -> Floats:
        """Of the rows through very many places."""
        samples = resample(coordinates(self.line), _SAMPLE_M)
        headings_rad = bearings(np.gradient(samples, axis=0))
        is_straight = len(self.line.coords) == 2
        return headings_rad[
            np.zeros(len(places), int) if is_straight else scipy.spatial.KDTree(samples).query(places)[1]
        ]

    def row(self, left_m: float, within: Geometry) -> list[LineString]:
        """The pieces of one row, in the guide's direction and order."""
        pieces = lines_of(shapely.line_merge(self.line.offset_curve(left_m) & within))
        ends_m = [self.along_m(coordinates(piece)[[0, -1]]) for piece in pieces]
        ranked = sorted(zip(map(min, ends_m), range(len(pieces)), strict=True))
        return [pieces[n] if ends_m[n][0] <= ends_m[n][1] else pieces[n].reverse() for _, n in ranked]


def planted(farm: Farm, field: Field) -> Geometry:
    """The field without the obstacles in it."""
    obstacles = [each.shape for each in farm.obstacles if each.shape.intersects(field.shape)]
    return field.shape - shapely.union_all(obstacles) or field.shape


def guide_of(farm: Farm, field: Field) -> Guide:
    if guidance := farm.guidance_of(field.id):
        line = coordinates(guidance.line)
    else:
        corners = coordinates(field.shape.minimum_rotated_rectangle)
        longest = int(np.argmax(np.hypot(*np.diff(corners, axis=0).T)))
        line = corners[longest : longest + 2]
    far_m = shapely.hausdorff_distance(Point(line[0]), field.shape) + _SAMPLE_M
    whole = extended(line, far_m, far_m)
    return Guide(LineString(whole[[0, -1]] if len(line) == 2 else whole))
