"""A worker on this machine, from both its ends.

It is a new Python and no child of `multiprocessing`, which would run the caller's script again in it and would fix the
caller's start method. This module imports little, so that a worker is listening at once.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from acres_ros.core.tuning import tune_process

_START = f"""import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[2:]
from {__name__} import serve
serve(int(sys.argv[1]))"""


class WorkerDied(Exception):
    pass


class WorkerProcess:
    """`start` is a function and its first argument. The worker calls it with each job that it is given."""

    def __init__(self, start: bytes) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        self._unsent = [start]

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def give(self, job: object) -> None:
        messages, self._unsent = [*self._unsent, pickle.dumps(job)], []
        with suppress(ConnectionError):  # `answer` tells of its death.
            for message in messages:
                self.connection.send_bytes(message)

    def answer(self) -> Any:
        """Waits for it, and raises what the job has raised."""
        try:
            answer, error = self.connection.recv()
        except (EOFError, ConnectionError):
            raise WorkerDied from None
        if error:
            raise error
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.connection.close()


def _listen(connection: Connection, inbox: SimpleQueue[bytes]) -> None:
    """Ends the process when its parent has gone, even in the middle of a job."""
    with suppress(EOFError, ConnectionError):
        while True:
            inbox.put(connection.recv_bytes())
    os._exit(1)


def serve(descriptor: int) -> None:
    tune_process()
    os.set_inheritable(descriptor, False)
    connection, inbox = Connection(descriptor), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(connection, inbox), daemon=True).start()
    start, loaded = inbox.get(), None
    reply: tuple[object, Exception | None]
    while True:
        job = inbox.get()
        try:
            work, shared = loaded = loaded or pickle.loads(start)
            reply = work(shared, pickle.loads(job)), None
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply = None, error
        sys.stdout.flush()  # What a plugin has printed, since the worker ends by a kill
        connection.send(reply)
