"""Message types and their CDR bytes, with no ROS installed. The nodes publish these same bytes."""

import struct
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from acres_ros.core.files import INTERFACES
from acres_ros.runtime.topics import Topic
from acres_ros.vehicle.body import STEP_S

STEP_NS = round(STEP_S * 1e9)

_STORE = get_typestore(Stores.ROS2_JAZZY)
for _file in sorted(INTERFACES.glob("msg/*.msg")):
    _STORE.register(get_types_from_msg(_file.read_text(encoding="utf-8"), f"acres_msgs/msg/{_file.stem}"))

TYPES: dict[str, Any] = _STORE.types
FIELDS: dict[str, Any] = _STORE.fielddefs


def definition(topic: Topic) -> str:
    """The `ros2msg` schema of a topic, with the types that it uses."""
    return _STORE.generate_msgdef(topic.type, ros_version=2)[0]


def stamp(step: int) -> Any:
    return TYPES["builtin_interfaces/msg/Time"](*divmod(step * STEP_NS, 10**9))


def header(step: int, frame: str) -> Any:
    return TYPES["std_msgs/msg/Header"](stamp(step), frame)


def serialised(message: Any) -> bytes:
    """Padded to four bytes, as DDS would, so that a log is the same whichever way its messages came."""
    data = bytes(_STORE.serialize_cdr(message, message.__msgtype__))
    return data + bytes(-len(data) % 4)


def encode(topic: Topic, **fields: Any) -> bytes:
    return serialised(TYPES[topic.type](**fields))


def decode(topic: Topic, data: bytes) -> Any:
    return _STORE.deserialize_cdr(data, topic.type)


def _stamp_layout(data: bytes) -> str:
    return "<iI" if data[1] else ">iI"


def step_of(data: bytes) -> int:
    """The step of a message that begins with its stamp, as all but those for viewers do."""
    seconds, nanoseconds = struct.unpack_from(_stamp_layout(data), data, 4)
    return (seconds * 10**9 + nanoseconds + STEP_NS // 2) // STEP_NS


def restamped(data: bytes, step: int) -> bytes:
    return data[:4] + struct.pack(_stamp_layout(data), *divmod(step * STEP_NS, 10**9)) + data[12:]
