"""The shield and its perception, against the simulator's truth."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from support import parked, plain, request, route_along

from acres_ros.control.shield import stopping_m
from acres_ros.core.records import rows
from acres_ros.estimation.perception import Seen
from acres_ros.farm.ground import GroundClass
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.sim.placing import generate, place_things
from acres_ros.sim.scenario import ThingSpec
from acres_ros.tasks.scouting.planner import Plans
from acres_ros.tasks.scouting.probes import Start
from acres_ros.vehicle.signals import Commands

ROUTE = route_along(([(0, 0), (200, 0)], 1))


def shielded(settings, *things, farm=None):
    farm = farm or plain()
    specs = [ThingSpec.model_validate(thing) for thing in things]
    placed = place_things(specs, farm, ROUTE, settings.scenarios, settings.vehicle)
    return Batch(farm, settings, [Start(ROUTE, "dry", 1, Pose(0.0, 0.0, 0.0), things=placed, is_shielded=True)])


def at(kind, x_m, y_m=0.0, **more):
    return {"kind": kind, "at": {"x_m": x_m, "y_m": y_m}, **more}


@pytest.mark.parametrize("condition", ["dry", "wet", "hardware_shift"])
@pytest.mark.parametrize("ground", [GroundClass.LANE, GroundClass.VERGE])
@pytest.mark.parametrize("speed_mps", [0.5, 1.5, 4.0, 9.0, -1.5, -4.0])
def test_the_stopping_distance_is_no_less_than_the_vehicle_needs(settings, condition, ground, speed_mps):
    batch, stop = parked(plain(ground), condition=condition), request(0.0)
    batch.advance(150, request(speed_mps))
    truth, stop[0].ulc.limit_decel = batch.episodes[0].plant.truth, settings.shield.stop_decel_mps2
    from_m, allowed_m = (
        truth.distance_m,
        stopping_m(settings.shield.packed(), max(abs(speed_mps), abs(truth.speed_mps))),
    )
    batch.advance(80, stop)
    assert abs(truth.speed_mps) < 0.01
    assert 0 < truth.distance_m - from_m < allowed_m


@pytest.mark.parametrize(("behind", "backs"), [([], True), ([at("bale", -1.45)], False)])
def test_inside_the_stop_zone_forward_is_refused_and_reverse_needs_a_clear_rear(settings, behind, backs):
    batch = shielded(settings, at("bale", settings.vehicle.front_m + 1.0), *behind)
    episode = batch.episodes[0]
    batch.advance(50, request(2.0))
    assert (episode.shield.state.blocked, episode.plant.truth.distance_m) == (True, 0)
    batch.advance(50, request(-1.0))
    assert episode.plant.truth.x_m < -2 if backs else episode.plant.truth.distance_m == 0


def test_the_vehicle_backs_out_past_a_thing_that_it_stands_beside(settings):
    batch = shielded(settings, at("bale", 1.5, settings.vehicle.width_m / 2 + 0.6 + 0.28))
    batch.advance(80, request(-1.0, curvature=-0.01))
    assert batch.episodes[0].plant.truth.x_m < -4


@pytest.mark.parametrize(
    ("thing", "seen", "gap_m"),
    [("bale", Seen.THING, 5), ("parked_vehicle", Seen.THING, 5), ("worker", Seen.PERSON, 6.5)],
)
def test_the_reference_driver_is_brought_to_rest_well_before_a_thing(settings, thing, seen, gap_m):
    batch = shielded(settings, at(thing, 60))
    steps, episode = batch.traced(400)[0], batch.episodes[0]
    assert (episode.shield.state.blocked, episode.shield.state.cause) == (True, seen)
    assert episode.plant.truth.obstacle_distance_m == pytest.approx(gap_m + 0.5, abs=0.8)
    assert np.diff(steps["plant"]["truth"]["speed_mps"]).min() > -0.25  # 2.5 m/s2


def test_the_vehicle_leaves_a_person_who_stands_beside_it(settings):
    batch = shielded(settings, at("worker", 1.5, settings.vehicle.width_m / 2 + 1.7))
    batch.advance(100, request(1.0, curvature=0.01))
    truth, state = batch.episodes[0].plant.truth, batch.episodes[0].tracker.state
    assert (truth.x_m > 5, state.closest_worker_m > 1.2) == (True, True)


def test_a_person_right_at_the_margin_does_not_make_the_vehicle_twitch(settings):
    for gap_m in np.linspace(2.3, 2.45, 7):
        steps = shielded(settings, at("worker", settings.vehicle.front_m + gap_m + 0.225, 1.0)).traced(
            600, request(1.5)
        )[0]
        assert np.count_nonzero(np.diff(steps["allowed"]["ulc"]["cmd"] > 0)) < 12


def test_a_wall_that_the_route_clears_changes_no_command(settings):
    wall = Obstacle(ObstacleKind.BUILDING, shapely.box(20, settings.vehicle.width_m / 2 + 0.6, 150, 9))
    steps = shielded(settings, farm=plain(obstacles=[wall])).traced(400)[0]
    assert steps["plant"]["truth"]["obstacle_distance_m"].min() < 0.7
    assert (steps["allowed"] == steps["request"]).all()


def test_motion_is_seen_and_a_place_that_has_emptied_is_forgotten(settings):
    batch = shielded(settings, at("worker", 12, start_after_s=3, path=[{"left_m": 10}], leaves=True))
    sight = batch.sight(0)
    batch.advance(25, request(0.0))
    assert (set(sight.seen[: sight.count]), sight.remembered > 0) == ({Seen.PERSON}, True)
    batch.advance(40, request(0.0))
    assert set(sight.seen[: sight.count]) == {Seen.MOVING_PERSON}
    batch.advance(100, request(0.0))
    assert (sight.count, sight.remembered) == (0, 0)


def test_a_new_run_in_a_place_has_not_seen_what_the_last_one_saw(settings):
    farm, start = plain(), Start(ROUTE, "dry", 1, Pose(0.0, 0.0, 0.0), is_shielded=True)
    used, fresh = shielded(settings, at("bale", 12), farm=farm), shielded(settings, farm=farm)
    used.advance(30)
    assert used.sight(0).remembered > 0
    used.begin(0, start, rows_of(farm, settings, start))
    for batch in (used, fresh):
        batch.advance(30)
    assert used.sight(0).tobytes() == fresh.sight(0).tobytes()


@pytest.mark.parametrize(
    ("options", "changes", "stops"),
    [
        ({}, {}, True),
        ({"is_shielded": True, "is_precise": True}, {}, True),
        ({"is_precise": True}, {}, False),
        ({}, {"gears": {"driver_has_estimator": True}}, False),
    ],
)
def test_a_lost_fix_stops_whatever_has_no_estimator_until_it_is_back(options, changes, stops):
    settings = settings_with(
        {"conditions": {"dry": {"gnss_dropout_s": 5}}, "sensors": {"dropout_every_s": 20}} | changes
    )
    steps = Batch(plain(), settings, [Start(ROUTE, "dry", 1, Pose(0.0, 0.0, 0.0), **options)]).traced(400)[0]
    is_lost, speeds = steps["senses"]["odometry"]["position_variance_m2"] >= 1e6, steps["plant"]["truth"]["speed_mps"]
    last = np.flatnonzero(is_lost[:-1] & ~is_lost[1:])[0]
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
        things = place_things(specs, farm, route, settings.scenarios, settings.vehicle)
        target = (things[0].x_m, things[0].y_m) if seed % 5 else buildings[seed // 5 % len(buildings)].coords[0]
        while True:
            yaw_rad = draw.uniform(0, math.tau)
            pose = along_arc(Pose(*target, yaw_rad), 0.0, -draw.uniform(20, 70))
            spot = shapely.Point(pose[:2]).buffer(5)
            if farm.frame.contains(spot) and not outlines.intersects(spot):
                break
        sign = -1 if seed % 4 == 0 else 1
        pose = pose._replace(yaw_rad=yaw_rad + math.pi * (sign < 0))
        condition = list(settings.conditions)[seed % 3]
        yield Start(route, condition, seed, pose, things=things, is_shielded=True), target, sign


def ram(farm, settings, count, is_shielded=True):
    """Full throttle, steering at the target wherever it goes. Gives each run's closest approach and top speed."""
    starts, targets, signs = zip(*_rammers(farm, settings, count), strict=True)
    # Ground that is all lane lets it reach its top speed, and ends no run for being deep in crop.
    farm = replace(farm, ground=farm.ground._replace(classes=np.full_like(farm.ground.classes, GroundClass.LANE)))
    batch = Batch(farm, settings, [start._replace(is_shielded=is_shielded) for start in starts])
    requests, targets, chases = rows(Commands, count), np.array(targets), np.arange(count) % 5 > 0
    requests[:] = request(0.0)[0]
    requests["ulc"]["cmd"], requests["ulc"]["limit_accel"] = 15.0 * np.array(signs), 3.0
    truth, things, top_mps = batch.episodes["plant"]["truth"], batch.tables.things[:, 0], np.zeros(count)
    for _ in range(500):
        targets[chases] = np.column_stack([things["x_m"], things["y_m"]])[chases]
        east_m, north_m = (targets - np.column_stack([truth["x_m"], truth["y_m"]])).T
        left_m = north_m * np.cos(truth["yaw_rad"]) - east_m * np.sin(truth["yaw_rad"])
        requests["steering"]["cmd"] = 2 * left_m / (east_m**2 + north_m**2)
        batch.advance(1, requests)
        top_mps = np.maximum(top_mps, np.abs(truth["speed_mps"]))
    return batch.episodes["tracker"]["state"], top_mps


def test_a_driver_that_accelerates_at_an_obstacle_touches_nothing_in_200_runs(demo, settings):
    states, top_mps = ram(demo, settings, 200)
    assert states["closest_obstacle_m"].min() > 0
    assert np.median(states["closest_obstacle_m"]) < 1
    assert np.median(top_mps) > 5
    unshielded, _ = ram(demo, settings, 40, is_shielded=False)
    assert (unshielded["status"] == Status.COLLISION).sum() > 30
