"""Our rays to and from a LaserScan, and the lidar's mount."""

import math
import struct
from functools import cache, lru_cache
from typing import Any

import numpy as np

from acres_ros.core.records import Ints
from acres_ros.logs.cdr import encode, header
from acres_ros.logs.cdr_template import STAMP, CdrTemplate, Steps, stamp_of
from acres_ros.logs.messages import pose_of, values_in
from acres_ros.runtime import topics
from acres_ros.runtime.topics import BODY_FRAME, LIDAR_FRAME, Messages
from acres_ros.sim.settings import Sensors
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import RAY_RAD, RAYS, Lidar, Ranges

_FRAME_AT = 16  # The text of the header's frame


@cache
def _scan_writer(sensors: Sensors, machine: str) -> CdrTemplate:
    example = encode(
        topics.SCAN,
        header=header(0, topics.frame_of(machine, LIDAR_FRAME)),
        angle_min=-math.pi,
        angle_max=math.pi - math.tau / RAYS,
        angle_increment=math.tau / RAYS,
        time_increment=0.0,
        scan_time=STEP_S,
        range_min=0.0,
        range_max=sensors.lidar_range_m,
        ranges=np.zeros(RAYS, np.float32),
        intensities=np.empty(0, np.float32),
    )
    return CdrTemplate(topics.SCAN, example, (*STAMP, "ranges"))


def encode_scan(step: Steps, ranges_m: Ranges, sensors: Sensors, machine: str = "") -> Any:
    ranges = ranges_m.tobytes() if ranges_m.ndim == 1 else ranges_m.view(f"V{ranges_m[0].nbytes}")[:, 0]
    return _scan_writer(sensors, machine).write(*stamp_of(step), ranges)


@lru_cache(8)
def _pairs(first_rad: float, increment_rad: float, count: int) -> tuple[Ints, Ints] | None:
    """Our rays, and the scan's that feed them. A coarse scan's ray also feeds those of ours that are nearest to it.

    None if they are the same rays.
    """
    if not math.isfinite(first_rad + increment_rad):
        count, first_rad, increment_rad = 0, 0.0, 0.0
    parts = max(math.ceil(min(abs(increment_rad), math.pi) / RAY_RAD - 1e-3), 1)
    theirs = np.repeat(np.arange(count), parts)
    shares = np.tile((np.arange(parts) + 0.5) / parts - 0.5, count)
    ours = np.rint((first_rad + increment_rad * (theirs + shares) + math.pi) / RAY_RAD).astype(int) % RAYS
    return None if count == RAYS and np.array_equal(ours, np.arange(RAYS)) else (ours, theirs)


def _read(data: bytes) -> tuple[float, float, float, float, Ranges]:
    """Its first angle, the increment, the least and the most range, and the ranges. Their number may change."""
    order = "<" if data[1] else ">"
    at = _FRAME_AT + math.ceil(struct.unpack_from(f"{order}I", data, _FRAME_AT - 4)[0] / 4) * 4
    first_rad, _, increment_rad, _, _, least_m, most_m, count = struct.unpack_from(f"{order}7fI", data, at)
    return first_rad, increment_rad, least_m, most_m, np.frombuffer(data, f"{order}f4", count, at + 32)


def decode_scan(data: bytes, ranges_m: Ranges, lidar: Lidar) -> Lidar:
    """Any planar scan into our rays, each with the nearest return in its degree. Returns the lidar with its ranges.

    By REP 117, a finite value outside those ranges is no measurement. Nor is there one outside the scan's angles.
    """
    first_rad, increment_rad, least_m, most_m, theirs_m = _read(data)
    is_sound = 0.0 <= least_m < most_m
    is_measured = ((theirs_m >= least_m) & (theirs_m <= most_m)) | np.isinf(theirs_m)
    measured_m = np.where(is_measured & is_sound, theirs_m, np.float32("nan"))
    if pairs := _pairs(first_rad, increment_rad, len(theirs_m)):
        ranges_m[:] = math.nan
        np.fmin.at(ranges_m, pairs[0], measured_m[pairs[1]])
    else:
        ranges_m[:] = measured_m
    return Lidar(lidar.ahead_m, lidar.left_m, least_m, most_m, lidar.height_m) if is_sound else lidar


def encode_mount(step: int, ahead_m: float, left_m: float, height_m: float) -> Messages:
    pose = pose_of(ahead_m, left_m, 0.0, 1.0, height_m)
    return {topics.SCAN_MOUNT: encode(topics.SCAN_MOUNT, header=header(step, BODY_FRAME), pose=pose)}


def lidar_in(messages: Messages, sensors: Sensors) -> Lidar:
    """Where an outside vehicle's lidar was when it took a step's scan, or else where our simulator has it."""
    if topics.SCAN_MOUNT not in messages:
        return sensors.lidar()
    names = tuple(f"pose.position.{axis}" for axis in "xyz")
    ahead_m, left_m, height_m = values_in(topics.SCAN_MOUNT, messages[topics.SCAN_MOUNT], names)
    return sensors.lidar()._replace(ahead_m=ahead_m, left_m=left_m, height_m=height_m or sensors.lidar_height_m)


class ScanDecoder:
    """Keeps the latest scan that it was given in `ranges_m`."""

    def __init__(self, sensors: Sensors) -> None:
        self._sensors, self.ranges_m = sensors, np.full(RAYS, math.inf, np.float32)

    def take(self, messages: Messages) -> Lidar:
        return decode_scan(messages[topics.SCAN], self.ranges_m, lidar_in(messages, self._sensors))
