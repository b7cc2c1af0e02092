"""The combine's front camera: a pinhole in the cab, level, whose horizon lies in the picture's upper part.

Each column of pixels marches out over the heights of the ground, the crop and the obstacles, and meets things exactly.
"""

import math
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.noise import Stream, uniform_pair
from acres_ros.core.records import Bytes, Floats, Rows
from acres_ros.farm.ground import Ground, GroundClass, class_at
from acres_ros.farm.model import Farm
from acres_ros.farm.raster import Raster
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import to_body
from acres_ros.sim.things import Thing, box_of
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, stand_at
from acres_ros.tasks.harvest.settings import CameraSettings
from acres_ros.tasks.harvest.signals import CAMERA_SHAPE
from acres_ros.tasks.harvest.world import CompiledHarvestWorld

_NEAREST_M, _KIND_CELL_M, _GRAIN_M = 0.7, 1.0, 0.3
_CONTRAST = 3.0  # At the visibility 5 % of it is left (Koschmieder's law).


class _Stuff(IntEnum):
    LANE = 0
    GRASS = 1
    STUBBLE = 2
    CRUSHED = 3
    CORN = 4
    OTHER_CROP = 5
    WATER = 6
    ROAD = 7
    BUILDING = 8
    TREE = 9
    BARRIER = 10
    CLOSED = 11
    WORKER = 12
    VEHICLE = 13
    HEADER_DOWN = 14
    HEADER_UP = 15


_LOOKS = {  # The height, the colour, and how much its brightness varies
    _Stuff.LANE: (0.0, (178, 170, 152), 0.12),
    _Stuff.GRASS: (0.0, (104, 142, 72), 0.2),
    _Stuff.STUBBLE: (0.0, (138, 108, 74), 0.3),
    _Stuff.CRUSHED: (0.2, (176, 140, 62), 0.3),
    _Stuff.CORN: (2.1, (222, 186, 84), 0.35),
    _Stuff.OTHER_CROP: (1.6, (66, 118, 54), 0.35),
    _Stuff.WATER: (0.0, (72, 116, 160), 0.06),
    _Stuff.ROAD: (0.0, (84, 84, 90), 0.06),
    _Stuff.BUILDING: (6.0, (170, 84, 72), 0.05),
    _Stuff.TREE: (9.0, (44, 84, 48), 0.4),
    _Stuff.BARRIER: (1.4, (112, 98, 84), 0.2),
    _Stuff.CLOSED: (0.0, (120, 116, 128), 0.2),
    _Stuff.WORKER: (1.8, (255, 110, 10), 0.0),
    _Stuff.VEHICLE: (2.6, (30, 80, 200), 0.0),
    _Stuff.HEADER_DOWN: (0.6, (200, 32, 32), 0.0),
    _Stuff.HEADER_UP: (1.5, (200, 32, 32), 0.0),
}
_HEIGHTS_M, _COLOURS, _GRAINS = (np.array([_LOOKS[stuff][part] for stuff in _Stuff], float) for part in range(3))
_OF_OBSTACLES = {
    ObstacleKind.WATER: _Stuff.WATER,
    ObstacleKind.HIGHWAY: _Stuff.ROAD,
    ObstacleKind.BARRIER: _Stuff.BARRIER,
    ObstacleKind.WOOD: _Stuff.TREE,
    ObstacleKind.TREE: _Stuff.TREE,
    ObstacleKind.BUILDING: _Stuff.BUILDING,
}
_SKY, _CLOUD, _HAZE, _GLARE = np.array([(120, 170, 230), (150, 155, 162), (206, 212, 218), (255, 226, 170)], float)


class _Optics(NamedTuple):
    height_m: float
    range_m: float
    focal: float  # In pixels,
    horizon: float  # as is this, from the top


class _CameraScene(NamedTuple):
    optics: _Optics
    ground: Ground
    kinds: Bytes  # What each obstacle is
    crop: Crop
    things: Rows[Thing]
    eye: Box
    header: Box
    header_stuff: int


class _Hits(NamedTuple):
    """For each pixel."""

    stuffs: Bytes
    ranges_m: Floats  # Infinite for the sky
    shades: Floats


@compiled
def _stuff_at(scene: _CameraScene, x_m: float, y_m: float) -> int:
    ground, kind = scene.ground, class_at(scene.ground, x_m, y_m)
    if kind == GroundClass.OBSTACLE:
        row = min(max(int((y_m - ground.south_m) / _KIND_CELL_M), 0), scene.kinds.shape[0] - 1)
        return int(scene.kinds[row, min(max(int((x_m - ground.west_m) / _KIND_CELL_M), 0), scene.kinds.shape[1] - 1)])
    if kind == GroundClass.CROP or kind == GroundClass.EDGE_BAND:
        return _Stuff.OTHER_CROP.value
    stand = stand_at(scene.crop, x_m, y_m) if kind == GroundClass.HARVEST else Stand.NONE.value
    if stand == Stand.STANDING:
        return _Stuff.CORN.value
    if stand != Stand.NONE:
        return _Stuff.CRUSHED.value if stand == Stand.CRUSHED else _Stuff.STUBBLE.value
    return _Stuff.LANE.value if kind == GroundClass.LANE else _Stuff.GRASS.value


@compiled
def _through(box: Box, eye: Box, east: float, north: float) -> tuple[float, float]:
    """The depths at which a column enters and leaves the box. If it misses, the first is the greater."""
    ahead_m, left_m = to_body(box.x_m - eye.x_m, box.y_m - eye.y_m, box.cos_yaw, box.sin_yaw)
    ahead, left = to_body(east, north, box.cos_yaw, box.sin_yaw)
    back_m, front_m = (ahead_m - box.half_length_m) / ahead, (ahead_m + box.half_length_m) / ahead
    right_m, other_m = (left_m - box.half_width_m) / left, (left_m + box.half_width_m) / left
    return max(min(back_m, front_m), min(right_m, other_m), 0.1), min(max(back_m, front_m), max(right_m, other_m))


@compiled_apart
def _add_box(scene: _CameraScene, hits: _Hits, column: int, box: Box, stuff: int, east: float, north: float) -> None:
    optics, (from_m, to_m) = scene.optics, _through(box, scene.eye, east, north)
    for row in range(len(hits.stuffs) if from_m < to_m else 0):
        drop = (row + 0.5 - optics.horizon) / optics.focal
        depth_m = max(from_m, (optics.height_m - _HEIGHTS_M[stuff]) / drop)
        range_m = depth_m * math.hypot(east, north)
        if drop > 0.0 and depth_m <= to_m and range_m < hits.ranges_m[row, column]:
            hits.stuffs[row, column], hits.ranges_m[row, column] = stuff, range_m
            hits.shades[row, column] = 0.75 if depth_m == from_m else 1.0


@compiled_apart
def _cast(scene: _CameraScene, hits: _Hits) -> None:
    (height, width), eye = hits.stuffs.shape, scene.eye
    eye_m, farthest_m, focal, horizon = scene.optics
    for column in range(width):
        left = (width / 2.0 - column - 0.5) / focal
        east, north = eye.cos_yaw - left * eye.sin_yaw, eye.sin_yaw + left * eye.cos_yaw
        row, depth_m, before_m, slant = height - 1, _NEAREST_M, 0.0, math.hypot(1.0, left)
        while row >= 0 and depth_m < farthest_m:
            x_m, y_m = eye.x_m + depth_m * east, eye.y_m + depth_m * north
            stuff = _stuff_at(scene, x_m, y_m)
            top_m = _HEIGHTS_M[stuff]
            while row >= 0 and row + 0.5 >= horizon + focal * (eye_m - top_m) / depth_m:
                grain, _ = uniform_pair(math.floor(x_m / _GRAIN_M), 0, math.floor(y_m / _GRAIN_M))
                up_m = eye_m - (row + 0.5 - horizon) * depth_m / focal
                light = 0.55 + 0.3 * max(up_m, 0.0) / top_m if top_m > before_m else 1.0  # A side is darker.
                hits.stuffs[row, column], hits.ranges_m[row, column] = stuff, depth_m * slant
                hits.shades[row, column] = light * (1.0 + _GRAINS[stuff] * (grain - 0.5))
                row -= 1
            depth_m, before_m = depth_m + max(depth_m, 6.0) * 1.5 / width, top_m
        _add_box(scene, hits, column, scene.header, scene.header_stuff, east, north)
        for thing in scene.things:
            if thing.present:
                stuff = _Stuff.WORKER.value if thing.is_worker else _Stuff.VEHICLE.value
                _add_box(scene, hits, column, box_of(thing), stuff, east, north)


def _obstacle_kinds(farm: Farm) -> Bytes:
    """It is read only where the ground's class is an obstacle."""
    kinds = Raster(farm.frame, _KIND_CELL_M, _Stuff.CLOSED)
    for kind, stuff in _OF_OBSTACLES.items():
        for obstacle in (each for each in farm.obstacles if each.kind == kind):
            kinds.paint(obstacle.shape.buffer(_KIND_CELL_M, quad_segs=1), stuff)
    return kinds.cells


class Camera:
    """On the world's first combine."""

    def __init__(self, settings: CameraSettings, world: CompiledHarvestWorld, farm: Farm, has_low_sun: bool) -> None:
        self._settings, self._world, self._farm, self._has_low_sun = settings, world, farm, has_low_sun
        self._plant, self._machine = world.vehicles[0].plant, world.machines[0]

    @cached_property
    def _kinds(self) -> Bytes:
        return _obstacle_kinds(self._farm)

    def _scene(self, optics: _Optics) -> _CameraScene:
        world, vehicle, at = self._world, self._world.params.vehicle, self._plant.truth
        cos_yaw, sin_yaw = math.cos(at.yaw_rad), math.sin(at.yaw_rad)
        eye, header = (
            Box(at.x_m + m * cos_yaw, at.y_m + m * sin_yaw, cos_yaw, sin_yaw, vehicle.header_m / 2, vehicle.width_m / 2)
            for m in (self._settings.ahead_m, vehicle.front_m - vehicle.header_m / 2)
        )
        stuff = _Stuff.HEADER_DOWN if self._machine.truth.header_down else _Stuff.HEADER_UP
        return _CameraScene(
            optics, world.params.ground, self._kinds, world.land.crop, world.things, eye, header, stuff.value
        )

    def picture(self, zoom: int = 1) -> Bytes:
        """RGB, of `CAMERA_SHAPE` with its height and width multiplied by the zoom."""
        height, width = (zoom * each for each in CAMERA_SHAPE[:2])
        hits = _Hits(np.zeros((height, width), np.uint8), np.full((height, width), np.inf), np.zeros((height, width)))
        settings = self._settings
        focal = width / 2 / math.tan(settings.view_rad / 2)
        _cast(
            self._scene(optics := _Optics(settings.height_m, settings.range_m, focal, settings.horizon * height)), hits
        )
        weather, ups = self._machine.weather, (optics.horizon - np.arange(height) - 0.5) / focal
        rain = math.sqrt(min(weather.rain_mm_per_h / settings.heavy_rain_mm_per_h, 1.0))
        haze, light = _HAZE, 1.0 - (1.0 - settings.rain_light) * rain
        if self._has_low_sun:
            bearings_rad = self._plant.truth.yaw_rad + np.arctan((width / 2 - np.arange(width) - 0.5) / focal)
            facing = np.maximum(np.cos(bearings_rad - settings.sun_rad), 0.0)[:, None] ** 4
            haze, hits.shades[:] = _GLARE * (0.55 + 0.45 * facing), settings.low_sun_light * hits.shades
        is_sky = np.isinf(hits.ranges_m)
        colours = _COLOURS.take(hits.stuffs, axis=0) * hits.shades[..., None]
        colours[is_sky] = _CLOUD if rain else _SKY
        # The sky is seen through a layer of haze, which is thickest at the horizon.
        ranges_m = np.where(is_sky, settings.range_m / np.maximum(ups, 1e-3)[:, None], hits.ranges_m)
        left = np.exp(-_CONTRAST / weather.visibility_m * ranges_m)[..., None]
        colours = light * (haze + left * (colours - haze))
        for drop in range(round(60 * rain * zoom)):
            down, across = uniform_pair(int(self._plant.seed), Stream.RAINDROPS.value + drop, int(self._plant.step))
            colours[int(down * height) :, int(across * width)][: 4 * zoom] += 35.0
        return np.clip(colours, 0, 255).astype(np.uint8)
