"""A pool and its journal, for an evaluation of either task."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from acres_ros.control.plugins import is_onnx
from acres_ros.core.files import digest
from acres_ros.core.outputs import Output
from acres_ros.core.plugins import module_file
from acres_ros.evaluation.cluster import DaskPool, changed_on_workers, connect
from acres_ros.evaluation.jobs import Bench, Kit, Outcome, own_code
from acres_ros.evaluation.journal import Journal
from acres_ros.evaluation.plugin_files import changed_files, external_data, version_of
from acres_ros.evaluation.pools import LocalPool, Pool, cores
from acres_ros.missions.arguments import Arguments
from acres_ros.missions.console import Progress, say
from acres_ros.missions.results import ERROR
from acres_ros.recovery.plugins import FOLDERS, installed_plugins


class Workers(NamedTuple):
    kit: Kit
    pool: Pool
    journal: Journal

    def run(
        self, title: str, jobs: Iterable[Arguments], keep: Callable[[Arguments, Outcome], Outcome]
    ) -> dict[Arguments, Outcome]:
        """Those that the journal has are not run again."""
        jobs, progress = list(dict.fromkeys(jobs)), Progress(title)
        done = {job: outcome for job in jobs if (outcome := self.journal.get(job))}
        if done:
            say(f"{title}: resuming after {len(done)} of {len(jobs)}")
        for job, outcome in self.pool.run([job for job in jobs if job not in done]):
            done[job] = keep(job, outcome or Bench(self.kit).not_driven(job, ERROR, "Its worker died."))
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
    make_kit: Callable[[], Kit],
    count: int | None,
    scheduler: str,
) -> Iterator[Workers]:
    """The journal holds for these `inputs`, and goes only if the block ends well.

    The kit may take long to make, so a missing scheduler is refused first.
    """
    with ExitStack() as resources:
        client = resources.enter_context(closing(connect(scheduler, plugins))) if scheduler else None
        identity = digest(own_code(), *inputs, *_of_plugins(plugins, driver), *installed_plugins())
        journal = Journal(output, identity, partial(changed_on_workers, client) if client else changed_files)
        resources.push(lambda error, *_: journal.close(finished=error is None))
        kit = make_kit()._replace(watched=(*plugins, *installed_plugins()), evaluation=uuid.uuid4().hex)
        pool: Pool = DaskPool(kit, client) if client else LocalPool(kit, count or cores())
        resources.callback(pool.close)
        yield Workers(kit, pool, journal)
