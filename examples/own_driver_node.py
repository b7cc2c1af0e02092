"""A ROS node in place of the driver's: pure pursuit at walking pace.

eval "$(acres env)"
acres launch scouting driver:=external &
python examples/own_driver_node.py
"""

import contextlib

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from acres_msgs.msg import GearCmd, Route, SteeringCmd, UlcCmd

AHEAD_POINTS, SPEED_MPS = 10, 2.5  # The route's points are 0.5 m apart.


class OwnDriver(Node):
    def __init__(self):
        super().__init__("own_driver")
        self.stretches, self.index = None, 0
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Route, "mission/route", self.on_route, latched)
        self.create_subscription(Odometry, "vehicle/odom", self.on_odometry, 10)
        self.steering = self.create_publisher(SteeringCmd, "driver/steering/cmd", 10)
        self.gear = self.create_publisher(GearCmd, "driver/gear/cmd", 10)
        self.ulc = self.create_publisher(UlcCmd, "driver/ulc/cmd", 10)

    def on_route(self, route):
        points, cusps = np.array(route.x_m) + 1j * np.array(route.y_m), np.flatnonzero(np.diff(route.direction)) + 1
        self.stretches = [*zip(np.split(points, cusps), np.take(route.direction, [0, *cusps]), strict=True)]

    def on_odometry(self, odometry):
        """Answers every message, the repeated first one too, with three requests of the same stamp."""
        if self.stretches is None:
            return
        pose, header = odometry.pose.pose, odometry.header
        here, heading = complex(pose.position.x, pose.position.y), complex(pose.orientation.w, pose.orientation.z) ** 2
        points, direction = self.stretches[0]
        self.index += int(np.argmin(abs(points[self.index : self.index + AHEAD_POINTS] - here)))
        left = len(points) - 1 - self.index
        target = (points[self.index + min(left, AHEAD_POINTS)] - here) / heading
        curvature = 2 * target.imag / max(abs(target) ** 2, 4)
        pace = SPEED_MPS if abs(curvature) < 0.05 else SPEED_MPS / 2  # In steps: at rest a falling command is a stop.
        speed = direction * min(pace, 0.2 * left)
        if left == 0 and self.stretches[1:]:
            self.stretches, self.index = self.stretches[1:], 0  # The gear manager stops the vehicle and shifts.
        steer = SteeringCmd(header=header, cmd=curvature, cmd_type=SteeringCmd.CMD_CURVATURE, enable=True)
        steer.cmd_rate, steer.cmd_accel = 171.9, 1000.0  # The firmware's defaults are too slow to hold a path.
        self.steering.publish(steer)
        self.gear.publish(GearCmd(header=header))
        self.ulc.publish(UlcCmd(header=header, cmd=speed, cmd_type=UlcCmd.CMD_VELOCITY, enable=True))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(OwnDriver())
