"""The harvest planner, with the cases that have broken other planners."""

import itertools
import math

import numpy as np
import pytest
import shapely
from harvest_support import PLOT, each_second, harvest_config, harvested, mission_of
from shapely import Polygon, box
from support import in_release

from acres_ros.evaluation.harvest import harvest_run
from acres_ros.farm.source import SoilZone
from acres_ros.geometry.boxes import corner_of
from acres_ros.routing.route import NoRoute
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.fields.planting import RowKind, Surroundings, lay_rows
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.planning.hybrid import direct_way
from acres_ros.tasks.harvest.planning.schedule import Forecast, Scheduler, unload_costs
from acres_ros.tasks.harvest.planning.survey import FieldSurvey
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.vehicle.body import plan_box

EVERYWHERE = box(-200, -200, 200, 200)
YARD = box(-90, -60, -25, 20)


def is_clean(run, but=()):
    return run.result["status"] == "complete" and set(run.broken) <= set(but)


@pytest.mark.parametrize("level", [in_release("L1"), in_release("L2"), "L3"])
def test_the_demo_block_is_harvested_within_every_constraint(demo, level, tmp_path):
    result = harvest_run(resolve_harvest(HarvestArguments.parse({"level": level, "seed": 1, "out": str(tmp_path)})))
    assert (result["status"], broken_in(result), result["unloads"]) == ("complete", [], 3)
    assert result["grain_kg"]["unloaded"] == pytest.approx(19_500, rel=0.04)
    assert 14 < result["cutting_fuel_l_per_ha"] < 22


def test_a_field_of_7_by_7_m_is_cut_in_the_open_and_refused_among_other_crop():
    tiny = box(0, 0, 7, 7)
    assert is_clean(harvested(mission_of(tiny)))
    with pytest.raises(NoRoute, match=r"'A' cannot be harvested: .*(room|narrow)"):
        mission_of(tiny, others=EVERYWHERE - YARD - tiny).plan_trips()


@pytest.mark.parametrize(
    ("field", "open_ground", "reason"),
    [
        (box(0, 0, 80, 2.5), YARD, "too small or too narrow"),
        (PLOT, YARD | PLOT.buffer(20) | box(-30, 0, 0, 3), "no way that is wide enough"),
    ],
)
def test_a_refusal_says_why(field, open_ground, reason):
    with pytest.raises(NoRoute, match=reason):
        mission_of(field, others=EVERYWHERE - open_ground - field).plan_trips()


@pytest.mark.release
def test_nothing_touches_a_hole_that_the_rows_meet_askew():
    holes = [box(30, 30, 42, 37), shapely.Point(75, 45).buffer(4)]
    rows = {"angle_rad": math.radians(100)}
    config = harvest_config(rows=rows, combine={"tank_kg": 3000}, passes={"thrifty_twice": 0})
    mission = mission_of(box(0, 0, 110, 80) - shapely.union_all(holes), level="L1", config=config)
    run, vehicle = harvested(mission), mission.settings.vehicle.packed()
    swept = [Polygon([corner_of(plan_box(vehicle, *pose), corner) for corner in range(4)]) for pose in run.track]
    assert is_clean(run, but=["C3"]), (run.result["status"], run.broken)
    assert run.result["unloads"] >= 4
    assert not shapely.intersects(swept, shapely.union_all(holes)).any()


def test_37_m_at_a_header_of_10_m_take_four_passes_and_no_strip_stands():
    settings, field = (
        mission_of(PLOT, config={"vehicle": {"width_m": 10, "header_overhang_m": 3.1}}).settings,
        box(0, 0, 200, 37),
    )
    around = Surroundings(Polygon(), Polygon(), Polygon(), None)
    rows = lay_rows(0, field, around, settings.vehicle, settings.harvest.rows).rows
    swaths = [shapely.linestrings(row.line).buffer(5, cap_style="flat") for row in rows]
    assert sum(np.ptp(row.line[:, 0]) > 100 for row in rows) == 4
    assert (field - shapely.union_all(swaths)).area < 0.5


@pytest.mark.parametrize("hair_m", [-1e-3, -1e-9, 0.0, 1e-9, 1e-3])
def test_passes_two_turning_radii_apart_need_no_loop(hair_m):
    space = FieldSurvey(mission_of(PLOT).problem).space
    radius_m = space.search.turn_radii * space.vehicle.min_turn_radius_m
    start, goal = np.array([[0, -100, 0, 0, 1.0]]), np.array([[0, -100 + 2 * radius_m + hair_m, math.pi, 0, 1.0]])
    lengths_m = direct_way(space, start, goal).curve[:, 1]
    assert lengths_m.min() >= 0
    assert lengths_m.sum() == pytest.approx(math.pi * radius_m, abs=0.5)


def test_the_order_of_a_fields_vertices_changes_no_plan():
    corners = [(0, 0), (100, 5), (105, 70), (50, 80), (-5, 70)]
    once = harvest_config(passes={"thrifty_twice": 0})
    first, *others = (
        mission_of(Polygon(ring), farm={}, config=once).plan_trips().supervisor
        for ring in (corners, (corners[3:] + corners[:3])[::-1])
    )
    assert {row.kind for row in first.job_setup.job.rows} == {RowKind.HEADLAND, RowKind.STRAIGHT}
    assert tuple(first.route.points[0]) == pytest.approx(first.job_setup.job.start[:2])
    for other in others:
        assert np.array_equal(first.route.points, other.route.points)


@pytest.mark.parametrize("before_the_end_m", [25.0, 1.0])
def test_a_tank_that_fills_on_a_row_leaves_no_gap_and_spills_nothing(before_the_end_m):
    def job(tank_kg):
        config = harvest_config(combine={"tank_kg": tank_kg}, crop={"field_spread": 0, "patch_spread": 0})
        return mission_of(PLOT, level="L1", planner="baseline", config=config)

    whole = harvested(job(8000))
    areas_m2 = [each.area_m2 for each in job(8000).plan_trips().supervisor.trips.passes[:5]]
    run = harvested(job(1.1 * (sum(areas_m2) - 4.55 * before_the_end_m) + 40))
    assert (is_clean(run), run.result["unloads"], run.supervisor.trips.replans) == (True, 2, 1)
    assert run.result["coverage"] == pytest.approx(whole.result["coverage"], abs=1e-3)


def test_a_heavier_crop_than_expected_moves_the_unloads():
    mission = mission_of(box(0, 0, 120, 55), level="L1", config=harvest_config(combine={"tank_kg": 3900}))
    episode = mission.episode(plan := mission.plan_trips())
    episode.world.compiled.land.yields[0, 0] = 1.5
    assert not any(episode.driver.memory.must_stop for _ in each_second(episode))
    result = episode_result(mission, plan, episode, None)
    assert (result["status"], broken_in(result)) == ("complete", [])
    assert (result["unloads"] > 2, plan.supervisor.trips.replans > 0) == (True, True)


@pytest.mark.parametrize("on_hills", [False, True])
def test_the_unloads_are_those_that_brute_force_finds(on_hills):
    supervisor = mission_of(box(0, 0, 80, 42)).plan_trips().supervisor
    courses, passes, pit = supervisor.trips._skills.courses, supervisor.trips.passes[:10], np.array([-50.0, 10.0])
    grain = np.random.default_rng(0).uniform(0.15, 0.4, len(passes))
    starts, ends = (np.array([courses.poses_of(each)[end, :2] for each in passes]) for end in (0, -1))

    hills = np.tile([0.0, 0.0, 1.0, 1.0], (len(passes), 1))
    if on_hills:
        hills = np.random.default_rng(1).uniform([0, 0, 0.55, 0.55], [60, 60, 1, 1], hills.shape)

    def cost(breaks):
        total, load = 0.0, 0.1
        for n, each in enumerate(passes):
            onward_m = math.dist(ends[n], starts[n + 1]) if n + 1 < len(passes) else 0.0
            load += grain[n]
            climb_m, haul_m, most, most_hauled = hills[n]
            total += math.inf if load > most else 0.5 * load * ((each.last - each.first) / 2 + onward_m + climb_m)
            if n + 1 == len(passes) or breaks[n]:
                back_m = math.dist(pit, starts[n + 1]) if n + 1 < len(passes) else 0.0
                total += math.inf if load > most_hauled else 0.5 * load * haul_m
                total, load = total + 30 + (1 + 0.5 * load) * math.dist(ends[n], pit) + back_m - onward_m, 0.0
        return total

    least = min(map(cost, itertools.product((0, 1), repeat=len(passes) - 1)))
    assert unload_costs(courses, passes, grain, pit, 0.1, (1.0, 0.5, 30.0), {}, hills).min() == pytest.approx(least)


def schedule(mission, soil_water):
    survey = FieldSurvey(mission.problem)
    inputs, width_m = survey.inputs(print), mission.settings.vehicle.width_m
    scheduler = Scheduler(survey.job, inputs.costs, mission.settings.harvest.passes, width_m, inputs.field_solver)
    fields = list(range(len(mission.fields)))
    return scheduler.best({}, fields, np.array([-50.0, -20.0]), 0.0, 1e6, Forecast(0.0, 500.0, soil_water))


def test_the_soft_field_goes_before_the_rain_and_a_wait_must_pay_for_its_idling():
    mission = mission_of(box(0, 0, 150, 90), box(0, 100, 150, 190), soils=[SoilZone(EVERYWHERE, 1.0, 0.4)], level="L2")
    mission.farm.ground.soil_zones[:148] = 0  # Only B is soft.
    assert schedule(mission, lambda time_s, _: 0.5)[1:] == (0, (0, 1))
    assert schedule(mission, lambda time_s, _: 0.5 if time_s < 3000 else 1.15)[1:] == (0, (1, 0))
    for wet_strength, waits in ((1.0, False), (0.25, True)):
        drying = mission_of(box(0, 0, 150, 90), soils=[SoilZone(EVERYWHERE, 1.0, wet_strength)], level="L2")
        assert (schedule(drying, lambda time_s, _: 1.15 if time_s < 1700 else 0.5).wait_s > 0) == waits


def test_a_wait_and_a_new_order_are_carried_out(monkeypatch):
    best = Scheduler.best

    def told(self, begun, *others):
        usual = best(self, begun, *others)
        return usual._replace(wait_s=300, order=usual.order[::-1]) if begun else usual

    def job():
        fields = [box(0, y_m, 60, y_m + 27) for y_m in (0, 50, 100)]
        return harvested(mission_of(*fields, level="L2", config=harvest_config(weather={"rain_at_share": [0.1, 0.1]})))

    usual = job()
    monkeypatch.setattr(Scheduler, "best", told)
    changed = job()
    assert (is_clean(usual), is_clean(changed)) == (True, True)
    assert 200 < changed.result["time_s"] - usual.result["time_s"] < 500
    visits = [
        list(
            dict.fromkeys(
                run.track[
                    (run.track[:, 0] > 20)
                    & (run.track[:, 0] < 30)
                    & (abs(run.track[:, 2] % math.pi - math.pi / 2) > 1.56),
                    1,
                ]
                // 50
            )
        )
        for run in (usual, changed)
    ]
    assert visits[0] != visits[1]
