"""The ground that obstacles close, less the mapped ways through them."""

from dataclasses import replace

import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import lines_of, polygons_of, valid
from acres_ros.farm.source import Obstacle, ObstacleKind, Source, Track

_BROAD = (ObstacleKind.WOOD, ObstacleKind.CLOSED)


def _solid(obstacle: Obstacle, frame: Polygon, settings: FarmSettings) -> Geometry:
    kind, shape, width_m = obstacle
    if kind == ObstacleKind.BARRIER and shapely.get_dimensions(shape) == 2:  # A fence round a paddock
        shape = valid(shape).boundary
    if (dimensions := shapely.get_dimensions(shape)) == 2:
        return valid(shape) & frame
    width_m = width_m or (settings.line_width_m[kind] if dimensions else 2 * settings.tree_radius_m)
    return shape.buffer(width_m / 2, quad_segs=3) & frame


def _way_through(kind: ObstacleKind, shape: Geometry, track: Track, settings: FarmSettings) -> Geometry:
    """A track beside a stream, a fence or a highway must not open a gap in it: only one that crosses does."""
    half_m, lanes = (track.width_m or 0.0) / 2, settings.lanes
    if kind in _BROAD:
        return track.line.buffer(half_m + lanes.shoulder_m)
    crossings = [line.buffer(half_m + lanes.shoulder_m) for line in lines_of(track.line & shape)]
    beside = track.line.buffer(half_m + lanes.side_m, cap_style="flat")
    return beside | (shapely.union_all(crossings) & track.line.buffer(half_m + lanes.shoulder_m, cap_style="flat"))


def _unmapped(source: Source, frame: Polygon, settings: FarmSettings) -> list[Obstacle]:
    ways = [track.line.buffer((track.width_m or 0.0) / 2) for track in source.tracks]
    mapped = shapely.buffer(source.crops + ways + [yard.shape for yard in source.yards], settings.kept_open_m)
    apron = [Point(source.home[:2]).buffer(settings.apron_m)] if source.home else []
    return [Obstacle(ObstacleKind.CLOSED, part) for part in polygons_of(frame - shapely.union_all([*mapped, *apron]))]


def with_solid_obstacles(source: Source, frame: Polygon, settings: FarmSettings) -> Source:
    tracks, solids = shapely.STRtree([track.line for track in source.tracks]), []
    reach_m = max((track.width_m or 0.0 for track in source.tracks), default=0.0) / 2 + settings.lanes.shoulder_m
    # Ground such as a village is often drawn round the yards and fields within it.
    in_use = shapely.STRtree(source.crops + [yard.shape for yard in source.yards])
    for obstacle in source.obstacles:
        kind, shape = obstacle.kind, _solid(obstacle, frame, settings)
        near = sorted(tracks.query(shape, "dwithin", reach_m)) if kind.can_be_crossed else []
        gaps = [_way_through(kind, shape, source.tracks[index], settings) for index in near]
        if kind == ObstacleKind.CLOSED:
            gaps += list(in_use.geometries[sorted(in_use.query(shape, "intersects"))])
        if parts := polygons_of(shape - shapely.union_all(gaps) if gaps else shape):
            solids.append(Obstacle(kind, shapely.union_all(parts)))
    note = "Ground that the source does not map is taken to be open verge."
    if settings.unmapped == "blocked":
        solids += _unmapped(source, frame, settings)
        note = f"Ground that the source does not map is blocked, but for {settings.kept_open_m:g} m round what it does."
    return replace(source, obstacles=solids, notes=[*source.notes, note])
