"""What every mode has, and the register of modes."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from acres_ros.core.settings import Section
from acres_ros.llm.client import Model
from acres_ros.recovery.documents import Option
from acres_ros.recovery.situation import Situation

NONE, CLASSICAL, MENU = "none", "classical", "menu"


class Mode:
    """One is made for each mission. If `decide` raises, the classical choice is taken and recorded as a fallback."""

    Params: ClassVar[type[BaseModel]] = Section  # Checks the scenario's options
    needs_model = False
    flexible = False
    wake_map_picture = True

    def __init__(self, params: Any, model: Model | None, seed: int) -> None:
        self.params, self.model, self.seed = params, model, seed

    def decide(self, situation: Situation) -> Option | str:
        """An option of the menu, or its id."""
        raise NotImplementedError


MODES: dict[str, type[Mode]] = {}
Registered = TypeVar("Registered", bound=type[Mode])


def register(name: str) -> Callable[[Registered], Registered]:
    def add(mode: Registered) -> Registered:
        if name in (*MODES, NONE) or not issubclass(mode, Mode):
            raise ValueError(f"the mode {name!r} must be a subclass of Mode, under a name that is not taken")
        MODES[name] = mode
        return mode

    return add
