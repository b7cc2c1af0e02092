"""Copies of some records, a row for each step. The compiled loop is the same whichever records they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Bytes, record_dtype

Sources = tuple[Bytes, ...]
_MOST_SOURCES = 12


@compiled
def copy_into(row: Bytes, sources: Sources) -> None:
    first = 0
    for source in sources:
        part = row[first : first + len(source)]
        for index in range(len(source)):
            part[index] = source[index]
        first += len(source)


def _bytes_of(record: Any) -> Bytes:
    return np.frombuffer(memoryview(record).toreadonly(), np.uint8)


class Trace:
    """`table` has a column for each of the records, which may also be arrays of numbers."""

    def __init__(self, records: Mapping[str, Any], steps: int) -> None:
        kinds = ((name, np.dtype((each.dtype, each.shape))) for name, each in records.items())
        self.table: Any = np.zeros(steps, record_dtype(*kinds))
        self.rows: Bytes = np.ndarray((steps, self.table.itemsize), np.uint8, self.table)
        self.sources: Sources = (*map(_bytes_of, records.values()), *[_bytes_of(b"")] * (_MOST_SOURCES - len(records)))

    def note(self, row: int) -> None:
        copy_into(self.rows[row], self.sources)


NO_TRACE = Trace({}, 0)
