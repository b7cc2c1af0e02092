"""Vehicle files, what is derived from them, and missions with every kind of vehicle."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from shapely import Point, box
from support import acres, commanded, in_release, parked, plain, result_in, route_along, tiny_features, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.core.records import joined
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.routing.route import LegKind
from acres_ros.routing.solvers import OptionGraph
from acres_ros.routing.trips import split_tour
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for
from acres_ros.vehicle.files import shipped, vehicle_values
from acres_ros.vehicle.signals import SteeringMode

ROBOT = {
    "steering": "front",
    "wheelbase_m": 0.65,
    "length_m": 1.0,
    "width_m": 0.75,
    "mass_kg": 70,
    "max_speed_mps": 1.5,
    "min_turn_radius_m": 1.6,
    "battery_wh": 900,
}


def vehicle_file(folder, name="robot", base=ROBOT, **changes):
    values = {key: value for key, value in (base | changes).items() if value is not None}
    (path := Path(folder, f"{name}.yaml")).write_text(json.dumps(values))
    return str(path)


def driven(task="scouting", **given):
    mission = resolve(arguments_for(task, given))
    episode = mission.episode(plan := mission.plan())
    return (
        mission,
        plan.route,
        joined(episode.traces("truth", "senses", "request", "commands", "state")),
        episode.judge.state,
    )


@pytest.mark.parametrize("driver", ["reference", "precise"])
@pytest.mark.parametrize("vehicle", shipped())
def test_every_shipped_vehicle_does_its_job_within_its_own_limits(vehicle, driver, tiny_file):
    settings = settings_with({}, vehicle)
    job = {"task": "harvest", "level": "L0"} if settings.vehicle.header_m else {"driver": driver}
    mission, _, steps, state = driven(farm=str(tiny_file), vehicle=vehicle, **job)
    truth, body = steps["truth"], settings.vehicle
    assert (state.status, mission.settings.vehicle) == (Status.COMPLETE, body)
    assert np.abs(truth["speed_mps"]).max() <= 1.05 * body.max_speed_mps
    turned_rad, moved_m = np.abs(np.diff(np.unwrap(truth["yaw_rad"]))), np.diff(truth["distance_m"])
    assert (turned_rad <= 1.02 * moved_m / body.min_turn_radius_m + 0.1 * body.spin_radps).all()
    # Between what it takes to flex the tyres alone, and six times that with an engine's losses and its idling
    least_j = 0.04 * 9.81 * settings.chassis.mass_kg * truth["distance_m"][-1]
    assert least_j < truth["fuel_j"][-1] < (6 if settings.chassis.battery_wh else 60) * least_j
    if not body.header_m:
        assert state.cross_track_max_m < (0.15 if driver == "precise" else 0.2) * max(body.min_turn_radius_m, 2.5) + 0.3


def plausible(random):
    length_m = math.exp(random.uniform(math.log(0.5), math.log(6.0)))
    wheelbase_m, width_m = length_m * random.uniform(0.45, 0.85), min(length_m * random.uniform(0.4, 0.9), 3.0)
    mass_kg = length_m * width_m**2 * math.exp(random.uniform(math.log(60), math.log(400)))
    energy = {"battery_wh": mass_kg * random.uniform(2, 30)} if random.random() < 0.6 else {"tank_l": mass_kg / 30}
    return energy | {
        "steering": str(random.choice(["front", "front", "rear", "skid"])),
        "wheelbase_m": wheelbase_m,
        "length_m": length_m,
        "width_m": width_m,
        "mass_kg": mass_kg,
        "max_speed_mps": math.exp(random.uniform(math.log(0.5), math.log(10.0))),
        "min_turn_radius_m": wheelbase_m * random.uniform(1.0, 3.0),
    }


@pytest.mark.parametrize("seeds", [range(8), *(in_release(range(first, first + 48)) for first in range(8, 200, 48))])
def test_a_plausible_vehicle_completes_its_mission_or_is_refused_before_it_moves(seeds, small_file, tmp_path):
    refusals = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        values, driver = plausible(random), str(random.choice(["reference", "precise"]))
        given = {"vehicle": vehicle_file(tmp_path, base=values), "driver": driver, "seed": seed}
        try:
            state = driven(farm=str(small_file), fields="3,22E5", **given)[-1]
        except BadInput as refusal:
            refusals.append(str(refusal))
            assert "'3'" in str(refusal) or "22E5" in str(refusal), values
        else:
            assert state.status == Status.COMPLETE, (seed, driver, values)
    print(f"{len(refusals)} of {len(seeds)} refused", *refusals, sep="\n")
    assert len(refusals) <= len(seeds) / 8


def test_nothing_comes_from_another_vehicle_unless_the_file_says_so(tmp_path):
    sources = {source.partition(":")[0] for _, source in vehicle_values(vehicle_file(tmp_path)).values()}
    assert sources == {"given", "derived", "assumed"}
    heavy = vehicle_values(vehicle_file(tmp_path, base={"like": "ranger", "mass_kg": 1500}))
    assert (heavy["mass_kg"], heavy["power_w"]) == ((1500, "given"), (61000, "like ranger"))
    electric = settings_with({}, vehicle_file(tmp_path, base={"like": "ranger", "battery_wh": 15000})).chassis
    assert (electric.tank_l, electric.engine_efficiency, electric.idle_fuel_w, electric.mass_kg) == (0, 1, 60, 1100)


def test_what_is_derived_follows_the_file_and_the_config(tmp_path):
    own = settings_with({}, vehicle_file(tmp_path, steering="Front", track_m=0.5, driver={"cruise_mps": 1.0}))
    assert (own.vehicle.track_m, own.driver.cruise_mps, own.reward.pass_speed_mps) == (0.5, 1.0, 1.0)
    changed = settings_with({"vehicle": {"min_turn_radius_m": 3.0}, "driver": {"preview_s": 0.7}}, "small_robot")
    assert (changed.driver.lookahead_min_m, changed.driver.preview_s) == (pytest.approx(1.8), 0.7)
    assert settings_with({"vehicle": {"min_turn_radius_m": 3.0}}).driver == settings_with({}).driver


def test_show_prints_each_value_with_its_source(tmp_path):
    lines = {line.split()[0]: line for line in acres("vehicle", "show", "tractor").stdout.splitlines() if line}
    assert lines["power_w"].split()[1:] == ["160000", "given"]
    assert lines["track_m"].split(maxsplit=2)[1:] == ["2.05", "derived: 0.82 * width_m"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wheelbase_m": 650}, "wheelbase_m: Input should be less than or equal to 10"),
        ({"wheelbase_m": "0,65"}, r"wheelbase_m: .*\(given: '0,65'\)"),
        ({"wheelbase_m": 1.2}, "wheelbase_m is longer than length_m"),
        ({"min_turn_radius_m": 0.1}, "no steering turns"),
        ({"mass_kg": 14, "length_m": 9, "width_m": 3}, "in tonnes"),
        ({"driver": {"cruise_mps": 9}}, "driver.cruise_mps is above max_speed_mps"),
        ({"mass_kg": None}, "mass_kg: Field required"),
        ({"min_turn_radius_m": None}, "min_turn_radius_m is needed"),
        ({"tank_l": 5}, "one of battery_wh and tank_l"),
        ({"steering": "ackermann"}, "'front', 'rear' or 'skid'"),
        ({"wheelbase": 1}, "Nearest valid names: wheelbase_m"),
        ({"track_m": 2}, "the wheels must lie within the body"),
        ({"track_m": "wide"}, "track_m"),
        ({"driveline_efficiency": 0}, "power_w cannot be derived"),
        ({"driver": {"cruise": 1}}, "driver.cruise_mps"),
        ({"driver": 3}, "Unknown key 'driver'"),
        ({"like": "robot.yaml"}, "is `like` itself"),
        ({"like": "rangr"}, "Nearest valid names: ranger"),
    ],
)
def test_a_bad_vehicle_file_is_refused_by_its_key(tmp_path, changes, message):
    with pytest.raises(BadInput, match=message):
        settings_with({}, vehicle_file(tmp_path, **changes))


def test_only_a_vehicle_with_a_header_harvests():
    with pytest.raises(BadInput, match="tractor cannot harvest"):
        resolve(arguments_for("harvest", {"vehicle": "tractor"}))


@pytest.mark.parametrize("fields", [[box(0, 0, 60, 40), box(68, 0, 120, 40)], [box(0, 0, 60, 40)]])
def test_home_does_not_move_with_the_vehicle(fields, tmp_path):
    source = write_geojson(tmp_path / "farm.geojson", [(shape, {"name": f"F{n}"}) for n, shape in enumerate(fields)])
    wide = vehicle_file(tmp_path, base={"like": "tractor", "min_turn_radius_m": 8})
    ranger, robot, other = (
        open_farm(str(source), settings_with({}, v).for_the_farm()) for v in ("ranger", "skid_robot", wide)
    )
    assert ranger.home == robot.home == other.home
    assert (ranger.hash, other.loop_radius_m) == (robot.hash, pytest.approx(8.8))


def test_an_electric_robot_draws_what_rolling_takes_and_reverses_at_once():
    episode = commanded(parked(plain(), settings_with({}, "small_robot")), 1.0)
    truth = episode.traced(200)["truth"]
    numeric = 2250 * 0.1216 * 0.3286 / (70 * 9.81 / 4e3) * 2 / (1 + 3 * 0.37)
    rolling_j = (0.04 + 0.015 + 1 / numeric) * 70 * 9.81 / 0.7
    assert (truth["fuel_j"][-1] - truth["fuel_j"][99]) / 10 == pytest.approx(rolling_j + 60, rel=0.02)
    assert commanded(episode, -0.5).traced(12)["truth"]["speed_mps"][-1] < -0.1


def spinning(episode, rate_radps):
    steering = commanded(episode, 0.0).request.steering
    steering.cmd, steering.cmd_type = rate_radps, SteeringMode.YAW_RATE
    return episode.traced(40)["truth"]


def test_a_skid_steered_robot_turns_on_the_spot_at_a_cost_and_a_steered_one_does_not():
    truth = spinning(parked(plain(), settings_with({}, "skid_robot")), 0.5)
    ideal_radps = 0.5 / 0.7  # Its controller allows for the skid.
    assert 0.6 <= (truth["yaw_rad"][-1] - truth["yaw_rad"][-11]) / ideal_radps + 1e-3 <= 0.8
    assert (truth["distance_m"][-1], truth["fuel_j"][-1] > 2 * 60 * 4) == (0, True)
    assert not spinning(parked(plain(), settings_with({}, "small_robot")), 0.5)["yaw_rad"].any()


def test_a_turn_on_the_spot_is_stuck_only_if_the_robot_does_not_turn():
    for changes, status in (({}, Status.RUNNING), ({"vehicle": {"spin_radps": 0.001}}, Status.STUCK)):
        episode = parked(plain(), settings_with(changes, "skid_robot"))
        spinning(episode, 0.5)
        episode.run(200)
        assert episode.judge.state.status == status


def test_a_vehicle_whose_nose_has_no_room_at_home_backs_in(tmp_path):
    garage = (box(-24, -9, -12, 1), {"kind": "building"})
    features = [*tiny_features()[:-1], garage, (Point(-18, 4), {"kind": "home", "yaw_rad": math.pi / 2})]
    _, route, _, state = driven(farm=str(write_geojson(tmp_path / "farm.geojson", features)), vehicle="tractor")
    assert (state.status, route.directions[-1]) == (Status.COMPLETE, -1)


def test_the_shield_stops_a_turn_on_the_spot_before_it_meets_a_wall():
    farm = plain(obstacles=[Obstacle(ObstacleKind.BARRIER, box(-310, 0.58, -290, 1))])
    truth = spinning(parked(farm, settings_with({}, "skid_robot"), is_shielded=True), 1.0)
    assert truth["obstacle_distance_m"].min() > 0.1
    spinning(unshielded := parked(farm, settings_with({}, "skid_robot")), 1.0)
    assert unshielded.judge.state.status == Status.COLLISION


@pytest.mark.parametrize("driver", ["reference", "precise"])
def test_a_skid_steered_robot_turns_about_on_the_spot_and_never_backs(driver, small, small_file):
    lon_deg, lat_deg = small.datum.to_wgs84().transform(*small.home[:2])
    _, route, steps, state = driven(
        farm=str(small_file), vehicle="skid_robot", driver=driver, start=f"{lon_deg},{lat_deg},90"
    )
    truth = steps["truth"]
    is_spin = (np.diff(truth["distance_m"]) == 0) & (np.diff(truth["yaw_rad"]) != 0)
    assert (state.status, state.reverse_m, is_spin.sum() > 10) == (Status.COMPLETE, 0, True)
    assert (route.directions >= 0).all() and state.cross_track_max_m < 0.3


def test_a_halt_outlasts_the_wire_and_a_cut():
    route = route_along(([(0, 0), (5, 0)], 1))
    both = route.then(replace(route, points=route.points[:, ::-1] + (5, 0)), halts=True)
    assert np.unique(both.path["stop"]).tolist() == [10, 21] and both.path["refills"].nonzero()[0].tolist() == [10]
    rest = both.rest_from(4, 0)
    assert (rest.refills_m, rest.path["s_m"][-1], rest.legs[-1].end_m) == ([3.0], 8.0, 8.0)


def test_the_split_of_a_tour_is_that_of_brute_force():
    random = np.random.default_rng(0)
    for _ in range(30):
        places = random.uniform(-10, 10, (7, 2))
        graph = OptionGraph(
            np.hypot(*(places[:, None] - places).T), np.r_[0, random.uniform(1, 9, 6)], np.arange(-1, 6)
        )
        tour, most = [*range(1, 7)], graph.round_trips()[1:].max() * random.uniform(1, 1.5)
        splits = (np.split(tour, [at for at in range(1, 6) if cuts >> at & 1]) for cuts in range(0, 64, 2))
        costs = ([graph.cost_of(trip.tolist()) for trip in trips] for trips in splits)
        best = min(sum(each) for each in costs if max(each) <= most)
        assert sum(map(graph.cost_of, split_tour(graph, tour, most))) == pytest.approx(best)


@pytest.mark.parametrize(("steering", "driver"), [("front", "precise"), ("skid", "reference")])
def test_a_job_too_long_for_one_charge_is_split_into_trips(steering, driver, small_file, tmp_path):
    vehicle = vehicle_file(tmp_path, steering=steering, battery_wh=22)
    mission, route, steps, state = driven(farm=str(small_file), fields="all", vehicle=vehicle, driver=driver)
    truth, home = steps["truth"], mission.farm.home
    assert (state.status, state.fields_scouted) == (Status.COMPLETE, 3)
    is_waiting = (np.hypot(truth["x_m"] - home.x_m, truth["y_m"] - home.y_m) < 2.5) & (truth["speed_mps"] == 0)
    starts, ends = (np.flatnonzero(np.diff(is_waiting, prepend=0, append=0) == edge) for edge in (1, -1))
    refilled = ends[ends - starts >= 1190] - 1
    assert len(refilled) == len(route.refills_m) == sum(leg.kind == LegKind.RETURN for leg in route.legs) - 1 >= 1
    assert np.diff(truth["fuel_j"][[0, *refilled, -1]]).max() < 22 * 3600 < truth["fuel_j"][-1]


@pytest.mark.release
def test_a_rehearsed_plan_needs_no_more_trips(tmp_path):
    given = {"vehicle": vehicle_file(tmp_path, battery_wh=125), "fields": "F53,F07,F21,F22,F10"}
    optimal, rehearsed = (driven(planner=planner, **given)[1] for planner in ("optimal", "rehearsed"))
    assert 1 <= len(rehearsed.refills_m) == len(optimal.refills_m) < 4


def test_a_driver_that_does_not_wait_for_a_new_battery_runs_empty(small_file, tmp_path):
    mission = resolve(
        arguments_for(
            "scouting", {"farm": str(small_file), "fields": "all", "vehicle": vehicle_file(tmp_path, battery_wh=22)}
        )
    )
    episode = mission.episode(mission.plan())
    episode.driver.compiled.settings.refill_s = 0.0
    episode.run()
    assert (episode.judge.state.status, episode.truth.fuel_j) == (Status.EMPTY, pytest.approx(22 * 3600, rel=0.001))


def test_a_field_that_is_out_of_range_is_refused_and_the_result_gives_the_battery(small_file, tmp_path):
    words = ["run", "scouting", "--farm", small_file, "--fields", "3", "--out", tmp_path / "out", "--vehicle"]
    refused = acres(*words, vehicle_file(tmp_path, battery_wh=5))
    assert (
        refused.returncode == 2 and "Field '3' is out of range" in refused.stderr and "may use 4 Wh" in refused.stderr
    )
    done = acres(*words, vehicle_file(tmp_path))
    result = result_in(tmp_path / "out")
    assert (result["vehicle"], result["fuel_l"], result["trips"], "Battery" in done.stdout) == ("robot", 0, 1, True)
    assert 40 < 3600 * result["battery_used_wh"] / result["distance_m"] < 400
    Path(tmp_path, "robot.yaml").unlink()
    assert acres("replay", tmp_path / "out", "--verify", "--rescore", "--out", tmp_path / "again").returncode == 0
    assert result_in(tmp_path / "again") == result
