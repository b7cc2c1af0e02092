"""Splits, missions and statistics."""

import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import ROOT

from acres_ros.evaluation.references import SHIPPED, read_references
from acres_ros.evaluation.scores import bootstrap, grouped, wilson
from acres_ros.evaluation.splits import draw_splits, largest_remainders, splits_of, stored_form, strata
from acres_ros.evaluation.suite import suite_missions


def test_the_frozen_splits_follow_the_rules(demo, settings):
    rules = settings.evaluation
    splits, stratum_of = draw_splits(demo, rules), strata(demo, rules)
    assert json.loads((ROOT / "config" / "demo_splits.json").read_bytes()) == stored_form(demo, rules, splits)
    assert tuple(map(len, splits)) == (43, 6, 10)
    assert sorted(name for split in splits for name in split) == [field.id for field in demo.fields]
    assert sum(demo.field(name).lane_share < 0.5 for name in splits.test) >= 2
    tests = Counter(stratum_of[name] for name in splits.test)
    assert all(abs(tests[stratum] - size * 10 / 59) < 2 for stratum, size in Counter(stratum_of.values()).items())


@given(st.lists(st.integers(1, 30), min_size=1, max_size=9), st.floats(0, 1))
def test_largest_remainders_round_each_quota_and_keep_the_total(sizes, share):
    seats = round(share * sum(sizes))
    shares = list(largest_remainders(dict(enumerate(sizes)), seats).values())
    errors = np.array(shares) - np.array(sizes) * seats / sum(sizes)
    assert sum(shares) == seats
    assert np.ptp(errors) <= 1 + 1e-9  # No seat could move to a stratum with a larger remainder.


@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_a_small_farm_has_its_splits_scaled_and_is_told(demo, settings, count):
    farm = replace(demo, fields=demo.fields[:count], hash="")
    splits, (note,) = splits_of(farm, settings.evaluation)
    assert "scaled" in note
    assert len(splits.train) >= count / 2
    assert all(task.fields for task in suite_missions(splits, settings.evaluation, 0)[0])


def test_the_suite_has_forty_missions_of_each_size_in_three_mixes_and_all_are_frozen(demo, settings):
    splits, _ = splits_of(demo, settings.evaluation)
    tasks, notes = suite_missions(splits, settings.evaluation, settings.evaluation.seed)
    assert (Counter(len(set(task.fields)) for task in tasks), notes) == (dict.fromkeys((1, 2, 3, 5, 8), 40), [])
    for number, task in enumerate(tasks):
        assert len(set(task.fields) & set(splits.test)) == (0, 1, len(task.fields))[number % 3]
        assert not set(task.fields) & set(splits.validation)
    frozen = read_references(SHIPPED, demo, settings)
    assert all((task.fields, name, task.seed) in frozen for task in tasks for name in settings.evaluation.conditions)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (192, 200), (1, 200), (7, 7)])
def test_wilson_intervals_equal_scipys(hits, trials):
    ours = wilson(hits, trials)
    assert (ours["low"], ours["high"]) == pytest.approx(stats.binomtest(hits, trials).proportion_ci(method="wilson"))


def test_the_bootstrap_gives_the_normal_interval_and_repeats_of_a_mission_do_not_narrow_it():
    values = np.random.default_rng(1).normal(5, 2, 400)
    columns = np.column_stack([np.tile(values, 3), np.full(1200, math.nan)])
    found, absent = bootstrap(columns, [str(number % 400) for number in range(1200)], 4000)
    assert (found["mean"], absent) == (pytest.approx(values.mean()), None)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.06)


def test_regret_counts_complete_runs_and_an_error_counts_in_no_score():
    shared = {"planner": "p", "condition": "dry", "fields": ["a"]}
    runs = [
        {"mission": "1", "status": "complete", "success": True, "regret": 0.1, "time_s": 10.0, **shared},
        {"mission": "2", "status": "collision", "success": False, "regret": None, "time_s": 30.0, **shared},
        {"mission": "3", "status": "error", "success": False, **shared},
    ]
    (group,) = grouped(runs, ("planner",), 100)
    means = {name: score["mean"] for name, score in group["scores"].items() if score}
    assert (group["runs"], group["errors"]) == (3, 1)
    assert means == {"success": 0.5, "regret": 0.1, "time_s": 20.0, "collisions_per_100": 50.0, "stuck_per_100": 0.0}
