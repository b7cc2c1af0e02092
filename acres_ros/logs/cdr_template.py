"""Messages of a fixed layout, written and read with one `struct` call, since there are twenty for each step.

A template is made from an example that rosbags has serialised, so the bytes are the same as rosbags would give.
It also writes and reads an array of messages at once, with a column for each value.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from acres_ros.core.records import Ints
from acres_ros.logs.cdr import FIELDS, STEP_NS
from acres_ros.runtime.topics import Topic

Steps = int | Ints  # That of one message, or those of an array of messages
STAMP = ("header.stamp.sec", "header.stamp.nanosec")
_PREFIX = 4  # Bytes before the first field, from which CDR aligns
_CODES = {"bool": "?", "byte": "b", "char": "B", "float32": "f", "float64": "d"}
_CODES |= {
    f"{u}int{8 * size}": code.upper() if u else code
    for u in ("", "u")
    for size, code in zip((1, 2, 4, 8), "bhiq", strict=True)
}


class _Walk:
    """Finds each number in an example. An array of numbers is one string of bytes, and a fixed one has items too."""

    def __init__(self, example: bytes) -> None:
        self._example, self._at, self.order = example, _PREFIX, "<" if example[1] else ">"

    def _take(self, size: int, count: int = 1) -> int:
        start = self._at + -(self._at - _PREFIX) % size * (count > 0)
        self._at = start + size * count
        return start

    def _count(self) -> int:
        return int(struct.unpack_from(f"{self.order}I", self._example, self._take(4))[0])

    def places(self, path: str, node: Any) -> Iterator[tuple[str, tuple[int, str]]]:
        kind, detail = node
        if kind == Nodetype.NAME:
            for name, inner in FIELDS[detail][1]:
                yield from self.places(f"{path}.{name}".lstrip("."), inner)
        elif kind == Nodetype.BASE and detail[0] == "string":
            self._take(1, self._count())
        elif kind == Nodetype.BASE:
            yield path, (self._take(struct.calcsize(_CODES[detail[0]])), _CODES[detail[0]])
        else:
            inner, count = detail[0], detail[1] if kind == Nodetype.ARRAY else self._count()
            if inner[0] == Nodetype.BASE and inner[1][0] != "string":
                size = struct.calcsize(_CODES[inner[1][0]])
                yield path, (start := self._take(size, count), f"{size * count}s")
                for index in range(count if kind == Nodetype.ARRAY else 0):
                    yield f"{path}.{index}", (start + size * index, _CODES[inner[1][0]])
            else:
                for index in range(count):
                    yield from self.places(f"{path}.{index}", inner)


class CdrTemplate:
    def __init__(self, topic: Topic, example: bytes, names: Sequence[str]) -> None:
        """The names are dotted paths, in the order of the values. All else stays as in the example."""
        walk = _Walk(example)
        places = dict(walk.places("", (Nodetype.NAME, topic.type)))
        wanted = [places.get(name) or places[f"{name}.value"] for name in names]  # A gear is wrapped in a message.
        self._order = sorted(range(len(names)), key=wanted.__getitem__)
        self._back = sorted(range(len(names)), key=self._order.__getitem__)
        self._parts: list[Any] = []
        writing, reading, at = walk.order, walk.order, 0
        for offset, code in sorted(wanted):
            self._parts += [example[at:offset], None]
            writing, reading = f"{writing}{offset - at}s{code}", f"{reading}{offset - at}x{code}"
            at = offset + struct.calcsize(code)
        self._parts.append(example[at:])
        self._pack = struct.Struct(f"{writing}{len(example) - at}s").pack
        self._unpack = struct.Struct(reading).unpack_from
        self._is_in_order, self._example = self._order == sorted(self._order), example
        formats = [f"V{code[:-1]}" if code.endswith("s") else walk.order + code for _, code in wanted]
        offsets, self._names = [offset for offset, _ in wanted], list(names)
        self._layout = np.dtype(
            {"names": self._names, "formats": formats, "offsets": offsets, "itemsize": len(example)}
        )

    def _write_all(self, columns: Sequence[Any]) -> Any:
        messages = np.frombuffer(bytearray(self._example) * len(columns[0]), self._layout)
        for name, column in zip(self._names, columns, strict=True):
            messages[name] = column
        return messages.view(f"V{messages.itemsize}")

    def read_all(self, messages: Any) -> list[Any]:
        fields = messages.view(self._layout)
        return [fields[name] for name in self._names]

    def write(self, *values: Any) -> Any:
        """Bytes, or an array of messages if the values are columns."""
        if type(values[0]) is np.ndarray:
            return self._write_all(values)
        parts = self._parts.copy()
        parts[1::2] = values if self._is_in_order else [values[index] for index in self._order]
        return self._pack(*parts)

    def read(self, data: bytes) -> Sequence[Any]:
        values = self._unpack(data)
        return values if self._is_in_order else [values[index] for index in self._back]


def stamp_of(step: Steps) -> tuple[Any, Any]:
    return divmod(step * STEP_NS, 10**9)
