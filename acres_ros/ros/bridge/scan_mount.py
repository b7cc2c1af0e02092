"""Where an external vehicle's lidar is, and its scan turned to the vehicle's own heading."""

import math
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from acres_ros.core.records import Floats
from acres_ros.ros.bridge.contract import Mount
from acres_ros.runtime.topics import LIDAR_FRAME


def _from_root(transforms: Mapping[str, Any], frame: str) -> tuple[str, Floats]:
    """The root of a frame's tree, and the frame's pose in it as a matrix."""
    pose = np.eye(4)
    for _ in transforms:  # Bounded, since a faulty tree may hold a cycle.
        if frame in transforms:
            connection, stamped = np.eye(4), transforms[frame]
            turn, move = stamped.transform.rotation, stamped.transform.translation
            connection[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
            connection[:3, 3] = move.x, move.y, move.z
            frame, pose = stamped.header.frame_id, connection @ pose
    return frame, pose


def mount_in(transforms: Mapping[str, Any], body_frame: str, scan_frame: str) -> Mount | None:
    """From static transforms, keyed by their child frame. None if they do not join the two frames."""
    (body_root, body), (scan_root, scan) = _from_root(transforms, body_frame), _from_root(transforms, scan_frame)
    if body_root != scan_root:
        return None
    pose = np.linalg.solve(body, scan)
    yaw_rad = math.atan2(pose[1, 0], pose[0, 0])
    return Mount(ahead_m=pose[0, 3], left_m=pose[1, 3], yaw_rad=yaw_rad, upside_down=bool(pose[2, 2] < 0))


def upright(scan: Any, mount: Mount) -> Any:
    """The scan in our frame `lidar`, which is at the mount and has the vehicle's axes."""
    sign, turned = -1.0 if mount.upside_down else 1.0, copy(scan)
    turned.header = type(scan.header)(stamp=scan.header.stamp, frame_id=LIDAR_FRAME)
    turned.angle_min, turned.angle_max = (mount.yaw_rad + sign * each for each in (scan.angle_min, scan.angle_max))
    turned.angle_increment = sign * scan.angle_increment
    return turned
