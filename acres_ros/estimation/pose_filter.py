"""An extended Kalman filter for the pose, and for what the vehicle and its sensors get wrong.

It dead-reckons on the wheel speed and the yaw rate. Fixes correct it, and so teach it the wheel speed's scale, the side
slip and their own latency and drift. The yaw rate teaches it the steering's offset and the understeer.
While the fixes drift, the scan's returns from mapped obstacles correct the position.
"""

import math
from typing import Annotated

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, fixed
from acres_ros.estimation.perception import PerceptionParams
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.farm.ground import Ground, buckets_around
from acres_ros.geometry.poses import Pose, to_body, wrap
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, RAYS, Odometry, Ranges, has_fix, heading_of

# SCALE is the true speed over the measured. SLIP and UNDERSTEER are radians for each m/s2 sideways.
X, Y, YAW, SCALE, SLIP, LATENCY, DRIFT_X, DRIFT_Y, OFFSET, UNDERSTEER = range(STATES := 10)
_KEPT = 8  # Steps of motion, for a late fix


class PoseEstimate(Record):
    mean: Annotated[Floats, fixed(STATES)]
    covariance: Annotated[Floats, np.dtype((np.float64, (STATES, STATES)))]
    spare: Annotated[Floats, fixed(STATES)]
    moves: Annotated[Floats, np.dtype((np.float64, (_KEPT, 3)))]  # A ring: east, north and turn
    steps: int
    blind_steps: int  # Since the last fix
    drift_m2: float  # The variance that the receiver reports, beyond its noise
    speed_mps: float  # As last measured
    yaw_rate_radps: float


@compiled_apart
def correct(
    estimate: PoseEstimate, states: tuple[int, int, int], slopes: tuple[float, float, float], error: float, noise: float
) -> None:
    """Takes one measurement, which depends on three states. `noise` is its variance."""
    mean, covariance, shared = estimate.mean, estimate.covariance, estimate.spare
    (a, b, c), (by_a, by_b, by_c) = states, slopes
    for row in range(STATES):
        shared[row] = by_a * covariance[a, row] + by_b * covariance[b, row] + by_c * covariance[c, row]
    weight = 1.0 / (by_a * shared[a] + by_b * shared[b] + by_c * shared[c] + noise)
    for row in range(STATES):
        mean[row] += shared[row] * weight * error
        for column in range(STATES):
            covariance[row, column] -= shared[row] * shared[column] * weight


@compiled
def _mix(estimate: PoseEstimate, target: int, source: int, share: float) -> None:
    """The covariance after a share of one state has been added to another, or to itself."""
    covariance = estimate.covariance
    for other in range(STATES):
        covariance[target, other] += share * covariance[source, other]
    for other in range(STATES):
        covariance[other, target] += share * covariance[other, source]


@compiled
def _doubts(settings: EstimatorSettings, estimate: PoseEstimate, share: float) -> None:
    """Adds a share of the first variance of what is learnt."""
    covariance = estimate.covariance
    covariance[SCALE, SCALE] += share * settings.scale_doubt**2
    covariance[SLIP, SLIP] += share * settings.side_slip_rad_per_mps2**2
    covariance[LATENCY, LATENCY] += share * settings.latency_doubt_s**2
    covariance[OFFSET, OFFSET] += share * settings.offset_doubt_rad**2
    covariance[UNDERSTEER, UNDERSTEER] += share * settings.understeer_rad_per_mps2**2


@compiled
def _begin(settings: EstimatorSettings, estimate: PoseEstimate, start: Pose) -> None:
    mean, covariance = estimate.mean, estimate.covariance
    mean[X], mean[Y], mean[YAW], mean[SCALE] = start.x_m, start.y_m, start.yaw_rad, 1.0
    mean[SLIP], mean[UNDERSTEER] = settings.side_slip_rad_per_mps2, settings.understeer_rad_per_mps2
    covariance[X, X] = covariance[Y, Y] = settings.start_doubt_m**2
    covariance[YAW, YAW] = math.pi**2
    _doubts(settings, estimate, 1.0)


@compiled
def _reckon(settings: EstimatorSettings, estimate: PoseEstimate, odometry: Odometry) -> None:
    mean, covariance = estimate.mean, estimate.covariance
    speed_mps = (estimate.speed_mps + odometry.speed_mps) / 2.0
    rate_radps = (estimate.yaw_rate_radps + odometry.yaw_rate_radps) / 2.0
    rolled_m, turn_rad = speed_mps * STEP_S, rate_radps * STEP_S
    cos_yaw, sin_yaw = math.cos(mean[YAW] + turn_rad / 2.0), math.sin(mean[YAW] + turn_rad / 2.0)
    slid_m = -abs(rolled_m) * rate_radps * speed_mps * mean[SCALE] ** 2
    east_m, north_m = to_body(mean[SCALE] * rolled_m, mean[SLIP] * slid_m, cos_yaw, -sin_yaw)
    for state, by_yaw, along, across in ((X, -north_m, cos_yaw, -sin_yaw), (Y, east_m, sin_yaw, cos_yaw)):
        _mix(estimate, state, YAW, by_yaw)
        _mix(estimate, state, SCALE, rolled_m * along)
        _mix(estimate, state, SLIP, slid_m * across)
    for state, move in ((X, east_m), (Y, north_m), (YAW, turn_rad)):
        mean[state] += move
        estimate.moves[estimate.steps % _KEPT, state] = move

    far_m = abs(rolled_m)
    spun_m = settings.along_share * rolled_m * (odometry.speed_mps - estimate.speed_mps) / STEP_S
    along_m2, across_m2 = settings.along_m**2 * far_m + spun_m**2, settings.across_m**2 * far_m
    covariance[X, X] += along_m2 * cos_yaw**2 + across_m2 * sin_yaw**2
    covariance[Y, Y] += along_m2 * sin_yaw**2 + across_m2 * cos_yaw**2
    covariance[X, Y] += (along_m2 - across_m2) * cos_yaw * sin_yaw
    covariance[Y, X] += (along_m2 - across_m2) * cos_yaw * sin_yaw
    covariance[YAW, YAW] += settings.yaw_rad**2 * STEP_S
    _doubts(settings, estimate, far_m / settings.forget_m)


@compiled
def _drift(settings: EstimatorSettings, estimate: PoseEstimate, variance_m2: float) -> None:
    """The drift is a Gauss-Markov process, whose size follows what the receiver reports."""
    kept = math.exp(-STEP_S / settings.drift_s)
    if variance_m2 < estimate.drift_m2:
        kept *= math.sqrt(variance_m2 / estimate.drift_m2)
    for state in (DRIFT_X, DRIFT_Y):
        estimate.mean[state] *= kept
        _mix(estimate, state, state, kept - 1.0)
        estimate.covariance[state, state] += variance_m2 - kept**2 * estimate.drift_m2
    estimate.drift_m2 = variance_m2


@compiled
def _earlier(estimate: PoseEstimate, state: int) -> tuple[float, float]:
    """A part of the pose as it was a latency ago, and how fast it changed then."""
    steps = estimate.mean[LATENCY] / STEP_S
    whole, value = min(max(int(steps), 0), _KEPT - 1), estimate.mean[state]
    for back in range(whole):
        value -= estimate.moves[(estimate.steps + _KEPT - back) % _KEPT, state]
    move = estimate.moves[(estimate.steps + _KEPT - whole) % _KEPT, state]
    return value - (steps - whole) * move, move / STEP_S


@compiled
def _take_fix(settings: EstimatorSettings, estimate: PoseEstimate, odometry: Odometry) -> None:
    cos_yaw, sin_yaw = heading_of(odometry)
    yaw_rad, rate_radps = _earlier(estimate, YAW)
    error_rad = wrap(math.atan2(sin_yaw, cos_yaw) - yaw_rad)
    correct(estimate, (YAW, LATENCY, YAW), (1.0, -rate_radps, 0.0), error_rad, settings.heading_rad**2)
    covariance = estimate.covariance
    for state, drift, fix_m in ((X, DRIFT_X, odometry.x_m), (Y, DRIFT_Y, odometry.y_m)):
        at_m, rate_mps = _earlier(estimate, state)
        error_m = fix_m - at_m - estimate.mean[drift]
        doubt_m2 = covariance[state, state] + covariance[drift, drift] + rate_mps**2 * covariance[LATENCY, LATENCY]
        if error_m**2 > settings.surprise**2 * (doubt_m2 + settings.position_m**2):
            covariance[state, state] += error_m**2  # Spinning wheels, or another start: no cause to learn from.
        correct(estimate, (state, drift, LATENCY), (1.0, 1.0, -rate_mps), error_m, settings.position_m**2)


@compiled
def road_angle_rad(estimate: PoseEstimate, wheelbase_m: float, curvature: float, speed_mps: float) -> float:
    """What the steering must report for this curvature."""
    return math.atan(curvature * (wheelbase_m + estimate.mean[UNDERSTEER] * speed_mps**2)) - estimate.mean[OFFSET]


@compiled
def _take_steering(
    settings: EstimatorSettings, estimate: PoseEstimate, wheelbase_m: float, reported_rad: float
) -> None:
    speed_mps = estimate.speed_mps * estimate.mean[SCALE]
    if abs(speed_mps) >= settings.learn_from_mps:
        curvature = estimate.yaw_rate_radps / speed_mps
        error_rad = reported_rad - road_angle_rad(estimate, wheelbase_m, curvature, speed_mps)
        by_understeer = curvature * speed_mps**2 / (1.0 + (curvature * wheelbase_m) ** 2)
        noise = settings.road_angle_rad**2 + (settings.road_angle_share * reported_rad) ** 2
        correct(estimate, (OFFSET, UNDERSTEER, OFFSET), (-1.0, by_understeer, 0.0), error_rad, noise)


@compiled
def update_estimate(
    settings: EstimatorSettings,
    estimate: PoseEstimate,
    start: Pose,
    odometry: Odometry,
    wheelbase_m: float,
    steered_rad: float,
) -> None:
    """One step. Before its first, the vehicle is taken to stand about at the start."""
    if estimate.steps == 0:
        _begin(settings, estimate, start)
    estimate.steps += 1
    _reckon(settings, estimate, odometry)
    estimate.speed_mps, estimate.yaw_rate_radps = odometry.speed_mps, odometry.yaw_rate_radps
    beyond_m2 = odometry.position_variance_m2 - settings.position_m**2
    drift_m2 = (beyond_m2 if beyond_m2 > 0.0 else 0.0) if has_fix(odometry) else estimate.drift_m2
    if max(drift_m2, estimate.drift_m2) > 0.0:
        _drift(settings, estimate, drift_m2)
    estimate.blind_steps = 0 if has_fix(odometry) else estimate.blind_steps + 1
    if has_fix(odometry):
        _take_fix(settings, estimate, odometry)
    _take_steering(settings, estimate, wheelbase_m, steered_rad)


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
    settings: EstimatorSettings, perception: PerceptionParams, estimate: PoseEstimate, ranges_m: Ranges
) -> None:
    """Each return should lie on its outline. The further off it is, the less it counts: it may be of something else."""
    mean = estimate.mean
    for ray in range(0, RAYS, settings.match_rays):
        if not 0.0 <= ranges_m[ray] <= settings.match_range_m:
            continue
        cos_yaw, sin_yaw = math.cos(mean[YAW]), math.sin(mean[YAW])
        east, north = to_body(RAY_AHEAD[ray], RAY_LEFT[ray], cos_yaw, -sin_yaw)
        east_m, north_m = to_body(perception.lidar.ahead_m, perception.lidar.left_m, cos_yaw, -sin_yaw)
        east_m, north_m = east_m + ranges_m[ray] * east, north_m + ranges_m[ray] * north
        x_m, y_m = mean[X] + east_m, mean[Y] + north_m
        along_m, by_x, by_y = _face_near(perception.ground, x_m, y_m, east, north, settings.match_reach_m)
        if along_m < settings.match_reach_m:
            error_m, by_yaw = along_m * (east * by_x + north * by_y), east_m * by_y - north_m * by_x
            noise_m2 = settings.match_m**2 + (settings.match_share * error_m) ** 2
            correct(estimate, (X, Y, YAW), (by_x, by_y, by_yaw), error_m, noise_m2)
