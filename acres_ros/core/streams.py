"""Text for a person, on a stream that may have closed."""

import os
from typing import TextIO


def show(text: str, stream: TextIO, end: str = "\n") -> None:
    """A reader that has gone, as `head` does or `tee` on Ctrl-C, must not cost a result or a vehicle's stop."""
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
