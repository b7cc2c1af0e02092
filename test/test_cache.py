"""What is kept between runs never changes a result."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from acres_ros.core import cache, compiler
from acres_ros.core.cache import Recent, remembered
from acres_ros.geometry.poses import wrap
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import arguments_for


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    return tmp_path


def test_a_value_is_made_once(folder):
    assert [remembered("kind", lambda value=value: value, name) for value, name in enumerate("aba")] == [0, 1, 0]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-2], lambda data: data[:4096] + bytes(4096) + data[8192:]],
    ids=["empty", "cut short", "a block of zeros"],
)
def test_a_value_is_made_again_if_its_file_is_damaged(folder, damage):
    remembered("kind", lambda: np.ones(5000), "a")
    (path,) = folder.glob("kind/*")
    path.write_bytes(damage(path.read_bytes()))
    assert [remembered("kind", lambda value=value: np.full(5000, value), "a").sum() for value in (2, 3)] == [10000] * 2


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


def test_threads_that_compile_at_once_all_use_our_cache(monkeypatch, tmp_path):
    made, usual = compiler._Cache.__init__, numba.config.CACHE_DIR

    def slowly(self, function):
        time.sleep(0.05)
        made(self, function)

    monkeypatch.setattr(compiler._Cache, "__init__", slowly)
    monkeypatch.setattr(compiler, "cache_folder", lambda: tmp_path)
    functions = [compiler.CachedFunction(wrap.py_func) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda function: function(1.0), functions)) == [1.0] * 3
    assert all(function.stats.cache_path.startswith(str(tmp_path)) for function in functions)
    assert usual == numba.config.CACHE_DIR
