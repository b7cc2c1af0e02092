"""Routes for autopilots, phones and GIS, as each target's own loader reads them."""

import json
import math
import runpy
import shutil
import sys
import zipfile
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from export_support import (
    OpenGpsField,
    apart_m,
    gdal_layer,
    line_through,
    nav2_waypoints,
    planned_lines,
    route_in,
    rover_waypoints,
    task_data,
)
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from lxml import etree
from shapely import LineString, Point, box
from support import ROOT, acres, in_release

from acres_ros.core.errors import BadInput
from acres_ros.exports.formats import checked_options, make_export, write_export
from acres_ros.exports.gathering import trips_of
from acres_ros.exports.itinerary import Itinerary, Machine, Plot
from acres_ros.exports.sources import of_plan
from acres_ros.farm.source import Datum
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime.mission import Stop
from acres_ros.runtime.settings import load_settings

DATUM, WITHIN_M = Datum(-58.4, -34.6), 0.10
ROUTE_FORMATS = ("ardupilot", "nav2", "isoxml", "gpx", "kml", "shapefile")
NAMES = ["no", '<b>Süd</b> & "1", 2']


def route_of(*moves, kind=LegKind.SCOUT):
    """From the origin, eastwards. A move is a signed length, a curvature and a speed limit, or None for a halt."""
    (x_m, y_m, yaw_rad), rows = (0.0, 0.0, 0.0), []
    for move in moves:
        length_m, curvature, limit_mps = move or (0, 0, 1)
        steps = math.ceil(abs(length_m) / 0.25)
        rows.append((x_m, y_m, np.sign(length_m), limit_mps))
        for step_m in [length_m / max(steps, 1)] * steps:
            yaw_rad += step_m * curvature / 2
            x_m, y_m = x_m + step_m * math.cos(yaw_rad), y_m + step_m * math.sin(yaw_rad)
            yaw_rad += step_m * curvature / 2
            rows.append((x_m, y_m, np.sign(length_m), limit_mps))
    rows = np.array([row for last, row in pairwise([(0, 0, 2), *rows]) if row[:3] != last[:3]])
    legs = [Leg(kind, "A", sum(abs(move[0]) for move in moves if move))]
    return Route(rows[:, :2], rows[:, 2].astype(np.int8), rows[:, 3].astype(np.float32), legs)


def itinerary_with(*routes, stops=()):
    driver = load_settings().driver
    machines = [
        Machine(name=f"scout_{number}" if routes[1:] else "", trips=trips_of(route, driver, stops))
        for number, route in enumerate(routes, start=1)
    ]
    plot = Plot(name="A", crop="", shape=box(0, -20, 150, 60), hazards=[])
    return Itinerary(farm="<Farm>", datum=DATUM, width_m=1.5, plots=[plot], machines=machines, is_team=len(routes) > 1)


def exported(itinerary, name, out, **options):
    return write_export(make_export(itinerary, name, checked_options(name, options)), name, out)


# A straight with a halt on it, a slow stretch, a quarter turn to the north, and 6 m backwards
ROUTE = route_of((40, 0, 4), None, (60, 0, 4), (30, 0, 1.7), (5 * math.pi, 0.1, 4), (-6, 0, 4))
STOPS = [Stop(NAMES[0], 40.0, 12.5), Stop(NAMES[1], 130 + 5 * math.pi, 0.0)]
PLACES = [(40, 0), (140, 10)]


@pytest.fixture(scope="module")
def sampling():
    return itinerary_with(ROUTE, stops=STOPS)


MOVES = st.tuples(st.floats(1, 40) | st.floats(-8, -1), st.floats(-0.6, 0.6), st.floats(0.5, 4))


@examples(max_examples=8)
@given(moves=st.lists(MOVES, min_size=1, max_size=5))
def test_any_route_is_within_10_cm_in_every_format(moves, tmp_path_factory):
    itinerary, out = itinerary_with(route := route_of(*moves)), tmp_path_factory.mktemp("any")
    for name in ROUTE_FORMATS:
        exported(itinerary, name, out / name)
        assert apart_m(route_in(name, out / name, DATUM), LineString(route.points)) < WITHIN_M, name


def test_the_sharp_corners_of_a_sparse_route_are_not_cut(tmp_path):
    points = np.array([(0, 0), (10.3, 0), (10.3, 7.2), (0, 7.2)])
    route = Route(points, np.ones(4, np.int8), np.ones(4, np.float32), [Leg(LegKind.GOTO, "", 27.8)])
    (file,) = exported(itinerary_with(route), "nav2", tmp_path)
    assert [each.place for each in nav2_waypoints(file, DATUM)] == pytest.approx(points, abs=0.001)


def test_a_rover_holds_at_stops_reverses_from_rest_and_keeps_the_limits(sampling, tmp_path):
    (file,) = exported(sampling, "ardupilot", tmp_path)
    waypoints = rover_waypoints(file, DATUM)
    assert len(waypoints) < 25
    holds = [(*each.place, each.hold_s) for each in waypoints if each.hold_s]
    assert np.array(holds) == pytest.approx(np.array([(40, 0, 13), (140, 10, 1), (140, 4, 1)]), abs=0.02)
    for last, each in pairwise(waypoints):
        assert each.is_reversed == (each.place[1] < last.place[1] - 0.1)
        is_slow = each.place[0] > 100.3 and last.place[0] < 129.7
        assert 0 < each.speed_mps <= (1.5 if each.is_reversed else 1.7 if is_slow else 4)
    assert [each.speed_mps for last, each in pairwise(waypoints) if last.place[0] < 70 < each.place[0]] == [4]


@pytest.mark.parametrize(("at_m", "holds_m"), [(0, [0, 40, 60]), (40.1, [40, 60]), (50.2, [40, 50.2, 60])])
def test_a_stop_takes_the_halt_beside_it_or_makes_its_own(at_m, holds_m, tmp_path):
    itinerary = itinerary_with(route_of((40, 0, 4), None, (20, 0, 4)), stops=[Stop("P", at_m, 9)])
    holds = [each for each in rover_waypoints(exported(itinerary, "ardupilot", tmp_path)[0], DATUM) if each.hold_s]
    assert [each.place[0] for each in holds] == pytest.approx(holds_m, abs=0.02)
    assert [each.place[0] for each in holds if each.hold_s == 9] == pytest.approx([at_m], abs=0.12)


def test_a_long_mission_comes_in_parts_that_fit_and_join(sampling, tmp_path):
    with pytest.raises(BadInput, match=r"holds 12 .* has (\d) parts") as refusal:
        exported(sampling, "ardupilot", tmp_path, max_items=12)
    count, parts = int(str(refusal.value).split(" parts")[0][-1]), []
    for part in range(1, count + 1):
        (file,) = exported(sampling, "ardupilot", tmp_path / f"{part}.waypoints", max_items=12, part=part)
        assert len(file.read_text().splitlines()) <= 1 + 12
        parts.append(rover_waypoints(file, DATUM))
    assert all((last[-1].place == part[0].place).all() for last, part in pairwise(parts))
    whole = rover_waypoints(exported(sampling, "ardupilot", tmp_path)[0], DATUM)
    joined = [each for part in parts for each in part[1:]]
    assert [repr(each) for each in joined] == [repr(each) for each in whole[1:]]
    with pytest.raises(BadInput, match="no part"):
        exported(sampling, "ardupilot", tmp_path, max_items=12, part=count + 1)


def test_nav2_gets_headings_names_and_waypoints_within_its_costmap(sampling, tmp_path):
    waypoints = nav2_waypoints(exported(sampling, "nav2", tmp_path)[0], DATUM)
    assert max(math.dist(a.place, b.place) for a, b in pairwise(waypoints)) < 25
    assert [waypoints[1].yaw, waypoints[-1].yaw] == pytest.approx([0, math.pi / 2], abs=0.02)  # It backs southwards.
    assert [each for each in waypoints if hasattr(each, "reverse")] == waypoints[-1:]
    named = [each for each in waypoints if hasattr(each, "name")]
    assert [(each.name, each.dwell_s) for each in named] == [(NAMES[0], 12.5), (NAMES[1], 0)]
    assert np.array([each.place for each in named]) == pytest.approx(np.array(PLACES), abs=0.01)
    assert any("reverses" in note for note in make_export(sampling, "nav2", checked_options("nav2", {})).notes)


@pytest.mark.parametrize(
    ("name", "file", "layer"),
    [("gpx", "a.gpx", "waypoints"), ("kml", "a.kml", "Sample points"), ("shapefile", "a_points.shp", None)],
)
def test_gis_gets_each_stop_by_its_name(name, file, layer, sampling, tmp_path):
    exported(sampling, name, tmp_path / file.replace("_points", ""))
    points, columns = gdal_layer(tmp_path / file, DATUM, layer)
    assert list(columns.get("name", columns.get("Name"))) == NAMES
    assert all(point.distance(Point(place)) < 0.01 for point, place in zip(points, PLACES, strict=True))


def test_terminals_get_the_stops_as_flags(sampling, tmp_path):
    (file,) = exported(sampling, "isoxml", tmp_path / "TASKDATA")
    assert (file, task_data(file).xpath("//PFD/PNT[@A='1']/@B")) == (tmp_path / "TASKDATA/TASKDATA.XML", NAMES)
    exported(sampling, "agopengps", tmp_path / "A")
    flags = (field := OpenGpsField(tmp_path / "A", DATUM)).flags()
    assert [words[7:] for words in flags] == [[NAMES[0]], [NAMES[1].replace(",", ";")]]
    assert apart_m(field.placed(np.array([words[2:4] for words in flags], float)), LineString(PLACES)) < 0.01
    assert field.recorded_path() is None  # It would drive through the halt, and forwards at the cusp.


def test_a_lap_is_a_recorded_path_in_agopengps(tmp_path):
    exported(itinerary_with(lap := route_of((50, 0, 4), (30, 0.1, 4))), "agopengps", tmp_path)
    assert apart_m(OpenGpsField(tmp_path, DATUM).recorded_path(), LineString(lap.points)) < 0.01


def test_a_shapefile_tells_directions_and_leaves_no_stale_points(sampling, tmp_path):
    exported(sampling, "shapefile", tmp_path)
    _, columns = gdal_layer(tmp_path / "route.shp", DATUM)
    assert (list(columns["direction"]), list(columns["length_m"])) == ([1, 1, -1], [40, 105.7, 6])
    exported(itinerary_with(ROUTE), "shapefile", tmp_path)
    assert not list(tmp_path.glob("route_points.*"))


def with_refill():
    trip = route_of((30, 0, 4), kind=LegKind.RETURN)
    return trip.then(Route(trip.points + np.array([30, 0]), trip.directions, trip.speed_limits_mps, trip.legs), True)


@pytest.mark.parametrize("name", ["ardupilot", "nav2"])
def test_an_autopilot_is_refused_what_it_would_do_unsafely(name, tmp_path):
    fleet, refilling = itinerary_with(ROUTE, route_of((20, 0, 4))), itinerary_with(with_refill())
    cutting = itinerary_with(route_of((20, 0, 1), kind=LegKind.CUT))
    for itinerary, cause in ((cutting, "header"), (fleet, "reservations.*scout_1, scout_2"), (refilling, "refill")):
        with pytest.raises(BadInput, match=cause):
            exported(itinerary, name, tmp_path)
    assert not list(tmp_path.iterdir())
    read = rover_waypoints if name == "ardupilot" else nav2_waypoints
    for itinerary, choice, ends in ((fleet, {"machine": "scout_2"}, (0, 20)), (refilling, {"part": 2}, (30, 60))):
        (file,) = exported(itinerary, name, tmp_path, **choice)
        assert apart_m(line_through(read(file, DATUM)), LineString([(x_m, 0) for x_m in ends])) < 0.02


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("gxp", {}, "formats are ardupilot"),
        ("gpx", {"part": 1}, "--part is for ardupilot, nav2"),
        ("gpx", {"tolerance_m": math.nan}, "tolerance_m"),
        ("gpx", {"machine": "scout_1"}, "has one machine"),
        ("isoxml", {"isoxml_version": 2}, "3 or 4"),
        ("nav2", {"part": 0}, "part"),
    ],
)
def test_a_bad_option_is_named(name, options, words, sampling, tmp_path):
    with pytest.raises(BadInput, match=words):
        exported(sampling, name, tmp_path, **options)


def test_no_file_of_the_user_or_of_another_command_is_replaced(sampling, tmp_path):
    (tmp_path / "route.dbf").write_text("mine")
    with pytest.raises(BadInput, match=r"route\.dbf: acres did not write it"):
        exported(sampling, "shapefile", tmp_path)
    with pytest.raises(BadInput, match=r"ends in \.gpx"):
        exported(sampling, "gpx", tmp_path / "result.json")
    assert [path.name for path in tmp_path.iterdir()] == ["route.dbf"]


def test_a_zip_holds_the_folder_that_a_terminal_wants(sampling, tmp_path):
    with zipfile.ZipFile(exported(sampling, "isoxml", tmp_path / "job.zip")[0]) as archive:
        assert etree.fromstring(archive.read("TASKDATA/TASKDATA.XML")).find("FRM").get("B") == "<Farm>"


def test_a_stored_plan_keeps_its_stops_and_a_damaged_or_older_one_is_named(sampling, tmp_path):
    sampling.write(stored := tmp_path / "itinerary.json")
    (tmp_path / "plan.json").write_text('{"format": "acres-plan-1"}')
    options = checked_options("nav2", {})
    assert make_export(of_plan(tmp_path / "plan.json"), "nav2", options) == make_export(sampling, "nav2", options)
    content = json.loads(stored.read_bytes())
    del content["machines"][0]["trips"][0]["pieces"][0]["points"][0]
    for text, words in ((json.dumps(content), "damaged at machines.0"), (stored.read_text("utf-8")[:99], "cut short")):
        stored.write_text(text)
        with pytest.raises(BadInput, match=words):
            of_plan(tmp_path)
    stored.unlink()
    with pytest.raises(BadInput, match="earlier version"):
        of_plan(tmp_path)


def test_a_log_exports_the_route_that_its_geojson_shows(batch_run, small, tmp_path):
    assert acres("export", batch_run, "--out", tmp_path).returncode == 0
    done = acres("export", batch_run, "--format=ardupilot", "--out", tmp_path)
    assert (done.returncode, "WP_RADIUS" in done.stderr) == (0, True), done.stderr
    planned = planned_lines(tmp_path / "route.geojson", small.datum)
    assert apart_m(route_in("ardupilot", tmp_path, small.datum), planned) < WITHIN_M


@pytest.mark.parametrize(
    "words", [in_release("--fields=3"), in_release("--fields=3,1.0 --fleet=2"), in_release("--task=mowing:Mowing")]
)
def test_a_plan_that_was_never_driven_exports_without_its_farm(words, small_file, small, plugins, tmp_path):
    farm = shutil.copy(small_file, tmp_path)
    done = acres("plan", *words.split(), "--farm", farm, "--out", plan := tmp_path / "plan", env=None)
    assert done.returncode == 0, done.stderr
    (tmp_path / small_file.name).unlink()
    for name in ("kml",) if "fleet" in words else ("ardupilot", "isoxml"):
        done = acres("export", plan / "plan.json", "--format", name, "--out", tmp_path / name)
        assert done.returncode == 0, done.stderr
        planned = planned_lines(plan / "plan.geojson", small.datum)
        assert apart_m(route_in(name, tmp_path / name, small.datum), planned) < WITHIN_M
    done = acres("export", plan, "--out", tmp_path)
    assert (done.returncode, "Add --format" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "missed", "outcome"),
    [([], [], "reverses"), (["--can-reverse"], [3], "to no"), (["--can-reverse"], [], "")],
)
def test_the_nav2_example_sends_each_stage_and_waits(flags, missed, outcome, sampling, tmp_path, monkeypatch):
    """Against a stand-in for Nav2's commander, whose clock moves only while the node spins."""
    (file,), clock, sent = exported(sampling, "nav2", tmp_path), SimpleNamespace(nanoseconds=0), []
    ros, navigator = MagicMock(), MagicMock()
    ros.GeoPose, ros.BasicNavigator.return_value = MagicMock, navigator
    ros.spin_once = lambda _, timeout_sec: setattr(clock, "nanoseconds", clock.nanoseconds + round(timeout_sec * 1e9))
    navigator.get_clock().now.return_value = clock
    navigator.followGpsWaypoints = lambda poses: sent.append((clock.nanoseconds / 1e9, poses)) or True
    navigator.getResult.return_value = ros.TaskResult.SUCCEEDED
    navigator.result_future.result().result.missed_waypoints = missed
    for module in ("rclpy", "rclpy.signals", "geographic_msgs.msg", "nav2_simple_commander.robot_navigator"):
        monkeypatch.setitem(sys.modules, module, ros)
    monkeypatch.setattr(sys, "argv", ["nav2_waypoints.py", str(file), *flags])
    main = runpy.run_path(str(ROOT / "examples/nav2_waypoints.py"))["main"]
    if outcome:
        with pytest.raises(SystemExit, match=outcome):
            main()
        assert len(sent) == len(missed)
        return
    main()
    assert [time_s for time_s, _ in sent] == [0, 12.5, 12.5]
    poses = [pose for _, stage in sent for pose in stage]
    assert [pose.position.latitude for pose in poses] == [each.latitude for each in nav2_waypoints(file, DATUM)]
    assert [poses[-1].orientation.z, poses[-1].orientation.w] == pytest.approx([0.707, 0.707], abs=0.01)
