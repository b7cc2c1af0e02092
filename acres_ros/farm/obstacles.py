"""The ground that obstacles close, less the mapped ways through them."""

from dataclasses import replace

import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import lines_of, polygons_of, valid
from acres_ros.farm.source import Gate, Obstacle, ObstacleKind, Source, Track

_BROAD = (ObstacleKind.WOOD, ObstacleKind.CLOSED)


def _solid(obstacle: Obstacle, frame: Polygon, settings: FarmSettings) -> Geometry:
    kind, shape, width_m = obstacle
    if kind == ObstacleKind.BARRIER and shapely.get_dimensions(shape) == 2:  # A fence round a paddock
        area = valid(shape)
        shape = area if area.buffer(-settings.layout.solid_barrier_m / 2).is_empty else area.boundary
    if (dimensions := shapely.get_dimensions(shape)) == 2:
        return valid(shape) & frame
    width_m = width_m or (settings.line_width_m[kind] if dimensions else 2 * settings.tree_radius_m)
    return shape.buffer(width_m / 2, quad_segs=3) & frame


def _way_through(is_broad: bool, shape: Geometry, track: Track, settings: FarmSettings) -> Geometry:
    """A track beside a stream, a fence or a highway must not open a gap in it: only one that crosses does."""
    half_m, lanes = (track.width_m or 0.0) / 2, settings.lanes
    if is_broad:
        return track.line.buffer(half_m + lanes.shoulder_m)
    crossings = [line.buffer(half_m + lanes.shoulder_m) for line in lines_of(track.line & shape)]
    beside = track.line.buffer(half_m + lanes.side_m, cap_style="flat")
    return beside | (shapely.union_all(crossings) & track.line.buffer(half_m + lanes.shoulder_m, cap_style="flat"))


def _gateway(gate: Gate, obstacle: Obstacle, settings: FarmSettings) -> Geometry:
    """A gate of no stated width leaves as much room as a lane that crosses. It opens nothing broad, and no water."""
    is_line = shapely.get_dimensions(obstacle.shape) == 1
    if obstacle.kind != ObstacleKind.BARRIER and not (obstacle.kind == ObstacleKind.WOOD and is_line):
        return Polygon()
    line = obstacle.shape.boundary if shapely.get_dimensions(obstacle.shape) == 2 else obstacle.shape
    if not line.dwithin(gate.shape, settings.layout.gate_reach_m):
        return Polygon()
    width_m = gate.shape.length or gate.width_m or settings.lanes.width_m + 2 * settings.lanes.shoulder_m
    middle = Point(shapely.shortest_line(line, gate.shape.centroid).coords[0])
    across_m = obstacle.width_m or settings.line_width_m[obstacle.kind]
    return shapely.line_merge(line & middle.buffer(width_m / 2)).buffer(across_m, cap_style="flat")


def with_solid_obstacles(source: Source, frame: Polygon, settings: FarmSettings) -> Source:
    tracks, solids = shapely.STRtree([track.line for track in source.tracks]), []
    reach_m = max((track.width_m or 0.0 for track in source.tracks), default=0.0) / 2 + settings.lanes.shoulder_m
    # Ground such as a village is often drawn round the yards and fields within it.
    in_use = shapely.STRtree(source.crops + [yard.shape for yard in source.yards] + source.open_ground)
    gates = shapely.STRtree([gate.shape for gate in source.gates])
    for obstacle in source.obstacles:
        kind, shape = obstacle.kind, _solid(obstacle, frame, settings)
        near = sorted(tracks.query(shape, "dwithin", reach_m)) if kind.can_be_crossed else []
        is_broad = kind in _BROAD and shapely.get_dimensions(obstacle.shape) == 2
        gaps = [_way_through(is_broad, shape, source.tracks[index], settings) for index in near]
        near = sorted(gates.query(shape, "dwithin", settings.layout.gate_reach_m))
        gaps += [_gateway(source.gates[index], obstacle, settings) for index in near]
        if kind == ObstacleKind.CLOSED:
            gaps += list(in_use.geometries[sorted(in_use.query(shape, "intersects"))])
        if parts := polygons_of(shape - shapely.union_all(gaps) if gaps else shape):
            solids.append(Obstacle(kind, shapely.union_all(parts)))
    return replace(source, obstacles=solids)
