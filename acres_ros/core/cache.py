"""What takes long to work out, and is the same for many runs, is kept."""

import gzip
import os
import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from acres_ros.core.files import cache_folder, digest, drafting

T = TypeVar("T")
MOST_OF_A_KIND = 500  # Beyond that, the oldest go.


def remembered(kind: str, make: Callable[[], T], *inputs: bytes | str) -> T:
    """On disk. `inputs` must cover all that the value depends on, the `code_digest` of its maker too."""
    path = cache_folder() / kind / f"{digest(*inputs)}.pickle.gz"  # Gzip is there for its checksum.
    with suppress(Exception):  # It is not there, is damaged, or is of another version of a library.
        return pickle.loads(gzip.decompress(path.read_bytes()))
    value = make()
    with suppress(OSError):
        with drafting(path.parent) as scratch:
            (scratch / path.name).write_bytes(gzip.compress(pickle.dumps(value), 0))
        for old in sorted(path.parent.glob("*.pickle.gz"), key=os.path.getmtime)[:-MOST_OF_A_KIND]:
            old.unlink()
    return value


class Recent:
    """The values that were last asked for, in memory. A key must cover all that its value depends on."""

    def __init__(self, size: int) -> None:
        self._size, self._values = size, dict[Hashable, Any]()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self._values[key] = self._values.pop(key) if key in self._values else make()
        if len(self._values) > self._size:
            del self._values[next(iter(self._values))]
        return value
