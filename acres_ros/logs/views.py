"""What RViz and Foxglove draw: the map, markers, transforms and diagnostics."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.farm.ground import CELL_M, Ground
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.shapes import rings_of
from acres_ros.farm.terrain import Terrain, height_at, heights_at, is_hilly
from acres_ros.logs.cdr import TYPES, encode, header, stamp
from acres_ros.logs.cdr_template import STAMP, CdrTemplate
from acres_ros.logs.messages import POSE_NAMES, encode_pose, geometry, pose_of
from acres_ros.runtime import topics
from acres_ros.runtime.topics import BODY_FRAME, LIDAR_FRAME, MAP_FRAME, Messages, frame_of
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.signals import Lidar

_MAX_CELLS = 1024  # Along a side of the grid, which keeps it near a megabyte
_OCCUPANCY = np.array([0, 5, 20, 35, 100], np.int8)  # By ground class
_TOLERANCE_M, _DRAPE_M = 0.2, 10.0
_MARKER = TYPES["visualization_msgs/msg/Marker"]
_Colour = tuple[float, float, float]
_GREEN, _GREY, _RED, _ORANGE, _BLUE = (0.2, 0.55, 0.2), (0.5,) * 3, (0.8, 0.15, 0.15), (0.9, 0.45, 0), (0.1, 0.4, 0.8)


def _grid(ground: Ground) -> bytes:
    """A cell has the worst class that it holds."""
    stride = math.ceil(max(ground.classes.shape) / _MAX_CELLS)
    cells = np.array([ground.classes[row : row + stride].max(0) for row in range(0, len(ground.classes), stride)])
    cells = np.maximum.reduceat(cells, np.arange(0, cells.shape[1], stride), axis=1)
    origin = pose_of(ground.west_m, ground.south_m, 0.0, 1.0)
    info = TYPES["nav_msgs/msg/MapMetaData"](stamp(0), stride * CELL_M, cells.shape[1], len(cells), origin)
    return encode(topics.MAP, header=header(0, MAP_FRAME), info=info, data=_OCCUPANCY[cells].ravel())


def _marker(name: str, kind: int, size_m: Sequence[float], colour: _Colour, **given: Any) -> Any:
    blank, nothing = header(0, MAP_FRAME), np.empty(0, np.uint8)
    usual = {
        "header": blank,
        "id": 0,
        "pose": pose_of(0.0, 0.0, 0.0, 1.0),
        "frame_locked": False,
        "points": [],
        "text": "",
    }
    return _MARKER(
        ns=name,
        type=kind,
        action=_MARKER.ADD,
        scale=geometry("Vector3", *size_m),
        color=TYPES["std_msgs/msg/ColorRGBA"](*colour, 1.0),
        lifetime=TYPES["builtin_interfaces/msg/Duration"](0, 0),
        colors=[],
        texture_resource="",
        texture=TYPES["sensor_msgs/msg/CompressedImage"](blank, "", nothing),
        uv_coordinates=[],
        mesh_resource="",
        mesh_file=TYPES["visualization_msgs/msg/MeshFile"]("", nothing),
        mesh_use_embedded_materials=False,
        **usual | given,
    )


def _points(terrain: Terrain, points: Floats) -> list[Any]:
    return [geometry("Point", *point) for point in np.column_stack([points, heights_at(terrain, points)]).tolist()]


def _lines(terrain: Terrain, name: str, lines: Iterable[Floats], colour: _Colour) -> Any:
    if is_hilly(terrain):
        lines = (shapely.get_coordinates(shapely.linestrings(line).segmentize(_DRAPE_M)) for line in lines)
    ends = np.vstack([np.empty((0, 2)), *(line.repeat(2, axis=0)[1:-1] for line in lines)])
    return _marker(name, _MARKER.LINE_LIST, (0.4, 0, 0), colour, points=_points(terrain, ends))


def _outlines(shapes: Iterable[Geometry]) -> list[Floats]:
    return [ring for shape in shapes for ring in rings_of(shape.simplify(_TOLERANCE_M))]


def _body(number: int, machine: str, vehicle: Vehicle) -> Any:
    pose = pose_of(vehicle.front_m - vehicle.length_m / 2, 0.0, 0.0, 1.0)
    on_vehicle = {"header": header(0, frame_of(machine, BODY_FRAME)), "id": number, "pose": pose, "frame_locked": True}
    return _marker("vehicle", _MARKER.CUBE, (vehicle.length_m, vehicle.width_m, 1), _BLUE, **on_vehicle)


def _markers(farm: Farm, fields: list[Field], bodies: list[Any]) -> bytes:
    lanes = (shapely.get_coordinates(shapely.linestrings(lane.line).simplify(_TOLERANCE_M)) for lane in farm.lanes)
    checkpoints = _points(terrain := farm.terrain, np.vstack([field.checkpoints for field in fields]))
    markers = [
        _lines(terrain, "fields", _outlines(field.shape for field in farm.fields), _GREEN),
        _lines(terrain, "obstacles", _outlines(obstacle.shape for obstacle in farm.obstacles), _RED),
        _lines(terrain, "lanes", lanes, _GREY),
        _marker("checkpoints", _MARKER.SPHERE_LIST, (1, 1, 1), _ORANGE, points=checkpoints),
        _marker(
            "home", _MARKER.ARROW, (4, 0.6, 0.6), _RED, pose=encode_pose(farm.home, height_at(terrain, *farm.home[:2]))
        ),
        *bodies,
    ]
    for number, field in enumerate(farm.fields):
        for x_m, y_m in shapely.get_coordinates(field.shape.point_on_surface()):
            label = {"id": number, "pose": pose_of(x_m, y_m, 0.0, 1.0, height_at(terrain, x_m, y_m)), "text": field.id}
            markers.append(_marker("names", _MARKER.TEXT_VIEW_FACING, (0, 0, 10), _GREEN, **label))
    return encode(topics.MARKERS, markers=[marker for marker in markers if marker.points or marker.scale.z])


def _transform(parent: str, child: str, pose: Any) -> Any:
    moved = geometry("Vector3", pose.position.x, pose.position.y, pose.position.z)
    return geometry("TransformStamped", header(0, parent), child, geometry("Transform", moved, pose.orientation))


def encode_scenery(farm: Farm, fields: list[Field], machines: Mapping[str, tuple[Vehicle, Lidar]]) -> Messages:
    """The machines are given by their names."""
    mounts, bodies = [], list[Any]()
    for name, (vehicle, lidar) in machines.items():
        place = pose_of(lidar.ahead_m, lidar.left_m, 0.0, 1.0, lidar.height_m * farm.has_elevation)
        mounts.append(_transform(frame_of(name, BODY_FRAME), frame_of(name, LIDAR_FRAME), place))
        bodies.append(_body(len(bodies), name, vehicle))
    return {
        topics.MAP: _grid(farm.ground),
        topics.MARKERS: _markers(farm, fields, bodies),
        topics.TF_STATIC: encode(topics.TF_STATIC, transforms=mounts),
    }


STAMPED_POSE = (*STAMP, *(f"pose.pose.{name}" for name in POSE_NAMES))  # Of the odometry
_MOVED = (
    *STAMP,
    *(f"transform.translation.{axis}" for axis in "xyz"),
    *(f"transform.rotation.{axis}" for axis in "xyzw"),
)


@cache
def _transform_writer(machines: tuple[str, ...]) -> CdrTemplate:
    examples = [_transform(MAP_FRAME, frame_of(name, BODY_FRAME), pose_of(0.0, 0.0, 0.0, 1.0)) for name in machines]
    names = [f"transforms.{number}.{name}" for number in range(len(machines)) for name in _MOVED]
    return CdrTemplate(topics.TF, encode(topics.TF, transforms=examples), names)


def encode_transform(poses: Mapping[str, Sequence[Any]]) -> Any:
    """Where each machine, by its name, believes that it is: the values or the columns of `STAMPED_POSE`."""
    return _transform_writer(tuple(poses)).write(*chain(*poses.values()))
