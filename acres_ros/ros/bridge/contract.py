"""The names and message packages of an external simulator, and the mount of its lidar."""

import math
from collections.abc import Mapping
from copy import copy
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG
from acres_ros.core.records import Floats
from acres_ros.core.settings import Count, Section, checked, overlay, read_yaml
from acres_ros.runtime import topics
from acres_ros.runtime.topics import LIDAR_FRAME

_OURS = "acres_msgs"
_Package = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
_Name = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


class Packages(Section):
    drive_by_wire: _Package
    simulation: _Package


class Mount(Section):
    ahead_m: float
    left_m: float = 0.0
    yaw_rad: float = 0.0
    upside_down: bool = False


class BridgeContract(Section):
    packages: Packages
    steps: Count
    scan_mount: Mount | None
    names: dict[str, _Name]

    def remappings(self) -> list[str]:
        """A kit's brake report lies beside its ULC report, unless the file names it."""
        names, brake = dict(self.names), topics.BRAKE_REPORT.name
        if names[brake] == brake and (ulc := names[topics.ULC_REPORT.name]).endswith("ulc/report"):
            names[brake] = ulc.removesuffix("ulc/report") + "brake/report"
        return [word for ours, its in names.items() if ours != its for word in ("-r", f"{ours}:={its}")]


def read_contract(path: str) -> BridgeContract:
    given = read_yaml(Path(path).expanduser()) if path else {}
    contract = checked(BridgeContract, overlay(read_yaml(CONFIG / "bridge.yaml"), given), "bridge value")
    for _, package in contract.packages:
        if package != _OURS and find_spec(package) is None:
            raise BadInput(f"{path} names the package {package}, which is not installed. Source its workspace.")
    return contract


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
