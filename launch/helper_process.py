"""The process in our own Python that knows the arguments, checks them and describes the graph.

`acres_ros/ros/launch/launchers.py` is its side of the exchange.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_BAD_INPUT = 2


def _acres_commands() -> list[list[str]]:
    """The ways to run the `acres` that belongs to these launch files, in the order in which they are tried."""
    here = Path(__file__).absolute()
    places = [here.resolve().parent.parent / ".venv/bin/acres"]
    if here.parent.match("share/acres_ros/launch"):  # Installed by colcon, or from a wheel
        places = [here.parents[3] / "lib/acres_ros/acres", here.parents[3] / "bin/acres", *places]
    script = next((str(place) for place in places if place.exists()), shutil.which("acres"))
    if script is None:
        return []
    # Colcon writes its own Python into the script. That of a colcon from apt lacks the libraries of the active venv.
    active = os.environ.get("VIRTUAL_ENV")
    return [[script], [f"{active}/bin/python", script]] if active else [[script]]


class Helper:
    def __init__(self, command: list[str], stderr: IO[str] | None = None) -> None:
        environment = dict(os.environ)
        environment.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)  # Set by another venv's wheels, it would hide ours.
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # In a session of its own, it outlives Ctrl-C and can finish the result after the nodes have gone.
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stderr=stderr, env=environment, start_new_session=True
            )
            self._channel = ours.makefile("rw", encoding="utf-8")
        self.arguments = self._read()  # The default and description of each, or None if the process has failed

    def _read(self) -> Any:
        return json.loads(self._channel.readline() or "null")

    def ask(self, message: object) -> Any:
        """The answer, or None if the process has ended."""
        with suppress(OSError):
            print(json.dumps(message), file=self._channel, flush=True)
            return self._read()
        return None

    def prepare(self, arguments: dict[str, str]) -> dict[str, Any]:
        """The graph. Raises SystemExit if the arguments are refused, after the process has said why."""
        try:
            graph = self.ask(arguments)
        except KeyboardInterrupt:
            self._process.terminate()
            raise
        if graph is None:
            raise SystemExit(self.close())
        return graph

    def close(self) -> int:
        """Waits until the nodes have gone and the result is whole."""
        with suppress(OSError):
            self._channel.close()
        while self._process.returncode is None:
            with suppress(KeyboardInterrupt):
                self._process.wait()
        return self._process.returncode


def find_helper(graph_name: str) -> tuple[list[str], dict[str, Any]]:
    """The first command that starts a helper, and the graph's arguments."""
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        for acres in _acres_commands():
            command = [*acres, "launch", "helper", graph_name]
            with suppress(OSError):
                helper = Helper(command, complaints)
                helper.close()
                if helper.arguments:
                    return command, helper.arguments
        complaints.seek(0)
        sys.stderr.writelines(complaints.readlines()[-1:])  # Of a traceback, the error alone
    print(
        "error: The launch files find no `acres` command that runs. Run `make setup` in the checkout, or activate the "
        "venv that has the libraries of acres_ros.",
        file=sys.stderr,
    )
    raise SystemExit(_BAD_INPUT)
