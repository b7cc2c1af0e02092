"""A driver node that knows only standard messages: it follows `mission/path`, and publishes `cmd_vel`.

eval "$(acres env)"
acres launch scouting vehicle:=skid_robot driver:=external &
python examples/twist_driver_node.py

It never backs, so it suits a skid-steered vehicle, or a route with no reversing.
"""

import cmath
import contextlib

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry, Path
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

NEAR_M, SPEED_MPS, SPIN_FROM_RAD, SPIN_RADPS = 1.2, 1.2, 1.0, 0.8


class TwistDriver(Node):
    def __init__(self):
        super().__init__("own_twist_driver")
        self.points = []
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Path, "mission/path", self.on_path, latched)
        self.create_subscription(Odometry, "vehicle/odom", self.on_odometry, 10)
        self.twist = self.create_publisher(Twist, "cmd_vel", 10)

    def on_path(self, path):
        self.points = [complex(each.pose.position.x, each.pose.position.y) for each in path.poses]

    def on_odometry(self, odometry):
        if not self.points:
            return
        pose, twist = odometry.pose.pose, Twist()
        here, heading = complex(pose.position.x, pose.position.y), complex(pose.orientation.w, pose.orientation.z) ** 2
        while self.points[1:] and abs(self.points[0] - here) < NEAR_M:
            self.points.pop(0)
        target = (self.points[0] - here) / heading
        if abs(target) > NEAR_M / 4 and abs(cmath.phase(target)) > SPIN_FROM_RAD:
            twist.angular.z = SPIN_RADPS * np.sign(target.imag)
        elif abs(target) > NEAR_M / 4:
            twist.linear.x, twist.angular.z = SPEED_MPS, SPEED_MPS * 2 * target.imag / max(abs(target), NEAR_M) ** 2
        self.twist.publish(twist)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(TwistDriver())
