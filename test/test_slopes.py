"""A vehicle on a plane, against the closed forms."""

import math

import numpy as np
import pytest
from harvest_support import PLOT, mission_of
from hill_support import incline, knoll, on_hills
from scipy.spatial.transform import Rotation
from support import commanded, parked, plain

from acres_ros.farm.ground import GroundClass
from acres_ros.farm.terrain import height_at
from acres_ros.geometry.tilt import tilt_by
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.sim.imu import read_imu
from acres_ros.tasks.harvest.wheels import balance_of
from acres_ros.vehicle.signals import RAYS
from acres_ros.vehicle.stability import is_tipped

MASS_KG, G, WHEELBASE_M, TRACK_M, CG_M = 1100.0, 9.81, 2.87, 1.3, 0.75
DRAG_N_PER_MPS2 = 0.5 * 1.2 * 2.0


def axles(grade_rad):
    """The load in N and Brixius's number of the wheels of each axle, on a dry lane."""
    shares = 0.5 + np.array([1, -1]) * CG_M * math.tan(grade_rad) / WHEELBASE_M
    loads_n = MASS_KG * G * math.cos(grade_rad) * shares
    return loads_n, 2250 * 0.254 * 0.686 / (loads_n / 2e3) * 2 / (1 + 3 * 0.254 / 0.686)


def rolling_n(grade_rad, slip=0.0):
    loads_n, numerics = axles(grade_rad)
    return loads_n @ (1 / numerics + 0.04 + 0.015 + 0.5 * slip / np.sqrt(numerics))


def settled(farm, speed_mps, curvature=0.0, **options):
    episode = parked(farm, **options)
    commanded(episode, speed_mps, curvature).run(300)
    return episode


@pytest.mark.parametrize("grade_deg", [3, 10, 18])
def test_fuel_on_a_grade(grade_deg):
    grade_rad, episode = math.radians(grade_deg), settled(on_hills(incline(grade_deg)), 4.0)
    truth, (loads_n, numerics), slip = episode.traced(301)["truth"], axles(grade_rad), 0.0
    for _ in range(50):
        speed_mps = 4.0 * (1 - slip)
        pull_n = MASS_KG * G * math.sin(grade_rad) + rolling_n(grade_rad, slip) + DRAG_N_PER_MPS2 * speed_mps**2
        slip = -math.log(1 - (pull_n - 0.04 * loads_n.sum()) / (loads_n @ (0.88 * (1 - np.exp(-0.1 * numerics))))) / 7.5
    fuel_w = 7000 + 1430 * 4.0 + pull_n * 4.0 / (0.7 * 0.33)
    assert np.ptp(truth["fuel_j"]) / 30 == pytest.approx(fuel_w, rel=0.02)
    assert np.ptp(truth["x_m"]) / 30 == pytest.approx(speed_mps * math.cos(grade_rad), rel=0.02)
    assert episode.judge.tracker.hills.climb_m == pytest.approx(
        (truth["x_m"][-1] + 300) * math.tan(grade_rad), rel=0.01
    )


@pytest.mark.parametrize("grade_deg", [6, 12])
def test_coasting_downhill(grade_deg):
    grade_rad, episode = math.radians(grade_deg), settled(on_hills(incline(-grade_deg)), 3.0)
    episode.vehicle.commands.ulc.enable = False

    def after(steps):
        for _ in range(steps):
            episode.world.step()
        return episode.truth.speed_mps

    top_mps = math.sqrt((MASS_KG * G * math.sin(grade_rad) - rolling_n(grade_rad)) / DRAG_N_PER_MPS2)
    first_mps = after(15)
    expected_mps = top_mps * math.tanh(math.atanh(first_mps / top_mps) + 8.0 * DRAG_N_PER_MPS2 * top_mps / MASS_KG)
    assert after(80) - first_mps == pytest.approx(expected_mps - first_mps, rel=0.02)


@pytest.mark.parametrize(("share", "tips"), [(0.98, False), (1.02, True)])
def test_at_rest_it_tips_at_the_angle_of_its_track_and_its_height(share, tips):
    settings = settings_with({"vehicle": {"cg_height_m": 1.3}})
    episode = parked(on_hills(incline(0, share * math.degrees(math.atan(TRACK_M / 2.6)))), settings)
    episode.run(10)
    assert episode.judge.state.status == (Status.TIPPED if tips else Status.RUNNING)


def test_a_turn_uphill_tips_it_where_the_slope_alone_would_not():
    settings, side_rad = settings_with({"vehicle": {"cg_height_m": 1.6}}), math.radians(14)
    episode = settled(on_hills(incline(0, 14)), 0.0, settings=settings)
    commanded(episode, 5.0).run(60)
    assert episode.running
    commanded(episode, 5.0, 0.2, 60.0).run(100)
    roll_rad, turning_g = episode.judge.tracker.hills.max_roll_rad, episode.truth.speed_mps / G
    assert episode.judge.state.status == Status.TIPPED
    assert roll_rad == pytest.approx(side_rad, abs=0.02)
    across_rad = math.asin(math.sin(side_rad) * math.cos(episode.truth.yaw_rad))
    turning_g *= episode.vehicle.plant.yaw_rate_radps / math.cos(side_rad)
    assert math.tan(across_rad) + turning_g == pytest.approx(TRACK_M / 3.2, rel=0.04)


@pytest.mark.parametrize(("tank_kg", "height_m"), [(0.0, 1.7), (8000.0, 2.1)])
def test_a_full_tank_lowers_the_combines_tipping_angle(tank_kg, height_m):
    settings = mission_of(PLOT).settings
    vehicle = settings.vehicle.packed()
    balance, angle_rad = balance_of(vehicle, settings.harvest.combine.packed(), tank_kg), math.atan(1.5 / height_m)
    tipped = [is_tipped(vehicle, balance, tilt_by(share * angle_rad, 0.0), 0.0) for share in (0.99, 1.01, -1.01)]
    assert tipped == [False, True, True]


def test_it_crabs_downhill_by_one_to_three_degrees_and_more_when_wet():
    def crab_deg(condition):
        episode = parked(on_hills(incline(0, 10), plain(GroundClass.VERGE)), condition=condition)
        truth = commanded(episode, 3.0).traced(60)["truth"][-2:]
        return math.degrees(truth["yaw_rad"].mean() - math.atan2(*(np.diff(truth[name])[0] for name in ("y_m", "x_m"))))

    assert 1 < crab_deg("dry") < 3
    assert crab_deg("wet") > 1.1 * crab_deg("dry")


def test_a_parked_vehicle_holds_and_its_sensors_tell_how_it_stands():
    quiet = dict.fromkeys(("position_noise_m", "tilt_noise_rad", "heading_noise_rad", "accel_noise_mps2"), 0.0)
    mount = {"gives_pose": False, "antenna_ahead_m": 0.0, "antenna_height_m": 2.0}
    farm, normal = on_hills(incline(6, 10)), np.array([-math.tan(math.radians(6)), -math.tan(math.radians(10)), 1])
    episode = parked(farm, settings := settings_with({"sensors": quiet | mount}), pose=(20.0, 30.0, 2.0))
    commanded(episode, 0.0).run(50)
    odometry, fix, normal = episode.senses.odometry, episode.vehicle.readings, normal / np.linalg.norm(normal)
    assert (episode.truth.x_m, episode.truth.y_m) == (20.0, 30.0)
    assert (fix.x_m, fix.y_m, fix.z_m) == pytest.approx(
        (20, 30, height_at(farm.terrain, 20, 30)) + 2 * normal, abs=0.01
    )
    assert (odometry.x_m, odometry.y_m) == pytest.approx((20, 30), abs=0.01)
    attitude = Rotation.from_quat([odometry[f"quaternion_{axis}"] for axis in "xyzw"])
    assert attitude.apply([0, 0, 1]) == pytest.approx(normal, abs=1e-3)
    quaternion, _, force_mps2 = read_imu(settings.sensors.packed(), episode.vehicle.plant)
    assert Rotation.from_quat(quaternion).apply(force_mps2) == pytest.approx([0, 0, G], abs=0.01)


def test_each_ray_of_the_lidar_ends_where_it_first_meets_the_ground():
    def height(x_m, y_m):
        return knoll(25, 10, 15, 12)(x_m, y_m) + incline(0, 4)(x_m, y_m)

    episode = parked(on_hills(height, cell_m=0.8), settings_with({"sensors": {"lidar_noise_m": 0.0}}), pose=(0, 0, 0.5))
    body, ranges_m = episode.vehicle.plant.body, episode.ranges()
    attitude = Rotation.from_euler("xyz", [body.roll_rad, body.pitch_rad, 0.5])
    angles_rad, along_m = np.arange(RAYS) * math.tau / RAYS - math.pi, np.arange(0, 40, 0.02)
    rays = attitude.apply(np.column_stack([np.cos(angles_rad), np.sin(angles_rad), np.zeros(RAYS)]))
    x_m, y_m, z_m = (attitude.apply([1.5, 0, 0.65]) + along_m[:, None, None] * rays).T
    is_under = z_m + height(0, 0) < height(x_m, y_m)
    met = is_under.any(axis=1)
    assert 20 < met.sum() < 300
    assert np.count_nonzero(np.isfinite(ranges_m) != met) <= 6
    assert np.median(np.abs(ranges_m - along_m[is_under.argmax(axis=1)])[met]) < 0.3
