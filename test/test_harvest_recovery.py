"""A harvest gets past things that are not on the map. The crop that is cut is measured from the true track."""

import json
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from harvest_support import mission_of, plot_file
from report_support import Report
from support import acres, result_in

from acres_ros.sim.scenario import Scenario
from acres_ros.tasks.harvest.results import broken_in, episode_result

HEADER_M, BAR_AHEAD_M = 4.57, 3.5
FIELD = shapely.box(0, 0, 120, 50)


def thing_at(x_m, y_m, kind="bale", **more):
    return {"kind": kind, "at": {"x_m": x_m, "y_m": y_m}, **more}


def harvest(shape, *things, **arguments):
    """`cut` is the ground that the lowered header has swept."""
    scenario = Scenario.model_validate({"things": things})
    mission = mission_of(shape, scenario=scenario, **{"recovery_mode": "classical"} | arguments)
    episode, bars = mission.episode(plan := mission.plan_trips()), []
    while episode.running:
        episode.run(2)
        truth = episode.truth
        ahead = np.array([np.cos(truth.yaw_rad), np.sin(truth.yaw_rad)])
        middle, half = (truth.x_m, truth.y_m) + BAR_AHEAD_M * ahead, HEADER_M / 2 * ahead[::-1] * (-1, 1)
        bars.append(([middle - half, middle + half], episode.world.work(0).header_down))
    swaths = [before + bar for (before, was_down), (bar, _) in pairwise(bars) if was_down]
    cut = shapely.union_all(shapely.convex_hull(shapely.multipoints(swaths))) if swaths else shapely.Polygon()
    return SimpleNamespace(result=episode_result(mission, plan, episode, None), cut=cut, plan=plan)


def share_cut(run, shape, places):
    far = shape - shapely.multipoints(places).buffer(10)
    return (far & run.cut).area / far.area


def choices(run):
    return [entry["choice"] for entry in run.result["recovery_log"]]


def test_with_three_bales_it_cuts_the_rest_and_lists_what_stands():
    places = [(60, 2), (35, 21), (90, 39)]
    run = harvest(FIELD, *(thing_at(*place) for place in places), level="L1")
    assert (run.result["status"], run.result["collisions"], broken_in(run.result)) == ("complete", 0, [])
    assert share_cut(run, FIELD, places) > 0.99
    standing = [patch for patch in shapely.get_parts((FIELD - run.cut).buffer(-0.2).buffer(0.2)) if patch.area > 10]
    assert len(standing) == len(run.result["standing"]) == 3
    for listed in run.result["standing"]:
        (patch,) = [each for each in standing if each.contains(shapely.Point(listed["x_m"], listed["y_m"]))]
        assert listed["area_m2"] == pytest.approx(patch.area, abs=4)


@pytest.mark.release
def test_it_cuts_its_way_round_a_bale_in_the_first_round_of_a_field_that_it_may_not_leave():
    shape, places = shapely.box(0, 0, 130, 80), [(70, 78)]
    run = harvest(shape, thing_at(*places[0]), farm={})
    assert (run.result["success"], choices(run)[:1]) == (True, ["reroute"])
    assert share_cut(run, shape, places) > 0.99


@pytest.mark.release
def test_it_lines_up_on_standing_crop_to_cut_a_row_between_two_bales():
    shape, places = shapely.box(-10, 0, 180, 137), [(10, 66.1), (160, 66.1)]
    run = harvest(shape, *(thing_at(*place) for place in places), config={"harvest": {"rows": {"angle_rad": 0}}})
    assert run.result["success"]
    assert run.cut.contains(shapely.LineString([(50, 66.1), (120, 66.1)]))


def test_it_comes_back_for_the_crop_under_a_vehicle_that_has_left():
    leaves = {"path": [{"left_m": -30}], "start_after_s": 400, "leaves": True}
    run = harvest(FIELD, thing_at(60, 2, "tractor", **leaves))
    assert (choices(run), run.result["standing"]) == (["reroute"], [])
    assert run.cut.contains(shapely.Point(60, 2))


def test_a_worker_who_moves_on_is_waited_for_as_if_there_were_no_recovery():
    worker = thing_at(30, 2, "worker", path=[{"left_m": -30}], start_after_s=170, leaves=True)
    shape, scenario = shapely.box(0, 0, 60, 27), Scenario.model_validate({"things": [worker]})
    mission = mission_of(shape, scenario=scenario, recovery_mode="classical")
    plain = mission.make_episode(plan := mission.plan_trips(), mission.make_driver(), plan.supervisor)
    plain.run()
    result = harvest(shape, worker).result
    assert result == episode_result(mission, plan, plain, None)
    assert result["time_s"] > result["planned_time_s"] + 60


def test_with_no_mode_the_first_bale_ends_the_harvest():
    result = harvest(FIELD, thing_at(60, 2), recovery_mode="none").result
    assert (result["status"], result["recoveries"], result["time_s"] < 120) == ("blocked", 0, True)


def test_the_log_of_a_recovery_rescores_to_the_same_result(tmp_path):
    """Its time passes the limit of the plan, so the judge must have allowed for the recovery both times."""
    (tmp_path / "bale.json").write_text(json.dumps({"things": [thing_at(5, 0)]}))
    (tmp_path / "config.yaml").write_text("harvest: {limits: {time_limit_factor: 1.1}}")
    given = ["--farm", plot_file(tmp_path, "A"), "--level", "L0", "--scenario", "bale.json", "--config", "config.yaml"]
    done = acres("run", "harvest", *given, "--out", "run", cwd=tmp_path)
    result = result_in(tmp_path / "run")
    assert (result["status"], result["time_s"] > 1.1 * result["planned_time_s"]) == ("partial", True), done.stderr
    assert f"{result['standing'][0]['area_m2']} m2 of A" in done.stdout
    report, largest_m2 = Report(tmp_path / "run"), max(patch["area_m2"] for patch in result["standing"])
    assert "Still standing" in report.source and f"patch of {largest_m2} m² standing in field A" in report.verdict
    (outlines,) = (layer for layer in report.layers("standing") if layer.get("is_final"))
    x_m, y_m = outlines["x"].astype(float), outlines["y"].astype(float)
    shown_m2 = abs(np.nansum(x_m[:-1] * y_m[1:] - x_m[1:] * y_m[:-1])) / 2
    assert shown_m2 == pytest.approx(result["constraints"]["C2"]["value"] * 45 * 18, rel=0.05)
    acres("replay", "run", "--rescore", "--out", "again", cwd=tmp_path)
    assert result_in(tmp_path / "again") == result
