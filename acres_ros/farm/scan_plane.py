"""A planar lidar on hills. Its plane tilts with the vehicle, so a ray may end in the ground or pass high above it."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import compiled
from acres_ros.farm.terrain import Terrain, height_at
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.geometry.tilt import Tilt, levelled
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, Lidar


class ScanPlane(NamedTuple):
    x_m: float  # The lidar
    y_m: float
    z_m: float
    east: float  # The plane's rise for each metre
    north: float


@compiled
def scan_plane(terrain: Terrain, lidar: Lidar, pose: Pose, tilt: Tilt) -> ScanPlane:
    cos_yaw, sin_yaw, cos_pitch = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad), math.hypot(tilt.left, tilt.up)
    ahead_m, left_m, _ = levelled(tilt, lidar.ahead_m, lidar.left_m, lidar.height_m)
    east_m, north_m = to_body(ahead_m, left_m, cos_yaw, -sin_yaw)
    east, north = to_body(tilt.ahead / cos_pitch, tilt.left / (tilt.up * cos_pitch), cos_yaw, -sin_yaw)
    # The wheels stand round the lidar, so the ground there gives its height better than that at base_footprint.
    x_m, y_m = pose.x_m + east_m, pose.y_m + north_m
    return ScanPlane(x_m, y_m, height_at(terrain, x_m, y_m) + lidar.height_m / tilt.up, east, north)


@compiled
def clearance_m(terrain: Terrain, plane: ScanPlane, x_m: float, y_m: float) -> float:
    """Of the plane above the ground."""
    return plane.z_m + plane.east * (x_m - plane.x_m) + plane.north * (y_m - plane.y_m) - height_at(terrain, x_m, y_m)


@compiled
def level_ray(tilt: Tilt, ray: int) -> tuple[float, float]:
    """How far a metre of it leads ahead and left, on the level."""
    ahead, left, _ = levelled(tilt, RAY_AHEAD[ray], RAY_LEFT[ray], 0.0)
    return ahead, left
