"""The example's driver node, which leaves one stamp unanswered and later stamps with the wall clock."""

import sys
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from own_driver_node import OwnDriver


class ForgetfulDriver(OwnDriver):
    def on_odometry(self, odometry):
        if odometry.header.stamp.sec > 8:
            odometry.header.stamp = self.get_clock().now().to_msg()
        if (odometry.header.stamp.sec, odometry.header.stamp.nanosec) != (1, 0):
            super().on_odometry(odometry)


rclpy.init(args=["--ros-args", "-r", "vehicle/odom:=bridge/vehicle/odom"])
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(ForgetfulDriver())
