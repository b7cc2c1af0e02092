"""Reads our own logs, whole or cut short, and what rosbag2 has recorded of the graph."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mcap.exceptions import EndOfFile, InvalidMagic, McapError
from mcap.records import Attachment, Channel, Chunk, Header, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from acres_ros.core.errors import BadInput
from acres_ros.logs.cdr import STEP_NS, step_of
from acres_ros.logs.chunk_reading import records_in
from acres_ros.logs.messages import values_in
from acres_ros.logs.repair import has_footer
from acres_ros.logs.seeking import Chunks
from acres_ros.logs.summary import ENDING
from acres_ros.logs.writer import FARM, LIBRARY, LOG
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import state_topics
from acres_ros.runtime.topics import QUEUE_DEPTH, SETUP, Messages, Topic
from acres_ros.vehicle.body import STEP_S


class Entry(NamedTuple):
    name: str
    time_ns: int
    data: bytes


class LogReader:
    """Streams a file or a folder. Attachments, metadata and `is_cut` are known once they have been read past."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_cut = path, False
        self._has_verdict, self._last_step, self._library = False, 0, ""
        self.attachments: dict[str, bytes] = {}
        self.metadata: dict[str, dict[str, str]] = {}
        first = next((entry for entry in self._entries() if entry.name.endswith(f"/{SETUP.name}")), None)
        if first is None:
            why = "it is cut short before its first whole chunk" if self.is_cut else f"it has no topic {SETUP.name}"
            raise BadInput(f"{path} holds no mission: {why}.")
        self.setup, self._namespace = first.data, first.name.removesuffix(SETUP.name)
        # One file as our writer left it: its times are the mission's, and its chunks can be skipped.
        self.is_own = self._library == LIBRARY and FARM in self.attachments and len(self._parts()) == 1

    def _records(self, path: Path, from_step: int, unwanted: set[int]) -> Iterator[McapRecord]:
        with path.open("rb") as file:
            try:
                whole = StreamReader(file, emit_chunks=True, validate_crcs=True).records
                for record in Chunks(file).records_from(from_step * STEP_NS) if from_step else whole:
                    yield from records_in(record, unwanted) if isinstance(record, Chunk) else [record]
            except (EndOfFile, struct.error) as error:
                if has_footer(file):
                    raise McapError("a record runs past the end of the file.") from error
                self.is_cut = True

    def _of_file(self, path: Path, from_step: int, wanted: Collection[str]) -> Iterator[Entry]:
        names, unwanted = dict[int, str](), set[int]()
        for record in self._records(path, from_step, unwanted):
            if isinstance(record, Message):
                yield Entry(names[record.channel_id], record.log_time, record.data)
            elif isinstance(record, Channel):
                names[record.id] = record.topic
                unwanted.update([record.id] if wanted and record.topic not in wanted else [])
            elif isinstance(record, Attachment):
                self.attachments[record.name] = record.data
            elif isinstance(record, Metadata):
                self.metadata[record.name] = record.metadata
            elif isinstance(record, Header):
                self._library = record.library

    def _of_bag(self, path: Path) -> Iterator[Entry]:
        from rosbags.rosbag2 import Reader

        path.stat()  # For the usual message if it is not there
        try:
            with Reader(path) as bag:
                yield from (Entry(about.topic, time_ns, bytes(data)) for about, time_ns, data in bag.messages())
        except Exception as error:  # rosbags lets the errors of each storage's library through.
            raise BadInput(f"The log {self.path} is damaged: {error}") from error

    def _parts(self) -> list[Path]:
        path = self.path
        if not path.is_dir() or (path / "metadata.yaml").is_file():
            return [path]
        if (path / LOG).is_file():  # A run that was killed may have left another beside it.
            return [path / LOG]
        # A recorder that was killed leaves its files, numbered, and no metadata.
        if not (files := [*path.glob("*.mcap")] or [*path.glob("*.db3")]):
            raise BadInput(f"The folder {path} holds no .mcap or .db3 file.")
        return sorted(files, key=lambda file: (len(file.name), file))

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        path = self.path
        try:
            yield
        except OSError as error:
            raise BadInput(f"Cannot read the log {path}: {error.strerror}.") from error
        except InvalidMagic as error:
            raise BadInput(f"{path} is not an MCAP file, a .db3 file or a rosbag2 folder.") from error
        except (McapError, ZstdError, ValueError, KeyError, MemoryError) as error:
            raise BadInput(f"The log {path} is damaged: {error}") from error

    def _entries(self, from_step: int = 0, wanted: Collection[str] = ()) -> Iterator[Entry]:
        """If some topics are `wanted`, the others may be left out."""
        with self._naming_errors():
            for part in self._parts():
                is_bag = part.is_dir() or part.suffix == ".db3"
                yield from self._of_bag(part) if is_bag else self._of_file(part, from_step, wanted)

    def last_step(self) -> int:
        """Of a log that `is_own`, without reading its messages."""
        with self._naming_errors(), self._parts()[0].open("rb") as file:
            return Chunks(file).end_ns // STEP_NS

    def messages(self, topics: Collection[Topic], from_step: int = 0) -> Iterator[tuple[Topic, Entry]]:
        """In the order of the recording, whatever the graph's namespace was.

        `from_step` is for a log that `is_own`. Most earlier messages are then skipped, but not the last of any topic.
        """
        wanted = {self._namespace + topic.name: topic for topic in topics}
        states = {self._namespace + topic.name: topic for topic in state_topics()}
        for entry in self._entries(from_step, {*wanted, *states}):
            if entry.name in states and not self._has_verdict:
                self._has_verdict = values_in(states[entry.name], entry.data, ("status",))[0] != Status.RUNNING
                self._last_step = step_of(entry.data) - step_of(self.setup)
            if entry.name in wanted:
                yield wanted[entry.name], entry

    def shortfall(self) -> str:
        """Words for the user if the recording stops before its mission did. Call after the last step has been read."""
        if self._has_verdict or ENDING in self.metadata:
            return ""
        return f"{self.path} is cut short: it stops at {self._last_step * STEP_S:.1f} s, before its mission ends."

    def _lacking(self, what: str) -> BadInput:
        if (ending := self.metadata.get(ENDING)) and not self._last_step:
            return BadInput(f"{self.path} holds no step: its mission ended before the first ({ending['status']}).")
        advice = "It is cut short." if self.is_cut else "Record all topics, from before the launch."
        return BadInput(f"{self.path} {what}. {advice}")

    def first(self, topic: Topic) -> bytes:
        for _, entry in self.messages([topic]):
            return entry.data
        raise self._lacking(f"has no message on {topic.name}")

    def steps(self, needed: Topic, others: Collection[Topic] = ()) -> Iterator[Messages]:
        """The messages of each stamp of the first mission, for as long as there is one on `needed`."""
        waiting: dict[int, Messages] = defaultdict(dict)
        first = due = step_of(self.setup)
        for topic, entry in self.messages({SETUP, needed, *others}):
            step = step_of(entry.data)
            if topic == SETUP and step > first:
                break
            if topic != SETUP and step >= due:
                waiting[step][topic] = entry.data
            while step > due + QUEUE_DEPTH and needed in waiting[due]:  # In a bag, topics run ahead of each other.
                yield waiting.pop(due)
                due += 1
            if len(waiting) > 4 * QUEUE_DEPTH:
                break
        while needed in waiting[due]:
            yield waiting.pop(due)
            due += 1
        if due == first or any(needed in messages for messages in waiting.values()):
            raise self._lacking(f"lacks step {due - first} of {needed.name}")
