"""An extended Kalman filter for the pose, and for what the sensors get wrong.

It dead-reckons on the wheels and the gyro. Fixes of the antenna correct it, and so teach it the heading, the wheel
speed's scale, the gyro's bias, the side slip, and their own latency and drift.
"""

import math
from typing import Annotated

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, fixed
from acres_ros.estimation.kalman import correct, doubt_of, mix
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.geometry.poses import Pose, to_body, wrap
from acres_ros.geometry.tilt import Tilt, angles_of
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Readings, has_heading, has_new_fix, yaw_of

# SCALE is the true speed over the measured. SLIP is radians for each m/s2 sideways, in a turn and across a slope.
X, Y, YAW, SCALE, SLIP, LATENCY, DRIFT_X, DRIFT_Y, BIAS = range(STATES := 9)
_KEPT = 16  # Steps of motion, for a late fix


class HeadingCheck(Record):
    """One antenna shows the heading only once it has moved. Until then the start's heading is taken on trust."""

    is_begun: bool
    is_done: bool
    fix_x_m: float  # The first fix
    fix_y_m: float
    x_m: float  # From there to the axle, by dead reckoning alone
    y_m: float
    yaw_rad: float
    wrong_rad: float  # By how much the start's heading was wrong, if it was badly so


class PoseEstimate(Record):
    mean: Annotated[Floats, fixed(STATES)]
    covariance: Annotated[Floats, np.dtype((np.float64, (STATES, STATES)))]
    spare: Annotated[Floats, fixed(STATES)]
    moves: Annotated[Floats, np.dtype((np.float64, (_KEPT, 3)))]  # A ring: east, north and turn
    check: HeadingCheck
    steps: int
    blind_s: float  # Since the last fix
    drift_m2: float  # The variance that the receiver reports, beyond its noise
    scatter_m2: float  # Of the recent fixes, beyond what was expected
    speed_mps: float  # As last measured, as are the rest
    roll_rad: float
    pitch_rad: float
    tilt_left: float


@compiled
def _doubts(settings: EstimatorSettings, estimate: PoseEstimate, share: float) -> None:
    """Adds a share of the first variance of what is learnt."""
    covariance = estimate.covariance
    covariance[SCALE, SCALE] += share * settings.scale_doubt**2
    covariance[SLIP, SLIP] += share * settings.side_slip_rad_per_mps2**2
    covariance[LATENCY, LATENCY] += share * settings.latency_doubt_s**2


@compiled
def begin(settings: EstimatorSettings, estimate: PoseEstimate, start: Pose) -> None:
    """The vehicle stands about there."""
    mean, covariance = estimate.mean, estimate.covariance
    for state in range(STATES):
        mean[state] = 0.0
        for other in range(STATES):
            covariance[state, other] = 0.0
    mean[X], mean[Y], mean[YAW], mean[SCALE] = start.x_m, start.y_m, start.yaw_rad, 1.0
    mean[SLIP], estimate.drift_m2, estimate.check.yaw_rad = settings.side_slip_rad_per_mps2, 0.0, start.yaw_rad
    covariance[X, X] = covariance[Y, Y] = settings.start_doubt_m**2
    covariance[YAW, YAW], covariance[BIAS, BIAS] = settings.start_doubt_rad**2, settings.bias_doubt_radps**2
    _doubts(settings, estimate, 1.0)


@compiled
def _turn_rad(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings) -> float:
    """Of this step. While the wheels stand, all that the gyro reads is its bias."""
    period_s = readings.period_s
    if not readings.has_gyro:
        far_rad = abs(readings.turned_rad) + abs(readings.rolled_m) * settings.wheel_rad_per_m
        estimate.covariance[YAW, YAW] += settings.wheel_turn_rad**2 * far_rad
        return readings.turned_rad
    turn_rad = readings.turned_rad - estimate.mean[BIAS] * period_s
    noise = settings.yaw_rad**2 * period_s
    estimate.covariance[BIAS, BIAS] += settings.bias_walk_radps**2 * period_s
    if readings.is_still and turn_rad**2 < settings.surprise**2 * (
        noise + estimate.covariance[BIAS, BIAS] * period_s**2
    ):
        correct(estimate, (BIAS, BIAS, BIAS, BIAS), (period_s, 0.0, 0.0, 0.0), turn_rad, noise)
        return 0.0
    mix(estimate, YAW, BIAS, -period_s)
    estimate.covariance[YAW, YAW] += noise + settings.gyro_turn_rad**2 * abs(turn_rad)
    return turn_rad


@compiled
def _yaw_rad(estimate: PoseEstimate, readings: Readings, tilt: Tilt, turn_rad: float) -> float:
    """The change of heading on the map. Rolling on a grade and pitching on a side slope add to the measured turn."""
    roll_rad, pitch_rad = angles_of(tilt)
    rolled_rad, pitched_rad = roll_rad - estimate.roll_rad, pitch_rad - estimate.pitch_rad
    estimate.roll_rad, estimate.pitch_rad, estimate.tilt_left = roll_rad, pitch_rad, tilt.left
    if estimate.steps == 1:
        return turn_rad
    if readings.has_gyro and not has_heading(readings):
        return turn_rad - rolled_rad * tilt.ahead
    return (turn_rad + pitched_rad * math.sin(roll_rad)) / tilt.up


@compiled
def _reckon(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings, tilt: Tilt) -> None:
    mean, covariance, check = estimate.mean, estimate.covariance, estimate.check
    rolled_m, turn_rad = readings.rolled_m, _turn_rad(settings, estimate, readings)
    slid_m = -abs(rolled_m) * turn_rad * rolled_m * (mean[SCALE] / readings.period_s) ** 2
    if tilt.up < 1.0:
        turn_rad = _yaw_rad(estimate, readings, tilt, turn_rad)
        slid_m -= abs(rolled_m) * GRAVITY_MPS2 * tilt.left
        rolled_m *= math.hypot(tilt.left, tilt.up)
    cos_yaw, sin_yaw = math.cos(mean[YAW] + turn_rad / 2.0), math.sin(mean[YAW] + turn_rad / 2.0)
    east_m, north_m = to_body(mean[SCALE] * rolled_m, mean[SLIP] * slid_m, cos_yaw, -sin_yaw)
    for state, by_yaw, along, across in ((X, -north_m, cos_yaw, -sin_yaw), (Y, east_m, sin_yaw, cos_yaw)):
        mix(estimate, state, YAW, by_yaw)
        mix(estimate, state, SCALE, rolled_m * along)
        mix(estimate, state, SLIP, slid_m * across)
    for state, move in ((X, east_m), (Y, north_m), (YAW, turn_rad)):
        mean[state] += move
        estimate.moves[estimate.steps % _KEPT, state] = move
    if not check.is_done:
        check.x_m += rolled_m * math.cos(check.yaw_rad + turn_rad / 2.0)
        check.y_m += rolled_m * math.sin(check.yaw_rad + turn_rad / 2.0)
        check.yaw_rad += turn_rad

    far_m, scuffed_m2 = abs(rolled_m), settings.scuff_m**2 * abs(turn_rad)
    spun_m = settings.along_share * rolled_m * (readings.speed_mps - estimate.speed_mps) / readings.period_s
    along_m2, across_m2 = settings.along_m**2 * far_m + spun_m**2, settings.across_m**2 * far_m
    covariance[X, X] += along_m2 * cos_yaw**2 + across_m2 * sin_yaw**2 + scuffed_m2
    covariance[Y, Y] += along_m2 * sin_yaw**2 + across_m2 * cos_yaw**2 + scuffed_m2
    covariance[X, Y] += (along_m2 - across_m2) * cos_yaw * sin_yaw
    covariance[Y, X] += (along_m2 - across_m2) * cos_yaw * sin_yaw
    _doubts(settings, estimate, far_m / settings.forget_m)


@compiled
def _drift(settings: EstimatorSettings, estimate: PoseEstimate, variance_m2: float, period_s: float) -> None:
    """The drift is a Gauss-Markov process, whose size follows what the receiver reports."""
    kept = math.exp(-period_s / settings.drift_s)
    if variance_m2 < estimate.drift_m2:
        kept *= math.sqrt(variance_m2 / estimate.drift_m2)
    for state in (DRIFT_X, DRIFT_Y):
        estimate.mean[state] *= kept
        mix(estimate, state, state, kept - 1.0)
        estimate.covariance[state, state] += variance_m2 - kept**2 * estimate.drift_m2
    estimate.drift_m2 = variance_m2


@compiled
def _earlier(estimate: PoseEstimate, state: int, age_s: float) -> tuple[float, float]:
    """A part of the pose as it was when a fix of this age was really taken, and how fast it changed then."""
    steps = (estimate.mean[LATENCY] + age_s) / STEP_S
    whole, value = min(max(int(steps), 0), _KEPT - 1), estimate.mean[state]
    for back in range(whole):
        value -= estimate.moves[(estimate.steps + _KEPT - back) % _KEPT, state]
    move = estimate.moves[(estimate.steps + _KEPT - whole) % _KEPT, state]
    return value - (steps - whole) * move, move / STEP_S


@compiled
def _antenna_m(readings: Readings, yaw_rad: float) -> tuple[float, float]:
    """East and north of the axle."""
    return to_body(readings.antenna_ahead_m, readings.antenna_left_m, math.cos(yaw_rad), -math.sin(yaw_rad))


@compiled_apart
def _check_heading(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings) -> None:
    """Compares the antenna's first metres with dead reckoning. The filter starts again if they part widely."""
    check = estimate.check
    east_m, north_m = _antenna_m(readings, check.yaw_rad)
    if not check.is_begun:
        check.is_begun, check.fix_x_m, check.fix_y_m = True, readings.x_m, readings.y_m
        check.x_m, check.y_m = -east_m, -north_m
    reckoned, fixed_m = (
        (check.x_m + east_m, check.y_m + north_m),
        (readings.x_m - check.fix_x_m, readings.y_m - check.fix_y_m),
    )
    enough_m = max(settings.check_heading_m, settings.surprise * math.sqrt(readings.position_variance_m2))
    check.is_done = min(math.hypot(*reckoned), math.hypot(*fixed_m)) > enough_m
    wrong_rad = wrap(math.atan2(fixed_m[1], fixed_m[0]) - math.atan2(reckoned[1], reckoned[0]))
    if check.is_done and abs(wrong_rad) > settings.wrong_heading_rad:
        check.wrong_rad, yaw_rad = wrong_rad, check.yaw_rad + wrong_rad
        east_m, north_m = _antenna_m(readings, yaw_rad)
        begin(settings, estimate, Pose(readings.x_m - east_m, readings.y_m - north_m, yaw_rad))


@compiled
def _take_heading(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings) -> None:
    yaw_rad, rate_radps = _earlier(estimate, YAW, readings.fix_age_s)
    error_rad = wrap(yaw_of(readings) - yaw_rad)
    states, slopes = (YAW, LATENCY, YAW, YAW), (1.0, -rate_radps, 0.0, 0.0)
    if error_rad**2 > settings.surprise**2 * (doubt_of(estimate, states, slopes) + settings.heading_rad**2):
        estimate.covariance[YAW, YAW] += error_rad**2
    correct(estimate, states, slopes, error_rad, settings.heading_rad**2)


@compiled
def _take_fix(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings) -> None:
    """How much of the reported variance is noise, and not drift, shows in how the fixes scatter.

    Scatter beyond what was expected also shows that the model is too sure of itself, so it adds to the doubt.
    """
    for state, drift, fix_m in ((X, DRIFT_X, readings.x_m), (Y, DRIFT_Y, readings.y_m)):
        yaw_rad, rate_radps = _earlier(estimate, YAW, readings.fix_age_s)
        at_m, rate_mps = _earlier(estimate, state, readings.fix_age_s)
        east_m, north_m = _antenna_m(readings, yaw_rad)
        aside_m, by_yaw = (east_m, -north_m) if state == X else (north_m, east_m)
        error_m = fix_m - at_m - aside_m - estimate.mean[drift]
        states, slopes = (state, drift, YAW, LATENCY), (1.0, 1.0, by_yaw, -rate_mps - by_yaw * rate_radps)
        doubt_m2 = doubt_of(estimate, states, slopes)
        scatter_m2 = min(max(error_m**2 - doubt_m2, 0.0), settings.surprise * estimate.drift_m2)
        estimate.scatter_m2 += (scatter_m2 - estimate.scatter_m2) / settings.scatter_fixes
        noise_m2 = max(min(estimate.scatter_m2, estimate.drift_m2), settings.position_m**2)
        estimate.covariance[state, state] += settings.scatter_share * max(noise_m2 - settings.position_m**2, 0.0)
        if error_m**2 > settings.surprise**2 * (doubt_m2 + noise_m2):
            estimate.covariance[state, state] += error_m**2  # Spinning wheels, or another start: no cause to learn.
        correct(estimate, states, slopes, error_m, noise_m2)
    estimate.mean[LATENCY] = max(estimate.mean[LATENCY], -readings.fix_age_s - STEP_S)  # No fix is from the future.


@compiled
def _is_outlier(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings) -> bool:
    """A receiver may jump for a moment, beside trees or a barn, and still report a small variance."""
    if not estimate.check.is_done or estimate.blind_s >= settings.jump_s:
        return False
    east_m, north_m = _antenna_m(readings, estimate.mean[YAW])
    east_m += _earlier(estimate, X, readings.fix_age_s)[0] + estimate.mean[DRIFT_X] - readings.x_m
    north_m += _earlier(estimate, Y, readings.fix_age_s)[0] + estimate.mean[DRIFT_Y] - readings.y_m
    doubt_m2 = max(estimate.covariance[X, X], estimate.covariance[Y, Y]) + readings.position_variance_m2
    return east_m**2 + north_m**2 > max(settings.jump_m**2, settings.surprise**2 * doubt_m2)


@compiled_apart
def update_estimate(settings: EstimatorSettings, estimate: PoseEstimate, readings: Readings, tilt: Tilt) -> None:
    """One step."""
    estimate.steps += 1
    _reckon(settings, estimate, readings, tilt)
    estimate.speed_mps = readings.speed_mps
    is_new = has_new_fix(readings) and not _is_outlier(settings, estimate, readings)
    if is_new and not (has_heading(readings) or estimate.check.is_done):
        _check_heading(settings, estimate, readings)
    drift_m2 = max(readings.position_variance_m2 - settings.position_m**2, 0.0) if is_new else estimate.drift_m2
    if estimate.drift_m2 == 0.0:
        estimate.scatter_m2 = drift_m2
    if max(drift_m2, estimate.drift_m2) > 0.0:
        _drift(settings, estimate, drift_m2, readings.period_s)
    estimate.blind_s = 0.0 if is_new else estimate.blind_s + readings.period_s
    if is_new and has_heading(readings):
        _take_heading(settings, estimate, readings)
    if is_new:
        _take_fix(settings, estimate, readings)
