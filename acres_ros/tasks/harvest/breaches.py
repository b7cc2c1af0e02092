"""When a harvest's machine first broke each constraint. A result tells only whether it did."""

from operator import itemgetter
from typing import Any

from acres_ros.core.records import dtype_of
from acres_ros.sim.state import Truth


def crushed_by(truth: Truth, work: Any) -> float:
    """What counts under C4, for a combine or a cart. A call of the judge's compiled sum would take longer."""
    return work.crushed_m2 + truth.crop_crushed_m2 + truth.band_crushed_m2


class Breaches:
    def __init__(self, state: type) -> None:
        """`state` is the class of its judge's record, whose costs have names such as `cost_c8`."""
        costs = {n: name for n, name in enumerate(dtype_of(state).names or ()) if name.startswith("cost_")}
        self._names, self._costs_in = (
            [name.removeprefix("cost_").upper() for name in costs.values()],
            itemgetter(*costs),
        )
        self.first_steps: dict[str, int] = {}

    def note(self, step: int, state: Any) -> None:
        if any(costs := self._costs_in(state.item())):
            for name, cost in zip(self._names, costs, strict=True):
                if cost > 0:
                    self.first_steps.setdefault(name, step)
