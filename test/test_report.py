"""A report's verdict and its data. `test_report_browser.py` has what needs a browser."""

import io
import math
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from report_support import NAMES, Report, data_of
from support import acres, result_in, steps_of, write_geojson

from acres_ros.estimation.perception import Seen
from acres_ros.farm.layers import Area, Lines
from acres_ros.farm.source import ObstacleKind
from acres_ros.logs.drive import Drive
from acres_ros.runtime import status
from acres_ros.runtime.changes import shield_in_words
from acres_ros.runtime.reports.charts import Curve, States, chart_data
from acres_ros.runtime.reports.maps import MOST_POINTS, layer_data
from acres_ros.runtime.reports.thinning import spans_of, thinned
from acres_ros.runtime.reports.verdicts import ENDINGS, OBSTACLES, duration_in_words, place_in_words
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.status import Ending, Status
from acres_ros.runtime.task import arguments_for
from acres_ros.sim.scenario import Scenario

OTHER_ENDINGS = [value for name, value in vars(status).items() if name.isupper() and isinstance(value, str)]
SKIPPER = """
from acres_ros.recovery.modes import ClassicalMode, register

@register("skipper")
class Skipper(ClassicalMode):
    def decide(self, situation):
        return "skip_field"
"""
NONE = np.array([], int)


def logged(folder, topic):
    with (folder / "episode.mcap").open("rb") as log:
        reader = make_reader(log, decoder_factories=[DecoderFactory()])
        return [each.decoded_message for each in reader.iter_decoded_messages([topic])]


@pytest.fixture(scope="module")
def begun(small_file):
    """The reporter of a mission's first 20 s, and its result."""
    mission = resolve(arguments_for("scouting", {"farm": str(small_file), "fields": "3"}))
    drive = Drive(mission)
    assert 200 in steps_of(drive)
    return drive.reporting.reporter, drive.reporting.result(None, Ending())


def test_every_ending_obstacle_and_cause_of_a_stop_has_words():
    assert ENDINGS.keys() == {*(each.name.lower() for each in Status if each != Status.RUNNING), *OTHER_ENDINGS}
    assert OBSTACLES.keys() == set(ObstacleKind)
    assert len({shield_in_words(True, cause, 0.0, 1.0) for cause in Seen}) == len(Seen)


@pytest.mark.release
def test_every_ending_gives_a_sentence_of_its_own(begun):
    reporter, result = begun
    verdicts = {Report(reporter.page(result | {"status": ending})).verdict for ending in ENDINGS}
    assert len(verdicts) == len(ENDINGS) and all(
        re.fullmatch(r"[A-Z][^{}_.]*20 s[^{}_.]*\.", each) for each in verdicts
    )


@pytest.mark.parametrize("ending", ["stuck", "driver_failed"])
def test_a_failure_is_told_with_its_place_and_its_time(begun, ending):
    reporter, result = begun
    report = Report(reporter.page(result | {"status": ending, "reason": "<b>why</b>"}))
    what = {"stuck": "The vehicle got stuck", "driver_failed": "A driver's code failed while the vehicle was"}[ending]
    where = place_in_words(reporter.mission.farm, *reporter.track[-1, :2])
    assert report.verdict == f"{what} {where}, 20 s into the mission, with 0 of 1 field scouted."
    assert (report.moment, "Reason: <b>why</b>" in report.tree.text_content()) == ((200, 0), True)


@pytest.mark.parametrize(
    ("things", "worker_m", "hit"),
    [
        ([("parked_vehicle", 20, False), ("bale", 0, False)], math.inf, "a bale"),
        ([("bale", 20, False), ("tractor", 30, True)], math.inf, "a tractor"),
        ([("worker", 30, True)], 0.0, "a worker"),
    ],
)
def test_a_collision_names_what_was_hit(begun, monkeypatch, things, worker_m, hit):
    """Each thing starts so far south of where the vehicle ends, and may have a path."""
    reporter, result = begun
    x_m, y_m = reporter.track[-1, :2].tolist()
    specs = [
        {"kind": kind, "at": {"x_m": x_m, "y_m": y_m - away_m}, "path": [{"left_m": 5}] * moves}
        for kind, away_m, moves in things
    ]
    monkeypatch.setattr(reporter, "mission", replace(reporter.mission, scenario=Scenario(things=specs)))
    monkeypatch.setattr(reporter, "worker_distance_m", worker_m)
    assert Report(reporter.page(result | {"status": "collision"})).verdict.startswith(f"The vehicle hit {hit} ")


def test_a_place_is_told_by_the_nearest_field_or_home(small):
    west_m, south_m = small.any_field("3").shape.bounds[:2]
    offsets = [(10, 10), (-5, 10), (-40, 10), (-30, -40)]
    places = [place_in_words(small, west_m + east_m, south_m + up_m) for east_m, up_m in offsets]
    assert places == ["in field 3", "beside field 3", "40 m west of field 3", "50 m south-west of field 3"]
    assert place_in_words(small, *small.home[:2]) == "at home"
    assert [*map(duration_in_words, (0, 59.6, 83, 43205))] == ["0 s", "1 min", "1 min 23 s", "12 h 5 s"]


def test_sample_points_take_the_place_of_checkpoints_and_their_names_stay_text(begun):
    reporter, result = begun
    common = {"field": "", "lon_deg": 11.0, "lat_deg": 48.0, "y_m": 5.0, "dwell_s": 3.0}
    arrivals = [(None, None, "<i>in a pond"), (15.0, 0.12, None), (4.0, 0.3, None)]
    points = [
        common | {"name": name, "x_m": 10.0 * number} | dict(zip(("arrival_s", "miss_m", "reason"), own, strict=True))
        for number, (name, own) in enumerate(zip(NAMES, arrivals, strict=True))
    ]
    report = Report(reporter.page(result | {"points": points, "order": [], "farm": NAMES[1]}))
    assert report.verdict.endswith("with 2 of 3 sample points reached.")
    rows = report.rows("points")
    assert [step for step, _ in rows] == [200, 40, 150]
    assert all(words.startswith(NAMES[number]) for (_, words), number in zip(rows, (0, 2, 1), strict=True))
    assert "<i>in a pond" in rows[0][1]
    (reached,), (missed,) = report.layers("point, reached"), report.layers("point, missed")
    assert (reached["labels"], reached["x"].tolist(), missed["labels"]) == (NAMES[1:], [10, 20], NAMES[:1])
    partial = Report(reporter.page(result | {"points": points, "status": "partial"})).verdict
    assert "2 of 3 sample points reached, but the vehicle did not reach point <script> " in partial
    assert not report.layers("checkpoint") and "<b>x" not in report.source


def test_the_page_shows_the_logged_truth_with_the_farmers_figures_first(batch_run):
    report, truths, result = Report(batch_run), logged(batch_run, "/sim/truth"), result_in(batch_run)
    (machine,) = report.data["machines"]
    for name, shown in (("x_m", machine["x"]), ("y_m", machine["y"]), ("speed_mps", report.chart("Speed")["values"])):
        assert shown == pytest.approx([getattr(truth, name) for truth in truths], abs=1e-4)
    assert np.abs(report.chart("Cross-track error")["values"]).max() == pytest.approx(result["cross_track_max_m"])
    gears = {1: "park", 2: "reverse", 5: "low"}
    assert all(gears[truths[step].gear] == name for step, name in report.states("Gear"))
    assert report.states("Shield") == [(0, "not in use")]
    assert report.verdict.startswith("The mission succeeded in ") and "3 of 3 fields scouted" in report.verdict
    text = report.tree.text_content()
    places = [text.index(words) for words in (report.verdict, "Crop crushed", "Objective J", "Milestones")]
    assert places == sorted(places)


def test_a_long_track_is_bounded_but_keeps_its_shape_its_peak_and_its_last_steps():
    """Twelve hours on a circle of 40 m, at 2 m/s."""
    steps = np.arange(432_000)
    places = 40 * np.column_stack([np.cos(steps / 200), np.sin(steps / 200)])
    places[123_456] += 1.0
    kept = thinned(places, 0.02, 30_000, steps[-600:])
    assert len(kept) <= 30_600 and {0, 123_456, *steps[-600:]} <= set(kept)
    assert np.abs(np.interp(steps, kept, places[kept, 0]) - places[:, 0]).max() < 0.1


@pytest.mark.release
def test_twelve_restless_hours_fit_in_a_page_with_the_last_minute_whole(begun, monkeypatch):
    """A random walk has no straights, so it fills all the room that a page gives it."""
    reporter, result = begun
    track = np.random.default_rng(0).normal(0, 0.1, (432_000, reporter.track.shape[1])).cumsum(axis=0)
    monkeypatch.setattr(reporter, "_track", io.BytesIO(track.astype(np.float32).tobytes()))
    monkeypatch.setattr(reporter, "step", len(track) - 1)
    report = Report(reporter.page(result | {"status": "stuck"}))
    assert len(report.source.encode()) < 10e6 and "12 h into the mission" in report.verdict
    assert report.data["machines"][0]["x"][-600:] == pytest.approx(track[-600:, 0], abs=1e-4)
    assert report.chart("Speed")["values"][-600:] == pytest.approx(track[-600:, 3], abs=1e-4)


def test_charts_and_layers_are_bounded_however_restless_they_are():
    noise = np.random.default_rng(0).normal(size=100_000)
    flicker = [(step, "ab"[step % 2]) for step in range(50_000)] + [(50_000, "long"), (99_999, "last")]
    for chart in (Curve("", "", noise), States("", flicker, {}, "")):
        assert len(chart_data(chart, 99_999, 1500, NONE)["values"]["float32"]) <= 1502 * 16 / 3
    scribbles = Lines("", list(100 * noise.reshape(-1, 10, 2)), "")
    assert MOST_POINTS / 2 < len(layer_data(scribbles)["x"]["float32"]) * 3 / 16 <= MOST_POINTS + 1


@given(st.lists(st.booleans(), max_size=30), st.integers(0, 3), st.integers(1, 20))
def test_spans_cover_what_is_on_and_only_the_gaps_that_they_must(is_on, gap, most):
    spans = spans_of(np.array(is_on, bool), gap, most).tolist()
    covered = [any(first <= step < last for first, last in spans) for step in range(len(is_on))]
    assert len(spans) <= most and all(is_covered for is_covered, on in zip(covered, is_on, strict=True) if on)
    assert all(is_on[first] and is_on[last - 1] for first, last in spans)
    if len(spans) < most:
        assert not any("0" * (gap + 1) in "".join(str(int(on)) for on in is_on[first:last]) for first, last in spans)


def test_a_plugins_layers_are_on_the_map_and_a_mistake_in_them_costs_only_those(begun, monkeypatch, capsys):
    reporter, result = begun
    monkeypatch.setattr(reporter, "layers", lambda: [Area("mown", [shapely.box(1, 2, 3, 4)], "green")])
    (layer,) = Report(reporter.page(result)).layers("mown")
    assert (np.nanmin(layer["x"]), np.nanmax(layer["y"])) == (1, 4)
    monkeypatch.setattr(reporter, "layers", lambda: ["no layer"])
    assert Report(reporter.page(result)).layers("driven")
    assert "Its layers are left off the map" in capsys.readouterr().err


@pytest.mark.release
def test_a_mission_imports_neither_plotly_nor_matplotlib(small_file, batch_run, tmp_path):
    """`batch_run` has built the farm, whose picture needs matplotlib."""
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import acres_ros.cli.main as m; m.main()"
    )
    for task in (["scouting"], ["harvest", "--level=L0"]):
        words = ["run", *task, f"--farm={small_file}", "--fields=3", f"--out={tmp_path / task[0]}"]
        printed = subprocess.check_output([sys.executable, "-c", script, *words], text=True).split()
        assert "acres_ros.runtime.reports.page" in printed and not {"plotly", "matplotlib"} & set(printed)


@pytest.mark.release
def test_the_shields_chart_is_that_of_the_log_and_rescoring_gives_the_same_page(tiny_file, tmp_path):
    run = tmp_path / "run"
    assert acres("run", "scouting", "--farm", tiny_file, "--scenario=crossing_worker", "--out", run).returncode == 0
    states = dict(Report(run).states("Shield"))
    assert {"clear", "slowing"} < set(states.values()) and any("person" in each for each in states.values())
    shown = ""
    for step, message in enumerate(logged(run, "/shield/state")):
        shown = states.get(step, shown)
        assert shown.startswith("stopped") == message.blocked
    assert acres("replay", run, "--rescore", "--out", tmp_path / "again").returncode == 0
    assert data_of(tmp_path / "again") == data_of(run)


@pytest.mark.release
def test_a_field_that_is_given_up_is_named_with_the_moment_of_that_choice(small_file, tmp_path, monkeypatch):
    (tmp_path / "skipper.py").write_text(SKIPPER)
    monkeypatch.setenv("ACRES_HARNESS_PLUGINS", "skipper")
    monkeypatch.setenv("ACRES_HARNESS_PLUGIN_PATH", str(tmp_path))
    words = ["--farm", small_file, "--fields=3", "--scenario=fallen_tree", "--recovery-mode=skipper", "--out=run"]
    assert acres("run", "scouting", *words, cwd=tmp_path).returncode == 1
    report, result = Report(tmp_path / "run"), result_in(tmp_path / "run")
    assert result["status"] == "partial"
    assert "with 0 of 1 field scouted, but the vehicle gave up field 3 when it was blocked" in report.verdict
    assert report.moment == (round(result["recovery_log"][0]["time_s"] * 10), 0)


@pytest.mark.release
def test_a_breakdown_is_an_event_of_its_machine(tmp_path):
    plots = [shapely.box(0, 0, 60, 18), shapely.box(0, 40, 60, 58)]
    parts = [(plot, {"name": name}) for plot, name in zip(plots, "AB", strict=True)]
    parts += [(shapely.box(-80, -40, 100, 100), {"kind": "open"}), (shapely.Point(-40, 30), {"kind": "home"})]
    (tmp_path / "broken.yaml").write_text("breakdowns: [{machine: scout_2, at_s: 30}]")
    farm = write_geojson(tmp_path / "farm.geojson", parts)
    acres(
        "run",
        "scouting",
        "--farm",
        farm,
        "--fields=all",
        "--fleet=2",
        "--scenario=broken.yaml",
        "--out=run",
        cwd=tmp_path,
    )
    report = Report(tmp_path / "run")
    assert [step for step, words in report.rows("events") if "scout_2 broke down" in words] == [300]
    assert ("scout_2 broke down" in report.verdict, report.moment) == (True, (300, 1))
    broken = report.data["machines"][1]
    assert math.dist(*((broken["x"][step], broken["y"][step]) for step in (400, -1))) < 0.1
