"""An outside lidar's scan for each step, however seldom it comes."""

from copy import copy
from typing import Any

import numpy as np

from acres_ros.geometry.poses import Pose, compose
from acres_ros.ros.bridge.mounts import ScanMount
from acres_ros.runtime.topics import LIDAR_FRAME
from acres_ros.vehicle.body import Vehicle, is_on_body


def upright(scan: Any, mount: ScanMount, turned_rad: float = 0.0) -> Any:
    """The scan in our frame `lidar`, which has the vehicle's axes. The vehicle has turned so far back since."""
    sign, turned, yaw_rad = -1.0 if mount.upside_down else 1.0, copy(scan), mount.yaw_rad + turned_rad
    turned.header = type(scan.header)(stamp=scan.header.stamp, frame_id=LIDAR_FRAME)
    turned.angle_min, turned.angle_max = (yaw_rad + sign * each for each in (scan.angle_min, scan.angle_max))
    turned.angle_increment = sign * scan.angle_increment
    return turned


def without_vehicle(scan: Any, mount: ScanMount, vehicle: Vehicle) -> Any:
    """Returns from the vehicle itself become no measurement. Once it has moved on, they would seem to lie behind it."""
    level, ranges_m = upright(scan, mount), np.array(scan.ranges, np.float32)
    angles_rad = level.angle_min + level.angle_increment * np.arange(len(ranges_m))
    with np.errstate(invalid="ignore"):
        ahead_m, left_m = mount.ahead_m + ranges_m * np.cos(angles_rad), mount.left_m + ranges_m * np.sin(angles_rad)
    ranges_m[is_on_body.py_func(vehicle, ahead_m, left_m)] = np.nan  # type: ignore[attr-defined]
    (cleaned := copy(scan)).ranges = ranges_m.tolist()
    return cleaned


def seen_from(scan: Any, mount: ScanMount, vehicle: Vehicle, then: Pose) -> tuple[Any, Pose]:
    """The scan and the lidar's place. `then` is where the vehicle stood for the scan, seen from where it is now."""
    lidar = compose(then, Pose(mount.ahead_m, mount.left_m, 0.0))
    return upright(without_vehicle(scan, mount, vehicle) if any(then) else scan, mount, then.yaw_rad), lidar
