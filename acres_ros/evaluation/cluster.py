"""Jobs on Dask distributed. The workers need acres_ros, and no file of ours or of the user's."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any

from acres_ros.core.console import is_library, say
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command, module_file
from acres_ros.evaluation.jobs import Outcome, SharedInputs, run_job
from acres_ros.evaluation.plugin_files import Versions, changed_files
from acres_ros.evaluation.pools import TRIES, Job, Work
from acres_ros.runtime.arguments import Arguments

_CONNECT_S = 10
_AHEAD = 2  # Jobs handed over for each thread. With more, a death would put many under suspicion.
_kit_in = lru_cache(1)(pickle.loads)


def _work(shared: bytes, job: object) -> object:
    work, inputs = _kit_in(shared)
    return work(inputs, job)


def run_job_on_dask(shared: SharedInputs, job: Arguments) -> Outcome:
    from distributed import get_worker

    outcome, own = run_job(shared, job), get_worker().local_directory  # Which holds the files that were sent
    files = outcome.files or {}
    return outcome._replace(files={path: files[path] for path in files if not path.startswith(own)})


def changed_on_workers(client: Any, files: Versions) -> list[str]:
    """The plugins' files are those on the workers' disks."""
    if files and not client.nthreads():
        say("waiting for a Dask worker")
    return client.submit(changed_files, files, pure=False).result() if files else []


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise BadInput(f"A Dask scheduler needs an extra: {install_command('dask')}") from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    if not is_library():
        logging.getLogger("distributed.client").setLevel(logging.ERROR)
    return client


def send_plugins(client: Any, plugins: list[str]) -> None:
    """The file of each that is not part of a package goes to every worker, present or to come."""
    for plugin in plugins:
        if module_file(plugin).stem == plugin.partition(":")[0]:
            client.upload_file(str(module_file(plugin)), load=False)


class DaskPool:
    def __init__(self, work: Work, shared: object, client: Any) -> None:
        self._client, self._name = client, f"acres-{uuid.uuid4().hex}"
        # A task and not scattered data: the scheduler can make it again when the workers that hold it die.
        with warnings.catch_warnings(action="ignore"):
            self._shared = client.submit(bytes, pickle.dumps((work, shared)), key=self._name)

    def run(self, groups: Sequence[Sequence[Job]]) -> Iterator[tuple[Job, Any]]:
        """Each call to a scheduler that has gone fails in its own way."""
        from distributed.comm.core import CommClosedError

        try:
            yield from self._run(groups)
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            advice = "" if is_library() else " Run the same command again to resume."
            raise BadInput(f"The Dask scheduler has gone.{advice}") from error

    def _run(self, groups: Sequence[Sequence[Job]]) -> Iterator[tuple[Job, Any]]:
        from distributed import KilledWorker, as_completed

        waiting, running = [(job, 1) for group in groups for job in group][::-1], dict[str, tuple[Job, int]]()
        finished = as_completed(loop=self._client.loop)
        if waiting and not self._client.nthreads():
            say("waiting for a Dask worker")
        while waiting or running:
            room = _AHEAD * max(sum(self._client.nthreads().values()), 1)
            while waiting and len(running) < room:
                key = f"{self._name}-{uuid.uuid4().hex}"
                finished.add(self._client.submit(_work, self._shared, waiting[-1][0], key=key))
                running[key] = waiting.pop()
            future = next(finished)
            job, tries = running.pop(future.key)
            if not isinstance(future.exception(), KilledWorker):
                yield job, future.result()
            elif tries < TRIES:
                waiting.insert(0, (job, tries + 1))
            else:
                yield job, None

    def close(self) -> None:
        self._shared.release()
