"""Sends an exported plan to Nav2's GPS waypoint follower, and waits at each sample point.

acres export my_plan --format nav2 --out waypoints.yaml
python examples/nav2_waypoints.py waypoints.yaml

Run it in your robot's own ROS 2 environment, with Nav2 set up as in its GPS tutorial. It needs nothing of acres_ros.
Set the waypoint follower's `stop_on_failure` to true, or it cuts across to the next waypoint when it misses one.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
import yaml
from geographic_msgs.msg import GeoPose
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from rclpy.signals import SignalHandlerOptions

Waypoint = dict[str, Any]


def pose_of(waypoint: Waypoint) -> Any:
    pose = GeoPose()
    pose.position.latitude, pose.position.longitude = waypoint["latitude"], waypoint["longitude"]
    pose.orientation.z, pose.orientation.w = math.sin(waypoint["yaw"] / 2), math.cos(waypoint["yaw"] / 2)
    return pose


def stages_of(waypoints: list[Waypoint]) -> Iterator[list[Waypoint]]:
    """Each ends at a sample point, or at the end of the route."""
    first = 0
    for end, waypoint in enumerate(waypoints, start=1):
        if "dwell_s" in waypoint or end == len(waypoints):
            yield waypoints[first:end]
            first = end


def drive(navigator: Any, stage: list[Waypoint]) -> bool:
    if not navigator.followGpsWaypoints([pose_of(waypoint) for waypoint in stage]):
        return False
    try:
        while not navigator.isTaskComplete():  # It waits up to 0.1 s.
            pass
    except KeyboardInterrupt:
        navigator.cancelTask()
        return False
    # With `stop_on_failure` off, Nav2 reports success even if it has missed waypoints.
    missed = navigator.result_future.result().result.missed_waypoints
    return navigator.getResult() == TaskResult.SUCCEEDED and not missed


def wait(navigator: Any, dwell_s: float) -> None:
    """By the node's clock, which may be a simulator's."""
    end_ns = navigator.get_clock().now().nanoseconds + dwell_s * 1e9
    while navigator.get_clock().now().nanoseconds < end_ns:
        rclpy.spin_once(navigator, timeout_sec=0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--can-reverse", action="store_true", help="the robot reverses, or turns on the spot")
    arguments, ros_arguments = parser.parse_known_args()
    waypoints = yaml.safe_load(arguments.file.read_bytes())["waypoints"]
    if any(waypoint.get("reverse") for waypoint in waypoints) and not arguments.can_reverse:
        sys.exit("This route reverses. Add --can-reverse if your planner and controller do, or turn on the spot.")
    # rclpy's own handler would shut the node down on Ctrl-C before it could cancel the goal.
    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    navigator = BasicNavigator()
    navigator.waitUntilNav2Active(localizer="robot_localization")
    for stage in stages_of(waypoints):
        if not drive(navigator, stage):
            sys.exit(f"Nav2 has not driven all of the way to {stage[-1].get('name', 'the end')}.")
        if "dwell_s" in stage[-1]:
            print(f"At {stage[-1]['name']}: waiting {stage[-1]['dwell_s']:g} s", flush=True)
            wait(navigator, stage[-1]["dwell_s"])
    print(f"Reached all {len(waypoints)} waypoints.")


if __name__ == "__main__":
    main()
