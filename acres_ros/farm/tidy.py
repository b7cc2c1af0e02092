"""Makes a source fit to build on: valid shapes, one name for each field, and the ways through obstacles opened."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.farm.guidance import guidance_by_field
from acres_ros.farm.recordings import with_recordings_redrawn
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import Nearby, closed, lines_of, polygons_of, valid
from acres_ros.farm.source import Boundary, Gate, Obstacle, ObstacleKind, SoilZone, Source, Track
from acres_ros.farm.unmapped import with_unmapped_closed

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


_NOTED_OVERLAP_M2 = 10.0


def _pieces(boundary: Boundary, settings: FarmSettings, notes: list[str]) -> list[Boundary]:
    """The boundary repaired, as one piece for each part that needs a loop of its own."""
    # Rounded and put in order, the same outline gives the same farm however its vertices were listed.
    shape = shapely.normalize(shapely.set_precision(valid(boundary.shape), 0.001))
    shape = shapely.set_precision(shape, 0.0)
    if not boundary.shape.is_valid:
        notes.append(f"Field {boundary.name}: its outline crossed itself or collapsed, and was repaired.")
    reach_m = settings.loops.notch_m / 2
    groups = [shape & group.buffer(0.1) for group in polygons_of(closed(shape, reach_m))]
    large = [group for group in groups if group.area >= settings.loops.min_area_m2]
    if len(groups) < 2 or not large:
        return [boundary._replace(shape=shape)]
    notes.append(f"Field {boundary.name}: its {len(groups)} parts lie apart, so each is a field.")
    return [boundary._replace(shape=group) for group in sorted(groups, key=lambda group: -group.area)]


def _named_once(boundaries: list[Boundary], notes: list[str]) -> list[Boundary]:
    uses = Counter(boundary.name for boundary in boundaries)
    taken, renamed, result = set(uses), {name: list[str]() for name, count in uses.items() if count > 1}, []
    for boundary in boundaries:
        if boundary.name in renamed:
            names = (f"{boundary.name}-{number}" for number in range(1, 2 * len(boundaries) + 1))
            name = next(name for name in names if name not in taken)
            taken.add(name)
            renamed[boundary.name].append(name)
            boundary = boundary._replace(name=name)
        result.append(boundary)
    notes += [f"Field {name}: the name repeats, so these are {', '.join(new)}." for name, new in renamed.items()]
    return result


def _note_overlaps(boundaries: list[Boundary], notes: list[str]) -> None:
    shapes = [boundary.shape for boundary in boundaries]
    for first, second in sorted(shapely.STRtree(shapes).query(shapes, "intersects").T.tolist()):
        if first < second and (shared_m2 := (shapes[first] & shapes[second]).area) > _NOTED_OVERLAP_M2:
            names = f"{boundaries[first].name} and {boundaries[second].name}"
            notes.append(f"Fields {names} overlap by {shared_m2:.0f} m2; both are kept.")


def map_frame(source: Source, settings: FarmSettings) -> Polygon:
    """The map's rectangle, in whole metres: the fields and home, with a margin."""
    home = [Point(source.home[:2])] if source.home else []
    west, south, east, north = shapely.total_bounds([boundary.shape for boundary in source.boundaries] + home)
    if home and not (east - west) * (north - south) <= settings.max_extent_km2 * 1e6:
        away_km = home[0].distance(Point(0, 0)) / 1e3
        raise BadInput(
            f"Home is {away_km:.1f} km from the middle of {source.name}, and a farm may cover "
            f"{settings.max_extent_km2:g} km2. --home takes the longitude first."
        )
    low = (math.floor(value - settings.margin_m) for value in (west, south))
    high = (math.ceil(value + settings.margin_m) for value in (east, north))
    return shapely.box(*low, *high)


def _area(shape: Geometry, frame: Polygon) -> Geometry:
    return shapely.union_all(polygons_of(valid(shape) & frame))


def _soils(zones: list[SoilZone], frame: Polygon) -> list[SoilZone]:
    """One zone for each pair of strengths, however many areas a survey has."""
    areas = defaultdict(list)
    for shape, *strengths in zones:
        areas[tuple(strengths)].append(_area(shape, frame))
    return [SoilZone(shapely.union_all(shapes), *strengths) for strengths, shapes in areas.items()]


def tidy(source: Source, frame: Polygon, settings: FarmSettings) -> Source:
    notes = list(source.notes)
    if unnamed := sum(not boundary.name for boundary in source.boundaries):
        notes.append(f"{unnamed} fields have no name, and go by their place in the file: field-1 is the first.")
    pieces = [
        piece
        for number, boundary in enumerate(source.boundaries, start=1)
        for piece in _pieces(boundary._replace(name=boundary.name or f"field-{number}"), settings, notes)
    ]
    boundaries = _named_once(pieces, notes)
    _note_overlaps(boundaries, notes)
    if repaired := sum(not thing.shape.is_valid for things in (source.obstacles, source.yards) for thing in things):
        notes.append(f"The outlines of {repaired} obstacles or yards crossed themselves, and were repaired.")
    own = Nearby([boundary.shape for boundary in boundaries])
    neighbours = [_area(shape, frame) for shape in source.neighbours]
    # Another survey of one of the farm's own fields is no neighbour.
    neighbours = [(shape, shape - shapely.union_all(own.around(shape, 1.0))) for shape in neighbours if shape.area > 0]
    yards = [yard._replace(shape=_area(yard.shape, frame)) for yard in source.yards]
    tracks = [
        Track(line, track.width_m or settings.lanes.width_m)
        for track in source.tracks
        for line in lines_of(shapely.clip_by_rect(track.line, *frame.bounds))
    ]
    source = replace(
        source,
        boundaries=boundaries,
        neighbours=[rest for shape, rest in neighbours if rest.area > shape.area / 2],
        tracks=with_recordings_redrawn(tracks, settings.recordings, notes),
        yards=[yard for yard in yards if yard.shape.area > 0],
        open_ground=[part for shape in source.open_ground for part in polygons_of(_area(shape, frame))],
        guidance=guidance_by_field(source, pieces, boundaries, settings, notes),
        soils=_soils(source.soils, frame),
        notes=notes,
    )
    return with_unmapped_closed(with_solid_obstacles(source, frame, settings), frame, settings)
