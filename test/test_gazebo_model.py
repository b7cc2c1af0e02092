"""The world and the vehicle that Gazebo is given, and how they move there."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from hill_support import incline, on_hills
from scipy.spatial.transform import Rotation
from shapely import box
from support import plain

from acres_ros.core.errors import BadInput
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.farm.terrain import height_at
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import decode, step_of
from acres_ros.ros.gazebo.drives import SkidBase
from acres_ros.ros.gazebo.install import require_gazebo
from acres_ros.ros.gazebo.model import model_of
from acres_ros.ros.gazebo.process import State
from acres_ros.ros.gazebo.sensors import IMU, GazeboSensors
from acres_ros.ros.gazebo.settings import read_gazebo_settings
from acres_ros.ros.gazebo.simulation import Simulation
from acres_ros.ros.gazebo.world import write_world
from acres_ros.runtime import topics
from acres_ros.runtime.settings import settings_with
from acres_ros.vehicle.signals import Gear, SteeringMode, UlcMode

GAZEBO, ORIGIN = read_gazebo_settings(), Pose(0.0, 0.0, 0.0)
WALL = Obstacle(ObstacleKind.BARRIER, box(12, -20, 12.5, 20))


def world_of(folder, farm, settings):
    model = model_of(settings.vehicle, settings.chassis, GAZEBO)
    return ElementTree.parse(write_world(folder, farm, model, ORIGIN, GAZEBO))


def numbers(element, path):
    return [float(word) for word in element.findtext(path).split()]


@pytest.mark.parametrize(
    ("name", "front_axle_m", "steered"),
    [("ranger", 2.87, "front"), ("combine", 0.0, "rear"), ("skid_robot", 0.325, "")],
)
def test_the_model_has_the_vehicles_dimensions_and_mass(tmp_path, name, front_axle_m, steered):
    settings = settings_with({}, name)
    vehicle, model = settings.vehicle, world_of(tmp_path, plain(), settings).find(".//model[@name='vehicle']")
    assert sum(float(mass.text) for mass in model.iter("mass")) == pytest.approx(settings.chassis.mass_kg)
    body = model.find("link[@name='base_footprint']/collision")
    assert numbers(body, "geometry/box/size")[:2] == [vehicle.length_m, vehicle.width_m]
    assert numbers(body, "pose")[0] + vehicle.length_m / 2 == pytest.approx(vehicle.front_m)
    front, rear = (numbers(model, f"link[@name='{wheel}_wheel']/pose") for wheel in ("front_left", "rear_right"))
    assert front[:3] == pytest.approx([front_axle_m, vehicle.track_m / 2, settings.chassis.tyre_diameter_m / 2])
    assert np.subtract(front, rear)[:2] == pytest.approx([vehicle.wheelbase_m, vehicle.track_m])
    knuckles = {joint.get("name") for joint in model.iter("joint") if joint.get("name").endswith("steering")}
    assert knuckles == {f"{steered}_{side}_steering" for side in ("left", "right") if steered}


def test_a_fields_name_stays_text(tmp_path, small, settings):
    fields = [replace(field, id=name) for field, name in zip(small.fields, ("<x>&", "a\x00::b"), strict=False)]
    world = world_of(tmp_path, replace(small, fields=fields), settings)
    assert [name.text for name in world.iter("{urn:acres_ros}name")] == ["<x>&", "a ::b"]


def test_only_what_stands_up_becomes_a_wall(tmp_path, settings):
    pond = Obstacle(ObstacleKind.WATER, box(-30, -30, -20, -20))
    assert world_of(tmp_path, plain(obstacles=[pond]), settings).find(".//mesh") is None
    mesh = world_of(tmp_path, plain(obstacles=[pond, WALL]), settings).findtext(".//mesh/uri")
    assert len((tmp_path / mesh).read_bytes()) == 84 + 4 * 2 * 50  # A header, and two triangles for each side


def test_a_missing_gazebo_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("ACRES_GAZEBO", str(tmp_path))
    with pytest.raises(BadInput, match="make gazebo"):
        require_gazebo()


def test_the_sensors_of_a_leaning_vehicle_at_rest():
    exact = {"position_noise_m": 0.0, "antenna_ahead_m": 0.0, "antenna_height_m": 2.0, "fix_delay_s": 0.15}
    settings, farm = settings_with({"sensors": exact}, "skid_robot"), plain()
    drive = SkidBase(settings, model_of(settings.vehicle, settings.chassis, GAZEBO), GAZEBO)
    sensors = GazeboSensors(farm, settings, GAZEBO.sensors, 1, drive)
    state = State([0.0] * 3, [math.sin(0.05), 0.0, 0.0, math.cos(0.05)], [0.0] * 3, [0.0] * 3, [1e-9] * 4, [])
    steps = [list(sensors.messages(step, [state] * (5 if step else 1))) for step in range(7)]
    fixes = {step: data for step, sent in enumerate(steps) for topic, data in sent if topic is topics.FIX}
    assert {step: step_of(data) for step, data in fixes.items()} == {0: 0, 4: 2, 6: 4}
    fix = decode(topics.FIX, fixes[4])
    place_m = farm.datum.to_wgs84().transform(fix.longitude, fix.latitude, direction="INVERSE")
    assert place_m == pytest.approx((0.0, -2 * math.sin(0.1)), abs=1e-6)
    imus = [decode(IMU, data) for sent in steps for topic, data in sent if topic is IMU]
    assert [imu.header.stamp.nanosec for imu in imus] == list(range(0, 600_000_001, 20_000_000))
    assert np.mean([imu.linear_acceleration.y for imu in imus]) == pytest.approx(9.81 * math.sin(0.1), abs=0.02)
    twist = decode(*steps[-1][-1]).twist.twist
    assert (twist.linear.x, twist.angular.z) == (0.0, 0.0)


@pytest.fixture
def simulate(gazebo):
    with ExitStack() as running:
        yield lambda name, *obstacles: running.enter_context(
            closing(Simulation(plain(obstacles=obstacles), settings_with({}, name), GAZEBO, ORIGIN))
        )


def drive(simulation, duration_s, speed_mps, curvature=0.0, limit_decel=0.0):
    """The states, at 50 Hz."""
    if isinstance(simulation.drive, SkidBase):
        simulation.drive.command(speed_mps, speed_mps * curvature)
    else:
        commands = simulation.drive.commands
        steering, ulc, commands.gear.cmd = (
            commands.steering,
            commands.ulc,
            Gear.REVERSE if speed_mps < 0 else Gear.DRIVE,
        )
        steering.cmd, steering.cmd_type, steering.enable = curvature, SteeringMode.CURVATURE, True
        ulc.cmd, ulc.cmd_type, ulc.enable, ulc.limit_decel = speed_mps, UlcMode.VELOCITY, True, limit_decel
    return [state for _ in range(round(duration_s * 10)) for state in simulation.step()]


def gazebo_process():
    return next(child for child in psutil.Process().children() if "server.py" in " ".join(child.cmdline()))


@pytest.mark.release
@pytest.mark.parametrize(
    ("name", "radius_m", "tolerance"),
    [("ranger", 5.0, 0.01), ("small_robot", -2.0, 0.01), ("combine", 7.0, 0.01), ("skid_robot", 3.0, 0.1)],
)
def test_it_holds_its_speed_on_a_straight_and_its_radius_on_a_circle(simulate, name, radius_m, tolerance):
    simulation = simulate(name)
    before, after = (drive(simulation, 4, 1.2)[-1].position_m for _ in range(2))
    assert np.subtract(after, before)[:2] == pytest.approx([4.8, 0.0], abs=0.02)
    drive(simulation, 5, 1.0, 1 / radius_m)
    points_m = np.array([state.position_m[:2] for state in drive(simulation, 5, 1.0, 1 / radius_m)])
    (ax, ay), (bx, by) = points_m[125] - points_m[0], points_m[-1] - points_m[0]
    through_three_m = math.hypot(ax, ay) * math.hypot(bx, by) * math.hypot(bx - ax, by - ay) / (2 * (ax * by - ay * bx))
    assert through_three_m == pytest.approx(radius_m, rel=tolerance)


@pytest.mark.release
def test_a_skid_robot_turns_on_the_spot_slower_than_its_wheels_would_give(simulate):
    simulation, settings = simulate("skid_robot"), settings_with({}, "skid_robot")
    simulation.drive.command(0.0, 0.5)
    state = [simulation.step() for _ in range(40)][-1][-1]
    left_mps, right_mps = np.array(state.wheels_radps[:2]) * settings.chassis.tyre_diameter_m / 2
    assert 0.6 < state.angular_radps[2] / ((right_mps - left_mps) / settings.vehicle.track_m) < 0.8
    assert Rotation.from_quat(state.quaternion).as_euler("xyz")[2] == pytest.approx(2.0, rel=0.12)
    assert math.hypot(*state.position_m[:2]) < 0.02


@pytest.mark.release
def test_friction_limits_the_brakes(simulate):
    simulation = simulate("ranger")
    drive(simulation, 8, 8.0)
    speed_mps = drive(simulation, 1, 0.0, limit_decel=30.0)[-1].linear_mps[0]
    assert 8.0 - speed_mps == pytest.approx(GAZEBO.physics.friction * 9.81, rel=0.1)


@pytest.mark.release
@pytest.mark.parametrize("name", ["ranger", "skid_robot"])
def test_a_wall_stops_the_vehicle(simulate, name):
    furthest_m = max(state.position_m[0] for state in drive(simulate(name, WALL), 12, 4.0))
    assert furthest_m + settings_with({}, name).vehicle.front_m == pytest.approx(12.0, abs=0.05)


@pytest.mark.release
def test_two_runs_are_equal_and_only_a_used_gazebo_is_restarted(simulate):
    simulation = simulate("ranger")
    unused = gazebo_process()
    simulation.reset(ORIGIN)
    assert gazebo_process() == unused
    first = drive(simulation, 6, -2.0, 0.1)
    simulation.reset(ORIGIN)
    assert drive(simulation, 6, -2.0, 0.1) == first


@pytest.mark.release
def test_a_crash_is_reported(simulate):
    simulation = simulate("skid_robot")
    gazebo_process().kill()
    with pytest.raises(BadInput, match="Gazebo has ended with the code -9"):
        simulation.step()


@pytest.mark.release
@pytest.mark.parametrize("name", ["ranger", "skid_robot"])
def test_on_hills_it_stands_on_the_ground_holds_still_and_climbs(gazebo, name):
    farm, normal = (
        on_hills(incline(8, 6), plain(half_m=60)),
        [-math.tan(math.radians(8)), -math.tan(math.radians(6)), 1],
    )
    with closing(Simulation(farm, settings_with({}, name), GAZEBO, Pose(-20.0, 5.0, 0.3))) as simulation:
        first, *_, last = drive(simulation, 5, 0.0)
        assert math.dist(first.position_m, last.position_m) < 0.02
        assert Rotation.from_quat(last.quaternion).apply([0, 0, 1]) == pytest.approx(
            normal / np.linalg.norm(normal), abs=0.02
        )
        x_m, y_m, z_m = drive(simulation, 12, 1.4)[-1].position_m
    assert (x_m > -8, z_m) == (True, pytest.approx(height_at(farm.terrain, x_m, y_m), abs=0.03))


@pytest.mark.release
@pytest.mark.parametrize(("slope_deg", "most_drift_m"), [(1, 0.06), (10, 0.45)])
def test_on_hills_a_skid_robot_turns_on_the_spot_as_fast_as_on_the_flat(gazebo, slope_deg, most_drift_m):
    farm = on_hills(incline(slope_deg, 0), plain(half_m=60))
    with closing(Simulation(farm, settings_with({}, "skid_robot"), GAZEBO, ORIGIN)) as simulation:
        start_m = simulation.state.position_m
        simulation.drive.command(0.0, 0.5)
        state = [simulation.step() for _ in range(60)][-1][-1]
        first, *_, last = drive(simulation, 5, 0.0)[50:]
    assert state.angular_radps[2] == pytest.approx(0.5, rel=0.12)
    assert math.dist(start_m, state.position_m) < most_drift_m
    assert math.dist(first.position_m, last.position_m) < 0.02
