"""Makes a source's guidance lines fit to lay rows from, and gives each field its own."""

import numpy as np
import shapely
from shapely import Geometry, LineString

from acres_ros.farm.settings import FarmSettings, GuidanceSettings
from acres_ros.farm.shapes import coordinates, valid
from acres_ros.farm.source import Boundary, Guidance, Source

DRAWN_M = 100.0  # The length given to a line that a source has as a point and a heading
_LISTED = 8  # Names in one note


def left_out(name: str, reason: str) -> str:
    """A clause for the build summary."""
    return f"{f'the guidance line {name!r}' if name else 'a guidance line'} is left out: {reason.rstrip('.')}"


def _cleaned(line: LineString, settings: GuidanceSettings) -> LineString | str:
    """Two points if it is straight, or the reason why it cannot be used."""
    points = coordinates(line)
    offsets = points - points[0]
    farthest = offsets[np.argmax(np.hypot(*offsets.T))]
    if (reach_m := float(np.hypot(*farthest))) < settings.min_length_m:
        return f"it is under {settings.min_length_m:g} m long"
    east, north = farthest / reach_m
    if np.abs(offsets @ (north, -east)).max() <= settings.straight_m:
        along_m = offsets @ (east, north)
        return LineString(points[[np.argmin(along_m), np.argmax(along_m)]])
    curve = shapely.remove_repeated_points(line, settings.min_length_m)
    if curve.is_closed:
        return "it is a ring, whose rows no headland leads onto"
    return curve if curve.is_simple else "it crosses itself"


def _crossed(line: LineString, shapes: list[Geometry], settings: FarmSettings) -> list[int]:
    """A line along a field's edge counts, and one that overshoots into it does not."""
    near = np.flatnonzero(shapely.dwithin(shapes, line, settings.edge_band_m))
    within_m = [(valid(shapes[index]).buffer(settings.edge_band_m) & line).length for index in near]
    least_m = min(settings.guidance.crossing_m, max(within_m, default=0.0))
    return [int(index) for index, length_m in zip(near, within_m, strict=True) if length_m >= least_m]


def _nearest(line: LineString, shapes: list[Geometry]) -> int:
    return int(np.argmin(shapely.distance(shapes, line)))


def _named(guidance: Guidance, source: Source, pieces: list[Boundary], settings: FarmSettings) -> list[int]:
    """The pieces of the field that it names. Where several fields have that name, its place decides among them."""
    name = guidance.field.casefold()
    indices = [index for index, piece in enumerate(pieces) if piece.name.casefold() == name]
    namesakes = [valid(boundary.shape) for boundary in source.boundaries if boundary.name.casefold() == name]
    if len(namesakes) < 2 or not name:
        return indices
    meant = _crossed(guidance.line, namesakes, settings) or [_nearest(guidance.line, namesakes)]
    ground = shapely.union_all([namesakes[index] for index in meant])
    return [index for index in indices if ground.intersects(pieces[index].shape.point_on_surface())]


def _label(guidance: Guidance) -> str:
    form = "straight" if len(guidance.line.coords) == 2 else "curved"
    return f"{guidance.name!r} ({form})" if guidance.name else f"one with no name ({form})"


def _account(field: str, lines: list[Guidance]) -> str:
    used, *others = map(_label, lines)
    if not others:
        return f"Field {field}: its rows follow its guidance line, {used}."
    listed = ", ".join(others[:_LISTED]) + (f" and {len(others) - _LISTED} more" if len(others) > _LISTED else "")
    return f"Field {field}: its rows follow the first of its {len(lines)} guidance lines, {used}. Not used: {listed}."


def guidance_by_field(
    source: Source, pieces: list[Boundary], fields: list[Boundary], settings: FarmSettings, notes: list[str]
) -> list[Guidance]:
    """Each line once for each of its fields, in the source's order, and those that are only near a field last.

    `pieces` are the fields under the names that the source gave them.
    """
    shapes = [field.shape for field in fields]
    sure: list[Guidance] = []
    near: list[Guidance] = []
    for given in source.guidance:
        line = _cleaned(given.line, settings.guidance)
        if isinstance(line, str):
            clause = left_out(given.name, line)
            notes.append(f"{clause[0].upper()}{clause[1:]}.")
            continue
        guidance = given._replace(line=line)
        named = _named(guidance, source, pieces, settings)
        if given.field and not named:
            notes.append(f"A guidance line names {given.field!r}, which is no field of the farm, so its place decides.")
        if own := named or _crossed(line, shapes, settings):
            sure += [guidance._replace(field=fields[index].name) for index in own]
        else:
            near.append(guidance._replace(field=fields[_nearest(line, shapes)].name))
    lines = sure + near
    for field in fields:
        if its := [each for each in lines if each.field == field.name]:
            notes.append(_account(field.name, its))
    return lines
