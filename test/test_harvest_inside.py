"""A harvest inside its field: gates, rounds, corners, lands and the farmer's own rows, measured on the driven track."""

import itertools
import math

import numpy as np
import pytest
import shapely
from harvest_support import fence_round, harvest_config, harvested, mission_of
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, Polygon, affinity, box
from support import write_geojson

from acres_ros.farm.source import Guidance, Obstacle, ObstacleKind
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import curvatures, resample
from acres_ros.geometry.paths import points_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import LegKind, NoRoute
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.fields.permit import is_permitted
from acres_ros.tasks.harvest.fields.planting import RowKind, Surroundings, lay_rows
from acres_ros.tasks.harvest.fields.swaths import swath, without_narrows
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.planning.lands import cheapest_lands
from acres_ros.tasks.harvest.planning.survey import FieldSurvey

FIELD, GATE = box(0, 0, 110, 75), (40, -1)
NOTHING = Surroundings(Polygon(), Polygon(), Polygon(), None)


def wheels_of(track):
    """Of the default combine, at each pose: the front two, and the rear two."""
    ahead, left = (
        np.column_stack([np.cos(track[:, 2] + turn), np.sin(track[:, 2] + turn)]) for turn in (0, math.pi / 2)
    )
    return np.array([track[:, :2] - back_m * ahead + side_m * left for back_m in (0, 3.6) for side_m in (1.5, -1.5)])


def longest_backing_m(trips):
    return max(np.bincount(trip.path["stop"][trip.path["direction"] < 0], minlength=1).max() / 2 for trip in trips)


def planted(shape, around=NOTHING, **rows):
    chosen = mission_of(FIELD, config=harvest_config(rows=rows)).settings
    return lay_rows(0, shape, around, chosen.vehicle, chosen.harvest.rows)


def left_share(shape, rows):
    return (shape - shapely.union_all([swath(row.line, 4.57) for row in rows])).area / shape.area


@pytest.fixture(scope="module")
def fenced():
    config = harvest_config(combine={"tank_kg": 2600}, passes={"thrifty_twice": 0})
    return harvested(mission_of(FIELD, farm={"obstacles": [fence_round(FIELD, GATE)]}, level="L1", config=config))


def test_a_fenced_field_is_harvested_through_its_gate_with_no_contact(fenced):
    result, wheels = fenced.result, wheels_of(fenced.track)
    assert result["success"], fenced.broken
    assert (result["coverage"] > 0.98, result["closest_obstacle_m"] > 0.1, result["unloads"] >= 4) == (True,) * 3
    is_in = shapely.contains_xy(FIELD, wheels[..., 0], wheels[..., 1])
    astride = fenced.track[is_in.any(axis=0) & ~is_in.all(axis=0), :2]
    assert len(astride) > 10
    assert np.hypot(*(astride - GATE).T).max() < 12
    assert 0 < result["off_row_m2"] < 0.02 * FIELD.area + 5 * 300
    assert result["time_s"] == pytest.approx(result["planned_time_s"], rel=0.05)
    assert (result["grain_kg"]["lost"], longest_backing_m(fenced.supervisor.outlook.trips) <= 62) == (0, True)


@pytest.mark.release
def test_the_machine_reaches_each_cusp_of_its_plan_since_a_short_stop_swings_the_tail_off_it():
    run = harvested(mission_of(box(0, 0, 70, 50), farm={}))
    path = run.supervisor.route.path
    cusps = points_of(path)[np.flatnonzero(np.diff(path["direction"]))]
    assert len(cusps) > 10
    assert shapely.distance(shapely.points(cusps), shapely.multipoints(run.track[:, :2])).max() < 0.1


@pytest.mark.release
def test_a_first_round_that_overfills_the_tank_is_cut_in_stages_and_no_trip_backs_far():
    field, config = box(-120, 0, 80, 70), harvest_config(combine={"tank_kg": 2000}, passes={"thrifty_twice": 0})
    supervisor = mission_of(field, farm={}, level="L1", config=config).plan_trips().supervisor
    trips, rows = supervisor.outlook.trips, supervisor.job_setup.job.rows
    assert field.length * 4.57 * 1.1 > 2000
    assert (len(trips) >= field.area * 1.1 / 2000, longest_backing_m(trips) <= 62) == (True, True)
    # On the long sides the tank fills, so no round is cut before the one outside it.
    long = [rows[each.row] for each in supervisor.trips.passes if each.area_m2 > 350]
    for is_north in (False, True):
        ranks = [row.rank for row in long if row.kind == RowKind.HEADLAND and (row.line[0, 1] > 35) == is_north]
        assert [*dict.fromkeys(ranks)] == [*range(max(ranks) + 1)]


def test_a_bare_boundary_with_no_home_is_worked_inside_from_an_apron_at_its_gate(tmp_path):
    shape = Polygon([(0, 0), (150, 0), (165, 70), (80, 75), (75, 120), (-10, 110)])
    (config := tmp_path / "wide.yaml").write_text(
        "vehicle: {width_m: 9.0, header_overhang_m: 2.6}\nchassis: {power_w: 400000}"
    )
    farm = write_geojson(tmp_path / "bare.geojson", [(shape, {"name": "A"})])
    mission = resolve_harvest(
        HarvestArguments.parse({"farm": str(farm), "level": "L0", "config": str(config), "out": str(tmp_path)})
    )
    run, field = harvested(mission), mission.site.shapes[0]
    inside = np.flatnonzero(shapely.contains_xy(field, run.track[:, :2]))
    worked, layout = run.track[inside[0] : inside[-1] + 1, :2], run.supervisor.job_setup.job.layout
    assert (run.result["success"], run.result["lot"]) == (True, "the apron at the gate")
    assert shapely.distance(shapely.points(worked), field).max() < 3
    assert LineString(worked).length < 1.75 * field.area / 9
    assert (layout.lot.distance(layout.gates) < 1, (layout.lot & field).area < 1) == (True, True)
    assert any(leg.kind == LegKind.OPEN for leg in run.supervisor.route.legs)


@pytest.mark.parametrize(
    ("parts", "gate"),
    [
        ({}, (0, 0)),  # The place nearest home
        ({"gates": [Point(80, 75)]}, (80, 75)),
        ({"tracks": [LineString([(150, 30), (110, 30)]).buffer(2)]}, (110, 30)),
        ({"tracks": [LineString([(150, 30), (115, 30)]).buffer(2)]}, (110, 30)),  # It stops 3 m short.
        ({"obstacles": [fence_round(FIELD, (111, 50))]}, (110, 50)),
    ],
)
def test_the_gate_is_a_mapped_access_or_else_the_place_nearest_home(parts, gate):
    assert FieldSurvey(mission_of(FIELD, farm=parts).problem).job.layout.gates.distance(Point(gate)) < 4


def test_the_apron_at_a_gate_lies_on_the_near_side_of_a_hedge():
    hedge = Obstacle(ObstacleKind.BARRIER, box(-100, -14, 200, -12))
    job = FieldSurvey(
        mission_of(
            FIELD, farm={"obstacles": [hedge], "gates": [Point(50, 0)], "has_given_home": False, "home": Pose(0, -5, 0)}
        ).problem
    ).job
    assert (job.layout.lot.bounds[1], -12 < job.start.y_m < 0) == (pytest.approx(-12), True)


def test_a_field_is_entered_from_a_lane_that_is_too_narrow_to_face_it():
    field, lane = box(0, 0, 70, 45), box(-200, -7.3, 200, 0)
    neighbours = box(-30, -40, 120, -7.3) | box(-30, 0, 120, 70) - field
    farm, config = {"open_ground": [lane], "home": Pose(-50, -3.6, 0)}, harvest_config(passes={"thrifty_twice": 0})
    run = harvested(mission_of(field, others=neighbours, farm=farm, config=config))
    assert run.result["success"], run.broken


@pytest.mark.parametrize("verge_m", [0.35, 1.1])
def test_no_wheel_crosses_a_narrow_verge_between_a_field_and_a_track(verge_m):
    field = affinity.rotate(box(0, 0, 70, 45), 17, (0, 0))
    track = field.buffer(verge_m + 6, join_style="mitre") - field.buffer(verge_m, join_style="mitre")
    run = harvested(mission_of(field, farm={"tracks": [track]}, config=harvest_config(passes={"thrifty_twice": 0})))
    assert run.result["success"], run.broken


def test_a_wheel_may_cross_the_edge_that_two_fields_of_a_job_share():
    shapes = [Polygon([(0, 0), (50, 0), (53, 60), (0, 66)]), Polygon([(50, 0), (110, 7), (110, 60), (53, 60)])]
    mission = mission_of(*shapes, farm={})
    job, vehicle = FieldSurvey(mission.problem).job, mission.settings.vehicle.packed()
    for x_m, y_m in np.random.default_rng(0).uniform((48, 20), (55, 45), (3000, 2)):
        assert is_permitted(job.site.ground, job.permit, job.site.crop, vehicle, Box(x_m, y_m, 0.0, 1.0, 0.0, 0.0), 0.0)


def test_a_plain_field_gets_its_rounds_whatever_its_corners_last_digits():
    """Shrunk and grown again, such a field all but coincides with itself."""
    corners = np.array([(-468.763, -152.891), (-465.776, 138.326), (-408.397, 139.913), (-411.105, -151.746)])
    for shift_m in [0, *np.random.default_rng(0).uniform(-1, 1, (2000, 4, 2))]:
        shape = shapely.normalize(Polygon((corners + shift_m).round(3)))
        assert without_narrows(shape, 4.555).area == pytest.approx(shape.area)


def test_a_gate_that_is_narrower_than_the_header_is_refused():
    with pytest.raises(NoRoute, match="no way that is wide enough"):
        mission_of(FIELD, farm={"obstacles": [fence_round(FIELD, GATE, gap_m=4)]}).plan_trips()


@pytest.mark.parametrize(("depth_m", "gets_out"), [(35, True), (130, False)])
def test_a_long_alley_is_not_backed_out_of_in_many_short_reversals(depth_m, gets_out):
    skills = FieldSurvey(
        mission_of(box(0, 0, 60, 27), others=box(0, 60, 180, 120) - box(0, 87, 170, 93)).problem
    ).skills()
    skills.at = Pose(depth_m, 90.0, 0.0)
    assert skills.can_go_home() == gets_out


@pytest.mark.parametrize(
    "shape",
    [Polygon([(0, 0), (210, 25), (0, 60)]), box(0, 0, 190, 80) - box(14, 38, 140, 41)],
    ids=["a point too narrow to turn in", "a ditch along which one round is a dead end"],
)
@pytest.mark.release
def test_a_field_with_a_dead_end_is_planned_whole(shape):
    mission = mission_of(shape, farm={}, config=harvest_config(passes={"thrifty_twice": 0, "cares": [1]}))
    supervisor = mission.plan_trips().supervisor
    assert sum(each.area_m2 for each in supervisor.trips.passes) > 0.96 * shape.area
    assert longest_backing_m(supervisor.outlook.trips) <= 62


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_the_rows_cover_any_field_within_its_boundary_and_can_be_followed(seed):
    random = np.random.default_rng(seed)
    angles, radii_m = np.linspace(0, math.tau, 8)[:-1] + random.uniform(-0.3, 0.3, 7), random.uniform(55, 95, 7)
    shape = Polygon(np.column_stack([np.cos(angles), np.sin(angles)]) * radii_m[:, None])
    rows = planted(shape).rows
    assert left_share(shape, rows) < 0.01
    assert all(shape.buffer(2.3).covers(LineString(row.line)) for row in rows)
    assert max(np.abs(curvatures(resample(row.line, 4.0))).max() for row in rows) < 1 / 18


def test_rounds_are_cut_only_where_no_mapped_ground_gives_room_to_turn():
    def rounds(around):
        return len({row.rank for row in planted(FIELD, around).rows if row.kind == RowKind.HEADLAND})

    assert (rounds(NOTHING._replace(ways=FIELD.buffer(30) - FIELD)), rounds(NOTHING) in (3, 4)) == (0, True)


@pytest.mark.parametrize("is_edge", [False, True])
def test_an_ab_line_sets_the_direction_and_the_place_of_the_rows(is_edge):
    line = LineString([(20, 10), (50, 50)])
    rows = planted(FIELD, NOTHING._replace(guidance=Guidance(line, is_edge=is_edge))).rows
    across_m = np.array([(row.line - (20, 10)) @ (-0.8, 0.6) for row in rows if row.kind == RowKind.STRAIGHT])
    swaths = across_m / (4.57 - 0.015) - 0.5 * is_edge
    assert (len(swaths) > 10, left_share(FIELD, rows) < 0.005) == (True, True)
    assert swaths == pytest.approx(swaths.round(), abs=1e-3)


def test_a_curved_line_gives_rows_beside_it_that_are_driven_within_c1():
    arc = LineString([(55 + 120 * math.sin(at), -80 + 120 * math.cos(at)) for at in np.linspace(-0.45, 0.45, 40)])
    run = harvested(
        mission_of(FIELD, farm={"guidance": [Guidance(arc, "A")], "open_ground": [box(-200, -200, 200, 200)]})
    )
    rows = [resample(row.line, 5.0) for row in run.supervisor.job_setup.job.rows if row.kind == RowKind.STRAIGHT]
    radii_m = [np.hypot(*(points[np.abs(points[:, 0] - 55) < 25] - (55, -80)).T) for points in rows]
    swaths = (np.concatenate(radii_m) - 120) / (4.57 - 0.015)
    assert (run.result["success"], len(swaths) > 100) == (True, True)
    assert swaths == pytest.approx(swaths.round(), abs=0.03)


def test_a_curved_strip_with_no_line_gets_rows_along_its_long_edges():
    middle = LineString([(x_m, 25 * math.sin(x_m / 70)) for x_m in range(0, 400, 5)])
    strip = middle.buffer(32, cap_style="flat")
    rows = planted(strip).rows
    inner = [shapely.points(row.line) for row in rows if row.kind == RowKind.STRAIGHT]
    assert 4 <= len(inner) <= 11
    assert max(np.ptp(shapely.distance(points, middle)) for points in inner) < 0.5
    assert sum(LineString(row.line).length for row in rows) * 4.57 < 1.1 * strip.area


def test_the_lands_are_those_that_brute_force_finds():
    random, count = np.random.default_rng(1), 9
    turns, starts = random.uniform(10, 60, (2, count, count)), np.array([5.0, 0.0])

    def cost(order):
        return starts[order[0][1]] + sum(turns[way, row, after] for (row, way), (after, _) in itertools.pairwise(order))

    def orders():
        for breaks in itertools.product((False, True), repeat=count - 1):
            rows = []
            for land in np.split(np.arange(count), np.flatnonzero(breaks) + 1):
                halves = itertools.zip_longest(*np.array_split(land, 2))
                rows += [row for pair in halves for row in pair if row is not None]
            yield from ([(row, (way + step) % 2) for step, row in enumerate(rows)] for way in (0, 1))

    least, order = cheapest_lands(turns, starts, count)
    assert (least, cost(order)) == pytest.approx([min(map(cost, orders()))] * 2)
