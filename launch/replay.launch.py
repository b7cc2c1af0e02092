"""Plays a log onto the topics. `ros2 launch acres_ros replay.launch.py --show-args` lists its arguments."""

from acres_ros.nodes.ros_launch import replay_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return replay_description()
