"""Finds the columns that hold a field's name and crop, and reads numbers."""

import math
import re
from functools import cache

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import Properties
from acres_ros.farm.settings import ReaderSettings


@cache
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def titled(columns: list[str], titles: list[str]) -> list[str]:
    """The columns that have one of these titles, in the order of the titles."""
    by_title = {_plain(name): name for name in reversed(columns)}
    return [by_title[title] for title in map(_plain, titles) if title in by_title]


def crop_column(rows: list[Properties], settings: ReaderSettings) -> str | None:
    """The shortest name that holds a word for crop, and text rather than codes or areas if there is such a one."""
    values = {name: value for row in rows for name, value in row.items()}
    found = [name for name in values if any(word in name for word in settings.crop_words)]
    return min(found, key=lambda name: (not any(map(str.isalpha, values[name])), len(name)), default=None)


def name_columns(rows: list[Properties], settings: ReaderSettings) -> list[str]:
    """The columns with a usual title, best first; else one that tells all fields apart and is not a measurement."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    if usual := titled(columns, settings.name_columns):
        return usual
    for name in sorted(columns, key=lambda name: "name" not in name):
        values = {row.get(name, "") for row in rows}
        says_so = "name" in name or _plain(name).endswith(("id", "ident", "nr", "no", "number"))
        if says_so and len(values) == len(rows) and all(values):
            return [name]
    return []


def number(properties: Properties, name: str, above: float = -math.inf) -> float | None:
    if name not in properties:
        return None
    text = properties[name].removesuffix("m").strip()
    try:
        value = float(text if re.search(r",\d{3}$", text) else text.replace(",", "."))  # 1,250 may be either.
    except ValueError:
        value = math.nan
    if not above < value < math.inf:
        bound = f" above {above:g}" if math.isfinite(above) else ""
        raise BadInput(f"its {name} must be a number{bound}, not {properties[name]!r}.")
    return value
