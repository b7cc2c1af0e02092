"""The harvest's Gymnasium environments, and a Control policy as a driver."""

import json
import math
import os
from contextlib import ExitStack

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from harvest_drivers import RaisesOnce, write_policy
from harvest_support import plot_file
from support import ROOT, acres, result_in

import acres_ros.agents  # noqa: F401
from acres_ros.agents.harvest.base import SteeredHarvest
from acres_ros.agents.harvest.expert import HarvestExpert
from acres_ros.core.errors import BadInput
from acres_ros.evaluation.harvest import harvest_run
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.recording import run_mission
from acres_ros.logs.verifying import verify
from acres_ros.ros.launch.graph import mission_graph
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.observer import CONTRACT, EVENTS, STATE
from acres_ros.tasks.harvest.results import broken_in

BOTH = CONTROL, WAYPOINTS = "acres/HarvestControl-v0", "acres/HarvestWaypoints-v0"


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    return str(plot_file(tmp_path_factory.mktemp("harvest"), "7"))


def started(name, farm, seed=0, **more):
    env = gymnasium.make(name, farm=farm, **more).unwrapped
    env.reset(seed=seed)
    return env


def mission_of(farm, **more):
    return resolve_harvest(HarvestArguments.parse({"farm": farm, **more}))


@pytest.mark.parametrize("name", BOTH)
def test_gymnasiums_checker_passes(farm, name):
    check_env(started(name, farm, camera=True, render_mode="rgb_array"))


@pytest.mark.parametrize("name", BOTH)
def test_the_reference_meets_every_constraint_through_the_interface(farm, name):
    env = started(name, farm, observations=("state", "events"))
    expert, info, money_usd, events = HarvestExpert(env), {}, 0.0, 0
    while "result" not in info:
        observation, reward, terminated, truncated, info = env.step(expert.act())
        money_usd, events = money_usd + reward, events + observation["events"]
        assert not any(info["costs"].values())
    result, state = info["result"], dict(zip(STATE, observation["state"], strict=True))
    assert (result["status"], broken_in(result), terminated, truncated) == ("complete", [], True, False)
    assert money_usd == pytest.approx(result["reward_usd"])
    assert result["score"] == pytest.approx(harvest_run(env.harvest.mission)["score"], abs=0.03)
    assert {name for name, count in zip(EVENTS, events, strict=True) if count} == {
        "field_cut",
        "job_cut",
        "tank_emptied",
    }
    assert (state["cut_share"], state["lot_is_reached"]) == (pytest.approx(result["coverage"], abs=0.01), 1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("name", BOTH)
def test_a_seed_gives_its_episode_whatever_came_before(farm, name):
    def episode(seed):
        env.reset(seed=seed)
        env.action_space.seed(0)
        steps = [env.step(env.action_space.sample()) for _ in range(20)]
        return [(*(each.tobytes() for each in observation.values()), *rest) for observation, *rest in steps]

    env = started(name, farm, seed=9, level="L3", camera=True)
    first, other, again = map(episode, (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("name", BOTH)
def test_a_bad_action_is_named_and_a_large_one_is_clipped(farm, name):
    env = started(name, farm)
    ones = np.ones(env.action_space.shape)
    for action, words in ((ones[1:], "shape"), (ones * np.nan, "NaN"), ("ahead", "numbers")):
        with pytest.raises(ValueError, match=words):
            env.step(action)
    ends = []
    for action in (ones, 7 * ones):
        env.reset(seed=0)
        ends.append([env.step(action)[0]["state"].tolist() for _ in range(30)][-1])
    assert ends[0] == ends[1] and ends[0][0] != 0


def test_a_broken_rule_is_a_cost_and_no_part_of_the_reward(farm):
    env = started(CONTROL, farm)
    steps = [env.step([0, 0, 1, 1, -1, -1]) for _ in range(30)]  # The header goes down in the lot.
    observation, reward, *_, info = steps[-1]
    assert info["costs"] == {"C1": 0, "C5": pytest.approx(0.1), "C6": 0, "C7": 0, "C8": 0, "C10": 0}
    # A tenth of a second at $0.04/s, and the fuel of idling and of the 40 kW thresher at $1 for 36 MJ
    assert reward == pytest.approx(-0.1 * (0.04 + (60e3 + 40e3 / 0.41) / 36e6), rel=0.05)
    assert observation["events"][EVENTS.index("rule_broken")] == 1


@pytest.mark.parametrize("target", [(8, 3, 0.3), (-9, -2, 0.0), (0, 6, 1.5)])
def test_the_machine_parks_at_a_target_pose(farm, target):
    env = started(WAYPOINTS, farm, observations=("state",))
    truth = env.harvest.episode.truth
    place, yaw_rad = complex(truth.x_m, truth.y_m), float(truth.yaw_rad)
    goal, goal_rad = place + complex(*target[:2]) * np.exp(1j * yaw_rad), yaw_rad + target[2]
    for _ in range(200):
        offset = (goal - complex(truth.x_m, truth.y_m)) * np.exp(-1j * truth.yaw_rad)
        turn_rad = math.remainder(goal_rad - truth.yaw_rad, math.tau)
        env.step([offset.real / 32, offset.imag / 32, turn_rad / math.pi, *[0] * 31, 0.2, -1, 1])
    assert (abs(offset) < 0.5, abs(turn_rad) < 0.1, truth.speed_mps) == (True, True, 0)


def test_a_speed_of_zero_holds_the_machine_just_short_of_its_last_waypoint(farm):
    env = started(WAYPOINTS, farm, observations=("state",))
    truth = env.harvest.episode.truth
    for _ in range(20):
        env.step([0, 0, *[0.45 / 32, 0] * 15, 0, 0, 0, -1, -1])
        assert truth.commanded_speed_mps == 0


def test_the_camera_draws_the_crop_in_perspective_and_haze_takes_its_contrast(farm):
    env = started(CONTROL, farm, observations=("camera",))
    truth, weather = env.harvest.episode.truth, env.harvest.episode.world.machines[0].weather
    west_m, south_m, *_ = env.harvest.mission.fields[0].shape.bounds
    for distance_m in (15, 30):
        truth.x_m, truth.y_m, truth.yaw_rad = west_m - 0.3 - distance_m, south_m + 9, 0
        red, green, blue = env.harvest.picture().astype(int).transpose(2, 0, 1)
        is_corn = (red > green) & (green > 1.6 * blue) & (green > 0.7 * red)
        # A face 18 m wide, at a focal length of 64 pixels
        assert is_corn.any(axis=0).sum() == pytest.approx(64 * 18 / distance_m, abs=3)
    clear = env.harvest.picture()
    weather.rain_mm_per_h = 20
    assert env.harvest.picture().mean() < 0.75 * clear.mean()
    weather.rain_mm_per_h, weather.visibility_m = 0, 30
    assert env.harvest.picture()[:40].std() < 0.25 * clear[:40].std()


def test_no_observation_depends_on_the_reference_plan(farm):
    mission, seen = mission_of(farm), []
    plan = mission.plan_trips()
    routes = [mission_of(farm, planner=planner).plan_trips().route for planner in ("optimal", "baseline")]
    assert not np.array_equal(routes[0].points, routes[1].points)
    for route in routes:
        observer = SteeredHarvest(mission, plan._replace(route=route)).observer
        seen.append([each.tobytes() for each in observer.observe(CONTRACT.groups).values()])
    assert seen[0] == seen[1]


def test_an_onnx_driver_repeats_its_episode_of_training(farm, tmp_path):
    from onnxruntime import InferenceSession

    groups, session = write_policy(path := tmp_path / "policy.onnx"), InferenceSession(path)
    env = gymnasium.make(CONTROL, farm=farm, level="L2", observations=groups)
    observation, info = env.reset(seed=3)
    while "result" not in info:
        action = session.run(None, {name: each[None] for name, each in observation.items()})[0][0]
        observation, *_, info = env.step(action)
    run_mission(mission_of(farm, level="L2", seed=3, driver=str(path), out=str(tmp_path)))
    trained = {name: value for name, value in info["result"].items() if name != "wall_s"}
    trained["driver"] = trained["machines"][0]["driver"] = str(path)
    assert trained["grain_kg"]["cut"] > 0 and result_in(tmp_path) == trained
    assert verify(LoggedMission(tmp_path)).same


def test_a_driver_that_raises_stops_the_machine(farm, tmp_path, monkeypatch):
    monkeypatch.setattr(RaisesOnce, "steps", 0)
    result = run_mission(mission_of(farm, driver="harvest_drivers:RaisesOnce", out=str(tmp_path)))
    assert (result["status"], "ZeroDivisionError" in result["reason"]) == ("driver_failed", True)
    assert 5 + 2 / 3 < result["time_s"] < 9  # It brakes from 2 m/s, at 3 m/s2 or less.


@pytest.mark.release
def test_a_driver_that_raises_fails_only_that_run_of_an_evaluation(farm, tmp_path):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])}
    flags = ["--driver=harvest_drivers:RaisesOnce", "--level=L0", "--seeds=2", "--workers=1"]
    done = acres("eval", "harvest", "--farm", farm, "--out", tmp_path, *flags, env=env)
    runs = json.loads((tmp_path / "results.json").read_bytes())["runs"]
    assert (done.returncode, [run["status"] for run in runs]) == (1, ["driver_failed", "off_map"])


def test_a_driver_that_cannot_drive_a_harvest_is_refused(farm):
    done = acres("run", "harvest", "--driver=anything")
    assert (done.returncode, "anything" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    with pytest.raises(BadInput, match="residual"):
        mission_of(farm, driver="harvest_drivers:Residual")
    with pytest.raises(BadInput, match="baseline"):
        mission_of(farm, driver="harvest_drivers:RaisesOnce", planner="baseline")


def test_a_policy_that_asks_for_the_camera_is_refused_in_the_graph(farm, tmp_path):
    write_policy(path := tmp_path / "policy.onnx")
    with ExitStack() as resources, pytest.raises(BadInput) as refusal:
        mission_graph(HarvestArguments(farm=farm, driver=str(path), out=str(tmp_path)), resources)
    assert str(refusal.value) == f"No topic carries the camera, which the driver '{path}' asks for. Use `acres run`."
