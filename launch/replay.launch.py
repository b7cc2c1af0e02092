"""Plays a log onto the topics. `ros2 launch acres_ros replay.launch.py --show-args` lists its arguments."""

import runpy
from pathlib import Path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return runpy.run_path(str(Path(__file__).with_name("graph_description.py")))["description_of"]("replay")
