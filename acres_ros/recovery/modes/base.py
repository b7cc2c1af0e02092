"""What every mode has, and the register of modes."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import describe
from acres_ros.core.settings import Section, checked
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


def require_modes(*names: str) -> None:
    """Each must be empty, `none` or registered."""
    for name in filter(None, names):
        if name not in (*MODES, NONE):
            raise unknown("recovery mode", name, [*MODES, NONE])


def options_for(name: str, mode: str, options: dict[str, Any]) -> dict[str, Any]:
    """A scenario's options are for its own mode. A mode that is named beside it keeps its defaults."""
    return options if mode in ("", name) else {}


def mode_params(name: str, options: Mapping[str, Any]) -> Any:
    return checked(MODES[name].Params, options, f"option of the mode {name}:")


def make_mode(name: str, options: Mapping[str, Any], model: Model | None, seed: int) -> Mode:
    try:
        return MODES[name](mode_params(name, options), model, seed)
    except Exception as error:
        raise BadInput(f"The mode {name!r} raised {describe(error)}.") from error
