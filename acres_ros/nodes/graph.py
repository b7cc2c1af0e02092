"""The one description of each graph, for `acres launch` and `ros2 launch` alike."""

import json
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from acres_ros.core.errors import BadInput
from acres_ros.episode.settings import Settings, load_settings
from acres_ros.missions.arguments import EXTERNAL, GraphArguments, HarvestArguments, ReplayArguments
from acres_ros.missions.console import say
from acres_ros.missions.farms import built_folder
from acres_ros.missions.harvest.mission import DRIVERS, resolve_harvest
from acres_ros.missions.mission import Mission, resolve
from acres_ros.nodes.contract import read_contract
from acres_ros.nodes.interfaces import ros_environment
from acres_ros.nodes.live_view import require_live_view
from acres_ros.nodes.network import MISSION, SIMULATOR, claim_domain
from acres_ros.nodes.notes import VARIABLE, Notes
from acres_ros.nodes.watch import Watch
from acres_ros.wire.log_reader import LogReader

_STACK = ("route_planner", "reference_driver", "gear_manager", "mission_tracker", "evaluation_recorder")


class Process(NamedTuple):
    name: str
    command: list[str]


class Graph(NamedTuple):
    """When any process ends, the launcher tells the watch and stops the others."""

    processes: list[Process]
    environment: dict[str, str]
    shutdown_s: float
    watch: Watch


def _groups(nodes: Sequence[str], is_composed: bool, is_real_time: bool) -> dict[str, Sequence[str]]:
    """The nodes of each process. In real time, a driver that hangs must not keep the gear manager from braking."""
    if len(nodes) == 1 or not is_composed:
        return {name: [name] for name in nodes}
    if not is_real_time:
        return {"acres_graph": nodes}
    of_vehicle = [nodes[0], "gear_manager"]
    return {"acres_vehicle": of_vehicle, "acres_graph": [name for name in nodes if name not in of_vehicle]}


def _graph(
    nodes: Sequence[str],
    arguments: GraphArguments | ReplayArguments,
    settings: Settings,
    resources: ExitStack,
    roles: Sequence[str] = (MISSION, SIMULATOR),
    mission: Mission | None = None,
) -> Graph:
    remappings = read_contract(arguments.bridge).remappings() if isinstance(arguments, GraphArguments) else []
    if arguments.foxglove:
        require_live_view(settings.graph.foxglove_port)
    environment, domain = ros_environment(), claim_domain(resources, arguments.namespace, roles)
    folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="acres_ros-")))
    if isinstance(arguments, GraphArguments):
        Notes(folder).farm = str(built_folder(arguments.farm, settings.for_the_farm()))
    # Every value is quoted, or ROS would read the field 3 as an integer and 22E5 as a float.
    values = {name: str(value) for name, value in arguments if name in arguments.offered()}
    if isinstance(arguments, GraphArguments):
        values["task"] = arguments.TASK
    parameters = folder / "parameters.yaml"
    parameters.write_text(json.dumps({"/**": {"ros__parameters": values}}, ensure_ascii=False), encoding="utf-8")
    ros_arguments = ["--ros-args", "--params-file", str(parameters), "--disable-external-lib-logs", *remappings]
    if arguments.namespace:
        ros_arguments += ["-r", f"__ns:=/{arguments.namespace}"]
    is_real_time = isinstance(arguments, GraphArguments) and arguments.is_real_time
    groups = _groups(nodes, getattr(arguments, "composed", False), is_real_time)
    where = {1: "in one process", 2: "in two processes"}.get(len(groups), "in a process each")
    what = f"{len(nodes)} nodes {where}" if nodes[1:] else nodes[0]
    say(f"starting {what}, in ROS domain {domain}")
    python = [sys.executable, "-P", "-m", "acres_ros.nodes.process"]
    return Graph(
        [Process(name, [*python, *group, *ros_arguments]) for name, group in groups.items()],
        environment | {"ROS_DOMAIN_ID": str(domain), VARIABLE: str(folder)},
        settings.graph.shutdown_s + (2 * settings.graph.real_time.stop_within_s if is_real_time else 0.0),
        Watch(Notes(folder), list(groups)[-1], mission),
    )


def _filled(mission: Mission, arguments: GraphArguments, **changes: object) -> GraphArguments:
    return arguments.model_copy(update=dict(mission.arguments) | changes)


def scouting_graph(arguments: GraphArguments, resources: ExitStack) -> Graph:
    """Checks the arguments and builds the farm, so that bad input starts no node. Close `resources` after the graph."""
    if arguments.bridge and not arguments.is_external:
        raise BadInput("A bridge file is for an external simulator. Add sim:=external.")
    mission = resolve(arguments)
    vehicle, roles = ("sim_bridge", [MISSION]) if arguments.is_external else ("acres_sim", [MISSION, SIMULATOR])
    nodes = [
        vehicle,
        *["mission_server"] * arguments.serve,
        *["shield", "recovery_harness"] * mission.is_shielded,
        *(node for node in _STACK if (node, arguments.driver) != ("reference_driver", EXTERNAL)),
    ]
    if arguments.driver == EXTERNAL:
        say("the graph will wait for your driver's requests on driver/{steering,gear,ulc}/cmd")
    filled = _filled(mission, arguments, **({"fields": arguments.fields} if arguments.serve else {}))
    return _graph(nodes, filled, mission.settings, resources, roles, mission)


def harvest_graph(arguments: HarvestArguments, resources: ExitStack) -> Graph:
    if arguments.driver not in DRIVERS:
        raise BadInput(
            f"A harvest's graph has only the reference driver, not {arguments.driver!r}. "
            "Give your own to `acres run harvest` or `acres eval harvest`."
        )
    mission = resolve_harvest(arguments)
    nodes = ["acres_sim", *["shield"] * mission.is_shielded, *_STACK]
    return _graph(nodes, mission.arguments, mission.settings, resources, mission=mission)


def _alone(node: str, role: str, arguments: GraphArguments, resources: ExitStack) -> Graph:
    mission = resolve(arguments)
    filled = _filled(mission, arguments, sim=EXTERNAL, serve=False, foxglove=False)
    return _graph([node], filled, mission.settings, resources, [role])


def sim_graph(arguments: GraphArguments, resources: ExitStack) -> Graph:
    return _alone("acres_sim", SIMULATOR, arguments, resources)


def check_graph(arguments: GraphArguments, resources: ExitStack) -> Graph:
    return _alone("bridge_check", MISSION, arguments, resources)


def replay_graph(arguments: ReplayArguments, resources: ExitStack) -> Graph:
    LogReader(Path(arguments.log))
    return _graph(["replayer"], arguments, load_settings(), resources)
