"""The recovery mode of a harvest, from its arguments and its scenario."""

from acres_ros.core.errors import BadInput
from acres_ros.recovery.modes.base import (
    CLASSICAL,
    MODES,
    NONE,
    Mode,
    make_mode,
    mode_params,
    options_for,
    require_modes,
)
from acres_ros.recovery.plugins import load_plugins
from acres_ros.sim.scenario import RecoveryChoice
from acres_ros.tasks.harvest.arguments import HarvestArguments


def checked_mode(arguments: HarvestArguments, choice: RecoveryChoice, has_policy: bool) -> str:
    """The name is empty if the harvest has no shield, or a driver that finds its own way."""
    name = arguments.recovery_mode or choice.mode
    if name and has_policy:
        raise BadInput(f"The driver {arguments.driver!r} finds its own way, so the recovery mode {name} has no part.")
    if has_policy or not (name or arguments.is_shielded):
        return ""
    load_plugins()
    require_modes(name := name or CLASSICAL, choice.mode)
    if name != NONE:
        if MODES[name].needs_model:
            raise BadInput(f"The recovery mode {name} needs a language model, so it is for scouting alone.")
        mode_params(name, options_for(name, **dict(choice)))
    return name


def mode_of(arguments: HarvestArguments, choice: RecoveryChoice) -> Mode | None:
    name = arguments.recovery_mode
    return None if name == NONE else make_mode(name, options_for(name, **dict(choice)), None, arguments.seed)
