"""Decides what each feature is: by its `kind`, its tags or class, its layer's name, its own name or its shape."""

import difflib
import re
from dataclasses import dataclass
from enum import Enum, auto

import shapely
from shapely import Geometry, LineString, MultiPoint

from acres_ros.core.errors import BadInput, unknown
from acres_ros.farm.readers.columns import crop_column, titled
from acres_ros.farm.readers.layer import Layer, Properties
from acres_ros.farm.readers.names import KINDS, SINGLE_POINTS, Noun, Vocabulary, words_of
from acres_ros.farm.readers.osm_tags import Tags, is_from_osm
from acres_ros.farm.readers.outlines import (
    area_of_corners,
    area_within,
    is_trace,
    with_points_grouped,
    with_points_joined,
)
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import coordinates

DIMENSIONS = {
    "field": (2,),
    "yard": (2,),
    "open": (2,),
    "soil": (2,),
    "lane": (1,),
    "guidance": (1,),
    "home": (0,),
    "gate": (0, 1),
    "dock": (0, 1),
}
_IGNORED = "ignored"
_SHAPES = ("point", "line", "polygon")
_MOWER_AREAS = {"operation": "field", "navigation": "yard"}  # OpenMowerNext takes any other polygon for an exclusion.
_AREAS = ("field", "yard", "building", "water", "wood", "closed", "no_go")


class Basis(Enum):
    """What a feature's kind rests on."""

    STATED = auto()  # Its `kind` or its tags
    CLASS = auto()  # Another column, or its layer
    NAME = auto()
    SHAPE = auto()


@dataclass
class Sorted:
    kind: str | None  # None if it is left out
    basis: Basis
    shape: Geometry
    values: Properties
    layer: Layer
    number: int  # Within its layer, from 1
    drawn_as: Geometry | None = None  # What the source has, if its area was made from a line, points or cells
    is_noted: bool = False  # A note says why it is left out.

    @property
    def name(self) -> str:
        return self.values.get("name", "")

    @property
    def label(self) -> str:
        return repr(self.name) if self.name else f"feature {self.number}"

    def leave_out(self, reason: str) -> None:
        self.kind, self.is_noted = None, True
        self.layer.notes.append(f"{self.label} {reason}")


def _word(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _is_line(shape: Geometry, layer: Layer) -> bool:
    return bool(shapely.get_dimensions(shape) == 1) or (layer.lists_points and isinstance(shape, MultiPoint))


class Sorter:
    def __init__(self, settings: FarmSettings) -> None:
        self._settings, self._tags, self._words = settings, Tags(settings), Vocabulary(settings)

    def implied(self, layer: Layer) -> Noun | None:
        """The kind that a layer's columns, its folders or its name suggest for features that state none."""
        soil_columns = {"mukey", "musym", "dry_strength", "wet_strength", *self._settings.readers.drainage_columns}
        if soil_columns & set(layer.columns):
            return Noun("soil", "", False)
        for name in layer.folders or (layer.name,):
            if self._words.says_guidance(name):
                return Noun("guidance", "", False)
            if layer.folders and (noun := self._words.noun(name)):
                return None if noun.kind == "home" else noun
        if layer.is_recorded and re.search(r"track(?!s)", layer.name, re.IGNORECASE):  # As a receiver names any log
            return None
        words = _word(layer.name).split("_")
        for word in ("_".join(words[-2:]), words[-1]):
            if word in self._words.kinds:
                return Noun(self._words.kinds[word], word, False)
        noun = self._words.noun(layer.name)
        return noun._replace(stands_alone=False) if noun and noun.stands_alone and noun.kind != "home" else None

    def _implied_of(self, shape: Geometry, values: Properties, layer: Layer, noun: Noun | None) -> str | None:
        """A folder such as `Mill Lane` or `Manor House` may hold the fields beside it."""
        if noun and noun.kind == "guidance" and not _is_line(shape, layer):
            return None
        may_be_a_place = layer.folders and noun and noun.word and not noun.stands_alone and not noun.word.endswith("s")
        if noun and may_be_a_place and shapely.get_dimensions(shape) == 2:
            own = self._words.noun_in(values, self._settings.names.name_columns)
            if (own and own.kind == "field") or not self._words.fits(noun, shape):
                return None
        return noun.kind if noun else None

    def _stated(self, layer: Layer) -> list[str | None]:
        """A `kind` column that has nothing like our words, such as arable and pasture, is the user's own."""
        words = [_word(values.get("kind", "")) for values in layer.properties]
        if not any(difflib.get_close_matches(word, self._words.kinds, cutoff=0.75) for word in set(words)):
            return [None] * len(words)
        for number, word in enumerate(words, start=1):
            if word and word not in self._words.nouns:
                raise BadInput(f"Feature {number} of {layer.origin}: {unknown('kind', word, KINDS)}")
        return [self._words.nouns.get(word) for word in words]

    def _coded(self, layer: Layer) -> list[str | None]:
        """The classes of USDA's Common Land Units and of OpenMowerNext's areas."""
        names, rows = self._settings.names, layer.properties
        if columns := titled(layer.columns, names.clu_columns):
            codes = [values.get(columns[0], "").lstrip("0") for values in rows]
            kinds = {str(code): kind for kind, listed in names.clu_kinds.items() for code in listed}
            if any(code.isdigit() for code in codes):
                return [kinds.get(code, _IGNORED) for code in codes]
        types, is_area = [_word(values.get("type", "")) for values in rows], shapely.get_dimensions(layer.shapes) == 2
        if "operation" in types:
            return [
                _MOWER_AREAS.get(word, "no_go") if area else None for word, area in zip(types, is_area, strict=True)
            ]
        return [None] * len(rows)

    def _has_crop(self, values: Properties) -> bool:
        column = crop_column([values], self._settings.readers)
        return column is not None and "_".join(words_of(values[column])) not in self._settings.names.no_crops

    def _is_called_guidance(self, values: Properties, titles: list[str]) -> bool:
        return any(self._words.says_guidance(values[title]) for title in titled(list(values), titles))

    def _told(self, shape: Geometry, values: Properties, implied: str | None) -> tuple[str | None, Basis]:
        """What anything but its name and shape says."""
        if (kind := self._tags.kind(shape, values)) or is_from_osm(values):
            return kind or implied, Basis.STATED
        if shapely.get_dimensions(shape) < 2 and self._is_called_guidance(values, self._settings.names.class_columns):
            return "guidance", Basis.CLASS
        if noun := self._words.noun_in(values, self._settings.names.class_columns):
            is_exact = noun.stands_alone or shapely.get_dimensions(shape) < 2
            if is_exact or not self._has_crop(values):
                return noun.kind, Basis.CLASS
        if implied != "soil" and shapely.get_dimensions(shape) == 2 and self._has_crop(values):
            # A field with a crop may well be in a file called North Wood, but `Woodland` is no crop.
            cover = self._words.noun(values[str(crop_column([values], self._settings.readers))])
            is_no_crop = cover and cover.stands_alone and cover.kind in ("wood", "water")
            return cover.kind if cover and is_no_crop else "field", Basis.CLASS
        return (None, Basis.SHAPE) if implied in (None, "field") else (implied, Basis.CLASS)

    def _named(self, shape: Geometry, item: Sorted, needs_fields: bool) -> str | None:
        names, dimensions = self._settings.names, shapely.get_dimensions(shape)
        own_titles = set(self._settings.readers.name_columns) - {*names.name_columns, "id"}
        noun = self._words.noun_in(item.values, names.name_columns)
        if dimensions == 2 and not noun and titled(list(item.values), list(own_titles)):
            return "field"
        if noun is None or noun.kind == "soil" or (needs_fields and not noun.stands_alone):
            return None
        if noun.kind == "home":  # A receiver's `Home` may be its owner's, miles away.
            is_home = dimensions == 0 and item.name.lower() == "home"
            return ("dock" if item.layer.is_recorded else "home") if is_home else None
        if dimensions == 2:
            return (
                noun.kind if noun.kind not in ("gate", "dock", "guidance") and self._words.fits(noun, shape) else None
            )
        if dimensions == 1:  # Google Earth calls any line `Untitled Path`.
            is_unnamed = "untitled" in words_of(item.name)
            return None if is_unnamed or noun.kind in ("field", "yard", "building", "closed") else noun.kind
        return noun.kind if noun.kind in ("tree", "building", "gate", "dock", "no_go") else None

    def _guess(self, item: Sorted, has_fields: bool, needs_fields: bool) -> None:
        """By name, else by shape. Lines beside fields may be anything, and are not taken as lanes."""
        shape, layer = item.shape, item.layer
        if _is_line(shape, layer) and self._is_called_guidance(item.values, self._settings.names.name_columns):
            item.kind, item.basis = "guidance", Basis.NAME
            return
        area = area_within(shape, layer, self._settings)
        if not area and needs_fields and layer.is_recorded and not is_trace(shape, self._settings):
            area = area_of_corners(shape)  # A route that does not return to its first corner
        if area:
            named = self._named(area, item, needs_fields)
            as_line = self._named(area.boundary, item, needs_fields)
            # A field may be named after its lane, and a receiver calls any recording `Track 1`.
            if as_line == "lane" and not re.fullmatch(r"(?i)((farm|ring) )?(lane|road)[\W\d]*|farm track", item.name):
                as_line = None
            if named in _AREAS or not as_line:
                item.shape, item.drawn_as = area, shape
                item.kind, item.basis = (named, Basis.NAME) if named in _AREAS else ("field", Basis.SHAPE)
            else:
                item.kind, item.basis = as_line, Basis.NAME
            return
        is_list = layer.lists_points and shapely.get_num_geometries(shape) > 1
        if named := self._named(LineString(coordinates(shape)) if is_list else shape, item, needs_fields):
            item.kind, item.basis = named, Basis.NAME
        elif isinstance(shape, MultiPoint) and layer.lists_points and not is_trace(shape, self._settings):
            if item.name:
                item.kind = "field"  # Which is refused, with the reason
            else:
                item.leave_out("has points that go round no area in their order")
        else:
            item.kind = (None, None if has_fields else "lane", "field")[shapely.get_dimensions(shape) + is_list]

    def _settle(self, item: Sorted, is_stated: bool) -> None:
        """Gives a feature the shape that its kind needs, or leaves it out."""
        kind, shape, where = item.kind or _IGNORED, item.shape, f"Feature {item.number} of {item.layer.origin}"
        if not item.drawn_as and kind not in (*SINGLE_POINTS, _IGNORED):
            is_class = item.basis == Basis.CLASS or item.layer.lists_points
            may_close = kind in ("field", "yard") or (kind in _AREAS and is_class)
            if may_close and not is_from_osm(item.values) and (area := area_within(shape, item.layer, self._settings)):
                item.shape, item.drawn_as = area, shape
            elif item.layer.lists_points:
                item.shape = with_points_joined(shape, kind in ("field", "yard"), f"{item.layer.origin}, {item.label}")
        dimensions = shapely.get_dimensions(item.shape)
        if kind == "lane" and dimensions == 2 and not is_stated:
            item.kind = "yard"
        elif kind == _IGNORED or dimensions not in DIMENSIONS.get(kind, (dimensions,)):
            if is_stated:
                needed = _SHAPES[DIMENSIONS[kind][0]]
                raise BadInput(f"{where}: a {kind} must be a {needed}, not a {_SHAPES[dimensions]}.")
            item.kind = None

    def sort(self, layer: Layer, implied: Noun | None, needs_fields: bool = False) -> list[Sorted]:
        """With `needs_fields`, a name such as `High Wood` says nothing, and only one such as `Wood 2` does."""
        layer = self._tags.untangled(layer)
        if layer.lists_points and not self._words.is_point(implied):
            titles = self._settings.names.class_columns + self._settings.names.name_columns
            is_guidance = (implied is not None and implied.kind == "guidance") or all(
                self._is_called_guidance(values, titles) for values in layer.properties
            )
            layer = with_points_grouped(layer, self._words, self._settings, least=2 if is_guidance else 3)
        stated, coded, dimensions = self._stated(layer), self._coded(layer), shapely.get_dimensions(layer.shapes)
        has_fields = any(size == 2 and kind in (None, "field") for kind, size in zip(stated, dimensions, strict=True))
        has_fields, items = has_fields or (implied is not None and implied.kind == "field"), []
        for index, (shape, values) in enumerate(zip(layer.shapes, layer.properties, strict=True)):
            items.append(item := Sorted(None, Basis.STATED, shape, values, layer, index + 1))
            if shape is None or shape.is_empty:
                continue
            if stated[index] or coded[index]:
                item.kind, item.basis = stated[index] or coded[index], Basis.STATED if stated[index] else Basis.CLASS
            else:
                item.kind, item.basis = self._told(shape, values, self._implied_of(shape, values, layer, implied))
            if item.basis == Basis.SHAPE:
                self._guess(item, has_fields, needs_fields)
            self._settle(item, bool(stated[index]))
        return items
