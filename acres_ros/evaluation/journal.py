"""The runs that an evaluation has finished so far, so that it can resume."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output
from acres_ros.evaluation.jobs import Outcome
from acres_ros.evaluation.plugin_files import WRITTEN, Versions
from acres_ros.runtime.arguments import Arguments

_FOLDER, _NAME = "unfinished", "runs.jsonl"


class Journal:
    """A line for each run, and for the files that the runs have read. Their logs wait beside it for the commit.

    A line counts only for the same `identity`, which stands for all that a job does not say, and only while none of
    those files has changed.
    """

    def __init__(self, output: Output, identity: str, changed: Callable[[Versions], list[str]]) -> None:
        self.folder, self._identity = output.own_folder / _FOLDER, identity
        self._done: dict[str, Outcome] = {}
        self._files: Versions = {}
        self._mixed: set[str] = set()
        self.folder.mkdir(exist_ok=True)
        self._read(path := self.folder / _NAME)
        if self._done and (files := [*self._mixed, *changed(self._files)]):
            say(f"starting again, since {files[0]} has changed")
            self._done = {}
        if not self._done:
            self._files, self._mixed = {}, set()
            path.unlink(missing_ok=True)
        self._file = path.open("ab")
        self._file.write(b"\n")

    def _read(self, path: Path) -> None:
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                identity, files, key, outcome = json.loads(line)
            except ValueError:  # Cut off by the interruption
                continue
            if identity == self._identity:
                self._note(files)
                if outcome and ("log" not in outcome[0] or self.log_of(outcome[0]["log"]).exists()):
                    self._done[key] = Outcome(*outcome)

    def _note(self, files: Versions) -> None:
        for path, version in files.items():
            if WRITTEN in (version, self._files.setdefault(path, version)):
                self._files[path] = WRITTEN
                self._mixed.discard(path)
            elif version != self._files[path]:
                self._mixed.add(path)

    def log_of(self, name: str) -> Path:
        return self.folder / Path(name).name

    @staticmethod
    def _key(job: Arguments) -> str:
        return job.model_dump_json(exclude={"farm", "config", "out"})

    def get(self, job: Arguments) -> Outcome | None:
        return self._done.get(self._key(job))

    def add(self, job: Arguments, outcome: Outcome, counts: bool) -> None:
        """A run that does not count is run again by a resumed evaluation."""
        self._note(files := outcome.files or {})
        kept = [outcome.result, outcome.plan, outcome.planned, outcome.driven] if counts else None
        self._file.write(json.dumps([self._identity, files, self._key(job), kept]).encode() + b"\n")
        self._file.flush()

    def require_one_version(self) -> None:
        if self._mixed:
            raise BadInput(
                f"{min(self._mixed)} changed during the evaluation, so its runs are of two versions. Run it again."
            )

    def close(self, finished: bool) -> None:
        with suppress(OSError):  # The write that failed has been reported.
            self._file.close()
        if finished:
            shutil.rmtree(self.folder)
