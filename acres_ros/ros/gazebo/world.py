"""The files of a Gazebo world: a farm's ground, fields and standing obstacles, with the vehicle at its start."""

import math
from pathlib import Path

import jinja2
import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import rings_of
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import gradients_at, height_at
from acres_ros.geometry.poses import Pose, along_arc, to_body
from acres_ros.geometry.tilt import angles_of, tilt_on
from acres_ros.ros.gazebo.meshes import hills_stl, walls_stl
from acres_ros.ros.gazebo.model import Model
from acres_ros.ros.gazebo.settings import GazeboSettings

_OUTLINE_M = 0.5  # A field's drawn outline may be this far off, since Gazebo is slow to read each point.
_DROP_M = 0.05  # Onto hills, whose facets may lie a little above the terrain
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _drawn(field: Field) -> tuple[str, list[Floats]]:
    """XML cannot hold control characters, even escaped."""
    name = "".join(letter if letter.isprintable() else " " for letter in field.id)
    return name, [ring.round(2) for ring in rings_of(field.shape.simplify(_OUTLINE_M))]


def _placed(farm: Farm, model: Model, start: Pose) -> tuple[float, ...]:
    """The x, y, z, roll, pitch and yaw at which the vehicle stands on the ground."""
    x_m, y_m, yaw_rad = start
    if not farm.has_elevation:
        return x_m, y_m, 0, 0, 0, yaw_rad
    middle = along_arc(start, 0.0, model.chassis.centre_m[0])
    east, north = gradients_at(farm.terrain, np.array([middle[:2]]))[0]
    tilt = tilt_on(*to_body(east, north, math.cos(yaw_rad), math.sin(yaw_rad)))
    return x_m, y_m, height_at(farm.terrain, x_m, y_m) + _DROP_M, *angles_of(tilt), yaw_rad


def write_world(folder: Path, farm: Farm, model: Model, start: Pose, gazebo: GazeboSettings) -> Path:
    """Returns the SDF file. A field's drawing is level, so hills have none."""
    meshes = {"hills": hills_stl(farm, gazebo.physics), "walls": walls_stl(farm, gazebo.physics)}
    for name in filter(meshes.get, meshes):
        (folder / f"{name}.stl").write_bytes(meshes[name])
    text = _TEMPLATES.get_template("world.sdf.j2").render(
        physics=gazebo.physics,
        tyres=gazebo.tyres,
        gravity_mps2=GRAVITY_MPS2,
        bounds_m=farm.frame.bounds,
        fields=[_drawn(field) for field in farm.fields if not farm.has_elevation],
        model=model,
        start=_placed(farm, model, start),
        **{name: f"{name}.stl" if mesh else "" for name, mesh in meshes.items()},
    )
    (world := folder / "world.sdf").write_text(text, encoding="utf-8")
    return world
