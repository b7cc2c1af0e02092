"""A Kalman filter for how a vehicle answers its steering requests: how late, how strongly, and with what offset.

It compares the driver's own requests with the yaw rate, so it needs no model of the kit.
"""

import math
from typing import Annotated

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, fixed
from acres_ros.estimation.kalman import correct
from acres_ros.estimation.settings import EstimatorSettings
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Odometry

# UNDERSTEER is radians for each m/s2 sideways. GAIN is the road angle that must be asked for one radian.
OFFSET, UNDERSTEER, GAIN, DELAY = range(STATES := 4)
_KEPT = 16  # Requests


class SteeringEstimate(Record):
    mean: Annotated[Floats, fixed(STATES)]
    covariance: Annotated[Floats, np.dtype((np.float64, (STATES, STATES)))]
    spare: Annotated[Floats, fixed(STATES)]
    asked_rad: Annotated[Floats, fixed(_KEPT)]  # A ring of road angles
    steps: int


@compiled
def _doubts(settings: EstimatorSettings, estimate: SteeringEstimate, share: float) -> None:
    covariance = estimate.covariance
    covariance[OFFSET, OFFSET] += share * settings.offset_doubt_rad**2
    covariance[UNDERSTEER, UNDERSTEER] += share * settings.understeer_rad_per_mps2**2
    covariance[GAIN, GAIN] += share * settings.gain_doubt**2
    covariance[DELAY, DELAY] += share * settings.delay_doubt_s**2


@compiled
def begin_steering(settings: EstimatorSettings, estimate: SteeringEstimate, delay_s: float) -> None:
    estimate.mean[UNDERSTEER], estimate.mean[GAIN], estimate.mean[DELAY] = (
        settings.understeer_rad_per_mps2,
        1.0,
        delay_s,
    )
    _doubts(settings, estimate, 1.0)


@compiled
def road_angle_rad(
    estimate: SteeringEstimate, wheelbase_m: float, curvature: float, speed_mps: float, side_mps2: float
) -> float:
    """What must be asked for this curvature. A side slope turns the vehicle downhill, as a turn makes it understeer."""
    mean = estimate.mean
    tangent = mean[GAIN] * curvature * (wheelbase_m + mean[UNDERSTEER] * speed_mps**2)
    return math.atan(tangent + mean[GAIN] * mean[UNDERSTEER] * side_mps2) - mean[OFFSET]


@compiled
def note_request(estimate: SteeringEstimate, road_rad: float) -> None:
    """Call at the end of every step."""
    estimate.asked_rad[estimate.steps % _KEPT] = road_rad
    estimate.steps += 1


@compiled
def _asked_rad(estimate: SteeringEstimate, ago_s: float) -> float:
    steps = min(max(ago_s / STEP_S, 1.0), _KEPT - 1.0)
    later, earlier = (estimate.steps + _KEPT - int(steps)) % _KEPT, (estimate.steps + _KEPT - int(steps) - 1) % _KEPT
    return estimate.asked_rad[later] + (steps % 1.0) * (estimate.asked_rad[earlier] - estimate.asked_rad[later])


@compiled_apart
def learn_steering(
    settings: EstimatorSettings, estimate: SteeringEstimate, wheelbase_m: float, odometry: Odometry, side_mps2: float
) -> None:
    """The rate of the requests is taken over a second, since the noise of single ones would pass for a rate."""
    mean, speed_mps = estimate.mean, odometry.speed_mps
    if abs(speed_mps) < settings.learn_from_mps:
        return
    curvature, asked_rad = odometry.yaw_rate_radps / speed_mps, _asked_rad(estimate, mean[DELAY])
    rate_radps = (_asked_rad(estimate, STEP_S) - _asked_rad(estimate, 2.0 * mean[DELAY])) / (2.0 * mean[DELAY] - STEP_S)
    side_mps2 *= math.copysign(1.0, speed_mps)
    error_rad = asked_rad - road_angle_rad(estimate, wheelbase_m, curvature, speed_mps, side_mps2)
    tangent = math.tan(asked_rad)
    by_gain = tangent / mean[GAIN] / (1.0 + tangent**2)
    slopes = (-1.0, by_gain * mean[GAIN] * speed_mps**2 / wheelbase_m + side_mps2, by_gain, rate_radps)
    noise = settings.road_angle_rad**2 + (settings.road_angle_share * asked_rad) ** 2 + error_rad**2
    correct(estimate, (OFFSET, UNDERSTEER, GAIN, DELAY), slopes, error_rad, noise)
    mean[DELAY] = min(max(mean[DELAY], STEP_S), _KEPT * STEP_S / 2.0)
    _doubts(settings, estimate, abs(speed_mps) * STEP_S / settings.forget_m)
