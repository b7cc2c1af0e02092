"""The precise driver, its estimator, and the degraded receiver."""

import math
from dataclasses import replace

import numpy as np
import pytest
from shapely import box
from support import plain, pose_on, route_along

from acres_ros.estimation.pose_filter import LATENCY, SCALE
from acres_ros.estimation.steering_filter import OFFSET
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.curves import sample_curve
from acres_ros.geometry.lines import resample, smooth
from acres_ros.geometry.paths import Stretch, join
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.vehicle.signals import NO_FIX_M2

SQUARE = [(0, 100), (1 / 7, 7 * math.pi / 2)] * 3 + [(0, 60)]
UNFILTERED = {"estimator": {"filters_degraded_poses": False}}
THREE_POINT = [(0, 30), (1 / 6, 2 * math.pi), (-1 / 6, -2 * math.pi), (1 / 6, 2 * math.pi), (0, 15)]


def route_of(curve):
    stretches = join(Stretch(*each) for each in sample_curve(Pose(0.0, 0.0, 0.0), np.array(curve, float), 0.1))
    return route_along(*((smooth(resample(line, 0.5), 2.0), direction) for line, direction in stretches))


def driven(curve, condition="dry", changes=None, seed=0, obstacles=(), pose=None, driver="precise"):
    route = route_of(curve)
    farm = replace(plain(obstacles=obstacles), home=pose_on(route, -1))
    start = Start(route, condition, seed, pose or pose_on(route, 0), driver=driver)
    episode = episode_of(farm, settings_with(changes or {}), start)
    return episode.traced(7000), episode.judge.state, episode


@pytest.mark.parametrize("condition", ["dry", "wet", "hardware_shift"])
@pytest.mark.parametrize(("curve", "cusps"), [(SQUARE, 0), (THREE_POINT, 2)])
def test_it_holds_corners_and_cusps_far_better_than_the_reference(curve, cusps, condition):
    ours, theirs = (driven(curve, condition, driver=each)[1] for each in ("precise", "reference"))
    assert (ours.status, ours.gear_changes) == (Status.COMPLETE, cusps)
    assert ours.cross_track_max_m < 0.3
    assert ours.cross_track_rms_m < min(0.08, theirs.cross_track_rms_m / 3)


@pytest.mark.parametrize(("offset_deg", "scale"), [(3.0, 1.1), (-8.0, 0.9), (0.0, 1.0)])
def test_it_learns_the_steering_offset_and_the_wheel_speed_scale(settings, offset_deg, scale):
    changes = {"conditions": {"dry": {"steering_offset_deg": offset_deg, "wheel_speed_scale": scale}}}
    steps, _, episode = driven(SQUARE, changes=changes)
    offset_rad, mean = episode.driver.belief.steering.mean[OFFSET], episode.estimator.estimate.mean
    assert offset_rad * settings.wheel_deg_per_rad == pytest.approx(offset_deg, abs=0.3)
    assert 1 / mean[SCALE] == pytest.approx(scale, rel=0.01)  # The wheels also slip a little.
    speeds_mps = driven([(0, 350)], changes=changes)[0]["truth"]["speed_mps"]
    assert np.median(speeds_mps) == pytest.approx(5.0, abs=0.02)
    assert steps["truth"]["speed_mps"].max() < 5.3


def test_it_comes_back_from_metres_beside_the_path_without_swinging():
    steps, state, _ = driven([(0, 120)], pose=Pose(0.0, 2.5, 0.3))
    errors_m = steps["state"]["cross_track_m"]
    assert state.status == Status.COMPLETE
    assert errors_m.min() > -0.3 and abs(errors_m[-100:]).max() < 0.03


def test_the_degraded_receiver_has_its_stated_drift_and_dropouts():
    route = route_along(([(-300, 0), (300, 0)], 1), time_limit_s=math.inf)
    episode = episode_of(plain(), settings_with(UNFILTERED), Start(route, "gnss_degraded", 0, pose_on(route, 0)))
    episode.driver.compiled.profile_mps[:] = 0.0  # It stands, and the long wait runs in the compiled loop.
    odometry = episode.traced(120_000)["senses"]["odometry"]
    is_out = odometry["position_variance_m2"] >= NO_FIX_M2
    assert np.array_equal(is_out.reshape(-1, 600).sum(axis=1), [50] * 200)
    assert not np.diff(odometry["x_m"])[is_out[1:]].any()
    errors_m = np.concatenate([odometry["x_m"] + 300, odometry["y_m"]])
    assert errors_m.std() == pytest.approx(0.5, rel=0.1)
    assert np.corrcoef(errors_m[:-600], errors_m[600:])[0, 1] == pytest.approx(1 / math.e, abs=0.12)


def test_the_fix_is_two_steps_late_and_the_estimator_finds_that_out():
    changes = {"conditions": {"gnss_degraded": {"gnss_drift_m": 0, "gnss_dropout_s": 0}}}
    steps, state, episode = driven(SQUARE, "gnss_degraded", changes | UNFILTERED, driver="reference")
    assert np.std(steps["senses"]["odometry"]["x_m"][2:] - steps["truth"]["x_m"][:-2]) < 0.022
    _, state, episode = driven(SQUARE, "gnss_degraded", changes)
    mean = episode.estimator.estimate.mean
    assert (mean[LATENCY], state.cross_track_max_m) == (pytest.approx(0.2, abs=0.01), pytest.approx(0, abs=0.15))


def test_it_rides_through_dropouts_and_stops_in_one_that_lasts():
    gnss = {"gnss_drift_m": 0, "gnss_dropout_s": 5}
    changes = {"conditions": {"gnss_degraded": gnss}, "sensors": {"dropout_every_s": 30}}
    steps, state, _ = driven(SQUARE, "gnss_degraded", changes)
    assert (state.status, state.cross_track_max_m < 0.3) == (Status.COMPLETE, True)
    assert steps["truth"]["speed_mps"][100:-100].min() > 1

    gnss["gnss_dropout_s"], changes["sensors"]["dropout_every_s"] = 30, 50
    steps, state, _ = driven(SQUARE, "gnss_degraded", changes)
    is_lost = steps["senses"]["odometry"]["position_variance_m2"] >= NO_FIX_M2
    is_long_out = np.convolve(is_lost, np.ones(30))[: len(is_lost)] == 30
    assert is_long_out.any() and not steps["truth"]["speed_mps"][is_long_out].any()
    assert state.status == Status.COMPLETE


@pytest.mark.parametrize("seed", range(3))
def test_the_scan_takes_the_drift_out_between_two_thin_fences(seed):
    fences = [Obstacle(ObstacleKind.BARRIER, box(-20, y_m, 390, y_m + 0.3)) for y_m in (1.3, -1.6)]
    start = Pose(0.0, 0.35, 0.0)  # Not where the route begins, which the drifting fix hardly shows.
    for obstacles, is_found in ((fences, True), ((), False)):
        steps, state, _ = driven([(0, 350)], "gnss_degraded", seed=seed, obstacles=obstacles, pose=start)
        assert state.status == Status.COMPLETE
        assert (np.abs(steps["truth"]["y_m"][100:]).max() < 0.05) == is_found


def test_a_mismatch_reaches_the_simulator():
    def figures(**mismatch):
        steps, state, _ = driven(SQUARE, changes={"mismatch": mismatch})
        return steps["truth"][-1]["compaction_j"], state.cross_track_rms_m

    (usual_j, usual_m), (heavy_j, _), (soft_j, _) = figures(), figures(mass=1.15), figures(soil_strength=0.85)
    assert heavy_j > 1.15 * usual_j and soft_j > 1.02 * usual_j
    assert usual_m < figures(steering_lag=1.5)[1] < 0.08


def test_every_setting_that_a_log_stores_can_be_read_back(settings):
    assert settings_with(settings.of_missions()) == settings
    assert settings_with({"conditions": {"wet": {"gnss_drift_m": 0.3}}}).conditions["dry"].gnss_drift_m == 0
