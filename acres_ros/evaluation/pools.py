"""Where jobs run: in processes on this machine, or on a Dask cluster. A job that kills its worker harms no other."""

import os
import pickle
from collections import deque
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
    def run(self, groups: Sequence[Sequence[Job]]) -> Iterator[tuple[Job, Any]]:
        """The jobs as they finish, with their outcomes. None stands for one whose worker died at each try.

        The jobs of one group are quicker if one worker does them all.
        """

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
        self._start, self._count, self._workers = pickle.dumps((work, shared)), workers, dict[int, WorkerProcess]()

    def _worker(self, seat: int) -> WorkerProcess:
        if seat in self._workers and not self._workers[seat].is_alive:
            self._workers.pop(seat).close()
        if seat not in self._workers:
            self._workers[seat] = WorkerProcess(self._start)
        return self._workers[seat]

    def run(self, groups: Sequence[Sequence[Job]]) -> Iterator[tuple[Job, Any]]:
        """The groups are dealt out in turn. A worker that has done its own jobs takes the last of another's."""
        seats = range(self._count)
        queues = [deque((job, 1) for group in groups[seat :: self._count] for job in group) for seat in seats]
        running: dict[int, tuple[Job, int]] = {}
        while any(queues) or running:
            free = sorted((seat for seat in seats if seat not in running), key=lambda seat: not queues[seat])
            # All are started before any is given its job, which waits for the worker to listen.
            for seat, worker in [(seat, self._worker(seat)) for seat in free[: sum(map(len, queues))]]:
                running[seat] = queues[seat].popleft() if queues[seat] else max(queues, key=len).pop()
                worker.give(running[seat][0])
            ready = wait([self._workers[seat].connection for seat in running])
            for seat in [seat for seat in running if self._workers[seat].connection in ready]:
                job, tries = running.pop(seat)
                try:
                    outcome = self._workers[seat].answer()
                except WorkerDied:
                    self._workers.pop(seat).close()
                    if tries < TRIES:
                        queues[seat].appendleft((job, tries + 1))
                        continue
                    outcome = None
                yield job, outcome

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
