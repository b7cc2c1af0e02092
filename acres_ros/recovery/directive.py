"""How the harness and the driving loop speak: the loop wakes it on an alarm, and it answers with a directive."""

from typing import Any, NamedTuple

from acres_ros.control.shield import Shield, ShieldState
from acres_ros.core.compiled import compiled
from acres_ros.core.records import Record
from acres_ros.routing.route import Route

NEVER = 2**62


class Alarm(Record):
    step: int
    held_steps: int


class Directive(NamedTuple):
    """The fields of acres_msgs/Directive. It holds from the step after the one that it answers."""

    hold: bool = False
    ends: bool = False
    route: Route | None = None
    decision: dict[str, Any] | None = None


@compiled
def is_ringing(alarm: Alarm, state: ShieldState, step: int) -> bool:
    return step >= alarm.step or state.held_steps >= alarm.held_steps


def obey_on_shield(shield: Shield, directive: Directive) -> None:
    shield.hold = directive.hold
    if directive.route:
        shield.place.index, shield.place.s_m, shield.state.held_steps, shield.state.blocked = 0, 0.0, 0, False
        shield.refused_mps = 0.0
