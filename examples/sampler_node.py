"""Takes a sample at each point, and then releases the vehicle. Its sample is the vehicle's fix.

eval "$(acres env)"
python examples/sampler_node.py &
acres launch scouting fields:=F53 pattern:=w wait_for_release:=true rate:=20
"""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import String

from acres_msgs.msg import Arrival


class Sampler(Node):
    def __init__(self) -> None:
        super().__init__("sampler")
        self.arrival: Arrival | None = None
        # A node that starts late gets the last arrival, at which the vehicle is still waiting.
        last = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Arrival, "mission/arrival", self.on_arrival, last)
        self.create_subscription(NavSatFix, "vehicle/gps/fix", self.on_fix, 1)
        self.release = self.create_publisher(String, "mission/release", 10)

    def on_arrival(self, arrival: Arrival) -> None:
        self.arrival = arrival

    def on_fix(self, fix: NavSatFix) -> None:
        is_there = self.arrival and fix.header.stamp.sec > self.arrival.header.stamp.sec
        if self.arrival and is_there and self.release.get_subscription_count():
            print(f"{self.arrival.name}: {fix.latitude:.7f}, {fix.longitude:.7f}", flush=True)
            self.release.publish(String(data=self.arrival.name))
            self.arrival = None


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Sampler())
