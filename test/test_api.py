"""`acres_ros.build_farm`, `plan` and `run` give what the commands give."""

import inspect
import json
import os
import pickle
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import nbformat
import numpy as np
import own_stages
import pandas as pd
import pytest
from nbclient import NotebookClient
from shapely import Point
from support import MISSION, ROOT, acres, in_release, result_in, write_geojson

import acres_ros
from acres_ros.api.values import arguments_from
from acres_ros.control.drivers.reference import ReferenceDriver
from acres_ros.runtime.task import load_task_settings


def flags(given):
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


def without_wall_time(result):
    return {name: value for name, value in result.items() if name != "wall_s"}


def undeclared(result):
    """The keys that an editor would not know."""
    return set(result) - {name for kind in type(result).__mro__ for name in inspect.get_annotations(kind)}


def assert_steps_are_exported(steps, log, out, *more):
    assert acres("export", log, "--out", out, *more).returncode == 0
    texts = {name: str for name, column in steps.items() if column.dtype.kind == "U"}
    table = pd.read_csv(out / "steps.csv", dtype=texts)
    assert list(steps) == list(table)
    for name, column in steps.items():
        np.testing.assert_array_equal(
            column, table[name].fillna("") if name in texts else table[name].astype(float), name
        )


def test_a_run_without_out_gives_the_commands_result_and_steps_and_leaves_nothing(
    batch_run, small_file, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    result = acres_ros.run("scouting", **MISSION | {"fields": [3, "22E5", "1.0"], "seed": np.int64(4)}, farm=small_file)
    assert without_wall_time(result) == result_in(batch_run)
    assert (result.time_s, result.reason, result.out) == (result_in(batch_run)["time_s"], None, None)
    assert ([*tmp_path.iterdir()], capsys.readouterr().out, undeclared(result)) == ([], "", set())
    assert_steps_are_exported(pickle.loads(pickle.dumps(result)).steps, batch_run, tmp_path / "export")
    with pytest.raises(AttributeError, match="Nearest valid names: time_s"):
        _ = result.tim_s


def test_a_run_with_out_writes_the_files_and_its_command_repeats_a_dict_of_settings(tiny_file, tmp_path, capsys):
    (config := tmp_path / "slow.yaml").write_text("driver: {cruise_mps: 1.0, reverse_mps: 1.0}")
    result = acres_ros.run(farm=tiny_file, config=config, settings={"driver.cruise_mps": 2.5}, out=tmp_path / "api")
    config.unlink()
    assert capsys.readouterr().out == ""
    assert result.steps["commanded_speed_mps"].max() == 2.5
    assert acres(*shlex.split(result.command)[1:], "--out", tmp_path / "again").returncode == 0
    assert without_wall_time(result) == result_in(tmp_path / "api") == result_in(tmp_path / "again")
    assert sorted(os.listdir(result.out)) == sorted(os.listdir(tmp_path / "again"))  # noqa: PTH208
    assert "reverse_mps" in result.command


def test_a_failed_mission_is_a_result_and_a_class_of_a_notebook_may_be_defined_again(tiny_file, monkeypatch):
    def failing_at(step):
        def drive(self, senses, ranges_m, request):
            ReferenceDriver.step(self, senses, ranges_m, request)
            assert senses.step < step, f"at {step}"

        kind = type("Own", (ReferenceDriver,), {"step": drive, "__module__": "__main__"})
        monkeypatch.setattr(sys.modules["__main__"], "Own", kind, raising=False)
        return kind

    for step in (20, 30):
        result = acres_ros.run(farm=tiny_file, driver=failing_at(step))
        assert (result.status, result.success, f"at {step}" in result.reason) == ("driver_failed", False, True)
    with pytest.raises(acres_ros.BadInput, match=r"cannot import __main__:Own.*workers=1"):
        acres_ros.sweep(farm=tiny_file, driver=failing_at(20), over={"seed": [0]})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"feilds": "plot"}, "Nearest valid names: fields"),
        ({"fields": "plt"}, "Unknown field 'plt'"),
        ({"fields": []}, "the list is empty"),
        ({"fields": [["plot"]]}, "a path or a list of them"),
        ({"seed": 1.5}, "Bad argument seed"),
        ({"rate": 1}, "acres launch"),
        ({"settings": {"driver.cruse_mps": 1}}, "Nearest valid names: driver.cruise_mps"),
        ({"settings": {"driver": {"cruise_mps": float("nan")}}}, "driver.cruise_mps"),
        ({"settings": {"driver.cruise_mps": object()}}, "A setting takes a number"),
        ({"settings": "slow.yaml"}, "as `config`"),
        ({"config": {"driver": {}}}, "as `settings`"),
        ({"config": "{driver: [}"}, "not valid YAML"),
        ({"task": "scuting"}, "Nearest valid names: scouting"),
    ],
)
def test_bad_input_raises_and_names_the_cause(tiny_file, given, words):
    with pytest.raises(acres_ros.BadInput, match=words):
        acres_ros.run(farm=tiny_file, **given)


def test_a_users_file_is_not_replaced(tiny_file, tmp_path):
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(acres_ros.CannotWrite):
        acres_ros.run(farm=tiny_file, out=tmp_path)
    assert (tmp_path / "result.json").read_text() == "mine"


def test_python_values_become_the_command_lines_text():
    given = {"fields": ["a, b", 3], "start": np.array([11.5, 48, 90]), "drivers": {"scout_2": own_stages.Slower}}
    arguments = arguments_from("scouting", given | {"farm": [ROOT / "a.zip", "b.tif"], "planner": None})
    assert (arguments.field_names(), arguments.start, arguments.planner) == (["a, b", "3"], "11.5,48.0,90.0", "optimal")
    assert (arguments.drivers, arguments.farm) == ("scout_2=own_stages:Slower", f"{ROOT}/a.zip,b.tif")


def test_a_number_in_a_dict_of_settings_keeps_every_bit():
    for value in (1e-7, 1e22, *10 ** np.random.default_rng(0).uniform(-9, 9, 5)):
        arguments = arguments_from("scouting", {}, {"reward": {"crop": -value}})
        assert load_task_settings(arguments).reward.crop == -value


def test_a_built_farm_has_the_areas_that_the_command_shows(small_file, small):
    """Each field is 66 m by 47 m."""
    farm = acres_ros.build_farm(small_file)
    assert farm.hash == small.hash
    assert {field.id: field.area_ha for field in farm.fields} == pytest.approx(
        dict.fromkeys(["3", "22E5", "1.0"], 0.3102), abs=1e-3
    )
    shown = [line.split()[:2] for line in acres("farm", "show", farm.folder).stdout.splitlines()]
    assert all(line in shown for line in (["3", "0.31"], ["22E5", "0.31"], ["1.0", "0.31"], ["0.93", "ha"]))


def test_importing_the_package_loads_nothing_else_and_the_versions_agree():
    script = "import sys; before = {*sys.modules}; import acres_ros; print({*sys.modules} - before)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("{'acres_ros'}\n", "")
    assert all(getattr(acres_ros, name) for name in acres_ros.__all__)
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert (acres("--version").stdout, acres_ros.__version__) == (f"acres {version}\n", version)


@pytest.mark.release
def test_a_farm_is_built_with_the_commands_flags(tiny_file, tmp_path):
    built = acres(
        "farm", "build", tiny_file, "--home=10.99985,48.0001,90", "--unmapped=blocked", "--out", tmp_path / "a"
    )
    given = {"home": (10.99985, 48.0001, 90), "unmapped": "blocked"}
    farms = [acres_ros.build_farm([tiny_file], **given, out=out) for out in (tmp_path / "b", None)]
    assert farms[0].hash == farms[1].hash != acres_ros.build_farm(tiny_file, unmapped="blocked").hash
    assert farms[0].hash in built.stdout
    assert acres_ros.run(farm=farms[1]).farm_hash == farms[1].hash
    with pytest.raises(acres_ros.BadInput, match="unmapped"):
        acres_ros.build_farm(tiny_file, unmapped="open")


@pytest.mark.parametrize(
    ("task", "given"),
    [
        ("scouting", {}),
        in_release("scouting", {"fleet": 2}),
        in_release("scouting", {"pattern": "w"}),
        in_release("harvest", {"level": "L2", "carts": 1, "seed": 3}),
    ],
)
def test_a_plan_is_the_commands(tiny_file, tmp_path, task, given):
    plan = acres_ros.plan(task, farm=tiny_file, **given)
    assert acres("plan", "--task", task, "--farm", tiny_file, *flags(given), "--out", tmp_path).returncode == 0
    assert (plan, plan.geojson) == tuple(
        json.loads((tmp_path / f"plan.{end}").read_bytes()) for end in ("json", "geojson")
    )
    assert (plan.picture == (tmp_path / "plan.png").read_bytes(), plan.out, undeclared(plan)) == (True, None, set())
    with pytest.raises(acres_ros.BadInput, match="--task harvest"):
        acres_ros.plan("scouting", farm=tiny_file, seed=1)


@pytest.mark.release
@pytest.mark.parametrize(
    ("task", "given", "status"),
    [
        ("scouting", {"fields": "all", "fleet": 2, "driver": "precise", "condition": "gnss_degraded"}, "complete"),
        ("scouting", {"fields": "all", "scenario": "parked_truck", "vehicle": "small_robot"}, "complete"),
        ("scouting", {"pattern": "w"}, "complete"),
        ("scouting", {"t_ref_s": 10}, "timeout"),
        ("scouting", {"driver": "own_stages:Raises"}, "driver_failed"),
        ("harvest", {"level": "L3", "seed": 1}, "complete"),
        ("harvest", {"level": "L1", "carts": 1}, "complete"),
        ("mowing:Mowing", {"deck_m": 4}, "complete"),
        ("own_stages:JudgeRaises", {}, "error"),
    ],
)
def test_every_kind_of_mission_gives_the_commands_result_and_steps(
    small_file, tiny_file, tmp_path, plugins, task, given, status
):
    given = given | {"farm": small_file if "fields" in given else tiny_file}
    acres("run", task, *flags(given), "--out", tmp_path / "run")
    result, (row,) = acres_ros.run(task, **given), acres_ros.sweep(task, over=[{}], **given)
    assert (result.status, without_wall_time(result)) == (status, result_in(tmp_path / "run"))
    assert without_wall_time(pd.json_normalize(dict(result)).iloc[0].to_dict()).items() <= row.items()
    assert_steps_are_exported(result.steps, tmp_path / "run", tmp_path / "export", *["--task", task] * (":" in task))
    assert ":" in task or not undeclared(result)
    for machine in result.machines if status != "error" else ():
        assert result.steps_of(machine["name"])["distance_m"][-1] == machine["distance_m"]


@pytest.mark.release
def test_steps_whose_log_has_been_replaced_are_refused_and_a_thread_may_run_a_mission(tiny_file, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(acres_ros.run, farm=tiny_file, out=tmp_path).result()
    acres_ros.run(farm=tiny_file, out=tmp_path, seed=1)
    with pytest.raises(acres_ros.BadInput, match="replaced"):
        _ = first.steps


@pytest.mark.release
def test_a_file_of_points_can_be_run_and_swept(tiny_file, tmp_path):
    points = write_geojson(tmp_path / "points.geojson", [(Point(20, 5), {"name": "a"}), (Point(45, 12), {"name": "b"})])
    result = acres_ros.run(farm=tiny_file, points=points)
    assert ([(each["name"], each["reason"]) for each in result.points], undeclared(result)) == (
        [("a", None), ("b", None)],
        set(),
    )
    (row,) = acres_ros.sweep(farm=tiny_file, over={"points": [points]})
    assert (row["points"], row["result.points"]) == (str(points), result.points)


class PressesCtrlC(ReferenceDriver):
    def step(self, senses, ranges_m, request):
        super().step(senses, ranges_m, request)
        if senses.step == 100:
            signal.raise_signal(signal.SIGINT)


@pytest.mark.release
def test_ctrl_c_leaves_whole_files_and_still_works_afterwards_and_the_mission_resumes(tiny_file, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        acres_ros.run(farm=tiny_file, driver=PressesCtrlC, settings={"driver.cruise_mps": 2.5}, out=tmp_path)
    assert result_in(tmp_path)["status"] == "interrupted"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    rest = acres_ros.run(resume=tmp_path, driver="precise")
    assert (rest.status, rest.config_hash) == ("complete", result_in(tmp_path)["config_hash"])


@pytest.mark.release
def test_mypy_knows_the_results(tmp_path):
    (script := tmp_path / "use.py").write_text(
        "import acres_ros\n"
        'time_s: float = acres_ros.run("scouting", fields="F53").time_s\n'
        'grain_kg: dict[str, float] = acres_ros.run("harvest").grain_kg\n'
        "order: list[str] = acres_ros.plan().order\n"
        "acres_ros.run().grain_kg\n"
        "acres_ros.rnu()\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True)
    assert [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line] == ["5", "6"], done.stdout


@pytest.mark.release
def test_the_example_notebook_runs():
    notebook = nbformat.read(ROOT / "examples" / "tuning.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600).execute(cwd=ROOT / "examples")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 3
    printed = "".join(output.get("text", "") for output in outputs)
    assert all(words in printed for words in ("complete after", "sweep: ", "lookahead_s", "False timeout"))
