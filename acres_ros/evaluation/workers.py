"""A pool and its journal, for an evaluation of either task."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from acres_ros.core.files import digest
from acres_ros.core.plugins import module_file
from acres_ros.evaluation.cluster import DaskPool, connect
from acres_ros.evaluation.jobs import Bench, Kit, Outcome, own_code
from acres_ros.evaluation.journal import Journal
from acres_ros.evaluation.pools import LocalPool, Pool, cores
from acres_ros.missions.arguments import Arguments
from acres_ros.missions.console import Progress, say
from acres_ros.missions.results import ERROR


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
            if done[job].result["status"] != ERROR:
                self.journal.add(job, done[job])
            progress(f"{len(done)} of {len(jobs)}")
        progress.done()
        return done


@contextmanager
def open_workers(
    out: Path,
    inputs: Iterable[str | bytes],
    plugins: list[str],
    make_kit: Callable[[], Kit],
    count: int | None,
    scheduler: str,
) -> Iterator[Workers]:
    """The journal holds for these `inputs`, and goes only if the block ends well.

    The kit may take long to make, so a missing scheduler or a folder in use is refused first.
    """
    with ExitStack() as resources:
        client = resources.enter_context(closing(connect(scheduler, plugins))) if scheduler else None
        journal = Journal(out, digest(own_code(), *inputs, *(module_file(name).read_bytes() for name in plugins)))
        resources.push(lambda error, *_: journal.close(finished=error is None))
        kit = make_kit()
        pool: Pool = DaskPool(kit, client) if client else LocalPool(kit, count or cores())
        resources.callback(pool.close)
        yield Workers(kit, pool, journal)
