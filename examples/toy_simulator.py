"""The smallest simulator that meets the bridge contract (docs/bridge.md): a kinematic bicycle, with no ledger.

    eval "$(acres env)"
    python examples/toy_simulator.py &
    acres launch scouting sim:=external

It imports nothing from acres_ros. Its flags choose other message packages, as a bridge file does.
"""

import argparse
import math
from contextlib import suppress
from importlib import import_module
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

STEP_NS = 20_000_000  # Of the physics
WHEELBASE_M, WHEEL_DEG_PER_RAD = 2.87, 690.0
MAX_CURVATURE, CURVATURE_RATE, ACCEL_MPS2, COASTING_MPS2 = 0.2, 0.15, 2.0, 0.3
OK, INCORRECT_STATE, PLAYING = 1, 3, 1
NO_GEAR, PARK, REVERSE, DRIVE = 0, 1, 2, 4


def towards(value: float, target: float, most: float) -> float:
    return value + max(-most, min(most, target - value))


class ToySimulator(Node):
    def __init__(self, drive_by_wire: str, simulation: str, substeps: int) -> None:
        super().__init__("toy_simulator")
        self.dbw, services = import_module(f"{drive_by_wire}.msg"), import_module(f"{simulation}.srv")
        self.substeps, self.playing, self.start = substeps, False, PoseStamped().pose
        self.commands: dict[str, Any] = {}
        self.reports = {}
        for part in ("steering", "gear", "ulc"):
            command, report = (getattr(self.dbw, part.title() + kind) for kind in ("Cmd", "Report"))
            self.create_subscription(command, f"vehicle/{part}/cmd", lambda m, p=part: self.commands.update({p: m}), 1)
            self.reports[part] = self.create_publisher(report, f"vehicle/{part}/report", 10)
        self.odometry = self.create_publisher(Odometry, "vehicle/odom", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(PoseStamped, "sim/start_pose", lambda m: setattr(self, "start", m.pose), latched)
        # This executor runs subscriptions before services, so a step sees the commands that came before it.
        self.create_service(services.StepSimulation, "step_simulation", self.on_step)
        self.create_service(services.ResetSimulation, "reset_simulation", self.on_reset)
        self.create_service(services.SetSimulationState, "set_simulation_state", self.on_state)
        self.create_timer(substeps * STEP_NS / 1e9, lambda: self.playing and self.advance(1))
        self.park()

    def park(self) -> None:
        self.x_m, self.y_m = self.start.position.x, self.start.position.y
        self.yaw_rad = 2 * math.atan2(self.start.orientation.z, self.start.orientation.w)
        self.time_ns, self.speed_mps, self.curvature, self.gear = 0, 0.0, 0.0, PARK
        self.commands.clear()

    def move(self, dt_s: float) -> None:
        steering, gear, ulc = (self.commands.get(part) for part in ("steering", "gear", "ulc"))
        if gear and gear.cmd.value != NO_GEAR and self.speed_mps == 0:
            self.gear = gear.cmd.value
        if steering and steering.enable:
            wanted = towards(0.0, steering.cmd, MAX_CURVATURE)
            self.curvature = towards(self.curvature, wanted, CURVATURE_RATE * dt_s)
        direction = -1 if self.gear == REVERSE else int(self.gear >= DRIVE)
        if ulc and ulc.enable:
            self.speed_mps = towards(self.speed_mps, ulc.cmd if ulc.cmd * direction > 0 else 0.0, ACCEL_MPS2 * dt_s)
        else:  # A kit that is not enabled does not brake.
            self.speed_mps = towards(self.speed_mps, 0.0, COASTING_MPS2 * dt_s)
        self.x_m += self.speed_mps * dt_s * math.cos(self.yaw_rad)
        self.y_m += self.speed_mps * dt_s * math.sin(self.yaw_rad)
        self.yaw_rad += self.speed_mps * dt_s * self.curvature

    def advance(self, steps: int) -> None:
        for _ in range(steps * self.substeps):
            self.move(STEP_NS / 1e9)
            self.time_ns += STEP_NS
        for publisher, message in self.messages().items():
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(self.time_ns, 10**9)
            publisher.publish(message)

    def messages(self) -> dict[Any, Any]:
        odometry, gear = Odometry(child_frame_id="base_footprint"), self.dbw.GearReport()
        odometry.header.frame_id, pose = "map", odometry.pose.pose
        pose.position.x, pose.position.y = self.x_m, self.y_m
        pose.orientation.z, pose.orientation.w = math.sin(self.yaw_rad / 2), math.cos(self.yaw_rad / 2)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = self.speed_mps, self.speed_mps * self.curvature
        gear.gear.value, wheel_deg = self.gear, math.atan(self.curvature * WHEELBASE_M) * WHEEL_DEG_PER_RAD
        return {
            self.odometry: odometry,
            self.reports["gear"]: gear,
            self.reports["steering"]: self.dbw.SteeringReport(steering_wheel_angle=wheel_deg, enabled=True),
            self.reports["ulc"]: self.dbw.UlcReport(vel_meas=self.speed_mps, enabled=True),
        }

    def on_step(self, request: Any, response: Any) -> Any:
        response.result.result = INCORRECT_STATE if self.playing else OK
        if not self.playing:
            self.advance(request.steps)
        return response

    def on_reset(self, _: Any, response: Any) -> Any:
        self.park()
        self.advance(0)
        response.result.result = OK
        return response

    def on_state(self, request: Any, response: Any) -> Any:
        self.playing, response.result.result = request.state.state == PLAYING, OK
        return response


def main(kind: type[ToySimulator] = ToySimulator) -> None:
    parser = argparse.ArgumentParser(description="A toy simulator for the acres_ros bridge.")
    parser.add_argument("--drive-by-wire", default="acres_msgs", help="or ds_dbw_msgs")
    parser.add_argument("--simulation", default="acres_msgs", help="or simulation_interfaces")
    parser.add_argument("--substeps", type=int, default=5, help="of 20 ms, in each step of the service")
    flags, ros_arguments = parser.parse_known_args()
    rclpy.init(args=ros_arguments)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(kind(flags.drive_by_wire, flags.simulation, flags.substeps))


if __name__ == "__main__":
    main()
