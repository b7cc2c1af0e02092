"""Checks of a mission's arguments that need no farm."""

from collections.abc import Collection

from acres_ros.core.errors import BadInput, unknown
from acres_ros.runtime.arguments import Arguments
from acres_ros.sim.scenario import load_scenario


def check_choices(arguments: Arguments, **choices: Collection[str]) -> None:
    for name, valid in choices.items():
        if getattr(arguments, name) not in valid:
            raise unknown(name, getattr(arguments, name), valid)


def check_scenario(arguments: Arguments) -> None:
    scenario = load_scenario(arguments.scenario, arguments.seed)
    names = arguments.breakable_names()
    for name in (each.machine for each in scenario.breakdowns if each.machine not in names):
        cause = f"this fleet has {', '.join(names)}" if names else "only a scout of a fleet can break down"
        raise BadInput(f"The scenario has a breakdown of {name!r}, but {cause}.")
    if arguments.is_external and (scenario.things or scenario.random_seed is not None):
        raise BadInput(f"A scenario's things stand in our simulator, so they cannot be used with sim:={arguments.sim}.")
