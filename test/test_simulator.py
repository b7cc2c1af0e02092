import math

import numpy as np
import pytest
from shapely import box
from support import parked, plain, request

from acres_ros.farm.ground import GroundClass
from acres_ros.farm.source import Obstacle, ObstacleKind, SoilZone
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.sim.dynamics import step_plant
from acres_ros.vehicle.signals import Gear, GearReject


def cruise(batch, speed_mps, curvature=0.0):
    """The truth over 30 s, after 30 s to settle."""
    batch.advance(300, request(speed_mps, curvature))
    return batch.traced(301, request(speed_mps, curvature))[0]["plant"]["truth"]


def rate(truth, name):
    return (truth[name][-1] - truth[name][0]) / 30


def test_a_dry_lane_at_4_27_mps_takes_the_published_power():
    truth = cruise(parked(plain()), 4.27)
    assert rate(truth, "distance_m") == pytest.approx(4.27, rel=0.02)
    assert rate(truth, "fuel_j") == pytest.approx(25_900, rel=0.1)
    assert 500 < rate(truth, "compaction_j") + rate(truth, "slip_loss_j") < 2000


@pytest.mark.parametrize("kind", [GroundClass.LANE, GroundClass.VERGE, GroundClass.EDGE_BAND])
def test_wetter_ground_gives_deeper_ruts_more_slip_and_more_fuel(kind):
    levels = [settings_with({"conditions": {"dry": {"soil_water": water}}}) for water in (0.5, 0.7, 0.9, 1.0, 1.15)]
    drives = [cruise(parked(plain(kind), settings), 3.0) for settings in levels]
    figures = [(t["rut_m"].max(), t["slip"].mean(), rate(t, "fuel_j") / rate(t, "distance_m")) for t in drives]
    assert (np.diff(figures, axis=0) > 0).all()


def test_the_rut_follows_the_brixius_number():
    numeric = 2250 * 0.254 * 0.686 / (1100 * 9.81 / 4000) * 2 / (1 + 3 * 0.254 / 0.686)
    assert cruise(parked(plain()), 3.0)["rut_m"] == pytest.approx(0.65 * 0.5 * 0.686 / numeric)


@pytest.mark.parametrize(("kpa", "status"), [(250, Status.RUNNING), (20, Status.STUCK)])
def test_the_ranger_is_mobile_at_250_kpa_and_bogs_in_mud(kpa, status):
    batch = parked(plain(soils=[SoilZone(box(0, 0, 1, 1), kpa / 2250, kpa / 2250)]))
    batch.advance(400, request(3.0))
    assert batch.episodes[0].tracker.state.status == status


def test_full_lock_at_walking_pace_is_a_circle_of_5_m_and_soft_ground_widens_a_fast_one():
    assert np.ptp(cruise(parked(plain()), 1.2, 0.2)["y_m"]) == pytest.approx(10.0, rel=0.01)
    soft = plain(soils=[SoilZone(box(0, 0, 1, 1), 0.15, 0.15)])
    assert 10.2 < np.ptp(cruise(parked(plain()), 4, 0.2)["y_m"]) < np.ptp(cruise(parked(soft), 4, 0.2)["y_m"]) - 0.1


@pytest.mark.parametrize(("rate_dps", "swing_s"), [(0.0, 3.6), (171.9, 360 / 171.9)])
def test_the_steering_waits_and_then_turns_at_its_rate(rate_dps, swing_s):
    angles = parked(plain()).traced(60, request(0, 0.2, rate_dps))[0]["senses"]["steering"]["steering_wheel_angle"]
    assert angles[1] == 0
    assert np.diff(angles).max() == pytest.approx(36 / swing_s, rel=0.01)
    assert swing_s + 0.2 < np.argmax(angles > 358) / 10 < swing_s + 0.8


def test_the_speed_loop_overshoots_and_ripples_at_walking_pace():
    assert 4.1 < parked(plain()).traced(200, request(4.0))[0]["plant"]["truth"]["speed_mps"].max() < 5
    assert 0.6 < np.ptp(cruise(parked(plain()), 1.0)["speed_mps"]) < 1.3
    assert np.ptp(cruise(parked(plain()), 4.0)["speed_mps"]) < 0.02


def test_a_shift_is_refused_while_moving():
    batch = parked(plain(), settings_with({"gears": {"standstill_mps": 99}}))
    batch.advance(60, request(3.0))
    batch.advance(1, request(-1.0))
    report = batch.episodes[0].senses.gear
    assert (report.gear, report.reject) == (Gear.LOW, GearReject.VEHICLE_SPEED)


@pytest.mark.parametrize("field", ["enable", "cmd_type"])
def test_a_released_kit_coasts_and_the_gear_manager_never_releases_it(field):
    def after_2_s(is_direct):
        batch, released = parked(plain()), request(0.0)
        batch.advance(100, request(4.0))
        released[0].ulc[field], plant, tables = 0, batch.episodes[0].plant, batch.tables
        if not is_direct:
            batch.advance(20, released)
        for _ in range(20 * is_direct):
            step_plant(batch.world, tables.surfaces[0], tables.marks[0], plant, released[0])
        return plant.truth.speed_mps

    assert 4 - 2 * 9.81 * 0.1 < after_2_s(is_direct=True) < 3.9  # Wheels on grass resist with under 10 % of their load.
    assert after_2_s(is_direct=False) < 0.3


def test_a_hardware_shift_pulls_to_one_side_and_slows_the_vehicle():
    truth = cruise(parked(plain(), condition="hardware_shift"), 4.0)
    assert rate(truth, "distance_m") == pytest.approx(4 / 1.1, rel=0.01)
    curvature = math.tan(3 / 360 * math.atan(2.87 / 5)) / 2.87
    assert rate(truth, "yaw_rad") / rate(truth, "distance_m") == pytest.approx(curvature, rel=0.05)


def test_a_pass_crushes_its_width_once():
    batch = parked(plain(GroundClass.EDGE_BAND), pose=(-300.0, -100.0, 0.3))
    truth = cruise(batch, 4.0)
    assert rate(truth, "band_crushed_m2") == pytest.approx(1.59 * rate(truth, "distance_m"), rel=0.01)
    assert rate(cruise(parked(plain(GroundClass.EDGE_BAND)), 3.0, 0.2), "band_crushed_m2") < 0.05


def test_the_guard_ends_the_mission_when_it_meets_a_wall():
    batch = parked(plain(obstacles=[Obstacle(ObstacleKind.BUILDING, box(-280, -5, -270, 5))]))
    batch.advance(999, request(1.0))
    assert batch.episodes[0].tracker.state.status == Status.COLLISION
    assert batch.episodes[0].plant.truth.x_m == pytest.approx(-280 - 3.4, abs=0.16)


def test_the_scan_sees_a_wall_and_not_water():
    wall, pond = Obstacle(ObstacleKind.BUILDING, box(-99, 10, 99, 12)), Obstacle(ObstacleKind.WATER, box(-9, -9, 9, -5))
    batch = parked(plain(obstacles=[wall, pond]), pose=(0.0, 0.0, 0.0))
    with np.errstate(divide="ignore"):
        wanted_m = 10 / np.sin(np.radians(np.arange(-180, 180)))
    wanted_m[(wanted_m < 0) | (wanted_m > 40)] = math.inf
    assert batch.scan(0, batch.episodes[0].plant) == pytest.approx(wanted_m, abs=0.08)


def test_the_noise_has_its_stated_size_and_follows_the_seed():
    first, again, other = (parked(plain(), seed=s).traced(3000, request(0))[0]["senses"]["odometry"] for s in (1, 1, 2))
    assert first["y_m"].std() == pytest.approx(0.02, rel=0.05)
    assert math.degrees(2 * first["quaternion_z"].std()) == pytest.approx(0.2, rel=0.05)
    assert first.tobytes() == again.tobytes() != other.tobytes()
