"""Gives a log whose writer was killed the index and footer that other readers need."""

import os
import struct
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC

from acres_ros.logs.writer import ENDING


def has_footer(file: BinaryIO) -> bool:
    """Tells whether a writer closed the file: it then ends with the bytes that it starts with."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
    return file.read() == MCAP0_MAGIC


class _WholeRecords:
    """What a summary must tell of the whole records in a file. Only the first chunk is unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        self.end, self.is_closed = 0, False
        self.definitions: list[records.McapRecord] = []
        self.chunks: list[records.ChunkIndex] = []
        self.attachments: list[records.AttachmentIndex] = []
        self.counts: Counter[int] = Counter()
        with suppress(EndOfFile, struct.error):
            for record in StreamReader(file, emit_chunks=True).records:
                if isinstance(record, records.Metadata):
                    self.is_closed = has_footer(file)
                    break
                self._note(record, file.tell() - self.end)
                self.end = file.tell()

    def _note(self, record: records.McapRecord, length: int) -> None:
        if isinstance(record, records.Attachment):
            about = (record.log_time, record.create_time, len(record.data), record.name, record.media_type)
            self.attachments.append(records.AttachmentIndex(self.end, length, *about))
        elif isinstance(record, records.MessageIndex):
            self.counts[record.channel_id] += len(record.records)
            self.chunks[-1].message_index_offsets[record.channel_id] = self.end
            self.chunks[-1].message_index_length += length
        elif isinstance(record, records.Chunk):
            if not self.chunks:
                self.definitions = [inner for inner in breakup_chunk(record) if not isinstance(inner, records.Message)]
            index = records.ChunkIndex(
                chunk_length=length,
                chunk_start_offset=self.end,
                compression=record.compression,
                compressed_size=len(record.data),
                message_end_time=record.message_end_time,
                message_index_length=0,
                message_index_offsets={},
                message_start_time=record.message_start_time,
                uncompressed_size=record.uncompressed_size,
            )
            self.chunks.append(index)

    def summary(self) -> list[records.McapRecord]:
        schemas = sum(isinstance(record, records.Schema) for record in self.definitions)
        statistics = records.Statistics(
            attachment_count=len(self.attachments),
            channel_count=len(self.definitions) - schemas,
            channel_message_counts=self.counts,
            chunk_count=len(self.chunks),
            message_count=self.counts.total(),
            message_end_time=self.chunks[-1].message_end_time if self.chunks else 0,
            message_start_time=0,
            metadata_count=1,
            schema_count=schemas,
        )
        return [*self.definitions, statistics, *self.chunks, *self.attachments]


def close_cut_log(path: Path, ending: dict[str, str]) -> None:
    """Appends in place, since a long log could not be written again in the seconds that a launch has left."""
    with path.open("r+b") as file:
        survey, tail = _WholeRecords(file), RecordBuilder()
        if survey.is_closed or not survey.end:
            return
        records.Metadata(name=ENDING, metadata=ending).write(tail)
        index = records.MetadataIndex(survey.end, tail.count, ENDING)
        records.DataEnd(0).write(tail)
        footer = records.Footer(summary_start=survey.end + tail.count, summary_offset_start=0, summary_crc=0)
        for record in (*survey.summary(), index, footer):
            record.write(tail)
        file.seek(survey.end)
        file.write(tail.end() + MCAP0_MAGIC)
        file.truncate()
