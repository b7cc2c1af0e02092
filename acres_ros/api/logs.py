"""The log behind a result's steps, which is read only if they are asked for."""

import tempfile
from pathlib import Path

from acres_ros.api.calls import library_call
from acres_ros.api.results import Steps
from acres_ros.core.errors import BadInput
from acres_ros.core.ownership import file_hash
from acres_ros.logs.drive import Drive
from acres_ros.logs.mission_log import LoggedMission, MissionLog, encode_plan
from acres_ros.logs.step_table import step_arrays, table_topics
from acres_ros.logs.writer import LOG
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending
from acres_ros.runtime.topics import DIRECTIVE


def _steps_in(path: Path, task: str) -> Steps:
    with library_call():
        return step_arrays(LoggedMission(path, task=task))


class LogOnDisk:
    def __init__(self, path: Path, task: str) -> None:
        self._path, self._task, self._hash = path, task, file_hash(path)

    def steps(self) -> Steps:
        if not self._path.is_file() or file_hash(self._path) != self._hash:
            raise BadInput(f"The steps of this result were in {self._path}, which has been replaced or removed.")
        return _steps_in(self._path, self._task)


class LogInMemory:
    def __init__(self, content: bytes, task: str) -> None:
        self._content, self._task = content, task

    def steps(self) -> Steps:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, LOG)).write_bytes(self._content)
            return _steps_in(path, self._task)


def drive_in_memory(mission: Mission) -> tuple[Result, LogInMemory]:
    """The log has only the topics that the steps are made from, since the scans are most of its cost."""
    directives = (DIRECTIVE,) if mission.arguments.is_supervised else ()
    drive = Drive(mission, mission.of_each(lambda own: (*table_topics(own), *directives)))
    with tempfile.TemporaryDirectory() as folder:
        log = MissionLog(path := Path(folder, LOG), mission, encode_plan(mission, drive.plan))
        try:
            result = drive.run(log.add)
            log.close(Ending(result["status"], result.get("reason", "")), result["wall_s"])
        finally:
            log.abandon()
        return result, LogInMemory(path.read_bytes(), mission.arguments.task)
