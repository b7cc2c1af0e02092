"""Episode logs: MCAP files in the ros2 profile, as rosbag2 and Foxglove read them.

The library's writer takes longer for one message than the simulator takes for a step. So a chunk is put together here,
from a whole block at once.
"""

import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from mcap import records
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdCompressor

from acres_ros.core.records import Bytes, Ints
from acres_ros.logs.blocks import Run
from acres_ros.logs.cdr import STEP_NS, definition
from acres_ros.logs.summary import Summary, packed
from acres_ros.runtime.topics import Topic

FORMAT, LOG = "acres-log-1", "episode.mcap"
LIBRARY = "acres_ros"  # In the header
FARM = "farm"  # The name of the attachment
_PREFIX = 9  # Of every record: its opcode and its length
_MESSAGE_HEAD = np.dtype(
    [("opcode", "u1"), ("length", "<u8"), ("channel", "<u2"), ("sequence", "<u4"), ("times_ns", "<u8", 2)]
)
_INDEX_HEAD = struct.Struct("<BQHI")  # The opcode, the length, the channel, and the length of the entries
_LEVEL = 2  # On our messages it is quicker than the usual 3, and leaves a fifth less.
_FOREVER = "{sec: 9223372036, nsec: 854775807}"


def _offered_qos(topic: Topic) -> str:
    profile = {
        "history": "keep_last",
        "depth": topic.depth,
        "reliability": "reliable",
        "durability": "transient_local" if topic.is_durable else "volatile",
        "deadline": _FOREVER,
        "lifespan": _FOREVER,
        "liveliness": "automatic",
        "liveliness_lease_duration": _FOREVER,
        "avoid_ros_namespace_conventions": "false",
    }
    return "- " + "\n  ".join(f"{key}: {value}" for key, value in profile.items())


def _place(content: Bytes, offsets: Ints, items: Any) -> None:
    size = items.itemsize
    np.ndarray(len(content) - size + 1, f"V{size}", content, strides=1)[offsets] = items.view(f"V{size}")


class LogWriter:
    """Writes in place, chunk by chunk, so that what was recorded outlives a crash."""

    def __init__(self, path: Path, topics: Sequence[Topic], packed_farm: bytes) -> None:
        self._slots, self._summary = {topic: slot for slot, topic in enumerate(dict.fromkeys(topics))}, Summary()
        examples = {topic.type: topic for topic in topics}
        schemas = {
            name: records.Schema(id=number, data=definition(topic).encode(), encoding="ros2msg", name=name)
            for number, (name, topic) in enumerate(examples.items(), start=1)
        }
        self._summary.definitions += schemas.values()
        for topic, slot in self._slots.items():
            about = {"offered_qos_profiles": _offered_qos(topic)}
            self._summary.definitions.append(
                records.Channel(slot + 1, f"/{topic.name}", "cdr", about, schemas[topic.type].id)
            )
        self._definitions, self._compressor = packed(self._summary.definitions), ZstdCompressor(_LEVEL)
        head = MCAP0_MAGIC + packed([records.Header("ros2", LIBRARY)])
        farm = records.Attachment(0, 0, FARM, "application/octet-stream", packed_farm)
        self._summary.add_attachment(farm, len(head), len(attached := packed([farm])))
        self._file = path.open("wb")
        self._file.write(head + attached)

    def _content(self, runs: list[Run], first: int, end: int) -> tuple[Bytes, Ints]:
        """Step by step, in the order of the topics. It also gives the offset of each, or -1 if there is no message."""
        sizes, before = np.zeros((end - first, len(self._slots)), np.int64), len(self._definitions)
        for topic, steps, data in runs:
            sizes[steps - first, self._slots[topic]] = _MESSAGE_HEAD.itemsize + data.itemsize
        offsets = before + sizes.cumsum().reshape(sizes.shape) - sizes
        content, (rows, slots) = np.empty(before + sizes.sum(), np.uint8), sizes.nonzero()
        content[:before], self._definitions = np.frombuffer(self._definitions, np.uint8), b""
        heads = np.empty(len(rows), _MESSAGE_HEAD)
        heads["opcode"], heads["length"], heads["channel"] = Opcode.MESSAGE, sizes[rows, slots] - _PREFIX, slots + 1
        heads["sequence"], heads["times_ns"] = first + rows, (first + rows[:, None]) * STEP_NS
        _place(content, offsets[rows, slots], heads)
        for topic, steps, data in runs:
            _place(content, offsets[steps - first, self._slots[topic]] + _MESSAGE_HEAD.itemsize, data)
        return content, np.where(sizes > 0, offsets, -1)

    def _indexes(self, offsets: Ints, first: int) -> dict[int, bytes]:
        is_there, indexes, start = offsets.T >= 0, {}, 0
        entries = np.column_stack([(first + is_there.nonzero()[1]) * STEP_NS, offsets.T[is_there]]).astype("<u8")
        for channel, count in enumerate(is_there.sum(axis=1).tolist(), start=1):
            if own := entries[start : (start := start + count)].tobytes():
                length = _INDEX_HEAD.size - _PREFIX + len(own)
                indexes[channel] = _INDEX_HEAD.pack(Opcode.MESSAGE_INDEX, length, channel, len(own)) + own
                self._summary.counts[channel] += count
        return indexes

    def write(self, runs: Sequence[Run], first: int, end: int) -> None:
        """One chunk, with those messages of these steps whose topics the log has."""
        content, offsets = self._content([run for run in runs if run.topic in self._slots], first, end)
        chunk = records.Chunk(
            compression="zstd",
            data=self._compressor.compress(content.data),
            message_start_time=first * STEP_NS,
            message_end_time=(end - 1) * STEP_NS,
            uncompressed_crc=zlib.crc32(content.data),
            uncompressed_size=len(content),
        )
        whole, indexes = packed([chunk]), self._indexes(offsets, first)
        lengths = {channel: len(index) for channel, index in indexes.items()}
        self._summary.add_chunk(chunk, self._file.tell(), len(whole), lengths)
        self._file.write(b"".join([whole, *indexes.values()]))
        self._file.flush()

    def abandon(self) -> None:
        """Leaves it as a kill would."""
        with suppress(OSError):
            self._file.close()

    def close(self, ending: dict[str, str]) -> None:
        self._file.write(self._summary.tail(self._file.tell(), ending))
        self._file.close()
