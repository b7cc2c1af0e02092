import math

import numpy as np
import pytest

from acres_ros.geometry.curves import DUBINS, REEDS_SHEPP, curve_lengths, curves_between, sample_curve
from acres_ros.geometry.paths import Stretch, make_path
from acres_ros.geometry.poses import Pose

FAMILIES = {"DubinsStateSpace": DUBINS, "ReedsSheppStateSpace": REEDS_SHEPP}


def pose_pairs(count):
    random = np.random.default_rng(7)
    for _ in range(count):
        reach_m = random.choice([3.0, 12.0, 60.0])
        start, goal = (Pose(*random.uniform(-reach_m, reach_m, 2), random.uniform(-math.pi, math.pi)) for _ in "ab")
        yield start, goal


def shortest(words, start, goal, radius_m):
    curves = curves_between(words, start, goal, radius_m)
    return curves[np.argmin(curve_lengths(curves))]


def end_of(start, curve):
    """By the centres of the circles, which is not how the code under test moves a pose."""
    place, yaw = complex(*start[:2]), start.yaw_rad
    for curvature, length_m in curve:
        turned = yaw + curvature * length_m
        arc = (np.exp(1j * turned) - np.exp(1j * yaw)) / (1j * curvature) if curvature else length_m * np.exp(1j * yaw)
        place, yaw = place + arc, turned
    return place.real, place.imag, math.cos(yaw), math.sin(yaw)


def test_there_are_6_and_48_words():
    assert (len(np.unique(DUBINS, axis=0)), len(np.unique(REEDS_SHEPP, axis=0))) == (6, 48)


@pytest.mark.parametrize("family", FAMILIES)
def test_lengths_match_ompl_on_10000_pairs(family):
    space = getattr(pytest.importorskip("ompl.base"), family)(6.0)
    states = space.allocState(), space.allocState()
    for poses in pose_pairs(10_000):
        for state, pose in zip(states, poses, strict=True):
            state.setX(pose.x_m), state.setY(pose.y_m), state.setYaw(pose.yaw_rad)
        assert abs(curve_lengths(shortest(FAMILIES[family], *poses, 6.0)) - space.distance(*states)) < 1e-6, poses


@pytest.mark.parametrize("family", FAMILIES)
def test_sampled_paths_end_at_their_goals(family):
    for start, goal in pose_pairs(10_000):
        points, _ = sample_curve(start, shortest(FAMILIES[family], start, goal, 6.0), 10.0)[-1]
        assert math.dist(points[-1], goal[:2]) < 1e-6


@pytest.mark.parametrize("family", FAMILIES)
def test_every_word_ends_with_the_goals_heading(family):
    for start, goal in pose_pairs(300):
        wanted = (*goal[:2], math.cos(goal.yaw_rad), math.sin(goal.yaw_rad))
        for curve in curves_between(FAMILIES[family], start, goal, 6.0):
            assert end_of(start, curve) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_goal_equal_to_the_start_gives_an_empty_path(family):
    pose = Pose(3.0, -2.0, 0.7)
    segments = sample_curve(pose, shortest(FAMILIES[family], pose, pose, 6.0), 0.5)
    assert len(make_path(Stretch(*segment) for segment in segments)) == 0


@pytest.mark.parametrize(("words", "radii"), [(DUBINS, 7 * math.pi / 3), (REEDS_SHEPP, math.pi)])
def test_the_same_point_with_a_new_heading_gives_a_manoeuvre(words, radii):
    curve = shortest(words, Pose(0.0, 0.0, 0.0), Pose(0.0, 0.0, math.pi), 6.0)
    assert curve_lengths(curve) == pytest.approx(6.0 * radii)
