"""When a harvest's machine first broke each constraint. A result tells only whether it did."""

from typing import Any

from acres_ros.core.records import Floats, Rows, dtype_of
from acres_ros.sim.state import Truth


def crushed_by(truths: Rows[Truth], works: Rows[Any]) -> Floats:
    """What counts under C4, for a combine or a cart."""
    return works["crushed_m2"] + truths["crop_crushed_m2"] + truths["band_crushed_m2"]


class Breaches:
    def __init__(self, state: type) -> None:
        """`state` is the class of its judge's record, whose costs have names such as `cost_c8`."""
        costs = (name for name in dtype_of(state).names or () if name.startswith("cost_"))
        self._names = {cost: cost.removeprefix("cost_").upper() for cost in costs}
        self.first_steps: dict[str, int] = {}

    def note(self, last_step: int, states: Rows[Any]) -> None:
        for cost, name in self._names.items():
            if (is_broken := states[cost] > 0).any():
                self.first_steps.setdefault(name, last_step + 1 - len(states) + int(is_broken.argmax()))
