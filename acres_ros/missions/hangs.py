"""Ctrl-C for a process whose main thread does not answer it: a user's code hangs, or ignores the interrupt."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from acres_ros.missions.stopping import SIGNALS

PATIENCE_S = 1.0


@contextmanager
def if_still_running(act: Callable[[], object]) -> Iterator[None]:
    """From a signal to stop until the block ends, another thread calls `act` once a second.

    Python runs a signal's handler only between the main thread's instructions. It writes the signal's number to the
    wake-up socket at once, even during a call into a native library.
    """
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
