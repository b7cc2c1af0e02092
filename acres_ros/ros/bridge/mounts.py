"""Where an outside vehicle has its sensors: by the bridge file, by its static transforms, or by its vehicle file."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from acres_ros.core.records import Floats
from acres_ros.core.settings import NonNegative, Section
from acres_ros.sim.settings import Sensors


class ScanMount(Section):
    ahead_m: float
    left_m: float = 0.0
    height_m: NonNegative = 0.0  # 0 leaves it to the vehicle file.
    yaw_rad: float = 0.0
    upside_down: bool = False

    @classmethod
    def at(cls, pose: Floats) -> "ScanMount":
        yaw_rad = math.atan2(pose[1, 0], pose[0, 0])
        ahead_m, left_m, height_m = pose[0, 3], pose[1, 3], max(pose[2, 3], 0.0)
        return cls(ahead_m=ahead_m, left_m=left_m, height_m=height_m, yaw_rad=yaw_rad, upside_down=bool(pose[2, 2] < 0))


class AntennaMount(Section):
    ahead_m: float = 0.0
    left_m: float = 0.0
    height_m: float = 0.0

    @classmethod
    def at(cls, pose: Floats) -> "AntennaMount":
        return cls(ahead_m=pose[0, 3], left_m=pose[1, 3], height_m=pose[2, 3])


class ImuMount(Section):
    """As in a URDF: about the vehicle's fixed axes, in this order."""

    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    yaw_rad: float = 0.0

    @classmethod
    def at(cls, pose: Floats) -> "ImuMount":
        angles_rad = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
        return cls(**dict(zip(cls.model_fields, angles_rad.tolist(), strict=True)))

    def rotation(self) -> Floats:
        """From the IMU's axes to the vehicle's."""
        return Rotation.from_euler("xyz", [self.roll_rad, self.pitch_rad, self.yaw_rad]).as_matrix()


def antenna_of(sensors: Sensors) -> AntennaMount:
    return AntennaMount(
        ahead_m=sensors.antenna_ahead_m, left_m=sensors.antenna_left_m, height_m=sensors.antenna_height_m
    )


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


def pose_between(transforms: Mapping[str, Any], body_frame: str, frame: str) -> Floats | None:
    """Of a frame on the body, from static transforms keyed by their child. None if they do not join the two."""
    (body_root, body), (root, own) = (_from_root(transforms, name.lstrip("/")) for name in (body_frame, frame))
    return np.linalg.solve(body, own).astype(float) if body_root == root else None
