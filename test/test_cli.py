import os
import subprocess
import sys

import pytest
from shapely import box
from support import ACRES, acres, result_in, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.runtime.settings import load_settings


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("fields:=22E", "Unknown field '22E'. Nearest valid names: 22E5"),
        ("fields:=3,3", "listed twice"),
        ("farm:=nowhere.geojson", "No such file"),
        ("farm:=cut.geojson", "Cannot read"),
        ("planner:=optimum", "Nearest valid names: optimal"),
        ("condition:=moist", "Unknown condition"),
        ("feilds:=3", "Nearest valid names: fields"),
        ("seed:=-1", "seed"),
        ("composed:=perhaps", "composed"),
        ("fields=3", "name:=value"),
        ("config:=none.yaml", "Cannot read the config file"),
        ("out:=cut.geojson/x", "is a file"),
    ],
)
def test_bad_input_gives_one_message_and_starts_no_node(small, small_file, tmp_path, argument, words):
    (tmp_path / "cut.geojson").write_bytes(small_file.read_bytes()[:400])
    done = acres("launch", "scouting", f"farm:={small_file}", argument, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert words in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("vehicle: {widht_m: 2}", "'vehicle.widht_m'. Nearest valid names: vehicle.width_m"),
        ("vehicle: {width_m: -2}", "vehicle.width_m"),
        ("vehicle: {width_m: '2,5'}", "vehicle.width_m"),
        ("vehicle: {wheelbase_m: 9}", "within the body"),
        ("vehicle: [", "not valid YAML"),
        ("- 3", "sections"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "lab.yaml").write_text(text)
    with pytest.raises(BadInput, match=words):
        load_settings(tmp_path / "lab.yaml")


def test_a_lab_drives_its_own_vehicle(small_file, tmp_path):
    config = tmp_path / "lab.yaml"
    config.write_text(
        "vehicle: {wheelbase_m: 1.5, length_m: 2.4, front_m: 2, min_turn_radius_m: 3}\nchassis: {mass_kg: 500}"
    )
    for out, options in (("ranger", []), ("own", ["--config", config])):
        assert acres("run", "scouting", "--farm", small_file, "--out", tmp_path / out, *options).returncode == 0
    ranger, own = result_in(tmp_path / "ranger"), result_in(tmp_path / "own")
    assert own["config_hash"] != ranger["config_hash"]
    assert own["fuel_l"] / own["distance_m"] < 0.9 * ranger["fuel_l"] / ranger["distance_m"]


def test_a_failed_mission_exits_1_and_still_reports(small_file, tmp_path):
    assert acres("run", "scouting", "--farm", small_file, "--out", tmp_path, "--t-ref-s", "10").returncode == 1
    assert result_in(tmp_path)["status"] == "timeout"
    assert "timeout" in (tmp_path / "report.html").read_text("utf-8")


def test_building_the_messages_names_a_missing_compiler_and_cmake(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "acres_ros.ros.environment"], env={"PATH": tmp_path}, capture_output=True
    )
    assert done.returncode == 1
    assert b"CMake (cmake) and a C compiler (cc) and a C++ compiler (c++), not found" in done.stderr


@pytest.mark.release
def test_a_reader_that_has_gone_costs_neither_the_result_nor_the_exit_code(batch_run, small_file, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [ACRES, "run", "scouting", "--farm", small_file, "--out", tmp_path]
    done = subprocess.run(command, stdout=writing, stderr=writing, timeout=300)
    os.close(writing)
    assert (done.returncode, result_in(tmp_path)["status"]) == (0, "complete")


@pytest.mark.release
def test_a_name_that_the_locale_cannot_show_is_escaped(tmp_path):
    source = write_geojson(tmp_path / "a.geojson", [(box(0, 0, 60, 40), {"name": "Höhe"})])
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = acres("farm", "build", source, "--out", tmp_path / "built", env=env)
    assert (done.returncode, "Fields: H\\xf6he" in done.stdout) == (0, True), done.stderr
