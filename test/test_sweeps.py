"""`acres_ros.sweep`."""

import json
import operator
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from itertools import product

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Future, LocalCluster
from plugin_drivers import write_policy
from support import ROOT, acres, result_in

import acres_ros
from acres_ros.core.errors import BadInput
from acres_ros.evaluation.cluster import DaskPool

LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
DRIVERS = """
import os, signal
from acres_ros.control.drivers.reference import ReferenceDriver

class Dies(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        os._exit(1)

class Slow(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        super().step(senses, ranges_m, request)
        request.ulc.cmd *= 0.7

class InterruptsItsCaller(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        if senses.step == 0:
            os.kill(int(os.environ["CALLER"]), signal.SIGINT)
"""


def python(script, cwd, *, on_stdin=False):
    (cwd / "drivers.py").write_text(DRIVERS)
    if not on_stdin:
        (cwd / "script.py").write_text(script)
    command = [sys.executable, "-" if on_stdin else "script.py"]
    done = subprocess.run(command, input=script, cwd=cwd, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    return done


def comparable(rows):
    return [{name: value for name, value in row.items() if name not in ("wall_s", "out")} for row in rows]


def test_a_refused_combination_is_a_row_and_the_others_are_those_of_run(tiny_file, caplog):
    over = {"fields": [["plot"], "nowhere"], "reward.home": np.array([50.0]), "seed": range(2)}
    table = pd.DataFrame(acres_ros.sweep(farm=tiny_file, over=over, workers=1))
    assert table[["fields", "seed", "status"]].to_numpy().tolist() == [
        ["plot", 0, "complete"],
        ["plot", 1, "complete"],
        ["nowhere", 0, "refused"],
        ["nowhere", 1, "refused"],
    ]
    single = acres_ros.run(farm=tiny_file, seed=1)
    assert table.loc[1, "reward_terms.energy"] == single.reward_terms["energy"] != table.loc[0, "reward_terms.energy"]
    assert table.loc[0, "result.fields"] == ["plot"]
    assert "Unknown field 'nowhere'" in table.loc[2, "reason"]
    assert "2 of 4 runs were refused" in caplog.text


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"over": {"driver.lookahed_s": [1, 2]}}, "Nearest valid names: driver.lookahead_s"),
        ({"over": {"sead": [1, 2]}}, "Nearest valid names: seed"),
        ({"over": {"condition": "wet"}}, "a list of values for condition"),
        ({"over": {"seed": []}}, "not empty"),
        ({"over": [1, 2]}, "a list of dicts"),
        ({"over": {"out": ["a"]}}, "cannot be swept"),
        ({"over": {"seed": [1]}, "workers": 0}, "from 1 up"),
    ],
)
def test_a_sweep_that_can_run_nothing_raises(tiny_file, given, words):
    with pytest.raises(acres_ros.BadInput, match=words):
        acres_ros.sweep(farm=tiny_file, **given)


@pytest.mark.release
def test_the_manuals_sweep_of_three_gains_over_five_seeds_equals_the_commands(tmp_path):
    manual = (ROOT / "docs" / "python.md").read_text("utf-8")
    script = manual.partition("## `sweep`")[2].partition("```python\n")[2].partition("```")[0]
    assert len(script.splitlines()) <= 10 and "__main__" not in script
    done = python(script + "import json; json.dump(rows, open('rows.json', 'x'))", tmp_path)
    assert "sweep: 0 of 15" in done.stderr and not (tmp_path / "out").exists()
    rows = json.loads((tmp_path / "rows.json").read_bytes())
    for row, (gain, seed) in zip(rows, product([0.8, 1.2, 1.6], range(5)), strict=True):
        (config := tmp_path / "gain.yaml").write_text(f"driver:\n  lookahead_s: {gain}\n")
        acres("run", "scouting", "--fields=F53", f"--seed={seed}", "--config", config, "--out", tmp_path / "run")
        expected = pd.json_normalize(result_in(tmp_path / "run")).iloc[0].to_dict() | {"driver.lookahead_s": gain}
        assert comparable([row]) == [expected | {"command": row["command"]}]
    assert len({row["fuel_j"] for row in rows}) == 15
    acres(*shlex.split(rows[0]["command"])[1:], "--out", tmp_path / "run")
    assert result_in(tmp_path / "run")["fuel_j"] == rows[0]["fuel_j"]


@pytest.mark.release
def test_a_dying_worker_costs_one_row_and_the_callers_process_is_as_it_was(tiny_file, tmp_path):
    script = f"""
import gc, logging, multiprocessing, os, random, signal, sys, time, warnings
import matplotlib, numpy as np, psutil
import acres_ros
from acres_ros import build_farm, plan, run, sweep

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
    return (
        handlers, signal.set_wakeup_fd(-1), gc.get_threshold(), dict(os.environ), os.getcwd(), [*sys.path],
        [*warnings.filters], matplotlib.rcParams.copy(), [*logging.root.handlers], random.getstate(),
        np.random.get_state()[1].tolist(), multiprocessing.get_start_method(allow_none=True),
        {{child.pid for child in psutil.Process().children()}},
    )

matplotlib.use("svg")
matplotlib.rcParams["font.family"] = "serif"
own = multiprocessing.get_context("fork").Process(target=time.sleep, args=[500], daemon=True)
own.start()
before = state()
farm = build_farm({str(tiny_file)!r}, out="farm")
plan(farm=farm), run(farm=farm, out="run").steps
rows = sweep(farm=farm, over={{"driver": ["drivers:Slow", "drivers:Dies", "reference"]}}, out="runs")
assert [number for number, (one, other) in enumerate(zip(before, state())) if one != other] == []
assert own.is_alive()
print([(row["status"], row.get("reason")) for row in rows])
"""
    done = python(script, tmp_path, on_stdin=True)
    assert done.stdout == "[('complete', None), ('error', 'Its worker died.'), ('complete', None)]\n"
    assert result_in(tmp_path / "runs" / "2") == result_in(tmp_path / "run")


@pytest.mark.release
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_keeps_the_finished_rows(tiny_file, tmp_path, monkeypatch, workers):
    (tmp_path / "drivers.py").write_text(DRIVERS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CALLER", str(os.getpid()))
    over = [{"seed": 0}, {"seed": 1}, {"driver": "drivers:InterruptsItsCaller"}]
    with pytest.raises(acres_ros.SweepInterrupted) as caught:
        acres_ros.sweep(farm=tiny_file, over=over, workers=workers)
    assert {row["status"] for row in caught.value.rows} == {"complete"}
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.release
def test_a_dask_cluster_that_has_none_of_the_files_gives_the_same_rows(tiny_file, tmp_path, monkeypatch):
    with Client(n_workers=1, threads_per_worker=2, set_as_default=False, **LOOPBACK) as client:
        monkeypatch.chdir(tmp_path)  # The worker stays where it was.
        (tmp_path / "farm.geojson").write_bytes(tiny_file.read_bytes())
        (plugin := tmp_path / "cluster_drivers.py").write_text(DRIVERS)
        (tmp_path / "robot.yaml").write_text("like: small_robot")
        (tmp_path / "things.yaml").write_text("things: []")
        write_policy(tmp_path / "policy.onnx")
        over = [{"driver": "cluster_drivers:Slow"}, {"driver": "policy.onnx"}, {"vehicle": "robot.yaml"}]
        given = {"farm": "farm.geojson", "scenario": "things.yaml", "over": over}
        rows = acres_ros.sweep(**given, client=client)
        assert all(row["time_s"] > 10 for row in rows)
        assert comparable(rows) == comparable(acres_ros.sweep(**given, workers=1))
        plugin.write_text(DRIVERS.replace("0.7", "0.8"))
        with pytest.raises(acres_ros.BadInput, match="earlier version"):
            acres_ros.sweep(**given, client=client.scheduler.address)
        assert client.submit(abs, -1).result() == 1


@pytest.mark.release
def test_a_scheduler_that_goes_away_leaves_the_finished_rows(tiny_file, tmp_path):
    def close_after_three_runs():
        while not (tmp_path / "02" / "result.json").exists():
            time.sleep(0.05)
        cluster.scheduler.loop.add_callback(cluster.scheduler.close)

    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        threading.Thread(target=close_after_three_runs, daemon=True).start()
        rows = acres_ros.sweep(farm=tiny_file, over={"seed": range(40)}, client=cluster.scheduler_address, out=tmp_path)
    assert [row["seed"] for row in rows] == [*range(40)]
    assert "complete" in {row["status"] for row in rows}
    assert (rows[-1]["status"], rows[-1]["reason"]) == ("error", "The Dask scheduler has gone.")


@pytest.mark.release
@pytest.mark.parametrize("call", [(Client, "nthreads"), (Client, "submit"), (Future, "exception"), (Future, "result")])
def test_a_scheduler_may_go_away_before_any_call_to_it(monkeypatch, call):
    usual = getattr(*call)

    def too_late(*arguments, **options):
        cluster.scheduler.loop.add_callback(cluster.scheduler.close)
        while client.status == "running":
            time.sleep(0.01)
        return usual(*arguments, **options)

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(n_workers=1, **LOOPBACK) as cluster,
        Client(cluster.scheduler_address) as client,
    ):
        sums = DaskPool(operator.add, 10, client).run([[1] * 20])
        assert next(sums) == (1, 11)
        monkeypatch.setattr(*call, too_late)
        with pytest.raises(BadInput, match="The Dask scheduler has gone"):
            list(sums)


@pytest.mark.release
def test_farms_and_their_settings_can_be_swept(tiny_file, tmp_path):
    (copy := tmp_path / "copy.geojson").write_bytes(tiny_file.read_bytes())
    over = [{"farm": tiny_file}, {"farm": copy}, {"farm": copy, "settings": {"farm": {"unmapped": "blocked"}}}]
    rows = acres_ros.sweep(over=over, workers=1)
    assert [(row["result.farm"], row["status"]) for row in rows] == [("tiny", "complete"), *[("copy", "complete")] * 2]
    assert rows[2]["farm_hash"] == acres_ros.build_farm(copy, unmapped="blocked").hash != rows[1]["farm_hash"]
