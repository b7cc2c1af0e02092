"""What a reporter keeps of things that seldom change, such as the gear and the shield's state."""

from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from acres_ros.estimation.perception import Seen

T = TypeVar("T")

CLEAR, SLOWING, WAITING = "clear", "slowing", "waiting"
_STOPPED_FOR = {
    Seen.NOTHING: "stopped",
    Seen.THING: "stopped for a thing",
    Seen.PERSON: "stopped for a person",
    Seen.MOVING_THING: "stopped for a moving thing",
    Seen.MOVING_PERSON: "stopped for a moving person",
    Seen.MAPPED: "stopped for a mapped obstacle",
    Seen.UNSEEN: "stopped for ground that it has not seen",
    Seen.NO_POSE: "stopped for lack of a pose",
    Seen.MACHINE: "stopped for another machine",
}


def firsts_of(*columns: NDArray[Any]) -> list[int]:
    """The first row, and each that differs from the one before it."""
    return [0, *(np.flatnonzero(np.any([column[1:] != column[:-1] for column in columns], axis=0)) + 1).tolist()]


class Changes(Generic[T]):
    """Each value holds from its step until the next one's."""

    def __init__(self) -> None:
        self.steps, self.values = list[int](), list[T]()

    def note(self, step: int, value: T) -> None:
        if not self.values or value != self.values[-1]:
            self.steps.append(step)
            self.values.append(value)

    def note_all(self, first_step: int, values: NDArray[Any]) -> None:
        for index in firsts_of(values):
            self.note(first_step + index, values[index].item())

    def items(self) -> list[tuple[int, T]]:
        return list(zip(self.steps, self.values, strict=True))


def shield_in_words(blocked: bool, cause: int, limit_mps: float, asked_mps: float) -> str:
    """From the fields of its state, and the speed that the driver has asked for."""
    if blocked:
        return _STOPPED_FOR[Seen(cause)]
    return WAITING if limit_mps == 0 else SLOWING if abs(asked_mps) > limit_mps else CLEAR
