"""`sweep`."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acres_ros.api.calls import library_call
from acres_ros.api.sweep_jobs import (
    REFUSED,
    SweepInputs,
    SweepJob,
    job_of,
    not_driven,
    plugins_of,
    run_sweep_job,
    run_sweep_job_on_dask,
)
from acres_ros.api.values import Changes, PathLike, arguments_from, merged, plain, task_name, text
from acres_ros.core.console import Progress, as_library, say
from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest, package_digest, require_writable
from acres_ros.evaluation.cluster import DaskPool, connect, send_plugins
from acres_ros.evaluation.pools import LocalPool, Pool, cores
from acres_ros.farm.model import Farm
from acres_ros.logs.resuming import with_earlier_arguments
from acres_ros.runtime.farms import BUILT_WITH, open_farm
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import checked_settings, mission_on
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import ERROR, INTERRUPTED

if TYPE_CHECKING:
    from distributed import Client

Row = dict[str, Any]
Variation = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]
_SETTINGS = "settings"


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C has stopped a sweep. `rows` are those of the runs that had finished."""

    def __init__(self, rows: list[Row]) -> None:
        super().__init__(f"The sweep was interrupted. The `rows` of this exception hold its {len(rows)} finished runs.")
        self.rows = rows


def _combinations(over: Variation) -> list[dict[str, Any]]:
    if isinstance(over, Mapping):
        for name, values in over.items():
            if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
                raise BadInput(f"`over` takes a list of values for {name}, not {values!r:.80}.")
        over = [dict(zip(over, values, strict=True)) for values in product(*over.values())]
    found = list(over) if isinstance(over, Iterable) else []
    if not (found and all(isinstance(each, Mapping) for each in found)):
        raise BadInput("`over` takes a dict of lists that are not empty, or a list of dicts.")
    if any("out" in each for each in found):
        raise BadInput("`out` cannot be swept. Give one folder, in which each run gets its own.")
    return [dict(each) for each in found]


def _flat(values: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        yield from _flat(value, f"{within}{name}.") if isinstance(value, Mapping) else [(f"{within}{name}", value)]


def _varied(combination: Mapping[str, Any]) -> Row:
    """Its columns. An argument that is no number appears as its text, by which rows can be grouped."""
    row = Row()
    for name, value in combination.items():
        if name == _SETTINGS or "." in name:
            changes = value or {} if name == _SETTINGS else {name: value}
            row |= {key: plain(each) for key, each in _flat(changes)} if isinstance(changes, Mapping) else {name: value}
            continue
        try:
            row[name] = plain(value) if isinstance(plain(value), int | float | None) else text(name, value)
        except BadInput:  # The row's reason says so.
            row[name] = repr(value)
    return row


class _Sweep:
    """It checks every combination before any is driven, and keeps the results as they come."""

    def __init__(self, task: str, fixed: Mapping[str, Any], over: Variation, out: Path | None) -> None:
        self._task, self._fixed, self._combinations, self._out = task, fixed, _combinations(over), out
        self._farms, self._results, self._commands = (
            dict[tuple[str, str], Farm](),
            dict[int, Result](),
            dict[int, str](),
        )
        self.jobs, self._plugins = list[SweepJob](), dict[str, None]()

    def _folder(self, number: int) -> Path:
        digits = len(str(len(self._combinations) - 1))
        return self._out / f"{number:0{digits}}" if self._out else Path()

    def _mission(self, number: int) -> Mission:
        combination = self._combinations[number]
        dotted = {name: value for name, value in combination.items() if "." in name}
        changes = merged(self._fixed[_SETTINGS] or {}, combination.get(_SETTINGS) or {}, dotted)
        values = {
            name: value for name, value in {**self._fixed, **combination}.items() if name not in (_SETTINGS, *dotted)
        }
        arguments = with_earlier_arguments(arguments_from(self._task, values, changes))
        settings = checked_settings(arguments)
        of_farm = settings.for_the_farm()
        if (key := (arguments.farm, of_farm.model_dump_json(include=BUILT_WITH))) not in self._farms:
            self._farms[key] = open_farm(arguments.farm, of_farm)
        return mission_on(self._farms[key], settings, arguments, self._folder(number))

    def check(self) -> None:
        """If every combination is refused, as for a misspelt name, the first refusal is raised."""
        progress, refusals = Progress("checking the sweep"), []
        for number in range(len(self._combinations)):
            progress(f"{number + 1} of {len(self._combinations)}")
            try:
                mission = self._mission(number)
            except BadInput as refusal:
                refusals.append(refusal)
                self._results[number] = not_driven(REFUSED, str(refusal))
                continue
            self.jobs.append(job_of(number, mission))
            self._plugins |= dict.fromkeys(plugins_of(mission))
            self._commands[number] = mission.arguments.command()
        progress.done()
        if not self.jobs:
            raise refusals[0]

    def inputs(self) -> SweepInputs:
        farms = {digest(farm.packed): farm.packed for farm in self._farms.values()}
        return SweepInputs(package_digest(), farms, bool(self._out), tuple(self._plugins), uuid.uuid4().hex)

    def _in_turns(self) -> list[SweepJob]:
        """Each farm and each set of settings has a cost table, so neighbours would all measure the same one at once."""
        seen, turns = Counter[tuple[str, str]](), {}
        for job in self.jobs:
            seen[key := (job.farm_digest, job.settings_hash)] += 1
            turns[job.number] = seen[key]
        return sorted(self.jobs, key=lambda job: turns[job.number])

    def drive(self, pool: Pool) -> None:
        with as_library(progress_after_s=0.0):
            progress, count = Progress("sweep"), len(self._combinations)
        progress(f"{len(self._results)} of {count}")
        try:
            for job, result in pool.run([[job] for job in self._in_turns()]):
                if result and result["status"] == INTERRUPTED:
                    raise KeyboardInterrupt
                self._results[job.number] = result or not_driven(ERROR, "Its worker died.")
                progress(f"{len(self._results)} of {count}")
        except BadInput as error:  # The cluster has gone, or has a worker that cannot be used.
            if not (self._results.keys() & self._commands.keys()):
                raise
            self._results = dict.fromkeys(range(count), not_driven(ERROR, str(error))) | self._results
        finally:
            progress.done()
        if faults := [result for result in self._results.values() if result["status"] in (REFUSED, ERROR)]:
            say(f"note: {len(faults)} of {count} runs were refused or raised an error. One: {faults[0]['reason']}")

    def _row(self, number: int) -> Row:
        row = _varied(self._combinations[number])
        for name, value in _flat(self._results[number]):
            if row.setdefault(name, value) != value:
                row[f"result.{name}"] = value
        if number in self._commands:
            row["command"] = self._commands[number]
        if self._out and "time_s" in row:
            row["out"] = str(self._folder(number))
        return row

    def rows(self) -> list[Row]:
        return [self._row(number) for number in sorted(self._results)]


class _OwnProcess:
    """A pool of no workers."""

    def __init__(self, shared: SweepInputs) -> None:
        self._shared = shared

    def run(self, groups: Iterable[Iterable[Any]]) -> Iterator[tuple[Any, Result]]:
        return ((job, run_sweep_job(self._shared, job)) for group in groups for job in group)

    def close(self) -> None:
        pass


@contextmanager
def _pool(shared: SweepInputs, workers: int | None, client: Any) -> Iterator[Pool]:
    if workers == 1:
        yield _OwnProcess(shared)
        return
    for name in (name for name in shared.plugins if name.partition(":")[0] == "__main__"):
        raise BadInput(
            f"A worker cannot import {name}, which is defined in your script or notebook. "
            "Move it into a module, or pass workers=1."
        )
    if client is None:
        pool: Pool = LocalPool(run_sweep_job, shared, workers or cores())
    else:
        send_plugins(client, [*shared.plugins])
        pool = DaskPool(run_sweep_job_on_dask, shared, client)
    with closing(pool):
        yield pool


def sweep(
    task: str | type = "scouting",
    *,
    over: Variation,
    settings: Changes | None = None,
    workers: int | None = None,
    client: "Client | str | None" = None,
    out: PathLike | None = None,
    **arguments: Any,
) -> list[Row]:
    """Runs a mission for each combination, and returns a row for each, in order, that `pandas.DataFrame` takes.

    `over` is a dict of lists, of which every combination is run, or a list of dicts. Its keys are arguments, such as
    "seed", or dotted settings, such as "driver.lookahead_s". The other arguments are those of `run`.

    It uses a process on each core, or so many `workers`, or a Dask `client` or its scheduler's address. With
    `workers=1` it runs in this process. With `out`, each run leaves its files in a numbered folder there.

    A combination that `run` would refuse gets the status "refused" and a `reason`. Ctrl-C raises `SweepInterrupted`.
    """
    if workers is not None and (client is not None or not isinstance(plain(workers), int) or workers < 1):
        raise BadInput("`workers` counts processes on this machine, from 1 up. With a `client`, leave it out.")
    with library_call(), ExitStack() as resources:
        if folder := Path(text("out", out)).expanduser().absolute() if out else None:
            require_writable(folder)
        whole = _Sweep(task_name(task), {**arguments, _SETTINGS: settings}, over, folder)
        if isinstance(client, str):
            client = resources.enter_context(closing(connect(client)))
        whole.check()
        try:
            whole.drive(resources.enter_context(_pool(whole.inputs(), workers, client)))
        except KeyboardInterrupt:
            raise SweepInterrupted(whole.rows()) from None
        return whole.rows()
