"""Gives a serving graph a mission, shows its progress, and cancels it on Ctrl-C.

eval "$(acres env)"
acres launch scouting serve:=true &
python examples/run_mission.py F53 F34
"""

import signal
import sys
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions

from acres_msgs.action import RunMission


def show(message: Any) -> None:
    print(f"{message.feedback.share:4.0%} at {message.feedback.time_s:.0f} s", end="\r", flush=True)


def main() -> int:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("run_mission_example")
    client = ActionClient(node, RunMission, "run_mission")
    if not client.wait_for_server(timeout_sec=60):
        sys.exit("No graph is serving. Start one with serve:=true.")
    accepted = client.send_goal_async(RunMission.Goal(fields=sys.argv[1:]), feedback_callback=show)
    rclpy.spin_until_future_complete(node, accepted)
    signal.signal(signal.SIGINT, lambda *_: accepted.result().cancel_goal_async())
    ended = accepted.result().get_result_async()
    while not ended.done():
        rclpy.spin_once(node, timeout_sec=0.1)
    result = ended.result().result
    print(f"Error {result.error_code}: {result.error_msg}" if result.error_code else f"Complete: {result.out}")
    return int(result.error_code != RunMission.Result.NONE)


if __name__ == "__main__":
    sys.exit(main())
