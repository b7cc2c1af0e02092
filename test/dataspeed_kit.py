"""A vehicle with a Dataspeed kit, in real time, as the vendor's driver describes it. It shares no code with ours.

It coasts when it is disabled or its commands stop, creeps in gear, and never clears the echo of a shift. It has no
simulator services, its reports come at 20 Hz, and its lidar hangs upside down on the bumper and sees 180 degrees.
A test changes its attributes with JSON on `kit/set` or in KIT, and reads its true state as JSON on `kit/state`.
"""

import cmath
import json
import math
import os
import time
from contextlib import suppress

PARK, REVERSE, DRIVE, LOW = 1, 2, 4, 5
UNSUPPORTED, SHIFT_IN_PROGRESS, VEHICLE_SPEED = 2, 3, 6
TIMEOUT_S, SHIFT_S, ROLLING_MPS2, CREEP_MPS, BRAKES_MPS2 = 0.1, 0.6, 0.15, 0.4, 4.0
LIDAR_AHEAD_M, RAYS = 3.45, 271
MOUNT = f"scan_mount: {{ahead_m: {LIDAR_AHEAD_M}, upside_down: true}}"


class Vehicle:
    def __init__(self):
        self.place, self.yaw, self.speed, self.curvature = 40 + 24j, 1.5708, 0.0, 0.0  # The small farm's home
        self.gear, self.echo, self.reject, self.shift_ends = PARK, 0, 0, None
        self.system_enabled, self.commands = False, {}
        self.rejects, self.has_low, self.armed, self.fix, self.lidar, self.pole = 0, True, True, "good", "good", None

    def command(self, part, now, enable, value, decel=0.0):
        self.commands[part] = (now, enable and self.system_enabled, value, decel)

    def obeyed(self, part, now):
        at, enable, value, decel = self.commands.get(part, (0, False, 0, 0))
        return (value, decel) if enable and self.system_enabled and now - at < TIMEOUT_S else None

    def shift(self, gear, now):
        if not gear or not self.system_enabled or gear == self.gear:
            return
        if self.shift_ends:
            self.reject = SHIFT_IN_PROGRESS
            return
        lacks = gear == LOW and not self.has_low
        self.echo, self.reject = gear, self.rejects or UNSUPPORTED * lacks or VEHICLE_SPEED * (abs(self.speed) > 0.1)
        self.shift_ends = None if self.reject else now + SHIFT_S

    def move(self, now, dt):
        if self.shift_ends and now > self.shift_ends:
            self.gear, self.reject, self.shift_ends = self.echo, 0, None
        direction = {REVERSE: -1, DRIVE: 1, LOW: 1}.get(self.gear, 0)
        target, rate = direction * CREEP_MPS, ROLLING_MPS2
        if ulc := self.obeyed("ulc", now):
            target = ulc[0] if ulc[0] * direction > 0 and not self.shift_ends else 0.0
            rate = 1.5 if abs(target) > abs(self.speed) else min(ulc[1] or 2.0, BRAKES_MPS2)
        self.speed += max(-rate * dt, min(rate * dt, target - self.speed))
        if steering := self.obeyed("steering", now):
            self.curvature += max(-0.1 * dt, min(0.1 * dt, steering[0] - self.curvature))
        self.place += cmath.rect(self.speed * dt, self.yaw)
        self.yaw += self.speed * dt * self.curvature

    def ranges(self):
        """From the vehicle's left to its right, since the lidar is upside down. A pole is 1.4 m thick."""
        if self.lidar != "good":
            return [float(self.lidar)] * RAYS
        ranges = [math.inf] * RAYS
        for ray in range(RAYS if self.pole else 0):
            heading = cmath.rect(1, self.yaw + math.pi / 2 - ray * math.pi / (RAYS - 1))
            pole = (complex(*self.pole) - self.place - cmath.rect(LIDAR_AHEAD_M, self.yaw)) / heading
            if abs(pole.imag) < 0.7 and 0 < (range_m := pole.real - math.sqrt(0.7**2 - pole.imag**2)) < 20:
                ranges[ray] = range_m
        return ranges


def main():
    import rclpy
    from nav_msgs.msg import Odometry
    from rclpy.executors import ExternalShutdownException
    from sensor_msgs.msg import LaserScan, NavSatFix
    from std_msgs.msg import Bool, Empty, String

    from acres_msgs import msg as dbw

    rclpy.init()
    node, vehicle, now, publishers = rclpy.create_node("kit"), Vehicle(), time.monotonic, {}
    vars(vehicle).update(json.loads(os.environ.get("KIT", "{}")))
    for kind, name, callback in (
        (Empty, "vehicle/enable", lambda _: setattr(vehicle, "system_enabled", True)),
        (Empty, "vehicle/disable", lambda _: setattr(vehicle, "system_enabled", False)),
        (dbw.SteeringCmd, "vehicle/steering/cmd", lambda m: vehicle.command("steering", now(), m.enable, m.cmd)),
        (dbw.UlcCmd, "vehicle/ulc/cmd", lambda m: vehicle.command("ulc", now(), m.enable, m.cmd, m.limit_decel)),
        (dbw.GearCmd, "vehicle/gear/cmd", lambda m: vehicle.shift(m.cmd.value, now())),
        (String, "kit/set", lambda m: vars(vehicle).update(json.loads(m.data))),
    ):
        node.create_subscription(kind, name, callback, 1)
    odometry, started = Odometry(child_frame_id="base_link"), now()
    moved = started

    def tick():
        nonlocal moved
        vehicle.move(now(), min(now() - moved, 0.1))
        moved, pose, ulc = now(), odometry.pose.pose, vehicle.obeyed("ulc", now())
        if vehicle.fix == "good":
            pose.position.x, pose.position.y = vehicle.place.real, vehicle.place.imag
            pose.orientation.z, pose.orientation.w = math.sin(vehicle.yaw / 2), math.cos(vehicle.yaw / 2)
        odometry.pose.covariance[0] = 1e6 if vehicle.fix == "variance" else 4e-4
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = vehicle.speed, vehicle.speed * vehicle.curvature
        gear, fix = dbw.GearReport(), NavSatFix()
        gear.gear.value, gear.cmd.value, gear.reject.value = vehicle.gear, vehicle.echo, vehicle.reject
        fix.status.status = -1 if vehicle.fix == "status" else 2
        fix.longitude, fix.latitude = 11 + pose.position.x / 74625.4, 48 + pose.position.y / 111190.3
        scan = LaserScan(angle_min=-math.pi / 2, angle_max=math.pi / 2, range_min=0.1, range_max=20.0)
        scan.angle_increment, scan.ranges, scan.header.frame_id = math.pi / (RAYS - 1), vehicle.ranges(), "laser"
        wheel_deg = math.atan(vehicle.curvature * 2.87) * 690
        state = {"speed": vehicle.speed, "gear": vehicle.gear, "reject": vehicle.reject, "y": vehicle.place.imag}
        for name, message in {
            "vehicle/steering/report": dbw.SteeringReport(steering_wheel_angle=wheel_deg, enabled=bool(ulc)),
            "vehicle/gear/report": gear,
            "vehicle/ulc/report": dbw.UlcReport(vel_meas=vehicle.speed, enabled=bool(ulc)),
            "vehicle/brake/report": dbw.BrakeReport(comms_loss_armed=vehicle.armed),
            "vehicle/dbw_enabled": Bool(data=vehicle.system_enabled),
            "vehicle/gps/fix": fix,
            "scan": scan,
            "vehicle/odom": odometry,
            "kit/state": String(data=json.dumps(state | {"is_braking": bool(ulc) and ulc[0] == 0})),
        }.items():
            if hasattr(message, "header"):
                message.header.stamp = node.get_clock().now().to_msg()
            publishers[name] = publishers.get(name) or node.create_publisher(type(message), name, 2)
            publishers[name].publish(message)

    node.create_timer(0.05, tick)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
