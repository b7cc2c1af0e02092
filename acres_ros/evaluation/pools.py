"""Where jobs run: in processes on this machine, or on a Dask cluster. A job that kills its worker harms no other."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Protocol

from acres_ros.core.errors import BadInput
from acres_ros.core.stopping import collect_seldom
from acres_ros.evaluation.jobs import Outcome, SharedInputs, run_job
from acres_ros.runtime.arguments import Arguments

TRIES = 2  # A worker may also die for a reason that is not its job's.
_given: list[SharedInputs] = []  # In a worker: the one that it was started with


class Pool(Protocol):
    def run(self, jobs: Sequence[Arguments]) -> Iterator[tuple[Arguments, Outcome | None]]:
        """The jobs as they finish. None stands for one whose worker died at each try."""

    def close(self) -> None: ...


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker() -> None:
    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _work(shared: SharedInputs | None, job: Arguments) -> Outcome:
    _given.extend(filter(None, [shared]))
    return run_job(_given[0], job)


def check_workers(workers: int | None, scheduler: str) -> None:
    if workers and scheduler:
        raise BadInput("--workers counts processes on this machine. With --scheduler, the cluster sets their number.")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    """Each worker is an executor of its own, since one death breaks a whole executor."""

    def __init__(self, shared: SharedInputs, workers: int) -> None:
        self._shared, self._workers, self._idle = shared, workers, list[ProcessPoolExecutor]()
        self._started: list[ProcessPoolExecutor] = []

    def _submit(self, job: Arguments) -> tuple[Future[Outcome], ProcessPoolExecutor]:
        while self._idle:
            try:
                return (worker := self._idle.pop()).submit(_work, None, job), worker
            except BrokenProcessPool:
                continue
        worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
        self._started.append(worker)
        return worker.submit(_work, self._shared, job), worker

    def run(self, jobs: Sequence[Arguments]) -> Iterator[tuple[Arguments, Outcome | None]]:
        waiting = [(job, 1) for job in reversed(jobs)]
        running: dict[Future[Outcome], tuple[ProcessPoolExecutor, Arguments, int]] = {}
        while waiting or running:
            while waiting and len(running) < self._workers:
                future, worker = self._submit(waiting[-1][0])
                running[future] = (worker, *waiting.pop())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, job, tries = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    self._idle.append(worker)
                    yield job, future.result()
                elif tries < TRIES:
                    waiting.append((job, tries + 1))
                else:
                    yield job, None

    def close(self) -> None:
        for process in multiprocessing.active_children():
            process.kill()
        for worker in self._started:
            worker.shutdown()
