"""Our rays to and from a LaserScan, and the lidar's mount."""

import math
from functools import cache, lru_cache

import numpy as np

from acres_ros.core.records import Ints
from acres_ros.logs.cdr import decode, encode, header
from acres_ros.logs.cdr_template import STAMP, CdrTemplate, stamp_of
from acres_ros.logs.messages import pose_of, values_in
from acres_ros.runtime import topics
from acres_ros.runtime.topics import BODY_FRAME, LIDAR_FRAME, Messages
from acres_ros.sim.settings import Sensors
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import RAY_RAD, RAYS, Lidar, Ranges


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


def encode_scan(step: int, ranges_m: Ranges, sensors: Sensors, machine: str = "") -> bytes:
    return _scan_writer(sensors, machine).write(*stamp_of(step), ranges_m.tobytes())


@lru_cache(8)
def _pairs(first_rad: float, increment_rad: float, count: int) -> tuple[Ints, Ints]:
    """Our rays, and the scan's that feed them. A coarse scan's ray also feeds those of ours that are nearest to it."""
    if not math.isfinite(first_rad + increment_rad):
        count, first_rad, increment_rad = 0, 0.0, 0.0
    parts = max(math.ceil(min(abs(increment_rad), math.pi) / RAY_RAD - 1e-3), 1)
    theirs = np.repeat(np.arange(count), parts)
    shares = np.tile((np.arange(parts) + 0.5) / parts - 0.5, count)
    return np.rint((first_rad + increment_rad * (theirs + shares) + math.pi) / RAY_RAD).astype(int) % RAYS, theirs


def decode_scan(data: bytes, ranges_m: Ranges, lidar: Lidar) -> Lidar:
    """Any planar scan into our rays, each with the nearest return in its degree. Returns the lidar with its ranges.

    By REP 117, a finite value outside those ranges is no measurement. Nor is there one outside the scan's angles.
    """
    scan = decode(topics.SCAN, data)
    ours, theirs = _pairs(scan.angle_min, scan.angle_increment, len(scan.ranges))
    is_sound = 0.0 <= scan.range_min < scan.range_max
    is_measured = ((scan.ranges >= scan.range_min) & (scan.ranges <= scan.range_max)) | np.isinf(scan.ranges)
    ranges_m[:] = math.nan
    np.fmin.at(ranges_m, ours, np.where(is_measured & is_sound, scan.ranges, np.float32("nan"))[theirs])
    return lidar._replace(min_range_m=scan.range_min, max_range_m=scan.range_max) if is_sound else lidar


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
