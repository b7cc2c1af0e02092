"""Noise keyed by seed, sensor and step, so that skipping one sensor changes no other."""

import math
from enum import IntEnum
from itertools import count

import numpy as np

from acres_ros.core.compiled import compiled


class Stream(IntEnum):
    POSITION = 0
    MOTION = 1
    RIPPLE = 2
    LIDAR = 3  # And one more for each further ray
    GAZEBO_GYRO = 900  # Each of these four also uses the next, for its third axis.
    GAZEBO_ATTITUDE = 902
    GAZEBO_ACCELEROMETER = 904
    GAZEBO_ANTENNA = 906
    SCENARIO = 1000
    WEATHER = 1001
    HELD_OUT_WEATHER = 1002
    YIELD = 1003
    DRIFT = 1004
    DROPOUT = 1005
    GYRO = 1006
    TILT = 1007
    ALTITUDE = 1008
    IMU = 1009  # And the next
    RAINDROPS = 2000  # And one more for each further drop


@compiled
def mixed(value: np.uint64) -> np.uint64:
    """One round of SplitMix64 (Steele, Lea and Flood 2014)."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@compiled
def uniform_pair(seed: int, stream: int, step: int) -> tuple[float, float]:
    """Two independent numbers in (0, 1)."""
    bits = mixed(mixed(mixed(np.uint64(seed)) ^ np.uint64(stream)) ^ np.uint64(step))
    return (float(bits >> np.uint64(32)) + 0.5) / 2.0**32, (float(bits & np.uint64(0xFFFFFFFF)) + 0.5) / 2.0**32


@compiled
def as_normal(first: float, second: float) -> tuple[float, float]:
    """A `uniform_pair` as two independent standard normal numbers, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(first))
    return radius * math.cos(math.tau * second), radius * math.sin(math.tau * second)


@compiled
def normal_pair(seed: int, stream: int, step: int) -> tuple[float, float]:
    return as_normal(*uniform_pair(seed, stream, step))


class Draws:
    """A sequence from this generator, which no update of a library changes."""

    def __init__(self, seed: int, stream: Stream) -> None:
        self._seed, self._stream, self._numbers = seed, stream.value, count()

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * uniform_pair(self._seed, self._stream, next(self._numbers))[0]

    def weighted(self, weights: dict[str, float]) -> str:
        sums = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(sums, self.between(0, sums[-1])))]
