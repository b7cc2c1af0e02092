"""The end of an MCAP file, by which other readers seek in it."""

import struct
import zlib
from collections import Counter
from collections.abc import Iterable

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

ENDING = "ending"  # The name of the metadata record
_FOOTER = struct.Struct("<BQQQ")  # Up to its checksum, which covers it: the opcode, the length and two offsets


def packed(some: Iterable[records.McapRecord]) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return builder.end()


class Summary:
    """Is told of each record as it is written, or as it is found in a file whose writer was killed."""

    def __init__(self) -> None:
        self.definitions: list[records.McapRecord] = []  # The schemas and the channels
        self.counts: Counter[int] = Counter()  # Of each channel's messages
        self._attachments: list[records.AttachmentIndex] = []
        self._chunk_indexes, self._chunks, self._end_ns = bytearray(), 0, 0

    def add_attachment(self, attachment: records.Attachment, offset: int, length: int) -> None:
        about = (attachment.log_time, attachment.create_time, len(attachment.data))
        self._attachments.append(
            records.AttachmentIndex(offset, length, *about, attachment.name, attachment.media_type)
        )

    def add_chunk(self, chunk: records.Chunk, offset: int, length: int, index_lengths: dict[int, int]) -> None:
        """The indexes of these channels follow it."""
        offsets, end = {}, offset + length
        for channel, own in index_lengths.items():
            offsets[channel], end = end, end + own
        index = records.ChunkIndex(
            chunk_length=length,
            chunk_start_offset=offset,
            compression=chunk.compression,
            compressed_size=len(chunk.data),
            message_end_time=chunk.message_end_time,
            message_index_length=end - offset - length,
            message_index_offsets=offsets,
            message_start_time=chunk.message_start_time,
            uncompressed_size=chunk.uncompressed_size,
        )
        self._chunk_indexes += packed([index])
        self._chunks, self._end_ns = self._chunks + 1, chunk.message_end_time

    def tail(self, offset: int, ending: dict[str, str]) -> bytes:
        """All that follows the last chunk, in a file that has this length so far."""
        schemas = [record for record in self.definitions if isinstance(record, records.Schema)]
        channels = [record for record in self.definitions if isinstance(record, records.Channel)]
        statistics = records.Statistics(
            attachment_count=len(self._attachments),
            channel_count=len(channels),
            channel_message_counts=self.counts,
            chunk_count=self._chunks,
            message_count=self.counts.total(),
            message_end_time=self._end_ns,
            message_start_time=0,
            metadata_count=1,
            schema_count=len(schemas),
        )
        metadata = packed([records.Metadata(name=ENDING, metadata=ending)])
        groups = {
            Opcode.SCHEMA: packed(schemas),
            Opcode.CHANNEL: packed(channels),
            Opcode.STATISTICS: packed([statistics]),
            Opcode.CHUNK_INDEX: bytes(self._chunk_indexes),
            Opcode.ATTACHMENT_INDEX: packed(self._attachments),
            Opcode.METADATA_INDEX: packed([records.MetadataIndex(offset, len(metadata), ENDING)]),
        }
        data_end, places = metadata + packed([records.DataEnd(0)]), []
        start = end = offset + len(data_end)
        for opcode, group in groups.items():
            places.append(records.SummaryOffset(group_opcode=opcode, group_start=end, group_length=len(group)))
            end += len(group)
        summary = b"".join(groups.values()) + packed(places) + _FOOTER.pack(Opcode.FOOTER, 20, start, end)
        return data_end + summary + struct.pack("<I", zlib.crc32(summary)) + MCAP0_MAGIC
