"""Real rclpy nodes over Fast DDS, on loopback."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack

import psutil
import pytest
from graph_support import launched, messages_in, process_of
from support import ACRES, MISSION, acres, needs_ros, result_in

from acres_ros.core.errors import BadInput
from acres_ros.ros.environment import claim_domain

pytestmark = needs_ros


@pytest.mark.release
def test_two_graphs_at_once_each_agree_with_the_batch_to_the_bit(batch_run, small_file, tmp_path):
    """One is composed and the other is not. They share a domain, and a namespace keeps them apart."""
    one, other = ({**MISSION, "farm": small_file, "out": tmp_path / name} for name in ("one", "other"))
    with launched(**one, composed=False) as first, launched(**other, namespace="farm/b") as second:
        assert (first.wait(300), second.wait(300)) == (0, 0)
    for out in (one["out"], other["out"]):
        assert result_in(out) == result_in(batch_run)
        assert result_in(out)["fields"] == ["3", "22E5", "1.0"]
        assert messages_in(out) == messages_in(batch_run)


def test_launches_take_a_free_domain_or_refuse_a_taken_one(monkeypatch):
    with ExitStack() as held:
        claim_domain(held)
        with pytest.raises(BadInput, match="Another mission is running"):
            claim_domain(held, roles=["mission"])
        monkeypatch.delenv("ROS_DOMAIN_ID")
        assert len({claim_domain(held) for _ in range(3)}) == 3


@pytest.mark.release
def test_the_cross_check_finds_no_difference(small_file, tmp_path):
    done = acres("eval", "crosscheck", "--farm", small_file, "--fields=1.0", "--condition=wet", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    rows = json.loads((tmp_path / "report.json").read_bytes())["rows"]
    assert [(row["Graph"], row["J (J)"], row["First differing step"]) for row in rows] == [
        ("composed", "0", "none"),
        ("processes", "0", "none"),
    ]


@pytest.mark.release
def test_acre_is_scouted_with_one_process_a_node(acre, shared, tmp_path):
    farm = shared / "farms" / "acre.geojson"
    done = acres("launch", "scouting", f"farm:={farm}", "fields:=22B,10C,3", f"out:={tmp_path}", "composed:=false")
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path)["coverage"] >= 0.95


@pytest.mark.parametrize("composed", [True, False])
@pytest.mark.release
def test_ctrl_c_leaves_a_readable_log_and_no_process(batch_run, small_file, tmp_path, composed):
    command = [
        ACRES,
        "launch",
        "scouting",
        f"farm:={small_file}",
        f"out:={tmp_path}",
        "rate:=5",
        f"composed:={composed}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as launcher:
        next(line for line in launcher.stderr if line.startswith("scouting:"))
        time.sleep(1)
        nodes = psutil.Process(launcher.pid).children()
        addresses = {connection.laddr.ip for node in nodes for connection in node.net_connections()}
        os.killpg(launcher.pid, signal.SIGINT)
        assert "Traceback" not in launcher.stderr.read()
    assert (launcher.returncode, len(nodes), addresses) == (130, 1 if composed else 6, {"127.0.0.1"})
    assert not any(node.is_running() for node in nodes)
    result = result_in(tmp_path)
    assert result["status"] == "interrupted"
    assert messages_in(tmp_path)[-1][1] == round(result["time_s"] * 1e9) > 0


NODES = ["acres_sim", "route_planner", "reference_driver", "gear_manager", "mission_tracker", "evaluation_recorder"]


@pytest.mark.parametrize("node", NODES)
@pytest.mark.release
def test_a_killed_node_is_named_and_leaves_a_log_a_result_and_no_process(batch_run, small_file, tmp_path, node):
    with launched(farm=small_file, out=tmp_path, composed=False, rate=20) as launcher:
        time.sleep(1.5)
        nodes = psutil.Process(launcher.pid).children()
        process_of(launcher, node).kill()
        assert launcher.wait(10) == 1
        said = launcher.stderr.read()
    assert f"error: {node} was killed" in said
    assert "Traceback" not in said
    assert not any(process.is_running() for process in nodes)
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert (result["status"], result["success"], result["reason"].split()[0]) == ("node_failed", False, node)
    assert 0 <= messages_in(tmp_path)[-1][1] / 1e9 - result["time_s"] < 0.11 < result["time_s"]
