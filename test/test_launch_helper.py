"""The part of the launch files that needs no `launch`, under a Python that sees only the standard library."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import ROOT, needs_ros, result_in

from acres_ros.tasks.harvest.arguments import HarvestArguments

BARE_PYTHON = [sys.executable, "-I", "-S", "-c"]
LOAD = "import json, os, runpy, subprocess, sys; globals().update(runpy.run_path(sys.argv[1]))\n"


def install_launch_folder(prefix):
    (folder := prefix / "share" / "acres_ros" / "launch").mkdir(parents=True)
    (folder / "helper_process.py").write_bytes((ROOT / "launch" / "helper_process.py").read_bytes())
    return folder / "helper_process.py"


@pytest.fixture
def as_from_a_wheel(tmp_path):
    (tmp_path / "bin").symlink_to(Path(sys.executable).parent)
    return install_launch_folder(tmp_path)


def bare(script, *words, **env):
    command = [*BARE_PYTHON, LOAD + script, *map(str, words)]
    env = os.environ | {"PATH": os.defpath, "VIRTUAL_ENV": ""} | env
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, check=False)


def test_a_workspace_built_by_a_python_without_our_libraries_uses_the_active_venv(tmp_path):
    helper, script = install_launch_folder(tmp_path), tmp_path / "lib" / "acres_ros" / "acres"
    script.parent.mkdir(parents=True)
    script.write_text(f"#!{sys.executable} -IS\nfrom acres_ros.cli.main import main\nmain()\n")
    script.chmod(0o755)
    show = "print(json.dumps(find_helper('harvest')[1]))"
    refused = bare(show, helper)
    assert refused.returncode == 2 and "activate the venv" in refused.stderr
    assert refused.stderr.startswith("ModuleNotFoundError")
    found = bare(show, helper, VIRTUAL_ENV=sys.prefix)
    arguments = json.loads(found.stdout)
    assert found.stderr == ""
    assert list(arguments) == list(HarvestArguments.offered())
    assert arguments["level"] == {"default_value": "L1", "description": "L0, L1, L2, L3 or held_out"}
    assert arguments["composed"]["default_value"] == "False"


def test_a_bad_argument_is_refused_before_there_is_a_graph(as_from_a_wheel):
    done = bare("Helper(find_helper('scouting')[0]).prepare({'seed': 'x'}); print('a graph')", as_from_a_wheel)
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("error: Bad argument seed")


@needs_ros
@pytest.mark.release
def test_the_nodes_run_and_leave_a_result_and_no_process_when_the_launch_is_killed(
    as_from_a_wheel, batch_run, small_file, tmp_path
):
    script = """
helper = Helper(find_helper('scouting')[0])
graph = helper.prepare(json.loads(sys.argv[2]))
(command,) = graph['commands'].values()
helper.ask({'started': subprocess.Popen(command, env=os.environ | graph['environment']).pid})
sys.stdin.read()
"""
    arguments = {"farm": str(small_file), "out": str(tmp_path / "out"), "rate": "5", "composed": "true"}
    command = [*BARE_PYTHON, LOAD + script, as_from_a_wheel, json.dumps(arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launch:
        assert any(line.startswith("scouting:") for line in launch.stderr)
        children = psutil.Process(launch.pid).children()
        launch.kill()
        assert "Traceback" not in launch.stderr.read()
    assert len(children) == 2 and not psutil.wait_procs(children, 10)[1]
    assert result_in(tmp_path / "out")["status"] == "interrupted"
