"""Text for a person. Progress and notes go to standard error, and results to standard output."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import TextIOWrapper
from typing import ClassVar, TextIO, cast

_progress_after_s = ContextVar[float | None]("progress_after_s", default=None)  # None in a command
_LOGGER = logging.getLogger("acres_ros")


@contextmanager
def as_library(progress_after_s: float) -> Iterator[None]:
    """For a call from a user's Python program, whose process is not ours.

    Results are returned and not printed, `say` goes to the logger `acres_ros`, and short work shows no progress.
    """
    token = _progress_after_s.set(progress_after_s)
    try:
        yield
    finally:
        _progress_after_s.reset(token)


def is_library() -> bool:
    return _progress_after_s.get() is not None


def escape_what_cannot_be_shown() -> None:
    """Under an ASCII locale, a field's name must not end the command. Standard error does this by default."""
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")


def show(text: str, stream: TextIO, end: str = "\n") -> None:
    """A reader that has gone, as `head` does or `tee` on Ctrl-C, must not cost a result or a vehicle's stop."""
    if is_library() and stream is not sys.stderr:
        return
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        if not is_library():
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


_LINE_EVERY_S = 3.0
_REDRAW_EVERY_S = 0.2


class Progress:
    """One line that is redrawn on a terminal or in a notebook, or a new line every few seconds in a log."""

    def __init__(self, title: str) -> None:
        self._title, self._due_s = title, time.monotonic() + (_progress_after_s.get() or 0.0)
        self._on_terminal, self._in_notebook = sys.stderr.isatty(), type(sys.stderr).__module__.startswith("ipykernel")
        self._width = 0  # Of the longest line, which a notebook can only overwrite with spaces

    def __call__(self, text: str) -> None:
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + (_REDRAW_EVERY_S if self._on_terminal or self._in_notebook else _LINE_EVERY_S)
            self._width = max(self._width, len(line := f"{self._title}: {text}"))
            if self._in_notebook:
                show(line.ljust(self._width), sys.stderr, "\r")
            else:
                show(line, sys.stderr, "\x1b[K\r" if self._on_terminal else "\n")

    def done(self) -> None:
        if self._width and self._in_notebook:
            show(" " * self._width, sys.stderr, "\r")
        elif self._width and self._on_terminal:
            show("\x1b[K", sys.stderr, "")


class Console:
    """Where `say` sends its text. A node points this at its logger."""

    listener: ClassVar[Callable[[str], None] | None] = None


def say(text: str) -> None:
    if Console.listener:
        Console.listener(text)
    elif is_library():
        _LOGGER.log(logging.WARNING if text.startswith(("note:", "waiting")) else logging.INFO, text)
    else:
        show(text, sys.stderr)
