"""Skips to a time in an MCAP file. It goes by the heads of the records, since the log of a killed run has no index."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from acres_ros.logs.repair import has_footer

_HEAD = struct.Struct("<BQ")  # The opcode and the length
_TIMES = struct.Struct("<QQ")  # With which a chunk begins: those of its first and last message
_INDEX = struct.Struct("<HI")  # With which a chunk's index of one channel begins: the channel, and its entries' bytes


class _Chunk(NamedTuple):
    offset: int
    end_ns: int
    channels: list[int]  # Those that have a message in it


class Chunks:
    """Of one of our own logs, whose first chunk defines every channel."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._is_closed = file, False
        self._chunks, self._metadata = list[_Chunk](), list[int]()
        size, offset = os.fstat(file.fileno()).st_size, len(MCAP0_MAGIC)
        while offset + _HEAD.size <= size and not self._is_closed:
            file.seek(offset)
            head = file.read(_HEAD.size + _TIMES.size).ljust(_HEAD.size + _TIMES.size, b"\0")
            (opcode, length), offset = _HEAD.unpack_from(head), offset + _HEAD.size
            if offset + length > size:
                break
            self._note(opcode, offset, head[_HEAD.size :])
            offset += length
        if not self._is_closed and has_footer(file):
            raise McapError("a record runs past the end of the file.")

    def _note(self, opcode: int, offset: int, start: bytes) -> None:
        if opcode == Opcode.MESSAGE_INDEX and self._chunks:
            channel, length = _INDEX.unpack_from(start)
            self._chunks[-1].channels.extend([channel] if length else [])
        elif opcode == Opcode.CHUNK:
            self._chunks.append(_Chunk(offset, _TIMES.unpack(start)[1], []))
        elif opcode == Opcode.METADATA:
            self._metadata.append(offset)
        elif opcode == Opcode.DATA_END:
            self._is_closed = True
        elif opcode not in (Opcode.HEADER, Opcode.ATTACHMENT):
            raise McapError(f"the record at byte {offset - _HEAD.size} is of no kind that a log has.")

    @property
    def end_ns(self) -> int:
        return max(chunk.end_ns for chunk in self._chunks)

    def _at(self, offset: int) -> ReadDataStream:
        self._file.seek(offset)
        return ReadDataStream(self._file)

    def records_from(self, time_ns: int) -> Iterator[records.McapRecord]:
        """Of the chunks before that time, only those that hold the last message of a channel are given."""
        earlier = [chunk for chunk in self._chunks if chunk.end_ns < time_ns]
        lasts = {channel: chunk.offset for chunk in earlier for channel in chunk.channels}
        skipped = {chunk.offset for chunk in earlier[1:]}.difference(lasts.values())
        for chunk in self._chunks:
            if chunk.offset not in skipped:
                yield records.Chunk.read(self._at(chunk.offset))
        yield from (records.Metadata.read(self._at(offset)) for offset in self._metadata)
        if not self._is_closed:
            raise EndOfFile
