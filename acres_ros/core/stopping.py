"""How a command's process lives and ends: its exit code, and Ctrl-C without a half-written log."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from threading import Event, Thread, current_thread, main_thread

from acres_ros.core.console import is_library

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Exit(IntEnum):
    SUCCESS = 0
    FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


def _our_signals() -> tuple[signal.Signals, ...]:
    """In a user's program that is Ctrl-C alone, and only where it would raise KeyboardInterrupt."""
    if not is_library():
        return SIGNALS
    is_usual = current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return (signal.SIGINT,) if is_usual else ()


@contextmanager
def stop_requests(must_finish: Callable[[], bool] = lambda: True) -> Iterator[Event]:
    """Yields an event that a signal sets. Unless something must be finished first, the signal also interrupts."""
    requested = Event()

    def on_signal(*_: object) -> None:
        first = not requested.is_set()
        requested.set()
        if first and not must_finish():
            raise KeyboardInterrupt

    usual = {number: signal.signal(number, on_signal) for number in _our_signals()}
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, signal.SIG_IGN if requested.is_set() and not is_library() else handler)


PATIENCE_S = 1.0


@contextmanager
def if_still_running(act: Callable[[], object]) -> Iterator[None]:
    """From a signal to stop until the block ends, another thread calls `act` once a second.

    Python runs a signal's handler only between the main thread's instructions. It writes the signal's number to the
    wake-up socket at once, even during a call into a native library. A user's program has that socket to itself.
    """
    if is_library():
        yield
        return
    ended, (waking, woken) = Event(), socket.socketpair()

    def watch() -> None:
        with woken:
            while (numbers := woken.recv(1)) and numbers[0] not in SIGNALS:
                pass
            while numbers and not ended.wait(PATIENCE_S):
                act()

    waking.setblocking(False)
    usual = signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        signal.set_wakeup_fd(usual)
        waking.close()
