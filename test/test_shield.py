"""The shield and its perception, against the simulator's truth."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from support import commanded, episode_with, in_release, parked, plain, route_along

from acres_ros.control.drivers.base import ManualDriver
from acres_ros.control.drivers.precise import PreciseDriver
from acres_ros.control.drivers.reference import ReferenceDriver
from acres_ros.control.shield import ShieldMemory, _cleared_mps
from acres_ros.control.sweeps import stopping_m
from acres_ros.core.records import new, rows
from acres_ros.estimation.perception import Seen
from acres_ros.farm.ground import GroundClass
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import MissionState, Status
from acres_ros.sim.placing import generate, place_things
from acres_ros.sim.scenario import ThingSpec
from acres_ros.tasks.scouting.planner import Plans
from acres_ros.tasks.scouting.probes import Start

ROUTE = route_along(([(0, 0), (200, 0)], 1))
START = Start(ROUTE, "dry", 1, Pose(0.0, 0.0, 0.0))


def shielded(settings, *things, farm=None, driver=None):
    """The test commands it, unless a driver is given."""
    farm = farm or plain()
    specs = [ThingSpec.model_validate(thing) for thing in things]
    placed = place_things(specs, farm, [ROUTE], settings.scenarios, settings.vehicle)
    return episode_with(driver or ManualDriver(), farm, settings, START, placed, is_shielded=True)


def following(settings, *things, farm=None):
    """As `shielded`, with the reference driver."""
    farm = farm or plain()
    return shielded(settings, *things, farm=farm, driver=ReferenceDriver(settings, farm.ground))


def allowed_in(episode, steps):
    """What the shield leaves of the request at each step."""
    for _ in range(steps):
        episode.run(1)
        yield episode.loop.allowed


def at(kind, x_m, y_m=0.0, **more):
    return {"kind": kind, "at": {"x_m": x_m, "y_m": y_m}, **more}


@pytest.mark.parametrize("condition", ["dry", "wet", "hardware_shift"])
@pytest.mark.parametrize("ground", [GroundClass.LANE, GroundClass.VERGE])
@pytest.mark.parametrize("speed_mps", [0.5, 1.5, 4.0, 9.0, -1.5, -4.0])
def test_the_stopping_distance_is_no_less_than_the_vehicle_needs(settings, condition, ground, speed_mps):
    episode = parked(plain(ground), condition=condition)
    commanded(episode, speed_mps).run(150)
    truth = episode.truth
    from_m = truth.distance_m
    allowed_m = stopping_m(settings.shield.packed(), max(abs(speed_mps), abs(truth.speed_mps)))
    commanded(episode, 0.0).request.ulc.limit_decel = settings.shield.stop_decel_mps2
    episode.run(80)
    assert abs(truth.speed_mps) < 0.01
    assert 0 < truth.distance_m - from_m < allowed_m


@pytest.mark.parametrize(("behind", "backs"), [([], True), ([at("bale", -1.45)], False)])
def test_inside_the_stop_zone_forward_is_refused_and_reverse_needs_a_clear_rear(settings, behind, backs):
    episode = shielded(settings, at("bale", settings.vehicle.front_m + 1.0), *behind)
    commanded(episode, 2.0).run(50)
    assert (episode.shield.state.blocked, episode.truth.distance_m) == (True, 0)
    commanded(episode, -1.0).run(50)
    assert episode.truth.x_m < -2 if backs else episode.truth.distance_m == 0


def test_the_vehicle_backs_out_past_a_thing_that_it_stands_beside(settings):
    episode = shielded(settings, at("bale", 1.5, settings.vehicle.width_m / 2 + 0.6 + 0.28))
    commanded(episode, -1.0, curvature=-0.01).run(80)
    assert episode.truth.x_m < -4


@pytest.mark.parametrize(
    ("thing", "seen", "gap_m"),
    [("bale", Seen.THING, 5), ("parked_vehicle", Seen.THING, 5), ("worker", Seen.PERSON, 6.5)],
)
def test_the_reference_driver_is_brought_to_rest_well_before_a_thing(settings, thing, seen, gap_m):
    episode = following(settings, at(thing, 60))
    steps = episode.traced(400)
    assert (episode.shield.state.blocked, episode.shield.state.cause) == (True, seen)
    assert episode.truth.obstacle_distance_m == pytest.approx(gap_m + 0.5, abs=0.8)
    assert np.diff(steps["truth"]["speed_mps"]).min() > -0.25  # 2.5 m/s2


def test_the_vehicle_leaves_a_person_who_stands_beside_it(settings):
    episode = shielded(settings, at("worker", 1.5, settings.vehicle.width_m / 2 + 1.7))
    commanded(episode, 1.0, curvature=0.01).run(100)
    truth, state = episode.truth, episode.judge.state
    assert (truth.x_m > 5, state.closest_worker_m > 1.2) == (True, True)


def test_a_person_right_at_the_margin_does_not_make_the_vehicle_twitch(settings):
    for gap_m in np.linspace(2.3, 2.45, 7):
        episode = shielded(settings, at("worker", settings.vehicle.front_m + gap_m + 0.225, 1.0))
        allowed_mps = [float(allowed.ulc.cmd) for allowed in allowed_in(commanded(episode, 1.5), 600)]
        assert np.count_nonzero(np.diff(np.greater(allowed_mps, 0))) < 12


def test_a_wall_that_the_route_clears_changes_no_command(settings):
    wall = Obstacle(ObstacleKind.BUILDING, shapely.box(20, settings.vehicle.width_m / 2 + 0.6, 150, 9))
    episode = following(settings, farm=plain(obstacles=[wall]))
    assert all(allowed == episode.request for allowed in allowed_in(episode, 400))
    assert episode.judge.state.closest_obstacle_m < 0.7


def test_motion_is_seen_and_a_place_that_has_emptied_is_forgotten(settings):
    episode = shielded(settings, at("worker", 12, start_after_s=3, path=[{"left_m": 10}], leaves=True))
    sight = episode.shield.sight
    commanded(episode, 0.0).run(25)
    assert (set(sight.seen[: sight.count]), sight.remembered > 0) == ({Seen.PERSON}, True)
    commanded(episode, 0.0).run(40)
    assert set(sight.seen[: sight.count]) == {Seen.MOVING_PERSON}
    commanded(episode, 0.0).run(100)
    assert (sight.count, sight.remembered) == (0, 0)


def test_a_new_run_in_a_place_has_not_seen_what_the_last_one_saw(settings):
    farm = plain()
    driver = ReferenceDriver(settings, farm.ground)
    fresh, used = following(settings, farm=farm), shielded(settings, at("bale", 12), farm=farm, driver=driver)
    for episode in (fresh, used):
        episode.run(30)
    assert used.shield.sight.remembered > 0
    (again := shielded(settings, farm=farm, driver=driver)).run(30)
    assert again.shield.sight.tobytes() == fresh.shield.sight.tobytes()


@pytest.mark.parametrize(
    ("kind", "is_shielded", "changes", "stops"),
    [
        (ReferenceDriver, False, {}, True),
        (PreciseDriver, True, {}, True),
        (ReferenceDriver, False, {"estimator": {"filters_degraded_poses": False}}, True),
        (ReferenceDriver, False, {"gears": {"driver_has_estimator": True}}, False),
    ],
)
def test_a_lost_pose_stops_the_vehicle_until_it_is_back(kind, is_shielded, changes, stops):
    settings = settings_with(
        {"conditions": {"dry": {"gnss_dropout_s": 13}}, "sensors": {"dropout_every_s": 25}} | changes
    )
    farm = plain()
    steps = episode_with(kind(settings, farm.ground), farm, settings, START, is_shielded=is_shielded).traced(600)
    is_lost, speeds = steps["senses"]["odometry"]["position_variance_m2"] >= 1e6, steps["truth"]["speed_mps"]
    last = np.flatnonzero(is_lost[:-1] & ~is_lost[1:])[1]
    assert (speeds[last] == 0, not steps["commands"]["ulc"]["cmd"][is_lost].any()) == (stops, stops)
    assert speeds[last : last + 80].max() > 3


def _rammers(farm, settings, count):
    """Each starts on the route before a generated thing, or in the open before a building, facing it or backing."""
    route = Plans(farm, settings, "dry").plan(["F53", "F34"], "optimal", 0.0).route
    draw = np.random.default_rng(0)
    outlines = shapely.union_all([obstacle.shape for obstacle in farm.obstacles])
    buildings = [each.shape.centroid for each in farm.obstacles if each.kind == ObstacleKind.BUILDING]
    for seed in range(count):
        specs = generate(seed, farm, route, settings.scenarios)[:1]
        things = place_things(specs, farm, [route], settings.scenarios, settings.vehicle)
        target = (things[0].x_m, things[0].y_m) if seed % 5 else buildings[seed // 5 % len(buildings)].coords[0]
        while True:
            yaw_rad = draw.uniform(0, math.tau)
            pose = along_arc(Pose(*target, yaw_rad), 0.0, -draw.uniform(20, 70))
            spot = shapely.Point(pose[:2]).buffer(5)
            if farm.frame.contains(spot) and not outlines.intersects(spot):
                break
        sign = -1 if seed % 4 == 0 else 1
        pose = pose._replace(yaw_rad=yaw_rad + math.pi if sign < 0 else yaw_rad)
        condition = list(settings.conditions)[seed % 3]
        yield Start(route, condition, seed, pose), things, target, sign


def ram(farm, settings, count, is_shielded=True):
    """Full throttle, steering at the target wherever it goes. Gives each run's closest approach and top speed."""
    # Ground that is all lane lets it reach its top speed, and ends no run for being deep in crop.
    paved = replace(farm, ground=farm.ground._replace(classes=np.full_like(farm.ground.classes, GroundClass.LANE)))
    states, top_mps = rows(MissionState, count), np.zeros(count)
    for index, (start, things, target, sign) in enumerate(_rammers(farm, settings, count)):
        episode = commanded(episode_with(ManualDriver(), paved, settings, start, things, is_shielded), 15.0 * sign)
        episode.request.ulc.limit_accel = 3.0
        truth, steering, thing = episode.truth, episode.request.steering, things[0]
        for _ in range(500):
            x_m, y_m = (thing.x_m, thing.y_m) if index % 5 else target
            east_m, north_m = x_m - truth.x_m, y_m - truth.y_m
            left_m = north_m * math.cos(truth.yaw_rad) - east_m * math.sin(truth.yaw_rad)
            steering.cmd = 2 * left_m / (east_m**2 + north_m**2)
            episode.run(1)
            top_mps[index] = max(top_mps[index], abs(truth.speed_mps))
        states[index] = episode.judge.state
    return states, top_mps


@pytest.mark.parametrize("runs", [20, in_release(200)])
def test_a_driver_that_accelerates_at_an_obstacle_touches_nothing(demo, settings, runs):
    states, top_mps = ram(demo, settings, runs)
    assert states["closest_obstacle_m"].min() > 0
    assert np.median(states["closest_obstacle_m"]) < 1
    assert np.median(top_mps) > 5
    unshielded, _ = ram(demo, settings, min(runs, 40), is_shielded=False)
    assert (unshielded["status"] == Status.COLLISION).mean() > 0.75


def test_a_machine_that_waits_at_its_clearance_sets_off_once_however_its_pose_wavers(settings):
    shield, rules = new(ShieldMemory, is_in_team=True), settings.shield.packed()
    shield.clearance.speed_mps, limits_mps = 4.0, []
    for room_m in [0.0, 0.5, *np.random.default_rng(0).normal(rules.resume_m - 0.02, 0.02, 200)]:
        shield.clearance.until_m = room_m
        limits_mps.append(_cleared_mps(rules, shield, 0.0))
    first = np.flatnonzero(limits_mps)[0]
    assert first >= 2 and min(limits_mps[first:]) > 1.0


def test_the_shield_follows_a_driver_that_leaves_out_a_very_short_stretch(settings):
    route = route_along(([(0, 0), (20, 0)], 1), ([(20, 0), (19.97, 0)], -1), ([(19.97, 0), (200, 0)], 1))
    episode = episode_with(ManualDriver(), plain(), settings, START._replace(route=route), is_shielded=True)
    commanded(episode, 3.0)
    episode.run(300)
    assert episode.shield.state.progress_m == pytest.approx(episode.truth.x_m, abs=1.0)
    assert episode.truth.x_m > 50
