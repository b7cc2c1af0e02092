"""What every reader gives: shapes with properties, in the coordinates of the file. And the parser that XML needs."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Geometry

from acres_ros.core.errors import BadInput

WGS84 = "EPSG:4326"
SWATH_EDGE = "swath edge"  # A reader gives this property to a guidance line that runs between two swaths.

Properties = dict[str, str]  # By lower-case name. Empty values are left out.


class Part(NamedTuple):
    """How much of a large file is wanted. A reader may give more."""

    window: tuple[float, float, float, float] | None = None  # In longitude and latitude
    at_most: int | None = None  # Features of each layer
    places: bool = False  # Single places are wanted: a terminal's flags, a route's points, and each row of a table.


@dataclass
class Layer:
    name: str
    crs: Any  # None if the file names none
    shapes: list[Geometry | None]
    properties: list[Properties]
    origin: str = ""  # The file, and the layer if it has several, as messages name it
    notes: list[str] = field(default_factory=list)
    folders: tuple[str, ...] = ()  # Of KML: the layer's own, then those round it
    is_agopengps: bool = False
    is_recorded: bool = False  # A receiver's log, which may be of anything that it was carried along
    lists_points: bool = False  # Its points may be the corners of a field, or follow a lane.
    raster: str = ""  # The path of a file of elevation, as GDAL takes it. Such a layer has no shapes.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for values in self.properties for name in values))


def text_of(value: Any) -> str:
    """A value as its author typed it, on one line: GDAL turns a column of whole numbers with gaps into floats."""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.15g}"
    words = "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())
    return words if words.isprintable() else "".join(filter(str.isprintable, words))


def properties_of(values: Mapping[str, Any]) -> Properties:
    return {text_of(name).lower(): text for name, value in values.items() if (text := text_of(value))}


def layer_of(name: str, crs: Any, features: Iterable[tuple[Geometry | None, Mapping[str, Any]]]) -> Layer:
    pairs = list(features)
    return Layer(name, crs, [shape for shape, _ in pairs], [properties_of(values) for _, values in pairs])


def xml_root(path: Path, whole: bool = True) -> Element:
    """Unless `whole`, only the start of the file is read."""
    try:
        with path.open("rb") as file:
            return ElementTree.parse(file).getroot() if whole else next(ElementTree.iterparse(file, ["start"]))[1]
    except ElementTree.ParseError as error:
        raise BadInput(f"it is cut short or damaged, or not in the encoding that it declares ({error}).") from error
    except (LookupError, ValueError) as error:
        raise BadInput(f"its encoding cannot be read ({error}). Save it as UTF-8.") from error
