"""A supervisor watches a mission and changes its course: it recovers from a blocked way, or plans the next trip."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from acres_ros.core.compiled import generic
from acres_ros.core.records import Record
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import Senses, ShieldState
from acres_ros.vehicle.traffic import Traffic

if TYPE_CHECKING:
    from acres_ros.estimation.perception import PerceptionState

NEVER = 2**62


class Alarm(Record):
    """The loop wakes the supervisor at this step, or once the shield has held the vehicle for this many."""

    step: int
    held_steps: int


class Arrival(NamedTuple):
    """The fields of acres_msgs/Arrival: the vehicle stands at this sample point."""

    name: str
    field: str
    number: int
    x_m: float
    y_m: float
    longitude_deg: float
    latitude_deg: float
    dwell_s: float


class Directive(NamedTuple):
    """The fields of acres_msgs/Directive. It holds from the step after the one that it answers."""

    hold: bool = False
    ends: bool = False
    route: Route | None = None
    decision: dict[str, Any] | None = None
    machines: tuple["Directive", ...] = ()  # For a team. Each travels in its own machine's namespace.
    arrival: Arrival | None = None  # It travels in place of a decision.


class View(NamedTuple):
    """All that a supervisor knows of one step.

    Of the senses it may read the odometry and the task's own reports. Without a shield, `shield` is zeros. It then has
    no `sight` either.
    """

    senses: Senses
    shield: ShieldState
    sight: "PerceptionState | None" = None
    driver_state: Any = None

    @property
    def step(self) -> int:
        return int(self.senses.step)


class Supervisor:
    """Whoever runs one calls `answer` whenever its alarm rings."""

    alarm: Alarm

    def notice(self, view: View) -> Directive | None:
        """The quick part of an answer. None asks for `decide`."""
        return None

    def decide(self, view: View) -> Directive:
        """The part that may take long. In real time it runs on a thread of its own, while the vehicle is held."""
        raise NotImplementedError

    def answer(self, view: View) -> Directive:
        return self.notice(view) or self.decide(view)

    def follow(self, route: Route) -> None:
        """Takes note of a route that another has given the machine."""

    def release(self, name: str) -> bool:
        """A user's node has taken its sample at this point. Returns whether the vehicle was waiting there."""
        return False

    def announce(self, report: dict[str, Any], menu: dict[str, Any]) -> None:
        """`decide` may call this to show what it is choosing from. A node replaces it, to publish both."""


class TeamSupervisor(Supervisor):
    """It answers every step, for all machines at once, and leaves their clearances in `traffic`."""

    traffic: Traffic

    def answer_all(self, views: Sequence[View]) -> dict[int, Directive]:
        """By the number of the machine. One that gets none goes on as it was told last."""
        raise NotImplementedError


@generic
def is_ringing(alarm: Alarm, step: int, held_steps: int) -> bool:
    return step >= alarm.step or held_steps >= alarm.held_steps
