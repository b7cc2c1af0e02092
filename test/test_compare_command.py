"""`acres compare`, as a user runs it."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
import shapely
from compare_support import NORTH, SCRIPT, THREE_PASSES, drawn, field_element, write_season, write_task_data
from playwright.sync_api import sync_playwright
from shapely import LineString, box
from shapely.affinity import translate
from support import ROOT, acres, result_in, write_geojson


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_season(tmp_path_factory.mktemp("stick") / "TASKDATA")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([":TSK1", "--width-m=0"], "positive number"),
        ([":TSK1", "--config=a.yaml"], "--simulate"),
        (["", "--task=TSK1"], "as in PATH:TSK1"),
        ([":TSK5", "--simulate"], "no field boundary"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(export, tmp_path, words, message):
    done = acres("compare", f"{export}{words[0]}", *words[1:], cwd=tmp_path)
    assert (done.returncode, message in done.stderr, [*tmp_path.iterdir()]) == (2, True, []), done.stderr


def command(*words, out):
    done = acres("compare", *words, "--out", out)
    assert done.returncode == 0, done.stderr
    return json.loads((out / "compare.json").read_bytes()), done.stdout


@pytest.mark.release
def test_a_real_field_gives_the_figures_of_the_benchmark(shared, tmp_path):
    summary, text = command(shared / "operators", "--field=PFD-19", "--simulate", out=tmp_path)
    row = re.search(
        r"\| PFD-19 \| (.*) \| (\d+) \| (.*) \| (\d+) \| (.*) \| no", (ROOT / "docs/results.md").read_text()
    )
    area_ha, theirs_m, outside, ours_m, change = row.groups()
    assert f"({area_ha} ha)" in text
    assert re.search(rf"Distance +{theirs_m} m +{ours_m} m \({change}\)\n +Of that, outside the field +{outside}", text)
    assert [run["kind"] for run in summary["runs"]] == ["logged", "simulated"]
    assert summary["runs"][1]["changes"]["on_field"].keys() == {"distance_m"}


@pytest.mark.release
def test_the_simulation_heeds_an_obstacle_and_a_guidance_line_and_can_be_driven_again(tmp_path):
    field, pylon = box(0, 0, 110, 84), box(52, 39, 58, 45)
    element = field_element(1, "Pond", field, pylon, LineString([(20, 0), (20, 84)]))  # Across the cheaper direction
    folder = write_task_data(tmp_path / "data", [element], [("a", 1, THREE_PASSES)])
    assert "no working width" in acres("compare", folder, "--simulate", cwd=tmp_path).stderr
    summary, text = command(folder, "--simulate", "--width-m=6", out=tmp_path / "out")
    assert (summary["runs"][1]["width_m"], summary["runs"][1]["success"]) == (6, True)
    page = (tmp_path / "out" / "compare.html").read_text("utf-8")
    offset = drawn(page, "A:")[0] - THREE_PASSES[0]
    assert LineString(drawn(page, "B:")).distance(translate(pylon, *offset)) > 3
    east_m, north_m = np.abs(np.diff(drawn(page, "B:"), axis=0)).sum(axis=0)
    assert north_m > 1.2 * east_m
    assert acres(*shlex.split(text.partition("log and report: acres")[2]), "--out", tmp_path / "run").returncode == 0
    again, _ = command(folder, tmp_path / "run", out=tmp_path / "again")
    assert again["runs"][1]["on_field"] == summary["runs"][1]["on_field"]


@pytest.mark.release
def test_a_plan_a_mission_and_a_time_log_of_other_datums_meet_on_one_field(export, tmp_path):
    shapes = [
        (NORTH, {"name": "A"}),
        (translate(NORTH, 0, 60), {"name": "B"}),
        (box(-40, -25, 90, 99), {"kind": "open"}),
    ]
    words = ["--farm", write_geojson(tmp_path / "farm.geojson", shapes), "--fields=A", "--level=L0"]
    assert acres("run", "harvest", *words, "--out", tmp_path / "run").returncode == 0
    assert acres("plan", "--task=harvest", *words, "--out", tmp_path / "plan").returncode == 0
    summary, text = command(f"{export}:TSK2", tmp_path / "run", tmp_path / "plan", out=tmp_path / "out")
    _, mission, plan = summary["runs"]
    assert mission["on_field"]["covered_share"] > 0.9
    assert mission["whole"]["distance_m"] == result_in(tmp_path / "run")["distance_m"]
    assert plan["on_field"]["distance_m"] == pytest.approx(mission["on_field"]["distance_m"], rel=0.05)
    assert "time_s" not in plan["on_field"]
    assert "working widths differ" in text


@pytest.mark.release
def test_the_page_draws_each_run_with_no_network_and_no_error(export, tmp_path):
    command(f"{export}:Oats", export / "TLG00003.bin", out=tmp_path)
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True), []
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: errors.append(what))
        page.goto((tmp_path / "compare.html").as_uri())
        page.wait_for_selector(".map .main-svg")
        names = page.evaluate("document.querySelector('.map .plot').data.map(trace => trace.meta)")
        assert (page.inner_text("h1"), errors) == (f"Comparison on {SCRIPT}", [])
    assert {f"A: {export}:Oats", f"B: {export}/TLG00003.bin"} <= set(names)


@pytest.mark.release
def test_a_fleet_has_a_track_for_each_machine(small_file, batch_run, tmp_path):
    fleet = tmp_path / "fleet"
    assert acres("run", "scouting", "--farm", small_file, "--fields=all", "--fleet=2", "--out", fleet).returncode == 0
    summary, _ = command(batch_run / "episode.mcap", fleet, out=tmp_path / "out")
    change = result_in(fleet)["time_s"] / result_in(batch_run)["time_s"] - 1
    assert summary["runs"][1]["changes"]["whole"]["time_s"] == pytest.approx(change)
    page = (tmp_path / "out" / "compare.html").read_text("utf-8")
    for machine in result_in(fleet)["machines"]:
        length_m = shapely.length(LineString(drawn(page, f"B: {fleet}, {machine['name']}")))
        assert length_m == pytest.approx(machine["distance_m"], rel=0.03)


@pytest.mark.release
def test_a_log_that_is_cut_short_is_shown_and_not_set_against_a_whole_one(batch_run, tmp_path):
    data = (batch_run / "episode.mcap").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(data[: len(data) // 2])
    done = acres("compare", batch_run, tmp_path / "cut.mcap", "--out", tmp_path)
    assert (done.returncode, "B did not succeed" in done.stdout, "cut short" in done.stderr) == (1, True, True)
