import math

import numpy as np
import pytest
from shapely import box
from support import commanded, parked, plain, request

from acres_ros.control.gears import manage_gear
from acres_ros.farm.ground import GroundClass
from acres_ros.farm.source import Obstacle, ObstacleKind, SoilZone
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.stages import simulated_world
from acres_ros.runtime.status import Status
from acres_ros.vehicle.signals import Gear, GearReject


def cruise(episode, speed_mps, curvature=0.0):
    """The truth over 30 s, after 30 s to settle."""
    commanded(episode, speed_mps, curvature).run(300)
    return commanded(episode, speed_mps, curvature).traced(301)["truth"]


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
    episode = parked(plain(soils=[SoilZone(box(0, 0, 1, 1), kpa / 2250, kpa / 2250)]))
    commanded(episode, 3.0).run(400)
    assert episode.judge.state.status == status


def test_full_lock_at_walking_pace_is_a_circle_of_5_m_and_soft_ground_widens_a_fast_one():
    assert np.ptp(cruise(parked(plain()), 1.2, 0.2)["y_m"]) == pytest.approx(10.0, rel=0.01)
    soft = plain(soils=[SoilZone(box(0, 0, 1, 1), 0.15, 0.15)])
    assert 10.2 < np.ptp(cruise(parked(plain()), 4, 0.2)["y_m"]) < np.ptp(cruise(parked(soft), 4, 0.2)["y_m"]) - 0.1


@pytest.mark.parametrize(("rate_dps", "swing_s"), [(0.0, 3.6), (171.9, 360 / 171.9)])
def test_the_steering_waits_and_then_turns_at_its_rate(rate_dps, swing_s):
    angles = commanded(parked(plain()), 0, 0.2, rate_dps).traced(60)["senses"]["steering"]["steering_wheel_angle"]
    assert angles[1] == 0
    assert np.diff(angles).max() == pytest.approx(36 / swing_s, rel=0.01)
    assert swing_s + 0.2 < np.argmax(angles > 358) / 10 < swing_s + 0.8


def test_the_speed_loop_overshoots_and_ripples_at_walking_pace():
    assert 4.1 < commanded(parked(plain()), 4.0).traced(200)["truth"]["speed_mps"].max() < 5
    assert 0.6 < np.ptp(cruise(parked(plain()), 1.0)["speed_mps"]) < 1.3
    assert np.ptp(cruise(parked(plain()), 4.0)["speed_mps"]) < 0.02


def test_a_shift_is_refused_while_moving():
    episode = parked(plain(), settings_with({"gears": {"standstill_mps": 99}}))
    commanded(episode, 3.0).run(60)
    commanded(episode, -1.0).run(1)
    report = episode.senses.gear
    assert (report.gear, report.reject) == (Gear.LOW, GearReject.VEHICLE_SPEED)


@pytest.mark.parametrize("field", ["enable", "cmd_type"])
def test_a_released_kit_coasts_and_the_gear_manager_never_releases_it(field):
    def after_2_s(is_direct):
        episode = parked(plain())
        commanded(episode, 4.0).run(100)
        commanded(episode, 0.0).request.ulc[field] = 0
        if is_direct:
            episode.vehicle.commands = episode.request
            for _ in range(20):
                episode.world.step()
        else:
            episode.run(20)
        return episode.truth.speed_mps

    assert 4 - 2 * 9.81 * 0.1 < after_2_s(is_direct=True) < 3.9  # Wheels on grass resist with under 10 % of their load.
    assert after_2_s(is_direct=False) < 0.3


def test_a_hardware_shift_pulls_to_one_side_and_slows_the_vehicle():
    truth = cruise(parked(plain(), condition="hardware_shift"), 4.0)
    assert rate(truth, "distance_m") == pytest.approx(4 / 1.1, rel=0.01)
    curvature = math.tan(3 / 360 * math.atan(2.87 / 5)) / 2.87
    assert rate(truth, "yaw_rad") / rate(truth, "distance_m") == pytest.approx(curvature, rel=0.05)


def test_a_pass_crushes_its_width_once():
    episode = parked(plain(GroundClass.EDGE_BAND), pose=(-300.0, -100.0, 0.3))
    truth = cruise(episode, 4.0)
    assert rate(truth, "band_crushed_m2") == pytest.approx(1.59 * rate(truth, "distance_m"), rel=0.01)
    assert rate(cruise(parked(plain(GroundClass.EDGE_BAND)), 3.0, 0.2), "band_crushed_m2") < 0.05


def test_the_mission_ends_when_the_nose_meets_a_wall():
    episode = parked(plain(obstacles=[Obstacle(ObstacleKind.BUILDING, box(-280, -5, -270, 5))]))
    commanded(episode, 1.0).run(999)
    assert episode.judge.state.status == Status.COLLISION
    assert episode.truth.x_m == pytest.approx(-280 - 3.4, abs=0.16)


def test_the_scan_sees_a_wall_and_not_water():
    wall, pond = Obstacle(ObstacleKind.BUILDING, box(-99, 10, 99, 12)), Obstacle(ObstacleKind.WATER, box(-9, -9, 9, -5))
    episode = parked(plain(obstacles=[wall, pond]), pose=(0.0, 0.0, 0.0))
    with np.errstate(divide="ignore"):
        wanted_m = 10 / np.sin(np.radians(np.arange(-180, 180)))
    wanted_m[(wanted_m < 0) | (wanted_m > 40)] = math.inf
    assert episode.world.ranges() == pytest.approx(wanted_m, abs=0.08)


def test_the_noise_has_its_stated_size_and_follows_the_seed():
    first, again, other = (commanded(parked(plain(), seed=s), 0).traced(3000)["senses"]["odometry"] for s in (1, 1, 2))
    assert first["y_m"].std() == pytest.approx(0.02, rel=0.05)
    assert math.degrees(2 * first["quaternion_z"].std()) == pytest.approx(0.2, rel=0.05)
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_two_vehicles_in_one_world_each_go_exactly_as_they_go_alone(settings):
    farm, starts = plain(GroundClass.EDGE_BAND), [Pose(-300.0, 0.0, 0.0), Pose(100.0, 200.0, 2.0)]
    asked = [request(4.0, 0.02), request(2.5, -0.05)]

    def steps_in(world, requests):
        """The bytes of each vehicle's state, senses and scan, at each step."""
        steps = []
        for _ in range(300):
            for index, vehicle in enumerate(world.vehicles):
                world.sense(index)
                manage_gear(settings.gears.packed(), requests[index], vehicle.senses, vehicle.commands)
            steps.append([each.tobytes() + world.ranges(index).tobytes() for index, each in enumerate(world.vehicles)])
            world.step()
        assert world.vehicles["plant"]["truth"]["band_crushed_m2"].min() > 50
        return list(zip(*steps, strict=True))

    together = steps_in(simulated_world(settings, farm, "gnss_degraded", 7, starts), asked)
    for index, start in enumerate(starts):
        (alone,) = steps_in(simulated_world(settings, farm, "gnss_degraded", 7 + index, [start]), [asked[index]])
        assert together[index] == alone
