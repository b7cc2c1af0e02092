"""Comparisons: the rule of measuring, the choice of tasks and fields, and what is set against what."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from compare_support import (
    NORTH,
    SCRIPT,
    THREE_PASSES,
    drawn,
    field_element,
    fixes_along,
    write_season,
    write_task_data,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod
from shapely import LineString, Point, box
from support import ROOT, lon_lat

from acres_ros.comparison.figures import compare
from acres_ros.comparison.files import FILES, summary_of, write_comparison
from acres_ros.comparison.gathering import Choices, gather
from acres_ros.comparison.ways import way_of
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output
from acres_ros.farm.readers.time_logs import TimeLog
from acres_ros.farm.source import Datum

RELEASED = ROOT / "test" / "released" / "8be6162"
DATUM = Datum(11, 48)


def log_of(points, period_s=1.0):
    return TimeLog(np.arange(len(points)) * period_s, np.array(lon_lat(LineString(points)).coords))


def compared(*runs, **choices):
    return summary_of(compare(*gather([*map(str, runs)], Choices(**choices))))


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_season(tmp_path_factory.mktemp("stick") / "TASKDATA")


@pytest.fixture(scope="module")
def harvest():
    (run,), _ = gather([str(RELEASED / "harvest")], Choices())
    return run


def test_a_way_counts_no_approach_no_waiting_no_jump_and_no_gap_between_logs():
    approach, waiting = [(x, 10) for x in range(-21, 0, 2)], [(41, 10 + 0.1 * (n % 2)) for n in range(200)]
    first = log_of([*approach, *((x, 10) for x in range(1, 42, 2)), *waiting, (41, 80), (41, 10), (43, 10)])
    out_and_back, field = [(x, 14) for x in (*range(47, 61, 2), *range(61, 48, -2))], box(0, 0, 50.5, 100)
    way = way_of([first, log_of([*out_and_back, (51, 14), (53, 14)])], DATUM, field)
    assert way.distance_m == pytest.approx(42 + 14 + 12)
    assert way.outside_m(field) == pytest.approx(2 * 8)
    assert (way.time_s, way.standing_s) == (20 + 200 + 3 + 13, 200)


def test_a_faster_receiver_does_not_make_a_longer_way():
    angles_rad = np.arange(301) * 0.05  # At 3 m/s round a circle of 6 m
    points = 6 * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
    assert way_of([log_of(points, 0.1)], DATUM).distance_m == pytest.approx(30 * 12 * np.sin(0.25))


@settings(max_examples=20)
@given(st.lists(st.tuples(st.floats(0.6, 10), st.floats(-3, 3)), min_size=1, max_size=30), st.floats(-0.3, 0.3))
def test_a_way_is_as_long_as_on_the_ellipsoid_from_any_datum_near_it(steps, datum_deg):
    moves = [(length_m * np.cos(yaw_rad), length_m * np.sin(yaw_rad)) for length_m, yaw_rad in steps]
    log = log_of(np.cumsum([(0, 0), *moves], axis=0))
    way = way_of([log], Datum(11 + datum_deg, 48 - datum_deg))
    assert way.distance_m == pytest.approx(Geod(ellps="WGS84").line_length(*log.places.T), rel=3e-5)


def test_two_tasks_on_one_field_are_measured_inside_its_boundary(export):
    summary = compared(f"{export}:TSK1", f"{export}:barley")
    first, second = summary["runs"]
    assert summary["field"] == {"name": "North", "area_ha": pytest.approx(0.108, rel=1e-4)}
    expected = {"distance_m": 210, "outside_share": 22 / 210, "least_m": 180, "time_s": 105, "standing_s": 0}
    assert first["on_field"] == pytest.approx(expected | {"covered_share": 1}, rel=2e-3)
    assert second["whole"] == pytest.approx({"distance_m": 206, "time_s": 103, "fuel_l": 0.206}, rel=1e-3)
    assert second["changes"]["on_field"]["distance_m"] == pytest.approx(186 / 210 - 1, abs=1e-3)


def test_no_saving_is_claimed_for_a_part_of_the_job(export):
    summary = compared(f"{export}:TSK1", f"{export}:TSK4")
    assert summary["runs"][1]["changes"]["on_field"] == {}
    assert summary["verdicts"] == ["B is not set against A: A passes over 100% of the field and B over 33%."]


def test_a_run_that_is_shorter_and_does_more_of_the_field_keeps_its_saving(tmp_path):
    to_and_fro = fixes_along([(1, 3), (59, 3), (1, 3), (59, 3), (1, 3)])
    tasks = [("a", 1, to_and_fro), ("b", 1, THREE_PASSES)]
    runs = [f"{write_task_data(tmp_path / 'data', [field_element(1, 'North', NORTH)], tasks)}:a", f"{tmp_path}:b"]
    assert "without a working width" in compared(*runs)["verdicts"][0]
    assert "186 m on the field, and A (logged) 232 m: that is 19.8 % less" in compared(*runs, width_m=6)["verdicts"][0]


def test_a_zip_a_stick_and_one_log_file_give_the_same_figures(export, tmp_path):
    archive = shutil.make_archive(tmp_path / "12:30", "zip", export.parent)
    forms = [f"{archive}:TSK2", f"{export.parent}:TSK2", f"{export}/TASKDATA.XML:TSK2", export / "TLG00002.bin"]
    first, *others = compared(*forms, export / "TLG00002.xml")["runs"]
    assert first["on_field"]["distance_m"] == pytest.approx(186, abs=0.1)
    assert all(other["on_field"] == first["on_field"] for other in others)


def test_a_log_with_no_boundary_is_measured_on_the_other_runs_field_or_else_as_a_whole(export, tmp_path):
    for name in ("TLG00002.bin", "TLG00002.xml"):
        shutil.copy(export / name, tmp_path)
    for bare in (tmp_path / "TLG00002.bin", f"{export}:TSK5"):
        assert compared(bare, f"{export}:TSK1")["runs"][0]["on_field"]["distance_m"] == pytest.approx(186, abs=0.1)
        alone = compared(bare, bare)
        assert (alone["field"], alone["runs"][1]["changes"]["whole"]) == (None, {})


def test_tasks_that_the_user_joins_add_up_without_the_way_between_them(export):
    (run,) = compared(f'{export}:TSK4,"Wheat, 2020"')["runs"]
    assert run["on_field"]["distance_m"] == pytest.approx(210 + 58, abs=0.1)


@pytest.mark.parametrize(
    ("words", "choices", "message"),
    [
        (["{}"], {}, r"time logs of 2 fields(?s:.*)TSK3 +Oats +2021-08-03 10:00 +PFD2(?s:.*)--field PFD1"),
        (["{}"], {"field": "north"}, r"3 logged tasks on the field North(?s:.*)TSK4(?s:.*)TASKDATA:TSK1,TSK2"),
        (["{}"], {"field": "West"}, r"no logged field with a boundary that is named 'West'(?s:.*)North"),
        (["{}:Rye"], {}, r"no logged tasks named 'Rye'(?s:.*)Barley"),
        (["{}:TSK1", "{}:TSK3"], {}, "does not work the field North: it comes no closer than 85 m"),
        (["{}/TLG00009.bin"], {}, "no file or folder"),
        ([f"{RELEASED}/scouting:TSK1"], {}, "Only task data has tasks"),
        ([f"{RELEASED}/farm"], {}, "no mission's log, no plan and no TASKDATA.XML"),
    ],
)
def test_what_is_ambiguous_or_elsewhere_is_refused_with_the_choices(export, words, choices, message):
    with pytest.raises(BadInput, match=message):
        compared(*(each.format(export) for each in words), **choices)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("TLG00001.bin", b"", "TLG00001 has no record with a position"),
        ("TLG00001.xml", b"<TIM", "TLG00001.xml: it is cut short"),
        ("TASKDATA.XML", b"<ISO11783_TaskData/>", "no task with a time log"),
        ("export.zip", b"PK\3\4", "cut short or damaged"),
    ],
)
def test_a_damaged_export_is_named(export, tmp_path, name, content, message):
    (shutil.copytree(export, tmp_path / "copy") / name).write_bytes(content)
    with pytest.raises(BadInput, match=f"Cannot read .*{message}"):
        compared(tmp_path / "copy" / name if name.endswith(".zip") else f"{tmp_path / 'copy'}:TSK1")


def test_a_missions_log_gives_the_figures_of_its_result(harvest):
    result = json.loads((RELEASED / "harvest" / "result.json").read_bytes())
    assert {"time_s", "distance_m", "fuel_l", "score"} <= harvest.totals.keys()
    assert harvest.totals == pytest.approx({name: result[name] for name in harvest.totals})
    assert way_of(harvest.tracks[0].logs, DATUM).distance_m == pytest.approx(result["distance_m"], rel=0.03)


def test_only_missions_that_succeed_at_the_same_job_are_set_against_each_other(harvest):
    quicker = replace(harvest, totals=harvest.totals | {"time_s": 0.75 * harvest.totals["time_s"]})
    others = [quicker, replace(quicker, has_failed=True), replace(quicker, about={"task": "scouting"})]
    others += [replace(quicker, samples=[(11, 48)]), replace(quicker, about=harvest.about | {"resume": "out/a"})]
    assert summary_of(compare([harvest, *others], None))["verdicts"] == [
        "Against A, B takes 25.0 % less time, the same distance, the same fuel.",
        "C is not set against A: C did not succeed, so it may have stopped early.",
        "D is not set against A: their tasks or their fields differ.",
        "E is not set against A: their sample points differ.",
        "F is not set against A: a resumed mission does only a part of its job.",
    ]


def test_the_same_sample_points_may_be_taken_in_any_order(harvest):
    places = [(11, 48), (11.001, 48)]
    runs = [replace(harvest, samples=own) for own in (places, places[::-1], [(11, 48), (11.001, 48.0001)])]
    assert [own.why_not for own in compare(runs, None).changes] == ["", "their sample points differ"]


def test_runs_that_are_far_apart_are_refused(harvest):
    (log,) = harvest.tracks[0].logs
    moved = harvest.tracks[0]._replace(logs=[log._replace(places=log.places + np.array([0, 1]))])
    with pytest.raises(BadInput, match="111 km apart"):
        compare([harvest, replace(harvest, tracks=[moved])], None)


def test_a_time_log_lands_in_the_farms_own_frame_and_its_names_stay_text(export, harvest, tmp_path):
    (logged,), _ = gather([f"{export}:Oats"], Choices())
    with Output(tmp_path, FILES) as output:
        write_comparison(compare([harvest, logged], None), output)
    page = (tmp_path / "compare.html").read_text("utf-8")
    assert SCRIPT not in page
    assert "&lt;/script&gt;" in page
    start = lon_lat(Point(THREE_PASSES[0] - [0, 100])).coords[0]
    azimuth_deg, _, away_m = Geod(ellps="WGS84").inv(*harvest.farm.datum, *start)
    expected = away_m * np.sin(np.radians(azimuth_deg)), away_m * np.cos(np.radians(azimuth_deg))
    np.testing.assert_allclose(drawn(page, "B:")[0], expected, atol=0.02)
