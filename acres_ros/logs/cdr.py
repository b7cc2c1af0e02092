"""Message types and their CDR bytes, with no ROS installed. The nodes publish these same bytes."""

import struct
from importlib.metadata import version
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from acres_ros.core.cache import remembered
from acres_ros.core.files import INTERFACES
from acres_ros.runtime.topics import Topic
from acres_ros.vehicle.body import STEP_S

STEP_NS = round(STEP_S * 1e9)

_FILES = {f"acres_msgs/msg/{file.stem}": file.read_text("utf-8") for file in sorted(INTERFACES.glob("msg/*.msg"))}


def _all_fields() -> dict[str, Any]:
    fields = dict(get_typestore(Stores.ROS2_JAZZY).fielddefs)
    for name, text in _FILES.items():
        fields |= get_types_from_msg(text, name)
    return fields


class _Types(dict[str, Any]):
    """Each class is made when it is first used, since a mission needs few of Jazzy's."""

    def __missing__(self, name: str) -> Any:
        for _, (kind, detail) in FIELDS[name][1]:
            if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                kind, detail = detail[0]
            if kind == Nodetype.NAME:
                self[detail]
        _STORE.register({name: FIELDS[name]})
        return self.setdefault(name, _STORE.types[name])


FIELDS = remembered("message-fields", _all_fields, version("rosbags"), *_FILES, *_FILES.values())
TYPES, _STORE = _Types(), get_typestore(Stores.EMPTY)


def definition(topic: Topic) -> str:
    """The `ros2msg` schema of a topic, with the types that it uses."""
    return _STORE.generate_msgdef(TYPES[topic.type].__msgtype__, ros_version=2)[0]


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
    return _STORE.deserialize_cdr(data, TYPES[topic.type].__msgtype__)


_STAMPS = (struct.Struct(">4xiI"), struct.Struct("<4xiI"))  # By a message's second byte


def step_of(data: bytes) -> int:
    """The step of a message that begins with its stamp, as all but those for viewers do."""
    seconds, nanoseconds = _STAMPS[data[1] & 1].unpack_from(data)
    return (seconds * 10**9 + nanoseconds + STEP_NS // 2) // STEP_NS


def without_stamp(data: bytes) -> bytes:
    return data[12:]


def restamped(data: bytes, step: int) -> bytes:
    return data[:4] + _STAMPS[data[1] & 1].pack(*divmod(step * STEP_NS, 10**9))[4:] + without_stamp(data)
