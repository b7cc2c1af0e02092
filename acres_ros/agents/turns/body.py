"""What the harness needs of a thing that moves."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

ARRIVED = "arrived"
Controls = dict[str, float | bool]
Observation = dict[str, Any]


class Control(NamedTuple):
    """A number from -1 to 1, or a switch if its `idle` value is a bool."""

    meaning: str
    idle: float | bool = 0.0  # At the start, and for a player who does nothing


class Budget(NamedTuple):
    turns: int
    max_hold: int
    default_hold: int  # For a reply that names none, or cannot be read


class Body:
    """One episode. The same scenario, seed and controls must give the same one."""

    briefing: ClassVar[str]  # The task, its limits and its costs, for the model
    controls: ClassVar[Mapping[str, Control]]
    scenarios: ClassVar[Sequence[str]]
    budget: ClassVar[Budget]
    max_steps: ClassVar[int]
    seeds: ClassVar[Sequence[int]] = (0, 1, 2, 3)
    step_s: ClassVar[float] = 0.1
    reward_name: ClassVar[str] = "journey"

    position: tuple[float, float]  # These two are for the report's picture.
    goal: tuple[float, float]

    def __init__(self, scenario: str, seed: int) -> None:
        raise NotImplementedError

    def observe(self) -> Observation:
        """All that the panel and the scripted controller get, in JSON's types."""
        raise NotImplementedError

    def step(self, controls: Controls) -> tuple[float, str]:
        """The step's reward, and how the episode has ended: "" for not yet, `ARRIVED`, or a failure's name."""
        raise NotImplementedError

    @staticmethod
    def panel(observation: Observation) -> str:
        raise NotImplementedError

    @staticmethod
    def scripted(observation: Observation) -> Controls:
        """The controller whose return, when it acts at every step, sets the scale of the rewards."""
        raise NotImplementedError

    def draw(self, axes: Any) -> None:
        """The scenery under a track, on Matplotlib axes whose limits are set."""
