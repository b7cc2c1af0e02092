"""A resumed evaluation holds runs of one version of a plugin only."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import acres

from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output
from acres_ros.evaluation.jobs import Outcome
from acres_ros.evaluation.journal import Journal
from acres_ros.evaluation.plugin_files import changed_files, external_data, version_of
from acres_ros.tasks.scouting.arguments import ScoutingArguments

PLUGIN = """
import json, pathlib
import onnxruntime

def work():
    import helper
    json.loads(pathlib.Path("gai" + "ns.json").read_text())
    onnxruntime.InferenceSession(str(pathlib.Path("models", "net" + ".onnx")))
    pathlib.Path("own.log").write_text("written, then read")
    pathlib.Path("own.log").read_text()
"""
JOB = """
import json
from acres_ros.evaluation.plugin_files import watcher
with watcher().watching("first", ["plugin:Class"]) as files:
    import plugin
    plugin.work()
print(json.dumps(files))
"""
DRIVER = """
import os, signal, time
import tuning

class Driver:
    observations, residual, missions = ("path",), (0.04, 0.3), 0

    def __init__(self):
        Driver.missions += 1
        if Driver.missions == 2 and os.path.exists("st" + "op"):
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(60)

    def act(self, observation):
        raise RuntimeError(tuning.VERSION)
"""


def write_model(path):
    """With its weights in a file of their own, whose name says nothing."""
    value = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy"]
    weights = [numpy_helper.from_array(np.ones(4, np.float32), "w")]
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "net", value[:1], value[1:], weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, save_as_external_data=True, location="w0", size_threshold=0)


def test_each_file_that_a_plugin_imports_or_reads_is_noticed_and_no_other(tmp_path):
    (tmp_path / "models").mkdir()
    write_model(tmp_path / "models" / "net.onnx")
    assert tmp_path / "models" / "w0" in external_data(tmp_path / "models" / "net.onnx")
    for name, text in {"plugin.py": PLUGIN, "helper.py": "", "gains.json": "1", "slurm-1.out": ""}.items():
        (tmp_path / name).write_text(text)
    files = json.loads(subprocess.check_output([sys.executable, "-c", JOB], cwd=tmp_path))
    assert changed_files(files) == []
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes() + b" ")
    read = ["plugin.py", "helper.py", "gains.json", "models/net.onnx", "models/w0"]
    assert sorted(changed_files(files)) == sorted(str(tmp_path / name) for name in read)


def test_a_file_that_changes_between_two_runs_of_one_evaluation_fails_it(tmp_path):
    with Output(tmp_path, ()) as output:
        journal = Journal(output, "", changed_files)
        for seed in range(2):
            journal.require_one_version()
            (weights := tmp_path / "weights").write_text(str(seed))
            outcome = Outcome({}, [], [], [], files={str(weights): version_of(str(weights))})
            journal.add(ScoutingArguments(seed=seed), outcome, counts=True)
        with pytest.raises(BadInput, match="weights changed during the evaluation"):
            journal.require_one_version()
        journal.close(finished=False)


@pytest.mark.release
def test_an_evaluation_starts_again_when_a_helper_module_has_changed(small, small_file, tmp_path):
    words = ["eval", "single-field", "--farm", small_file, "--missions=3,1.0", "--driver=own:Driver", "--workers=1"]
    for name, text in {"own.py": DRIVER, "tuning.py": "VERSION = 'old'", "stop": ""}.items():
        (tmp_path / name).write_text(text)
    assert acres(*words, "--out=out", cwd=tmp_path).returncode == 130
    (tmp_path / "stop").unlink()
    (tmp_path / "tuning.py").write_text("VERSION = 'newer'")
    assert "tuning.py has changed" in acres(*words, "--out=out", cwd=tmp_path).stderr
    runs = json.loads((tmp_path / "out" / "results.json").read_bytes())["runs"]
    assert ["newer" in run["reason"] for run in runs] == [True, True]
