"""Lanes: the mapped tracks, the centre lines of the gaps between fields, and a line round each block."""

import numpy as np
import scipy
import shapely
from shapely import Geometry, LineString, Point, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.network import Network
from acres_ros.farm.settings import LaneSettings
from acres_ros.farm.shapes import Nearby, coordinates, lines_of, outline_points, polygons_of
from acres_ros.farm.source import Source
from acres_ros.farm.unmapped import small_holes, split_obstacles

_SITE_SPACING_M = 1.5
_WOBBLE_M = 0.35  # Left by the sites and by the survey of the boundaries
_SWING_M = 0.5  # More room beside unmapped ground, which lies on the outside of every turn round a field
_OVERSHOOT_M = 0.05  # A connector ends this far across its track, so that the two are sure to meet


def _circumcentres(corners: Floats) -> Floats:
    b, c = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    b2, c2 = (b**2).sum(axis=1), (c**2).sum(axis=1)
    offsets = np.column_stack([c[:, 1] * b2 - b[:, 1] * c2, b[:, 0] * c2 - c[:, 0] * b2])
    with np.errstate(divide="ignore", invalid="ignore"):
        return corners[:, 0] + offsets / (2 * (b[:, 0] * c[:, 1] - b[:, 1] * c[:, 0]))[:, None]


def centre_lines(corridor: Polygon, min_width_m: float) -> list[LineString]:
    """The medial axis where the corridor is wide enough, from the Voronoi diagram of points on its sides."""
    sites = outline_points(corridor, _SITE_SPACING_M)
    if corridor.area < min_width_m**2 or len(sites) < 4:
        return []
    sites += np.random.default_rng(0).uniform(-1e-3, 1e-3, sites.shape)  # Straight sides would be degenerate.
    mesh = scipy.spatial.Delaunay(sites)
    centres = _circumcentres(sites[mesh.simplices])
    shapely.prepare(corridor)
    inside = shapely.contains_xy(corridor, *centres.T)
    triangle, corner = np.nonzero(mesh.neighbors > np.arange(len(centres))[:, None])
    neighbour = mesh.neighbors[triangle, corner]
    across = sites[mesh.simplices[triangle, corner - 1]] - sites[mesh.simplices[triangle, corner - 2]]
    keep = inside[triangle] & inside[neighbour] & (np.hypot(*across.T) >= min_width_m)
    segments = np.stack([centres[triangle[keep]], centres[neighbour[keep]]], axis=1)
    return lines_of(shapely.line_merge(shapely.multilinestrings(shapely.linestrings(segments))))


def _away_from(network: Network, ground: Geometry, clearance_m: float) -> Network:
    """With each point that is nearer to the ground moved straight away from it."""
    edge = scipy.spatial.KDTree(outline_points(ground, _SITE_SPACING_M / 4))
    lines = []
    for line in network.lines:
        distances_m, nearest = edge.query(line)
        lines.append(line + (line - edge.data[nearest]) * np.maximum(clearance_m / distances_m - 1, 0)[:, None])
    return Network(lines)


def _derived(source: Source, drivable_frame: Polygon, settings: LaneSettings) -> Network:
    fields = shapely.union_all(source.crops)
    rim_m = 2 * settings.offset_m
    # With shortcuts across it, a gap is better served by a lane along each side as soon as there is room for both.
    reach_m = rim_m if source.takes_shortcuts else max(settings.max_gap_m / 2, rim_m)
    blocks = fields.buffer(reach_m).buffer(rim_m - reach_m)
    if source.takes_shortcuts:  # Lanes meet in the middle of a crossing, and do not go round it.
        blocks = shapely.union_all([blocks, *small_holes(blocks, reach_m)])
    corridors = blocks - fields
    kept_off_m = max(settings.clearance_m - settings.min_gap_m / 2, 0.0)
    mapped, unmapped = split_obstacles(source)
    corridors -= shapely.union_all([shape.buffer(kept_off_m) for shape in mapped])
    if unmapped:  # The strip round a field is only just wide enough, so a wobble must not break its lane.
        corridors -= shapely.union_all(shapely.buffer(unmapped, kept_off_m - _WOBBLE_M))
    lines = [
        line for part in polygons_of(corridors & drivable_frame) for line in centre_lines(part, settings.min_gap_m)
    ]
    network = Network([coordinates(line) for line in lines]).without_spurs(settings.min_spur_m)
    if unmapped:
        network = _away_from(network, shapely.union_all(unmapped), settings.clearance_m + _SWING_M)
    return Network([coordinates(line.simplify(_WOBBLE_M)) for line in network.shapes])


def connector(way: LineString) -> LineString:
    """The shortest way from a loose end to a track, made to cross that."""
    end, foot = coordinates(way)
    return LineString([end, foot + (foot - end) * _OVERSHOOT_M / way.length])


def _beside_tracks(derived: Network, tracks: Geometry, source: Source, settings: LaneSettings) -> list[LineString]:
    """The derived lanes that no track stands in for, each joined to the track at which it was cut."""
    zone = tracks.buffer(settings.beside_mapped_m)
    shapely.prepare(zone)
    pieces = [piece for line in derived.shapes for piece in lines_of(line - zone if zone.intersects(line) else line)]
    kept = Network.noded(pieces).without_spurs(settings.min_spur_m)
    connectors = []
    mapped, unmapped = map(Nearby, split_obstacles(source))
    for end in kept.nodes[kept.degrees() == 1]:
        way = shapely.shortest_line(Point(end), tracks)
        is_clear = not (mapped.touches(way, settings.clearance_m) or unmapped.touches(way, settings.mapped_clearance_m))
        if 0 < way.length < settings.beside_mapped_m + _WOBBLE_M and is_clear:
            connectors.append(connector(way))
    return kept.shapes + connectors


def lay_lanes(source: Source, drivable_frame: Polygon, obstacles: Nearby, settings: LaneSettings) -> Network:
    derived = _derived(source, drivable_frame, settings)
    lines = derived.shapes
    open_tracks = []
    for track in source.tracks:
        in_the_way = shapely.union_all(obstacles.around(track.line, settings.mapped_clearance_m))
        open_tracks += lines_of((track.line & drivable_frame) - in_the_way.buffer(settings.mapped_clearance_m))
    if open_tracks:
        lines = open_tracks + _beside_tracks(derived, shapely.multilinestrings(open_tracks), source, settings)
    # A farm that takes no shortcuts leaves it to links to reach each ring from a given home. Joining those here too
    # would change the hashes of farms that have frozen references.
    tracks = [track.line for track in source.tracks if track.is_recorded or not source.home or source.takes_shortcuts]
    joined = shapely.union_all(shapely.buffer(tracks, _OVERSHOOT_M))
    shapely.prepare(joined)
    network = Network.noded(lines, joined).without_spurs(settings.min_spur_m, joined)
    return network.with_junctions_merged(settings.junction_m)
