"""Harvests with grain carts."""

import csv
import math

import numpy as np
import pytest
import shapely
from graph_support import launched, messages_in
from harvest_support import done, mission_of, next_pass, placed
from support import acres, needs_ros, result_in, steps_of, write_geojson

from acres_ros.agents.skills import HarvestSkills
from acres_ros.core.errors import BadInput
from acres_ros.core.records import rows
from acres_ros.geometry.poses import Pose, along_arc, relative
from acres_ros.logs.drive import Drive
from acres_ros.routing.route import NoRoute
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for
from acres_ros.runtime.team import TeamEpisode
from acres_ros.tasks.harvest.carts.hopper import Hopper, pour
from acres_ros.tasks.harvest.planning.rounds import RoundCutter
from acres_ros.tasks.harvest.planning.staged import StagedDraft
from acres_ros.tasks.harvest.planning.survey import FieldSurvey
from acres_ros.tasks.harvest.planning.trip_planner import TripPlanner
from acres_ros.tasks.harvest.results import broken_in
from acres_ros.tasks.harvest.settings import harvest_settings_with
from acres_ros.vehicle.outline import Rig


def test_grain_lands_in_a_cart_only_under_the_spout():
    """The spout is 6 m to the left and 2 m behind, and the opening is 4 m by 3 m."""
    cart, random, landed = harvest_settings_with({}).harvest.carts.cart.packed(), np.random.default_rng(0), 0
    for _ in range(400):
        combine, hoppers = Pose(*random.uniform(-50, 50, 2), random.uniform(-4, 4)), rows(Hopper, 1, capacity_kg=100.0)
        spout, hopper = placed(shapely.Point(-2, 6), *combine), hoppers[0]
        hopper.x_m, hopper.y_m = spout.coords[0] + random.uniform(-3, 3, 2)
        hopper.truth.cart_yaw_rad = random.uniform(-4, 4)
        is_under = placed(shapely.box(-2, -1.5, 2, 1.5), hopper.x_m, hopper.y_m, hopper.truth.cart_yaw_rad).covers(
            spout
        )
        assert pour(cart, hoppers, combine, 10.0) == hopper.truth.load_kg == 10.0 * is_under
        landed += is_under
    assert 100 < landed < 170  # 12 m2 of 36


def test_a_full_cart_runs_over():
    cart, hoppers = harvest_settings_with({}).harvest.carts.cart.packed(), rows(Hopper, 1, capacity_kg=25.0)
    hoppers[0].x_m, hoppers[0].y_m = -2.0, 6.0
    assert [pour(cart, hoppers, Pose(0.0, 0.0, 0.0), 10.0) for _ in range(4)] == [10.0, 10.0, 5.0, 0.0]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The field holds nearly three of these small tanks, and the pit is 120 m from it."""
    folder = tmp_path_factory.mktemp("carts")
    parts = [
        (shapely.box(0, 0, 130, 45), {"name": "A"}),
        (shapely.box(-170, -40, 170, 85), {"kind": "open"}),
        (shapely.box(-155, -10, -85, 60), {"kind": "yard", "name": "pit"}),
        (shapely.Point(-100, 25), {"kind": "home", "yaw_rad": 0}),
    ]
    (config := folder / "tank.yaml").write_text("harvest: {combine: {tank_kg: 2400}}")
    farm = write_geojson(folder / "farm.geojson", parts)
    return {"farm": str(farm), "fields": "all", "level": "L1", "config": str(config), "carts": 1}


def test_a_cart_takes_grain_on_the_move_and_only_with_the_spout_over_it(job):
    episode = (drive := Drive(resolve(arguments_for("harvest", job)))).episode
    (combine, tractor), speeds_mps, load_kg = (own.truth for own in episode.episodes), [], 0.0
    clearance = episode.traffic.clearances[1]

    for _ in steps_of(drive):
        if (cart := episode.judged().machines[1].work).load_kg > load_kg:
            hitch = tractor.x_m - math.cos(tractor.yaw_rad), tractor.y_m - math.sin(tractor.yaw_rad)
            opening = placed(shapely.box(-7, -1.5, -3, 1.5), *hitch, cart.cart_yaw_rad)
            assert opening.covers(placed(shapely.Point(-2, 6), combine.x_m, combine.y_m, combine.yaw_rad))
            speeds_mps.append(float(combine.speed_mps))
        load_kg = float(cart.load_kg)
        assert tractor.speed_mps > -0.01
        assert not (clearance.auger_on and clearance.speed_mps)  # A cart that unloads may not move.

    result = drive.run()
    machines, grain_kg = result["machines"], result["grain_kg"]
    assert (result["status"], broken_in(result), grain_kg["lost"]) == ("complete", [], 0)
    assert [each["name"] for each in machines] == ["combine", "cart_1"]
    assert sum(speed_mps > 1 for speed_mps in speeds_mps) > 100 and machines[1]["grain_kg"] > 2400
    assert machines[0]["grain_kg"] == grain_kg["unloaded"] == pytest.approx(grain_kg["cut"], abs=1)
    assert result["fuel_l"] == pytest.approx(sum(each["fuel_l"] for each in machines))


@pytest.fixture(scope="module")
def cart_run(job, tmp_path_factory):
    given, out = job | {"carts": 2}, tmp_path_factory.mktemp("two_carts")
    finished = acres("run", "harvest", *(f"--{name}={value}" for name, value in given.items()), "--out", out)
    assert finished.returncode == 0, finished.stderr
    return given, out


@pytest.mark.release
def test_a_log_with_carts_is_scored_again_driven_again_and_exported(cart_run, tmp_path):
    _, out = cart_run
    finished = acres("replay", out, "--rescore", "--verify", "--out", tmp_path / "again")
    assert (finished.returncode, "repeats all" in finished.stdout) == (0, True), finished.stderr
    assert result_in(tmp_path / "again") == result_in(out)
    assert acres("export", out, "--out", tmp_path / "export").returncode == 0
    with (tmp_path / "export" / "steps.csv").open() as file:
        assert {row["machine"] for row in csv.DictReader(file)} == {"combine", "cart_1", "cart_2"}


@needs_ros
@pytest.mark.release
def test_the_graph_of_a_combine_and_two_carts_agrees_with_the_batch_to_the_bit(cart_run, tmp_path):
    given, out = cart_run
    with launched("harvest", until="harvest:", **given, out=tmp_path) as launcher:
        assert launcher.wait(900) == 0
    assert result_in(tmp_path) == result_in(out)
    assert messages_in(tmp_path) == messages_in(out)


@pytest.mark.release
def test_an_agent_calls_a_cart_to_a_full_tank(job):
    skills, calls = HarvestSkills(resolve(arguments_for("harvest", job)), files=False), 0
    while arguments := next_pass(skills):
        if done(skills, "harvest_pass", arguments)["woken_by"] == "tank_full":
            assert skills.call("call_cart").data["cart"] == "called"
            assert done(skills, "unload")["state"]["tank_kg"] == 0
            calls += 1
    done(skills, "unload")
    if skills.result is None:
        done(skills, "drive_to", {"place": "lot"})
    result = skills.result
    assert (result["status"], result["grain_kg"]["lost"], result["collisions"]) == ("complete", 0, 0)
    assert result["machines"][1]["grain_kg"] > 2000 * calls > 0


@pytest.fixture(scope="module")
def blocked_bay(job, tmp_path_factory):
    """The job, with a bale right before the cart's bay."""
    x_m, y_m, _ = along_arc(resolve(arguments_for("harvest", job)).checked_plan().details.bays[0], 0.0, 5.6)
    scenario = tmp_path_factory.mktemp("bay") / "bale.yaml"
    scenario.write_text(f"things: [{{kind: bale, at: {{x_m: {x_m}, y_m: {y_m}}}}}]")
    return job | {"scenario": str(scenario)}


@pytest.mark.release
def test_an_agent_is_told_when_no_cart_came(blocked_bay):
    skills = HarvestSkills(resolve(arguments_for("harvest", blocked_bay)), files=False)
    done(skills, "harvest_pass", next_pass(skills))
    skills.call("call_cart")
    answers = [skills.call("unload").data]
    while answers[-1]["busy_with"]:
        answers.append(skills.call("resume").data)
    assert ("no_cart_came" in answers[-1]["events"], answers[-1]["cart"]) == (True, "not_called")
    assert answers[0]["state"]["tank_kg"] > 0 == answers[-1]["state"]["tank_kg"]


@pytest.mark.release
def test_a_cart_that_a_bale_keeps_in_its_bay_has_failed_and_the_combine_does_the_job(blocked_bay, tmp_path):
    acres("run", "harvest", *(f"--{name}={value}" for name, value in blocked_bay.items()), "--out", tmp_path)
    result = result_in(tmp_path)
    assert (result["status"], [each["status"] for each in result["machines"]]) == ("complete", ["complete", "failed"])


def test_a_stranded_cart_that_the_combine_has_gone_round_is_no_obstacle_to_itself(job):
    dispatcher = resolve(arguments_for("harvest", job)).checked_plan().supervisor.dispatcher
    dispatcher._strand(1, dispatcher._carts[1])
    dispatcher.keep_off(dispatcher.kept_free)
    assert dispatcher._send_home(1)


def test_an_anticlockwise_round_beside_two_that_are_cut_turns_the_auger_from_the_stubble(job, tmp_path):
    farm = write_geojson(tmp_path / "farm.geojson", [(shapely.box(0, 0, 120, 90), {"name": "A"})])
    mission = resolve(arguments_for("harvest", job | {"farm": str(farm)}))
    draft, middle = StagedDraft(FieldSurvey(mission.problem).skills(), print), mission.site.shapes[0].centroid
    rounds, blind = RoundCutter(draft, 0), 0
    for each in rounds.sides(1):
        if rounds.rank(each) < 2:
            draft.cut(each)
    for each in rounds.sides(1, -1):
        start = Pose(*draft.skills.courses.poses_of(each)[0])
        is_blind = rounds.rank(each) == 2 and relative(start, Pose(middle.x, middle.y, 0)).y_m > 0
        assert rounds._turns_auger_from_stubble(each) == is_blind
        blind += is_blind
    assert blind == 4


@pytest.mark.release
def test_a_cart_does_not_wait_in_a_gate_that_it_could_not_leave(job, tmp_path):
    farm = write_geojson(tmp_path / "farm.geojson", [(shapely.box(0, 0, 120, 90), {"name": "A"})])
    plan = resolve(arguments_for("harvest", job | {"farm": str(farm)})).checked_plan()
    planner, (bay,) = plan.supervisor.dispatcher._planner, plan.details.bays
    gate = plan.details.job.layout.gates.centroid
    space = planner._space.on(plan.details.job.site.crop)
    inwards = plan.details.job.site.shapes[0].centroid
    yaw_rad = math.atan2(inwards.y - gate.y, inwards.x - gate.x)
    x_m, y_m, _ = along_arc(Pose(gate.x, gate.y, yaw_rad), 0.0, -6.0)
    assert planner._may_block_gate(space, Rig(x_m, y_m, yaw_rad, yaw_rad), bay)
    assert not planner._may_block_gate(space, Rig(*bay, bay.yaw_rad), bay)


@pytest.mark.release
def test_a_job_whose_usual_trips_find_no_way_is_drafted_with_other_care(job, monkeypatch):
    def only_with_other_care(trips, outlook=TripPlanner.outlook):
        if not trips._inputs.first_care:
            raise NoRoute("No way leads back from the pit.")
        return outlook(trips)

    monkeypatch.setattr(TripPlanner, "outlook", only_with_other_care)
    mission = resolve(arguments_for("harvest", job))
    (episode := TeamEpisode(mission.team, mission.checked_plan())).run()
    assert episode.judge.state.status == Status.COMPLETE


def test_a_cart_cannot_break_down(job, tmp_path):
    (scenario := tmp_path / "breakdown.yaml").write_text("breakdowns: [{machine: cart_1, at_s: 100}]")
    with pytest.raises(BadInput, match="only a scout"):
        resolve(arguments_for("harvest", job | {"scenario": str(scenario)}))


def test_a_job_without_carts_has_none_to_call():
    skills = HarvestSkills(mission_of(shapely.box(0, 0, 60, 27), level="L1"), files=False)
    assert "no carts" in skills.call("call_cart").data["refused"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"level": "L0"}, "L0"),
        ({"carts": -1}, "greater than or equal to 0"),
        ({"planner": "baseline"}, "baseline"),
        ({"drivers": "cart_2=precise"}, "cart_2"),
        ({"sim": "gazebo"}, "gazebo"),
    ],
)
def test_what_carts_cannot_do_is_refused(job, given, words):
    with pytest.raises(BadInput, match=words):
        resolve(arguments_for("harvest", job | given))
