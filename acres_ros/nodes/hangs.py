"""Frees a stopping process from a user's code that hangs in a callback, so that its other nodes can end the mission."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from acres_ros.missions.hangs import PATIENCE_S, if_still_running
from acres_ros.nodes.base import GraphNode

_RUN_PLUGINS = ("route_planner", "reference_driver", "recovery_harness")


@contextmanager
def interrupting_hangs(nodes: list[GraphNode]) -> Iterator[None]:
    """Code that not even an interrupt ends is left to the launch, which kills the process and closes its log."""

    def is_hung() -> bool:
        busy = (node.busy_since_s for node in nodes if node.busy_since_s and node.get_name() in _RUN_PLUGINS)
        return any(since_s and time.monotonic() - since_s > PATIENCE_S / 2 for since_s in busy)

    def interrupt(*_: object) -> None:
        if is_hung():
            raise KeyboardInterrupt

    main = threading.get_ident()
    signal.signal(signal.SIGUSR1, interrupt)
    with if_still_running(lambda: signal.pthread_kill(main, signal.SIGUSR1) if is_hung() else None):
        yield
