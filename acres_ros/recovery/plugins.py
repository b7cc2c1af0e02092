"""Modes and local planners from outside. Each process of a run imports them."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from acres_ros.control.drivers.base import REFERENCE, driver_names, is_onnx
from acres_ros.control.drivers.observations import ROUTE_CONTRACT
from acres_ros.control.drivers.policies import Policy, load_policy
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import describe, is_plugin, registered
from acres_ros.recovery.lattice import Pass
from acres_ros.recovery.scene import RecoveryContext
from acres_ros.recovery.sources import LATTICE, PassSource
from acres_ros.routing.route import LegKind

__all__ = ["Pass", "local_planner"]
MODULES, FOLDERS, GROUP = "ACRES_HARNESS_PLUGINS", "ACRES_HARNESS_PLUGIN_PATH", "acres_ros.harness_plugins"
SKILLS = {LegKind.GOTO: "goto", LegKind.SCOUT: "scout", LegKind.RETURN: "return_home"}


def _call(name: str, function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise BadInput(f"The local planner's `{name}` raised {describe(error)}.") from error


def _search(folder: Path) -> None:
    if (path := str(folder.expanduser().absolute())) not in sys.path:
        sys.path.append(path)


class LocalPlanner(NamedTuple):
    source: Callable[[PassSource], Any] | None = None
    setup: Callable[[RecoveryContext], object] | None = None
    skills_dir: Path = Path()
    drive_as: Mapping[str, str] = {}

    def _skill(self, name: str) -> Policy | None:
        policy = self.skills_dir / (name if is_onnx(name) else f"{name}.onnx")
        if not is_plugin(name) and name not in driver_names(""):
            name = str(policy)
        _search(self.skills_dir)
        if (found := load_policy(name, "", ROUTE_CONTRACT)) is None and name != REFERENCE:
            raise BadInput(f"A skill is driven by a policy or by {REFERENCE}, not by {name!r}.")
        return found

    def skills(self) -> dict[LegKind, Policy | None]:
        return {kind: self._skill(self.drive_as[skill]) for kind, skill in SKILLS.items() if skill in self.drive_as}

    def source_for(self, context: RecoveryContext) -> PassSource:
        if self.setup:
            _call("setup", self.setup, context)
        own, whole = _call("source", self.source, PassSource()) if self.source else None, PassSource()
        for method in ("plan_pass", "fill", "judge"):
            if hasattr(own, method):
                setattr(whole, method, partial(_call, method, getattr(own, method)))
        return whole


LOCAL_PLANNERS = {LATTICE: LocalPlanner()}


def local_planner(
    name: str,
    source: Callable[[PassSource], Any] | None = None,
    setup: Callable[[RecoveryContext], object] | None = None,
    skills_dir: str | Path = ".",
    drive_as: Mapping[str, str] | None = None,
) -> None:
    """`source` gets our own as its base. `setup` is called once for each mission. `drive_as` names drivers."""
    if name in LOCAL_PLANNERS:
        raise ValueError(f"the name {name!r} of a local planner is taken")
    if strange := set(drive_as or ()) - set(SKILLS.values()):
        raise ValueError(f"drive_as has the skills {', '.join(SKILLS.values())}, not {strange.pop()!r}")
    LOCAL_PLANNERS[name] = LocalPlanner(source, setup, Path(skills_dir).expanduser(), dict(drive_as or {}))


@cache
def installed_plugins() -> list[str]:
    return [place.partition(":")[0].strip() for place in registered(GROUP).values()]


def named_plugins() -> list[str]:
    return os.environ.get(MODULES, "").replace(",", " ").replace(os.pathsep, " ").split()


def load_plugins(more: Sequence[str] = ()) -> None:
    names = [*named_plugins(), *more]
    for folder in [*filter(None, os.environ.get(FOLDERS, "").split(os.pathsep)), "."] if names else ():
        _search(Path(folder))
    for name in [*names, *installed_plugins()]:
        try:
            import_module(name)
        except (Exception, SystemExit) as error:
            raise BadInput(
                f"Cannot import the harness plugin {name!r}: {describe(error)}. See {MODULES} and {FOLDERS}."
            ) from error
