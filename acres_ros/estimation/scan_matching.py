"""While the fixes drift, the scan's returns from mapped obstacles correct the position."""

import math

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.estimation.ground_returns import is_on_ground
from acres_ros.estimation.kalman import correct
from acres_ros.estimation.perception import PerceptionParams
from acres_ros.estimation.pose_filter import YAW, PoseEstimate, X, Y
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.farm.ground import Ground, buckets_around
from acres_ros.farm.scan_plane import level_ray, scan_plane
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.geometry.tilt import Tilt, levelled
from acres_ros.vehicle.signals import RAYS, Ranges


@compiled
def wants_scan(settings: EstimatorSettings, estimate: PoseEstimate) -> bool:
    """For the coming step."""
    return estimate.drift_m2 > settings.match_from_m**2 and estimate.steps % settings.match_steps == 0


@compiled
def _face_near(
    ground: Ground, x_m: float, y_m: float, east: float, north: float, reach_m: float
) -> tuple[float, float, float]:
    """The first standing outline that a ray meets, within reach of its return: the way to it, and its normal.

    The nearest outline would often be the far side of a fence.
    """
    first_m, normal_east, normal_north = reach_m, 0.0, 0.0
    first_row, end_row, first_column, end_column = buckets_around(ground, x_m, y_m, reach_m)
    for row in range(first_row, end_row):
        for index in range(ground.bucket_starts[row, first_column], ground.bucket_starts[row, end_column]):
            edge = ground.edges[index]
            dx_m, dy_m, to_x_m, to_y_m = edge.x1_m - edge.x0_m, edge.y1_m - edge.y0_m, edge.x0_m - x_m, edge.y0_m - y_m
            cross_m = east * dy_m - north * dx_m
            along_m, share = (to_x_m * dy_m - to_y_m * dx_m) / cross_m, (to_x_m * north - to_y_m * east) / cross_m
            if edge.stands_up and 0.0 <= share <= 1.0 and -reach_m < along_m < first_m:
                length_m = math.hypot(dx_m, dy_m)
                first_m, normal_east, normal_north = along_m, dy_m / length_m, -dx_m / length_m
    return first_m, normal_east, normal_north


@compiled_apart
def match_scan(
    settings: EstimatorSettings, perception: PerceptionParams, estimate: PoseEstimate, ranges_m: Ranges, tilt: Tilt
) -> None:
    """Each return should lie on its outline. The further off it is, the less it counts: it may be of something else."""
    mean, lidar, terrain = estimate.mean, perception.lidar, perception.ground.terrain
    plane = scan_plane(terrain, lidar, Pose(mean[X], mean[Y], mean[YAW]), tilt)
    ahead_m, left_m, _ = levelled(tilt, lidar.ahead_m, lidar.left_m, lidar.height_m)
    for ray in range(0, RAYS, settings.match_rays):
        if not 0.0 <= ranges_m[ray] <= settings.match_range_m:
            continue
        cos_yaw, sin_yaw = math.cos(mean[YAW]), math.sin(mean[YAW])
        ahead, left = level_ray(tilt, ray)
        east, north = to_body(ahead, left, cos_yaw, -sin_yaw)
        east_m, north_m = to_body(ahead_m, left_m, cos_yaw, -sin_yaw)
        east_m, north_m = east_m + ranges_m[ray] * east, north_m + ranges_m[ray] * north
        x_m, y_m = mean[X] + east_m, mean[Y] + north_m
        along_m, by_x, by_y = _face_near(perception.ground, x_m, y_m, east, north, settings.match_reach_m)
        if along_m < settings.match_reach_m and not is_on_ground(perception.settings, terrain, plane, x_m, y_m):
            error_m, by_yaw = along_m * (east * by_x + north * by_y), east_m * by_y - north_m * by_x
            noise_m2 = settings.match_m**2 + (settings.match_share * error_m) ** 2
            correct(estimate, (X, Y, YAW, YAW), (by_x, by_y, by_yaw, 0.0), error_m, noise_m2)
