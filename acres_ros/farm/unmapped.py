"""Ground that no source maps: the part that may be driven, and the rest as obstacles."""

import math
from dataclasses import replace

import numpy as np
import scipy
import shapely
from shapely import Geometry, LineString, Point, Polygon

from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import coordinates, lines_of, polygons_of
from acres_ros.farm.source import Obstacle, ObstacleKind, Source

_SITE_SPACING_M = 2.0
_SLIVER_M2 = 1.0
_STRAIGHT_M = 0.5  # Less is no bend in a link


def small_holes(shape: Geometry, radius_m: float) -> list[Polygon]:
    holes = (Polygon(ring) for part in polygons_of(shape) for ring in part.interiors)
    return [hole for hole in holes if shapely.minimum_bounding_radius(hole) < radius_m]


def gaps_between(fields: list[Geometry], under_m: float) -> Geometry:
    """The ground on short lines from one field to another, and the crossings of such gaps.

    A notch or a hole in one field is no gap: it is there because something is in the way.
    """
    if len(fields) < 2:
        return Polygon()
    sites, owners = shapely.get_coordinates(shapely.segmentize(fields, _SITE_SPACING_M), return_index=True)
    sites += np.random.default_rng(0).uniform(-1e-3, 1e-3, sites.shape)  # Straight sides would be degenerate.
    triangles = scipy.spatial.Delaunay(sites).simplices
    longest_m = np.linalg.norm(sites[triangles] - sites[np.roll(triangles, 1, axis=1)], axis=2).max(axis=1)
    spanning = triangles[(np.ptp(owners[triangles], axis=1) > 0) & (longest_m < under_m)]
    gaps = shapely.coverage_union_all(shapely.polygons(sites[spanning]))
    gaps = shapely.make_valid(gaps).simplify(0.01).buffer(0.05, join_style="bevel")
    holes = small_holes(shapely.union_all([gaps, *fields]), under_m / math.sqrt(2))
    shapely.prepare(gaps)
    crossings = [hole for hole in holes if gaps.dwithin(hole, 0.1)]
    return shapely.union_all([gaps, *crossings])


def _as_obstacles(ground: Geometry) -> list[Obstacle]:
    return [Obstacle(ObstacleKind.UNMAPPED, part) for part in polygons_of(ground) if part.area > _SLIVER_M2]


def with_unmapped_closed(source: Source, frame: Polygon, settings: FarmSettings) -> Source:
    if settings.unmapped == "verge":
        return replace(source, notes=[*source.notes, "Ground that the source does not map is taken to be open verge."])
    known = source.crops + [track.ground for track in source.tracks] + [yard.shape for yard in source.yards]
    note = f"Ground that the source does not map is not driven, but for {settings.kept_open_m:g} m round what it does"
    if settings.unmapped == "near":
        known.append(gaps_between([boundary.shape for boundary in source.boundaries], settings.near.gap_m))
        note += f", and gaps under {settings.near.gap_m:g} m between the farm's fields"
    apron = [Point(source.home[:2]).buffer(settings.apron_m)] if source.home else []
    usable = shapely.union_all([*shapely.buffer(known, settings.kept_open_m, quad_segs=8), *source.open_ground, *apron])
    closed = _as_obstacles(frame - usable)
    notes = [*source.notes, f"{note}."] if closed else source.notes
    return replace(source, obstacles=source.obstacles + closed, notes=notes)


def split_obstacles(source: Source) -> tuple[list[Geometry], list[Geometry]]:
    """The mapped obstacles, and the unmapped ground that is closed."""
    return (
        [obstacle.shape for obstacle in source.obstacles if obstacle.kind != ObstacleKind.UNMAPPED],
        [obstacle.shape for obstacle in source.obstacles if obstacle.kind == ObstacleKind.UNMAPPED],
    )


def with_opened(source: Source, ground: Geometry) -> Source:
    """Mapped obstacles on that ground stay."""
    if ground.is_empty:
        return source
    mapped = [obstacle for obstacle in source.obstacles if obstacle.kind != ObstacleKind.UNMAPPED]
    rest = [part for shape in split_obstacles(source)[1] for part in _as_obstacles(shape - ground)]
    return replace(source, obstacles=mapped + rest)


def stretches_to_open(source: Source, links: list[LineString], settings: FarmSettings) -> list[LineString]:
    """The parts of links that run over closed unmapped ground, or too near it."""
    closed = shapely.union_all(split_obstacles(source)[1])
    reach_m = settings.lanes.clearance_m
    return [part for link in links for part in lines_of(link & (closed & link.buffer(2 * reach_m)).buffer(reach_m))]


def ground_of_links(links: list[LineString], settings: FarmSettings) -> Geometry:
    """A strip along each, with room to turn at its ends and bends."""
    turns = shapely.points(coordinates(shapely.simplify(links, _STRAIGHT_M)))
    return shapely.union_all(
        [*shapely.buffer(links, settings.near.link_width_m / 2), *shapely.buffer(turns, settings.near.link_turn_m)]
    )


def link_notes(source: Source, links: list[LineString]) -> list[str]:
    to_wgs84, notes = source.datum.to_wgs84(), []
    for number, link in enumerate(links, start=1):
        start, end = ("{:.6f},{:.6f}".format(*to_wgs84.transform(*link.coords[at])) for at in (0, -1))
        field = min(source.boundaries, key=lambda boundary: boundary.shape.distance(link))
        notes.append(
            f"Link {number}, near field {field.name}, crosses {link.length:.0f} m of unmapped ground "
            f"from {start} to {end}. Check that it can be driven, or map a lane."
        )
    return notes
