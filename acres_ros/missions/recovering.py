"""Sets up a mission's scenario and its recovery harness."""

from functools import partial
from typing import Any

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import describe
from acres_ros.core.settings import checked
from acres_ros.episode.probes import with_times
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.llm.client import Model, check_endpoint
from acres_ros.missions.arguments import Arguments
from acres_ros.missions.console import say
from acres_ros.planning.planners import make_solver
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.modes.base import CLASSICAL, MENU, MODES, NONE
from acres_ros.recovery.plugins import LOCAL_PLANNERS, load_plugins
from acres_ros.recovery.scene import World
from acres_ros.routing.route import Route
from acres_ros.sim.scenario import Scenario


def _params(name: str, scenario: Scenario) -> Any:
    """The scenario's options are for its own mode. A mode that is named beside it keeps its defaults."""
    options = scenario.recovery.options if scenario.recovery.mode in ("", name) else {}
    return checked(MODES[name].Params, options, f"option of the mode {name}:")


def checked_mode(arguments: Arguments, scenario: Scenario) -> str:
    """The mission's recovery mode. Empty stands for no shield and no harness."""
    usual = MENU if arguments.model or arguments.model_url else CLASSICAL if arguments.scenario else ""
    if not (name := arguments.recovery_mode or scenario.recovery.mode or usual):
        return ""
    load_plugins()
    for mode in filter(None, (name, scenario.recovery.mode)):
        if mode not in (*MODES, NONE):
            raise unknown("recovery mode", mode, [*MODES, NONE])
    if scenario.local_planner not in LOCAL_PLANNERS:
        raise unknown("local planner", scenario.local_planner, LOCAL_PLANNERS)
    LOCAL_PLANNERS[scenario.local_planner].skills()
    if arguments.model or arguments.model_url or (name != NONE and MODES[name].needs_model):
        check_endpoint(arguments.model_url, arguments.model)
    if name != NONE:
        _params(name, scenario)
    if arguments.is_external and (scenario.things or scenario.random_seed is not None):
        raise BadInput("A scenario's things stand in our simulator. With sim:=external, give recovery_mode alone.")
    return name


def make_harness(
    arguments: Arguments, scenario: Scenario, farm: Farm, settings: Settings, route: Route, planner: Any
) -> Harness:
    """`planner` gives the mission's `ScoutingPlanner` when it is called."""
    name, mode = arguments.recovery_mode, None
    solver = partial(make_solver, arguments.planner, settings=settings.planning)
    timed = partial(with_times, settings=settings)
    world = World(
        farm, settings.guard(farm), settings.recovery, settings.routing, settings.coverage, planner, solver, timed
    )
    if name != NONE:
        tell = say if arguments.out else lambda _: None  # An evaluation's runs have no folder, and say nothing.
        model = Model(arguments.model_url, arguments.model, settings.model, tell) if MODES[name].needs_model else None
        try:
            mode = MODES[name](_params(name, scenario), model, arguments.seed)
        except Exception as error:
            raise BadInput(f"The mode {name!r} raised {describe(error)}.") from error
    return Harness(world, route, mode, LOCAL_PLANNERS[scenario.local_planner].source_for(world))
