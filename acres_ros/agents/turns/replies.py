"""From whatever a model writes to controls and a hold."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from acres_ros.agents.turns.body import Budget, Controls

HOLD = "hold"
_DECODER = json.JSONDecoder(parse_int=float)  # Python refuses an integer of thousands of digits.


class Decision(NamedTuple):
    controls: Controls
    hold: int
    problem: str = ""  # Why the reply could not be read. It never quotes the reply.


def _objects(text: str) -> Iterator[dict[str, Any]]:
    at = 0
    while (at := text.find("{", at)) >= 0:
        try:
            found, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            at += 1
        else:
            yield {name.lower(): value for name, value in found.items()}


def read_reply(text: str, last: Controls, budget: Budget) -> Decision:
    """The last JSON object that names a control or the hold counts. Numbers out of range are clipped."""
    known = last | {HOLD: float(budget.default_hold)}
    objects = [found for found in _objects(text) if not found or found.keys() & map(str.lower, known)]
    if not objects:
        return Decision(last, budget.default_hold, "it held no JSON object with a control in it")
    if any(isinstance(value, dict) and value.keys() & last.keys() for value in objects[-1].values()):
        return Decision(last, budget.default_hold, "the controls must not be in an inner object")
    given = {name: objects[-1].get(name.lower(), value) for name, value in known.items()}
    for name, value in given.items():
        is_switch = isinstance(known[name], bool)
        if type(value) is not (bool if is_switch else float) or math.isnan(value):
            return Decision(last, budget.default_hold, f"{name} must be {'true or false' if is_switch else 'a number'}")
    hold = round(min(max(given.pop(HOLD), 1), budget.max_hold))
    return Decision({name: x if isinstance(x, bool) else min(max(x, -1.0), 1.0) for name, x in given.items()}, hold)


def reply_of(controls: Controls, hold: int) -> str:
    """As a model should write it."""
    rounded = {name: value if isinstance(value, bool) else round(float(value), 3) for name, value in controls.items()}
    return f"```json\n{json.dumps(rounded | {HOLD: hold})}\n```"
