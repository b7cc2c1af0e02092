"""The example's driver node, which leaves one stamp unanswered."""

import sys
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from own_driver_node import OwnDriver


class ForgetfulDriver(OwnDriver):
    def on_odometry(self, odometry):
        if (odometry.header.stamp.sec, odometry.header.stamp.nanosec) != (1, 0):
            super().on_odometry(odometry)


rclpy.init()
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(ForgetfulDriver())
