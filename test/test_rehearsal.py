"""The rehearsed planner."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest
from graph_support import messages_in
from support import acres, needs_ros, result_in

from acres_ros.routing.route import NoRoute
from acres_ros.routing.solvers import brute_force, exact
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting import rehearsal
from acres_ros.tasks.scouting.planner import Plans, table_key_for
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.tasks.scouting.refining import Refiner, Trial

NAMES = ["3", "22E5", "1.0"]
PROBE_DRIVER = table_key_for("dry", "rehearsed", "precise").probe_driver


def plans_of(farm, condition="dry", changes=None):
    return Plans(farm, settings_with(changes or {}), condition, probe_driver=PROBE_DRIVER)


def end_of(farm, settings, route, driver="precise"):
    (episode := episode_of(farm, settings, Start(route, "dry", 5, driver=driver))).run()
    truth = episode.truth
    assert episode.judge.state.status == Status.COMPLETE
    return truth.fuel_j + truth.compaction_j + truth.slip_loss_j, truth.crop_crushed_m2


def test_it_spares_crop_costs_less_than_the_reference_and_keeps_its_promise(demo, settings):
    ours, theirs, plans, specified = [], [], plans_of(demo), Plans(demo, settings, "dry")
    for names in np.random.default_rng(0).permutation([field.id for field in demo.fields])[:24].reshape(6, 4).tolist():
        route = plans.plan(names, "rehearsed").route
        ours.append(end_of(demo, settings, route))
        theirs.append(end_of(demo, settings, specified.plan(names, "optimal").route, driver="reference"))
        assert route.planned_objective_j == pytest.approx(ours[-1][0], rel=0.005)
        assert np.abs(route.path["curvature"]).max() < 1 / settings.vehicle.min_turn_radius_m
    assert (np.sum(ours, axis=0) < np.sum(theirs, axis=0) * (1, 0.5)).all()


def test_it_knows_the_soil_water_and_no_fault_and_no_earlier_plan(small):
    used = plans_of(small)
    used.plan(NAMES[::-1][:2], "rehearsed")
    usual = used.plan(NAMES, "rehearsed")
    off = {"mismatch": {"mass": 1.15, "steering_lag": 1.15, "soil_strength": 0.85}}
    for plans in (plans_of(small, "hardware_shift"), plans_of(small, "gnss_degraded"), plans_of(small, "dry", off)):
        plan = plans.plan(NAMES, "rehearsed")
        assert plan.cost == usual.cost and np.array_equal(plan.route.points, usual.route.points)
    assert plans_of(small, "wet").plan(NAMES, "rehearsed").cost > 1.02 * usual.cost


def test_refining_avoids_a_dear_place_that_it_learns_of_only_by_driving(small, settings):
    """The search that is told of the place gives the optimum."""
    planner = Plans(small, settings, "dry").planner
    graph, stops, lanes = planner.option_graph(NAMES), planner.stops(NAMES), planner.search.graph
    place = stops[exact(graph)[2]].pose[:2]
    hidden = {arc: 1e6 for arc in lanes.turns_rad if math.dist(lanes.lines[arc[0]][-1], place) < 3}

    def try_leg(start, way, end):
        crushed = [(*lanes.lines[arc[0]][-1], hidden[arc]) for arc in pairwise(way) if arc in hidden]
        cost = sum(lanes.costs[arc] + hidden.get(arc, 0.0) for arc in pairwise(way))
        return Trial(cost, np.reshape(crushed, (-1, 3)))

    refiner, told = (
        Refiner(planner, graph, try_leg),
        graph._replace(legs=planner.search.with_tolls(hidden).leg_costs(stops)),
    )
    refiner.refine(exact)
    first = refiner.graph.cost_of(exact(graph))
    while refiner.refine(exact):
        pass
    best = told.cost_of(brute_force(told))
    assert refiner.graph.cost_of(list(refiner.finalists(exact)[0])) == pytest.approx(best, rel=0.01)
    assert best < first - 0.9e6


def test_a_plan_whose_rehearsal_fails_is_discarded(small, monkeypatch):
    best = plans_of(small).plan(NAMES, "rehearsed").route

    def hurried(route, *_, **options):
        is_best = route.points.shape == best.points.shape and np.array_equal(route.points, best.points)
        return Start(route.with_figures(time_limit_s=20.0) if is_best else route, *_, **options)

    monkeypatch.setattr(rehearsal, "Start", hurried)
    plan = plans_of(small).plan(NAMES, "rehearsed")
    assert "timeout" in [each["status"] for each in plan.rehearsals]
    assert not np.array_equal(plan.route.points, best.points) and sorted(plan.route.fields) == sorted(NAMES)


def test_where_no_drive_has_room_the_refusal_says_so(small):
    with pytest.raises(NoRoute, match="too close to an obstacle"):
        plans_of(small, changes={"rehearsal": {"least_room_m": 9}}).plan(["3"], "rehearsed")


def test_many_fields_keep_the_order_of_the_first_round(small):
    plan = plans_of(small, changes={"rehearsal": {"reordered_fields": 1}}).plan(NAMES, "rehearsed")
    assert len({tuple(each["order"]) for each in plan.rehearsals}) == 1 and math.isfinite(plan.cost)


def test_the_plan_report_lists_the_rehearsals(small_file, tmp_path):
    done = acres("plan", f"--farm={small_file}", "--fields=all", "--planner=rehearsed", f"--out={tmp_path}")
    plan = json.loads((tmp_path / "plan.json").read_bytes())
    assert "Whole plans that were driven" in done.stdout
    assert plan["planned_objective_j"] in [each["objective_j"] for each in plan["rehearsals"]]
    assert sum(leg["objective_j"] for leg in plan["legs"]) == pytest.approx(plan["planned_objective_j"], rel=0.02)


@needs_ros
@pytest.mark.release
def test_the_graph_agrees_with_the_batch_under_a_degraded_receiver(small_file, tmp_path):
    given = {
        "farm": small_file,
        "fields": "1.0",
        "planner": "rehearsed",
        "driver": "precise",
        "condition": "gnss_degraded",
    }
    batch, graph = tmp_path / "batch", tmp_path / "graph"
    acres("run", "scouting", *(f"--{name}={value}" for name, value in given.items()), f"--out={batch}")
    acres("launch", "scouting", *(f"{name}:={value}" for name, value in given.items()), f"out:={graph}")
    assert result_in(batch) == result_in(graph) and result_in(graph)["success"]
    assert messages_in(batch) == messages_in(graph)
    assert acres("replay", graph, "--verify").returncode == 0
