"""Sorted features, in longitude and latitude, from all the layers of a farm."""

from collections import Counter
from typing import NamedTuple

import shapely
from shapely import Geometry

from acres_ros.core.errors import unknown
from acres_ros.farm.readers.columns import crop_column, name_columns
from acres_ros.farm.readers.kinds import OSM_IDS, Sorter
from acres_ros.farm.readers.layer import Layer, Properties, text_of
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.settings import ReaderSettings


class Feature(NamedTuple):
    kind: str
    shape: Geometry
    values: Properties  # A field's are its `name` and `crop`, and `osm` if it is from OpenStreetMap
    origin: str
    number: int  # Within its layer, from 1


def _named(fields: list[Properties], layer: Layer, options: ReadOptions, settings: ReaderSettings) -> list[Properties]:
    name, crop = (text_of(given).lower() for given in (options.name_column, options.crop_column))
    from_osm = all(any(column in values for column in OSM_IDS) for values in fields)
    names = [name] if name in layer.columns else ["name", *OSM_IDS] if from_osm else name_columns(fields, settings)
    crop = crop if crop in layer.columns else crop_column(fields, settings) or ""
    used = dict.fromkeys(filter(None, (next((n for n in names if n in values), None) for values in fields)))
    layer.notes += [f"names are from {' or '.join(map(repr, used))}"] if used else []
    layer.notes += [f"crops are from {crop!r}"] if crop else []
    alone = layer.name if len(fields) == 1 else ""
    return [
        {"name": next(filter(None, map(values.get, names)), text_of(alone)), "crop": values.get(crop, "")}
        | ({"osm": "yes"} if from_osm else {})
        for values in fields
    ]


def _account(layer: Layer, kinds: list[str | None]) -> str:
    counts = Counter(filter(None, kinds))
    parts = [
        ", ".join(f"{kind.replace('_', '-')} {count}" for kind, count in counts.most_common()) or "nothing is used"
    ]
    empty = [
        values.get("name", f"feature {number}")
        for number, (shape, values) in enumerate(zip(layer.shapes, layer.properties, strict=True), start=1)
        if shape is None or shape.is_empty
    ]
    if empty:
        parts.append(f"left out for having no geometry: {', '.join(empty)}")
    if others := kinds.count(None) - len(empty):
        parts.append(f"{others} left out, with no `kind` or tag that says what they are to a vehicle")
    return f"{layer.origin}: {'; '.join(parts + layer.notes)}."


def features_of(layers: list[Layer], options: ReadOptions, settings: ReaderSettings) -> tuple[list[Feature], list[str]]:
    """The features, and a note on what each layer gave."""
    columns = {name for layer in layers for name in layer.columns}
    for given in (options.name_column, options.crop_column):
        if given and text_of(given).lower() not in columns:
            raise unknown("column", given, sorted(columns))
    sorter = Sorter(settings)
    implied = [sorter.implied(layer) for layer in layers]
    sorted_kinds = [sorter.kinds(layer, kind) for layer, kind in zip(layers, implied, strict=True)]
    with_areas = [index for index, layer in enumerate(layers) if 2 in shapely.get_dimensions(layer.shapes)]
    if with_areas and not any("field" in kinds for kinds in sorted_kinds):  # Then `high_wood` is a field's name.
        implied[with_areas[0]], sorted_kinds[with_areas[0]] = None, sorter.kinds(layers[with_areas[0]], None)
    features, notes = [], []
    for layer, kinds, assumed in zip(layers, sorted_kinds, implied, strict=True):
        if assumed not in (None, "field") and not all("kind" in values for values in layer.properties):
            layer.notes.append(f"its name or columns say that it holds the kind {assumed}")
        fields = [values for values, kind in zip(layer.properties, kinds, strict=True) if kind == "field"]
        named = iter(_named(fields, layer, options, settings))
        for number, (kind, shape, values) in enumerate(zip(kinds, layer.shapes, layer.properties, strict=True), 1):
            if kind:
                features.append(Feature(kind, shape, next(named) if kind == "field" else values, layer.origin, number))
        notes.append(_account(layer, kinds))
    return features, notes
