"""Builds the map products of any source."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import shapely
from shapely import LineString, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.access import Access
from acres_ros.farm.ground import CELL_M, SOIL_CELL_M, Ground, GroundClass, classes_at, make_ground
from acres_ros.farm.home import choose_home, home_off_the_lanes, outer_lanes
from acres_ros.farm.lanes import lay_lanes
from acres_ros.farm.links import LinkFinder
from acres_ros.farm.loops import LoopMaker, checkpoints_on, outer_boundary
from acres_ros.farm.model import Farm, Field, Lane, content_hash
from acres_ros.farm.network import Network
from acres_ros.farm.raster import Raster
from acres_ros.farm.settings import Coverage, FarmSettings
from acres_ros.farm.shapes import Nearby
from acres_ros.farm.shortcuts import with_shortcuts
from acres_ros.farm.source import Boundary, Source
from acres_ros.farm.tidy import map_frame, tidy
from acres_ros.farm.unmapped import ground_of_links, link_notes, split_obstacles, stretches_to_open, with_opened
from acres_ros.geometry.lines import length_of, points_at
from acres_ros.geometry.poses import Pose

TOO_SMALL = "too small"
NO_LOOP = "no loop covers it"
NO_WAY = "no way there or back"
MAX_SOIL_ZONES = 255

Progress = Callable[[str], None]


def _field(boundary: Boundary, maker: LoopMaker) -> Field:
    """The field with its checkpoints and loop, or with the reason why it has none."""
    settings, nothing = maker.settings.loops, np.empty((0, 2))
    field = Field(boundary.name, boundary.crop, boundary.shape, TOO_SMALL, nothing, nothing, [], 0.0)
    if boundary.shape.area < settings.min_area_m2:
        return field
    outer = outer_boundary(boundary.shape, settings.notch_m)
    field = replace(field, reason=NO_LOOP, checkpoints=checkpoints_on(outer, settings.checkpoint_spacing_m))
    loop = maker.loop_round(outer, field.checkpoints)
    return field if loop is None else replace(field, reason=None, loop=loop)


def _ground(source: Source, frame: Polygon, network: Network, settings: FarmSettings) -> Ground:
    classes = Raster(frame, CELL_M, GroundClass.VERGE)
    for line in network.shapes:
        classes.paint(line.buffer(settings.lanes.width_m / 2, quad_segs=4), GroundClass.LANE)
    for yard in source.yards:
        classes.paint(yard.shape, GroundClass.LANE)
    for shape in source.crops:
        classes.paint(shape, GroundClass.CROP)
    for shape in source.crops:  # After all crop, so that a field inside another keeps its band.
        classes.paint(shape - shape.buffer(-settings.edge_band_m), GroundClass.EDGE_BAND)
    for track in source.tracks:
        classes.paint(track.ground, GroundClass.LANE)
    for obstacle in source.obstacles:
        classes.paint(obstacle.shape, GroundClass.OBSTACLE)
    soil = Raster(frame, SOIL_CELL_M, 0)
    for number, zone in enumerate(source.soils, start=1):
        soil.paint(zone.shape, number)
    return make_ground(frame, classes.cells, soil.cells, source.obstacles, source.terrain)


def _lanes(network: Network, source: Source, settings: FarmSettings) -> list[Lane]:
    tracks = Nearby([track.line for track in source.tracks])
    lanes = []
    for line, (start, end) in zip(network.lines, network.ends.tolist(), strict=True):
        middle = Point(points_at(line, [length_of(line) / 2])[0])
        lanes.append(Lane(start, end, line, tracks.touches(middle, settings.lanes.width_m / 4)))
    return lanes


def _lane_share(ground: Ground, loop: Floats) -> float:
    return round(float(np.mean(classes_at(ground, loop[:-1]) <= GroundClass.VERGE)), 4)


def _obstacles(source: Source) -> Nearby:
    return Nearby([obstacle.shape for obstacle in source.obstacles])


def _with_home(
    source: Source, network: Network, usual_fields: Callable[[], list[Field]], frame: Polygon, settings: FarmSettings
) -> tuple[Source, Network, Pose]:
    """With the note on the choice. A home that has no lane to stand on gets one, and an apron.

    Nothing here depends on the vehicle: `usual_fields` have the loops for the settings' own turning radius.
    """
    outer = outer_lanes(source, network, settings)
    if outer.lines or settings.unmapped != "near":
        room_m = 2 * settings.loops.turn_radii * settings.turn_radius_m
        home, note = choose_home(
            source, outer, settings.loops.entry_straight_m, room_m, settings.terrain.home_slope_rad
        )
    else:
        drivable_frame, fields = frame.buffer(-settings.map_clearance_m), usual_fields()
        goals = [LineString(field.loop) for field in fields if field.scoutable] or [f.shape.boundary for f in fields]
        links = LinkFinder(source, frame, drivable_frame, settings).over_unmapped(1.0)
        home, lane, note = home_off_the_lanes(source, links, goals, drivable_frame, settings)
        source, network = with_opened(source, Point(home[:2]).buffer(settings.apron_m)), Network([*network.lines, lane])
    if _obstacles(source).touches(Point(home[:2]), settings.lanes.mapped_clearance_m):
        raise BadInput(f"The home of {source.name} lies in or against an obstacle. Choose another with --home.")
    return replace(source, notes=source.notes + ([note] if note else [])), network, home


def build_farm(
    source: Source,
    settings: FarmSettings,
    coverage: Coverage,
    turn_radius_m: float,
    progress: Progress = lambda _: None,
) -> Farm:
    frame = map_frame(source, settings)
    drivable_frame = frame.buffer(-settings.map_clearance_m)
    source = tidy(source, frame, settings)
    if settings.unmapped == "verge":  # Such a farm stays as it is, since frozen references name it by its hash.
        source = replace(source, takes_shortcuts=False)
    if len(source.soils) > MAX_SOIL_ZONES:
        raise BadInput(f"{source.name} has {len(source.soils)} soil strengths. At most {MAX_SOIL_ZONES} are supported.")
    shapes = source.crops
    mapped, unmapped = map(Nearby, split_obstacles(source))

    @cache
    def fields_for(radius_m: float) -> list[Field]:
        maker, made = LoopMaker(settings, coverage, radius_m, Nearby(shapes), mapped, unmapped, drivable_frame), []
        for number, boundary in enumerate(source.boundaries, start=1):
            progress(f"loop {number} of {len(source.boundaries)}")
            made.append(_field(boundary, maker))
        return made

    fields = fields_for(turn_radius_m := max(turn_radius_m, settings.turn_radius_m))

    progress("lanes")
    network = lay_lanes(source, drivable_frame, _obstacles(source), settings.lanes)
    source, network, home = _with_home(source, network, partial(fields_for, settings.turn_radius_m), frame, settings)

    progress("links and entries")
    crop = Nearby(list(shapely.buffer(shapes, -settings.edge_band_m)))
    access = Access(LinkFinder(source, frame, drivable_frame, settings), _obstacles(source), crop, settings)
    network = access.connect(network, np.array(home[:2]), [field.loop for field in fields if field.scoutable])
    if not network.lines:
        raise BadInput(f"No open ground leads from the home of {source.name} to its lanes. Choose another with --home.")
    links = stretches_to_open(source, [LineString(link) for link in access.over_unmapped], settings)
    source = with_opened(source, ground_of_links(links, settings))
    if source.takes_shortcuts:
        progress("shortcuts")
        network = with_shortcuts(network, source, settings)

    progress("ground classes")
    ground = _ground(source, frame, network, settings)
    for index, field in enumerate(fields):
        if field.scoutable:
            ports, lane_share = access.ports(network, field.loop), _lane_share(ground, field.loop)
            fields[index] = replace(field, ports=ports, reason=None if ports else NO_WAY, lane_share=lane_share)
    farm = Farm(
        name=source.name,
        datum=source.datum,
        frame=frame,
        fields=fields,
        lanes=_lanes(network, source, settings),
        home=home,
        home_node=network.node_at(np.array(home[:2])),
        neighbours=source.neighbours,
        yards=source.yards,
        obstacles=source.obstacles,
        soils=source.soils,
        ground=ground,
        loop_radius_m=settings.loops.min_turn_radii * turn_radius_m,
        notes=source.notes + link_notes(source, links),
        hash="",
        tracks=[track.ground for track in source.tracks],
        open_ground=source.open_ground,
        links=links,
        gates=[gate.shape.centroid for gate in source.gates],
        guidance=source.guidance,
        has_given_home=source.home is not None,
        takes_shortcuts=source.takes_shortcuts,
        built_with=settings.model_dump(mode="json"),
    )
    widths_m = [settings.edge_band_m, settings.lanes.width_m, *(track.width_m or 0.0 for track in source.tracks)]
    return replace(farm, hash=content_hash(farm, widths_m))
