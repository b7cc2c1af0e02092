"""CSV as spreadsheets save it: a shape in WKT on each row, or a point's coordinates."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from shapely import Point

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of
from acres_ros.farm.readers.names import words_of
from acres_ros.farm.readers.wkt import shapes_in

_DELIMITERS = ",;\t|"
_HEAD_ROWS = 50  # The header is among these.
_NAME_WORDS = 2
_MAX_CELL = 2**30
_LONGITUDES = {"lon", "long", "lng", "longitude", "longitud", "langengrad", "lange", "laenge", "lengtegraad"}
_LATITUDES = {"lat", "latitude", "latitud", "breitengrad", "breite", "breedtegraad"}
_EASTINGS, _NORTHINGS = {"x", "easting", "east", "rechtswert"}, {"y", "northing", "north", "hochwert"}
_WKT = re.compile(r"\s*(SRID=\d+;)?\s*(MULTI)?(POLYGON|LINESTRING|POINT|GEOMETRYCOLLECTION)\s*(Z|M|ZM)?\s*\(", re.I)
_NO_RECORD = re.compile(r"#( .*|\D*)|(grand |sub)?(totals?|sum|summe|average|mean):?", re.I)  # As a row's first cell
_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(rf"([NSEW+-]?) ?{_PART}(?:(?: ?[°o˚:] ?| ){_PART}(?:(?: ?' ?|[: ]){_PART})?)?[°o˚'\" ]*([NSEW]?)")
_PLAIN_MARKS = str.maketrans("\u2212\u2013\u2032\u2019\u2033\u201d\u00ba", "--''\"\"°")

Row = tuple[int, list[str]]  # With the number of its last line


class _Header(NamedTuple):
    delimiter: str
    line: int
    titles: list[str]
    columns: tuple[int, ...]  # Of the WKT, or of x and y
    in_degrees: bool = False


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _column(titles: list[str], words: set[str]) -> int | None:
    """The shortest title with such a word: `Lat`, `GPS latitude (deg)`."""
    found = [index for index, title in enumerate(titles) if not words.isdisjoint(words_of(title))]
    return min(found, key=lambda index: len(titles[index]), default=None)


def _headers(text: str, delimiter: str) -> Iterator[_Header]:
    above: Row = (0, [])
    for line, cells in islice(_rows(text, delimiter), _HEAD_ROWS):
        for index, cell in enumerate(cells):
            if _WKT.match(cell):
                yield _Header(delimiter, *above, (index,))
                return
        for across, up in ((_LONGITUDES, _LATITUDES), (_EASTINGS, _NORTHINGS)):
            x, y = _column(cells, across), _column(cells, up)
            if x is not None and y is not None and x != y:
                yield _Header(delimiter, line, cells, (x, y), across is _LONGITUDES)
        if sum(map(bool, cells)) >= sum(map(bool, above[1])):
            above = line, cells


def _header(text: str) -> _Header:
    """Shapes go before points, which may be only their centres, and the delimiter that gives most titles is right."""
    found = [header for delimiter in _DELIMITERS for header in _headers(text, delimiter)]
    if not found:
        raise BadInput("it has no column of WKT, and no header row with latitude and longitude, or x and y.")
    return max(found, key=lambda each: (len(each.columns) == 1, each.in_degrees, sum(map(bool, each.titles))))


def _degrees(cell: str, hemispheres: str) -> float:
    """Decimal, or with minutes and seconds, and with a sign or a hemisphere."""
    if not (match := _ANGLE.fullmatch(cell)):
        return float(cell.replace(",", "."))
    before, *parts, after = match.groups()
    if (before and after) or before + after not in ("", "+", "-", *hemispheres):
        raise ValueError(cell)
    values = [float(part.replace(",", ".")) for part in parts if part]
    if max(values[1:], default=0.0) >= 60:
        raise ValueError(cell)
    size = sum(value / 60**place for place, value in enumerate(values))
    return -size if before + after in ("-", hemispheres[1]) else size


def _metres(cell: str) -> float:
    """Of two marks, the last is the decimal one. `512,345` may be either, and is refused."""
    text = re.sub(r"[ ']|m$", "", cell)
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(cell)
    if marks := re.fullmatch(r"-?\d{1,3}([.,])\d{3}(\1\d{3})*(?:(?!\1)[.,]\d*|\1\d{3})", text):
        text = text.replace(marks[1], "")
    return float(text.replace(",", "."))


def _point(line: int, cells: list[str], header: _Header) -> Point:
    place = []
    for column, hemispheres in zip(header.columns, ("EW", "NS"), strict=True):
        cell = unicodedata.normalize("NFKC", cells[column].translate(_PLAIN_MARKS)).lstrip("'")
        try:
            place.append(_degrees(cell, hemispheres) if header.in_degrees else _metres(cell))
        except ValueError:
            place.append(math.nan)
        if not math.isfinite(place[-1]):
            raise BadInput(
                f"line {line} has {repr(cells[column]) if cells[column] else 'nothing'} as its "
                f"{header.titles[column]}. It needs a plain number, such as -12.3456."
            )
    return Point(place)


def _records(text: str, header: _Header, lists_places: bool) -> Iterator[Row]:
    """The rows that have a place. Others are notes, units, totals or the header again.

    In a list of places, a word or two are a name whose place is missing.
    """
    for line, cells in _rows(text, header.delimiter):
        if line <= header.line or cells == header.titles:
            continue
        if header.titles and any(cells[len(header.titles) :]):
            raise BadInput(
                f"line {line} has more cells than the header. Put a value with {header.delimiter!r} in quotes."
            )
        cells += [""] * (max(header.columns) + 1 - len(cells))
        places = [cells[column] for column in header.columns]
        is_note = sum(map(bool, cells)) == 1 and not _WKT.match(places[0]) and not re.match(r"-?\d", "".join(places))
        is_note &= not (lists_places and len("".join(cells).split()) <= _NAME_WORDS)
        is_units = len(places) == 2 and all(places) and not re.search(r"[\d#]", "".join(places))
        if not is_note and not is_units and not _NO_RECORD.fullmatch(cells[0]):
            yield line, cells


def read_table(path: Path, part: Part) -> list[Layer]:
    csv.field_size_limit(_MAX_CELL)
    try:
        header = _header(text := path.read_text(encoding="utf-8-sig"))
        records = list(_records(text, header, part.places))
    except csv.Error as error:
        raise BadInput(f"it is not CSV ({error}).") from error
    values = [
        {
            title: cell
            for index, (title, cell) in enumerate(zip(header.titles, cells, strict=False))
            if index not in header.columns
        }
        for _, cells in records
    ]
    if len(header.columns) == 2:
        points = [_point(line, cells, header) for line, cells in records]
        layer = layer_of(path.stem, WGS84 if header.in_degrees else None, zip(points, values, strict=True))
        return [replace(layer, is_recorded=True, lists_points=True)]
    shapes, systems = [], set()
    for line, cells in records:
        try:
            found, crs = shapes_in(cells[header.columns[0]])
        except BadInput as error:
            raise BadInput(f"line {line}: {error}") from error
        shapes.append(found[0] if found else None)
        systems |= {crs} - {None}
    if len(systems) > 1:
        raise BadInput(f"it mixes the systems {', '.join(sorted(map(str, systems)))}.")
    return [layer_of(path.stem, next(iter(systems), None), zip(shapes, values, strict=True))]
