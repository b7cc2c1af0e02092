"""The estimator on raw sensors: simulated ones, messages made by hand, and a real drive."""

import math
from dataclasses import replace
from types import SimpleNamespace as Message

import numpy as np
import pytest
from estimator import RAW, on_a_real_drive
from scipy.spatial.transform import Rotation
from support import plain, pose_on
from test_precise import SQUARE, route_of

from acres_ros.core.records import new
from acres_ros.estimation.pose_filter import BIAS, LATENCY
from acres_ros.farm.source import Datum
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import decode
from acres_ros.ros.bridge.frames import Track, encode_tf, origin_of
from acres_ros.ros.bridge.mounts import AntennaMount, ImuMount
from acres_ros.ros.bridge.sensing import Integral, RawSensors
from acres_ros.runtime import topics
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.stages import estimator_for
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.vehicle.signals import NO_FIX_M2, RAYS, Odometry, Readings


def square(driver="precise", condition="dry", **changes):
    route = route_of(SQUARE)
    start = Start(route, condition, 1, pose_on(route, 0), driver=driver)
    episode = episode_of(replace(plain(), home=pose_on(route, -1)), settings_with(changes), start)
    steps = episode.traced(7000)
    assert episode.judge.state.status == Status.COMPLETE
    truth, seen = steps["truth"], steps["senses"]["odometry"]
    return episode, np.hypot(truth["x_m"] - seen["x_m"], truth["y_m"] - seen["y_m"])


@pytest.mark.parametrize("lag", [0.25, 1.0, 3.0])
def test_a_biased_gyro_and_a_high_late_antenna_cost_under_4_cm_whatever_the_steering_lag(lag):
    episode, errors_m = square(sensors=RAW, mismatch={"steering_lag": lag})
    mean = episode.estimator.estimate.mean
    assert (mean[BIAS], mean[LATENCY]) == (pytest.approx(0.01, abs=3e-4), pytest.approx(0.15, abs=0.02))
    assert episode.judge.state.cross_track_rms_m < 0.04 and np.median(errors_m) < 0.02 * 5  # Seconds at 5 m/s


def test_the_reference_driver_rides_through_dropouts_on_the_estimate():
    changes = {"conditions": {"gnss_degraded": {"gnss_drift_m": 0}}, "sensors": {"dropout_every_s": 30}}
    (_, ours_m), (_, raw_m) = (
        square("reference", "gnss_degraded", estimator={"filters_degraded_poses": filters}, **changes)
        for filters in (True, False)
    )
    assert ours_m[100:].max() < 0.3 < np.median(raw_m)


def estimated(settings, filters, steps, **given):
    estimator, odometry = estimator_for(settings, plain().ground, "dry", filters, Pose(0.0, 0.0, 0.0)), new(Odometry)
    for _ in range(steps):
        estimator.step(new(Readings, period_s=0.1, **given), np.full(RAYS, np.inf, "f4"), odometry)
    return odometry


def test_a_pose_that_is_given_passes_through(settings):
    pose = {"x_m": 3.25, "y_m": -1 / 3, "quaternion_z": 0.6, "quaternion_w": 0.8, "speed_mps": 1.1}
    odometry = estimated(settings, False, 3, **pose)
    assert {name: getattr(odometry, name) for name in pose} == pose


def test_with_no_fix_it_drives_a_circle_by_dead_reckoning_until_the_pose_is_lost():
    settings = settings_with({"estimator": {"side_slip_rad_per_mps2": 1e-9}}, "small_robot")
    moving = {"rolled_m": 0.1, "turned_rad": 0.02, "speed_mps": 1.0, "fix_age_s": math.nan}
    sooner, later = (estimated(settings, True, steps, **moving) for steps in (50, 82))
    assert (sooner.x_m, sooner.y_m) == pytest.approx((5 * math.sin(1), 5 - 5 * math.cos(1)), abs=1e-3)
    assert sooner.position_variance_m2 < 1 < NO_FIX_M2 == later.position_variance_m2


@pytest.mark.parametrize(("lasts_s", "ends_m"), [(1.5, 0.0), (5.0, 3.0)])
def test_a_fix_that_jumps_is_believed_only_if_it_stays(settings, lasts_s, ends_m):
    estimator, odometry = estimator_for(settings, plain().ground, "dry", True, Pose(0.0, 0.0, 0.0)), new(Odometry)
    for step in range(1, 100 + round(10 * lasts_s)):
        fix = {"x_m": 0.1 * step, "y_m": 3.0 * (step >= 100), "position_variance_m2": 4e-4}
        readings = new(Readings, period_s=0.1, rolled_m=0.1, speed_mps=1.0, has_gyro=True, **fix)
        estimator.step(readings, np.full(RAYS, np.inf, "f4"), odometry)
    assert odometry.y_m == pytest.approx(ends_m, abs=0.05)


def stamped(time_s, **fields):
    return Message(header=Message(stamp=Message(sec=100, nanosec=round(time_s * 1e9))), **fields)


def vector(parts):
    return Message(**dict(zip("xyzw", parts, strict=False)))


@pytest.mark.parametrize("has_orientation", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_an_imu_at_any_angle_gives_the_turn_and_the_antennas_lean(settings, seed, has_orientation):
    angles_rad, body = np.random.default_rng(seed).uniform(-1.5, 1.5, 3), Rotation.from_euler("xy", [0.1, -0.05])
    imu = body * Rotation.from_euler("xyz", angles_rad)
    mount = ImuMount(**dict(zip(ImuMount.model_fields, angles_rad.tolist(), strict=True)))
    sensors = RawSensors(settings, Datum(11, 48), AntennaMount(ahead_m=1.5, height_m=2), mount)
    for time_s in np.arange(0, 0.21, 0.02):
        message = stamped(
            time_s,
            orientation=vector(imu.as_quat()),
            orientation_covariance=[0 if has_orientation else -1],
            angular_velocity=vector(imu.inv().apply([0, 0, 0.3])),
            angular_velocity_covariance=[0],
            linear_acceleration=vector(imu.inv().apply([0, 0, 9.81])),
        )
        sensors.take_imu(message)
    sensors.fill(readings := new(Readings), 100_200_000_000)
    assert (readings.turned_rad, readings.has_gyro) == (pytest.approx(0.06), True)
    assert (readings.antenna_ahead_m, readings.antenna_left_m) == pytest.approx(body.apply([1.5, 0, 2])[:2], abs=1e-6)


def test_late_messages_count_once_whether_or_not_they_were_given_up():
    for late_steps, counted_s in ((3, 2.0), (9, 2.0 - 0.4)):
        gyro, waiting, turned = Integral(longest_gap_s=0.5), [], 0.0
        for step in range(21):
            waiting.append(step * 10**8)
            while waiting and not 5 < step <= 5 + late_steps:
                gyro.add(waiting.pop(0), 1.0)
            turned += gyro.take(step * 10**8)
        assert turned == pytest.approx(counted_s)


def test_map_to_odom_joins_the_two_poses_and_has_the_robots_stamp():
    origin = origin_of(in_map=Pose(10.0, 5.0, math.pi / 2), in_odometry=Pose(2.0, 1.0, 0.0))
    (told,) = decode(topics.TF, encode_tf(1_800_000_000_250_000_000, "map", "odom", origin)).transforms
    assert (told.header.frame_id, told.child_frame_id) == ("map", "odom")
    assert (told.header.stamp.sec, told.header.stamp.nanosec) == (1_800_000_000, 250_000_000)
    move, turn = told.transform.translation, told.transform.rotation
    assert (move.x, move.y, turn.z, turn.w) == pytest.approx((11, 3, math.sqrt(0.5), math.sqrt(0.5)))


def test_the_pose_of_a_late_scan_is_found_across_the_half_turn():
    track = Track()
    track.add(100, Pose(0.0, 0.0, 3.1))
    track.add(200, Pose(1.0, 2.0, -3.1))
    assert track.at(150) == pytest.approx((0.5, 1.0, math.pi))
    assert (track.at(50), track.at(900)) == (Pose(0.0, 0.0, 3.1), Pose(1.0, 2.0, -3.1))


@pytest.mark.release
def test_on_a_real_drive_it_misses_a_hidden_fix_by_far_less_than_the_last_velocity(shared):
    ours_m, held_m = on_a_real_drive(shared / "drives" / "husky.bag")
    assert 3 < held_m < 5 and ours_m < 0.6 * held_m
