"""A differential-drive robot as ros2_control and its sensors' drivers present one. It shares no code with ours.

Its wheels turn it less than they think. Its odometry has a frame of its own, its IMU lies on its side and has a bias,
its antenna is ahead, and its fixes and scans come at 5 Hz, the fixes late. The JSON in ROBOT changes its attributes.
With `lockstep` it offers the simulation services. Otherwise it runs on the wall clock, and stops when commands do.
"""

import cmath
import json
import math
import os
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from pyproj import Transformer
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, LaserScan, NavSatFix

from acres_msgs.srv import ResetSimulation, SetSimulationState, StepSimulation

TICK_S, LAG_S, TURN_SHARE, BIAS_RADPS, TIMEOUT_S = 0.02, 0.25, 0.85, 0.01, 0.5
ANTENNA_AHEAD_M, LIDAR_AHEAD_M, RAYS = 0.4, 0.3, 360
BRIDGE = {
    "interface": "twist",
    "names": {"vehicle/gps/fix": "gps/fix", "vehicle/imu": "imu/data"},
    "antenna_mount": {"ahead_m": ANTENNA_AHEAD_M},
    "scan_mount": {"ahead_m": LIDAR_AHEAD_M},
    "imu_mount": {"roll_rad": math.pi / 2},
}


def put(pose, place, yaw):
    pose.position.x, pose.position.y = place.real, place.imag
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)


class Robot(Node):
    def __init__(self):
        super().__init__("robot")
        self.lockstep, self.stamped, self.has_fix, self.tells_truth, self.pole = True, True, True, True, None
        self.datum, self.start, self.turned_by, self.obeys_start = (11, 48), (0, 0, 0), 0, True
        self.has_lidar, self.gyro_sign = True, 1
        vars(self).update(json.loads(os.environ.get("ROBOT", "{}")))
        plane = f"+proj=tmerc +lon_0={self.datum[0]} +lat_0={self.datum[1]} +datum=WGS84"
        self.to_wgs84 = Transformer.from_crs(plane, "EPSG:4326", always_xy=True)
        self.create_subscription(TwistStamped if self.stamped else Twist, "cmd_vel", self.on_twist, 1)
        sensors = (
            {"imu/data": Imu}
            | ({"scan": LaserScan} if self.has_lidar else {})
            | ({"gps/fix": NavSatFix} if self.has_fix else {})
        )
        self.out = {name: self.create_publisher(kind, name, qos_profile_sensor_data) for name, kind in sensors.items()}
        for name in ("sim/true_pose" if self.tells_truth else "robot/truth", "odom"):
            self.out[name] = self.create_publisher(Odometry, name, 10)
        if self.lockstep:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self.create_subscription(PoseStamped, "sim/start_pose", self.on_start, latched)
            self.create_service(StepSimulation, "step_simulation", self.serving(self.step))
            self.create_service(ResetSimulation, "reset_simulation", self.serving(self.reset))
            self.create_service(SetSimulationState, "set_simulation_state", self.serving(lambda: None))
        else:
            self.create_timer(TICK_S, self.tick)
        self.reset()

    @staticmethod
    def serving(action):
        def serve(_, response):
            action()
            response.result.result = 1
            return response

        return serve

    def on_start(self, message):
        if self.obeys_start:
            position, turn = message.pose.position, message.pose.orientation
            self.start = position.x, position.y, 2 * math.atan2(turn.z, turn.w)

    def on_twist(self, message):
        twist = message.twist if self.stamped else message
        self.asked, self.asked_at = (twist.linear.x, twist.angular.z), self.ticks

    def reset(self):
        self.place, self.yaw = complex(*self.start[:2]), self.start[2] + self.turned_by
        self.reckoned, self.reckoned_yaw, self.speed, self.rate = 3 - 7j, 2.0, 0.0, 0.0
        self.asked, self.asked_at, self.ticks, self.late, self.moved_s = (0.0, 0.0), 0, 0, [], time.monotonic()

    def step(self):
        for _ in range(5):
            self.tick()

    def tick(self):
        period_s = TICK_S if self.lockstep else time.monotonic() - self.moved_s
        self.ticks, self.moved_s = self.ticks + 1, time.monotonic()
        speed, rate = self.asked if (self.ticks - self.asked_at) * TICK_S < TIMEOUT_S else (0.0, 0.0)
        self.speed += max(-2 * period_s, min(2 * period_s, speed - self.speed))
        self.rate += (rate - self.rate) * min(period_s / LAG_S, 1)
        self.rate *= rate != 0 or abs(self.rate) > 0.01
        self.place += cmath.rect(self.speed * period_s, self.yaw + TURN_SHARE * self.rate * period_s / 2)
        self.reckoned += cmath.rect(1.03 * self.speed * period_s, self.reckoned_yaw + self.rate * period_s / 2)
        self.yaw, self.reckoned_yaw = (
            self.yaw + TURN_SHARE * self.rate * period_s,
            self.reckoned_yaw + self.rate * period_s,
        )
        self.tell()

    def imu(self):
        """Its y axis points up."""
        imu = Imu()
        imu.header.frame_id, imu.linear_acceleration.y = "imu_link", 9.81
        imu.angular_velocity.y, turn = self.gyro_sign * TURN_SHARE * self.rate + BIAS_RADPS, imu.orientation
        turn.x, turn.y, turn.z, turn.w = Rotation.from_euler("xyz", [math.pi / 2, 0, self.yaw + 0.05]).as_quat()
        return imu

    def fix(self):
        fix, antenna = NavSatFix(), self.place + cmath.rect(ANTENNA_AHEAD_M, self.yaw)
        fix.header.frame_id, fix.status.status = "gps", 2
        fix.longitude, fix.latitude = self.to_wgs84.transform(antenna.real, antenna.imag)
        fix.position_covariance[[0, 4]], fix.position_covariance_type = 4e-4, 2
        return fix

    def scan(self):
        """A pole is 1.4 m thick. The robot's mast stands behind the lidar."""
        ranges = [0.3] * 3 + [math.inf] * (RAYS - 3)
        for ray in range(3, RAYS if self.pole else 0):
            heading = cmath.rect(1, self.yaw - math.pi + ray * math.tau / RAYS)
            pole = (complex(*self.pole) - self.place - cmath.rect(LIDAR_AHEAD_M, self.yaw)) / heading
            if abs(pole.imag) < 0.7 and 0 < (range_m := pole.real - math.sqrt(0.7**2 - pole.imag**2)) < 25:
                ranges[ray] = range_m
        scan = LaserScan(angle_min=-math.pi, angle_increment=math.tau / RAYS, range_min=0.1, range_max=25.0)
        scan.header.frame_id, scan.ranges = "laser", ranges
        return scan

    def tell(self):
        odometry, truth = Odometry(child_frame_id="base_link"), Odometry()
        odometry.header.frame_id, truth.header.frame_id = "odom", "map"
        put(odometry.pose.pose, self.reckoned, self.reckoned_yaw)
        put(truth.pose.pose, self.place, self.yaw)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = 1.03 * self.speed, self.rate
        truth.twist.twist.linear.x, truth.twist.twist.angular.z = self.speed, TURN_SHARE * self.rate
        messages = {"imu/data": self.imu()}
        if self.ticks % 10 == 0:
            messages |= {"scan": self.scan(), "gps/fix": self.fix()}
        if self.ticks % 5 == 0 or not self.lockstep:
            messages |= {"sim/true_pose": truth, "robot/truth": truth, "odom": odometry}
        now_ns = 10**11 + self.ticks * 20_000_000 if self.lockstep else time.time_ns()
        for name, message in messages.items():
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(now_ns, 10**9)
            if name in self.out:
                self.late.append((self.ticks + 8 * (name == "gps/fix"), name, message))
        for _, name, message in (each for each in self.late if each[0] <= self.ticks):
            self.out[name].publish(message)
        self.late = [each for each in self.late if each[0] > self.ticks]


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Robot())
