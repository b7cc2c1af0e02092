"""A pool and its journal, for an evaluation of either task."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from acres_ros.control.drivers.base import is_onnx
from acres_ros.core.console import Progress, say
from acres_ros.core.files import digest, package_digest
from acres_ros.core.outputs import Output
from acres_ros.core.plugins import module_file
from acres_ros.evaluation.cluster import DaskPool, changed_on_workers, connect, run_job_on_dask, send_plugins
from acres_ros.evaluation.jobs import Outcome, SharedInputs, run_job
from acres_ros.evaluation.journal import Journal
from acres_ros.evaluation.plugin_files import changed_files, external_data, version_of
from acres_ros.evaluation.pools import LocalPool, Pool, cores
from acres_ros.recovery.plugins import FOLDERS, installed_plugins
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.status import ERROR

JobArguments = TypeVar("JobArguments", bound=Arguments)


class Workers(NamedTuple):
    shared: SharedInputs
    pool: Pool
    journal: Journal

    def run(
        self, title: str, jobs: Iterable[JobArguments], keep: Callable[[JobArguments, Outcome], Outcome]
    ) -> dict[JobArguments, Outcome]:
        """Those that the journal has are not run again."""
        jobs, progress = list(dict.fromkeys(jobs)), Progress(title)
        done = {job: outcome for job in jobs if (outcome := self.journal.get(job))}
        if done:
            say(f"{title}: resuming after {len(done)} of {len(jobs)}")
        by_fields: dict[str, list[JobArguments]] = {}  # They share much of their planning.
        for job in (job for job in jobs if job not in done):
            by_fields.setdefault(job.fields, []).append(job)
        for job, outcome in self.pool.run([*by_fields.values()]):
            done[job] = keep(job, outcome or self.shared.runner(self.shared).not_driven(job, ERROR, "Its worker died."))
            self.journal.add(job, done[job], counts=done[job].result["status"] != ERROR)
            progress(f"{len(done)} of {len(jobs)}")
        progress.done()
        self.journal.require_one_version()
        return done


def _of_plugins(plugins: list[str], driver: str) -> list[str | bytes]:
    """All that says which code the names stand for. The files that this code goes on to read are the journal's."""
    model = Path(driver).expanduser().absolute()
    data = sorted(version_of(str(path)) for path in external_data(model)) if is_onnx(driver) else []
    search = [str(Path.cwd()), *(os.environ.get(name, "") for name in ("PYTHONPATH", FOLDERS))] if plugins else []
    return [*plugins, *(module_file(name).read_bytes() for name in plugins), *data, *search]


@contextmanager
def open_workers(
    output: Output,
    inputs: Iterable[str | bytes],
    plugins: list[str],
    driver: str,
    make_shared: Callable[[], SharedInputs],
    count: int | None,
    scheduler: str,
) -> Iterator[Workers]:
    """The journal holds for these `inputs`, and goes only if the block ends well.

    The shared inputs may take long to make, so a missing scheduler is refused first.
    """
    with ExitStack() as resources:
        client = resources.enter_context(closing(connect(scheduler))) if scheduler else None
        if client:
            send_plugins(client, plugins)
        identity = digest(package_digest(), *inputs, *_of_plugins(plugins, driver), *installed_plugins())
        journal = Journal(output, identity, partial(changed_on_workers, client) if client else changed_files)
        resources.push(lambda error, *_: journal.close(finished=error is None))
        shared = make_shared()._replace(watched=(*plugins, *installed_plugins()), evaluation=uuid.uuid4().hex)
        pool: Pool = (
            DaskPool(run_job_on_dask, shared, client) if client else LocalPool(run_job, shared, count or cores())
        )
        resources.callback(pool.close)
        yield Workers(shared, pool, journal)
