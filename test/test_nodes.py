"""What a ROS developer expects of each node."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from graph_support import running
from support import needs_ros

from acres_ros.ros.executable import NODES, main
from acres_ros.runtime import topics

pytestmark = needs_ros
BIN = Path(sys.executable).parent
EXECUTABLES = sorted(NODES.keys() - {"bridge_check"})  # That one is `acres bridge check`.


@pytest.mark.parametrize("name", EXECUTABLES)
def test_a_node_answers_help_and_is_two_classes_from_rclpy(name, monkeypatch, capsys, ros_environment):
    from rclpy.node import Node

    from acres_ros.ros.process import node_class

    monkeypatch.setattr(sys, "argv", [str(BIN / name), "--help"])
    assert main() == 0
    shown = capsys.readouterr().out
    assert f"ros2 run acres_ros {name}" in shown and NODES[name].summary in shown and "namespace:=" in shown
    assert node_class(name).__mro__.index(Node) == 2


def test_the_packages_executables_are_its_nodes():
    """`ros2 pkg executables` lists this folder."""
    assert sorted(path.name for path in (BIN.parent / "lib" / "acres_ros").iterdir()) == EXECUTABLES


def test_the_gear_manager_loads_no_farm_and_no_planner(ros_environment):
    script = """
import json, sys, rclpy
from acres_ros.ros.process import node_class
rclpy.init(args=["--ros-args", "-p", "farm:=no_such_farm"])
node_class("gear_manager")().on_open()
print(json.dumps(list(sys.modules)))
"""
    modules = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    planning = [name for name in modules if name.startswith(("acres_ros.farm.", "acres_ros.routing."))]
    assert [name for name in planning if not name.endswith(".settings")] == ["acres_ros.routing.route"]
    assert not {"acres_ros.farm.store", "acres_ros.runtime.mission", "matplotlib", "ortools", "pyproj"} & {*modules}


def test_publishing_on_a_topic_that_was_never_offered_is_an_error(probe):
    from acres_ros.ros.nodes.base import AcresNode

    node = AcresNode("forgetful")
    with pytest.raises(LookupError, match="forgetful publishes on clock, which it has not offered"):
        node.send({topics.CLOCK: b""})
    node.destroy_node()


def test_the_driver_declares_typed_and_described_parameters_and_follows_the_simulations_clock(tiny_file, probe):
    from rcl_interfaces.msg import ParameterType
    from rclpy.parameter_client import AsyncParameterClient

    given = [f"farm:={tiny_file}", "driver:=precise", "rate:=2", "precise.cruise_mps:=3", "use_sim_time:=true"]
    with running(BIN / "reference_driver", "--ros-args", *(word for pair in given for word in ("-p", pair))):
        client = AsyncParameterClient(probe.node, "reference_driver")
        probe.until(lambda: client.services_are_ready() and probe.node.count_publishers("/driver/ulc/cmd"))
        probe.spin(0.3)  # A server drops its answer to a client that it has not matched yet.
        names = probe.result(client.list_parameters()).result.names
        described = dict(zip(names, probe.result(client.describe_parameters(names)).descriptors, strict=True))
        values = dict(zip(names, probe.result(client.get_parameters(names)).values, strict=True))
        assert probe.node.count_subscribers("/clock") == 1
    ours = {name: each for name, each in described.items() if name != "use_sim_time"}
    assert all(each.description and each.read_only and not each.dynamic_typing for each in ours.values())
    assert [described[name].type for name in ("fields", "seed", "rate", "serve", "driver.lookahead_s")] == [
        ParameterType.PARAMETER_STRING,
        ParameterType.PARAMETER_INTEGER,
        ParameterType.PARAMETER_DOUBLE,
        ParameterType.PARAMETER_BOOL,
        ParameterType.PARAMETER_DOUBLE,
    ]
    assert [values[name].double_value for name in ("rate", "precise.cruise_mps", "driver.lookahead_s")] == [2, 3, 1.2]


def test_a_node_tells_of_bad_input_through_its_logger(ros_environment):
    done = subprocess.run([BIN / "gear_manager", "--ros-args", "-p", "gears.standstil_mps:=1"], capture_output=True)
    assert done.returncode == 2
    assert b"[ERROR]" in done.stderr and b"[gear_manager]: Unknown config key 'gears.standstil_mps'" in done.stderr
