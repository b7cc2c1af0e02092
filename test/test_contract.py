"""Every task with every driver that applies to it: the batch loop and the graph give the same log and result."""

import json
import sys
from itertools import product
from pathlib import Path

import pytest
from graph_support import messages_in, pairs, running
from report_support import data_of
from support import ROOT, acres, in_release, needs_ros, result_in

from acres_ros.control.drivers.base import driver_names, route_follower
from acres_ros.core.plugins import registered
from acres_ros.runtime.task import GROUP

pytestmark = pytest.mark.usefixtures("plugins")
MOWING = "mowing:Mowing"
# For each task: its further arguments, and a policy with the way in which that ends
TASKS = {
    "scouting": ({}, "plugin_drivers:Nothing", "complete"),
    "harvest": ({"level": "L0"}, "harvest_drivers:Watchful", "driver_failed"),
    MOWING: ({"deck_m": 4}, "plugin_drivers:Nothing", "complete"),
}


def drivers_of(task):
    needs_implement = task == "harvest"
    names = [name for name in driver_names(task) if route_follower(name, task).works_implement or not needs_implement]
    return [*names, TASKS[task][1]]


def test_every_task_is_under_contract():
    assert {*registered(GROUP), MOWING} == TASKS.keys()
    assert [len(drivers_of(task)) for task in TASKS] == [3, 2, 3]


def in_batch(task, out, **given):
    done = acres("run", task, *(f"--{name.replace('_', '-')}={value}" for name, value in given.items()), f"--out={out}")
    assert done.returncode in (0, 1), done.stderr
    return result_in(out)


def steps_in(folder):
    """The setup names the driver."""
    return [message for message in messages_in(folder) if message[0] != "/mission/setup"]


def cases_of(task):
    """The quick tests try the harvest here, and scouting below. The precise driver has a process for each node."""
    return [
        each if each == ("harvest", "reference") else in_release(*each) for each in product([task], drivers_of(task))
    ]


@needs_ros
@pytest.mark.parametrize(("task", "driver"), [case for task in TASKS for case in cases_of(task)])
def test_the_batch_loop_and_the_graph_agree_to_the_bit(task, driver, tiny_file, tmp_path):
    own, policy, ending = TASKS[task]
    given = {"farm": tiny_file, "driver": driver, "seed": 3, **own}
    result = in_batch(task, tmp_path / "batch", **given)
    assert (result["task"], result["status"]) == (task, ending if driver == policy else "complete")
    assert result["time_s"] > 20 and result["distance_m"] > 10 and result["collisions"] == 0

    done = acres("launch", task, *pairs(**given, composed=driver != "precise", out=tmp_path / "graph"))
    assert done.returncode == (not result["success"]), done.stderr
    assert result_in(tmp_path / "graph") == result
    assert messages_in(tmp_path / "graph") == messages_in(tmp_path / "batch")
    assert data_of(tmp_path / "graph") == data_of(tmp_path / "batch")


@needs_ros
@pytest.mark.parametrize("task", ["harvest", "scouting"])
@pytest.mark.release
def test_a_node_of_the_users_takes_the_place_of_the_driver(task, tiny_file, tmp_path, ros_environment):
    """Our own driver's executable stands in for theirs, as `ros2 run` would start it."""
    given = {"farm": tiny_file, **TASKS[task][0]}
    result = in_batch(task, tmp_path / "batch", **given)
    parameters = [word for pair in pairs(task=task, **given) for word in ("-p", pair)]
    graph = ["launch", task, *pairs(driver="external", out=tmp_path / "graph", **given)]
    with running(Path(sys.executable).with_name("reference_driver"), "--ros-args", *parameters):
        done = acres(*graph)
    assert done.returncode == 0 and "driver/ulc/cmd" in done.stderr, done.stderr
    assert ("driver/combine/cmd" in done.stderr) == (task == "harvest")
    external = {"driver": "external"}
    assert result_in(tmp_path / "graph") == result | external | {"machines": [result["machines"][0] | external]}
    assert steps_in(tmp_path / "graph") == steps_in(tmp_path / "batch")


def test_the_log_of_a_users_task_opens_only_if_the_user_names_its_class(tiny_file, tmp_path):
    result = in_batch(MOWING, tmp_path / "run", farm=tiny_file, deck_m=4)
    assert result["coverage"] > 0.9 and result["mown_ha"] == pytest.approx(result["coverage"] * 60 * 18 / 1e4, 0.01)
    refused = acres("replay", tmp_path / "run", "--rescore", "--out", tmp_path / "again")
    assert refused.returncode == 2 and f"{MOWING!r}, which is not installed" in refused.stderr
    done = acres("replay", tmp_path / "run", "--rescore", "--verify", "--task", MOWING, "--out", tmp_path / "again")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "again" / "result.json").read_bytes()) | {"wall_s": 0} == result | {"wall_s": 0}
    assert len((ROOT / "examples" / "mowing.py").read_text("utf-8").splitlines()) < 200


@needs_ros
@pytest.mark.parametrize(
    "given",
    [
        {"vehicle": "skid_robot", "driver": "precise"},
        in_release({"vehicle": "small_robot", "condition": "gnss_degraded", "recovery_mode": "classical"}),
        in_release({"vehicle": "tractor"}),
    ],
)
def test_they_agree_on_raw_sensors_too(given, tiny_file, tmp_path):
    result = in_batch("scouting", tmp_path / "batch", farm=tiny_file, **given)
    done = acres("launch", "scouting", *pairs(**given, farm=tiny_file, out=tmp_path / "graph"))
    assert (done.returncode, result_in(tmp_path / "graph")) == (0, result), done.stderr
    assert messages_in(tmp_path / "graph") == messages_in(tmp_path / "batch")
    assert acres("replay", tmp_path / "graph", "--verify").returncode == 0
