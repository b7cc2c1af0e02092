"""What all formats share: their result, coordinates, names and XML."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from pyproj import Transformer

from acres_ros.core.records import Floats
from acres_ros.farm.readers.layer import text_of

_NOT_IN_NAMES = re.compile(r'[\\/:*?"<>|]')
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")


class Export(NamedTuple):
    files: dict[str, bytes]  # By their paths within the export
    summary: str
    notes: list[str]  # What the format cannot carry, and what the user must set


def lon_lat(to_wgs84: Transformer, points: Floats | list[tuple[float, float]]) -> Floats:
    return np.column_stack(to_wgs84.transform(*np.reshape(points, (-1, 2)).T.tolist()))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def distinct(names: Iterable[str], most: int) -> list[str]:
    """On one line, of at most so many characters, and different whatever their case."""
    taken: dict[str, str] = {}
    for name in map(text_of, names):
        short, number = name[:most].rstrip(), 1
        while short.casefold() in taken:
            number += 1
            short = f"{name[: most - len(f' ({number})')].rstrip()} ({number})"
        taken[short.casefold()] = short
    return list(taken.values())


def folder_name(name: str, most: int) -> str:
    """One that Windows takes too."""
    plain = _NOT_IN_NAMES.sub("_", text_of(name))[:most].strip(". ") or "Field"
    return f"_{plain}" if _DEVICES.match(plain) else plain


def renamings(names: Iterable[str], written: Iterable[str]) -> list[str]:
    return [f"the field {old!r} is named {new!r} there" for old, new in zip(names, written, strict=True) if old != new]


def child(parent: ElementTree.Element, tag: str, text: str | None = None, **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, attributes)
    element.text = text
    return element


def xml_bytes(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'.encode()
