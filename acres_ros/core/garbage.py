"""A setting of the interpreter, for the processes that are ours alone."""

import atexit
import gc

_ALLOCATIONS = 50_000  # Between collections; Python's own is 700.


def collect_seldom() -> None:
    """Walking the libraries' objects again and again takes a third of a short command's start and end."""
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)
