"""Text for a person, on a stream that may have closed or may lack some letters."""

import os
import sys
from io import TextIOWrapper
from typing import TextIO, cast


def escape_what_cannot_be_shown() -> None:
    """Under an ASCII locale, a field's name must not end the command. Standard error does this by default."""
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")


def show(text: str, stream: TextIO, end: str = "\n") -> None:
    """A reader that has gone, as `head` does or `tee` on Ctrl-C, must not cost a result or a vehicle's stop."""
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
