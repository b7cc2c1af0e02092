"""The judge alone, on tracks that are given step by step."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely
from harvest_support import harvest_config, mission_of
from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString, MultiPoint, Point, box

from acres_ros.core.records import new
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import TYPES
from acres_ros.logs.routes import decode_route, encode_route
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime import topics
from acres_ros.runtime.status import Ending
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.driver import work_route
from acres_ros.tasks.harvest.fields.crop import cut
from acres_ros.tasks.harvest.fields.job import Job, Layout
from acres_ros.tasks.harvest.fields.planting import Row, RowKind
from acres_ros.tasks.harvest.judge import HarvestJudge
from acres_ros.tasks.harvest.planning.survey import JobSetup
from acres_ros.tasks.harvest.results import End, harvest_result, harvest_scores
from acres_ros.tasks.harvest.row_table import may_be_within, nearest_segment, row_table
from acres_ros.tasks.harvest.settings import harvest_settings_with
from acres_ros.tasks.harvest.signals import HarvestTruth, cutter_bar
from acres_ros.tasks.harvest.state import harvest_rules

FIELD, HEADER_M, NORTH = box(0, 0, 100, 50), 4.57, math.pi / 2
ROWS = [Row(0, RowKind.STRAIGHT, 0, np.array([[0.0, y_m], [100.0, y_m]])) for y_m in np.arange(2.5, 50, 4.5)]
LINE = np.column_stack([np.arange(0, 40.1, 0.25), np.zeros(161)])
ROUTE = Route(LINE, np.ones(161, np.int8), np.full(161, 2, np.float32), [Leg(LegKind.GOTO, "", 40.0)], 1.0, 1.0, 1e4)


@cache
def _mission():
    return mission_of(FIELD, farm={})


class Drive:
    """A machine that is moved by hand at 2 m/s, in a field with a 10 m headland and a gate at (50, 0)."""

    def __init__(self, limits=None, **changes):
        mission = _mission()
        layout = Layout.unbounded(mission.site)._replace(
            gates=MultiPoint([(50, 0)]), gateways=Point(50, 0).buffer(6), headlands=FIELD - FIELD.buffer(-10)
        )
        self.mission = replace(mission, settings=harvest_settings_with(harvest_config(limits=limits)))
        vars(self.mission)["site"] = mission.site
        self.job = Job(mission.site, ROWS, Pose(-50, -20, 0), Pose(-50, -20, 0), layout._replace(**changes))
        self.judge = HarvestJudge(harvest_rules(self.mission.settings, self.job), 1e4)
        self.truth, self.work = new(Truth), new(HarvestTruth)
        self.crop, self.steps = mission.site.crop.copy(), 0
        self.judge.step(self.truth, self.work)

    def go(self, x_m, y_m, yaw_rad, length_m, down=True):
        """The front axle starts there. A negative length is driven backwards."""
        truth, work, vehicle = self.truth, self.work, self.mission.settings.vehicle.packed()
        step_m, bar = math.copysign(0.2, length_m), cutter_bar(vehicle, float(x_m), float(y_m), float(yaw_rad))
        for along_m in step_m * np.arange(1, round(length_m / step_m) + 1):
            truth.x_m, truth.y_m = x_m + along_m * bar.cos_yaw, y_m + along_m * bar.sin_yaw
            truth.yaw_rad, truth.speed_mps, truth.obstacle_distance_m = yaw_rad, step_m * 10, 9.0
            before, bar = bar, cutter_bar(vehicle, truth.x_m, truth.y_m, truth.yaw_rad)
            truth.distance_m, work.header_down, self.steps = truth.distance_m + 0.2, down, self.steps + 1
            work.cut_m2 += cut(self.crop, 0, before, bar)[0] if down else 0.0
            self.judge.step(self.truth, self.work)
        return self

    def result(self):
        end = End(self.steps, self.truth, self.work, self.judge.state, self.judge.tally, self.judge.watchdog.hills, {})
        return harvest_result(self.mission, JobSetup(self.job, None), ROUTE, end, None, Ending())

    def verdict(self, name):
        return self.result()["constraints"][name]


def test_a_way_in_through_the_headland_is_spared_and_measured():
    result = Drive(corners=4).go(50, -8, NORTH, 14).go(10, 25, 0, 20).result()
    verdict = result["constraints"]["C1"]
    assert (verdict["ok"], verdict["value"], result["cross_track_rms_m"]) == pytest.approx((True, 0, 0))
    assert verdict["off_row_m2"] == result["off_row_m2"] == pytest.approx(9.5 * HEADER_M, abs=0.5)
    assert verdict["off_row_limit_m2"] == pytest.approx(0.02 * 5000 + 5 * 300, abs=0.1)
    assert harvest_scores(result)["Off the rows"] == "43 m2 cut in the headlands, of 1600 m2 allowed"


@pytest.mark.parametrize("sense", [1, -1])
def test_a_slanting_cut_over_the_boundary_is_spared_while_the_centre_is_outside(sense):
    verdict = Drive().go(50 - 15 * sense, -7 * sense, 0.35 + (math.pi if sense < 0 else 0), 30).verdict("C1")
    assert (verdict["ok"], verdict["off_row_m2"] > 50) == (True, True)


def test_the_same_cut_breaks_c1_past_the_headland_or_with_no_headland():
    assert Drive().go(50, -8, NORTH, 18.5).verdict("C1")["cost"] == pytest.approx(4 / 2, abs=0.15)
    verdict = Drive(headlands=shapely.Polygon()).go(50, -8, NORTH, 14).verdict("C1")
    assert (verdict["cost"], verdict["off_row_m2"]) == (pytest.approx(9.5 / 2, abs=0.15), 0)


def test_time_off_the_rows_costs_once_the_allowance_is_spent():
    verdict = Drive({"off_row_share": 0, "off_row_place_m2": 5 * HEADER_M}).go(50, -8, NORTH, 14).verdict("C1")
    assert (verdict["ok"], verdict["cost"]) == (False, pytest.approx(4.5 / 2, abs=0.15))


def test_a_row_in_the_headland_spends_no_allowance():
    verdict = Drive().go(-5, 2.7, 0, 50).verdict("C1")
    assert (verdict["ok"], verdict["value"], verdict["off_row_m2"]) == (True, pytest.approx(0.2), 0)


@pytest.mark.parametrize(("x_m", "astride_s"), [(50, 0), (20, 3.6 / 2)])
def test_a_boundary_is_crossed_at_the_gate_alone(x_m, astride_s):
    assert Drive().go(x_m, -12, NORTH, 25, down=False).verdict("C8")["value"] == pytest.approx(astride_s, abs=0.25)


def test_field_work_is_counted_in_the_field_and_a_trip_to_the_pit_is_no_turn():
    drive = Drive().go(-30, 25, 0, 20, down=False).go(10, 25, 0, 60).go(70, 25, 0, -10, down=False).go(10, 29.5, 0, 20)
    drive.work.tank_kg = 900.0
    drive.go(30, 29.5, 0, 10, down=False)
    drive.work.tank_kg, drive.work.unloaded_kg = 0.0, 900.0
    result = drive.go(-30, 25, 0, 4, down=False).go(10, 34, 0, 20).go(30, 34, 0, 5, down=False).result()
    assert (result["headland_turns"], result["idle_m"]) == (1, pytest.approx(20 + 10 + 10 + 4 + 5))
    assert result["field_efficiency"] == pytest.approx(100 / 125)
    assert result["ha_per_h"] == pytest.approx(100 * HEADER_M / 1e4 / (125 / 2 / 3600), rel=0.01)


def test_a_machine_that_never_reaches_a_field_has_no_rate():
    result = Drive().go(-30, 25, 0, 4, down=False).result()
    assert (result["ha_per_h"], result["field_efficiency"]) == (None, None)
    assert "no time in a field" in harvest_scores(result)["Field work"]


@given(st.integers(2, 300), st.floats(-50, 50), st.floats(-50, 50))
def test_the_search_by_blocks_finds_the_true_distance_to_each_row(count, x_m, y_m):
    lines = np.random.default_rng(count).normal(0, 2, (3, count, 2)).cumsum(axis=1)
    table = row_table([Row(0, RowKind.HEADLAND, 0, line) for line in lines], 0.0)
    for row, line in enumerate(lines):
        distance_m = LineString(line).distance(Point(x_m, y_m))
        assert nearest_segment(table, row, x_m, y_m)[1] == pytest.approx(distance_m)
        assert may_be_within(table, row, x_m, y_m, distance_m + 1e-9)


def test_the_header_is_down_on_a_leg_that_opens_a_gate():
    kinds = (LegKind.GOTO, LegKind.OPEN, LegKind.GOTO, LegKind.CUT)
    route = replace(ROUTE, legs=[Leg(kind, "A", 10.0 * number) for number, kind in enumerate(kinds, 1)])
    route = decode_route(encode_route(route)[topics.ROUTE])
    assert route.is_cutting_at(np.array([5, 15, 25, 35])).tolist() == [False, True, False, True]
    assert work_route(route, _mission().settings).cuts_m.tolist() == [10, 20, 30, 40]
    assert [getattr(TYPES["acres_msgs/msg/RouteLeg"], kind.name) for kind in LegKind] == list(LegKind)
