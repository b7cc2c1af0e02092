"""How a process of our own sets up Python and OpenBLAS. A user's program is left as it is."""

import atexit
import gc
import os

_ALLOCATIONS = 50_000  # Between collections; Python's own is 700.


def tune_process() -> None:
    # Walking the libraries' objects again and again takes a third of a short command's start and end.
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)
    # The idle threads of NumPy and SciPy then sleep at once, where each would spin for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
