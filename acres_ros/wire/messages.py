"""Records to and from messages. A flat record and its message share their field names."""

import json
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from acres_ros.core.records import T, new, values_of
from acres_ros.geometry.poses import Pose
from acres_ros.sim.settings import Sensors
from acres_ros.vehicle.signals import NO_FIX_M2, Commands, Odometry
from acres_ros.wire import topics
from acres_ros.wire.cdr import BODY_FRAME, FIELDS, MAP_FRAME, TYPES, decode, encode, header, serialised
from acres_ros.wire.stencils import STAMP, Stencil, stamp_of
from acres_ros.wire.topics import CommandTopics, Messages, Topic

_readers: dict[object, Stencil] = {}
_ODOMETRY = (
    *(f"pose.pose.{name}" for name in ("position.x", "position.y", "orientation.z", "orientation.w")),
    *(f"twist.twist.{name}" for name in ("linear.x", "angular.z")),
    "pose.covariance.0",
)


def geometry(name: str, *fields: Any) -> Any:
    return TYPES[f"geometry_msgs/msg/{name}"](*fields)


def pose_of(x_m: float, y_m: float, quaternion_z: float, quaternion_w: float) -> Any:
    position = geometry("Point", x_m, y_m, 0.0)
    orientation = geometry("Quaternion", 0.0, 0.0, quaternion_z, quaternion_w)
    return geometry("Pose", position, orientation)


def encode_pose(pose: Pose) -> Any:
    return pose_of(pose.x_m, pose.y_m, math.sin(pose.yaw_rad / 2), math.cos(pose.yaw_rad / 2))


def _blank(kind: str, frame: str) -> Any:
    """A flat message of zeros."""
    values = (
        header(0, frame) if name == "header" else _blank(inner, "") if isinstance(inner, str) else 0
        for name, (_, inner) in FIELDS[kind][1]
    )
    return TYPES[kind](*values)


@cache
def _writer(topic: Topic, frame: str, names: tuple[str, ...]) -> Stencil:
    return Stencil(topic, serialised(_blank(topic.type, frame)), (*STAMP, *names))


def encode_record(topic: Topic, step: int, record: Any, frame: str = BODY_FRAME) -> bytes:
    return _writer(topic, frame, record.dtype.names).write(*stamp_of(step), *record.item())


def values_in(topic: Topic, data: bytes, names: tuple[str, ...]) -> Sequence[Any]:
    """Of a message whose only text is its frames' names."""
    key = (topic, names, data[1], data[12:16], len(data))
    if key not in _readers:
        _readers[key] = Stencil(topic, data, names)
    return _readers[key].read(data)


def fill_record(record: Any, message: Any) -> None:
    """By name, so that a message of another package serves too."""
    for name in record.dtype.names:
        value = getattr(message, name)
        record[name] = getattr(value, "value", value)  # Gears come wrapped in a message of their own.


def decode_record(topic: Topic, data: bytes, record: Any) -> None:
    record.setfield(tuple(values_in(topic, data, record.dtype.names)), record.dtype)


def fill_message(message: Any, record: Any) -> None:
    for name, value in values_of(record).items():
        if hasattr(inner := getattr(message, name), "value"):
            inner.value = value
        else:
            setattr(message, name, value)


def record_in(messages: Messages, topic: Topic, kind: type[T]) -> T:
    decode_record(topic, messages[topic], record := new(kind))
    return record


def encode_commands(where: CommandTopics, step: int, commands: Commands) -> Messages:
    return {
        where.steering: encode_record(where.steering, step, commands.steering),
        where.gear: encode_record(where.gear, step, commands.gear),
        where.ulc: encode_record(where.ulc, step, commands.ulc),
    }


def decode_commands(where: CommandTopics, messages: Messages, commands: Commands) -> None:
    for topic, record in zip(where, (commands.steering, commands.gear, commands.ulc), strict=True):
        decode_record(topic, messages[topic], record)


@cache
def _odometry_writer(sensors: Sensors) -> Stencil:
    pose_covariance, twist_covariance, still = np.zeros(36), np.zeros(36), geometry("Vector3", 0.0, 0.0, 0.0)
    twist_covariance[0] = sensors.speed_noise_mps**2
    example = encode(
        topics.ODOMETRY,
        header=header(0, MAP_FRAME),
        child_frame_id=BODY_FRAME,
        pose=geometry("PoseWithCovariance", pose_of(0.0, 0.0, 0.0, 1.0), pose_covariance),
        twist=geometry("TwistWithCovariance", geometry("Twist", still, still), twist_covariance),
    )
    return Stencil(topics.ODOMETRY, example, (*STAMP, *_ODOMETRY, "pose.covariance.7", "pose.covariance.35"))


def encode_odometry(step: int, odometry: Any, sensors: Sensors) -> bytes:
    values = odometry.item()
    heading_rad2 = sensors.heading_noise_rad**2 if values[-1] < NO_FIX_M2 else NO_FIX_M2
    return _odometry_writer(sensors).write(*stamp_of(step), *values, values[-1], heading_rad2)


def fill_odometry(odometry: Odometry, message: Any) -> None:
    pose, twist = message.pose.pose, message.twist.twist
    odometry.x_m, odometry.y_m = pose.position.x, pose.position.y
    x, y, z, w = pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w
    if x or y:  # A vehicle that rolls or pitches
        half_yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) / 2
        z, w = math.sin(half_yaw_rad), math.cos(half_yaw_rad)
    odometry.quaternion_z, odometry.quaternion_w = z, w
    odometry.speed_mps, odometry.yaw_rate_radps = twist.linear.x, twist.angular.z
    odometry.position_variance_m2 = max(message.pose.covariance[0], message.pose.covariance[7])


def decode_odometry(data: bytes, odometry: Any) -> None:
    """Of the graph's own odometry, which is flat."""
    odometry.setfield(tuple(values_in(topics.ODOMETRY, data, _ODOMETRY)), odometry.dtype)


def encode_fix(step: int, lon_deg: float, lat_deg: float, variance_m2: float) -> bytes:
    status, fix = TYPES["sensor_msgs/msg/NavSatStatus"], TYPES[topics.FIX.type]
    return encode(
        topics.FIX,
        header=header(step, BODY_FRAME),
        status=status(status.STATUS_GBAS_FIX if variance_m2 < NO_FIX_M2 else status.STATUS_NO_FIX, status.SERVICE_GPS),
        latitude=lat_deg,
        longitude=lon_deg,
        altitude=0.0,
        position_covariance=np.eye(3).ravel() * variance_m2,
        position_covariance_type=fix.COVARIANCE_TYPE_DIAGONAL_KNOWN,
    )


def encode_outcome(result: dict[str, Any]) -> Messages:
    return {topics.OUTCOME: encode(topics.OUTCOME, header=header(0, ""), result=json.dumps(result))}


def encode_fault(step: int, reason: str) -> Messages:
    text = json.dumps({"format": "acres-driver-fault-1", "reason": reason})
    return {topics.DRIVER_FAULT: encode(topics.DRIVER_FAULT, header=header(step, ""), json=text)}


def decode_fault(data: bytes) -> str:
    return json.loads(decode(topics.DRIVER_FAULT, data).json)["reason"]


def encode_halt(status: str, reason: str) -> Messages:
    text = json.dumps({"status": status, "reason": reason})
    return {topics.HALT: encode(topics.HALT, header=header(0, ""), json=text)}


def decode_halt(data: bytes) -> dict[str, str]:
    return json.loads(decode(topics.HALT, data).json)
