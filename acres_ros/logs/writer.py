"""Episode logs: MCAP files in the ros2 profile, as rosbag2 and Foxglove read them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcap.writer import Writer

from acres_ros.logs.cdr import STEP_NS, definition
from acres_ros.runtime.topics import Messages, Topic

FORMAT, LOG = "acres-log-1", "episode.mcap"
LIBRARY = "acres_ros"  # In the header
FARM, ENDING = "farm", "ending"  # The names of the attachment and of the metadata record
_CHUNK_BYTES = 128 * 1024  # Under eight simulated seconds, even with no scan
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


class LogWriter:
    """Writes in place, chunk by chunk, so that what was recorded outlives a crash."""

    def __init__(self, path: Path, topics: Sequence[Topic], packed_farm: bytes) -> None:
        self._file = path.open("wb")
        self._writer = writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        writer.start(profile="ros2", library=LIBRARY)
        writer.add_attachment(0, 0, FARM, "application/octet-stream", packed_farm)
        examples = {topic.type: topic for topic in topics}
        schemas = {
            name: writer.register_schema(name, "ros2msg", definition(t).encode()) for name, t in examples.items()
        }
        self._channels = {
            topic: writer.register_channel(
                f"/{topic.name}", "cdr", schemas[topic.type], {"offered_qos_profiles": _offered_qos(topic)}
            )
            for topic in topics
        }

    def write(self, step: int, messages: Messages) -> None:
        """Writes those messages whose topics the log has, in the order of its topics."""
        time_ns = step * STEP_NS
        for topic, channel in self._channels.items():
            if topic in messages:
                self._writer.add_message(channel, time_ns, messages[topic], time_ns, step)
        if step == 0:  # So that even the log of a run that is killed at once can be read.
            self._writer.flush()
        self._file.flush()

    def abandon(self) -> None:
        """Leaves it as a kill would."""
        with suppress(OSError):
            self._file.close()

    def close(self, ending: dict[str, str]) -> None:
        self._writer.add_metadata(ENDING, ending)
        self._writer.finish()
        self._file.close()
