"""Situations that have broken other drivers and trackers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support import drive, episode_along, plain, pose_on, route_along

from acres_ros.control.drivers.reference import DriverState, speed_profile
from acres_ros.control.drivers.reference import drive as decide
from acres_ros.core.records import copy_of, dtype_of, new
from acres_ros.geometry.curves import sample_curve
from acres_ros.geometry.paths import Place
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.judge import track
from acres_ros.tasks.scouting.state import Tracker, make_course, scouting_rules
from acres_ros.vehicle.signals import Commands, Gear, Odometry

NOISY = {"sensors": {"position_noise_m": 0.15, "heading_noise_rad": 0.02}}


def turn_of(points):
    """20 m east, half a circle of heading in so many arcs of alternating direction, and 12 m west."""
    arcs = [((-1) ** index / 6, (-1) ** index * 6 * math.pi / points) for index in range(points)]
    return route_along(*sample_curve(Pose(0.0, 0.0, 0.0), np.array([(0, 20), *arcs, (0, 12)]), 0.1))


def places_along(route, settings=None):
    """Where the driver and the judge place the vehicle at each step, and the judge's final state."""
    episode = episode_along(route, settings)
    followers, places = (episode.driver.compiled.state, episode.judge.tracker), []
    while episode.running:
        places.append([copy_of(follower.place) for follower in followers])
        episode.run(1)
    return *np.array(places, dtype_of(Place)).T, episode.judge.state


def decision(settings, route, x_m, y_m, speed_mps):
    state, request, path = new(DriverState), new(Commands), route.path
    odometry = new(Odometry, x_m=x_m, y_m=y_m, quaternion_w=1.0, speed_mps=speed_mps)
    profile = speed_profile(path, route.limits_on_path(), settings.driver)
    decide(settings.driver.packed(), settings.vehicle.packed(), path, profile, state, odometry, request)
    return float(request.steering.cmd), float(request.ulc.cmd)


@pytest.mark.parametrize("points", [3, 5])
def test_every_cusp_of_a_turn_is_taken_in_order(points):
    route = turn_of(points)
    _, judged, state = places_along(route)
    assert (state.status, state.gear_changes) == (Status.COMPLETE, points - 1)
    stops = route.path["stop"][judged["index"]]
    assert np.array_equal(stops[np.diff(stops, prepend=0) != 0], np.unique(route.path["stop"]))
    assert state.cross_track_max_m < 0.8


@pytest.mark.parametrize("points", [3, 5])
def test_progress_goes_on_when_the_vehicle_stops_a_metre_short_of_each_cusp(points, settings):
    route, farm = turn_of(points), plain()
    path, tracker, rules = route.path, new(Tracker, time_limit_s=1e9), scouting_rules(settings, farm)
    cusps_m = path["s_m"][np.unique(path["stop"])[:-1]]
    course = make_course(farm, route)
    for point in path[np.abs(path["s_m"][:, None] - cusps_m).min(axis=1) >= 1.0]:
        pose = {"x_m": point.x_m, "y_m": point.y_m, "yaw_rad": point.yaw_rad}
        track(rules, course, tracker, new(Truth, **pose, speed_mps=point.direction, obstacle_distance_m=9))
        assert tracker.state.progress_m == pytest.approx(point.s_m, abs=0.01)


def test_neither_the_target_nor_the_speed_preview_reads_past_a_near_cusp(settings):
    ahead = ([(0, 0), (5, 0)], 1)
    alone = decision(settings, route_along(ahead), 4.0, 0.0, 3.0)
    assert decision(settings, route_along(ahead, ([(5, 0), (-20, 20)], -1)), 4.0, 0.0, 3.0) == alone == (0.0, 0.0)


@pytest.mark.parametrize("left_m", [0.0, 1e-9, 0.03])
def test_repeated_points_at_a_cusp_under_the_vehicle_give_no_spike(settings, left_m):
    route = route_along(([(0, 0), (5, 0), (5, 0), (5, 0)], 1), ([(5, 0), (5, 0), (0, 0)], -1))
    assert set(route.path["direction"]) == {1, -1}
    for speed_mps in (0.0, 0.5):
        curvature, asked_mps = decision(settings, route, 5.0, left_m, speed_mps)
        assert abs(curvature) < 0.01
        assert asked_mps == 0 if speed_mps else asked_mps < 0


def figure_of_eight():
    angles = np.linspace(math.pi / 2, 2.4 * math.pi, 400)
    return route_along((np.column_stack([40 * np.sin(angles), 20 * np.sin(2 * angles)]), 1))


def out_and_back():
    curve = np.array([(0, 30), (-1 / 6, 6 * 1.036), (1 / 6, 6 * (math.pi + 2.072)), (-1 / 6, 6 * 1.036), (0, 20)])
    route = route_along(*sample_curve(Pose(0.0, 0.0, 0.0), curve, 0.1))
    assert abs(route.points[-1, 1]) == pytest.approx(0.2, abs=0.05)
    return route


@pytest.mark.parametrize("make", [figure_of_eight, out_and_back])
def test_progress_never_jumps_to_another_branch(make):
    driven, judged, state = places_along(make(), settings_with(NOISY))
    assert state.status == Status.COMPLETE
    for places in (driven, judged):
        assert 0 <= np.diff(places["s_m"]).min() <= np.diff(places["s_m"]).max() < 1.5


def test_a_straight_of_two_points_or_of_hundreds_gives_the_same_drive():
    few, _ = drive(route_along(([(0, 0), (80, 0)], 1)))
    many, _ = drive(route_along(([(x_m, 0) for x_m in 80 * np.linspace(0, 1, 700) ** 2], 1)))
    for name in ("x_m", "y_m"):
        assert few["truth"][name] == pytest.approx(many["truth"][name], abs=1e-6)


def test_the_profile_keeps_the_cruise_the_corner_and_the_braking_limits(settings):
    route = route_along(*sample_curve(Pose(0.0, 0.0, 0.0), np.array([(0, 50), (1 / 6, 30), (0, 50), (0, -20)]), 0.01))
    profile = speed_profile(route.path, route.limits_on_path(), settings.driver)
    speeds = np.interp([20, 65, 128, 140], route.path["s_m"], profile)
    assert speeds == pytest.approx([4.0, math.sqrt(1.5 * 6), math.sqrt(2 * 1.0 * 2), 1.5], abs=0.02)


def test_the_gear_changes_only_at_standstill_and_takes_the_shift_time():
    steps, _ = drive(turn_of(3))
    asked = np.flatnonzero(steps["commands"]["gear"]["cmd"] == Gear.REVERSE)
    engaged = np.flatnonzero(steps["truth"]["gear"] == Gear.REVERSE)
    assert asked.tolist() == list(range(engaged[0] - 11, engaged[0]))  # Until the report shows the gear
    assert np.abs(steps["truth"]["speed_mps"][asked[0] : engaged[0] + 1]).max() < 0.1


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, Status.COMPLETE),
        ({"yaw_rad": math.pi + 0.34}, Status.COMPLETE),
        ({"yaw_rad": 0.36}, Status.RUNNING),
        ({"y_m": 2.6}, Status.RUNNING),
        ({"speed_mps": 0.31}, Status.RUNNING),
        ({"obstacle_distance_m": 0.0}, Status.COLLISION),
        ({"x_m": 397.2}, Status.OFF_MAP),
        ({"x_m": 397.0}, Status.RUNNING),
    ],
)
def test_a_mission_ends_by_the_stated_rules(settings, change, status):
    route = route_along(([(-30, 0), (0, 0)], 1))
    farm, tracker = replace(plain(), home=pose_on(route, -1)), new(Tracker, time_limit_s=10)
    track(
        scouting_rules(settings, farm),
        make_course(farm, route),
        tracker,
        new(Truth, **{"obstacle_distance_m": 9, **change}),
    )
    assert tracker.state.status == status
