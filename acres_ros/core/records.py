"""Named records that compiled code and Python both read and write, declared as annotated classes."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Annotated, Any, Protocol, TypeVar, cast, get_args, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Float32 = Annotated[float, np.dtype(np.float32)]  # Storing to such a field rounds as the wire does.

T = TypeVar("T")


def fixed(length: int, kind: type = np.float64) -> np.dtype[Any]:
    """For the annotation of an array within a record."""
    return np.dtype((kind, length))


class Record:
    """Base of the classes that only describe a record. Instances come from `new` and `rows`."""


class Rows(Protocol[T]):
    """An array of records: an index gives a record and a field's name gives a column."""

    @overload
    def __getitem__(self, key: int) -> T: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | NDArray[Any]) -> "Rows[T]": ...
    def __setitem__(self, key: int | str | slice, value: T | Any) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[T]: ...


def _attribute(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


@cache
def record_dtype(*fields: tuple[str, Any]) -> np.dtype[Any]:
    """Its records have their fields as attributes, as those of `numpy.record` do at ten times the cost."""
    scalar = type("record", (np.void,), {"__slots__": (), **{name: _attribute(name) for name, _ in fields}})
    return np.dtype((scalar, list(fields)))  # Not aligned: Numba cannot type a nested record that ends in padding.


@cache
def dtype_of(kind: type) -> np.dtype[Any]:
    def field_type(hint: Any) -> np.dtype[Any]:
        if get_args(hint):
            return get_args(hint)[1]
        return dtype_of(hint) if issubclass(hint, Record) else np.dtype(hint)

    return record_dtype(*((name, field_type(hint)) for name, hint in get_type_hints(kind, include_extras=True).items()))


def rows(kind: type[T], count: int, /, **columns: Any) -> Rows[T]:
    """Records of zeros, apart from the given columns."""
    table = np.zeros(count, dtype_of(cast(type, kind)))
    for name, values in columns.items():
        table[name] = values
    return cast(Rows[T], table)


def new(kind: type[T], /, **values: Any) -> T:
    return rows(kind, 1, **values)[0]


def record_of(numbers: dict[str, int | float]) -> Any:
    return np.array([tuple(numbers.values())], record_dtype(*zip(numbers, map(type, numbers.values()), strict=True)))[0]


def joined(parts: Iterable[Rows[T]]) -> Rows[T]:
    """Each part is copied as it comes. NumPy would copy records field by field."""
    content = bytearray()
    for part in cast(Iterable[Any], parts):
        content += part.tobytes()
    return cast(Rows[T], np.frombuffer(content, part.dtype))


def copy_of(record: Any) -> Any:
    return np.frombuffer(bytearray(record.tobytes()), record.dtype)[0]


def fields_of(records: Any) -> Sequence[Any]:
    """The values of a flat record, or the columns of an array of them."""
    return [records[name] for name in records.dtype.names] if records.ndim else records.item()


def setter_of(record: Any) -> Callable[..., None]:
    """Takes all values of a flat record, several times as fast as NumPy does."""
    codes = "".join(record.dtype[name].char for name in record.dtype.names).replace("l", "q")
    return partial(struct.Struct(f"={codes}").pack_into, np.asarray(record).reshape(1).view(np.uint8).data, 0)


def values_of(record: Any) -> dict[str, Any]:
    """A flat record's fields as plain Python values."""
    return dict(zip(record.dtype.names, record.item(), strict=True))


def clear(records: Any) -> None:
    """Sets an array of records to zeros, in place."""
    records.view(np.uint8).fill(0)
