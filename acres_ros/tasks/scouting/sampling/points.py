"""Sample points, and the files that users keep them in."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from pyproj.exceptions import ProjError

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.readers.columns import titled
from acres_ros.farm.readers.coordinates import transformed
from acres_ros.farm.readers.files import read_paths
from acres_ros.farm.readers.layer import WGS84, Layer, Part, Properties
from acres_ros.farm.readers.names import words_of
from acres_ros.farm.shapes import coordinates
from acres_ros.farm.source import ObstacleKind
from acres_ros.runtime.settings import SamplingSettings

_NAME_TITLES = [
    *("name", "point_name", "sample_name", "label", "sample_id", "point_id", "sample", "point", "site", "station"),
    *("waypoint", "id", "ident", "no", "nr", "number", "title"),
]
_DWELL_WORDS, _SECOND_WORDS = {"dwell", "wait"}, {"s", "sec", "secs", "second", "seconds"}
_KINDS_OF_THE_MAP = ("home", "dock", "gate", *ObstacleKind)  # A farm's own file may hold the sample points too.


class SamplePoint(NamedTuple):
    name: str
    field: str  # The one that it lies in, or else the nearest. Off the map it has none.
    x_m: float
    y_m: float
    lon_deg: float
    lat_deg: float
    dwell_s: float

    @property
    def place(self) -> Floats:
        return np.array([self.x_m, self.y_m])


def require_few(count: int, settings: SamplingSettings, source: str, advice: str) -> None:
    if count > settings.most_points:
        raise BadInput(f"{source} has more than {settings.most_points} points, the most for one mission. {advice}")


def _dwell_column(layer: Layer) -> str | None:
    """One in another unit, or in none, must not pass for seconds or be overlooked."""
    named = [name for name in layer.columns if _DWELL_WORDS.intersection(words_of(name))]
    for name in named:
        if (rest := set(words_of(name)) - _DWELL_WORDS - {"time", "in"}) and rest <= _SECOND_WORDS:
            return name
    if named:
        raise BadInput(f"{layer.origin} has a column {named[0]!r}. Give the wait in seconds, as `dwell_s`.")
    return None


def _dwell_s(text: str, who: str, settings: SamplingSettings) -> float:
    digits = re.sub(r" ?(s|secs?|seconds?)$", "", text.lstrip("'"), flags=re.IGNORECASE)
    is_plain = re.fullmatch(r"\+?\d*[.,]?\d+([eE]\+?\d+)?", digits) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits)
    if not is_plain or (dwell_s := float(digits.replace(",", "."))) > settings.longest_dwell_s:
        raise BadInput(f"{who} has {text!r} as its dwell_s. It needs seconds, from 0 to {settings.longest_dwell_s:g}.")
    return dwell_s


def _places_in(layers: list[Layer], dimensions: int) -> list[tuple[Layer, Floats, Properties]]:
    """The coordinates of each shape that is a point (0) or a line (1)."""
    is_map = any(shapely.get_dimensions(layer.shapes).max(initial=0) == 2 for layer in layers)
    others = _KINDS_OF_THE_MAP if is_map else ()
    return [
        (layer, coordinates(shape), values)
        for layer in layers
        for shape, values in zip(layer.shapes, layer.properties, strict=True)
        if shapely.get_dimensions(shape) == dimensions and values.get("kind", "").lower() not in others
    ]


def _in_degrees(layer: Layer, places: Floats, who: str) -> Floats:
    try:
        degrees = coordinates(transformed(list(shapely.points(places)), layer.crs, WGS84)) if layer.crs else places
    except ProjError as error:
        raise BadInput(f"The coordinate system of {layer.origin} cannot be used ({error}).") from error
    if not (np.abs(degrees) <= (180, 90)).all():
        raise BadInput(
            f"{who} lies at ({places[0, 0]:.10g}, {places[0, 1]:.10g}), which is no longitude and latitude. "
            "Give WGS84 degrees, or a file that names its coordinate system."
        )
    return degrees


def _told_apart(names: list[str]) -> list[str]:
    """A release names its point, so no two may share a name."""
    taken, counts, distinct = set(names), Counter[str](), list[str]()
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} ({counts[name]})" in taken:
            counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct


def _on_the_map(farm: Farm, degrees: Floats, path: Path) -> Floats:
    def metres(of: Floats) -> Floats:
        return np.column_stack(farm.datum.to_wgs84().transform(of[:, 0], of[:, 1], direction="INVERSE"))

    if not shapely.contains_xy(farm.frame, places := metres(degrees)).any():
        is_swapped = shapely.contains_xy(farm.frame, metres(degrees[:, ::-1])).any()
        raise BadInput(
            f"No point of {path} lies on the map of {farm.name}, whose middle is at longitude {farm.datum.lon_deg} and "
            f"latitude {farm.datum.lat_deg}. "
            + ("Its latitudes and longitudes seem swapped." if is_swapped else "Give their farm as `farm`.")
        )
    return np.nan_to_num(places, posinf=math.tau * 1e7, neginf=-math.tau * 1e7)  # The far side of the globe


def read_points(path: Path, farm: Farm, settings: SamplingSettings) -> list[SamplePoint]:
    """In the file's order. A file that has lines and no points gives their vertices."""
    if not path.exists():
        raise BadInput(f"The file of points {path} does not exist.")
    layers = [layer for source in read_paths([path], Part(places=True)) for layer in source]
    for layer in layers:
        for shape, values in zip(layer.shapes, layer.properties, strict=True):
            if not len(coordinates(shape)):
                raise BadInput(f"{layer.origin} gives no place for {', '.join(values.values()) or 'a feature'!r:.80}.")
    found = _places_in(layers, 0) or _places_in(layers, 1)
    if not (count := sum(len(places) for _, places, _ in found)):
        raise BadInput(f"{path} holds no points. To lay points out in fields, use `pattern`.")
    require_few(count, settings, str(path), "Split the file.")
    columns = {id(layer): (titled(layer.columns, _NAME_TITLES), _dwell_column(layer)) for layer, _, _ in found}
    names, degrees, dwells_s = list[str](), list[Floats](), list[float]()
    for layer, places, values in found:
        titles, dwell = columns[id(layer)]
        name, first = next((values[title] for title in titles if title in values), ""), len(names) + 1
        who = f"The point {name or first!r} of {layer.origin}"
        if name:
            names += [name] if len(places) == 1 else [f"{name} {number + 1}" for number in range(len(places))]
        else:
            names += map(str, range(first, first + len(places)))
        degrees.append(_in_degrees(layer, places, who))
        dwells_s += [_dwell_s(values[dwell], who, settings) if dwell in values else settings.dwell_s] * len(places)
    metres = _on_the_map(farm, np.vstack(degrees), path)
    nearest = shapely.STRtree([field.shape for field in farm.fields]).nearest(shapely.points(metres))
    fields = [
        farm.fields[n].id if shapely.contains_xy(farm.frame, *at) else "" for n, at in zip(nearest, metres, strict=True)
    ]
    return [
        SamplePoint(name, field, *numbers)
        for name, field, numbers in zip(
            _told_apart(names), fields, np.column_stack([metres, np.vstack(degrees), dwells_s]).tolist(), strict=True
        )
    ]
