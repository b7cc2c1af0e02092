"""Lines from a GPS receiver: a lane that was driven once or many times, and a walk round a field."""

import numpy as np
import scipy
import shapely
from shapely import LineString, Point, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.lanes import centre_lines, connector
from acres_ros.farm.network import Network
from acres_ros.farm.settings import RecordingSettings
from acres_ros.farm.shapes import coordinates, largest, lines_of, opened, polygons_of
from acres_ros.farm.source import Track
from acres_ros.geometry.lines import bearings, length_of, points_at, resample

_SPACING_M = 1.0
_PASSES = 4
_KEPT_M = 0.15  # A smoothed line is stored to this tolerance.


def _is_noisy(line: LineString, settings: RecordingSettings) -> bool:
    """Whether it zigzags from point to point, as no one draws."""
    steps = np.diff(coordinates(shapely.remove_repeated_points(line)), axis=0)
    turns_rad = np.diff(np.unwrap(bearings(steps)))
    is_sharp = np.abs(turns_rad) > settings.zigzag_rad
    is_short = np.hypot(*steps[1:-1].T) < settings.zigzag_step_m
    zigzags = is_sharp[:-1] & is_sharp[1:] & is_short & (turns_rad[:-1] * turns_rad[1:] < 0)
    return bool(zigzags.sum() >= max(settings.min_zigzags, settings.zigzag_share * len(zigzags)))


def _smoothed(line: Floats, sigma_m: float) -> Floats:
    """A Gaussian that keeps both ends in place. What it takes away is smoothed and put back, so bends do not shrink."""
    points, reach = resample(line, _SPACING_M), int(8 * sigma_m / _SPACING_M) + 1
    padded = np.pad(points, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    once = scipy.ndimage.gaussian_filter1d(padded, sigma_m / _SPACING_M, axis=0)
    twice = once + scipy.ndimage.gaussian_filter1d(padded - once, sigma_m / _SPACING_M, axis=0)
    points[1:-1] = twice[reach + 1 : -reach - 1]
    return points


def _steadied(line: LineString, settings: RecordingSettings, passes: int = _PASSES) -> LineString:
    """Noise lengthens a line, so the first smoothing covers little ground. Later ones follow the true length."""
    if not _is_noisy(line, settings):
        return line
    points = coordinates(line)
    for _ in range(passes):
        points = _smoothed(points, settings.smoothing_m)
    return LineString(points).simplify(_KEPT_M)


def ground_within(line: LineString, settings: RecordingSettings) -> Polygon | None:
    """What a line goes round, if it follows the edge of one piece of ground. It may stop short, or go on too far."""
    if line.is_ring and not _is_noisy(line, settings):
        area = Polygon(line.coords)
        return None if area.buffer(-settings.same_lane_m / 2).is_empty else area
    line = _steadied(line, settings).segmentize(_SPACING_M)
    points = coordinates(line)
    # From one end to the nearest point in the quarter at the other end
    chords = [
        shapely.shortest_line(Point(ordered[-1]), shapely.multipoints(ordered[: len(points) // 4 + 1]))
        for ordered in (points, points[::-1])
    ]
    chord = min(chords, key=lambda chord: chord.length)
    closing = [chord] if 0 < chord.length <= min(settings.closing_share * line.length, settings.closing_m) else []
    faces = polygons_of(shapely.polygonize(lines_of(shapely.union_all([line, *closing]))))
    area = largest(shapely.GeometryCollection(faces))
    if opened(area, settings.same_lane_m / 2).area <= area.area / 2:
        return None
    # Where laps overlap, the edge runs midway between the innermost and the outermost.
    beside = area.exterior.buffer(settings.same_lane_m)
    laps_m2 = (shapely.union_all(faces) & beside).area - (area & beside).area
    if shapely.contains_xy(beside, *points.T).mean() < settings.on_edge_share:
        return None
    area = Polygon(area.exterior).buffer(laps_m2 / area.exterior.length / 2, join_style="mitre")
    return largest(area.simplify(_KEPT_M))


def _doubles_itself(line: LineString, settings: RecordingSettings) -> bool:
    """A strip along such a line covers less ground than its length says."""
    covered_m = line.buffer(settings.doubled_m, cap_style="flat").area / (2 * settings.doubled_m)
    return line.length - covered_m > settings.doubled_over_m / 2


def _runs_along(line: LineString, other: LineString, settings: RecordingSettings) -> bool:
    """Lines that share their very points do not count: they are one lane already."""
    beside = (line & other.buffer(settings.doubled_m)) - other.buffer(0.01)
    return beside.length > settings.doubled_over_m


def _recorded(lines: list[LineString], settings: RecordingSettings) -> list[bool]:
    """Which lines cannot be driven as they are. Of two clean ones along the same lane, the longer stays."""
    found = [_is_noisy(line, settings) or _doubles_itself(line, settings) for line in lines]
    tree = shapely.STRtree(lines)
    order = sorted(range(len(lines)), key=lambda index: -lines[index].length)
    kept: set[int] = set()
    for index in order:
        near = kept.intersection(tree.query(lines[index], "dwithin", settings.doubled_m).tolist())
        found[index] = found[index] or any(_runs_along(lines[index], lines[other], settings) for other in near)
        if not found[index]:
            kept.add(index)
    return found


def _to_last_fix(line: Floats, fixes: Floats, width_m: float) -> Floats:
    """Smoothing draws back the place where the driver turned round. This takes the line's end out to it again."""
    along = line[-1] - points_at(line[::-1], [width_m])[0]
    along /= np.hypot(*along) or 1.0
    ahead_m, aside_m = (fixes - line[-1]) @ along, (fixes - line[-1]) @ [-along[1], along[0]]
    reach_m = ahead_m[(np.abs(aside_m) < width_m / 2) & (ahead_m < 1.5 * width_m)].max(initial=0.0)
    return np.vstack([line, line[-1] + reach_m * along])


def _middles(lines: list[LineString], settings: RecordingSettings) -> list[LineString]:
    """The middle of the ground that the lines cover, however often they go over it."""
    width_m, middles = settings.same_lane_m, []
    covered = shapely.union_all([_steadied(line, settings).buffer(width_m / 2) for line in lines])
    fixes = coordinates([_steadied(line, settings, passes=1) for line in lines])
    for part in polygons_of(covered):
        holes = [ring for ring in part.interiors if not Polygon(ring).buffer(-width_m / 2).is_empty]
        whole = Network.noded(list(centre_lines(Polygon(part.exterior, holes), 0.7 * width_m)), part)
        network = whole.without_spurs(width_m, part).with_junctions_merged(width_m)
        if not network.lines:
            network = Network(sorted(whole.lines, key=length_of)[-1:])
        own = fixes[shapely.contains_xy(part.buffer(width_m), *fixes.T)]
        for line, is_loose in zip(network.lines, network.degrees()[network.ends] == 1, strict=True):
            line = _smoothed(line, settings.smoothing_m / 2)
            for is_loose_end in is_loose:
                line = _to_last_fix(line[::-1], own, width_m) if is_loose_end else line[::-1]
            middles.append(LineString(line).simplify(_KEPT_M))
    return middles


def _joined(ends: Floats, lines: list[LineString], reach_m: float) -> list[LineString]:
    """From each end that meets no other line, a connector to the nearest within reach."""
    tree, connectors = shapely.STRtree(lines), list[LineString]()
    for end in shapely.points(ends):
        ways = shapely.shortest_line(end, tree.geometries[np.sort(tree.query(end, "dwithin", reach_m))])
        ways = sorted(ways, key=lambda way: way.length)[1:]  # The first is to its own line.
        if ways and ways[0].length > 0 and not shapely.dwithin(connectors, end, _SPACING_M).any():
            connectors.append(connector(ways[0]))
    return connectors


def with_recordings_redrawn(tracks: list[Track], settings: RecordingSettings, notes: list[str]) -> list[Track]:
    """Noisy and doubled tracks become one line down their middle. It gives way to a drawn track that it follows."""
    is_recorded = _recorded([track.line for track in tracks], settings)
    recorded = [track for track, found in zip(tracks, is_recorded, strict=True) if found]
    drawn = [track for track, found in zip(tracks, is_recorded, strict=True) if not found]
    if not recorded:
        return tracks
    notes.append(
        f"{len(recorded)} lanes are noisy or go over the same ground twice, and are redrawn down their middle."
    )
    drawn_lines, recordings = [track.line for track in drawn], shapely.STRtree([track.line for track in recorded])
    taken, reach_m = shapely.union_all(shapely.buffer(drawn_lines, settings.same_lane_m / 2)), settings.same_lane_m
    pieces = [piece for line in _middles(list(recordings.geometries), settings) for piece in lines_of(line - taken)]
    ends = np.array([coordinates(line)[[0, -1]] for line in pieces + drawn_lines]).reshape(-1, 2)
    ends = ends[np.unique(recordings.query(shapely.points(ends), "dwithin", reach_m)[0])]
    return drawn + [
        Track(line, recorded[recordings.nearest(line.interpolate(0.5, normalized=True))].width_m, True)
        for line in pieces + _joined(ends, pieces + drawn_lines, reach_m)
    ]
