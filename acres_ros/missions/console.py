"""What a person sees while long work runs. It goes to standard error, and results to standard output."""

import sys
import time

from acres_ros.core.streams import show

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


def say(text: str) -> None:
    show(text, sys.stderr)
