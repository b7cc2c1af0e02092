"""The runs that an evaluation has finished so far, so that it can resume."""

import fcntl
import json
from pathlib import Path

from acres_ros.core.errors import BadInput
from acres_ros.evaluation.jobs import Outcome
from acres_ros.missions.arguments import Arguments

_NAME = "unfinished.jsonl"


class Journal:
    """A line for each run. One counts only for the same `identity`, which stands for all that a job does not say."""

    def __init__(self, folder: Path, identity: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._identity, self._done = folder / _NAME, identity, {}
        self._file = self._path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"Another evaluation is writing to {folder}.") from None
        except OSError:
            pass  # Some cluster file systems have no locks.
        self._file.seek(0)
        for line in self._file:
            try:
                key, *outcome = json.loads(line)
            except ValueError:  # Cut off by the interruption
                continue
            self._done[key] = Outcome(*outcome)
        self._file.write(b"\n")

    def _key(self, job: Arguments) -> str:
        return self._identity + job.model_dump_json(exclude={"farm", "config", "out"})

    def get(self, job: Arguments) -> Outcome | None:
        return self._done.get(self._key(job))

    def add(self, job: Arguments, outcome: Outcome) -> None:
        self._file.write(json.dumps([self._key(job), *outcome[:-1]]).encode() + b"\n")
        self._file.flush()

    def close(self, finished: bool) -> None:
        if finished:
            self._path.unlink()
        self._file.close()
