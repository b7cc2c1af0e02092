"""A scouting mission. `ros2 launch acres_ros scouting.launch.py --show-args` lists its arguments."""

from acres_ros.nodes.ros_launch import scouting_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return scouting_description()
