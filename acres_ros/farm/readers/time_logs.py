"""Where a machine drove, from the time logs (TLG) of ISO 11783-10 task data.

A log is two files. The XML header lists the attributes of a record: an empty one is in each record of the binary file,
and one with a value holds for all records. Each record ends with a count of process values, which are skipped here.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.readers.isoxml import boundary_of, elements_of, files_beside
from acres_ros.farm.readers.layer import xml_root

# The attributes of a position (PTN) in the order of a record, with their `struct` codes: north, east, up, status,
# PDOP, HDOP, satellites, UTC time and UTC date
_POSITION_CODES = {"A": "i", "B": "i", "C": "i", "D": "B", "E": "H", "F": "H", "G": "B", "H": "I", "I": "H"}
_NORTH, _EAST, _STATUS = "A", "B", "D"
_NO_FIX = (0, 14)  # No GNSS, and an error. Terminals give 15, "not available", with good positions.
_VALUE_BYTES = 5  # A process value's index and its 32 bits
_UNITS_PER_DEGREE = 1e7
_DAY_S = 86400


class TimeLog(NamedTuple):
    times_s: Floats  # On the terminal's clock, since the start of 1980
    places: Floats  # Longitude and latitude


class LoggedField(NamedTuple):
    id: str  # Such as PFD3
    boundary: Geometry  # In longitude and latitude
    logs: list[TimeLog]  # Of all its tasks, in the order of the file


def _fixes(content: bytes, logged: list[str]) -> Iterator[tuple[float, float, float]]:
    """Time, longitude and latitude. A last record that was cut short, as by a loss of power, is left out."""
    record, offset = struct.Struct(f"<IH{''.join(_POSITION_CODES[name] for name in logged)}B"), 0
    while offset + record.size <= len(content):
        time_ms, day, *numbers, values = record.unpack_from(content, offset)
        offset += record.size + values * _VALUE_BYTES
        position = dict(zip(logged, numbers, strict=True))
        lon_deg, lat_deg = position[_EAST] / _UNITS_PER_DEGREE, position[_NORTH] / _UNITS_PER_DEGREE
        is_on_earth = abs(lon_deg) <= 180 and abs(lat_deg) <= 90 and (lon_deg, lat_deg) != (0, 0)
        if is_on_earth and position.get(_STATUS) not in _NO_FIX:
            yield day * _DAY_S + time_ms / 1000, lon_deg, lat_deg


def read_time_log(header: Path, records: Path) -> TimeLog:
    """The records that have a fix. A log without positions has none."""
    try:
        position = xml_root(header).find("PTN")
    except BadInput as error:
        raise BadInput(f"{header.name}: {error}") from error
    logged = [name for name in _POSITION_CODES if position is not None and position.get(name) == ""]
    fixes = list(_fixes(records.read_bytes(), logged)) if _NORTH in logged and _EAST in logged else []
    table = np.array(fixes, float).reshape(-1, 3)
    return TimeLog(table[:, 0], table[:, 1:])


def read_logged_fields(path: Path) -> list[LoggedField]:
    """The fields of a TASKDATA.XML that a task with a time log names."""
    elements, beside = elements_of(path, ("PFD", "TSK")), files_beside(path)
    logs: dict[str | None, list[TimeLog]] = {}
    for task in (element for element in elements if element.tag == "TSK"):
        for log in task.findall("TLG"):
            names = [f"{log.get('A')}.{suffix}".upper() for suffix in ("XML", "BIN")]
            if missing := [name for name in names if name not in beside]:
                raise BadInput(f"its time log {missing[0]} is not beside it. Give the whole TASKDATA folder.")
            logs.setdefault(task.get("E"), []).append(read_time_log(beside[names[0]], beside[names[1]]))
    fields = [element for element in elements if element.tag == "PFD" and element.get("A") in logs]
    return [LoggedField(field.get("A", ""), boundary_of(field), logs[field.get("A")]) for field in fields]
