"""Where a machine drove, from the time logs (TLG) of ISO 11783-10 task data.

A log is two files. The XML header lists the attributes of a record: an empty one is in each record of the binary file,
and one with a value holds for all records. Each record ends with some process values, each with the index of its DLV
element in the header.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.readers.files import naming_errors
from acres_ros.farm.readers.isoxml import boundary_of, elements_of, files_beside
from acres_ros.farm.readers.layer import text_of, xml_root

# The attributes of a position (PTN) in the order of a record, with their `struct` codes: north, east, up, status,
# PDOP, HDOP, satellites, UTC time and UTC date
_POSITION_CODES = {"A": "i", "B": "i", "C": "i", "D": "B", "E": "H", "F": "H", "G": "B", "H": "I", "I": "H"}
_NORTH, _EAST, _STATUS = "A", "B", "D"
_NO_FIX = (0, 14)  # No GNSS, and an error. Terminals give 15, "not available", with good positions.
_VALUE = struct.Struct("<Bi")
_NOT_AVAILABLE = 2**31 - 1
_WIDTH_MM, _FUEL_ML = "0043", "0094"  # Of the data dictionary: the actual working width, and the total fuel used
_UNITS_PER_DEGREE = 1e7
_DAY_S = 86400


class TimeLog(NamedTuple):
    times_s: Floats  # On the terminal's clock, since the start of 1980
    places: Floats  # Longitude and latitude
    width_m: float | None = None  # The largest at which it worked
    fuel_l: float | None = None  # By the machine's own counter


class LoggedField(NamedTuple):
    id: str  # Such as PFD3
    name: str
    code: str
    boundary: Geometry  # In longitude and latitude. It is empty if the field has none.


class LoggedTask(NamedTuple):
    id: str  # Such as TSK1
    name: str
    started: str  # Such as 2020-01-02 17:30, on the terminal's clock
    field: LoggedField | None
    logs: list[str]  # Such as TLG00001


def _records(content: bytes, logged: list[str]) -> Iterator[tuple[float, dict[str, int], bytes]]:
    """The time, the position and the values. A last record that was cut short, as by a loss of power, is left out."""
    record, offset = struct.Struct(f"<IH{''.join(_POSITION_CODES[name] for name in logged)}B"), 0
    while offset + record.size <= len(content):
        time_ms, day, *numbers, count = record.unpack_from(content, offset)
        start, offset = offset + record.size, offset + record.size + count * _VALUE.size
        values = content[start:offset] if offset <= len(content) else b""
        yield day * _DAY_S + time_ms / 1000, dict(zip(logged, numbers, strict=True)), values


def _place(position: dict[str, int]) -> tuple[float, float] | None:
    if _NORTH not in position or _EAST not in position or position.get(_STATUS) in _NO_FIX:
        return None
    lon_deg, lat_deg = position[_EAST] / _UNITS_PER_DEGREE, position[_NORTH] / _UNITS_PER_DEGREE
    return (lon_deg, lat_deg) if abs(lon_deg) <= 180 and abs(lat_deg) <= 90 and (lon_deg or lat_deg) else None


def _read_log(header: Element, content: bytes) -> TimeLog:
    position, kinds = header.find("PTN"), [value.get("A", "").upper() for value in header.findall("DLV")]
    logged = [name for name in _POSITION_CODES if position is not None and position.get(name) == ""]
    wanted = {index for index, kind in enumerate(kinds) if kind in (_WIDTH_MM, _FUEL_ML)}
    fixes, series = [], defaultdict[int, list[int]](list)
    for time_s, numbers, values in _records(content, logged):
        if place := _place(numbers):
            fixes.append((time_s, *place))
        for index, value in _VALUE.iter_unpack(values):
            if index in wanted and 0 < value < _NOT_AVAILABLE:
                series[index].append(value)
    # A width is logged when it changes, as for a last narrow strip. A fuel counter may be reset on the way.
    widths_m = [max(own) / 1e3 for index, own in series.items() if kinds[index] == _WIDTH_MM]
    fuels_l = [float(np.diff(own).clip(0).sum()) / 1e3 for index, own in series.items() if kinds[index] == _FUEL_ML]
    table = np.array(fixes, float).reshape(-1, 3)
    return TimeLog(table[:, 0], table[:, 1:], max(widths_m, default=None), max(fuels_l, default=None))


def read_time_log(path: Path, name: str) -> TimeLog:
    """The log of this name beside a file. It has the records that have a fix, so one without positions has none."""
    beside, names = files_beside(path), [f"{name}.{suffix}".upper() for suffix in ("XML", "BIN")]
    if missing := [each for each in names if each not in beside]:
        raise BadInput(f"its time log {missing[0]} is not beside it. Give the whole TASKDATA folder.")
    with naming_errors(beside[names[0]].name):
        if (header := xml_root(beside[names[0]])).tag != "TIM":
            raise BadInput(f"it starts with <{header.tag}>, and the header of a time log starts with <TIM>.")
    return _read_log(header, beside[names[1]].read_bytes())


def read_logged_tasks(path: Path) -> list[LoggedTask]:
    """The tasks of a TASKDATA.XML that have a time log."""
    elements, tasks = elements_of(path, ("PFD", "TSK")), []
    fields = {element.get("A"): element for element in elements if element.tag == "PFD"}
    for task in (element for element in elements if element.tag == "TSK" and element.find("TLG") is not None):
        field, logs = None, [log.get("A", "") for log in task.findall("TLG")]
        if (own := fields.get(task.get("E"))) is not None:
            field = LoggedField(text_of(own.get("A")), text_of(own.get("C")), text_of(own.get("B")), boundary_of(own))
        # Type 1 is a time that was only planned.
        starts = [text_of(each.get("A"))[:16].replace("T", " ") for each in task.findall("TIM") if each.get("D") != "1"]
        tasks.append(LoggedTask(text_of(task.get("A")), text_of(task.get("B")), min(starts, default=""), field, logs))
    return tasks
