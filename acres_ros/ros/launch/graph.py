"""The one description of each graph, for `acres launch` and `ros2 launch` alike."""

import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from acres_ros.control.drivers.base import EXTERNAL_DRIVER
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.logs.excerpts import Excerpt
from acres_ros.logs.reader import LogReader
from acres_ros.logs.resuming import with_earlier_arguments
from acres_ros.ros.bridge.contract import contract_of
from acres_ros.ros.environment import MISSION, SIMULATOR, claim_domain, ros_environment
from acres_ros.ros.gazebo.install import require_gazebo
from acres_ros.ros.launch.monitor import LaunchMonitor
from acres_ros.ros.launch_state import VARIABLE, LaunchState
from acres_ros.ros.nodes.live_view import require_live_view
from acres_ros.runtime.arguments import AUTO, EXTERNAL, GAZEBO, IF_SCAN, Arguments
from acres_ros.runtime.farms import built_folder
from acres_ros.runtime.mission import Mission, graph_is_estimated
from acres_ros.runtime.replay_arguments import ReplayArguments
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import Settings, load_settings
from acres_ros.runtime.topics import CLOCK, DRIVER_TWIST, TWIST

_COUNTS = {1: "one process", 2: "two processes", 3: "three processes"}


class Process(NamedTuple):
    name: str
    command: list[str]


class Graph(NamedTuple):
    """When any process ends, the launcher tells the watch and stops the others."""

    processes: list[Process]
    environment: dict[str, str]
    shutdown_s: float
    monitor: LaunchMonitor


def _groups(nodes: Sequence[str], is_composed: bool, is_real_time: bool) -> dict[str, Sequence[str]]:
    """The nodes of each process. In real time, a driver that hangs must not keep the gear manager from braking."""
    if len(nodes) == 1 or not is_composed:
        return {name.strip("/").replace("/", "_"): [name] for name in nodes}
    if nodes[0] == "gazebo_sim":  # The bridge blocks its process while it waits for a step.
        return {nodes[0]: nodes[:1]} | _groups(nodes[1:], is_composed, is_real_time)
    if not is_real_time:
        return {"acres_graph": nodes}
    of_vehicle = [nodes[0], *(name for name in nodes if name in ("estimator", "gear_manager"))]
    return {"acres_vehicle": of_vehicle, "acres_graph": [name for name in nodes if name not in of_vehicle]}


def _graph(
    nodes: Sequence[str],
    arguments: Arguments | ReplayArguments,
    settings: Settings,
    resources: ExitStack,
    roles: Sequence[str] = (MISSION, SIMULATOR),
    mission: Mission | None = None,
) -> Graph:
    remappings = contract_of(arguments, settings).remappings() if isinstance(arguments, Arguments) else []
    if arguments.foxglove:
        require_live_view(settings.graph.foxglove_port)
    environment, domain = ros_environment(), claim_domain(resources, arguments.namespace, roles)
    folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="acres_ros-")))
    if isinstance(arguments, Arguments):
        LaunchState(folder).farm = str(built_folder(arguments.farm, settings.for_the_farm()))
    # In JSON every text is quoted, or ROS would read the field 3 as an integer and 22E5 as a float.
    values = arguments.model_dump()
    parameters = folder / "parameters.yaml"
    parameters.write_text(json.dumps({"/**": {"ros__parameters": values}}, ensure_ascii=False), encoding="utf-8")
    ros_arguments = ["--ros-args", "--params-file", str(parameters), "--disable-external-lib-logs", *remappings]
    ros_arguments += ["-r", f"/{CLOCK.name}:={CLOCK.name}"]  # With use_sim_time, a node follows its namespace's clock.
    if arguments.namespace:
        ros_arguments += ["-r", f"__ns:=/{arguments.namespace}"]
    is_real_time = isinstance(arguments, Arguments) and arguments.is_real_time
    groups = _groups(nodes, getattr(arguments, "composed", False), is_real_time)
    where = "in a process each" if len(groups) == len(nodes) else f"in {_COUNTS[len(groups)]}"
    what = f"{len(nodes)} nodes {where}" if nodes[1:] else nodes[0]
    say(f"starting {what}, in ROS domain {domain}")
    python = [sys.executable, "-P", "-m", "acres_ros.ros.process"]
    return Graph(
        [Process(name, [*python, *group, *ros_arguments]) for name, group in groups.items()],
        environment | {"ROS_DOMAIN_ID": str(domain), VARIABLE: str(folder)},
        settings.graph.shutdown_s + (2 * settings.graph.real_time.stop_within_s if is_real_time else 0.0),
        LaunchMonitor(LaunchState(folder), list(groups)[-1], mission),
    )


def _nodes_of(mission: Mission) -> list[str]:
    """Gazebo and the vehicle's come first, and the recorder last. Those of a team's machines have their namespaces."""
    arguments = mission.arguments

    def of_each(choose: Callable[[Mission], str]) -> list[str]:
        names = ((own.machine, name) for own in mission.members if (name := choose(own)))
        return [str(PurePosixPath("/", arguments.namespace, own, name)) if own else name for own, name in names]

    nodes = ["sim_bridge" if arguments.is_external else "acres_sim"]
    nodes += of_each(lambda own: "estimator" if graph_is_estimated(own.arguments, own.settings) else "")
    if arguments.serve:
        nodes.append("mission_server")
    if arguments.is_shielded:
        nodes += of_each(lambda _: "shield")
    if arguments.recovers:
        nodes.append("recovery_harness")
    nodes.append("route_planner")
    nodes += of_each(lambda own: "twist_driver" if own.arguments.driver == EXTERNAL_DRIVER else "reference_driver")
    return [
        *(["gazebo_sim"] if arguments.sim == GAZEBO else []),
        *nodes,
        *of_each(lambda _: "gear_manager"),
        "mission_tracker",
        "evaluation_recorder",
    ]


def _is_shielded_by_default(arguments: Arguments, settings: Settings) -> bool:
    """A robot that may be real, and has no kit that would let a person take over."""
    is_open = arguments.shield == AUTO and not arguments.is_shielded
    return is_open and arguments.is_real_time and contract_of(arguments, settings).takes_twist


def mission_graph(arguments: Arguments, resources: ExitStack) -> Graph:
    """Checks the arguments and builds the farm, so that bad input starts no node. Close `resources` after the graph."""
    if arguments.bridge and arguments.sim != EXTERNAL:
        raise BadInput("A bridge file is for an external simulator. Add sim:=external.")
    if arguments.sim == GAZEBO:
        require_gazebo()
    mission = resolve(arguments := with_earlier_arguments(arguments), in_graph=True)
    if _is_shielded_by_default(arguments, mission.settings):
        mission = resolve(arguments := arguments.model_copy(update={"shield": IF_SCAN}), in_graph=True)
    for policy in (own.policy for own in mission.members if own.policy and "camera" in own.policy.observations):
        raise BadInput(f"No topic carries the camera, which the driver {policy.name!r} asks for. Use `acres run`.")
    for own in (own for own in mission.members if own.arguments.driver == EXTERNAL_DRIVER):
        wanted = (topic.of(own.machine).name for topic in (*own.wiring.requests, own.wiring.driver_state) if topic)
        say(f"the graph will wait for your driver's requests on {', '.join(wanted)}")
        twist = (
            DRIVER_TWIST if arguments.is_external and contract_of(arguments, mission.settings).takes_twist else TWIST
        )
        say(f"a Twist on {twist.of(own.machine).name} will do for the steering, the gear and the speed")
    filled = mission.arguments.model_copy(update={"fields": arguments.fields} if arguments.serve else {})
    roles = [MISSION] if arguments.sim == EXTERNAL else [MISSION, SIMULATOR]
    return _graph(_nodes_of(mission), filled, mission.settings, resources, roles, mission)


def _alone(node: str, role: str, arguments: Arguments, resources: ExitStack) -> Graph:
    mission = resolve(arguments, in_graph=True)
    if mission.team:
        raise BadInput("The bridge takes one vehicle, so this command takes only one machine.")
    filled = mission.arguments.model_copy(update={"sim": EXTERNAL, "serve": False, "foxglove": False})
    return _graph([node], filled, mission.settings, resources, [role])


def sim_graph(arguments: Arguments, resources: ExitStack) -> Graph:
    return _alone("acres_sim", SIMULATOR, arguments, resources)


def check_graph(arguments: Arguments, resources: ExitStack) -> Graph:
    return _alone("bridge_check", MISSION, arguments, resources)


def replay_graph(arguments: ReplayArguments, resources: ExitStack) -> Graph:
    Excerpt(LogReader(Path(arguments.log)), arguments).check()
    return _graph(["replayer"], arguments, load_settings(), resources)
