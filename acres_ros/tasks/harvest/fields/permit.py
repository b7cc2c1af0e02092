"""Where a harvester's wheels may stand (C8). The planner and the judge share the rule."""

from enum import IntEnum
from itertools import combinations

import shapely
from shapely import Geometry

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Bytes
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, cells_around
from acres_ros.farm.model import Farm
from acres_ros.farm.raster import Raster
from acres_ros.farm.shapes import Nearby, closed, opened
from acres_ros.farm.source import ObstacleKind
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import to_body
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, stand_at
from acres_ros.vehicle.body import Vehicle

Permit = Bytes  # A `Use` for each cell of the ground
_SEAM_M = 0.5  # Half of the widest gap between fields that count as touching
_HAIR_M = 0.01
_CRACK_M = 0.05  # Half of the widest gap beside a way that no cell of the permit can show


class Use(IntEnum):
    """Of the ground outside a job's fields."""

    CLOSED = 0
    TRAVEL = 1  # Only with no wheel in a field of the job
    WAY = 2  # A mapped way, a yard or a gateway


def _seams(shapes: list[Geometry], fields: Geometry) -> Geometry:
    """Narrow gaps between fields, and the edges that they share, along which their cells of crop leave chinks."""
    shared = [one.buffer(_HAIR_M) & other.buffer(_HAIR_M) for one, other in combinations(shapes, 2)]
    return shapely.union_all([opened(closed(fields, _SEAM_M) - fields, _HAIR_M), *shared])


def _verges(fields: Geometry, ways: list[Geometry], half_m: float) -> Geometry:
    """The narrow strips of unmapped ground between fields and ways, which lie between a planner's samples."""
    near = shapely.union_all(Nearby(ways).around(fields, 2 * half_m))
    if near.is_empty:
        return near
    known = fields | near
    return opened((closed(known, half_m) - known) & fields.buffer(2 * half_m), _CRACK_M)


def _paint_ways(raster: Raster, ways: list[Geometry]) -> None:
    for way in ways:
        raster.paint(way.buffer(CELL_M, quad_segs=1), Use.WAY)  # So that no seam is left where it meets a field


def permit_of(farm: Farm, shapes: list[Geometry], ways: Geometry, links: Geometry, margin_m: float) -> Permit:
    """`ways` are those that the job adds to the farm's. A margin widens closed ground and narrow verges."""
    raster, fields = Raster(farm.frame, CELL_M, Use.TRAVEL), shapely.union_all(shapes)
    seams = _seams(shapes, fields)
    _paint_ways(raster, farm.ways)
    if margin_m:
        raster.paint(_verges(fields | seams, farm.ways, 2 * margin_m).buffer(2 * margin_m, quad_segs=2), Use.TRAVEL)
    _paint_ways(raster, [ways, seams])
    for obstacle in farm.obstacles:
        if obstacle.kind == ObstacleKind.UNMAPPED:
            raster.paint((obstacle.shape - links - ways).buffer(margin_m, quad_segs=1), Use.CLOSED)
    return raster.cells


@compiled
def is_permitted(ground: Ground, permit: Permit, crop: Crop, vehicle: Vehicle, axle: Box, margin_m: float) -> bool:
    """Of a machine whose front axle is at the box, with each wheel so much further out.

    While it has a wheel in a field of the job, the others are in one too, or on a way. So it crosses a boundary only
    at a gate or onto a mapped way.
    """
    is_working = is_travelling = False
    for wheel in range(4):
        is_steered = wheel >= 2
        ahead_m = (vehicle.wheelbase_m + margin_m if is_steered else -margin_m) * (
            -1.0 if vehicle.rear_steered else 1.0
        )
        left_m = (vehicle.track_m + 2.0 * margin_m) * (0.5 - wheel % 2)
        east_m, north_m = to_body(ahead_m, left_m, axle.cos_yaw, -axle.sin_yaw)
        x_m, y_m = axle.x_m + east_m, axle.y_m + north_m
        row, _, column, _ = cells_around(ground, x_m, y_m, 0.0, 0.0)
        kind, use = ground.classes[row, column], permit[row, column]
        if kind == GroundClass.HARVEST and stand_at(crop, x_m, y_m) != Stand.NONE:
            is_working |= use != Use.WAY
        elif use == Use.CLOSED or (kind > GroundClass.VERGE and kind != GroundClass.HARVEST):
            return False
        else:
            is_travelling |= use == Use.TRAVEL
    return not (is_working and is_travelling)
