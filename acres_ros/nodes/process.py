"""A process that holds the nodes named on its command line."""

import gc
import sys
import time
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from threading import Event

import rclpy
from rclpy.executors import Executor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from acres_ros.core.errors import BadInput
from acres_ros.core.garbage import collect_seldom
from acres_ros.core.outputs import as_refusal
from acres_ros.core.streams import escape_what_cannot_be_shown
from acres_ros.missions.arguments import HarvestArguments
from acres_ros.missions.console import say
from acres_ros.missions.stopping import Exit, stop_requests
from acres_ros.nodes.base import GraphNode
from acres_ros.nodes.hangs import interrupting_hangs
from acres_ros.nodes.mission_node import declared_task
from acres_ros.nodes.network import confine_to_loopback
from acres_ros.nodes.notes import Notes

_WAKE_S = 0.05


def _task_of(name: str) -> str:
    """A node's parameters can be read only through a node of its name."""
    reader = Node(name, enable_rosout=False, start_parameter_services=False)
    try:
        return declared_task(reader).TASK
    finally:
        reader.destroy_node()


def _make(name: str) -> GraphNode:
    """The node `gear_manager` is the class GearManager in the module of its name. A harvest has some of its own."""
    own = f"acres_ros.nodes.harvest.{name}"
    is_own = find_spec(own) and _task_of(name) == HarvestArguments.TASK
    module = import_module(own if is_own else f"acres_ros.nodes.{name}")
    return getattr(module, name.title().replace("_", ""))()


def _spin(executor: Executor, nodes: list[GraphNode], stop: Event) -> None:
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


def run_nodes(names: list[str]) -> int:
    collect_seldom()
    escape_what_cannot_be_shown()
    confine_to_loopback()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor, nodes, is_spinning = EventsExecutor(), list[GraphNode](), False
    # An interrupt in a callback would be logged as fatal.
    with stop_requests(lambda: is_spinning) as stop, interrupting_hangs(nodes):
        try:
            with suppress(KeyboardInterrupt):
                nodes.extend(map(_make, names))
                for node in reversed(nodes):  # The vehicle is first in the list, and must not wait for a plan.
                    node.open()
                for node in nodes:
                    executor.add_node(node)
                is_spinning = True
                _spin(executor, nodes, stop)
        except (BadInput, OSError) as error:
            say(f"error: {(refusal := as_refusal(error))}")
            Notes.of_launch().note_refusal(refusal)
            return Exit.BAD_INPUT
        finally:
            codes = [node.finish() for node in nodes]
            executor.shutdown()
            for node in nodes:
                node.destroy_node()
            rclpy.shutdown()
    return max(codes, default=Exit.SUCCESS)


def run_named_node() -> int:
    """The entry point of each node's own executable, for `ros2 run`."""
    return run_nodes([Path(sys.argv[0]).name])


if __name__ == "__main__":
    sys.exit(run_nodes(list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))))
