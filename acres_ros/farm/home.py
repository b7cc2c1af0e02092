"""Where a mission starts and ends."""

from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.links import LinkFinder
from acres_ros.farm.network import Network
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import Nearby, coordinates, without_holes
from acres_ros.farm.source import ObstacleKind, Source
from acres_ros.farm.terrain import Terrain, is_hilly, slopes_at
from acres_ros.farm.unmapped import split_obstacles
from acres_ros.geometry.lines import bearings, even_steps, headings_at, length_of, points_at
from acres_ros.geometry.poses import Pose, turn_between

_SPOT_SPACING_M = 10.0
_SAMPLED_NODES = 64
STRAIGHT_RAD = 0.15


def bend_at(line: Floats, at_m: Floats, over_m: float, closed: bool = False) -> Floats:
    """The most that a line's heading strays, within `over_m` round each place, from its heading there."""
    offsets_m = np.linspace(-over_m / 2, over_m / 2, 9)
    headings = headings_at(line, (at_m[:, None] + offsets_m).ravel(), over_m / 8, closed).reshape(len(at_m), -1)
    return turn_between(headings, headings[:, 4:5]).max(axis=1)


class _Spot(NamedTuple):
    pose: Pose
    straight: bool
    remoteness_m: float  # The mean drive to the lanes' junctions


def _spots(network: Network, straight_m: float, terrain: Terrain, slope_rad: float) -> list[_Spot]:
    """Places along the longest connected part of the network. On hills, a lane counts less the steeper it lies."""
    parts, lengths_m, ranks = network.parts(), shapely.length(network.shapes), np.zeros(len(network.lines))
    if is_hilly(terrain):
        ranks = np.array([slopes_at(terrain, line).mean() for line in network.lines]) // (2 * slope_rad)
    main = np.argmax(np.bincount(parts[network.ends[:, 0]], lengths_m / (1 + ranks) ** 2))
    nodes = np.flatnonzero(parts == main)
    remoteness_m = network.drives_m(nodes[:: len(nodes) // _SAMPLED_NODES + 1]).mean(axis=0)
    spots = []
    for index in np.flatnonzero(parts[network.ends[:, 0]] == main):
        line, length_m, (start, end) = network.lines[index], lengths_m[index], network.ends[index]
        at_m = even_steps(length_m, min(_SPOT_SPACING_M, length_m / 2))[1:-1]
        straight = (bend_at(line, at_m, straight_m) < STRAIGHT_RAD) & (np.minimum(at_m, length_m - at_m) > straight_m)
        poses = np.column_stack([points_at(line, at_m), headings_at(line, at_m, 2.0)]).round(3).tolist()
        remote_m = np.minimum(remoteness_m[start] + at_m, remoteness_m[end] + length_m - at_m)
        spots += [_Spot(Pose(*pose), *rest) for pose, *rest in zip(poses, straight, remote_m, strict=True)]
    return spots


def _room_to_turn(pose: Pose, in_the_way: Nearby, radius_m: float) -> bool:
    left = np.array([-np.sin(pose.yaw_rad), np.cos(pose.yaw_rad)]) * radius_m
    return any(not in_the_way.touches(Point(pose[:2] + side * left), radius_m) for side in (1, -1))


def _note(source: Source, home: Pose, where: str) -> str:
    lon_deg, lat_deg = source.datum.to_wgs84().transform(*home[:2])
    return (
        f"No home is given. It is {where}. "
        f"To keep it in later builds: --home {lon_deg:.7f},{lat_deg:.7f},{(90 - np.degrees(home.yaw_rad)) % 360:.0f}"
    )


def outer_lanes(source: Source, network: Network, settings: FarmSettings) -> Network:
    """The lanes on which a home may be chosen. Nobody parks in a field's hole, or between a field and its fence."""
    if source.home or source.yards or source.tracks or settings.unmapped != "near":
        return network
    fences = [obstacle.shape for obstacle in source.obstacles if obstacle.kind == ObstacleKind.BARRIER]
    inside = shapely.union_all([without_holes(shape) for shape in source.crops])
    if fences:
        inside |= without_holes(shapely.union_all(fences).buffer(settings.apron_m / 2))
    return network.only(np.flatnonzero(~shapely.contains(inside, network.tree.geometries)))


def _outside(source: Source, links: LinkFinder, goals: list[Geometry], within: Polygon, room_m: float) -> Floats:
    """The place with this much room that is the shortest way from the goals, or the nearest if no way leads out."""
    crowded = without_holes(shapely.union_all(shapely.buffer(source.crops + split_obstacles(source)[0], room_m)))
    roomy = within - crowded
    edge = (within if roomy.is_empty else roomy).boundary
    way_out = links.link(goals, [edge])
    if way_out is None:
        way_out = coordinates(shapely.shortest_line(shapely.GeometryCollection(goals), edge))
    return way_out[-1].round(3)


def home_off_the_lanes(
    source: Source, links: LinkFinder, goals: list[Geometry], drivable_frame: Polygon, settings: FarmSettings
) -> tuple[Pose, Floats, str | None]:
    """For a farm with no lane outside its fields: home, a first short lane from it, and a note on the choice.

    A home that is not given faces the gate through which the shortest way leads out. `goals` are the fields' loops.
    """
    given, lane_m = source.home, settings.apron_m / 2
    start = np.array(given[:2]) if given else _outside(source, links, goals, drivable_frame, settings.apron_m)
    way_in = links.link([Point(start)], goals)
    if way_in is None:
        way_in = coordinates(shapely.shortest_line(Point(start), shapely.GeometryCollection(goals)))
    end = points_at(way_in, [min(lane_m, length_of(way_in) / 2)])[0]
    home = Pose(float(start[0]), float(start[1]), round(float(bearings(end - start)), 3))
    if given and given.yaw_rad is not None:
        return home._replace(yaw_rad=given.yaw_rad), np.array([start, end]), None
    note = "Home has no heading, and faces the way in." if given else _note(source, home, "outside the nearest way in")
    return home, np.array([start, end]), note


def choose_home(
    source: Source, network: Network, straight_m: float, room_m: float, slope_rad: float
) -> tuple[Pose, str | None]:
    """The given home, else an open spot on the lanes near a yard or the farm's middle; and a note on the choice."""
    given = source.home
    if given and given.yaw_rad is not None:
        return Pose(given.x_m, given.y_m, given.yaw_rad), None
    if not network.lines:
        raise BadInput(f"{source.name} has no open ground round its fields for a lane or a home.")
    spots = _spots(network, straight_m, source.terrain, slope_rad)
    if given:
        lane = min(spots, key=lambda spot: Point(given[:2]).distance(Point(spot.pose[:2]))).pose
        return Pose(given.x_m, given.y_m, lane.yaw_rad), "Home has no heading, and takes that of the nearest lane."
    yard = max((yard.shape for yard in source.yards), key=lambda shape: shape.area, default=None)
    if yard:
        spots.sort(key=lambda spot: (not spot.straight, yard.centroid.distance(Point(spot.pose[:2]))))
    else:
        spots.sort(key=lambda spot: (not spot.straight, spot.remoteness_m))
    if is_hilly(source.terrain) and not yard:
        ranks = slopes_at(source.terrain, np.array([spot.pose[:2] for spot in spots])) // slope_rad
        spots = [spots[index] for index in np.argsort(ranks, kind="stable") if ranks[index] <= ranks.min() + 1]
    in_the_way = Nearby(source.crops + [obstacle.shape for obstacle in source.obstacles])
    home = next((spot.pose for spot in spots if _room_to_turn(spot.pose, in_the_way, room_m)), spots[0].pose)
    nearest = "yard" if yard else "other lanes"
    return home, _note(source, home, f"the spot with room to turn that is nearest the {nearest}")
