"""The triangles of a farm's hills and walls. Gazebo's own height maps let things fall through, so hills are a mesh."""

import math

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.shapes import edges_of, polygons_of
from acres_ros.farm.terrain import heights_at
from acres_ros.ros.gazebo.settings import Physics

_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_FOOTING_M = 1.0  # On hills a wall begins this far under the ground.


def _stl(quads: Floats) -> bytes:
    """Two triangles for each four corners, which go anticlockwise. A step's cost hardly grows with a mesh's size."""
    corners = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(corners), _STL_TRIANGLE)
    triangles["corners"], triangles["normal"] = corners, normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return bytes(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes()


def _over_ground(farm: Farm, points: Floats, above_m: float = 0.0) -> Floats:
    return np.column_stack([points, heights_at(farm.terrain, points.copy()) + above_m])


def _facet_m(farm: Farm, physics: Physics) -> float:
    return max(physics.facet_m, math.sqrt(farm.frame.area / physics.most_facets))


def walls_stl(farm: Farm, physics: Physics) -> bytes:
    """Empty if nothing stands up."""
    parts = [part for each in farm.obstacles if each.kind.stands_up for part in polygons_of(each.shape)]
    if farm.has_elevation:
        parts = [part.segmentize(_facet_m(farm, physics)) for part in parts]
    edges = np.vstack([np.empty((0, 4)), *(edges_of(shapely.orient_polygons(part)) for part in parts)])
    starts, ends = np.hsplit(edges[(edges[:, :2] != edges[:, 2:]).any(axis=1)], 2)
    low_m, high_m = -_FOOTING_M * farm.has_elevation, physics.wall_height_m
    corners = ((starts, low_m), (ends, low_m), (ends, high_m), (starts, high_m))
    return _stl(np.stack([_over_ground(farm, *corner) for corner in corners], axis=1)) if len(starts) else b""


def hills_stl(farm: Farm, physics: Physics) -> bytes:
    """Empty on a flat farm."""
    if not farm.has_elevation:
        return b""
    facet_m, margin_m = _facet_m(farm, physics), physics.ground_margin_m + 1.0
    x_m, y_m = np.meshgrid(
        *(
            [low - margin_m, *np.linspace(low, high, math.ceil((high - low) / facet_m) + 1), high + margin_m]
            for low, high in np.reshape(farm.frame.bounds, (2, 2)).T
        )
    )
    nodes = _over_ground(farm, np.column_stack([x_m.ravel(), y_m.ravel()])).reshape(*x_m.shape, 3)
    return _stl(np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], axis=2).reshape(-1, 4, 3))
