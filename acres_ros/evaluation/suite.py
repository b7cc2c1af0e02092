"""The missions of an evaluation."""

from typing import NamedTuple

from acres_ros.core.files import digest
from acres_ros.evaluation.splits import Splits, shuffled
from acres_ros.runtime.settings import EvaluationSettings

SEEN, ONE_HELD_OUT, HELD_OUT = MIXES = ("seen", "one held out", "held out")


class SuiteMission(NamedTuple):
    """A mission, before a planner, a driver and a condition are chosen."""

    id: str
    fields: tuple[str, ...]
    seed: int
    mix: str


def _mix(fields: list[str], splits: Splits) -> str:
    held_out = sum(name not in splits.train for name in fields)
    return HELD_OUT if held_out == len(fields) else ONE_HELD_OUT if held_out else SEEN


def _own_seed(seed: int, name: str) -> int:
    return int(digest(str(seed), name)[:7], 16)


def single_field_missions(names: list[str], splits: Splits, seed: int) -> list[SuiteMission]:
    return [SuiteMission(name, (name,), seed, _mix([name], splits)) for name in names]


def recovery_missions(names: list[str], splits: Splits, settings: EvaluationSettings, seed: int) -> list[SuiteMission]:
    """The sizes in turn, from all fields. A mission's seed also draws its scenario."""
    missions = []
    for index in range(settings.recovery_missions):
        name, size = f"R{index + 1:03}", settings.recovery_sizes[index % len(settings.recovery_sizes)]
        fields = shuffled(names, seed, name)[:size]
        missions.append(SuiteMission(name, tuple(fields), _own_seed(seed, name), _mix(fields, splits)))
    return missions


def suite_missions(splits: Splits, settings: EvaluationSettings, seed: int) -> tuple[list[SuiteMission], list[str]]:
    """The missions take the three mixes in turn. The note says if a split had too few fields for some."""
    missions, short = list[SuiteMission](), 0
    for size in dict.fromkeys(settings.mission_sizes):
        for number in range(1, settings.missions_per_size + 1):
            name = f"S{size}-{number:02}"
            held_out = shuffled(splits.test, seed, name)[: (0, 1, size)[len(missions) % len(MIXES)]]
            only_held_out = len(missions) % len(MIXES) == 2 and held_out
            seen = [] if only_held_out else shuffled(splits.train, seed, name)[: size - len(held_out)]
            fields = shuffled(held_out + seen, seed, name, "order")
            short += len(fields) < size
            missions.append(SuiteMission(name, tuple(fields), _own_seed(seed, name), _mix(fields, splits)))
    return missions, (
        [f"Of the whole suite, {short} missions have fewer fields than their names say."] if short > 0 else []
    )
