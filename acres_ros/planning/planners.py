"""The planners that a user can name, their own among them."""

import operator
from functools import partial

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import describe, is_plugin, load_class
from acres_ros.planning.large import OrTools
from acres_ros.planning.settings import PlanningSettings
from acres_ros.planning.solvers import OptionGraph, Solver, as_listed, brute_force, exact, nearest_first

OPTIMAL, OR_TOOLS, REHEARSED = "optimal", "or_tools", "rehearsed"
EXACT: dict[str, Solver] = {"exact": exact, "brute_force": brute_force}
_GREEDY: dict[str, Solver] = {"nearest_first": nearest_first, "as_listed": as_listed}
BASELINES = (OPTIMAL, *_GREEDY)


class PlannerFault(BadInput):
    """A user's planner raised an exception, or answered with something that is no tour."""


def _ask(name: str, planner: type, graph: OptionGraph) -> list[int] | None:
    own = graph._replace(legs=graph.legs.copy(), laps=graph.laps.copy(), groups=graph.groups.copy())
    try:
        answer = planner().solve(own)
    except (Exception, SystemExit) as error:
        raise PlannerFault(f"The planner {name!r} raised {describe(error)}.") from error
    if answer is None:
        return None
    try:
        tour = [operator.index(stop) for stop in answer]
    except TypeError:
        tour = [0]
    in_range = all(0 < stop < len(graph.groups) for stop in tour)
    if not in_range or sorted(graph.groups[tour]) != list(range(len(graph.fields))):
        raise PlannerFault(
            f"The planner {name!r} must return one stop of each of the {len(graph.fields)} fields, "
            f"as numbers from 1 to {len(graph.groups) - 1}, not {answer!r:.200}."
        )
    return tour


def method_of(planner: str, fields: int, settings: PlanningSettings) -> str:
    if planner not in (OPTIMAL, REHEARSED):
        return planner
    return "exact" if fields <= settings.max_exact_fields else OR_TOOLS


def make_solver(planner: str, fields: int, settings: PlanningSettings) -> Solver:
    """The solver for one plan of this many fields."""
    method = method_of(planner, fields, settings)
    if is_plugin(method):
        return partial(_ask, method, load_class(method, "planner", "solve"))
    most = {"exact": settings.max_exact_fields, "brute_force": settings.max_brute_force_fields}.get(method, fields)
    if fields > most:
        raise BadInput(f"The planner {method} takes at most {most} fields, not {fields}. Use {OPTIMAL}.")
    solvers: dict[str, Solver] = {OR_TOOLS: OrTools(settings), **EXACT, **_GREEDY}
    if method not in solvers:
        raise unknown("planner", method, [OPTIMAL, REHEARSED, *solvers])
    return solvers[method]
