"""A process that holds the nodes named on its command line."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import takewhile
from threading import Event

import rclpy
from rclpy.executors import Executor
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from acres_ros.core.console import Console, escape_what_cannot_be_shown, say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal
from acres_ros.core.stopping import PATIENCE_S, Exit, if_still_running, stop_requests
from acres_ros.core.tuning import tune_process
from acres_ros.ros.environment import confine_to_loopback
from acres_ros.ros.executable import NODES, RUN_PLUGINS
from acres_ros.ros.launch_state import LaunchState
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.shortcut import SHORTCUT


@contextmanager
def interrupting_hangs(nodes: list[AcresNode]) -> Iterator[None]:
    """Frees a stopping process from a user's code that hangs, so that its other nodes can end the mission.

    Code that not even an interrupt ends is left to the launch, which kills the process and closes its log.
    """

    def is_hung() -> bool:
        busy = (node.busy_since_s for node in nodes if node.busy_since_s and node.get_name() in RUN_PLUGINS)
        return any(since_s and time.monotonic() - since_s > PATIENCE_S / 2 for since_s in busy)

    def interrupt(*_: object) -> None:
        if is_hung():
            raise KeyboardInterrupt

    main = threading.get_ident()
    signal.signal(signal.SIGUSR1, interrupt)
    with if_still_running(lambda: signal.pthread_kill(main, signal.SIGUSR1) if is_hung() else None):
        yield


_WAKE_S = 0.05


def node_class(name: str) -> Callable[..., AcresNode]:
    module, _, kind = NODES[name].place.partition(":")
    return getattr(import_module(f"acres_ros.ros.nodes.{module}"), kind)


def make_node(path: str) -> AcresNode:
    """From its name, which follows its namespace if it is a node of one machine of a team."""
    namespace, _, name = path.rpartition("/")
    return node_class(name)(*filter(None, [namespace]))


def _spin(executor: Executor, nodes: list[AcresNode], stop: Event) -> None:
    ended, stopping_since_s = Future(), 0.0

    def look() -> None:
        nonlocal stopping_since_s
        if stop.is_set() or any(node.exit is not None for node in nodes):
            stopping_since_s = stopping_since_s or time.monotonic()
            for node in nodes:
                node.is_stopping = True
            # A node that has failed does not wait for the vehicle to stop: only its end tells the others to stop it.
            is_waiting = stop.is_set() and not all(node.can_end(time.monotonic() - stopping_since_s) for node in nodes)
            if not is_waiting and not ended.done():
                ended.set_result(None)

    nodes[0].every(_WAKE_S, look)  # A timer, since an executor that is never idle never times out.
    gc.freeze()  # Or each full collection would walk all of Numba's compiler.
    while not ended.done():
        executor.spin_until_future_complete(ended, timeout_sec=_WAKE_S)


def _finish(node: AcresNode) -> Exit:
    Console.listener = node.log
    return node.finish()


def run_nodes(names: list[str]) -> int:
    tune_process()
    escape_what_cannot_be_shown()
    confine_to_loopback()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor, nodes, is_spinning = EventsExecutor(), list[AcresNode](), False
    SHORTCUT.executor = executor
    # An interrupt in a callback would be logged as fatal.
    with stop_requests(lambda: is_spinning) as stop, interrupting_hangs(nodes):
        try:
            with suppress(KeyboardInterrupt):
                nodes.extend(map(make_node, names))
                for node in reversed(nodes):  # The vehicle is first in the list, and must not wait for a plan.
                    Console.listener = node.log
                    node.on_open()
                for node in nodes:
                    executor.add_node(node)
                is_spinning = True
                _spin(executor, nodes, stop)
        except (BadInput, OSError) as error:
            say(f"error: {(refusal := as_refusal(error))}")
            LaunchState.of_launch().note_refusal(refusal)
            return Exit.BAD_INPUT
        finally:
            codes = [*map(_finish, nodes)]
            Console.listener = None
            executor.shutdown()
            for node in nodes:
                node.destroy_node()
            rclpy.shutdown()
    return max(codes, default=Exit.SUCCESS)


if __name__ == "__main__":
    sys.exit(run_nodes(list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))))
