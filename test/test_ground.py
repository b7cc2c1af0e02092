"""Which unmapped ground is driven, how well it is used, and how it is counted."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from farm_files import exit_code, geojson, read
from grid_routes import farm_of, grid, random_grid, routes_and_shortest_m
from shapely import LineString, Point, Polygon, box
from support import MISSION, acres, result_in

from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.farm.assumed import stretches_on
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.farm.source import Gate, GivenHome, Obstacle, ObstacleKind, Track
from acres_ros.farm.store import read_farm
from acres_ros.logs.messages import values_in
from acres_ros.logs.reader import LogReader
from acres_ros.routing.lane_graph import length_prices
from acres_ros.routing.solvers import exact
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime import topics
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import settings_with
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.cost_tables import with_surcharges

WEST = box(0, 0, 60, 60)


def pair(gap_m):
    return [WEST, box(60 + gap_m, 0, 120 + gap_m, 60)]


def are_closed(farm, *places):
    return list(classes_at(farm.ground, np.array(places, float)) == GroundClass.OBSTACLE)


def plan_for(farm, settings, *names):
    prices = with_surcharges(length_prices(farm), farm, settings)
    return TourPlanner(farm, prices, *settings.of_tours()).plan(list(names), exact)


def has_wheel_off(poses, mapped, vehicle):
    """Whether any wheel of a front-steered vehicle is over 4 m from all that is mapped."""
    x_m, y_m, yaw_rad = np.transpose(poses)
    wheels = [complex(ahead, side * vehicle.track_m / 2) for ahead in (0, vehicle.wheelbase_m) for side in (1, -1)]
    places = (x_m + 1j * y_m)[:, None] + np.exp(1j * yaw_rad)[:, None] * wheels
    return (shapely.distance(shapely.union_all(mapped), shapely.points(places.real, places.imag)) > 4).any(axis=1)


@pytest.mark.parametrize(("gap_m", "links"), [(28, 0), (32, 1)])
def test_a_gap_under_30_m_is_open_and_a_wider_one_gets_one_link(settings, gap_m, links):
    farm = farm_of(pair(gap_m), settings)
    assert all(field.scoutable for field in farm.fields)
    assert {obstacle.kind for obstacle in farm.obstacles} == {ObstacleKind.UNMAPPED}
    assert are_closed(farm, (30, 63.5), (30, 64.5)) == [False, True]
    open_m = are_closed(farm, *((60 + gap_m / 2, y_m + 0.5) for y_m in range(60))).count(False)
    assert open_m == 60 if not links else 4 <= open_m <= 16
    assert [link.length for link in farm.links] == pytest.approx([gap_m - 3] * links, abs=1.5)
    assert sum(note.startswith("Link 1") for note in farm.notes) == links


def test_blocked_opens_no_gap_and_lays_no_link():
    farm = farm_of(pair(20), settings_with({"farm": {"unmapped": "blocked"}}))
    assert are_closed(farm, (70, 30)) == [True]
    assert sorted(str(field.reason) for field in farm.fields) == ["None", "no way there or back"]


def test_a_notch_in_one_field_is_no_gap(settings):
    farm = farm_of([WEST - box(18, 30, 42, 61), box(70, 0, 130, 60)], settings)
    assert are_closed(farm, (30, 50), (65, 30)) == [True, False]


def test_no_link_is_laid_where_a_long_track_leads_round(settings):
    track = Track(LineString([(30, 62), (30, 220), (140, 220), (140, 62)]))
    farm = farm_of(pair(50), settings, tracks=[track], home=GivenHome(30, 200, 1.57))
    assert all(field.scoutable for field in farm.fields)
    assert not farm.links and are_closed(farm, (85, 30)) == [True]


def test_a_plan_takes_the_track_past_a_gap_that_it_could_cross(settings):
    fields, track = pair(24), Track(LineString([(-30, -3), (170, -3)]))
    farm = farm_of(fields, settings, tracks=[track], home=GivenHome(-20, -3, 0.0))
    route = plan_for(farm, settings, "0", "1").route
    x_m, y_m = route.points.T
    assert not np.any((np.abs(x_m - 72) < 3) & (y_m > 12))


@pytest.mark.parametrize("has_gate_point", [False, True])
def test_the_home_of_a_fenced_field_is_chosen_outside_its_gate(settings, has_gate_point):
    line = [(35, -1), (61, -1), (61, 61), (-1, 61), (-1, -1), (35 if has_gate_point else 25, -1)]
    gates = [Gate(Point(30, -1), 10.0)] if has_gate_point else []
    field = Polygon(WEST.exterior, [box(15, 15, 45, 45).exterior])
    farm = farm_of([field], settings, obstacles=[Obstacle(ObstacleKind.BARRIER, LineString(line))], gates=gates)
    assert farm.home.y_m < -10 and Point(farm.home[:2]).distance(Point(30, -1)) < 20
    assert not farm.has_given_home
    assert LineString(plan_for(farm, settings, "0").route.points).intersects(LineString([(26, -1), (34, -1)]))


def test_a_field_with_a_closed_fence_is_built_and_cannot_be_reached(settings):
    farm = farm_of([WEST], settings, obstacles=[Obstacle(ObstacleKind.BARRIER, WEST.buffer(1).exterior)])
    assert farm.fields[0].reason == "no way there or back"
    assert WEST.distance(Point(farm.home[:2])) > 10


def test_mapped_open_ground_is_driven_and_not_assumed(settings, tmp_path):
    fields = [(box(-90, -30, -30, 30), {"name": "Wide Open"}), (box(30, -30, 90, 30), {"name": "Unmapped"})]
    path = geojson(tmp_path / "farm.geojson", [*fields, (box(-40, -20, 40, 20), {"kind": "open"})])
    assert [boundary.name for boundary in read(path).boundaries] == ["Wide Open", "Unmapped"]
    assert exit_code("build", path, "--out", tmp_path / "built") == 0
    farm = read_farm(tmp_path / "built")
    assert not farm.links and all(field.scoutable for field in farm.fields)
    assert sum(way.area for way in farm.ways) == pytest.approx(60 * 40, rel=1e-3)
    assert GroundClass.VERGE in classes_at(farm.ground, np.array([(0.0, y_m) for y_m in range(-19, 20)]))
    assert are_closed(farm, (0, 19), (0, 21)) == [False, True]
    across = np.column_stack([np.linspace(-35, 35, 141), np.zeros(141), np.zeros(141)])
    assert stretches_on(farm.assumed, settings.vehicle, across).length_m == 0
    beside_m = stretches_on(farm.assumed, settings.vehicle, across + np.array([0, 19.5, 0])).length_m
    assert beside_m == pytest.approx(52 + settings.vehicle.wheelbase_m, abs=0.6)


def test_the_hash_covers_gates_open_ground_and_who_chose_home(settings):
    chosen = farm_of([WEST], settings)
    changes = ({"gates": [Gate(Point(30, 0))]}, {"open_ground": [box(-4, 20, 0, 30)]})
    farms = [chosen, farm_of([WEST], settings, home=GivenHome(*chosen.home))]
    assert len({farm.hash for farm in farms + [farm_of([WEST], settings, **each) for each in changes]}) == 4


@pytest.mark.parametrize("seed", range(3))
def test_assumed_ground_is_what_lies_over_4_m_from_fields_and_tracks(small, settings, seed):
    random = np.random.default_rng(seed)
    track = LineString(random.uniform(-80, 80, (4, 2))).buffer(2)
    poses = np.column_stack([random.uniform(-80, 80, (2000, 2)), random.uniform(-4, 4, 2000)])
    expected = has_wheel_off(poses[1:], [*small.crops, track], settings.vehicle)
    found = stretches_on(replace(small, tracks=[track]).assumed, settings.vehicle, poses, np.arange(2000.0))
    assert 200 < expected.sum() < 1800
    assert found.length_m == pytest.approx(expected.sum(), abs=2)
    assert sum(len(line) - 1 for line in found.lines) == found.length_m


@pytest.mark.release
def test_a_run_a_rescored_log_and_an_evaluation_agree_on_assumed_ground(
    batch_run, small, small_file, settings, tmp_path
):
    result, log = result_in(batch_run), batch_run / "episode.mcap"
    names = ("x_m", "y_m", "yaw_rad", "distance_m")
    steps = LogReader(log).steps(topics.TRUTH, [topics.TRUTH])
    truth = np.array([values_in(topics.TRUTH, step[topics.TRUTH], names) for step in steps])
    expected_m = np.diff(truth[:, 3])[has_wheel_off(truth[1:, :3], small.crops, settings.vehicle)].sum()
    assert 30 < expected_m == pytest.approx(result["assumed_ground_m"], abs=1.0)
    assert acres("replay", log, "--rescore", "--out", tmp_path).returncode == 0
    assert json.loads((tmp_path / "result.json").read_text())["assumed_ground_m"] == result["assumed_ground_m"]
    mission = resolve(ScoutingArguments.parse({**MISSION, "farm": str(small_file), "out": str(tmp_path / "job")}))
    assert drive_job(mission, mission.plan().route).result["assumed_ground_m"] == result["assumed_ground_m"]


@pytest.mark.parametrize("fields", [grid([70] * 3, [70] * 3, 20), *(random_grid(seed, most=3) for seed in range(4))])
def test_no_route_between_two_fields_of_a_grid_is_much_longer_than_the_shortest_way(settings, fields):
    routes_m, shortest_m = routes_and_shortest_m(fields, settings, count=15)
    assert np.all(routes_m <= 1.3 * shortest_m + 30)
