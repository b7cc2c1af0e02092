"""Missions that halt at sample points: their files, patterns, plans and drives."""

import json
import math
import zipfile
from itertools import permutations

import numpy as np
import pytest
import shapely
from graph_support import decoded, messages_in, pairs
from points_support import PLACES, degrees, driven, mission_of, on_map, write_points
from shapely import LineString, Point, box
from support import acres, in_release, needs_ros, result_in, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.routing.solvers import best_stops
from acres_ros.sim.marks import swept_m2
from acres_ros.tasks.scouting.sampling.patterns import laid_out
from acres_ros.tasks.scouting.sampling.points import read_points


@pytest.fixture(scope="module")
def points_file(tmp_path_factory):
    return write_points(tmp_path_factory.mktemp("points") / "points.csv", PLACES)


@pytest.fixture(scope="module")
def points_run(small_file, points_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = acres("run", "scouting", "--farm", small_file, "--points", points_file, "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_the_vehicle_stands_at_each_point_for_its_dwell(points_run, small):
    result, truths = result_in(points_run), decoded(points_run, "/sim/truth")
    assert [(each["name"], each["field"]) for each in result["points"]] == list(
        zip(PLACES, ("1.0", "3", "22E5"), strict=True)
    )
    for point, place in zip(result["points"], PLACES.values(), strict=True):
        stay = truths[round(point["arrival_s"] * 10) :][:31]
        misses_m = [math.dist((truth.x_m, truth.y_m), on_map(small, *place)) for truth in stay]
        assert point["miss_m"] == pytest.approx(misses_m[0], abs=1e-3)
        assert max(misses_m) < 0.5
        assert max(abs(truth.speed_mps) for truth in stay) < 0.05
    visited = sorted(result["points"], key=lambda point: point["visit"])
    arrivals = decoded(points_run, "/mission/arrival")
    assert [(each.name, each.header.stamp.sec) for each in arrivals] == [
        (p["name"], int(p["arrival_s"])) for p in visited
    ]
    assert (result["status"], result["fields_scouted"], result["coverage"]) == ("complete", 3, 1.0)
    assert "<b>east" not in (points_run / "report.html").read_text("utf-8")


def test_a_log_is_scored_again_without_its_file_of_points(points_run, points_file, tmp_path):
    moved = points_file.rename(points_file.with_suffix(".away"))
    done = acres("replay", points_run, "--rescore", "--verify", "--out", tmp_path)
    moved.rename(points_file)
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path) == result_in(points_run)


@pytest.mark.parametrize(
    ("kind", "name", "dwell_s"),
    [
        ("gpx", "route.gpx", 3),
        *(
            in_release(*each)
            for each in [
                ("kml", "route.kml", 3),
                ("shapefile", "route_points.shp", 3),
                ("isoxml", "", 10),
                ("agopengps", "", 10),
            ]
        ),
    ],
)
def test_an_export_of_the_log_gives_its_points_back(points_run, small, settings, tmp_path, kind, name, dwell_s):
    """A terminal's flags hold no wait, so they get the usual one."""
    done = acres("export", points_run, "--format", kind, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "on the way" not in done.stdout + done.stderr
    points = {point.name: point for point in read_points(tmp_path / name, small, settings.sampling)}
    assert {name: point.dwell_s for name, point in points.items()} == dict.fromkeys(PLACES, dwell_s)
    assert max(math.dist(points[name].place, on_map(small, *place)) for name, place in PLACES.items()) < 0.01


def test_each_format_gives_the_same_points(small, settings, points_file, tmp_path):
    features = [(Point(place), {"Sample ID": name, "dwell_s": 3}) for name, place in PLACES.items()]
    write_geojson(tmp_path / "a.geojson", [*features, (box(0, 0, 9, 9), {}), (Point(40, 24), {"kind": "home"})])
    marks = [(name.replace("<", "&lt;"), *degrees(*place)) for name, place in PLACES.items()]
    waypoints = (
        f'<wpt lat="{y}" lon="{x}"><name>{n}</name><extensions><dwell_s>3</dwell_s></extensions></wpt>'
        for n, x, y in marks
    )
    (tmp_path / "a.gpx").write_text(f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{"".join(waypoints)}</gpx>')
    data = '<ExtendedData><Data name="dwell_s"><value>3</value></Data></ExtendedData>'
    places = (
        f"<Placemark><name>{n}</name>{data}<Point><coordinates>{x},{y}</coordinates></Point></Placemark>"
        for n, x, y in marks
    )
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr(
            "doc.kml", f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(places)}</Document></kml>'
        )
    rows = (f"{degrees(*p)[0]};{degrees(*p)[1]};3,0 s".replace(".", ",") + f";{name}" for name, p in PLACES.items())
    (tmp_path / "a.csv").write_text("\r\n".join(["Soil 2026", "Lon;Lat;Dwell (s);Point", *rows, ""]), "utf-8-sig")
    for path in (points_file, *tmp_path.iterdir()):
        points = read_points(path, small, settings.sampling)
        assert [(point.name, point.dwell_s) for point in points] == [(name, 3.0) for name in PLACES], path
        wanted = [on_map(small, *place) for place in PLACES.values()]
        assert np.allclose([point.place for point in points], wanted, atol=1e-3), path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lat,lon,dwell_s\n48,11,-1", "has '-1' as its dwell_s"),
        ("lat,lon,dwell_s\n48,11,2 min", "has '2 min' as its dwell_s"),
        ('lat,lon,dwell_s\n48,11,"1,200"', "has '1,200' as its dwell_s"),
        ("lat,lon,dwell_min\n48,11,2", "Give the wait in seconds"),
        ("name,lat,lon\nA,48,11\nB,,", "line 3 has nothing as its"),
        ("lat,lon\n11,48", "seem swapped"),
        ("lat,lon\n40,-87", "Give their farm"),
        ("x,y\n650000,5300000", "no longitude and latitude"),
        ('wkt\n"POLYGON ((11 48, 11.1 48, 11 48.1, 11 48))"', "holds no points"),
        ("lat,lon\n" + "48,11\n" * 501, "more than 500 points"),
    ],
    ids=range(10),
)
def test_a_doubtful_file_is_refused_with_its_cause(small, settings, tmp_path, text, words):
    (path := tmp_path / "points.csv").write_text(text)
    with pytest.raises(BadInput, match=words):
        read_points(path, small, settings.sampling)


def test_points_that_share_a_name_or_have_none_are_told_apart(small, settings, tmp_path):
    (path := tmp_path / "points.csv").write_text("name,lat,lon\na,48,11\n,48,11\na,48,11\na (2),48,11\n")
    assert [point.name for point in read_points(path, small, settings.sampling)] == ["a", "2", "a (3)", "a (2)"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A plain field, one with straight rows at 10 degrees, and one with curved rows."""
    x_m = np.linspace(-20, 250, 28)
    features = [
        (box(0, 0, 230, 130), {"name": "plain"}),
        (box(0, 140, 230, 240), {"name": "straight"}),
        (
            LineString([(0, 150), (200, 150 + 200 * math.tan(math.radians(10)))]),
            {"kind": "guidance", "field": "straight"},
        ),
        (box(0, -110, 230, -10), {"name": "curved"}),
        (LineString(np.c_[x_m, -60 + 12 * np.sin(x_m / 60)]), {"kind": "guidance", "field": "curved"}),
    ]
    return write_geojson(tmp_path_factory.mktemp("planted") / "planted.geojson", features)


@pytest.mark.release
def test_patterns_in_a_rectangle_are_the_textbook_ones(planted):
    """The field is 200 by 100 m within its 15 m of edge. Either end may come first."""
    mission = mission_of(planted, fields="plain", pattern="w")
    wanted = {
        "w": [(15 + 12.5 * n, 25 + 20 * abs(n % 8 - 4)) for n in range(17)],
        "transects": [(35 + 40 * i, 15 + 100 * (2 * j + 1) / 6) for i in range(5) for j in range(3)],
        "grid": [(65, 65), (165, 65)],
    }
    for pattern, places in wanted.items():
        laid = shapely.multipoints(
            [p.place for p in laid_out(pattern, mission.farm, mission.fields, mission.settings.sampling)]
        )
        ways_up = [
            shapely.multipoints([on_map(mission.farm, x, flip * (y - 65) + 65) for x, y in places]) for flip in (1, -1)
        ]
        assert min(shapely.hausdorff_distance(laid, ways_up)) < 0.05, pattern


@pytest.mark.release
@pytest.mark.parametrize(
    ("field", "low_m", "slope"),
    [("straight", 140, lambda x: math.tan(math.radians(10))), ("curved", -110, lambda x: np.cos(x / 60) / 5)],
)
def test_inside_the_headland_the_vehicle_follows_the_rows(planted, field, low_m, slope):
    mission = mission_of(planted, fields=field, pattern="transects")
    result, track = driven(mission)
    track = track[np.abs(track[:, 2]) > 0.5, :2][::10] - on_map(mission.farm, 0, 0)
    steps, middles = np.diff(track, axis=0), (track[1:] + track[:-1]) / 2
    inside = shapely.contains_xy(box(20, low_m + 20, 210, low_m + 80), middles)
    off_rad = np.arctan(steps[inside, 1] / steps[inside, 0]) - np.arctan(slope(middles[inside, 0]))
    assert result["success"]
    assert inside.sum() > 100
    assert np.median(np.abs(off_rad)) < math.radians(0.5)
    assert np.abs(off_rad).max() < math.radians(3)  # As the driver settles after a turn


def test_a_point_near_the_edge_costs_little_more_crop_than_the_straight_way_in(small_file, tmp_path):
    """It lies 16 m inside, so the vehicle sweeps 14 m of crop behind its axle and 3.4 m before it."""
    mission = mission_of(small_file, points=write_points(tmp_path / "one.csv", {"a": (-37, -34)}))
    crop_m2, _ = swept_m2(mission.ground, mission.settings.vehicle, mission.checked_plan().route.path)
    assert 1.0 <= crop_m2 / (17.4 * 1.59) < 1.35


@pytest.mark.release
def test_the_way_to_a_point_crushes_no_other_field():
    """The lanes join the loop of F53 at a corner that has no room for a turn of its own."""
    route = (mission := mission_of("demo", fields="F53", pattern="grid")).checked_plan().route
    others = shapely.union_all([field.shape for field in mission.farm.fields if field.id != "F53"])
    assert not others.intersects(LineString(route.points))


@pytest.mark.release
def test_a_scenarios_scout_leg_lies_between_the_points():
    result, _ = driven(mission_of("demo", fields="F53", pattern="transects", scenario="fallen_tree"))
    arrivals_s = [point["arrival_s"] for point in result["points"] if point["arrival_s"]]
    assert min(arrivals_s) < result["recovery_log"][0]["time_s"] < max(arrivals_s)
    assert result["status"] in ("complete", "partial")


@pytest.mark.parametrize(("count", "seed"), [(5, 0), *(in_release(8, seed) for seed in range(3))])
def test_the_order_is_the_best_of_all(small_file, tmp_path, count, seed):
    random = np.random.default_rng(seed)
    places = {f"p{n}": random.uniform(10, (64, 44)) * [(-1, -1), (1, -1), (-1, 1)][n % 3] for n in range(count)}
    plan, planned, _ = mission_of(small_file, points=write_points(tmp_path / "a.csv", places)).planned()
    graph, members = planned.first.graph, planned.first.graph.members()
    costs = {
        order: best_stops(graph.legs + graph.laps, members, np.array(order))[0] for order in permutations(range(count))
    }
    assert tuple(plan.details.order) == min(costs, key=costs.get)


def test_points_that_cannot_be_reached_say_why_and_the_others_are_visited(small_file, tmp_path):
    places = {"barn": (40, 15), "a": (-30, -25), "far": (900, 0), "twin": (-30.1, -25), "next": (-30.7, -25)}
    result, _ = driven(mission_of(small_file, points=write_points(tmp_path / "a.csv", places, 1)))
    barn, a, far, twin, near = result["points"]
    assert (result["status"], result["coverage"]) == ("partial", 0.6)
    assert ("obstacle" in barn["reason"], "outside the farm's map" in far["reason"], barn["arrival_s"]) == (
        True,
        True,
        None,
    )
    assert twin["arrival_s"] - a["arrival_s"] == pytest.approx(1.0)
    assert max(each["miss_m"] for each in (a, twin, near)) < 0.5
    with pytest.raises(BadInput, match=r"No point can be reached\. barn: .* obstacle"):
        mission_of(small_file, points=write_points(tmp_path / "b.csv", {"barn": (40, 15)})).checked_plan()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"pattern": "z"}, "transects"),
        ({"pattern": "w", "points": "a.csv"}, "either"),
        ({"pattern": "w", "fleet": 2}, "Leave out fleet"),
        ({"points": "missing.csv"}, "does not exist"),
        ({"wait_for_release": True}, "is for a mission with"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(small_file, given, words):
    with pytest.raises(BadInput, match=words):
        mission_of(small_file, **given)


@pytest.mark.release
def test_a_small_battery_makes_trips_home(small_file, tmp_path):
    (vehicle := tmp_path / "robot.yaml").write_text("like: small_robot\nbattery_wh: 22\n")
    result, _ = driven(mission_of(small_file, pattern="transects", fields="all", vehicle=vehicle))
    assert result["success"]
    assert result["battery_used_wh"] > 22
    assert result["trips"] >= math.ceil(result["battery_used_wh"] / 22)


@pytest.mark.release
def test_a_truck_on_a_point_costs_that_point_alone(small_file, points_file, small, tmp_path):
    x_m, y_m = on_map(small, *PLACES["7"])
    things = [{"kind": "parked_vehicle", "at": {"x_m": x_m, "y_m": y_m}}]
    (scenario := tmp_path / "truck.json").write_text(json.dumps({"format": "acres-scenario-1", "things": things}))
    result, _ = driven(mission_of(small_file, points=points_file, scenario=scenario))
    assert (result["status"], result["collisions"], result["skipped_fields"]) == ("partial", 0, ["3"])
    assert [point["reason"] for point in result["points"]] == [None, "a recovery left it out", None]


@pytest.mark.release
def test_a_resumed_mission_visits_only_what_is_left(points_run, tmp_path):
    """The log is cut between the second point and the third, as a kill would leave it."""
    first, second, third = sorted(result_in(points_run)["points"], key=lambda point: point["visit"])
    share = (second["arrival_s"] + 25) / result_in(points_run)["time_s"]
    log = (points_run / "episode.mcap").read_bytes()
    (tmp_path / "episode.mcap").write_bytes(log[: int(len(log) * share)])
    other = acres("run", "scouting", "--resume", tmp_path, "--points", "other.csv", "--out", tmp_path / "rest")
    assert (other.returncode, "Leave out points" in other.stderr) == (2, True)
    done = acres("run", "scouting", "--resume", tmp_path, "--out", tmp_path / "rest")
    assert done.returncode == 0, done.stderr
    points = {point["name"]: point for point in result_in(tmp_path / "rest")["points"]}
    assert (points[first["name"]]["arrival_s"], points[first["name"]]["miss_m"]) == (None, first["miss_m"])
    assert points[third["name"]]["arrival_s"] > 0
    assert first["name"] not in [each.name for each in decoded(tmp_path / "rest", "/mission/arrival")]


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize("composed", [True, False])
def test_the_graph_repeats_the_batch_loop(points_run, small_file, points_file, tmp_path, composed):
    done = acres("launch", "scouting", *pairs(farm=small_file, points=points_file, out=tmp_path, composed=composed))
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path) == result_in(points_run)
    assert messages_in(tmp_path) == messages_in(points_run)
