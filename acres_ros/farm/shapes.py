"""Operations on polygons that several stages of the builder share."""

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from acres_ros.core.records import Floats
from acres_ros.geometry.lines import resample


def _leaves(shape: Geometry) -> list[Geometry]:
    if hasattr(shape, "geoms"):
        return [leaf for part in shape.geoms for leaf in _leaves(part)]
    return [] if shape.is_empty else [shape]


def polygons_of(shape: Geometry) -> list[Polygon]:
    return [part for part in _leaves(shape) if isinstance(part, Polygon)]


def lines_of(shape: Geometry) -> list[LineString]:
    return [part for part in _leaves(shape) if isinstance(part, LineString)]


def coordinates(shape: Geometry) -> Floats:
    return shapely.get_coordinates(shape)


def rings_of(shape: Geometry) -> list[Floats]:
    return [coordinates(ring) for polygon in polygons_of(shape) for ring in shapely.get_rings(polygon)]


def edges_of(shape: Geometry) -> Floats:
    """Rows of x0, y0, x1, y1."""
    return np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings_of(shape)])


def outline_points(shape: Geometry, spacing_m: float) -> Floats:
    return np.vstack([np.empty((0, 2)), *(resample(ring, spacing_m)[:-1] for ring in rings_of(shape))])


def valid(shape: Geometry) -> Geometry:
    """The area that an outline encloses, however it crosses itself."""
    return shapely.union_all(polygons_of(shapely.make_valid(shape, method="structure")))


def without_holes(shape: Geometry) -> Geometry:
    return shapely.union_all([Polygon(polygon.exterior) for polygon in polygons_of(shape)])


def largest(shape: Geometry) -> Polygon:
    return max(polygons_of(shape), key=lambda polygon: polygon.area, default=Polygon())


def closed(shape: Geometry, radius_m: float) -> Geometry:
    """With every gap and notch filled that a disc of this radius cannot enter."""
    return shape.buffer(radius_m).buffer(-radius_m)


def opened(shape: Geometry, radius_m: float) -> Geometry:
    """Only the part that a disc of this radius can reach from inside."""
    return shape.buffer(-radius_m).buffer(radius_m)


class Nearby:
    """Many shapes, of which a stage needs only those near one place at a time."""

    def __init__(self, shapes: list[Geometry]) -> None:
        self._tree = shapely.STRtree(shapes)

    def around(self, shape: Geometry, reach_m: float) -> list[Geometry]:
        """The shapes within reach, cut off a little beyond it."""
        window = shape.envelope.buffer(2 * reach_m, join_style="mitre")
        found = np.sort(self._tree.query(shape, "dwithin", reach_m))
        return list(shapely.intersection(self._tree.geometries[found], window))

    def near(self, shape: Geometry) -> list[Geometry]:
        """The whole of each shape that meets this one."""
        return list(self._tree.geometries[np.sort(self._tree.query(shape, "intersects"))])

    def touches(self, shape: Geometry, reach_m: float) -> bool:
        return len(self._tree.query(shape, "dwithin", reach_m)) > 0
