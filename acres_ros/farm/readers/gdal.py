"""The formats that GDAL reads: GeoJSON, Shapefile, GeoPackage, KML and OpenStreetMap."""

import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from pyproj import Transformer

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of, properties_of, xml_root

_OSM_LAYERS = ("multipolygons", "lines", "points")
_OSM_ORDER = ("node", "way", "relation")
_MAX_BY_HAND_BYTES = 30 * 2**20  # Larger files come from tools that write them well.
_NO_CRS = ("Undefined", "ENGCRS", "LOCAL_CS")  # How a GeoPackage or a .prj says that it has none


def _gdal_name(path: Path) -> str:
    """pyogrio takes `!` and `;` for the marks of a URI, except in a name that has one of GDAL's prefixes."""
    return f"/vsisubfile/0,{path}" if {"!", ";"} & set(str(path)) else str(path)


def _read(data: str | bytes, name: str, index: int | str, part: Part, **options: str) -> Layer:
    box = None
    if part.window and (crs := pyogrio.read_info(data, layer=index)["crs"]) and crs != WGS84:
        box = Transformer.from_crs(WGS84, crs, always_xy=True).transform_bounds(*part.window)
    meta, _, wkb, columns = pyogrio.raw.read(
        data, layer=index, force_2d=True, datetime_as_string=True, bbox=box, max_features=part.at_most, **options
    )
    shapes = [] if wkb is None else shapely.from_wkb(wkb, on_invalid="fix")
    values = (
        {name: column[i] for name, column in zip(meta["fields"], columns, strict=True)} for i in range(len(shapes))
    )
    crs = None if any(word in (meta["crs"] or "") for word in _NO_CRS) else meta["crs"]
    return layer_of(name, crs, zip(shapes, values, strict=True))


def _guarded(read: Any, *arguments: Any, **options: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return read(*arguments, **options)
    except UnicodeError as error:
        raise BadInput("its text is not UTF-8. Save it as UTF-8.") from error
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.errors.GEOSException) as error:
        raise BadInput(f"it is cut short or damaged ({str(error).split('; It might help')[0]})") from error


def layer_names(path: Path) -> dict[int, str]:
    """Of the layers that have shapes, by their number."""
    listed = _guarded(pyogrio.list_layers, _gdal_name(path))
    return {index: name for index, (name, geometry) in enumerate(listed) if geometry is not None}


def read_layers(path: Path, part: Part, **options: str) -> list[Layer]:
    names = layer_names(path)
    return [
        _guarded(_read, _gdal_name(path), name if len(names) > 1 else path.stem, index, part, **options)
        for index, name in names.items()
    ]


def read_geojson(path: Path, part: Part) -> list[Layer]:
    """GDAL leaves out a feature of another type, or a shape with a bad coordinate, without a word."""
    layers = read_layers(path, part)
    if path.stat().st_size < _MAX_BY_HAND_BYTES:
        with suppress(
            ValueError, AttributeError, TypeError, IndexError
        ):  # GDAL also reads some things that are not GeoJSON.
            for number, feature in enumerate(json.loads(path.read_bytes()).get("features", ()), start=1):
                if "type" not in feature and "attributes" in feature:  # Esri's JSON
                    continue
                if feature.get("type") != "Feature":
                    raise BadInput(f'its feature number {number} lacks "type": "Feature".')
                if (feature.get("geometry") or {}).get("coordinates") and layers[0].shapes[number - 1] is None:
                    raise BadInput(f"its feature number {number} has a coordinate that is not a number, or too few.")
    return layers


def read_shapefile(path: Path, part: Part) -> list[Layer]:
    if not any(path.with_suffix(suffix).exists() for suffix in (".shx", ".SHX")):
        raise BadInput("its .shx file is missing. A shapefile needs its .shx, .dbf and .prj files beside it.")
    with path.open("rb") as file:
        promised_bytes = 2 * int.from_bytes(file.read(28)[24:])  # GDAL would give empty shapes and no error.
    if path.stat().st_size < promised_bytes:
        raise BadInput(f"it is cut short: it has {path.stat().st_size} of {promised_bytes} bytes.")
    if not any(path.with_suffix(suffix).exists() for suffix in (".cpg", ".CPG")):
        with suppress(BadInput):  # Many programs write UTF-8 without saying so, and other text is rarely valid UTF-8.
            return read_layers(path, part, encoding="UTF-8")
    return read_layers(path, part)


def _in_order(path: Path) -> bytes:
    """GDAL needs nodes before ways, which Overpass does not promise. It also keeps what JOSM marks as deleted."""
    root = xml_root(path)
    root[:] = [item for tag in _OSM_ORDER for item in root.findall(tag) if item.get("action") != "delete"]
    return ElementTree.tostring(root)


def read_osm(path: Path, part: Part) -> list[Layer]:
    """One layer, whose properties are the tags and `osm_id`. It holds all kinds, whatever the file's name."""
    is_small_xml = path.suffix.lower() != ".pbf" and path.stat().st_size < _MAX_BY_HAND_BYTES
    data, whole = _in_order(path) if is_small_xml else _gdal_name(path), Layer("", WGS84, [], [])
    for name in _OSM_LAYERS:
        layer = _guarded(
            _read, data, name, name, Part(None, part.at_most), TAGS_FORMAT="JSON", USE_CUSTOM_INDEXING="NO"
        )
        whole.shapes += layer.shapes
        for tags in layer.properties:
            number = tags.pop("osm_way_id", None) or tags["osm_id"]
            whole.properties.append(properties_of(json.loads(tags.pop("other_tags", "{}"))) | tags | {"osm_id": number})
    return [whole]
