"""The scores of an evaluation's runs, and their bootstrap intervals."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from scipy.special import ndtri

from acres_ros.core.records import Floats
from acres_ros.evaluation.suite import MIXES
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import ERROR

_TAILS = (0.025, 0.975)


class Estimate(TypedDict):
    mean: float
    low: float
    high: float
    n: int


def wilson(hits: int, trials: int) -> Estimate:
    rate, z2 = hits / trials, float(ndtri(_TAILS[1])) ** 2
    centre = (hits + z2 / 2) / (trials + z2)
    half = math.sqrt(z2 * (trials * rate * (1 - rate) + z2 / 4)) / (trials + z2)
    return Estimate(mean=rate, low=centre - half if hits else 0.0, high=centre + half if rate < 1 else 1.0, n=trials)


def bootstrap(values: Floats, missions: Sequence[str], samples: int) -> list[Estimate | None]:
    """The mean of each column, without its NaNs, and its percentile interval.

    Whole missions are resampled: the runs of one mission under several conditions are far from independent.
    """
    _, mission = np.unique(missions, return_inverse=True)
    count = mission.max() + 1
    sums, sizes = np.zeros((2, count, values.shape[1]))
    np.add.at(sums, mission, np.nan_to_num(values))
    np.add.at(sizes, mission, ~np.isnan(values))
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), samples).astype(float)
    estimates: list[Estimate | None] = []
    for total, size in zip(sums.T, sizes.T, strict=True):
        if not size.any():
            estimates.append(None)
            continue
        drawn = (weights * size).sum(axis=1)
        low, high = np.quantile((weights * total).sum(axis=1)[drawn > 0] / drawn[drawn > 0], _TAILS).tolist()
        estimates.append(Estimate(mean=float(total.sum() / size.sum()), low=low, high=high, n=int(size.sum())))
    return estimates


def interval(estimate: Estimate | None, digits: int) -> str:
    if estimate and estimate["n"] < 2:
        return f"{estimate['mean']:.{digits}f}"
    return "{mean:.{0}f} [{low:.{0}f}, {high:.{0}f}]".format(digits, **estimate) if estimate else "-"


class Score(NamedTuple):
    title: str
    decimals: int
    of: Callable[[Result], float | None]
    rate_per: int = 0  # For a share of runs: of how many


def _key(name: str, over: str | float = 1.0, times: float = 1.0) -> Callable[[Result], float | None]:
    def value(run: Result) -> float | None:
        divisor = run.get(over) if isinstance(over, str) else over
        return times * run[name] / divisor if run.get(name) is not None and divisor else None

    return value


SCORES = {
    "success": Score("Success", 3, _key("success"), rate_per=1),
    "coverage": Score("Coverage", 3, _key("coverage")),
    "regret": Score("Regret", 3, _key("regret")),
    "objective_mj": Score("J (MJ)", 1, _key("objective_j", 1e6)),
    "time_s": Score("Time (s)", 0, _key("time_s")),
    "time_over_t_ref": Score("Time / T_ref", 2, _key("time_s", "t_ref_s")),
    "fuel_l": Score("Fuel (L)", 2, _key("fuel_l")),
    "fuel_l_per_km": Score("Fuel (L/km)", 3, _key("fuel_l", "distance_m", 1e3)),
    "ground_loss_mj": Score("Ground loss (MJ)", 2, _key("ground_loss_j", 1e6)),
    "crop_outside_m2": Score("Crop outside (m2)", 1, _key("crop_outside_m2")),
    "crop_edge_band_m2": Score("Edge band (m2)", 0, _key("crop_edge_band_m2")),
    "edge_band_over_planned": Score("Edge band / A_edge", 2, _key("crop_edge_band_m2", "planned_edge_band_m2")),
    "stuck_per_100": Score("Stuck /100", 1, lambda run: run["status"] == "stuck", rate_per=100),
    "collisions_per_100": Score("Collisions /100", 1, lambda run: run["status"] == "collision", rate_per=100),
    "closest_obstacle_m": Score("Closest obstacle (m)", 2, _key("closest_obstacle_m")),
    "cross_track_rms_m": Score("Cross-track RMS (m)", 3, _key("cross_track_rms_m")),
    "cross_track_max_m": Score("Cross-track max (m)", 2, _key("cross_track_max_m")),
    "gear_changes": Score("Gear changes", 1, _key("gear_changes")),
    "curvature_change_rms": Score("Curvature change (1/m)", 4, _key("curvature_change_rms")),
    "speed_change_rms_mps": Score("Speed change (m/s)", 3, _key("speed_change_rms_mps")),
}
GROUPINGS: tuple[tuple[str, ...], ...] = (
    ("planner",),
    ("planner", "condition"),
    ("planner", "size"),
    ("planner", "mix"),
)
Group = dict[str, Any]  # The values that its runs share; `runs`, `errors` and `scores`


def values_of(runs: list[Result]) -> Floats:
    """A row for each run and a column for each score. NaN where a run has none."""
    return np.array([[score.of(run) for score in SCORES.values()] for run in runs], float)


def estimates(runs: list[Result], samples: int) -> dict[str, Estimate | None]:
    if not runs:
        return dict.fromkeys(SCORES)
    values = values_of(runs)
    found = dict(zip(SCORES, bootstrap(values, [run["mission"] for run in runs], samples), strict=True))
    for (name, score), column in zip(SCORES.items(), values.T, strict=True):
        if per := score.rate_per:
            rate = wilson(int(column.sum()), len(runs))
            found[name] = Estimate(mean=per * rate["mean"], low=per * rate["low"], high=per * rate["high"], n=len(runs))
    return found


def grouped(runs: list[Result], by: tuple[str, ...], samples: int) -> list[Group]:
    """A run that ended in an error says nothing about its planner or driver: it is counted, and in no score."""
    members = defaultdict(list)
    for run in runs:
        members[tuple(len(run["fields"]) if name == "size" else run[name] for name in by)].append(run)
    order = [*dict.fromkeys(run[name] for name in ("planner", "condition") for run in runs), *MIXES]
    groups = []
    for key in sorted(members, key=lambda key: [order.index(part) if part in order else part for part in key]):
        sound = [run for run in members[key] if run["status"] != ERROR]
        counts = {"runs": len(members[key]), "errors": len(members[key]) - len(sound)}
        groups.append(dict(zip(by, key, strict=True)) | counts | {"scores": estimates(sound, samples)})
    return groups


def in_words(name: str, estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "-"
    form = f"{sign}z.{SCORES[name].decimals}f"
    return f"{estimate['mean']:{form}} [{estimate['low']:{form}}, {estimate['high']:{form}}]"
