"""What a launch and its processes tell each other in files, which outlive a process that is killed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_text
from acres_ros.core.outputs import CannotWrite

VARIABLE = "ACRES_NOTES"


def _entry(name: str) -> property:
    def read(launch_state: "LaunchState") -> str:
        return (
            (launch_state.folder / name).read_text("utf-8")
            if launch_state.folder and (launch_state.folder / name).exists()
            else ""
        )

    def write(launch_state: "LaunchState", text: str) -> None:
        if launch_state.folder and not text:
            (launch_state.folder / name).unlink(missing_ok=True)
        elif launch_state.folder and launch_state.folder.is_dir():
            write_text(launch_state.folder / name, text)

    return property(read, write)


class LaunchState:
    farm = _entry("farm")  # Its built folder, so that no node has to read the sources
    failure = _entry("failure")  # Why the graph must stop
    mission = _entry("mission")  # The arguments of a serving graph's present mission, as JSON
    log = _entry("log")  # The path of the log that is being written
    finished = _entry("finished")  # Not empty once the last node has done its work

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @property
    def cannot_write(self) -> bool:
        """Whether a node has found no place for its files. The launch then leaves the earlier results alone."""
        return bool(self.folder and (self.folder / "cannot_write").exists())

    def note_refusal(self, error: BadInput) -> None:
        if self.folder and isinstance(error, CannotWrite):
            with suppress(OSError):
                (self.folder / "cannot_write").touch()  # An empty file fits on a full disk.

    @classmethod
    def of_launch(cls) -> Self:
        """A node that was started by hand has nobody to tell."""
        return cls(Path(os.environ[VARIABLE]) if VARIABLE in os.environ else None)
