"""The two ways to run a graph's processes: by ourselves for `acres launch`, or on behalf of a launch file.

`ros2` may run a launch file under a Python that cannot import this package. So standard input is a socket to
`launch/helper_process.py`, and each message is a line of JSON. We send the arguments that exist, receive their values
and send the graph. Then we hear of each process that starts or ends, until the socket closes.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TextIO

from acres_ros.core.stopping import stop_requests
from acres_ros.ros.launch.graph import Graph
from acres_ros.runtime.arguments import Named

_POLL_S = 0.05
_PR_SET_PDEATHSIG = 1


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(children: list[subprocess.Popen[bytes]], within_s: float) -> None:
    for child in children:
        child.terminate()
    deadline_s = time.monotonic() + within_s
    for child in children:
        try:
            child.wait(max(deadline_s - time.monotonic(), 0.0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def launch(graph: Graph, quiet: bool = False) -> int:
    """Returns the exit code of the mission, after every process has gone."""
    children: dict[str, subprocess.Popen[bytes]] = {}
    env, stdout = os.environ | graph.environment, subprocess.DEVNULL if quiet else None
    with stop_requests() as stop:
        try:
            for name, command in graph.processes:
                # In a session of its own, a node hears of Ctrl-C once, from here.
                children[name] = subprocess.Popen(
                    command, env=env, stdout=stdout, start_new_session=True, preexec_fn=_end_with_parent
                )
            while not stop.is_set() and all(child.poll() is None for child in children.values()):
                time.sleep(_POLL_S)
            for name, child in children.items():
                if child.returncode is not None and not stop.is_set():
                    graph.monitor.process_ended(name, child.returncode)
        finally:
            _stop(list(children.values()), graph.shutdown_s)
        return graph.monitor.conclude()


_DEFAULTS = {"composed": False}  # One process a node is usual under `ros2 launch`.


def _declarations(kind: type[Named]) -> dict[str, dict[str, str | None]]:
    return {
        name: {
            "default_value": None if field.is_required() else str(_DEFAULTS.get(name, field.default)),
            "description": field.description,
        }
        for name, field in kind.offered().items()
    }


def _exchange(channel: TextIO, message: object) -> Any:
    """Sends a message and returns the next one, or None once the launch has closed the socket."""
    with suppress(OSError):
        print(json.dumps(message), file=channel, flush=True)
        return json.loads(channel.readline() or "null")
    return None


def _stop_orphans(pidfds: list[int], within_s: float) -> None:
    """A launch that is terminated or killed leaves its nodes running, and they must not drive on."""

    def send(number: int) -> None:
        for pidfd in pidfds:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(pidfd, number)

    send(signal.SIGTERM)
    deadline_s = time.monotonic() + within_s
    for pidfd in pidfds:
        select.select([pidfd], [], [], max(deadline_s - time.monotonic(), 0.0))
    send(signal.SIGKILL)


def _follow(graph: Graph, channel: TextIO) -> int:
    pidfds = []
    told = {"commands": dict(graph.processes), "environment": graph.environment, "shutdown_s": graph.shutdown_s}
    event = _exchange(channel, told)
    while event:
        if "started" in event:
            with suppress(ProcessLookupError):
                pidfds.append(os.pidfd_open(event["started"]))
        else:
            graph.monitor.process_ended(event["ended"], event["code"])
        event = _exchange(channel, "noted")
    _stop_orphans(pidfds, graph.shutdown_s)
    return graph.monitor.conclude()


def serve_launch_file(kind: type[Named], describe: Callable[[Any, ExitStack], Graph], **fixed: str) -> int:
    """Returns the exit code of the mission. The user cannot give the `fixed` arguments."""
    channel = socket.socket(fileno=os.dup(sys.stdin.fileno())).makefile("rw", encoding="utf-8")
    if (given := _exchange(channel, _declarations(kind))) is None:
        return 0
    graph = None
    with stop_requests(lambda: graph is not None), ExitStack() as resources:
        graph = describe(kind.parse(given | fixed), resources)
        return _follow(graph, channel)
