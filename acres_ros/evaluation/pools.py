"""Where jobs run: in processes on this machine, or on a Dask cluster. A job that kills its worker harms no other."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any, Protocol, TypeVar

from acres_ros.core.errors import BadInput
from acres_ros.core.files import package_digest
from acres_ros.evaluation.worker_process import WorkerDied, WorkerProcess

TRIES = 2  # A worker may also die for a reason that is not its job's.
Job = TypeVar("Job")
Work = Callable[[Any, Any], Any]  # From what all jobs share, and one job, to its outcome


class Pool(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Any]]:
        """The jobs as they finish, with their outcomes. None stands for one whose worker died at each try."""

    def close(self) -> None: ...


def check_workers(workers: int | None, scheduler: str) -> None:
    if workers and scheduler:
        raise BadInput("--workers counts processes on this machine. With --scheduler, the cluster sets their number.")


def require_same_code(code: str) -> None:
    """For a worker. `code` is the `package_digest` of whoever has sent the job."""
    if code != package_digest():
        raise BadInput("A worker has another version of acres_ros. Install the same one on every machine.")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    def __init__(self, work: Work, shared: object, workers: int) -> None:
        self._start, self._workers = pickle.dumps((work, shared)), workers
        self._started, self._idle = list[WorkerProcess](), list[WorkerProcess]()

    def _free_worker(self) -> WorkerProcess:
        while self._idle:
            if (worker := self._idle.pop()).is_alive:
                return worker
        self._started.append(worker := WorkerProcess(self._start))
        return worker

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Any]]:
        waiting, running = [(job, 1) for job in reversed(jobs)], dict[object, tuple[WorkerProcess, Job, int]]()
        while waiting or running:
            # All are started before any is given its job, which waits for the worker to listen.
            for worker in [self._free_worker() for _ in range(min(len(waiting), self._workers - len(running)))]:
                worker.give(waiting[-1][0])
                running[worker.connection] = (worker, *waiting.pop())
            for connection in wait([worker.connection for worker, _, _ in running.values()]):
                worker, job, tries = running.pop(connection)
                try:
                    outcome = worker.answer()
                except WorkerDied:
                    worker.close()
                    if tries < TRIES:
                        waiting.append((job, tries + 1))
                    else:
                        yield job, None
                else:
                    self._idle.append(worker)
                    yield job, outcome

    def close(self) -> None:
        for worker in self._started:
            worker.close()
