"""Several scouts on one mission."""

import csv
import json
import math
import os
import sys
from itertools import permutations, product

import numpy as np
import pytest
import shapely
from graph_support import decoded, launched, messages_in, running
from report_support import data_of
from support import ROOT, acres, needs_ros, plain, request, result_in

from acres_ros.core.errors import BadInput
from acres_ros.core.records import rows
from acres_ros.farm.ground import GroundClass
from acres_ros.geometry.poses import Pose
from acres_ros.logs.drive import Drive
from acres_ros.ros.environment import loopback_environment, ros_environment
from acres_ros.routing.solvers import OptionGraph
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.stages import simulated_world
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for
from acres_ros.runtime.team import TeamEpisode
from acres_ros.sim.shared_world import SharedWorld
from acres_ros.sim.things import Thing
from acres_ros.tasks.scouting.fleet.bays import Bays
from acres_ros.tasks.scouting.fleet.planning import FleetPlanner
from acres_ros.tasks.scouting.fleet.sharing import Outlook, share_fields
from acres_ros.vehicle.outline import outline_of
from acres_ros.vehicle.signals import RAYS, Gear
from acres_ros.vehicle.traffic import traffic_of

FLEET = {"fields": "all", "fleet": 3, "seed": 2}


def shared_world(settings, *starts, things=None, farm=None):
    farm = farm or plain()
    worlds = [simulated_world(settings, farm, "dry", 0, [start], things) for start in starts]
    return SharedWorld(worlds, traffic_of([outline_of(settings.vehicle)] * len(starts)))


def set_off(world, speed_mps):
    vehicle = world.vehicles[0]
    vehicle.commands, vehicle.plant.gearbox.gear = request(speed_mps, 0.0), Gear.LOW


def test_two_machines_see_each_other_and_collide(settings):
    """A Ranger's nose is 3.4 m ahead of its axle."""
    world = shared_world(settings, Pose(0.0, 0.0, 0.0), Pose(20.0, 0.0, math.pi))
    one, other = (own.vehicles[0].plant.truth for own in world.worlds)
    for own in world.worlds:
        ranges_m = own.ranges()
        assert ranges_m[RAYS // 2] == pytest.approx(20 - 3.4 - settings.sensors.lidar_ahead_m, abs=0.1)
        assert np.isfinite(ranges_m).sum() < 10
    set_off(world.worlds[0], 2.0)
    while one.obstacle_distance_m > 0:
        world.step()
    assert (one.x_m, other.obstacle_distance_m) == (pytest.approx(20 - 2 * 3.4, abs=0.25), 0)


def test_crop_that_one_machine_has_crushed_is_not_crushed_again_by_another(settings):

    world = shared_world(settings, Pose(10.0, 0.0, 0.0), Pose(0.0, 0.0, 0.0), farm=plain(GroundClass.CROP))
    for own in world.worlds:
        set_off(own, 2.0)
    for _ in range(300):
        world.step()
    leader, follower = (own.vehicles[0].plant.truth.crop_crushed_m2 for own in world.worlds)
    assert leader > 50 * 1.5 and follower < 11 * 1.75


def test_a_worker_halts_before_any_machine_that_stands(settings):
    worker = rows(
        Thing, 1, present=True, is_worker=True, x_m=51.0, y_m=-10.0, length_m=0.5, width_m=0.5, cruise_mps=1.3
    )
    worker[0].start_within_m, worker[0].patience_s, worker[0].waypoints = 15.0, math.inf, 1
    worker[0].to_x_m[0], worker[0].to_y_m[0] = 51.0, 10.0
    world = shared_world(settings, Pose(-100.0, 0.0, 0.0), Pose(50.0, 0.0, 0.0), things=worker)
    for _ in range(200):
        world.step()
    assert world.worlds[1].vehicles[0].plant.truth.worker_distance_m == pytest.approx(1.7, abs=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_the_shares_finish_as_soon_as_those_of_brute_force(settings, seed):
    random = np.random.default_rng(seed)
    places, laps = random.uniform(0, 300, (7, 2)), np.append(0, random.uniform(50, 400, 6))
    legs, busy_s = np.hypot(*(places[:, None] - places).T), (0.0, 150.0)
    graph = OptionGraph(legs, laps, np.arange(-1, 6), tuple("abcdef"))

    def last_home_s(shares):
        tours = ([field + 1 for field in share] for share in shares)
        return max(
            own_s + min(graph.cost_of(list(order)) for order in permutations(tour))
            for own_s, tour in zip(busy_s, tours, strict=True)
        )

    every = ([np.flatnonzero(np.equal(owners, machine)) for machine in (0, 1)] for owners in product((0, 1), repeat=6))
    shares = share_fields(graph, [Outlook(own_s, legs[0]) for own_s in busy_s], settings.fleet)
    assert sorted(shares[0] + shares[1]) == list(range(6))
    assert last_home_s(shares) == pytest.approx(min(map(last_home_s, every)), rel=0.01)


def flags(given):
    return [f"--{name}={value}" for name, value in given.items()]


@pytest.fixture(scope="module")
def fleet_run(small_file, tmp_path_factory):
    """With a breakdown, so that its log has new routes and recoveries too."""
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "breakdown.yaml").write_text("breakdowns: [{machine: scout_2, at_s: 40}]")
    given = FLEET | {"farm": small_file, "scenario": folder / "breakdown.yaml", "drivers": "scout_3=precise"}
    done = acres("run", "scouting", *flags(given), "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return given, folder / "out"


def test_the_others_take_over_from_a_machine_that_stops_for_good(fleet_run):
    result = result_in(fleet_run[1])
    machines = result["machines"]
    assert [(each["name"], each["driver"], each["status"]) for each in machines] == [
        ("scout_1", "reference", "complete"),
        ("scout_2", "reference", "failed"),
        ("scout_3", "precise", "complete"),
    ]
    assert sorted(name for each in machines for name in each["fields"]) == ["1.0", "22E5", "3"]
    assert (machines[1]["fields"], result["collisions"], result["coverage"] > 0.95) == ([], 0, True)


def test_the_figures_of_each_machine_are_those_of_its_logged_truth_and_add_up(fleet_run):
    result = result_in(fleet_run[1])
    for machine in result["machines"]:
        truths = decoded(fleet_run[1], f"/{machine['name']}/sim/truth")
        moves = np.abs([truth.speed_mps for truth in truths]) >= 0.05
        assert machine["distance_m"] == truths[-1].distance_m
        assert machine["waiting_s"] == pytest.approx((~moves[: np.flatnonzero(moves)[-1]]).sum() / 10)
    for name in ("distance_m", "fuel_l"):
        assert result[name] == pytest.approx(sum(machine[name] for machine in result["machines"]))


def test_each_machines_sensors_name_its_own_frames(fleet_run):
    names = "vehicle/odom", "vehicle/gps/fix", "scan"
    odometry, fix, scan = (decoded(fleet_run[1], f"/scout_3/{name}")[0] for name in names)
    frames = odometry.child_frame_id, fix.header.frame_id, scan.header.frame_id
    assert frames == ("scout_3/base_footprint", "scout_3/base_footprint", "scout_3/lidar")


@pytest.mark.release
def test_a_fleets_log_is_scored_again_driven_again_and_exported(fleet_run, tmp_path):
    _, out = fleet_run
    done = acres("replay", out, "--rescore", "--verify", "--out", tmp_path / "again")
    assert (done.returncode, "repeats all" in done.stdout) == (0, True), done.stderr
    assert result_in(tmp_path / "again") == result_in(out)
    assert acres("export", out, "--out", tmp_path / "export").returncode == 0
    with (tmp_path / "export" / "steps.csv").open() as file:
        steps = list(csv.DictReader(file))
    assert [row["machine"] for row in steps[:4]] == ["scout_1", "scout_2", "scout_3", "scout_1"]
    assert len(steps) == 3 * (round(result_in(out)["time_s"] * 10) + 1)
    assert "scout_3" in (out / "report.html").read_text()


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize("composed", [True, False])
def test_the_graph_of_three_machines_agrees_with_the_batch_to_the_bit(fleet_run, tmp_path, composed):
    given, out = fleet_run
    with launched(**given, out=tmp_path, composed=composed, namespace="farm") as launcher:
        assert launcher.wait(400) == 0
    assert result_in(tmp_path) == result_in(out)
    assert messages_in(tmp_path) == messages_in(out)
    assert data_of(tmp_path) == data_of(out)


@needs_ros
@pytest.mark.release
def test_one_machine_takes_a_users_own_node(small_file, tmp_path):
    node = sys.executable, ROOT / "examples" / "own_driver_node.py", "--ros-args", "-r", "__ns:=/scout_2"
    given = {"farm": small_file, "fields": "all", "fleet": 2, "drivers": "scout_2=external", "out": tmp_path}
    with running(*node, env=os.environ | ros_environment() | loopback_environment()), launched(**given) as launcher:
        assert launcher.wait(400) == 0
    machines = result_in(tmp_path)["machines"]
    assert [(each["driver"], each["status"]) for each in machines] == [
        ("reference", "complete"),
        ("external", "complete"),
    ]
    assert machines[1]["fields"]


def test_a_fleet_larger_than_its_work_leaves_machines_in_their_bays(small_file):
    mission = resolve(arguments_for("scouting", {"farm": str(small_file), "fields": "3", "fleet": 3}))
    (episode := TeamEpisode(mission.team, mission.checked_plan())).run()
    assert episode.judge.state.status == Status.COMPLETE
    assert sorted(own.truth.distance_m > 1 for own in episode.episodes) == [False, False, True]


def driven_with(small_file, tmp_path, scenario, **more):
    (path := tmp_path / "scenario.yaml").write_text(scenario)
    given = {"farm": str(small_file), "fields": "all", "fleet": 2, "scenario": str(path)} | more
    return Drive(resolve(arguments_for("scouting", given))).run()


def test_each_scout_waits_for_a_worker_on_its_own_field_and_then_drives_on(small_file, tmp_path):
    workers = [
        {
            "kind": "worker",
            "at": {"leg": "scout", "field": field, "share": 0.5},
            "path": [{"left_m": 0.1, "wait_s": 45}, {"left_m": 4}],
            "start_within_m": 20,
            "leaves": True,
        }
        for field in ("1.0", "22E5", "3")
    ]
    result = driven_with(small_file, tmp_path, json.dumps({"things": workers}))
    waits = [each for each in result["recovery_log"] if (each["option"], each["result"]) == ("wait", "cleared")]
    assert {each["machine"] for each in waits} == {"scout_1", "scout_2"}
    assert [each["status"] for each in result["machines"]] == ["complete", "complete"]


def test_a_broken_scout_does_not_end_the_mission_however_late_it_is_given_up(small_file, tmp_path):
    (config := tmp_path / "patient.yaml").write_text("fleet: {failed_s: 40}")
    result = driven_with(small_file, tmp_path, "breakdowns: [{machine: scout_2, at_s: 40}]", config=str(config))
    assert [result["status"], *(each["status"] for each in result["machines"])] == ["complete", "complete", "failed"]


@pytest.mark.release
def test_a_small_robot_passes_a_broken_one_as_a_thing_and_counts_its_trips(small_file, tmp_path):
    (vehicle := tmp_path / "robot.yaml").write_text("like: small_robot\nbattery_wh: 85")
    given = {"farm": "demo", "fields": "F53,F54,F49,F32,F31", "vehicle": str(vehicle)}
    result = driven_with(small_file, tmp_path, "breakdowns: [{machine: scout_2, at_s: 500}]", **given)
    worker, broken = result["machines"]
    assert (result["status"], {each["class"] for each in result["recovery_log"]}) == ("complete", {"object"})
    assert broken["battery_used_wh"] < 85 / 2
    assert result["trips"] == 4 and worker["battery_used_wh"] > 2 * 85  # Its first route had two.


@pytest.mark.parametrize(
    ("wreck", "mode", "is_closed"),
    [
        (Pose(0.0, -150.0, 0.0), "", False),
        (Pose(0.0, -150.0, 0.0), "none", True),
        (Pose(266.0, -300.0, 1.57), "", True),
    ],
    ids=["beside a meadow", "with no recovery", "between two crops"],
)
def test_a_wreck_closes_its_lane_only_if_the_others_cannot_pass_it(wreck, mode, is_closed):
    mission = resolve(arguments_for("scouting", {"fleet": 2} | ({"recovery_mode": mode} if mode else {})))
    (planner := FleetPlanner(mission, ["reference"] * 2)).note_wreck(0, wreck)
    assert bool(planner._in_the_way) == is_closed


def test_bays_leave_room_to_stray_beside_a_building():
    """Twenty bays surround the demo farm's barn. The shield would stop a scout that strays towards its wall."""
    mission = resolve(arguments_for("scouting", {"fleet": 20}))
    (bays := Bays(mission.farm, mission.settings)).choose([None] * 20)
    walls = shapely.union_all([obstacle.shape for obstacle in mission.farm.obstacles])
    assert 1.2 < min(bays.shape(bay).distance(walls) for bay in bays.poses) < 4


def test_a_fleets_plan_lists_each_machines_fields(small_file, tmp_path):
    assert acres("plan", "--farm", small_file, "--fields", "all", "--fleet", "2", "--out", tmp_path).returncode == 0
    machines = json.loads((tmp_path / "plan.json").read_text())["machines"]
    assert sorted(len(machine["order"]) for machine in machines) == [1, 2]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"fleet": 21}, "less than or equal to 20"),
        ({"fleet": 2, "drivers": "scout_3=precise"}, "scout_3"),
        ({"fleet": 2, "drivers": "scout_2"}, "names no driver"),
        ({"fleet": 2, "drivers": "scout_2=nobody"}, "nobody"),
        ({"fleet": 2, "drivers": "scout_2=external"}, "needs the graph"),
        ({"drivers": "scout_1=precise"}, "several machines"),
        ({"fleet": 2, "sim": "gazebo"}, "Leave out sim:=gazebo"),
        ({"fleet": 2, "rate": 1}, "Leave out rate:=1"),
    ],
)
def test_what_a_fleet_cannot_do_is_refused(small_file, given, words):
    with pytest.raises(BadInput, match=words):
        resolve(arguments_for("scouting", {"farm": str(small_file), **given}))
