"""What a mission leaves when a plugin hangs and the user presses Ctrl-C, or kills it."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from graph_support import running
from hanging import STEPS_BEFORE
from mcap.reader import make_reader
from support import ACRES, ROOT, in_release, needs_ros

from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.reader import LogReader
from acres_ros.runtime import topics

PLANNER, DRIVER, DEAF = {"planner": "hanging:Planner"}, {"driver": "hanging:Driver"}, {"driver": "hanging:DeafDriver"}
MODE = {"recovery_mode": "hanging", "scenario": "parked_truck"}


@contextmanager
def hung(command, folder, **arguments):
    form = "{}:={}" if command == "launch" else "--{}={}"
    words = [form.format(name if command == "launch" else name.replace("_", "-"), v) for name, v in arguments.items()]
    path = os.pathsep.join(filter(None, [str(ROOT / "test"), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path, "ACRES_HARNESS_PLUGINS": "hanging"}
    with running(ACRES, command, "scouting", *words, cwd=folder, env=env, stderr=subprocess.PIPE) as process:
        while not (folder / "hung").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        yield process


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("run", DEAF),
        *(in_release("run", plugin) for plugin in (PLANNER, MODE)),
        *(in_release("launch", each, marks=[needs_ros]) for each in (DRIVER, PLANNER | {"composed": False})),
    ],
)
def test_ctrl_c_while_a_plugin_hangs_leaves_a_log_and_a_result(small, small_file, tmp_path, command, arguments):
    with hung(command, tmp_path, farm=small_file, fields=3, out="out", **arguments) as process:
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said) == (130, False), said
    result = json.loads((tmp_path / "out" / "result.json").read_bytes())
    with (tmp_path / "out" / "episode.mcap").open("rb") as file:
        (ending,), truths = (log := make_reader(file)).iter_metadata(), [*log.iter_messages("/sim/truth")]
    assert result["status"] == ending.metadata["status"] == "interrupted"
    assert len(truths) == (0 if "planner" in arguments else round(10 * result["time_s"]) + 1)
    if "driver" in arguments:
        assert len(truths) == STEPS_BEFORE


def test_a_killed_run_leaves_a_readable_log_beside_the_whole_earlier_result(batch_run, small_file, tmp_path):
    out = shutil.copytree(batch_run, tmp_path / "out")
    with hung("run", tmp_path, farm=small_file, fields=3, out=out, **DRIVER) as process:
        process.kill()
    assert all((out / path.name).read_bytes() == path.read_bytes() for path in batch_run.glob("[!.]*"))
    killed = LoggedMission(out / "unfinished-1.mcap")
    assert (killed.mission.arguments.driver, bool([*killed.log.steps(topics.TRUTH)])) == (DRIVER["driver"], True)
    assert LogReader(out).setup == LogReader(batch_run / "episode.mcap").setup
