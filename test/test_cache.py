"""What is kept between runs never changes a result."""

import os

import numpy as np
import pytest

from acres_ros.core import cache
from acres_ros.core.cache import Recent, remembered
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import arguments_for


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    return tmp_path


def test_a_value_is_made_once_and_again_if_its_file_is_damaged(folder):
    assert [remembered("kind", lambda value=value: value, name) for value, name in enumerate("aba")] == [0, 1, 0]
    for path in folder.glob("kind/*"):
        path.write_bytes(path.read_bytes()[:-2])
    assert [remembered("kind", lambda value=value: value, "a") for value in (5, 6)] == [5, 5]


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    (folder / "kind").touch()
    assert [remembered("kind", lambda value=value: value, "a") for value in (1, 2)] == [1, 2]


def test_the_oldest_values_of_a_kind_go(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_OF_A_KIND", 3)
    for name in "abcde":
        remembered("kind", lambda: "first", name)
        for path in folder.glob("kind/*"):
            os.utime(path, (0, path.stat().st_mtime - 10))
    assert [remembered("kind", lambda: "second", name) for name in "edcb"] == ["first"] * 3 + ["second"]


def test_the_value_that_was_asked_for_longest_ago_leaves_the_memory():
    recent = Recent(2)
    assert [recent.get(key, lambda value=value: value) for value, key in enumerate("abacab")] == [0, 1, 0, 3, 0, 5]


def test_every_mission_gets_the_route_that_its_planner_would_make(small_file, tmp_path):
    (config := tmp_path / "slow.yaml").write_text("routing: {open_speed_mps: 3.0}")
    usual, seen = {"farm": str(small_file), "fields": "3,22E5,1.0"}, set()
    others = ({"fields": "3"}, {"condition": "wet"}, {"planner": "as_listed"}, {"t_ref_s": 90}, {"config": str(config)})
    for changes in ({}, {"seed": 1}, *others):
        mission = resolve(arguments_for("scouting", usual | changes))
        kept, made = mission.plan().route, mission.plan_tour().route
        assert all(np.array_equal(value, vars(kept)[name]) for name, value in made.__getstate__().items())
        seen.add((made.points.tobytes(), made.planned_objective_j, made.time_limit_s))
    assert len(seen) == 1 + len(others)
