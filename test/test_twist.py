"""Robots that take cmd_vel and give raw sensors, and driver nodes that publish cmd_vel."""

import json
import math
import os
import signal
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from graph_support import decoded, launched, pairs, running
from support import ROOT, acres, needs_ros, result_in

from acres_ros.runtime import topics
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.start import start_text
from acres_ros.runtime.topics import Topic

pytestmark = needs_ros
TWIST_DRIVER, TRUTH = ROOT / "examples" / "twist_driver_node.py", Topic("robot/truth", topics.ODOMETRY.type)


@pytest.fixture
def robot(tiny_file, tmp_path, settings, ros_environment):
    """Runs the robot, and gives the arguments of a mission with it."""
    from twist_robot import BRIDGE

    farm = open_farm(str(tiny_file), settings)

    @contextmanager
    def start(bridge=(), **attributes):
        (path := tmp_path / "bridge.yaml").write_text(json.dumps(BRIDGE | dict(bridge)))
        own = json.dumps({"datum": farm.datum, "start": farm.home} | attributes)
        with running(sys.executable, ROOT / "test" / "twist_robot.py", env=os.environ | {"ROBOT": own}):
            yield {"farm": tiny_file, "vehicle": "skid_robot", "sim": "external", "bridge": path, "out": tmp_path}

    start.farm = farm
    return start


@pytest.mark.release
def test_a_robot_with_raw_sensors_at_their_own_rates_holds_its_path_and_passes_a_pole(robot, tmp_path):
    with robot(pole=(0, -14)) as mission:
        done = acres("launch", "scouting", *pairs(driver="precise", recovery_mode="classical", **mission))
    assert done.returncode == 0, done.stderr
    result, (shield,) = result_in(tmp_path), [[each for each in decoded(tmp_path, "/shield/state") if each.blocked]]
    assert (result["judged_on"], result["recoveries"], result["battery_used_wh"]) == ("truth", 1, None)
    assert result["cross_track_rms_m"] < 0.04
    assert all(each.has_gyro for each in decoded(tmp_path, "/estimator/readings"))
    speeds_mps = np.array([each.cmd for each in decoded(tmp_path, "/vehicle/ulc/cmd")])
    assert np.median(np.abs(np.diff(speeds_mps))) < 0.005
    assert math.dist((shield[0].x_m, shield[0].y_m), (0, -14)) == pytest.approx(0.7, abs=0.06)
    truths, estimates = decoded(tmp_path, "/sim/truth"), decoded(tmp_path, "/vehicle/odom")
    places = [
        (t.x_m - e.pose.pose.position.x, t.y_m - e.pose.pose.position.y) for t, e in zip(truths, estimates, strict=True)
    ]
    assert np.hypot(*np.transpose(places)).max() < 0.1
    assert min(math.dist((each.x_m, each.y_m), (0, -14)) for each in truths) > 0.7 + 0.375


@pytest.mark.release
def test_odometry_alone_and_a_plain_twist_will_do_and_the_result_says_so(robot, tmp_path):
    with robot(has_fix=False, tells_truth=False, stamped=False) as mission:
        checked = acres("bridge", "check", *(f"--{name}={mission[name]}" for name in ("farm", "vehicle", "bridge")))
        done = acres("launch", "scouting", *pairs(**mission))
    assert (checked.returncode, done.returncode) == (0, 0), checked.stdout + done.stderr
    assert "dead reckoning alone" in done.stderr and "own odometry" in done.stdout
    assert result_in(tmp_path)["judged_on"] == "odometry"


@pytest.mark.release
@pytest.mark.parametrize(
    ("bridge", "attributes", "code", "message"),
    [
        ({}, {"turned_by": 2.0}, 1, "degrees further left than it was taken to"),
        ({"antenna_mount": {"ahead_m": -1.1}}, {}, 2, "1.5 m from its start (1.5 m ahead, "),
        ({"names": {"vehicle/imu": "imu/data"}}, {}, 2, "There is /gps/fix: name it in the bridge file"),
        ({"names": {"vehicle/odom": "odometry"}}, {}, 2, "There is /odom: name it in the bridge file"),
        ({}, {"gyro_sign": -1}, 1, "turn opposite ways"),
        ({}, {"lockstep": False}, 2, "Drive a real vehicle with rate:=1"),
    ],
)
def test_what_is_wrong_with_a_robot_is_named(robot, tmp_path, bridge, attributes, code, message):
    (config := tmp_path / "config.yaml").write_text("graph: {bridge: {connect_s: 8}}")
    with robot(bridge, **attributes) as mission:
        done = acres("launch", "scouting", *pairs(config=config, **mission))
    assert (done.returncode, message in done.stderr) == (code, True), done.stderr


@pytest.mark.release
def test_a_served_mission_starts_where_the_last_ended_and_the_first_where_the_robot_stands(robot, tmp_path, probe):
    from rclpy.action import ActionClient

    from acres_msgs.action import RunMission

    with robot(start=(40, 14, 2.0)) as mission, launched(until="serving", serve=True, start="here", **mission):
        client = ActionClient(probe.node, RunMission, topics.RUN_ACTION)
        probe.until(client.server_is_ready)
        probe.spin(0.5)
        first = probe.result(client.send_goal_async(RunMission.Goal(), lambda news: shares.append(news.feedback.share)))
        shares = []
        probe.until(lambda: shares and shares[-1] > 0.3)
        first.cancel_goal_async()
        assert probe.result(first.get_result_async()).result.error_code == RunMission.Result.CANCELLED
        second = probe.result(probe.result(client.send_goal_async(RunMission.Goal())).get_result_async()).result
    assert second.error_code == 0, second.error_msg
    one, two = (decoded(tmp_path / f"mission-{number}", "/sim/truth") for number in (1, 2))
    assert (one[0].x_m, one[0].y_m) == (40, 14) and math.dist((two[0].x_m, two[0].y_m), robot.farm.home[:2]) > 10
    assert result_in(tmp_path / "mission-2")["cross_track_max_m"] < 0.4
    assert math.dist((one[-1].x_m, one[-1].y_m), (two[0].x_m, two[0].y_m)) < 10  # It may lead the recorder by 6 s.


@pytest.mark.real_time
def test_a_real_robot_stops_on_ctrl_c_and_is_resumed_from_where_it_stands(robot, tmp_path, probe):
    truths = probe.collect(TRUTH)

    def now():
        return probe.until(lambda: truths)[-1][1]

    with robot(lockstep=False, tells_truth=False, has_lidar=False, start=(-10, -14, 0.0)) as mission:
        start = start_text(robot.farm.datum, robot.farm.home._replace(x_m=-10.0, y_m=-14.0, yaw_rad=0.0))
        for given, metres in (({"start": start}, 8), ({"resume": tmp_path}, 5)):
            before = now().pose.pose.position
            with launched(until="starting", rate=1, **mission | given) as launcher:
                probe.until(
                    lambda b=before, m=metres: (
                        math.dist((now().pose.pose.position.x, now().pose.pose.position.y), (b.x, b.y)) > m
                    )
                )
                launcher.send_signal(signal.SIGINT)
                probe.until(lambda: now().twist.twist.linear.x == 0, 1.5)
                assert launcher.wait(30) == 130, launcher.stderr.read()
            probe.spin(0.3)
            assert result_in(tmp_path)["cross_track_max_m"] < 0.3
    assert (result_in(tmp_path)["start"], result_in(tmp_path)["judged_on"]) == ("here", "odometry")


@pytest.mark.real_time
def test_a_real_robot_stops_for_what_its_lidar_sees_by_default(robot, tmp_path, probe):
    truths, states = probe.collect(TRUTH), probe.collect(topics.SHIELD)
    with (
        robot(lockstep=False, tells_truth=False, start=(-10, -14, math.pi), pole=(-18, -14)) as mission,
        launched(until="starting", rate=1, start="here", **mission),
    ):
        probe.until(lambda: states and states[-1][1].held_steps > 10, 60)
    assert -18 + 0.7 + 0.5 < truths[-1][1].pose.pose.position.x < -11


def test_a_driver_that_publishes_cmd_vel_is_held_by_the_shield(tiny_file, tmp_path, ros_environment):
    (scenario := tmp_path / "bale.yaml").write_text(
        "format: acres-scenario-1\nthings: [{kind: bale, at: {x_m: 0, y_m: -14}}]"
    )
    mission = {"farm": tiny_file, "vehicle": "skid_robot", "driver": "external", "out": tmp_path}
    with running(sys.executable, TWIST_DRIVER):
        done = acres("launch", "scouting", *pairs(scenario=scenario, recovery_mode="none", **mission))
    result = result_in(tmp_path)
    assert (done.returncode, result["status"], result["collisions"]) == (1, "blocked", 0), done.stderr
    assert result["distance_m"] > 30 and result["closest_obstacle_m"] > 0.3


@pytest.mark.release
def test_a_graph_that_waits_for_a_driver_says_why_its_requests_do_not_count(tiny_file, tmp_path, probe):
    from acres_msgs.msg import GearCmd, SteeringCmd, UlcCmd

    (config := tmp_path / "config.yaml").write_text("graph: {patience_s: 1, remind_s: 1}")
    with launched(
        until="nothing publishes it", farm=tiny_file, driver="external", config=config, out=tmp_path
    ) as launcher:
        for kind, topic in zip((SteeringCmd, GearCmd, UlcCmd), topics.REQUESTS, strict=True):
            (message := kind()).header.stamp = probe.node.get_clock().now().to_msg()
            probe.publisher(kind, topic.name)
            probe.spin(0.5)
            probe.publisher(kind, topic.name).publish(message)
        line = next(line for line in launcher.stderr if "wall clock" in line and "driver/ulc/cmd" in line)
    assert "It must have the stamp of the odometry that it answers, now 0.0 s" in line
