"""Combines any files into one source, in metres round the middle of its fields."""

import math
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import scipy
import shapely
from shapely import Point

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.columns import number, titled
from acres_ros.farm.readers.coordinates import in_wgs84, transformed
from acres_ros.farm.readers.features import Feature, features_of
from acres_ros.farm.readers.files import is_raster, read_paths
from acres_ros.farm.readers.layer import SWATH_EDGE, WGS84, Part, Properties
from acres_ros.farm.readers.options import LAT_LON, ReadOptions
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import Nearby, coordinates, lines_of
from acres_ros.farm.source import (
    Boundary,
    Datum,
    Gate,
    GivenHome,
    Guidance,
    Obstacle,
    ObstacleKind,
    SoilZone,
    Source,
    Track,
    Yard,
)
from acres_ros.farm.tidy import map_frame
from acres_ros.geometry.lines import bearings

_SAMPLE = 3000  # Features of each layer. If these are spread too far already, the rest is not read.
_MIN_SIDE_M = 1000.0  # For the extent, so that two fields due east of each other do not span a country
_MAX_WIDTH_M = 100.0
_NOTES_IN_ERROR = 3


def _in_metres(features: list[Feature], datum: Datum) -> list[Feature]:
    shapes = transformed([feature.shape for feature in features], WGS84, datum.crs())
    return [feature._replace(shape=shape) for feature, shape in zip(features, shapes, strict=True)]


def _bounds(fields: list[Feature], datum: Datum) -> tuple[float, ...]:
    return tuple(shapely.total_bounds(transformed([field.shape for field in fields], WGS84, datum.crs())))


def _datum(fields: list[Feature], name: str, settings: FarmSettings) -> Datum:
    """The middle of the fields, which must not be spread too far."""
    places = coordinates(shapely.centroid(shapely.envelope([field.shape for field in fields])))
    busiest = Datum(*places[np.argmin(scipy.spatial.KDTree(places).query(places, [min(len(places), 8)])[0])].tolist())
    west, south, east, north = _bounds(fields, busiest)
    if not max(east - west, _MIN_SIDE_M) * max(north - south, _MIN_SIDE_M) <= settings.max_extent_km2 * 1e6:
        raise BadInput(
            f"The fields of {name} spread over at least {(east - west) / 1e3:.1f} by {(north - south) / 1e3:.1f} km, "
            f"and a farm may cover {settings.max_extent_km2:g} km2. Choose a part with --around LON,LAT,RADIUS_M, "
            f"as in `acres farm build --around {busiest.lon_deg:.5f},{busiest.lat_deg:.5f},1000`."
        )
    return Datum(
        *(round(degrees, 4) for degrees in busiest.to_wgs84().transform((west + east) / 2, (south + north) / 2))
    )


def _own_fields(features: list[Feature], options: ReadOptions, notes: list[str]) -> list[Feature]:
    """The farm's fields, in longitude and latitude. Other fields are neighbours."""
    fields = [feature for feature in features if feature.kind == "field"]
    if 0 < len(own := [field for field in fields if "osm" not in field.values]) < len(fields):
        notes.append("OpenStreetMap's farmland counts as neighbours' crop, since another source gives the fields.")
        fields = own
    if options.around:
        *centre, radius_m = options.around
        local = _in_metres(fields, Datum(*centre))
        within = [field for field, near in zip(fields, local, strict=True) if near.shape.dwithin(Point(0, 0), radius_m)]
        notes.append(f"--around keeps the {len(within)} fields that come within {radius_m:g} m. Others are neighbours.")
        return within
    return fields


def _width_m(values: Properties) -> float | None:
    width_m = number(values, "width_m", above=0)
    with suppress(BadInput):  # The tag of OpenStreetMap may be any text.
        width_m = width_m or number(values, "width", above=0)
    if "width_m" in values and (width_m or 0.0) > _MAX_WIDTH_M:
        raise BadInput(f"its width_m must be at most {_MAX_WIDTH_M:g}, not {width_m:g}.")
    return width_m if width_m and width_m <= _MAX_WIDTH_M else None


def _soil(feature: Feature, settings: FarmSettings) -> SoilZone | None:
    dry, wet = (number(feature.values, name, above=0) for name in ("dry_strength", "wet_strength"))
    if dry or wet:
        return SoilZone(feature.shape, dry or 1.0, wet or dry or 1.0)
    drainage = next(filter(None, map(feature.values.get, settings.readers.drainage_columns)), "")
    strengths = settings.readers.drainage_strengths.get(drainage.lower().replace(" ", "_"))
    return SoilZone(feature.shape, *strengths) if strengths else None


def _field_named_in(values: Properties, settings: FarmSettings) -> str:
    """A line's `name` and `id` are its own."""
    titles = [title for title in settings.readers.name_columns if title not in (*settings.names.name_columns, "id")]
    return next((values[title] for title in titled(list(values), titles)), "")


def _guidance(feature: Feature, settings: FarmSettings) -> list[Guidance]:
    values, parts = feature.values, shapely.get_parts(feature.shape)
    name = next((values[title] for title in titled(list(values), settings.names.name_columns)), "")
    if len(parts) > 1:
        parts = lines_of(shapely.line_merge(feature.shape))
    return [Guidance(line, _field_named_in(values, settings), name, SWATH_EDGE in values) for line in parts]


def _add(source: Source, feature: Feature, settings: FarmSettings) -> bool:
    """Returns whether the feature could be used."""
    kind, shape, values = feature[:3]
    if kind == "field":
        source.neighbours.append(shape)
    elif kind == "lane":
        source.tracks += [Track(line, _width_m(values)) for line in lines_of(shape)]
    elif kind == "yard":
        source.yards.append(Yard(values.get("name", ""), shape))
    elif kind == "open":
        source.open_ground.append(shape)
    elif kind == "gate":
        source.gates += [Gate(part, _width_m(values)) for part in shapely.get_parts(shape)]
    elif kind == "guidance":
        source.guidance += _guidance(feature, settings)
    elif kind == "soil":
        source.soils += filter(None, [zone := _soil(feature, settings)])
        return zone is not None
    elif kind not in ("home", "dock"):
        source.obstacles.append(Obstacle(ObstacleKind(kind), shape, _width_m(values)))
    return True


def _home(features: list[Feature], options: ReadOptions, datum: Datum) -> GivenHome | None:
    homes = [feature for feature in features if feature.kind == "home"]
    if options.home:
        yaw_rad = math.radians(90 - options.home[2]) if len(options.home) > 2 else None
        place = Point(options.home[:2])
    elif len(homes) > 1:
        raise BadInput(f"Feature {homes[1].number} of {homes[1].origin} is a second home. Choose one with --home.")
    elif homes:
        try:
            place, yaw_rad = homes[0].shape.centroid, number(homes[0].values, "yaw_rad")
        except BadInput as error:
            raise BadInput(f"The home in {homes[0].origin}: {error}") from error
    else:
        return None
    x_m, y_m = coordinates(transformed([place], WGS84, datum.crs()))[0].round(3).tolist()
    return GivenHome(x_m, y_m, yaw_rad)


def _dock(features: list[Feature], source: Source, settings: FarmSettings) -> GivenHome | None:
    """The first dock at which a vehicle has room. One that is a line points the way that the vehicle faces."""
    if not (docks := [feature for feature in features if feature.kind == "dock"]):
        return None
    fields, layout = [boundary.shape for boundary in source.boundaries], settings.layout
    in_the_way = [feature for feature in features if feature.kind in ("field", *ObstacleKind)]
    near, taken = Nearby(fields), Nearby([feature.shape for feature in _in_metres(in_the_way, source.datum)])
    for dock in _in_metres(docks, source.datum):
        points = coordinates(dock.shape)
        if near.touches(place := Point(points[0]), layout.dock_reach_m) and not taken.touches(
            place, layout.dock_clearance_m
        ):
            source.notes.append(f"Home is the dock or base in {dock.origin}.")
            yaw_rad = round(float(bearings(points[1] - points[0])), 3) if dock.shape.length else None
            return GivenHome(round(place.x, 3), round(place.y, 3), yaw_rad)
    source.notes.append(
        f"The dock or base in {docks[0].origin} is not home: it is in or against crop or an obstacle, or far away."
    )
    return None


def _name_of(paths: list[Path]) -> str:
    return min(paths, key=lambda path: is_raster(path.name)).absolute().stem


def _read(paths: list[Path], options: ReadOptions, settings: FarmSettings, part: Part) -> tuple[Source, bool]:
    """The source, and whether `part` may have left some of it out."""
    files, name = read_paths(paths, part), _name_of(paths)
    rasters = [layer for layers in files for layer in layers if layer.raster]
    files = [*filter(None, ([layer for layer in layers if not layer.raster] for layers in files))] or [[]]
    is_cut = any(len(layer.shapes) >= (part.at_most or math.inf) for layers in files for layer in layers)
    if rasters:
        from acres_ros.farm.readers.elevation import lacks_system, read_terrain  # A flat farm need not wait for it.
    is_taken = bool(rasters) and options.crs.lower() not in ("", LAT_LON) and lacks_system(rasters)
    features, notes = features_of(in_wgs84(files, options.crs, is_taken), options, settings)
    if not (fields := _own_fields(features, options, notes)):
        if is_cut:
            return Source(name, Datum(0, 0)), True
        if options.around:
            raise BadInput(f"No field of {name} comes within the circle of --around. It takes the longitude first.")
        lack = "no polygons of fields (in OpenStreetMap, landuse=farmland)" if any(files) else "only elevation"
        raise BadInput(
            f"{' and '.join(path.name for path in paths)}: {lack}. "
            "Give the field boundaries as a source too: `acres farm build FIELDS OTHERS...`. "
            + " ".join(notes[:_NOTES_IN_ERROR])
        )
    source = Source(name, _datum(fields, name, settings), notes=notes)
    source.boundaries = [
        Boundary(f.values["name"], f.values["crop"], f.shape) for f in _in_metres(fields, source.datum)
    ]
    source.home = _home(features, options, source.datum) or _dock(features, source, settings)
    frame, own = map_frame(source, settings), {id(field) for field in fields}
    others, unused = _in_metres([f for f in features if id(f) not in own], source.datum), Counter[str]()
    names = {field.values["name"] for field in fields} - {""}
    neighbours = {feature.values["name"] for feature in others if feature.kind == "field"} - names - {""}
    for feature in others:
        # A straight line sets the rows of the field that it names from any distance.
        field = _field_named_in(feature.values, settings) if feature.kind == "guidance" else ""
        try:
            if field in neighbours:
                unused[f"{feature.origin}: {{}} guidance lines are those of neighbours."] += 1
            elif field not in names and not frame.intersects(feature.shape.envelope):
                unused[f"{feature.origin}: features that lie beyond the map round the fields are left out: {{}}."] += 1
            elif not _add(source, feature, settings):
                unused[f"{feature.origin}: {{}} soil areas have no drainage class or strength, and are left out."] += 1
        except BadInput as error:
            raise BadInput(f"Feature {feature.number} of {feature.origin}: {error}") from error
    source.notes += [str(count).join(text.rsplit("{}", 1)) for text, count in unused.items()]
    if rasters and not is_cut:
        fields_crs = next((layer.crs for layers in files for layer in layers if layer.crs), None)
        source.notes += [f"{layer.origin}: {note}." for layer in rasters for note in layer.notes]
        source.terrain = read_terrain(rasters, source, frame, options, fields_crs, settings.terrain)
    return source, is_cut


def read_source(paths: list[Path], options: ReadOptions, settings: FarmSettings) -> Source:
    window = None
    if options.around:
        reach_m = options.around[2] + 1e3 * math.sqrt(settings.max_extent_km2)
        window = Datum(*options.around[:2]).to_wgs84().transform_bounds(-reach_m, -reach_m, reach_m, reach_m)
    source, is_cut = _read(paths, options, settings, Part(window, _SAMPLE))
    return _read(paths, options, settings, Part(window))[0] if is_cut else source
