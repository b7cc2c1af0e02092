"""Decides what each feature is: by its `kind`, its OpenStreetMap tags, its layer's name or its shape."""

import difflib
import re

import shapely
from shapely import Geometry

from acres_ros.core.errors import BadInput, unknown
from acres_ros.farm.readers.columns import crop_column
from acres_ros.farm.readers.layer import Layer, Properties
from acres_ros.farm.settings import ReaderSettings
from acres_ros.farm.source import ObstacleKind

KINDS = ("field", "lane", "yard", "soil", "home", *ObstacleKind)
DIMENSIONS = {"field": 2, "yard": 2, "soil": 2, "lane": 1, "home": 0}
OSM_IDS = ("osm_id", "@id")
_IGNORED = "ignored"
_SHAPES = ("point", "line", "polygon")


def _word(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


class Sorter:
    def __init__(self, settings: ReaderSettings) -> None:
        self._settings = settings
        others = {word: kind for kind, words in settings.kind_words.items() for word in words}
        self._kinds = {kind: kind for kind in KINDS} | others
        self._kinds |= {f"{word}s": kind for word, kind in self._kinds.items()}
        self._tags: dict[tuple[str, str], tuple[int, str]] = {}
        for rank, (kind, tags) in enumerate(settings.osm_tags.items()):
            for key, _, values in (tag.partition("=") for tag in tags):
                self._tags.update({(key, value): (rank, kind) for value in values.split("|")})

    def implied(self, layer: Layer) -> str | None:
        """The kind that a layer's columns or the end of its name suggest for features that state none."""
        if {"mukey", "musym", "dry_strength", "wet_strength", *self._settings.drainage_columns} & set(layer.columns):
            return "soil"
        words = _word(layer.name).split("_")
        return self._kinds.get("_".join(words[-2:])) or self._kinds.get(words[-1])

    def _tagged(self, values: Properties, from_osm: bool) -> str | None:
        """In other files a column such as `building` may mean anything, so only `yes` matches a wildcard there."""
        anything = [(key, "*") for key, value in values.items() if value == "yes" or (from_osm and value != "no")]
        return min((self._tags[tag] for tag in (*values.items(), *anything) if tag in self._tags), default=(0, None))[1]

    def _stated(self, layer: Layer) -> list[str | None]:
        """A `kind` column that has nothing like our words, such as arable and pasture, is the user's own."""
        words = [_word(values.get("kind", "")) for values in layer.properties]
        if not any(difflib.get_close_matches(word, self._kinds, cutoff=0.75) for word in set(words)):
            return [None] * len(words)
        for number, (word, shape) in enumerate(zip(words, layer.shapes, strict=True), start=1):
            where, kind = f"Feature {number} of {layer.origin}", self._kinds.get(word, "")
            if word and not kind:
                raise BadInput(f"{where}: {unknown('kind', word, KINDS)}")
            if shape and kind in DIMENSIONS and DIMENSIONS[kind] != shapely.get_dimensions(shape):
                raise BadInput(f"{where}: a {kind} must be a {_SHAPES[DIMENSIONS[kind]]}, not a {shape.geom_type}.")
        return [self._kinds.get(word) for word in words]

    def _guess(self, shape: Geometry, values: Properties, implied: str | None, has_polygons: bool) -> str | None:
        dimensions, from_osm = shapely.get_dimensions(shape), any(name in values for name in OSM_IDS)
        kind = self._tagged(values, from_osm) or (None if from_osm else self._kinds.get(_word(values.get("type", ""))))
        if not kind and not (dimensions == 2 and implied != "soil" and crop_column([values], self._settings)):
            kind = implied  # A field with a crop may well be in a file called North Wood.
        if not kind and not from_osm:
            is_home = values.get("name", "").lower() == "home"
            kind = ("home" if is_home else None, None if has_polygons else "lane", "field")[dimensions]
        if kind == "lane" and dimensions == 2:
            return "yard"
        return kind if kind and kind != _IGNORED and DIMENSIONS.get(kind, dimensions) == dimensions else None

    def kinds(self, layer: Layer, implied: str | None) -> list[str | None]:
        """None for a feature that is left out. Lines beside fields, such as guidance lines, are not taken as lanes."""
        stated, dimensions = self._stated(layer), shapely.get_dimensions(layer.shapes)
        has_fields = any(size == 2 and kind in (None, "field") for kind, size in zip(stated, dimensions, strict=True))
        return [
            None if shape is None or shape.is_empty else kind or self._guess(shape, values, implied, has_fields)
            for shape, values, kind in zip(layer.shapes, layer.properties, stated, strict=True)
        ]
