"""The scouting environment, against Gymnasium's checker, geometry and the evaluation's own runs."""

import math

import gymnasium
import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from acres_ros.agents import FixedMissions, ScoutingMission, ScoutingVecEnv, SingleFieldMissions, VectorResidual
from acres_ros.agents import Residual as Corrected
from acres_ros.control.drivers.observations import packed_colours, paint
from acres_ros.core.errors import BadInput
from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.farm.ground import CLASSES, GroundClass
from acres_ros.geometry.boxes import Box
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.verifying import verify
from acres_ros.runtime.resolving import resolve
from acres_ros.tasks.scouting.arguments import ScoutingArguments

LIGHT = ("proprioception", "path")
ANY = SingleFieldMissions("all", "dry,hardware_shift")


@pytest.mark.parametrize("wrapper", [lambda env: env.unwrapped, Corrected])
@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped")
def test_gymnasiums_checker_passes(small_file, wrapper):
    check_env(wrapper(gymnasium.make("acres/Scouting-v0", farm=small_file, render_mode="rgb_array")))


def test_the_groups_have_their_specified_sizes_and_can_be_switched_off(small_file):
    env = gymnasium.make_vec("acres/Scouting-v0", 3, farm=small_file)
    observation, _ = env.reset(seed=0)
    shapes = {"proprioception": (3, 13), "path": (3, 117), "map": (3, 64, 64, 5), "lidar": (3, 360)}
    assert {name: group.shape for name, group in observation.items()} == shapes
    assert env.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    for name in shapes:
        alone, _ = ScoutingVecEnv(3, farm=small_file, observations=[name], seed=0).reset()
        assert list(alone) == [name]
        np.testing.assert_array_equal(alone[name], observation[name])


def rollout(small_file, count, threads, seed=5):
    """What the first two environments see, under actions that end many episodes."""
    env, steps = ScoutingVecEnv(count, ANY, farm=small_file, threads=threads), []
    env.reset(seed=seed)
    for step in range(700):
        action = [[0.3 * math.sin(step / 40 + index), 0.9] for index in range(count)]
        observation, reward, terminated, _, info = env.step(action)
        assert observation in env.observation_space
        assert reward == pytest.approx(sum(v for k, v in info["reward_terms"].items() if k[0] != "_"), abs=1e-9)
        steps.append((b"".join(group[:2].tobytes() for group in observation.values()), *reward[:2], *terminated[:2]))
    return steps


def test_a_seed_gives_the_same_episodes_at_any_batch_size_and_thread_count(small_file):
    first = rollout(small_file, 2, 1)
    assert sum(step[-1] for step in first) >= 2
    assert first == rollout(small_file, 7, 3) == rollout(small_file, 2, 2)
    assert first != rollout(small_file, 2, 1, seed=6)


def to_the_end(env, action):
    env.reset(seed=0)
    total = 0.0
    while True:
        observation, reward, terminated, truncated, info = env.step([action])
        total += reward[0]
        if terminated[0] or truncated[0]:
            return observation, total, terminated[0], info


def test_a_zero_residual_repeats_the_reference_drivers_result_and_logs_it(small_file, tmp_path):
    missions = FixedMissions([ScoutingMission(["3", "1.0"], "hardware_shift", seed=4)])
    env = VectorResidual(ScoutingVecEnv(1, missions, farm=small_file, observations=LIGHT, log_dir=tmp_path))
    observation, total, terminated, info = to_the_end(env, [0, 0])
    mission = resolve(ScoutingArguments(farm=str(small_file), fields="3,1.0", condition="hardware_shift", seed=4))
    expected, final = drive_job(mission, mission.plan().route).result, info["final_info"]
    shared = [name for name in expected if name in final and name not in ("fields", "reward_terms")]
    assert len(shared) > 20 and expected["success"] and terminated
    assert {name: final[name][0] for name in shared} == {
        name: math.inf if expected[name] is None else expected[name] for name in shared
    }
    assert {name: final["reward_terms"][name][0] for name in expected["reward_terms"]} == expected["reward_terms"]
    assert total == pytest.approx(sum(expected["reward_terms"].values()))
    assert info["final_obs"][0]["path"][112] < 0.01 and observation["path"][0, 112] > 0.99  # The way that is left
    assert verify(LoggedMission(tmp_path / "env000-episode00000.mcap")).same


def test_standing_still_is_truncated_at_one_and_a_half_reference_times(small_file):
    mission = resolve(ScoutingArguments(farm=str(small_file), fields="3"))
    t_ref_s = drive_job(mission, mission.plan().route).result["time_s"]
    _, _, terminated, info = to_the_end(
        ScoutingVecEnv(1, FixedMissions("3"), farm=small_file, observations=LIGHT), [0, 0]
    )
    final = info["final_info"]
    assert (terminated, final["status"][0], final["reward_terms"]["failure"][0]) == (False, "timeout", 0)
    assert final["time_s"][0] == pytest.approx(1.5 * t_ref_s, abs=0.11)


def test_leaving_the_path_terminates_as_lost_and_big_actions_are_clipped(roomy):
    env = ScoutingVecEnv(1, FixedMissions("3"), farm=roomy, observations=LIGHT)
    (_, total, terminated, info), clipped = to_the_end(env, [0, 1]), to_the_end(env, [0, math.inf])
    assert (terminated, info["final_info"]["status"][0], total) == (True, "lost", clipped[1])
    assert info["final_info"]["reward_terms"]["failure"][0] == -100


def test_the_map_and_the_lidar_show_the_barn_behind_home(roomy, small):
    observation, _ = ScoutingVecEnv(1, farm=roomy, seed=0).reset()
    # Home is 4 m north of a barn 20 m wide, and points north. The LiDAR is 1.5 m ahead of the axle.
    assert observation["lidar"][0, 0] * 40 == pytest.approx(5.5, abs=0.1) and observation["lidar"][0, 180] == 1
    ahead_m, left_m = np.meshgrid((47.5 - np.arange(64)) / 2, (31.5 - np.arange(64)) / 2, indexing="ij")
    inside = shapely.contains_xy(small.obstacles[0].shape, small.home.x_m - left_m, small.home.y_m + ahead_m)
    picture = observation["map"][0]
    assert inside.sum() == pytest.approx(8 * 40, rel=0.15)
    assert ((picture[..., 3] == 255) != inside).sum() <= 56  # A line of cells at the most
    assert (picture[..., :4].astype(int).sum(axis=-1) == 255).all() and (picture[..., 4] == round(255 * 0.5 / 5)).all()


@pytest.mark.parametrize("channels", [3, 5])
def test_a_painted_map_is_the_rasters_cell_by_cell_and_obstacle_beyond_them(small, channels):
    random, (height, width) = np.random.default_rng(channels), small.ground.classes.shape
    classes = random.integers(0, CLASSES, (height, width), np.uint8)
    zones = random.integers(0, 3, (math.ceil(height / 4), math.ceil(width / 4)), np.uint8)
    ground, colours = small.ground._replace(classes=classes, soil_zones=zones), random.integers(0, 256, (3, CLASSES, 5))
    ahead_m, left_m = np.meshgrid((47.5 - np.arange(64)) / 2, (31.5 - np.arange(64)) / 2, indexing="ij")
    beyond = []
    for east, north, turn in random.uniform(-0.1, 1.1, (200, 3)):
        heading, place = np.exp(1j * math.tau * turn), complex(east * width / 2, north * height / 2)
        axle = Box(ground.west_m + place.real, ground.south_m + place.imag, heading.real, heading.imag, 0.0, 0.0)
        picture = np.full((65, 64, channels), 7, np.uint8)
        paint(ground, packed_colours(colours.reshape(-1, 5)), axle, 0.5, 0.75, picture[:64], channels)
        cells = 2 * (place + heading * (ahead_m + 1j * left_m))
        row, column = np.floor([cells.imag, cells.real]).astype(int)
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        row, column = row * inside, column * inside
        inner = colours[zones[row // 4, column // 4], classes[row, column]]
        wanted = np.where(inside[..., None], inner, colours[0, GroundClass.OBSTACLE])
        assert (picture[:64] == wanted[..., :channels]).all() and (picture[64] == 7).all()
        beyond.append(1 - inside.mean())
    assert min(beyond) == 0 and any(0.1 < share < 0.9 for share in beyond)


def test_fixed_missions_come_in_turn_and_a_callable_may_choose(small_file):
    def fields_of(missions):
        env, names = ScoutingVecEnv(1, missions, farm=small_file, observations=LIGHT), []
        env.reset(seed=1)
        while len(names) < 4:
            names += list(env.step([[0, 1]])[-1].get("final_info", {}).get("fields", []))
        return names

    assert fields_of(FixedMissions(["3", "22E5", ["3", "1.0"]])) == ["22E5", "3,1.0", "3", "22E5"]
    assert fields_of(lambda random: ScoutingMission("1.0")) == ["1.0"] * 4


@pytest.mark.parametrize(
    ("action", "words"),
    [([0, 0], r"shape \(2, 2\), not \(2,\)"), ([[0, 0], [0, math.nan]], r"NaN, at index \[1, 1\]"), ("up", "numbers")],
)
def test_a_bad_action_is_named(small_file, action, words):
    env = ScoutingVecEnv(2, farm=small_file, observations=LIGHT)
    env.reset()
    with pytest.raises(ValueError, match=words):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"observations": ["camera"]}, "Unknown observation"),
        ({"missions": SingleFieldMissions(["33"])}, "Unknown field"),
        ({"missions": SingleFieldMissions("3", "damp")}, "Unknown condition"),
        ({"missions": FixedMissions([])}, "no mission"),
    ],
)
def test_bad_arguments_are_refused_at_once(small_file, options, words):
    with pytest.raises(BadInput, match=words):
        ScoutingVecEnv(2, farm=small_file, **options)
