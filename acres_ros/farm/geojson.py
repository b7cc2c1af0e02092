"""Shapes in a farm's frame as WGS84 GeoJSON, for QGIS."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import shapely
from shapely import Geometry, LineString, MultiLineString, Point

from acres_ros.farm.model import Farm
from acres_ros.farm.relief import contours_of
from acres_ros.farm.source import Datum
from acres_ros.geometry.lines import points_at

_DECIMALS = 8  # Of a degree: about a millimetre
_CONTOUR_M = 0.5  # A contour may be drawn this far off.

Feature = tuple[Geometry, dict[str, Any]]


def geojson_text(features: Iterable[Feature], datum: Datum) -> str:
    transformer, lines = datum.to_wgs84(), []
    for shape, properties in features:
        placed = shapely.transform(shapely.orient_polygons(shape), transformer.transform, interleaved=False)
        geometry = shapely.transform(placed, lambda points: points.round(_DECIMALS)).__geo_interface__
        lines.append(
            json.dumps({"type": "Feature", "properties": properties, "geometry": geometry}, ensure_ascii=False)
        )
    return '{"type": "FeatureCollection", "features": [\n' + ",\n".join(lines) + "\n]}\n"


def map_features(farm: Farm) -> Iterator[Feature]:
    yield from ((shape, {"kind": "neighbour"}) for shape in farm.neighbours)
    yield from ((yard.shape, {"kind": "yard", "name": yard.name}) for yard in farm.yards)
    yield from ((shape, {"kind": "open"}) for shape in farm.open_ground)
    for field in farm.fields:
        state = {"crop": field.crop, "scoutable": field.scoutable, "reason": field.reason}
        yield field.shape, {"kind": "field", "name": field.id, **state}
    for shape, dry, wet in farm.soils:
        yield shape, {"kind": "soil", "dry_strength": dry, "wet_strength": wet}
    yield from ((obstacle.shape, {"kind": obstacle.kind.value}) for obstacle in farm.obstacles)
    for elevation_m, lines in contours_of(farm.terrain, farm.frame.bounds).items():
        yield MultiLineString(lines).simplify(_CONTOUR_M), {"kind": "contour", "elevation_m": elevation_m}
    yield from ((LineString(lane.line), {"kind": "lane", "mapped": lane.mapped}) for lane in farm.lanes)
    yield from ((link, {"kind": "link", "number": number}) for number, link in enumerate(farm.links, start=1))
    for each in farm.guidance:
        is_used = each is farm.guidance_of(each.field)
        yield each.line, {"kind": "guidance", "name": each.name, "field": each.field, "used": is_used}
    for field in (field for field in farm.fields if field.scoutable):
        yield LineString(field.loop), {"kind": "loop", "name": field.id}
        for place in points_at(field.loop, [port.s_m for port in field.ports if port.is_entry]):
            yield Point(place), {"kind": "entry", "name": field.id}
    yield Point(farm.home[:2]), {"kind": "home", "yaw_rad": farm.home.yaw_rad}
