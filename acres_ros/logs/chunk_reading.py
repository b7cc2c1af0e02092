"""The records within an MCAP chunk. The library makes an object of every message, and most are not wanted."""

import struct
from collections.abc import Container, Iterator
from io import BytesIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message
from mcap.stream_reader import get_chunk_data_stream

_HEAD = struct.Struct("<BQH")  # The opcode, the length, and a message's channel
_PREFIX, _ABOUT = 9, struct.Struct("<IQQ")  # A message's sequence number and times follow its channel.
_MESSAGE, _CHANNEL = Opcode.MESSAGE.value, Opcode.CHANNEL.value


def records_in(chunk: Chunk, unwanted: Container[int]) -> Iterator[Channel | Message]:
    """Without the messages of those channels. The caller may add one to them when it is given its record."""
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    content, end, head_at = stream.read(size) + bytes(_HEAD.size), 0, _HEAD.unpack_from
    while (start := end) < size:
        opcode, length, channel = head_at(content, start)
        if (end := start + _PREFIX + length) > size:
            raise McapError("a record runs past the end of its chunk.")
        if opcode == _MESSAGE and channel not in unwanted:
            sequence, log_ns, publish_ns = _ABOUT.unpack_from(content, start + _HEAD.size)
            yield Message(channel, log_ns, content[start + _HEAD.size + _ABOUT.size : end], publish_ns, sequence)
        elif opcode == _CHANNEL:
            yield Channel.read(ReadDataStream(BytesIO(content[start + _PREFIX : end])))
