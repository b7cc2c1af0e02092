"""An outside vehicle's own odometry frame: where it lies in the map (REP 105), and where the vehicle was just now."""

from collections import deque
from typing import Any

import numpy as np

from acres_ros.geometry.poses import Pose, compose, relative, wrap
from acres_ros.logs.cdr import TYPES, encode
from acres_ros.logs.messages import encode_pose, geometry
from acres_ros.runtime import topics

_KEPT = 256  # Poses


class Track:
    """The recent poses of the odometry, in its own frame."""

    def __init__(self) -> None:
        self._poses: deque[tuple[int, Pose]] = deque(maxlen=_KEPT)

    def add(self, at_ns: int, pose: Pose) -> None:
        if self._poses and at_ns < self._poses[-1][0]:  # Its clock was set back.
            self._poses.clear()
        self._poses.append((at_ns, pose))

    @property
    def now(self) -> Pose:
        return self._poses[-1][1]

    def at(self, at_ns: int) -> Pose:
        """It is held before the first and after the last."""
        later_ns, later = self._poses[-1]
        for earlier_ns, earlier in reversed(self._poses):
            if earlier_ns <= at_ns:
                share = (at_ns - earlier_ns) / (later_ns - earlier_ns) if later_ns > earlier_ns else 0.0
                moved = np.array(
                    [later.x_m - earlier.x_m, later.y_m - earlier.y_m, wrap(later.yaw_rad - earlier.yaw_rad)]
                )
                return Pose(*(earlier + share * moved).tolist())
            later_ns, later = earlier_ns, earlier
        return later


def origin_of(in_map: Pose, in_odometry: Pose) -> Pose:
    """Of the odometry's frame in the map, from the vehicle's pose in both."""
    return compose(in_map, relative(in_odometry, Pose(0.0, 0.0, 0.0)))


def encode_tf(at_ns: int, parent: str, child: str, pose: Pose) -> bytes:
    """For `tf` or `tf_static`, on the vehicle's own clock."""
    stamp, placed = TYPES["builtin_interfaces/msg/Time"](*divmod(at_ns, 10**9)), encode_pose(pose)
    moved: Any = geometry("Transform", geometry("Vector3", pose.x_m, pose.y_m, 0.0), placed.orientation)
    return encode(
        topics.TF, transforms=[geometry("TransformStamped", TYPES["std_msgs/msg/Header"](stamp, parent), child, moved)]
    )
