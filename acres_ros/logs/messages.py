"""The codec: records to and from messages. A flat record and its message share their field names.

What takes `Steps` also encodes arrays of records, into an array of messages.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np

from acres_ros.core.records import fields_of, setter_of, values_of
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import FIELDS, TYPES, decode, encode, header, serialised, stamp
from acres_ros.logs.cdr_template import STAMP, CdrTemplate, Steps, stamp_of
from acres_ros.runtime import topics
from acres_ros.runtime.topics import BODY_FRAME, MAP_FRAME, Messages, Topic
from acres_ros.sim.settings import Sensors
from acres_ros.vehicle.signals import NO_FIX_M2, Odometry

_readers: dict[object, CdrTemplate] = {}
POSE_NAMES = (*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw"))
_ODOMETRY = (
    *(f"pose.pose.{name}" for name in POSE_NAMES),
    *(f"twist.twist.{name}" for name in ("linear.x", "angular.z", "linear.y")),
    "pose.covariance.0",
)
_FIX_STATUS = TYPES["sensor_msgs/msg/NavSatStatus"]
_CLOCK = CdrTemplate(topics.CLOCK, encode(topics.CLOCK, clock=stamp(0)), ("clock.sec", "clock.nanosec"))


def geometry(name: str, *fields: Any) -> Any:
    return TYPES[f"geometry_msgs/msg/{name}"](*fields)


def pose_of(x_m: float, y_m: float, quaternion_z: float, quaternion_w: float, z_m: float = 0.0) -> Any:
    position = geometry("Point", x_m, y_m, z_m)
    orientation = geometry("Quaternion", 0.0, 0.0, quaternion_z, quaternion_w)
    return geometry("Pose", position, orientation)


def encode_pose(pose: Pose, z_m: float = 0.0) -> Any:
    return pose_of(pose.x_m, pose.y_m, math.sin(pose.yaw_rad / 2), math.cos(pose.yaw_rad / 2), z_m)


def _blank(kind: str, frame: str) -> Any:
    """A flat message of zeros."""
    values = (
        header(0, frame) if name == "header" else _blank(inner, "") if isinstance(inner, str) else 0
        for name, (_, inner) in FIELDS[kind][1]
    )
    return TYPES[kind](*values)


@cache
def _writer(topic: Topic, names: tuple[str, ...]) -> CdrTemplate:
    return CdrTemplate(topic, serialised(_blank(topic.type, topic.frame)), (*STAMP, *names))


def _reader(topic: Topic, data: bytes, names: tuple[str, ...]) -> CdrTemplate:
    key = (topic, names, data[1], data[12:16], len(data))
    return _readers.get(key) or _readers.setdefault(key, CdrTemplate(topic, data, names))


def values_in(topic: Topic, data: bytes, names: tuple[str, ...]) -> Sequence[Any]:
    """Of a message whose only text is its frames' names."""
    return _reader(topic, data, names).read(data)


def columns_in(topic: Topic, messages: Any, names: tuple[str, ...]) -> list[Any]:
    """As `values_in`, of an array of messages. Two publishers of a topic may lay theirs out differently."""
    layouts = messages.view(np.uint8).reshape(len(messages), -1)[:, [1, 12, 13, 14, 15]]
    if (layouts == layouts[0]).all():
        return _reader(topic, messages[0].tobytes(), names).read_all(messages)
    return [*map(np.array, zip(*(values_in(topic, each.tobytes(), names) for each in messages), strict=True))]


def fill_record(record: Any, message: Any) -> None:
    """By name, so that a message of another package serves too."""
    for name in record.dtype.names:
        value = getattr(message, name)
        record[name] = getattr(value, "value", value)  # Gears come wrapped in a message of their own.


def parts_of(record: Any, wanted: Iterable[Topic]) -> dict[Topic, Any]:
    """The parts of a `Senses` or a `Commands` that these topics carry."""
    return {topic: record[topic.part] for topic in wanted}


class Codec:
    """Binds records to their topics, so that a step's messages are written or read with one call."""

    def __init__(self, records: Mapping[Topic, Any]) -> None:
        self._records, self.topics = dict(records), tuple(records)
        self._names = {
            topic: _ODOMETRY if topic is topics.ODOMETRY else record.dtype.names for topic, record in records.items()
        }

    @cached_property
    def _writers(self) -> list[tuple[Topic, Callable[..., bytes], Any]]:
        return [(topic, _writer(topic, self._names[topic]).write, record) for topic, record in self._records.items()]

    def encode(self, step: Steps) -> dict[Topic, Any]:
        seconds, nanoseconds = stamp_of(step)
        return {topic: write(seconds, nanoseconds, *fields_of(record)) for topic, write, record in self._writers}

    @cached_property
    def _setters(self) -> dict[Topic, Callable[..., None]]:
        return {topic: setter_of(record) for topic, record in self._records.items()}

    def take(self, topic: Topic, data: bytes) -> None:
        self._setters[topic](*_reader(topic, data, self._names[topic]).read(data))

    def decode(self, messages: Messages) -> None:
        for topic in self.topics:
            self.take(topic, messages[topic])


def fill_message(message: Any, record: Any) -> None:
    for name, value in values_of(record).items():
        if hasattr(inner := getattr(message, name), "value"):
            inner.value = value
        else:
            setattr(message, name, value)


@cache
def _odometry_writer(sensors: Sensors, machine: str) -> CdrTemplate:
    pose_covariance, twist_covariance, still = np.zeros(36), np.zeros(36), geometry("Vector3", 0.0, 0.0, 0.0)
    twist_covariance[0] = sensors.speed_noise_mps**2
    example = encode(
        topics.ODOMETRY,
        header=header(0, MAP_FRAME),
        child_frame_id=topics.frame_of(machine, BODY_FRAME),
        pose=geometry("PoseWithCovariance", pose_of(0.0, 0.0, 0.0, 1.0), pose_covariance),
        twist=geometry("TwistWithCovariance", geometry("Twist", still, still), twist_covariance),
    )
    return CdrTemplate(topics.ODOMETRY, example, (*STAMP, *_ODOMETRY, "pose.covariance.7", "pose.covariance.35"))


def _if_fixed(variance_m2: Any, then: float, otherwise: float) -> Any:
    if type(variance_m2) is np.ndarray:
        return np.where(variance_m2 < NO_FIX_M2, then, otherwise)
    return then if variance_m2 < NO_FIX_M2 else otherwise


def encode_odometry(step: Steps, odometry: Any, sensors: Sensors, machine: str = "") -> Any:
    values = fields_of(odometry)
    heading_rad2 = _if_fixed(values[-1], sensors.heading_noise_rad**2, NO_FIX_M2)
    return _odometry_writer(sensors, machine).write(*stamp_of(step), *values, values[-1], heading_rad2)


def fill_odometry(odometry: Odometry, message: Any, keeps_tilt: bool = False) -> None:
    pose, twist = message.pose.pose, message.twist.twist
    odometry.x_m, odometry.y_m, odometry.z_m = pose.position.x, pose.position.y, pose.position.z if keeps_tilt else 0.0
    x, y, z, w = pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w
    if (x or y) and not keeps_tilt:
        half_yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) / 2
        x, y, z, w = 0.0, 0.0, math.sin(half_yaw_rad), math.cos(half_yaw_rad)
    odometry.quaternion_x, odometry.quaternion_y, odometry.quaternion_z, odometry.quaternion_w = x, y, z, w
    odometry.speed_mps, odometry.yaw_rate_radps = twist.linear.x, twist.angular.z
    odometry.side_speed_mps = twist.linear.y
    odometry.position_variance_m2 = max(message.pose.covariance[0], message.pose.covariance[7])


@cache
def _fix_writer(machine: str) -> CdrTemplate:
    example = encode(
        topics.FIX,
        header=header(0, topics.frame_of(machine, BODY_FRAME)),
        status=_FIX_STATUS(_FIX_STATUS.STATUS_NO_FIX, _FIX_STATUS.SERVICE_GPS),
        latitude=0.0,
        longitude=0.0,
        altitude=0.0,
        position_covariance=np.zeros(9),
        position_covariance_type=TYPES[topics.FIX.type].COVARIANCE_TYPE_DIAGONAL_KNOWN,
    )
    diagonal = (f"position_covariance.{index}" for index in (0, 4, 8))
    return CdrTemplate(topics.FIX, example, (*STAMP, "status.status", "latitude", "longitude", "altitude", *diagonal))


def encode_fix(
    step: Steps, lon_deg: Any, lat_deg: Any, variance_m2: Any, altitude_m: Any = 0.0, machine: str = ""
) -> Any:
    status = _if_fixed(variance_m2, _FIX_STATUS.STATUS_GBAS_FIX, _FIX_STATUS.STATUS_NO_FIX)
    return _fix_writer(machine).write(*stamp_of(step), status, lat_deg, lon_deg, altitude_m, *[variance_m2] * 3)


def encode_clock(step: Steps) -> Any:
    return _CLOCK.write(*stamp_of(step))


@cache
def _imu_writer(sensors: Sensors, machine: str) -> CdrTemplate:
    still, tilt_rad2 = geometry("Vector3", 0.0, 0.0, 0.0), sensors.tilt_noise_rad**2
    example = encode(
        topics.IMU,
        header=header(0, topics.frame_of(machine, BODY_FRAME)),
        orientation=geometry("Quaternion", 0.0, 0.0, 0.0, 1.0),
        orientation_covariance=np.diag([tilt_rad2, tilt_rad2, sensors.heading_noise_rad**2]).ravel(),
        angular_velocity=still,
        angular_velocity_covariance=np.eye(3).ravel() * sensors.gyro_noise_radps**2,
        linear_acceleration=still,
        linear_acceleration_covariance=np.eye(3).ravel() * sensors.accel_noise_mps2**2,
    )
    parts = {"orientation": "xyzw", "angular_velocity": "xyz", "linear_acceleration": "xyz"}
    return CdrTemplate(topics.IMU, example, (*STAMP, *(f"{part}.{axis}" for part in parts for axis in parts[part])))


def encode_imu(step: Steps, parts: Iterable[Iterable[Any]], sensors: Sensors, machine: str = "") -> Any:
    """From the orientation, the rates of turn and the acceleration."""
    return _imu_writer(sensors, machine).write(*stamp_of(step), *chain(*parts))


def encode_outcome(result: dict[str, Any]) -> Messages:
    return {topics.OUTCOME: encode(topics.OUTCOME, header=header(0, ""), result=json.dumps(result))}


def encode_fault(step: int, reason: str) -> Messages:
    text = json.dumps({"format": "acres-driver-fault-1", "reason": reason})
    return {topics.DRIVER_FAULT: encode(topics.DRIVER_FAULT, header=header(step, ""), json=text)}


def decode_fault(data: bytes) -> str:
    return json.loads(decode(topics.DRIVER_FAULT, data).json)["reason"]


def encode_start(pose: Pose) -> Messages:
    """As text, since a quaternion would change the heading's last bits."""
    return {topics.START: encode(topics.START, header=header(0, MAP_FRAME), json=json.dumps(pose._asdict()))}


def decode_start(data: bytes) -> Pose:
    return Pose(**json.loads(decode(topics.START, data).json))


def encode_halt(status: str, reason: str) -> Messages:
    text = json.dumps({"status": status, "reason": reason})
    return {topics.HALT: encode(topics.HALT, header=header(0, ""), json=text)}


def decode_halt(data: bytes) -> dict[str, str]:
    return json.loads(decode(topics.HALT, data).json)


def encode_diagnostics(step: int, name: str, is_well: bool, text: str, values: dict[str, object]) -> Messages:
    kind = TYPES["diagnostic_msgs/msg/DiagnosticStatus"]
    pairs = [TYPES["diagnostic_msgs/msg/KeyValue"](key, str(value)) for key, value in values.items()]
    status = kind(kind.OK if is_well else kind.WARN, name, text, "acres_ros", pairs)
    return {topics.DIAGNOSTICS: encode(topics.DIAGNOSTICS, header=header(step, ""), status=[status])}
