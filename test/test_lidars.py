"""The shield behind other people's lidars: blind, narrow, short, coarse, and mounted elsewhere."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain, request, route_along

from acres_ros.control.gears import manage_gear
from acres_ros.control.shield import ShieldMemory, perception_params, protect, shield_params
from acres_ros.core.records import new
from acres_ros.estimation.perception import PerceptionState, Seen, look
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import TYPES, header, serialised
from acres_ros.logs.messages import geometry
from acres_ros.logs.scans import decode_scan
from acres_ros.ros.bridge.mounts import ScanMount, pose_between
from acres_ros.ros.bridge.scans import upright
from acres_ros.runtime import topics
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.stages import simulated_world
from acres_ros.sim.placing import place_things
from acres_ros.sim.scenario import ThingSpec
from acres_ros.vehicle.signals import RAYS, Commands, Lidar, Odometry

ROUTE, FARM = route_along(([(0, 0), (300, 0)], 1)), plain()
DEGREES = np.arange(RAYS) - 180  # Of our rays, from straight ahead


def laser_scan(first_deg, step_deg, ranges, min_m=0.1, max_m=40.0):
    first, step = math.radians(first_deg), math.radians(step_deg)
    ranges, last = np.array(ranges, np.float32), first + step * (len(ranges) - 1)
    return TYPES[topics.SCAN.type](header(0, "laser"), first, last, step, 0.0, 0.1, min_m, max_m, ranges, ranges[:0])


def rays_of(scan):
    decode_scan(serialised(scan), rays := np.empty(RAYS, np.float32), Lidar(0.0, 0.0, 0.0, 40.0))
    return rays


class Rig:
    """The simulator, with its scan sent as a lidar of this kind would send it, and the shield before its commands."""

    def __init__(self, *bales, half_deg=180, range_m=40.0, ahead_m=1.5):
        self.settings = settings = settings_with({"sensors": {"lidar_ahead_m": ahead_m}})
        specs = [ThingSpec.model_validate({"kind": "bale", "at": {"x_m": x, "y_m": y}}) for x, y in bales]
        things = place_things(specs, FARM, [ROUTE], settings.scenarios, settings.vehicle)
        self.world = simulated_world(settings, FARM, "dry", 1, [Pose(0.0, 0.0, 0.0)], things)
        self.world.sense(0)
        self.vehicle, self.params = self.world.vehicles[0], shield_params(settings, FARM.ground)
        self.sight, self.shield, self.allowed = new(PerceptionState), new(ShieldMemory), new(Commands)
        self.truth, self.looked_at, self.range_m = self.vehicle.plant.truth, abs(DEGREES) <= half_deg, range_m
        self.gears, self.closest_m, self.classes = settings.gears.packed(), math.inf, set()

    def drive(self, steps, speed_mps, curvature=0.0, spoil=lambda ranges: ranges):
        """Returns the speed at each step."""
        world, senses, asked, speeds = self.world, self.vehicle.senses, request(speed_mps, curvature), []
        for _ in range(steps):
            ranges = world.ranges()
            ranges = spoil(np.where(ranges > self.range_m, np.inf, ranges))[self.looked_at]
            scan, rays = laser_scan(DEGREES[self.looked_at][0], 1, ranges, 0.1, self.range_m), np.empty(RAYS, "f4")
            perception = self.params.perception._replace(
                lidar=decode_scan(serialised(scan), rays, self.params.perception.lidar)
            )
            look(perception, self.sight, senses.odometry, rays)
            protect(self.params, self.sight, ROUTE.path, self.shield, senses, asked, self.allowed)
            manage_gear(self.gears, self.allowed, senses, self.vehicle.commands)
            world.step()
            world.sense(0)
            speeds.append(float(self.truth.speed_mps))
            self.closest_m = min(self.closest_m, self.truth.obstacle_distance_m)
            self.classes |= set(self.sight.seen[: self.sight.count])
        return np.array(speeds)


def sector(value, half_deg=180):
    return lambda ranges: np.where(abs(DEGREES) <= half_deg, value, ranges)


@pytest.mark.parametrize(
    "spoil",
    [sector(np.nan), sector(-np.inf), sector(0.0), sector(41.0), sector(0.2), sector(np.nan, 10), sector(-np.inf, 0)],
    ids=["NaN", "too close", "zeros", "beyond its range", "covered", "NaN ahead", "one ray too close"],
)
def test_a_lidar_that_goes_blind_stops_the_vehicle_until_it_sees_again(spoil):
    rig = Rig()
    assert rig.drive(80, 4.0)[-1] > 3.8
    from_m = rig.truth.x_m
    assert rig.drive(60, 4.0, spoil=spoil)[-30:].max() == 0
    assert (rig.truth.x_m - from_m < 5, rig.shield.state.cause, rig.shield.state.held_steps) == (True, Seen.UNSEEN, 0)
    assert rig.drive(50, 4.0)[-1] > 3


def test_a_blind_lidar_does_not_back_over_ground_that_it_saw():
    rig = Rig()
    rig.drive(60, 3.0)
    assert rig.drive(90, -1.0, spoil=sector(np.nan)).min() == 0


def test_a_lidar_that_drops_a_fifth_of_its_rays_drives_on_and_stops_for_a_bale():
    rig, draw = Rig((60, 0)), np.random.default_rng(0)
    speeds = rig.drive(300, 4.0, spoil=lambda ranges: np.where(draw.random(RAYS) < 0.2, np.nan, ranges))
    assert (speeds[60:120].min() > 3.8, speeds[-1], rig.closest_m > 4) == (True, 0, True)


@pytest.mark.parametrize("ahead_m", [1.5, 3.45])
def test_a_front_lidar_remembers_a_bale_that_it_has_passed_and_backs_at_a_crawl(ahead_m):
    rig = Rig((20, 2.5), half_deg=90, ahead_m=ahead_m)
    while rig.truth.x_m < 24:
        rig.drive(1, 2.0)
    rig.drive(40, 0.0, 0.19)
    assert set(rig.sight.seen[: rig.sight.count]) == {Seen.THING}
    from_m, speeds = rig.truth.distance_m, rig.drive(300, -1.5, 0.19)
    assert (rig.truth.distance_m - from_m > 2, -speeds[speeds < 0].mean() < 0.6) == (True, True)
    assert (rig.closest_m > 0.2, rig.shield.state.blocked) == (True, True)


def test_a_front_lidar_does_not_back_onto_ground_that_it_never_saw():
    rig = Rig((-3, 0), half_deg=90)
    assert (rig.drive(60, -1.0).min(), rig.shield.state.cause) == (0, Seen.UNSEEN)


@pytest.mark.parametrize(("half_deg", "ahead_m"), [(90, 3.45), (60, 3.45), (45, 1.5)])
def test_a_narrow_lidar_still_turns_at_full_lock(half_deg, ahead_m):
    rig = Rig(half_deg=half_deg, ahead_m=ahead_m)
    rig.drive(40, 1.5)
    assert rig.drive(200, 1.5, 0.2)[-50:].mean() > 0.3


@pytest.mark.parametrize("left_m", [0.0, 0.7])
def test_a_bale_that_comes_into_a_short_lidar_s_range_is_a_thing_that_stands(left_m):
    rig = Rig((60, left_m), range_m=12.0)
    rig.drive(300, 4.0)
    assert (rig.sight.signs, rig.shield.state.cause, rig.closest_m > 4) == (0, Seen.THING, True)


def test_the_speed_is_one_that_stops_within_a_short_lidar_s_range():
    rig = Rig((100, 0), range_m=7.0)
    speeds = rig.drive(500, 8.0)
    assert (2 < np.median(speeds[:200]) < 3.2, speeds[-1], rig.closest_m > 1.5) == (True, 0, True)


def test_a_scan_is_read_by_rep_117():
    rays = rays_of(laser_scan(-3, 1, [5.0, np.inf, -np.inf, np.nan, 0.05, 50.0, 40.0]))
    np.testing.assert_equal(rays[177:184], [5.0, np.inf, -np.inf, np.nan, np.nan, np.nan, 40.0])
    assert np.isnan(np.delete(rays, range(177, 184))).all()
    assert np.isnan(rays_of(laser_scan(0, 1, []))).all()


@given(st.floats(-360, 360), st.floats(0.1, 5), st.booleans(), st.integers(30, 70))
def test_a_scan_of_any_spacing_covers_its_angles_and_no_others(first_deg, step_deg, is_clockwise, count):
    step_deg *= -1 if is_clockwise else 1
    rays = rays_of(laser_scan(first_deg, step_deg, [np.inf] * (count - 1) + [7.0]))
    span_deg = abs(step_deg) * (count - 1)
    off_deg = abs((DEGREES - first_deg - step_deg * (count - 1) / 2 + 180) % 360 - 180)
    assert not np.isnan(rays[off_deg <= span_deg / 2]).any()
    assert np.isnan(rays[off_deg > (span_deg + abs(step_deg)) / 2 + 1]).all()
    last_deg = first_deg + step_deg * (count - 1)
    assert abs((DEGREES[rays == 7.0] - last_deg + 180) % 360 - 180).max() <= abs(step_deg) / 2 + 0.51


def link(parent, child, x_m, y_m, quaternion=(0, 0, 0, 1)):
    moved = geometry("Transform", geometry("Vector3", x_m, y_m, 0.5), geometry("Quaternion", *quaternion))
    return {child: geometry("TransformStamped", header(0, parent), child, moved)}


def test_the_mount_comes_from_a_tree_of_transforms_and_turns_the_scan():
    half = math.sqrt(0.5)
    tree = link("base_link", "base_footprint", -1, 0) | link("base_link", "arm", 2, 0.5, (0, 0, half, half))
    tree |= link("arm", "laser", 0.25, 0, (1, 0, 0, 0))  # The arm points left, and the lidar is upside down on it.
    mount = ScanMount.at(pose_between(tree, "base_footprint", "laser"))
    place = {"ahead_m": 3, "left_m": 0.75, "height_m": 0.5}
    assert dict(mount) == pytest.approx({**place, "yaw_rad": math.pi / 2, "upside_down": True})
    assert pose_between(tree, "base_footprint", "other") is None
    assert ScanMount.at(pose_between({}, "a", "a")) == ScanMount(ahead_m=0)
    rays = rays_of(upright(laser_scan(0, 1, [np.inf] * 30 + [7.0]), mount))
    assert DEGREES[rays == 7.0].tolist() == [60]


def test_a_return_is_placed_from_the_mount(settings):
    perception, sight = perception_params(settings, FARM.ground), new(PerceptionState)
    rays = np.where(DEGREES == 0, 4, np.inf).astype("f4")
    odometry = new(Odometry, x_m=10, y_m=20, quaternion_z=math.sqrt(0.5), quaternion_w=math.sqrt(0.5))
    look(perception._replace(lidar=Lidar(3.0, 0.75, 0.1, 12.0)), sight, odometry, rays)
    assert (sight.count, sight.x_m[0], sight.y_m[0]) == pytest.approx((1, 9.25, 27))
