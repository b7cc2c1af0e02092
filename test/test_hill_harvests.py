"""Harvests on hills."""

import math

import numpy as np
import pytest
from harvest_support import PLOT, harvested, mission_of
from hill_support import incline, knoll, on_hills
from shapely import box

from acres_ros.core.errors import BadInput
from acres_ros.routing.route import LegKind
from acres_ros.tasks.harvest.planning.hybrid import searched_way
from acres_ros.tasks.harvest.planning.known_ways import hauls_by_way_of_home, retraces_trip
from acres_ros.tasks.harvest.planning.schedule import in_pieces, unload_costs
from acres_ros.tasks.harvest.planning.survey import FieldSurvey

GENTLE = {"vehicle": {"max_side_slope_rad": 0.14, "max_grade_rad": 0.14}}


def hilly_harvest(height, shape=PLOT, *more, others=None, **options):
    ground = on_hills(height, mission_of(shape, *more, others=others).farm).ground
    farm = {"ground": ground, "open_ground": [box(-200, -200, 200, 200)]}
    return mission_of(shape, *more, others=others, farm=farm, **options)


def eastward_share(mission):
    rows = [row.line for row in mission.plan_trips().details.job.rows if row.kind.name == "STRAIGHT"]
    return sum(abs(line[-1, 0] - line[0, 0]) for line in rows) / sum(math.dist(line[0], line[-1]) for line in rows)


def test_a_combine_holds_its_rows_across_a_slope():
    harvest = harvested(hilly_harvest(incline(0, 10)))
    assert (harvest.result["status"], harvest.broken) == ("complete", [])
    assert math.degrees(harvest.result["max_roll_rad"]) == pytest.approx(10, abs=0.2)


def test_contour_rows_lie_level_and_need_elevation():
    field = box(0, 0, 150, 55)
    assert eastward_share(hilly_harvest(incline(4), field)) > 0.99
    assert eastward_share(hilly_harvest(incline(4), field, rows="contour")) < 0.01
    with pytest.raises(BadInput, match="has no elevation"):
        mission_of(PLOT, rows="contour")


@pytest.mark.release
@pytest.mark.parametrize("day", [{}, {"level": "L1", "condition": "wet"}])
def test_a_harvest_keeps_off_a_steep_knoll_and_lists_it(day):
    field = box(0, 0, 130, 70)
    result = harvested(hilly_harvest(knoll(130, 70, 14, 16), field, config=GENTLE, **day)).result
    assert result["status"] == "partial"
    assert max(result["max_roll_rad"], result["max_pitch_rad"]) < 0.14
    listed_m2 = sum(part["area_m2"] for part in result["left_out"])
    assert listed_m2 == pytest.approx((1 - result["coverage"]) * field.area, rel=0.2)
    assert 300 < listed_m2 < 1800


@pytest.mark.release
def test_on_a_wet_slope_the_combine_climbs_with_no_more_than_it_can():
    """With a full tank it would not get up 8 degrees, and the pit lies at the top."""
    mission = hilly_harvest(
        lambda x_m, y_m: incline(-8)(np.maximum(x_m, 0), y_m), box(0, 0, 120, 50), level="L1", condition="wet"
    )
    harvest = harvested(mission)
    assert (harvest.result["status"], harvest.result["unloads"] > 1) == ("complete", True)
    assert all(trip.legs[-1].kind == LegKind.UNLOAD for trip in harvest.supervisor.outlook.trips[:-1])


@pytest.mark.release
def test_a_steep_field_excuses_no_crop_in_a_gentle_one():
    enclosed = box(0, -120, 40, -100)
    others = enclosed.buffer(20) - enclosed
    mission = hilly_harvest(knoll(130, 70, 14, 16), box(0, 0, 130, 70), enclosed, others=others, config=GENTLE)
    with pytest.raises(BadInput, match="Field 'B' cannot be harvested"):
        mission.plan_trips()


@pytest.fixture(scope="module")
def trips():
    return hilly_harvest(incline(3), level="L1").plan_trips().supervisor.trips


def assert_drivable(trips, skills):
    """With no gap or kink, and on no standing crop."""
    path = trips._route_of(skills, 0.0).path
    assert np.abs(path["curvature"]).max() < 1 / skills.space.vehicle.min_turn_radius_m
    assert np.hypot(np.diff(path["x_m"]), np.diff(path["y_m"])).max() < 0.6


@pytest.mark.parametrize("leaves_midway", [False, True])
def test_the_combine_comes_back_from_the_pit_along_its_last_trip(trips, leaves_midway):
    skills, (*done, last, each) = trips._skills.fork(), trips.passes[:3]
    skills.ways = dict(skills.ways)
    if leaves_midway:
        whole, (last, each) = last, in_pieces([last], lambda own: own.area_m2 / 2)
        skills.ways[done[-1], last] = skills.ways[done[-1], whole]
    for own in (*done, last):
        skills.harvest_pass(own)
    skills.unload(backs_far=True)
    skills.ways.pop((pit := skills.at, each), None)
    assert retraces_trip(skills, last, each)
    assert (pit, each) in skills.ways
    skills.legs = []
    skills.harvest_pass(each)
    assert_drivable(trips, skills)
    assert skills.legs[0].stretches[0].points[0] == pytest.approx(pit[:2])


def test_a_known_way_home_leads_on_to_the_pit(trips):
    (skills := trips._skills.fork()).ways = {}
    skills.at = skills.job.start._replace(x_m=skills.job.start.x_m - 60)
    assert not hauls_by_way_of_home(skills)
    assert (skills.can_go_home(), hauls_by_way_of_home(skills)) == (True, True)
    skills.unload()
    assert_drivable(trips, skills)
    assert skills.pose[:2] == pytest.approx(skills.job.pit[:2])


def test_a_climb_is_overloaded_only_where_no_way_leads_to_the_pit_before_it(trips):
    passes, hills = trips.passes[:4], np.tile([0.0, 0.0, 0.15, 1.0], (4, 1))

    def first_trip(dues_m):
        costs = unload_costs(trips._skills.courses, passes, np.full(4, 0.1), np.zeros(2), 0, (1, 0, 30), dues_m, hills)
        return np.argmin(costs) + 1 if np.isfinite(costs).any() else None

    assert [first_trip({passes[0].end: due_m}) for due_m in (0.0, 1e5, math.inf)] == [1, 1, 2]


def test_an_unload_in_the_lot_does_not_end_a_job_that_has_passes_left():
    config = {"harvest": {"combine": {"tank_kg": 900}, "limits": {"standing": 0.4}}}
    harvest = harvested(hilly_harvest(incline(3), box(0, 0, 60, 40), level="L1", config=config))
    assert (harvest.result["status"], "C7" in harvest.broken) == ("complete", False)
    assert harvest.result["coverage"] > 0.99


@pytest.mark.parametrize("most_cusps", [None, 99])
def test_no_way_shunts_up_a_slope_that_the_combine_cannot_climb(most_cusps):
    """The slope is too narrow to cross at a slant."""
    config = {"harvest": {"search": {"steep_cusps": most_cusps} if most_cusps else {}}}
    walls = box(-170, -50, -110, 60) - box(-150, -30, -130, 40)
    space = FieldSurvey(hilly_harvest(incline(0, 10), others=walls, config=config).problem).space
    space.climbs[:] = math.sin(math.radians(4))
    start, goal = (np.array([[-138.0, y_m, 0.0, 0.0, 0.0]]) for y_m in (0.0, 12.0))
    assert bool(searched_way(space, start, goal, False, 20000, 3000.0)) == bool(most_cusps)
