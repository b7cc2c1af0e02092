"""Means and rates with 95 % intervals."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy.special import ndtri

from acres_ros.core.records import Floats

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
