"""Sets up a scouting mission's supervisor: the recovery harness, with its mode and its local planner."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from acres_ros.control.shield import shield_params
from acres_ros.core.console import say
from acres_ros.farm.model import Farm
from acres_ros.llm.client import Model
from acres_ros.llm.settings import ModelSettings
from acres_ros.recovery.modes import Mode
from acres_ros.recovery.modes.base import MODES, NONE, make_mode
from acres_ros.recovery.plugins import LOCAL_PLANNERS
from acres_ros.recovery.scene import RecoveryContext
from acres_ros.recovery.sources import PassSource
from acres_ros.routing.planners import make_solver
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import with_times
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.planner import Plans


def recovery_for(
    arguments: ScoutingArguments,
    context: RecoveryContext,
    options: Mapping[str, Any],
    local_planner: str,
    settings: ModelSettings,
) -> tuple[Mode | None, PassSource]:
    """What a harness takes. It is told nothing of the scenario's things."""
    name, mode = arguments.recovery_mode, None
    if name != NONE:
        tell = say if arguments.out else lambda _: None  # An evaluation's runs have no folder, and say nothing.
        model = Model(arguments.model_url, arguments.model, settings, tell) if MODES[name].needs_model else None
        mode = make_mode(name, options, model, arguments.seed)
    return mode, LOCAL_PLANNERS[local_planner].source_for(context)


def recovery_context(farm: Farm, settings: Settings, planner: str, plans: Callable[[], Plans]) -> RecoveryContext:
    return RecoveryContext(
        farm,
        shield_params(settings, farm.ground),
        settings.recovery,
        settings.routing,
        settings.coverage,
        lambda: plans().planner,
        partial(make_solver, planner, settings=settings.planning),
        partial(with_times, settings=settings),
        lambda names, start: plans().plan(names, planner, start=start).route,
    )
