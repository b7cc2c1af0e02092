"""The nodes by name, and the entry point of each one's own executable, for `ros2 run`."""

import sys
from pathlib import Path
from typing import NamedTuple

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.stopping import Exit
from acres_ros.ros.environment import require_rclpy
from acres_ros.runtime.arguments import Named


class NodeEntry(NamedTuple):
    place: str  # Its class, as `module:Class` within acres_ros.ros.nodes
    summary: str


NODES = {
    "acres_sim": NodeEntry("acres_sim:SimulatorNode", "Simulates the vehicle, its sensors and the farm."),
    "sim_bridge": NodeEntry("sim_bridge:SimBridgeNode", "Connects the graph to an external simulator or a vehicle."),
    "gazebo_sim": NodeEntry("gazebo_sim:GazeboNode", "Runs Gazebo as the outside simulator of a bridge."),
    "twist_driver": NodeEntry("twist_driver:TwistDriverNode", "Turns your driver's cmd_vel into requests."),
    "bridge_check": NodeEntry("bridge_check:BridgeCheckNode", "Tries a simulator against the bridge contract."),
    "estimator": NodeEntry("estimator:EstimatorNode", "Fuses the fix, the gyro and the wheels into the odometry."),
    "route_planner": NodeEntry("supervisors:RoutePlannerNode", "Plans each mission, and publishes its routes."),
    "recovery_harness": NodeEntry("supervisors:RecoveryHarnessNode", "Chooses a way on when the shield holds."),
    "reference_driver": NodeEntry("reference_driver:DriverNode", "Runs the driver that the mission names."),
    "shield": NodeEntry("shield:ShieldNode", "Slows or stops the vehicle for what the lidar sees."),
    "gear_manager": NodeEntry("gear_manager:GearManagerNode", "Shifts gears, and publishes the vehicle's commands."),
    "mission_tracker": NodeEntry("mission_tracker:MissionTrackerNode", "Judges the mission from the truth."),
    "evaluation_recorder": NodeEntry("evaluation_recorder:RecorderNode", "Writes the log, result and report."),
    "mission_server": NodeEntry("mission_server:MissionServerNode", "Takes missions through the run_mission action."),
    "replayer": NodeEntry("replayer:ReplayerNode", "Plays a log onto the topics."),
}
RUN_PLUGINS = ("route_planner", "reference_driver", "recovery_harness")
OUTSIDE_THE_LOOP = ("evaluation_recorder", "mission_server")  # A driver may wait for any other, even the tracker.
OF_A_MACHINE = ("estimator", "shield", "reference_driver", "twist_driver", "gear_manager")  # A team has these for each.


def _help(name: str) -> str:
    from acres_ros.runtime.replay_arguments import ReplayArguments
    from acres_ros.runtime.task import DEFAULT_TASK, load_task

    kind: type[Named] = ReplayArguments if name == "replayer" else load_task(DEFAULT_TASK).arguments
    lines = [
        f"Usage: ros2 run acres_ros {name} --ros-args -p NAME:=VALUE ...",
        "",
        NODES[name].summary,
        "",
        "Parameters:",
    ]
    for key, field in kind.model_fields.items():
        lines += [f"  {key}:={'' if field.is_required() else field.default}", f"      {field.description}"]
    if kind is not ReplayArguments:
        lines += [
            "",
            "Give every node of a graph the same parameters. `acres launch TASK --help` lists those of another task.",
            "A parameter such as driver.cruise_mps changes that setting of the config file.",
        ]
    return "\n".join(lines)


def main() -> int:
    name = Path(sys.argv[0]).name
    if {"--help", "-h"} & set(sys.argv[1:]):
        print(_help(name))
        return Exit.SUCCESS
    try:
        require_rclpy()
    except BadInput as error:
        say(f"error: {error}")
        return Exit.BAD_INPUT
    from acres_ros.ros.process import run_nodes

    return run_nodes([name])
