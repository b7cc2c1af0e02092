"""What takes long to work out, and is the same for many runs, is kept on disk."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from acres_ros.core.files import cache_folder, digest, drafting

T = TypeVar("T")


def remembered(kind: str, make: Callable[[], T], *inputs: bytes | str) -> T:
    """`inputs` must cover all that the value depends on, the `code_digest` of its maker too."""
    path = cache_folder() / kind / f"{digest(*inputs)}.pickle"
    with suppress(Exception):  # It is not there, is damaged, or is of another version of a library.
        return pickle.loads(path.read_bytes())
    value = make()
    with suppress(OSError), drafting(path.parent) as scratch:
        (scratch / path.name).write_bytes(pickle.dumps(value))
    return value
