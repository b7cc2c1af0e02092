from dataclasses import replace

import numpy as np
import pytest

from acres_ros.core.errors import BadInput
from acres_ros.routing.route import LegKind
from acres_ros.runtime.farms import built_folder, open_farm
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.planner import Plans
from acres_ros.tasks.scouting.probes import Start, episode_of


def planned(farm, settings, names, planner="optimal", condition="dry"):
    return Plans(farm, settings, condition).plan(names, planner).route


def driven(farm, settings, route, condition="dry"):
    episode = episode_of(farm, settings, Start(route, condition, 0))
    episode.run()
    return episode


@pytest.fixture(scope="module")
def route(small, settings):
    return planned(small, settings, ["3", "22E5"])


def test_a_mission_and_its_loops_are_not_complete_where_they_start(small, settings, route):
    steps = episode_of(small, settings, Start(route, "dry", 0)).traced(9999)
    state = steps["state"]
    assert (state["status"] == Status.RUNNING).all()
    for number in (1, 3):
        assert np.ptp(steps["truth"]["distance_m"][state["leg"] == number]) > 2 * (66 + 47) - 15


def test_the_reward_terms_are_the_stated_sums(small, settings, route):
    end = driven(small, settings, route)
    state, truth = end.judge.state, end.truth
    assert state.status == Status.COMPLETE
    assert state.reward_milestones == 2 * (10 + 40) + 50
    assert state.reward_time == -0.25 * end.step
    assert state.reward_progress == pytest.approx(2.5 * route.legs[-1].end_m, abs=5)
    assert state.reward_energy == pytest.approx(-0.3 * (truth.fuel_j + truth.compaction_j + truth.slip_loss_j) / 2568.8)


def test_a_mission_times_out(small, settings, route):
    end = driven(small, settings, replace(route, time_limit_s=30.0))
    assert (end.judge.state.status, end.step, end.judge.state.reward_failure) == (Status.TIMEOUT, 300, 0)


def test_neither_pauses_nor_other_episodes_change_an_episode(small, settings, route):
    starts = [Start(planned(small, settings, ["1.0"]), "wet", 5), Start(route, "dry", 0)]
    other, paused = (episode_of(small, settings, start) for start in starts)
    while other.running or paused.running:
        other.run(37)
        paused.run(37)
    alone = driven(small, settings, route)
    assert paused.vehicle.plant.tobytes() == alone.vehicle.plant.tobytes()
    assert paused.judge.tracker.tobytes() == alone.judge.tracker.tobytes()


@pytest.mark.parametrize("condition", ["dry", "wet", "hardware_shift"])
@pytest.mark.parametrize("planner", ["optimal", "nearest_first", "as_listed"])
def test_each_planner_completes_a_demo_mission_in_each_condition(demo, settings, planner, condition):
    names = ["F34", "F07", "F53", "F21"]
    route = planned(demo, settings, names, planner, condition)
    order = [leg.field for leg in route.legs if leg.kind == LegKind.SCOUT]
    assert order == names if planner == "as_listed" else sorted(order) == sorted(names)
    assert route.planned_objective_j >= planned(demo, settings, names, "optimal", condition).planned_objective_j
    assert driven(demo, settings, route, condition).judge.state.status == Status.COMPLETE


def test_farm_settings_are_refused_for_a_farm_that_was_built_without_them(small_file, settings):
    built = str(built_folder(str(small_file), settings))
    assert open_farm(built, settings_with({"driver": {"cruise_mps": 3}})).name == "small"
    with pytest.raises(BadInput, match=r"farm\.edge_band_m"):
        open_farm(built, settings_with({"farm": {"edge_band_m": 0.5}}))
