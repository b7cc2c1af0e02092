"""The files of a Gazebo world: a farm's ground, fields and standing obstacles, with the vehicle at its start."""

from pathlib import Path

import jinja2
import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import edges_of, polygons_of, rings_of
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.poses import Pose
from acres_ros.ros.gazebo.model import Model
from acres_ros.ros.gazebo.settings import GazeboSettings

_OUTLINE_M = 0.5  # A field's drawn outline may be this far off, since Gazebo is slow to read each point.
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _standing_edges(farm: Farm) -> Floats:
    """Rows of x0, y0, x1, y1, each with its obstacle on the left."""
    parts = (part for each in farm.obstacles if each.kind.stands_up for part in polygons_of(each.shape))
    edges = np.vstack([np.empty((0, 4)), *(edges_of(shapely.orient_polygons(part)) for part in parts)])
    return edges[(edges[:, :2] != edges[:, 2:]).any(axis=1)]


def _walls_stl(edges: Floats, height_m: float) -> bytes:
    """Two triangles for each edge, facing outwards. A step's cost hardly grows with the size of a single mesh."""
    low_start, low_end, high_start, high_end = (
        np.column_stack([ends, np.full(len(edges), z_m)]) for z_m in (0, height_m) for ends in np.hsplit(edges, 2)
    )
    corners = np.stack([low_start, low_end, high_end, low_start, high_end, high_start], axis=1).reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(corners), _STL_TRIANGLE)
    triangles["corners"], triangles["normal"] = corners, normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return bytes(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes()


def _drawn(field: Field) -> tuple[str, list[Floats]]:
    """XML cannot hold control characters, even escaped."""
    name = "".join(letter if letter.isprintable() else " " for letter in field.id)
    return name, [ring.round(2) for ring in rings_of(field.shape.simplify(_OUTLINE_M))]


def write_world(folder: Path, farm: Farm, model: Model, start: Pose, gazebo: GazeboSettings) -> Path:
    """Returns the SDF file."""
    world, walls, edges = folder / "world.sdf", folder / "walls.stl", _standing_edges(farm)
    if len(edges):
        walls.write_bytes(_walls_stl(edges, gazebo.physics.wall_height_m))
    text = _TEMPLATES.get_template("world.sdf.j2").render(
        physics=gazebo.physics,
        tyres=gazebo.tyres,
        gravity_mps2=GRAVITY_MPS2,
        bounds_m=farm.frame.bounds,
        fields=[_drawn(field) for field in farm.fields],
        walls=walls.name if len(edges) else "",
        model=model,
        start=start,
    )
    world.write_text(text, encoding="utf-8")
    return world
