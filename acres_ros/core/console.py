"""Text for a person. Progress and notes go to standard error, and results to standard output."""

import os
import sys
import time
from collections.abc import Callable
from io import TextIOWrapper
from typing import ClassVar, TextIO, cast


def escape_what_cannot_be_shown() -> None:
    """Under an ASCII locale, a field's name must not end the command. Standard error does this by default."""
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")


def show(text: str, stream: TextIO, end: str = "\n") -> None:
    """A reader that has gone, as `head` does or `tee` on Ctrl-C, must not cost a result or a vehicle's stop."""
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


_LINE_EVERY_S = 3.0
_REDRAW_EVERY_S = 0.2


class Progress:
    """One line that is redrawn on a terminal, or a new line every few seconds in a log."""

    def __init__(self, title: str) -> None:
        self._title, self._due_s, self._on_terminal = title, 0.0, sys.stderr.isatty()

    def __call__(self, text: str) -> None:
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + (_REDRAW_EVERY_S if self._on_terminal else _LINE_EVERY_S)
            show(f"{self._title}: {text}", sys.stderr, "\x1b[K\r" if self._on_terminal else "\n")

    def done(self) -> None:
        if self._on_terminal:
            show("\x1b[K", sys.stderr, "")


class Console:
    """Where `say` sends its text. A node points this at its logger."""

    listener: ClassVar[Callable[[str], None] | None] = None


def say(text: str) -> None:
    if Console.listener:
        Console.listener(text)
    else:
        show(text, sys.stderr)
