"""Well-known text: any number of geometries, with or without an SRID in front."""

import re
from collections.abc import Iterator
from pathlib import Path

import shapely
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import Layer, Part, layer_of

_SRID = re.compile(r"SRID=(\d+);", re.IGNORECASE)


def _geometries(text: str) -> Iterator[str]:
    depth = start = 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            yield text[start : bracket.end()].strip('\r\n\t ,;"')
            start = bracket.end()
    if text[start:].strip('\r\n\t ,;"'):
        raise BadInput("it is cut short, or is not WKT: it ends before a geometry is closed.")


def shapes_in(text: str) -> tuple[list[Geometry], str | None]:
    """With their coordinate system, if they name one."""
    if len(codes := set(_SRID.findall(text))) > 1:
        raise BadInput(f"it mixes the SRIDs {', '.join(sorted(codes))}.")
    try:
        parts = list(_geometries(_SRID.sub("", text)))
        shapely.from_wkt([part for part in parts if shapely.from_wkt(part, on_invalid="fix") is None])
    except shapely.errors.GEOSException as error:
        raise BadInput(f"it is not WKT ({error})") from error
    shapes = shapely.force_2d(shapely.from_wkt(parts, on_invalid="fix"))
    return list(shapes), f"EPSG:{codes.pop()}" if codes else None


def read_wkt(path: Path, _: Part) -> list[Layer]:
    shapes, crs = shapes_in(path.read_text(encoding="utf-8-sig"))
    return [layer_of(path.stem, crs, ((shape, {}) for shape in shapes))]
