"""The report, the menu and the executor, on whole missions."""

import json

import jsonschema
import numpy as np
import pytest
import shapely
from recovery_support import blocked_run, on, scenario_file
from support import ROOT, acres, result_in

from acres_ros.recovery.modes import Mode, register

GATE = {"kind": "closed_gate", "width_m": 40}


@register("test:scripted")
class Scripted(Mode):
    """Takes the options of `script` in turn, and then its last."""

    script = ()

    def decide(self, situation):
        return self.script[min(len(situation.history), len(self.script) - 1)]


@pytest.fixture
def run(small_file, tmp_path, monkeypatch):
    def run(*things, script=(), fields="3", farm=small_file, **more):
        monkeypatch.setattr(Scripted, "script", script)
        scenario = scenario_file(tmp_path, *things, **more)
        return blocked_run(farm, tmp_path, scenario, fields, recovery_mode="test:scripted" if script else "")

    return run


def choices(decisions):
    return [decision["option"] for decision in decisions]


def test_the_report_measures_the_thing_and_both_documents_fit_their_schemas(run, roomy):
    result, (decision,), _ = run(on("scout", 0.2, "parked_vehicle", width_m=2.4), farm=roomy)
    for name, key in (("stuck_report", "report"), ("recovery_menu", "menu")):
        schema = json.loads((ROOT / "config" / "schemas" / f"{name}_v1.schema.json").read_bytes())
        jsonschema.validate(decision[key], schema)
    thing, place = decision["report"]["thing"], decision["report"]["place"]
    assert (thing["class"], thing["motion"]["moving"], place["skill"], place["field"]) == (
        "vehicle",
        False,
        "scout",
        "3",
    )
    assert (thing["across_m"], thing["distance_m"]) == pytest.approx((2.4, 5.5), abs=0.4)
    assert min(thing["free_left_m"], thing["free_right_m"]) > 2
    assert (result["status"], result["recoveries"], result["skipped_fields"]) == ("complete", 1, [])


@pytest.mark.parametrize("option", ["slow_pass", "reverse_then_pass", "reroute"])
def test_each_way_past_a_bale_completes_the_mission(run, roomy, option):
    result, decisions, _ = run(on("scout", 0.2), script=[option], farm=roomy)
    assert (result["status"], result["fallbacks"], set(choices(decisions))) == ("complete", 0, {option})
    assert result["closest_obstacle_m"] > 0.4
    assert (result["reverse_m"] > 5) >= (option == "reverse_then_pass")


def test_a_pass_keeps_its_side_and_a_walking_speed(run, roomy):
    tracks = {side: run(on("scout", 0.2), script=[f"slow_pass_{side}"], farm=roomy)[1:] for side in ("left", "right")}
    for (decisions, track), sign in zip(tracks.values(), (1, -1), strict=True):
        place, thing = decisions[0]["report"]["place"], np.mean(decisions[0]["returns"], axis=0)
        nearest = np.argmin(np.hypot(*(track - thing).T))
        left = np.array([-np.sin(place["yaw_rad"]), np.cos(place["yaw_rad"])])
        assert sign * (track[nearest] - thing) @ left > 1.5
        assert np.hypot(*(track[nearest + 12] - track[nearest - 13])) / 2.5 < 1.4


def test_a_wait_ends_when_the_worker_has_gone_and_wakes_nobody(run):
    worker = on("scout", 0.2, "worker", start_within_m=15, path=[{"wait_s": 20}, {"left_m": 9}], leaves=True)
    (result, decisions, _), (free, _, _) = run(worker), run()
    assert (result["status"], choices(decisions)) == ("complete", ["wait"])
    assert 15 < result["time_s"] - free["time_s"] < 35
    assert result["closest_worker_m"] > 2
    assert free["closest_worker_m"] is None


def test_a_field_whose_loop_is_closed_both_ways_is_skipped(run):
    gates = [on("scout", share, field="F32", **GATE) for share in (0.3, 0.55)]
    result, decisions, _ = run(*gates, farm="demo", fields="F32,F39")
    assert (result["status"], result["success"], result["skipped_fields"]) == ("partial", False, ["F32"])
    assert "skip_field" in choices(decisions)
    assert (result["fields_scouted"], result["collisions"]) == (1, 0)


def test_a_closed_lane_stays_closed(run):
    result, decisions, _ = run(on("goto", 0.6, **GATE), farm="demo", fields="F53")
    assert (result["status"], choices(decisions)) == ("complete", ["reroute"])
    assert "slow_pass_left" in [refusal["option"] for refusal in decisions[0]["report"]["tried"]["refusals"]]


@pytest.mark.parametrize("share", [0.04, 0.9])
def test_the_route_resumes_where_it_was_left_although_a_later_part_is_as_near(run, share):
    """A loop ends where it starts, and the way home runs along it."""
    (result, _, _), (free, _, _) = run(on("scout", share), script=["reverse_then_pass"]), run()
    assert (result["status"], result["coverage"]) == ("complete", 1)
    assert 0 < result["distance_m"] - free["distance_m"] < 45 * result["recoveries"]


def test_waiting_for_a_bale_ends_as_stalled(run, roomy):
    result, decisions, _ = run(on("scout", 0.2), script=["wait"], farm=roomy, limits={"stall_s": 150})
    assert (result["status"], choices(decisions)) == ("limit_stalled", ["wait"] * 2)
    assert decisions[-1]["report"]["tried"]["last_recovery"] == {"option": "wait_60", "result": "still blocked"}


def test_a_mode_that_names_no_option_falls_back(run):
    result, (decision,), _ = run(on("scout", 0.2), script=["fly"])
    assert (result["status"], result["fallbacks"]) == ("complete", 1)
    assert "'fly' is not on the menu" in decision["fallback"]


def test_the_shield_changes_no_result_where_nothing_is_in_the_way(small_file, tmp_path):
    plain, shielded = (
        blocked_run(small_file, tmp_path, "", "all", recovery_mode=mode, condition="hardware_shift")
        for mode in ("", "classical")
    )
    assert np.array_equal(plain[2], shielded[2])
    assert {key for key, value in plain[0].items() if shielded[0][key] != value} == {"wall_s", "time_limit_s"}


@pytest.mark.release
def test_the_evaluation_sets_each_mode_against_none_and_its_logs_rescore(small_file, tmp_path):
    flags = ["--missions=R001,R002", "--recovery-mode=classical,random", "--log-episodes", "--workers=1"]
    done = acres("eval", "recovery", "--farm", small_file, *flags, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    modes = json.loads((tmp_path / "report.json").read_bytes())["modes"]
    assert {mode: scores["contacts"] for mode, scores in modes.items()} == {"classical": 0, "random": 0, "none": 0}
    assert (modes["classical"]["home"]["mean"], modes["none"]["statuses"]) == (1, {"blocked": 2})
    first = json.loads((tmp_path / "results.json").read_bytes())["runs"][0]
    assert acres("replay", tmp_path / first["log"], "--rescore", "--out", tmp_path / "again").returncode == 0
    assert result_in(tmp_path / "again").items() <= first.items()


def test_a_pass_keeps_off_unmapped_ground(run, small):
    result, decisions, track = run(on("scout", 0.2, "parked_vehicle", width_m=2.4))
    assert decisions and result["status"] in ("complete", "partial")
    unmapped = shapely.union_all([each.shape for each in small.obstacles if each.kind == "unmapped"])
    assert shapely.distance(unmapped, shapely.points(track)).min() > 0.8
