"""The planners that a user can name, their own among them."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.plugins import describe, is_plugin, load_class, registered, users_class, users_code
from acres_ros.routing.settings import PlanningSettings
from acres_ros.routing.solvers import OptionGraph, Solver, as_listed, brute_force, exact, nearest_first

OPTIMAL, OR_TOOLS, REHEARSED = "optimal", "or_tools", "rehearsed"
EXACT = ("exact", "brute_force")
BASELINES = (OPTIMAL, "nearest_first", "as_listed")
GROUP = "acres_ros.planners"


class PlannerFault(BadInput):
    """A user's planner raised an exception, or answered with something that is no tour."""


def _require_at_most(most: int, fields: int, name: str) -> None:
    if fields > most:
        raise BadInput(f"The planner {name} takes at most {most} fields or points, not {fields}. Use {OPTIMAL}.")


class Exact:
    solve = staticmethod(exact)

    def configure(self, settings: PlanningSettings, fields: int) -> None:
        _require_at_most(settings.max_exact_fields, fields, "exact")


class BruteForce:
    solve = staticmethod(brute_force)

    def configure(self, settings: PlanningSettings, fields: int) -> None:
        _require_at_most(settings.max_brute_force_fields, fields, "brute_force")


class NearestFirst:
    solve = staticmethod(nearest_first)


class AsListed:
    solve = staticmethod(as_listed)


def _ask(name: str, planner: Callable[[], Any], graph: OptionGraph) -> list[int] | None:
    own = graph._replace(legs=graph.legs.copy(), laps=graph.laps.copy(), groups=graph.groups.copy())
    with users_code(f"The planner {name!r}", PlannerFault):
        answer = planner().solve(own)
    if answer is None:
        return None
    try:
        tour = [operator.index(stop) for stop in answer]
    except TypeError:
        tour = [0]
    in_range, fields = all(0 < stop < len(graph.groups) for stop in tour), int(graph.groups.max()) + 1
    if not in_range or sorted(graph.groups[tour]) != list(range(fields)):
        raise PlannerFault(
            f"The planner {name!r} must return one stop of each of the {fields} fields, "
            f"as numbers from 1 to {len(graph.groups) - 1}, not {answer!r:.200}."
        )
    return tour


def method_of(planner: str, fields: int, settings: PlanningSettings) -> str:
    if planner not in (OPTIMAL, REHEARSED):
        return planner
    return "exact" if fields <= settings.max_exact_fields else OR_TOOLS


def make_solver(planner: str, fields: int, settings: PlanningSettings) -> Solver:
    """The solver for one plan of this many fields.

    A class that has `configure` is made once for the plan, and told of it. Any other is made for each `solve`.
    """
    method, names = method_of(planner, fields, settings), registered(GROUP)
    if not is_plugin(place := names.get(method, method)):
        raise unknown("planner", method, [OPTIMAL, REHEARSED, *names])
    kind = load_class(place, "planner", "solve")
    if not hasattr(kind, "configure"):
        return partial(_ask, method, kind)
    try:
        (made := kind()).configure(settings, fields)
    except BadInput:
        raise
    except Exception as error:
        raise PlannerFault(f"The planner {method!r} raised {describe(error)}.") from error
    return partial(_ask, method, lambda: made)


def users_planner(name: str) -> str:
    """The `module:Class` behind a name if it is not our own code, or else nothing."""
    return users_class(registered(GROUP).get(name, name))


def our_planners() -> list[str]:
    return [place for place in registered(GROUP).values() if not users_class(place)]
