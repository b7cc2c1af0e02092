"""The entry point of each node's own executable, for `ros2 run`."""

from acres_ros.core.errors import BadInput
from acres_ros.missions.console import say
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.interfaces import require_rclpy


def main() -> int:
    try:
        require_rclpy()
    except BadInput as error:
        say(f"error: {error}")
        return Exit.BAD_INPUT
    from acres_ros.nodes.process import run_named_node

    return run_named_node()
