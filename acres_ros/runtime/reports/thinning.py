"""Chooses the steps that a page keeps, so that its size does not grow with the mission's length."""

import math

import numpy as np

from acres_ros.core.records import Bools, Floats, Ints

_MOST_ROUNDS = 12
_EVEN_SHARE = 0.125  # Of the steps that are kept, those that are spread evenly


def thinned(columns: Floats, tolerances: float | list[float], most: int, wanted: Ints) -> Ints:
    """The `wanted` steps and at most `most` others, between which straight lines follow each column.

    It adds the steps that those lines miss most, until they are within the tolerances or there is no more room. So a
    peak of one step stays, and a long straight takes few steps.
    """
    every = np.arange(count := len(columns))
    if count <= most:
        return every
    scaled = np.ascontiguousarray(np.nan_to_num(columns / tolerances, posinf=0.0, neginf=0.0).T)
    steps = np.union1d(np.append(every[:: math.ceil(count / (_EVEN_SHARE * most))], count - 1), wanted)
    for _ in range(_MOST_ROUNDS):
        misses = np.max([np.abs(np.interp(every, steps, column[steps]) - column) for column in scaled], axis=0)
        worst = np.repeat(np.maximum.reduceat(misses, steps), np.diff(steps, append=count))
        peaks = np.flatnonzero((misses == worst) & (misses > 1))
        peaks = peaks[np.diff(np.searchsorted(steps, peaks), prepend=-1) > 0]  # One of a tie will do.
        room = (most + len(wanted) - len(steps)) // 2
        if room <= 0 or not len(peaks):
            break
        steps = np.union1d(steps, peaks[np.argsort(-misses[peaks], kind="stable")[:room]])
    return steps


def lasting(steps: Ints, end: int, most: int, wanted: Ints) -> Ints:
    """Of states that begin at these steps, the numbers of the `most` longest, and of those at the `wanted` steps."""
    longest = np.argsort(-np.diff(steps, append=end + 1), kind="stable")[:most]
    return np.union1d(np.append(longest, 0), np.maximum(np.searchsorted(steps, wanted, side="right") - 1, 0))


def spans_of(is_on: Bools, gap_steps: int = 0, most: int = 2000) -> Ints:
    """Rows of a first and a last step. `is_on[n]` tells of the move from step n to the next.

    Gaps up to `gap_steps` are closed. So are the shortest of the others, if there would be more than `most` spans.
    """
    spans = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2)
    gaps = spans[1:, 0] - spans[:-1, 1]
    widest = np.sort(np.argsort(-gaps, kind="stable")[: min(most - 1, np.count_nonzero(gaps > gap_steps))])
    return np.column_stack([np.append(spans[:1, 0], spans[widest + 1, 0]), np.append(spans[widest, 1], spans[-1:, 1])])
