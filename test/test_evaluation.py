"""`acres eval`, as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from distributed import Client
from mcap.reader import make_reader
from support import ACRES, ROOT, acres, result_in

PLANNERS = """
import os, time
from acres_ros.routing.solvers import as_listed

class Slow:
    def solve(self, graph):
        time.sleep(0.2)
        return as_listed(graph)

class Broken:
    def solve(self, graph):
        if len(graph.fields) == 1:
            os._exit(1)
        raise RuntimeError("<b>no idea</b>")
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A user's working folder."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "planners.py").write_text(PLANNERS)
    (folder / "short.yaml").write_text("evaluation: {mission_sizes: [1, 2], missions_per_size: 3}")
    return folder


@pytest.fixture(scope="module")
def suite(small, small_file):
    return ["eval", "suite", "--farm", str(small_file), "--config", "short.yaml", "--planner", "optimal,planners:Slow"]


@pytest.fixture(scope="module")
def one_worker(suite, lab):
    done = acres(*suite, "--workers", 1, "--out", "one", cwd=lab)
    assert done.returncode == 0, done.stderr
    return lab / "one"


def runs_in(folder):
    runs = json.loads((folder / "results.json").read_bytes())["runs"]
    return [{name: value for name, value in run.items() if name != "wall_s"} for run in runs]


def assert_same(folder, other):
    assert runs_in(folder) == runs_in(other)
    assert (folder / "report.json").read_bytes() == (other / "report.json").read_bytes()


def wait_for_runs(folder, count):
    journal, deadline_s = folder / ".acres" / "unfinished" / "runs.jsonl", time.monotonic() + 120
    while not journal.exists() or journal.read_text().count("\n") <= count:
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_each_run_is_scored_against_the_optimal_plan_and_its_command_repeats_it(one_worker, lab):
    runs = runs_in(one_worker)
    assert len(runs) == 6 * 2 * 3
    for optimal, other in zip(runs[::2], runs[1::2], strict=True):
        assert (optimal["regret"], other["t_ref_s"]) == (0, optimal["time_s"])
        assert other["time_limit_s"] == pytest.approx(1.5 * optimal["time_s"])
        assert other["regret"] == pytest.approx(other["objective_j"] / optimal["objective_j"] - 1)
    subprocess.run(f"{Path(ACRES).parent}/{runs[-1]['command']} --out again", shell=True, cwd=lab, check=True)
    assert result_in(lab / "again").items() <= runs[-1].items()


@pytest.mark.release
def test_an_evaluation_that_is_killed_resumes_on_two_workers_to_the_same_results(one_worker, suite, lab):
    with subprocess.Popen([ACRES, *suite, "--workers", "2", "--out", "killed"], cwd=lab) as first:
        wait_for_runs(lab / "killed", 20)
        workers = psutil.Process(first.pid).children()
        first.kill()
    assert not (lab / "killed" / "results.json").exists()
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, 5)[1])
    assert "resuming after" in acres(*suite, "--workers", 2, "--out", "killed", cwd=lab).stderr
    assert_same(lab / "killed", one_worker)


@pytest.mark.release
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(one_worker, suite, lab, small_file, tmp_path):
    dask, address_file = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", address_file]
    commands = [[dask, "scheduler", "--port", "0", *local]] + [
        [dask, "worker", "--no-nanny", "--nthreads=1", *local]
    ] * 2
    cluster = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(scheduler_file=address_file, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        with subprocess.Popen([ACRES, *suite, "--scheduler", address, "--out", "dask"], cwd=lab) as evaluation:
            wait_for_runs(lab / "dask", 20)
            assert evaluation.poll() is None
            os.kill(cluster[-1].pid, signal.SIGKILL)
        # The workers have neither the plugin's file nor these variables.
        env = os.environ | {"ACRES_HARNESS_PLUGINS": "crop_saver", "ACRES_HARNESS_PLUGIN_PATH": str(ROOT / "examples")}
        flags = ["--farm", small_file, "--missions=R001", "--recovery-mode=crop_saver", "--scheduler", address]
        assert acres("eval", "recovery", *flags, "--out", lab / "plugin", env=env).returncode == 0
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert_same(lab / "dask", one_worker)
    assert runs_in(lab / "plugin")[0]["recoveries"] > 0


def test_a_planner_that_raises_or_kills_its_worker_spoils_only_its_own_runs(suite, lab):
    narrowed = ["--planner", "optimal,planners:Broken", "--condition", "dry", "--missions", "S1-01,S2-01"]
    assert acres(*suite, *narrowed, "--out", "broken", cwd=lab).returncode == 1
    runs, page = runs_in(lab / "broken"), (lab / "broken" / "report.html").read_text("utf-8")
    assert [run["status"] for run in runs] == ["complete", "error"] * 2
    assert (runs[1]["reason"], runs[1]["fuel_l"]) == ("Its worker died.", None)
    assert "RuntimeError: &lt;b&gt;no idea" in page


@pytest.mark.release
def test_frozen_references_serve_their_own_map_and_config_only(small_file, demo, lab):
    single = ["eval", "single-field", "--farm", small_file, "--missions", "3", "--references", "frozen.json"]
    assert acres(*single, "--freeze", "--log-episodes", "--out", "freeze", cwd=lab).returncode == 0
    (run,) = runs_in(lab / "freeze")
    with (lab / "freeze" / run["log"]).open("rb") as log:
        assert make_reader(log).get_summary().statistics.message_end_time == round(run["time_s"] * 1e9)

    frozen = json.loads((lab / "frozen.json").read_bytes())
    frozen["missions"][0]["t_ref_s"] = 20.0
    (lab / "frozen.json").write_text(json.dumps(frozen))
    assert acres(*single, "--planner", "as_listed", "--out", "hurried", cwd=lab).returncode == 1
    (run,) = runs_in(lab / "hurried")
    assert (run["status"], run["time_s"]) == ("timeout", 30.0)
    assert "--t-ref-s=20.0" in (lab / "hurried" / "report.html").read_text("utf-8")

    (lab / "heavy.yaml").write_text("chassis: {mass_kg: 1500}")
    for words, reason in (
        (["--farm", "demo", "--missions", "F01"], "another map"),
        (["--config", "heavy.yaml"], "mass"),
    ):
        done = acres(*single, *words, cwd=lab)
        assert (done.returncode, reason in done.stderr) == (2, True)
    assert acres(*single, "--planner", "as_listed", "--fresh", "--out", "fresh", cwd=lab).returncode == 0


def test_the_demo_farm_still_gives_its_frozen_references(demo, tmp_path):
    assert (
        acres("eval", "suite", "--planner", "optimal", "--missions", "S3-02,S8-03", "--out", tmp_path).returncode == 0
    )
    runs = runs_in(tmp_path)
    assert [run["objective_j"] for run in runs] == pytest.approx([run["j_star_j"] for run in runs], rel=1e-3)


def test_a_comparison_gives_the_paired_difference(one_worker, lab):
    results = json.loads((one_worker / "results.json").read_bytes())
    for run in results["runs"]:
        run["time_s"] += 7
    (lab / "slower.json").write_text(json.dumps(results | {"runs": results["runs"][::-1]}))
    assert "+7 [+7, +7] *" in acres("eval", "compare", one_worker, "slower.json", "--out", "both", cwd=lab).stdout
    scores = json.loads((lab / "both" / "comparison.json").read_bytes())["comparisons"][0]["scores"]
    assert scores["fuel_l"]["difference"] == {"mean": 0, "low": 0, "high": 0, "n": 18}


def test_the_regret_check_passes(demo, tmp_path):
    assert acres("eval", "regret-check", "--out", tmp_path).returncode == 0
    subsets = json.loads((tmp_path / "report.json").read_bytes())["subsets"]
    assert Counter(len(subset["fields"]) for subset in subsets) == dict.fromkeys(range(2, 8), 10)
    assert all(subset["exact_j"] == pytest.approx(subset["brute_force_j"], rel=1e-12) for subset in subsets)


@pytest.mark.release
def test_the_reward_check_measures_the_specified_scales_and_fails_for_a_wrong_e_ref(small_file, settings, tmp_path):
    check = ["eval", "reward-check", "--farm", small_file, "--out", tmp_path]
    assert acres(*check).returncode == 0
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert (report["steps"]["lane"]["step"], report["steps"]["crop"]["crop"]) == pytest.approx((0.45, -5), rel=0.1)
    assert report["energy_ref_j"] == pytest.approx(settings.reward.energy_ref_j, abs=0.1)
    (tmp_path / "wrong.yaml").write_text("reward: {energy_ref_j: 1500}")
    assert acres(*check, "--config", tmp_path / "wrong.yaml").returncode == 1
