"""Gives a log whose writer was killed the index and footer that other readers need."""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC

from acres_ros.logs.summary import Summary


def has_footer(file: BinaryIO) -> bool:
    """Tells whether a writer closed the file: it then ends with the bytes that it starts with."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
    return file.read() == MCAP0_MAGIC


class _WholeRecords:
    """The summary of the whole records in a file. Only the first chunk is unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        self.end, self.is_closed, self.summary = 0, False, Summary()
        self._chunk: tuple[records.Chunk, int, int, dict[int, int]] | None = None  # Its indexes follow it.
        with suppress(EndOfFile, struct.error):
            for record in StreamReader(file, emit_chunks=True).records:
                if isinstance(record, records.Metadata):
                    self.is_closed = has_footer(file)
                    break
                self._note(record, file.tell() - self.end)
                self.end = file.tell()
        if self._chunk:
            self.summary.add_chunk(*self._chunk)

    def _note(self, record: records.McapRecord, length: int) -> None:
        if isinstance(record, records.Attachment):
            self.summary.add_attachment(record, self.end, length)
        elif isinstance(record, records.MessageIndex) and self._chunk:
            self.summary.counts[record.channel_id] += len(record.records)
            self._chunk[-1][record.channel_id] = length
        elif isinstance(record, records.Chunk):
            if self._chunk:
                self.summary.add_chunk(*self._chunk)
            else:
                self.summary.definitions = [
                    each for each in breakup_chunk(record) if not isinstance(each, records.Message)
                ]
            self._chunk = record, self.end, length, {}


def close_cut_log(path: Path, ending: dict[str, str]) -> None:
    """Appends in place, since a long log could not be written again in the seconds that a launch has left."""
    with path.open("r+b") as file:
        survey = _WholeRecords(file)
        if survey.end and not survey.is_closed:
            file.seek(survey.end)
            file.write(survey.summary.tail(survey.end, ending))
            file.truncate()
