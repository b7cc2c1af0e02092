"""Sorted features, in longitude and latitude, from all the layers of a farm."""

from collections import Counter
from typing import NamedTuple

import shapely
from shapely import Geometry

from acres_ros.core.errors import unknown
from acres_ros.farm.readers.columns import crop_column, name_columns
from acres_ros.farm.readers.kinds import Basis, Sorted, Sorter
from acres_ros.farm.readers.layer import Layer, Properties, text_of
from acres_ros.farm.readers.layout import sort_by_place, with_cells_merged
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.readers.osm_tags import OSM_IDS, is_from_osm
from acres_ros.farm.settings import FarmSettings, ReaderSettings

_LISTED = 8  # Names in one note


class Feature(NamedTuple):
    kind: str
    shape: Geometry
    values: Properties  # A field's are its `name` and `crop`, and `osm` if it is from OpenStreetMap
    origin: str
    number: int  # Within its layer, from 1


def _named(fields: list[Properties], layer: Layer, options: ReadOptions, settings: ReaderSettings) -> list[Properties]:
    name, crop = (text_of(given).lower() for given in (options.name_column, options.crop_column))
    from_osm = all(map(is_from_osm, fields))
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


def _account(layer: Layer, items: list[Sorted]) -> str:
    counts = Counter(item.kind for item in items if item.kind)
    parts = [
        ", ".join(f"{kind.replace('_', '-')} {count}" for kind, count in counts.most_common()) or "nothing is used"
    ]
    if empty := [item.name or item.label for item in items if not item.shape]:
        parts.append(f"left out for having no geometry: {', '.join(empty)}")
    if others := [item for item in items if item.shape and not item.kind and not item.is_noted]:
        labels = [item.label for item in others if item.name and not is_from_osm(item.values)]
        among = f", such as {_some(labels)}" if labels else ""
        parts.append(f"{len(others)} left out, with no `kind` or tag that says what they are to a vehicle{among}")
    by_name = (item for item in items if item.basis == Basis.NAME and item.kind not in (None, "field"))
    if named := [f"{item.label} ({item.kind})" for item in by_name]:
        parts.append(f"no field, by its name: {_some(named)}")
    if ringed := [item.label for item in items if item.kind and shapely.get_dimensions(item.drawn_as) in (0, 1)]:
        parts.append(f"the ground within its line or points: {_some(ringed)}")
    return f"{layer.origin}: {'; '.join(parts + layer.notes)}."


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:_LISTED]) + (f" and {len(labels) - _LISTED} more" if len(labels) > _LISTED else "")


def _sorted(layers: list[Layer], settings: FarmSettings) -> list[list[Sorted]]:
    """If nothing else gives fields, `high_wood.shp` does. A folder that is just `Woods` never does."""
    sorter, found = Sorter(settings), []
    implied, notes = [sorter.implied(layer) for layer in layers], [list(layer.notes) for layer in layers]
    for layer, noun in zip(layers, implied, strict=True):
        found.append(sorter.sort(layer, noun))
        if noun and noun.kind != "field" and any(i.kind == noun.kind and "kind" not in i.values for i in found[-1]):
            layer.notes.append(f"its name or columns say that it holds the kind {noun.kind}")
    for index, (layer, noun) in enumerate(zip(layers, implied, strict=True)):
        if not any(item.kind == "field" for items in found for item in items) and not (noun and noun.stands_alone):
            earlier, layer.notes = layer.notes, notes[index]
            items = sorter.sort(layer, None, needs_fields=True)
            if any(item.kind == "field" for item in items):
                found[index] = items
            else:
                layer.notes = earlier
    found = [with_cells_merged(items, settings) for items in found]
    sort_by_place([item for items in found for item in items], settings)
    return found


def features_of(layers: list[Layer], options: ReadOptions, settings: FarmSettings) -> tuple[list[Feature], list[str]]:
    """The features, and a note on what each layer gave."""
    columns = {name for layer in layers for name in layer.columns}
    for given in (options.name_column, options.crop_column):
        if given and text_of(given).lower() not in columns:
            raise unknown("column", given, sorted(columns))
    features, notes = [], []
    for layer, items in zip(layers, _sorted(layers, settings), strict=True):
        named = iter(_named([item.values for item in items if item.kind == "field"], layer, options, settings.readers))
        features += [
            Feature(
                item.kind, item.shape, next(named) if item.kind == "field" else item.values, layer.origin, item.number
            )
            for item in items
            if item.kind
        ]
        notes.append(_account(layer, items))
    return features, notes
