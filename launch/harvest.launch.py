"""A harvest mission. `ros2 launch acres_ros harvest.launch.py --show-args` lists its arguments."""

from acres_ros.nodes.ros_launch import harvest_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return harvest_description()
