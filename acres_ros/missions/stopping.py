"""How a command ends: its exit code, and Ctrl-C without a half-written log."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from threading import Event

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Exit(IntEnum):
    SUCCESS = 0
    FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


@contextmanager
def stop_requests(must_finish: Callable[[], bool] = lambda: True) -> Iterator[Event]:
    """Yields an event that a signal sets. Unless something must be finished first, the signal also interrupts."""
    requested = Event()

    def on_signal(*_: object) -> None:
        first = not requested.is_set()
        requested.set()
        if first and not must_finish():
            raise KeyboardInterrupt

    usual = [signal.signal(number, on_signal) for number in SIGNALS]
    try:
        yield requested
    finally:
        for number, handler in zip(SIGNALS, usual, strict=True):
            signal.signal(number, signal.SIG_IGN if requested.is_set() else handler)
