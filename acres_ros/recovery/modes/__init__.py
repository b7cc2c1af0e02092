"""Recovery modes: who chooses from the menu."""

from acres_ros.llm.tools import BadCall, Tool
from acres_ros.recovery.modes.base import Mode, register
from acres_ros.recovery.modes.classical import ClassicalMode
from acres_ros.recovery.modes.menu import MenuMode

__all__ = ["BadCall", "ClassicalMode", "MenuMode", "Mode", "Tool", "register"]
