"""Runs a graph's processes where `ros2 launch` is not installed."""

import ctypes
import os
import signal
import subprocess
import time

from acres_ros.core.stopping import stop_requests
from acres_ros.ros.launch.graph import Graph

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
