"""The two steps that the Kalman filters share. A filter is a record with a `mean`, a `covariance` and a `spare` row."""

from typing import Any

from acres_ros.core.compiled import compiled, compiled_apart

Four = tuple[int, int, int, int]
Slopes = tuple[float, float, float, float]


@compiled
def doubt_of(belief: Any, states: Four, slopes: Slopes) -> float:
    """The variance of a quantity that depends on four states."""
    variance = 0.0
    for row in range(4):
        for column in range(4):
            variance += slopes[row] * slopes[column] * belief.covariance[states[row], states[column]]
    return variance


@compiled_apart
def correct(belief: Any, states: Four, slopes: Slopes, error: float, noise: float) -> None:
    """Takes one measurement of such a quantity. `noise` is its variance."""
    mean, covariance, shared = belief.mean, belief.covariance, belief.spare
    (a, b, c, d), (by_a, by_b, by_c, by_d) = states, slopes
    for row in range(len(mean)):
        shared[row] = by_a * covariance[a, row] + by_b * covariance[b, row]
        shared[row] += by_c * covariance[c, row] + by_d * covariance[d, row]
    weight = 1.0 / (by_a * shared[a] + by_b * shared[b] + by_c * shared[c] + by_d * shared[d] + noise)
    for row in range(len(mean)):
        mean[row] += shared[row] * weight * error
        for column in range(len(mean)):
            covariance[row, column] -= shared[row] * shared[column] * weight


@compiled
def mix(belief: Any, target: int, source: int, share: float) -> None:
    """The covariance after a share of one state has been added to another, or to itself."""
    covariance = belief.covariance
    for other in range(len(covariance)):
        covariance[target, other] += share * covariance[source, other]
    for other in range(len(covariance)):
        covariance[other, target] += share * covariance[other, source]
